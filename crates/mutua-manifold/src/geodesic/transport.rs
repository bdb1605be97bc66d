//! Following a geodesic from its first velocity, and carrying a vector along it.

use mutua_core::{Error, Result};
use nalgebra::{DMatrix, DVector};

use crate::Geometry;
use crate::connection::Connection;
use crate::grid::Grid;
use crate::vectors::{advanced, difference};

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
        let start = self.chart.free(&self.point);
        let jacobian = self.chart.jacobian(&self.point, &start).lu();
        let free = |vector| jacobian.solve(&DVector::from_column_slice(vector)).ok_or_else(escapes);
        let state = [&vec![0.0; start.len()], free(velocity)?.as_slice(), free(vector)?.as_slice()]
            .concat();
        let flow = Flow { connection, tolerance: self.tolerance.relative(), start: &start };

        // Neighbouring geodesics part, so a second run tells the error better than the steps' own do.
        let grids = std::iter::successors(Grid::coarsest().finer(), |grid| grid.finer());
        let runs: Vec<Vec<f64>> =
            grids.take(2).map(|grid| flow.run(grid, state.clone())).collect::<Result<_>>()?;
        let end = flow.position(&runs[1]);
        let error = relative_size(
            &flow.connection.metric(&end)?,
            &difference(&runs[0], &runs[1]),
            &runs[1],
        );
        if error.is_nan() || error > 100.0 * self.tolerance.relative() {
            return Err(Error::NotConverged("the integration of the geodesic".into()));
        }
        let point = self.chart.wrapped_point(&self.point, &end);
        let vector = self.chart.jacobian(&point, &end)
            * DVector::from_column_slice(&runs[1][2 * end.len()..]);
        Ok(Transported { point, vector: vector.data.into(), error })
    }
}

fn escapes() -> Error {
    Error::Undefined("the geodesic leaves the space, or its coordinates, before time 1".into())
}

/// The size of a `change` in a state, against the state's velocity and vector.
fn relative_size(metric: &DMatrix<f64>, change: &[f64], state: &[f64]) -> f64 {
    let norm = |values: &[f64], block: usize| {
        let own = DVector::from_column_slice(&values[block * metric.nrows()..][..metric.nrows()]);
        own.dot(&(metric * &own)).sqrt()
    };
    let carried = norm(change, 2) / norm(state, 2).max(f64::MIN_POSITIVE);
    (norm(change, 0) + norm(change, 1)) / norm(state, 1) + carried
}

/// A state is the offset from the start, the velocity and the vector, in free coordinates.
struct Flow<'a> {
    connection: Connection<'a>,
    tolerance: f64,
    start: &'a [f64],
}

impl Flow<'_> {
    fn position(&self, state: &[f64]) -> Vec<f64> {
        advanced(self.start, 1.0, state)
    }

    fn rate(&self, state: &[f64]) -> Result<DVector<f64>> {
        let n = self.start.len();
        let turning = self.connection.turning(&self.position(state), &state[n..2 * n])?;
        let turned = -turning * DMatrix::from_column_slice(n, 2, &state[n..]);
        Ok([&state[n..2 * n], turned.as_slice()].concat().into())
    }

    fn run(&self, grid: &Grid, mut state: Vec<f64>) -> Result<Vec<f64>> {
        const MOST_STEPS: usize = 400;
        const SHORTEST: f64 = 1e-7;
        let (mut left, mut step) = (1.0_f64, 1.0_f64);
        for _ in 0..MOST_STEPS {
            step = step.min(left);
            match self.step(grid, &state, step) {
                Ok(Some(next)) if step == left => return Ok(next),
                Ok(Some(next)) => (state, left, step) = (next, left - step, 1.3 * step),
                _ if step < SHORTEST => break,
                _ => step *= 0.4,
            }
        }
        Err(escapes())
    }

    /// One step of Gauss collocation, by fixed-point iteration. `None` if it is too long.
    fn step(&self, grid: &Grid, state: &[f64], step: f64) -> Result<Option<Vec<f64>>> {
        const MOST_ITERATIONS: usize = 30;
        let metric = self.connection.metric(&self.position(state))?;
        let size = |rate: &[f64]| step * relative_size(&metric, rate, state);
        let (mut rates, mut last) = (grid.constants(self.rate(state)?.as_slice()), f64::INFINITY);
        for _ in 0..MOST_ITERATIONS {
            let mut states = grid.constants(state);
            grid.add_integrals(&rates, step, &mut states);
            let found = (0..grid.len()).map(|node| self.rate(&grid.at_node(&states, node)));
            let found: Vec<f64> =
                DMatrix::from_columns(&found.collect::<Result<Vec<_>>>()?).transpose().data.into();
            let change = size(&grid.at_node(&difference(&found, &rates), grid.len() - 1));
            rates = found;
            if change <= 1e-2 * self.tolerance {
                let next = advanced(state, step, &grid.totals(&rates));
                // The end is far more accurate than the polynomial's rate there.
                let defect = difference(self.rate(&next)?.as_slice(), &grid.values_at(&rates, 1.0));
                return Ok((size(&defect) <= 100.0 * self.tolerance).then_some(next));
            }
            if change.is_nan() || change > last.min(4.0) {
                break;
            }
            last = 1.5 * change;
        }
        Ok(None)
    }
}
