//! The exponential map and parallel transport, as initial-value problems.

use mutua_core::{Error, Result};
use mutua_numerics::max_or_nan;
use mutua_quadrature::ode::{Collocation, StepControl};
use nalgebra::{DMatrix, DVector};

use crate::Geometry;
use crate::connection::Connection;
use crate::grid::Grid;
use crate::vectors::advanced;

/// A geodesic that needs more steps than this is running off the edge of the space.
const MAX_STEPS: usize = 200;

/// Where a geodesic ends, with a vector that was carried along it.
#[derive(Debug, Clone, PartialEq)]
pub struct Transported {
    /// The end. For a family these are its parameters.
    pub point: Vec<f64>,
    /// The vector, in the coordinates at the end.
    pub vector: Vec<f64>,
    /// An estimate of the error in the metric: the larger of the end's as a share of the length, and
    /// the vector's as a share of its own.
    pub error: f64,
}

impl Geometry {
    /// The exponential map of the α-connection: where the geodesic that starts here with `velocity`
    /// is at time 1, and its velocity there.
    ///
    /// # Errors
    /// As on the [type](Self); or the geodesic leaves the space before time 1.
    pub fn exp(&self, velocity: &[f64], alpha: f64) -> Result<Transported> {
        self.transport(velocity, velocity, alpha)
    }

    /// The parallel transport of `vector` along the geodesic of [`exp`](Self::exp), by the same connection.
    ///
    /// # Errors
    /// As there.
    pub fn transport(&self, vector: &[f64], velocity: &[f64], alpha: f64) -> Result<Transported> {
        let connection = Connection::new(self, alpha)?;
        let [vector, velocity] = self.vectors([vector, velocity])?;
        if velocity.iter().all(|&entry| entry == 0.0) {
            return Ok(Transported {
                point: self.point.clone(),
                vector: vector.to_vec(),
                error: 0.0,
            });
        }
        let (start, n) = (self.chart.free(&self.point), self.dimension());
        let jacobian = self.chart.jacobian(&self.point, &start).lu();
        let given = DMatrix::from_vec(n, 3, [&vec![0.0; n], velocity, vector].concat());
        let given = jacobian.solve(&given).ok_or_else(escapes)?;
        // The columns of a state are the offset, the velocity and the vector. The stepper compares
        // coordinates with each other, so it sees each in units of its column's length.
        let metric = connection.metric(&start)?;
        let [speed, length] = [1, 2].map(|j| size(&metric, &given, j).max(f64::MIN_POSITIVE));
        let units =
            DMatrix::from_fn(n, 3, |i, j| [speed, speed, length][j] / metric[(i, i)].sqrt());
        let state = |scaled: &[f64]| DMatrix::from_column_slice(n, 3, scaled).component_mul(&units);
        let field = &mut |scaled: &[f64], rates: &mut [f64]| {
            let state = state(scaled);
            let (position, velocity) = (state.as_slice(), &state.as_slice()[n..2 * n]);
            match connection.turning(&advanced(&start, 1.0, position), velocity) {
                Ok(turning) => {
                    let mut found = -turning * &state;
                    found.as_mut_slice()[..n].copy_from_slice(velocity);
                    rates.copy_from_slice(found.component_div(&units).as_slice());
                }
                Err(_) => rates.fill(f64::NAN),
            }
        };
        let tolerance = self.tolerance.relative();
        // The end of a step has twice the order of its inside, and so about twice the digits.
        let control = StepControl {
            tolerance: 1e-2 * tolerance.sqrt(),
            min_steps: 1.0,
            max_steps: MAX_STEPS,
        };
        let mut run = |level: usize| {
            let first = given.component_div(&units);
            let mut stepper = Collocation::new(field, Grid::at_level(level), first.as_slice());
            stepper.stage_tolerance = 1e-2 * tolerance;
            let stopped = stepper.follow(1.0, control, &mut |_, _, _| {});
            if stopped.is_finite() { Err(escapes()) } else { Ok(state(stepper.point())) }
        };
        // Neighbouring geodesics part, so a second run tells the error better than the steps' own do.
        let (rough, fine) = (run(0)?, run(1)?);
        let end = advanced(&start, 1.0, fine.as_slice());
        let (metric, change) = (connection.metric(&end)?, &fine - rough);
        let share = |j: usize, of: usize| {
            size(&metric, &change, j) / size(&metric, &fine, of).max(f64::MIN_POSITIVE)
        };
        let error = max_or_nan(share(0, 1) + share(1, 1), share(2, 2));
        if error.is_nan() || error > 100.0 * tolerance {
            return Err(Error::NotConverged("the integration of the geodesic".into()));
        }
        let point = self.chart.wrapped_point(&self.point, &end);
        let vectors = self.chart.jacobian(&point, &end) * fine;
        Ok(Transported { point, vector: vectors.as_slice()[2 * n..].to_vec(), error })
    }
}

fn escapes() -> Error {
    Error::Undefined("the geodesic leaves the space, or its coordinates, before time 1".into())
}

/// The length of one `column` of a `state`.
fn size(metric: &DMatrix<f64>, state: &DMatrix<f64>, column: usize) -> f64 {
    let own: DVector<f64> = state.column(column).into();
    own.dot(&(metric * &own)).sqrt()
}
