//! Fréchet (Karcher) means, by Riemannian gradient descent with the steps of Barzilai and Borwein.

mod general;
mod symmetric;

use mutua_core::{Error, Estimate, Method, Result, parallel};
use mutua_densities::{Family, Members, MembersView};
use mutua_numerics::add_multiple;

use crate::FisherRao;
use crate::distance::Solver;
use crate::geodesic::beyond_range;
use crate::vectors::{difference, norm};

/// The rows in one task. Its sums are added in order, so threads change no bit.
const BLOCK: usize = 32;

/// What [`frechet_mean`] found.
#[derive(Debug, Clone, PartialEq)]
pub struct FrechetMean<F> {
    /// The member that minimises the weighted mean of the squared distances.
    pub mean: F,
    /// That least mean.
    pub variance: Estimate,
    /// An estimate of the distance from `mean` to the true one.
    pub error: f64,
}

/// The centre of `members` in the Fisher–Rao [`distance`](crate::distance), to 1e-7 of their spread
/// or as near as 64-bit parameters come.
/// Without `weights`, which has one entry for each member, they count equally.
///
/// Where the curvature is nowhere positive the centre is unique. Elsewhere this is the minimum that
/// is reached from a rough mean of the members.
///
/// ```
/// use mutua_densities::Exponential;
///
/// let members = [Exponential::new(1.0)?, Exponential::new(2.0)?, Exponential::new(32.0)?];
/// let centre = mutua_manifold::frechet_mean(&members, None)?;
/// assert!((centre.mean.rate() - 4.0).abs() < 1e-9);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// No member has weight, a weight is negative or not finite, a distance fails, or the search does
/// not settle.
pub fn frechet_mean<F: Family>(members: &[F], weights: Option<&[f64]>) -> Result<FrechetMean<F>> {
    let members = Members::of(members)?;
    FisherRao::new(members.like())?.mean(&members, weights, &|| {})
}

impl<F: Family> FisherRao<F> {
    /// The [`frechet_mean`] of `members`. It calls `progress` after each pass over them.
    ///
    /// # Errors
    /// As there.
    pub fn mean(
        &self,
        members: &Members<'_, F>,
        weights: Option<&[f64]>,
        progress: &dyn Fn(),
    ) -> Result<FrechetMean<F>> {
        self.check(members.like().view())?;
        let FrechetMean { mean, variance, error } =
            search(&self.solver, members.view(), weights, progress)?;
        Ok(FrechetMean {
            mean: members.like().with_parameters(&mean).map_err(beyond_range)?,
            variance,
            error,
        })
    }
}

fn search(
    solver: &Solver,
    members: MembersView<'_>,
    weights: Option<&[f64]>,
    progress: &dyn Fn(),
) -> Result<FrechetMean<Vec<f64>>> {
    members.check_one_family().map_err(mutua_densities::RowError::into_error)?;
    let shares = members.shares(weights)?;
    let rows: Vec<(usize, f64)> =
        shares.into_iter().enumerate().filter(|row| row.1 > 0.0).collect();
    let first = members.member(rows[0].0);
    if rows.iter().all(|&(row, _)| members.member(row).view() == first.view()) {
        return Ok(FrechetMean {
            mean: first.view().parameters().to_vec(),
            variance: Estimate::exact(0.0),
            error: 0.0,
        });
    }
    // The general method is slow, but has extended precision where the closed forms overflow.
    let closed = symmetric::space(solver, members, &rows)
        .and_then(|space| descend(&*space, &rows, progress).ok());
    closed.map_or_else(
        || descend(&general::General::new(solver, members, &rows)?, &rows, progress),
        Ok,
    )
}

/// A manifold that holds the members. Its points and tangent vectors are in coordinates of its own.
trait Manifold: Sync {
    /// Where the search starts.
    fn start(&self) -> Result<Vec<f64>>;

    /// The velocity with which the geodesic from `point` to a `row` starts, and its length.
    fn log(&self, point: &[f64], row: usize, velocity: &mut Vec<f64>) -> Result<f64>;

    /// Where a `step` from `point` leads, to first order at least.
    fn exp(&self, point: &[f64], step: &[f64]) -> Result<Vec<f64>>;

    /// The length of a tangent `vector`.
    fn norm(&self, _point: &[f64], vector: &[f64]) -> Result<f64> {
        Ok(norm(vector))
    }

    /// The parameters at `point`, and how far rounding may move them in the metric.
    fn parameters(&self, point: &[f64]) -> (Vec<f64>, f64);

    /// The relative error of a [`log`](Self::log), beyond that rounding.
    fn accuracy(&self) -> f64 {
        1e-13
    }
}

/// A candidate for the mean.
struct Iterate {
    point: Vec<f64>,
    variance: f64,
    /// The mean of the velocities toward the members: minus the gradient of half the variance.
    descent: Vec<f64>,
    slope: f64,
}

impl Iterate {
    fn new(space: &dyn Manifold, rows: &[(usize, f64)], point: Vec<f64>) -> Result<Self> {
        // The variance is the last of the sums.
        let add = |sums: &mut Vec<f64>, share: f64, terms: &[f64]| {
            sums.resize(terms.len(), 0.0);
            add_multiple(sums, share, terms);
        };
        let blocks =
            parallel::map_indices(rows.len().div_ceil(BLOCK), |block| -> Result<Vec<f64>> {
                let (mut sums, mut terms) = (Vec::new(), Vec::new());
                for &(row, share) in rows[block * BLOCK..].iter().take(BLOCK) {
                    terms.clear();
                    let length = space.log(&point, row, &mut terms)?;
                    terms.push(length * length);
                    add(&mut sums, share, &terms);
                }
                Ok(sums)
            });
        let mut descent = Vec::new();
        for sums in blocks {
            add(&mut descent, 1.0, &sums?);
        }
        let (variance, slope) = (descent.pop().unwrap_or(f64::NAN), space.norm(&point, &descent)?);
        match (variance + slope).is_finite() {
            true => Ok(Self { point, variance, descent, slope }),
            false => Err(Error::NotFinite("a distance from the mean".into())),
        }
    }
}

fn descend(
    space: &dyn Manifold,
    rows: &[(usize, f64)],
    progress: &dyn Fn(),
) -> Result<FrechetMean<Vec<f64>>> {
    /// Twenty steps are usual, and members that are far apart take about as many more as their distance.
    const MAX_STEPS: usize = 300;
    /// Steps in a row with no new low of the slope or the variance, which mean that only noise is left.
    const PATIENCE: usize = 8;
    /// The error accepted in the mean, as a share of the spread.
    const ACCURACY: f64 = 1e-7;
    /// The step is the inverse of a curvature of the variance. Only on a sphere is that below 1.
    const MAX_RATE: f64 = 50.0;
    let mut here = Iterate::new(space, rows, space.start()?)?;
    let (mut rate, mut longest, mut least, mut idle) = (1.0_f64, 1.0_f64, here.slope, 0);
    for _ in 0..MAX_STEPS {
        progress();
        let spread = here.variance.sqrt();
        let noise = space.accuracy() * spread + space.parameters(&here.point).1;
        if here.slope <= space.accuracy() * spread || idle >= PATIENCE {
            break;
        }
        let step: Vec<f64> = here.descent.iter().map(|entry| entry * rate).collect();
        let next = space.exp(&here.point, &step).and_then(|point| Iterate::new(space, rows, point));
        let Some(next) =
            next.ok().filter(|next| next.variance <= here.variance + 4.0 * spread * noise)
        else {
            rate *= 0.3;
            continue;
        };
        let change = space.norm(&here.point, &difference(&here.descent, &next.descent))?;
        let has_gained = next.slope < least || next.variance < here.variance - spread * noise;
        (idle, least) = (if has_gained { 0 } else { idle + 1 }, least.min(next.slope));
        rate = (rate * here.slope / change).clamp(0.1 * rate, MAX_RATE);
        if change > 100.0 * noise {
            longest = longest.max(rate);
        }
        here = next;
        if here.slope <= noise && !has_gained {
            break;
        }
    }
    let ((mean, rounding), spread) = (space.parameters(&here.point), here.variance.sqrt());
    let noise = space.accuracy() * spread + rounding;
    // Differences of rounded parameters magnify their rounding some thousands of times.
    if here.slope > ACCURACY * spread + 1e4 * rounding || !noise.is_finite() {
        return Err(Error::NotConverged("the search for the Fréchet mean".into()));
    }
    let error = 2.0 * longest * (here.slope + noise);
    let variance = Estimate {
        value: here.variance,
        error: 2.0 * spread * noise + error * error,
        method: Method::Solved,
    };
    Ok(FrechetMean { mean, variance, error })
}
