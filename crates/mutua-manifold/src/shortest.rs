//! Shortest paths of the Fisher metric, by the best method that each family's metric allows.

pub(crate) mod closed;
pub(crate) mod energy;
pub(crate) mod normal;
mod one_parameter;
mod revolution;
mod warped;

use mutua_core::{Error, Estimate, Method, Result, Tolerance};
use mutua_numerics::Wide;
use mutua_numerics::special::ln_ratio;
use mutua_quadrature::Cumulative;

pub(crate) use closed::Plane;
pub(crate) use normal::between_normals;
pub use normal::{DistanceBounds, distance_bounds};
pub(crate) use one_parameter::one_parameter;
pub(crate) use warped::{gamma, von_mises, von_mises_fisher, wishart};

/// What the errors of a distance call it.
pub(crate) const DISTANCE: &str = "the Fisher–Rao distance";

/// The parameters at each fraction of the way along a curve.
pub(crate) type Path = Box<dyn Fn(f64) -> Result<Vec<f64>> + Send + Sync>;

/// What must be found to the tolerance. A length is stationary, so it needs half the digits of the path.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Length,
    Path,
}

impl Goal {
    /// The share of the energy by which a path may be above the shortest: a tenth of the
    /// tolerance, since the discretisation and the rounding need their parts of it.
    fn slack(self, tolerance: Tolerance) -> f64 {
        let share = 0.1 * tolerance.relative();
        if self == Self::Length { share } else { share * share }
    }
}

/// The parameters of two members, and what is wanted of the path between them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ends<'a> {
    pub(crate) from: &'a [f64],
    pub(crate) to: &'a [f64],
    pub(crate) goal: Goal,
    pub(crate) tolerance: Tolerance,
}

pub(crate) struct Shortest {
    pub(crate) length: Estimate,
    /// How far a point of the path may be from the true one, in the Fisher metric.
    pub(crate) deviation: f64,
    /// Present when it is the goal.
    pub(crate) path: Option<Path>,
}

impl Ends<'_> {
    /// A path that is as accurate as its length. It is only built if it is the goal.
    fn exact(self, length: Estimate, path: impl FnOnce() -> Path) -> Shortest {
        let path = (self.goal == Goal::Path).then(path);
        Shortest { length, deviation: length.error, path }
    }

    /// The path that stays where it is.
    pub(crate) fn still(self) -> Shortest {
        self.exact(Estimate::exact(0.0), || {
            let point = self.from.to_vec();
            Box::new(move |_| Ok(point.clone()))
        })
    }
}

pub(crate) fn no_convergence() -> Error {
    Error::NotConverged("the search for the geodesic".into())
}

/// A length with its error, if that is within `tolerance`.
pub(crate) fn within_tolerance(
    value: f64,
    error: f64,
    method: Method,
    tolerance: Tolerance,
) -> Result<Estimate> {
    if !value.is_finite() || error.is_nan() {
        Err(no_convergence())
    } else if error <= tolerance.allowed_error(value) {
        Ok(Estimate { value, error, method })
    } else {
        Err(Error::ToleranceMissed { value, error })
    }
}

/// The place in [0, 1] at which this `share` of the `lengths` has passed. A share that the integral's
/// error cannot tell from an end is taken to be there.
fn quantile(lengths: &Cumulative, share: f64) -> Result<f64> {
    let (total, end) = (lengths.total(), share.round());
    let is_at_end = (share - end).abs() * total.value <= 4.0 * total.error;
    lengths.quantile(share).or_else(|error| if is_at_end { Ok(end) } else { Err(error) })
}

/// `ln(ab / cd)` for positive factors, to a few roundings however near it is to 0.
fn ln_cross_ratio([a, b, c, d]: [f64; 4]) -> f64 {
    let (top, bottom) = (a * b, c * d);
    if [top, bottom].iter().all(|product| (1e-280..1e280).contains(product)) {
        ln_ratio(top, bottom) + (a.mul_add(b, -top) / top - c.mul_add(d, -bottom) / bottom)
    } else {
        ln_ratio(Wide::from(a) * b, Wide::from(c) * d).into()
    }
}
