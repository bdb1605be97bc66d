//! Projections onto the flat subfamilies of an exponential family.

use mutua_core::{Error, Result};
use mutua_densities::{Family, Precision, View};
use mutua_numerics::{Matrix, Real, Tracked, Wide};

use crate::distance::check_same_family;
use crate::flat::{Flat, exactly, rounded};
use crate::geodesic::beyond_range;
use crate::vectors::{advanced, difference, total};

/// The `q` that minimises `KL(p ‖ q)` among those whose natural parameters are an affine combination
/// of those of `span`. The m-geodesic from `p` meets that e-flat subfamily there at a right angle,
/// so `KL(p ‖ r) = KL(p ‖ q) + KL(q ‖ r)` for each of its members `r`.
///
/// ```
/// use mutua_densities::Normal;
///
/// // The normals of mean 0 are e-flat, and the nearest has the same second moment.
/// let span = [Normal::new(0.0, 1.0)?, Normal::new(0.0, 2.0)?];
/// let nearest = mutua_manifold::m_projection(&Normal::new(3.0, 4.0)?, &span)?;
/// assert!((nearest.sd() - 5.0).abs() < 1e-14);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// They are not all of one exponential family, or `span` is empty, has more than 64 members, or has
/// one that is a combination of the others.
pub fn m_projection<F: Family>(p: &F, span: &[F]) -> Result<F> {
    project(Flat::Natural, p, span)
}

/// The `q` that minimises `KL(q ‖ p)` among those whose expectation parameters are an affine
/// combination of those of `span`: the dual of [`m_projection`], with `KL(r ‖ p) = KL(r ‖ q) + KL(q ‖ p)`.
///
/// # Errors
/// As for [`m_projection`].
pub fn e_projection<F: Family>(p: &F, span: &[F]) -> Result<F> {
    project(Flat::Expectation, p, span)
}

fn project<F: Family>(flat: Flat, p: &F, span: &[F]) -> Result<F> {
    let span: Vec<View<'_>> = span.iter().map(F::view).collect();
    p.with_parameters(&projection(flat, p.view(), &span)?).map_err(beyond_range)
}

fn projection(flat: Flat, p: View<'_>, span: &[View<'_>]) -> Result<Vec<f64>> {
    /// Each Newton step evaluates the family with 74 digits once for each member.
    const MAX_MEMBERS: usize = 64;
    Error::check_limit("the number of members that span a subfamily", span.len(), MAX_MEMBERS)?;
    span.iter().try_for_each(|&member| check_same_family(p, member))?;
    if span.is_empty() || !Flat::suits(p) {
        return Err(Error::InvalidInput(
            "a projection needs an exponential family, and members of it that span a subfamily"
                .into(),
        ));
    }
    let coordinates = |&member| flat.coordinates(&Precision::formulas(member));
    let corners: Vec<_> = span.iter().map(coordinates).collect::<Result<_>>()?;
    let p = Tracked::<Wide>::formulas(p);
    let dual_at = |point: &[Wide]| flat.dual().coordinates(&flat.member(&p, &exactly(point))?);
    let foot = foot(&corners, &flat.dual().coordinates(&p)?, &dual_at)?;
    Ok(rounded(flat.member(&p, &exactly(&foot))?.parameters()))
}

type DualAt<'a> = &'a dyn Fn(&[Wide]) -> Result<Vec<Wide>>;

/// The point of the affine hull of `corners` whose dual coordinates differ from `target` by something
/// orthogonal to the hull. It minimises a convex function, by Newton's method.
fn foot(corners: &[Vec<Wide>], target: &[Wide], dual_at: DualAt<'_>) -> Result<Vec<Wide>> {
    /// Far from the foot, a step may only halve or double a scale.
    const MAX_STEPS: usize = 300;
    /// With 74 digits, a difference quotient this fine is as good as a derivative.
    const NUDGE: f64 = 1e-20;
    let (sides, width) = (corners.len() - 1, target.len());
    let edges = Matrix::from_fn(sides, width, |side, k| corners[side + 1][k] - corners[0][k]);
    let gradient = |point: &[Wide]| {
        Ok(edges.times(&Matrix::from_column(&difference(&dual_at(point)?, target))))
    };
    let mut point: Vec<Wide> = (0..width)
        .map(|k| total(corners.iter().map(|corner| corner[k])) / corners.len() as f64)
        .collect();
    for _ in 0..MAX_STEPS {
        let slope: Matrix<Wide> = gradient(&point)?;
        let nudged = (0..sides).map(|side| gradient(&advanced(&point, NUDGE, edges.row(side))));
        let nudged: Vec<Matrix<Wide>> = nudged.collect::<Result<_>>()?;
        let hessian =
            Matrix::from_fn(sides, sides, |i, j| (nudged[j][(i, 0)] - slope[(i, 0)]) / NUDGE);
        let factor = hessian.cholesky();
        if !(0..sides).all(|i| (hessian[(i, i)] * 1e-16).less(factor[(i, i)].square())) {
            return Err(Error::InvalidInput(
                "a member of the span is a combination of the others".into(),
            ));
        }
        let step = hessian.positive_definite_inverse().times(&slope);
        let decrement = step.dot(&slope);
        if decrement.below(1e-40) {
            return Ok(point);
        }
        let way = step.transpose().times(&edges);
        // A step may pass the least point along its line, but not by much.
        let is_short_enough = |trial: &Vec<Wide>| {
            gradient(trial).is_ok_and(|ahead| (decrement * -0.5).less(step.dot(&ahead)))
        };
        let mut trials =
            (0..200).map(|halvings| advanced(&point, -0.5_f64.powi(halvings), way.entries()));
        let Some(next) = trials.find(is_short_enough) else { break };
        point = next;
    }
    Err(Error::NotConverged("the projection".into()))
}
