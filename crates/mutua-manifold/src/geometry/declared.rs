//! What a family's declared metric says of its curvature.

use mutua_core::{Estimate, Result};
use mutua_densities::Metric;
use mutua_numerics::special::digamma;
use mutua_numerics::{Jet, Matrix, Real, formula};

use super::Geometry;
use crate::precision::Precise;
use crate::vectors::{constants, total};

/// The scalar curvature, for the families of many classes that have a formula for it.
pub(super) fn scalar_curvature(
    metric: Metric,
    at: &Geometry,
    alpha: f64,
) -> Option<Result<Estimate>> {
    const WHAT: &str = "the curvature";
    match metric {
        // The roots of the probabilities lie on a sphere of radius 2.
        Metric::Categorical => {
            let formula =
                formula!(|x| x[0] * (x[0] - 1.0) * x[1].complement() * (x[1] + 1.0) * 0.25);
            Some(Estimate::closed_form(
                WHAT,
                &formula,
                &[at.dimension() as f64, alpha],
                at.tolerance,
            ))
        }
        Metric::Dirichlet => {
            let found =
                of_dirichlet::<Precise>(&constants(&at.point)) * (1.0 - alpha) * (1.0 + alpha);
            // Past the 74 digits of the textbook terms, the general route may still succeed.
            Estimate::from_accurate(WHAT, found.0.into(), at.tolerance).ok().map(Ok)
        }
        _ => None,
    }
}

/// `(‖T‖² − ‖tr T‖²)/4`, as in any exponential family, for `g = diag(ψ′(αᵢ)) − ψ′(Σα)` and
/// `T = diag(ψ″(αᵢ)) − ψ″(Σα)`. The inverse of g is `diag(u) + k u uᵀ`, with `uᵢ = 1/ψ′(αᵢ)`.
fn of_dirichlet<R: Real>(alpha: &[R]) -> R {
    let polygammas = |alpha: R| {
        let [_, first, half_second] = digamma(Jet::<R, 3>::variable(alpha)).0;
        (first.recip(), half_second * 2.0)
    };
    let classes: Vec<(R, R)> = alpha.iter().map(|&own| polygammas(own)).collect();
    let (of_total, shared) = polygammas(total(alpha.iter().copied()));
    let sum = |term: &dyn Fn(R, R) -> R| total(classes.iter().map(|&(u, own)| term(u, own)));
    let k = (of_total - sum(&|u, _| u)).recip();
    let growth = of_total * k;
    let (whole, cubes) = (sum(&|u, _| u) * growth, sum(&|u, own| own * u.powi(3)));
    let diagonal = sum(&|u, own| own.square() * u.powi(3) * (k * u * (k * u + 1.0) * 3.0 + 1.0));
    let norm = diagonal + k.powi(3) * cubes.square() - shared * cubes * growth.powi(3) * 2.0
        + shared.square() * whole.powi(3);
    let trace = |u: R, own: R| own * u * (k * u + 1.0) - shared * whole;
    let of_trace =
        sum(&|u, own| u * trace(u, own).square()) + k * sum(&|u, own| u * trace(u, own)).square();
    (norm - of_trace) * 0.25
}

/// A point that has the same curvature as `point`, by a symmetry of the family, and at which the
/// tensors are sparse.
pub(super) fn standard_point(metric: Metric, point: &[f64]) -> Option<Vec<f64>> {
    let (size, others) = match metric {
        Metric::MultivariateNormal { size } => (size, vec![0.0; size]),
        Metric::Wishart { size, .. } => (size, vec![point[0]]),
        Metric::NormalInverseWishart { size } => {
            (size, [&vec![0.0; size], &point[size..size + 2]].concat())
        }
        Metric::HalfPlanes { .. } => return Some(vec![1.0; point.len()]),
        Metric::VonMisesFisher => {
            let last = point.len() - 1;
            return Some([&[1.0], &vec![0.0; last - 1][..], &point[last..]].concat());
        }
        _ => return None,
    };
    Some(others.into_iter().chain(Matrix::identity(size).upper_triangle()).collect())
}
