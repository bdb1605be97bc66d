//! Flows of vector fields, by Gauss–Legendre [collocation](mutua_quadrature::ode).

mod adaptive;
mod batch;
mod integrator;

use mutua_core::{Error, Result};
use mutua_numerics::Lanes;

pub use adaptive::Trajectory;
pub use integrator::Integrator;

use crate::Map;

/// Where a flow arrives.
#[derive(Debug, Clone, PartialEq)]
pub struct Arrival {
    /// The point.
    pub point: Vec<f64>,
    /// An estimate of the largest absolute error of a coordinate.
    pub error: f64,
}

/// A way to carry the points of every lane to their ends, each as if it were alone.
trait FlowMap: Sync {
    /// Moves `points` to their ends.
    fn apply<L: Lanes>(&self, points: &mut [L]) -> Outcome<L>;
}

/// How the flow of each lane ended.
struct Outcome<L> {
    /// An estimate of the largest absolute error of a coordinate.
    error: L,
    /// The time at which it had to stop, or infinity if it arrived.
    stopped: L,
}

fn stalled(time: f64) -> Error {
    Error::NotConverged(format!(
        "the flow near time {time:?}, which is singular there or needs many more steps,"
    ))
}

impl Outcome<f64> {
    fn arrival(self, point: Vec<f64>) -> Result<Arrival> {
        let Self { error, stopped } = self;
        if stopped.is_finite() {
            Err(stalled(stopped))
        } else if point.iter().chain([&error]).all(|value| value.is_finite()) {
            Ok(Arrival { point, error })
        } else {
            Err(Error::NotFinite("the end of the flow".into()))
        }
    }
}

/// Passes when a flow can start here.
fn admit(field: &Map, start: &[f64]) -> Result<()> {
    field.at(start).map(drop)
}
