//! Flows. One engine, Gauss–Legendre collocation, serves all of them: at a fixed step it is
//! symplectic, and its polynomials are the dense output of the adaptive flow.

mod adaptive;
mod collocation;
mod integrator;
mod tableau;

use mutua_core::{Error, Result, parallel};
use mutua_numerics::{Kernel, Lanes, dispatch};

pub use adaptive::Trajectory;
pub use integrator::Integrator;

use crate::Map;

/// Starting points for one task of the thread pool.
const CHUNK: usize = 32;

/// Where a flow arrives.
#[derive(Debug, Clone, PartialEq)]
pub struct Arrival {
    /// The point.
    pub point: Vec<f64>,
    /// An estimate of the largest absolute error of a coordinate.
    pub error: f64,
}

/// A way to carry the points of every lane to their ends, each as if it were alone.
trait Journey: Sync {
    /// Moves `points`, and returns the error estimate of each lane and the time at which it had to
    /// stop, or infinity if it arrived.
    fn travel<L: Lanes>(&self, points: &mut [L]) -> (L, L);
}

fn stalled(time: f64) -> Error {
    Error::NotConverged(format!(
        "the flow near time {time:?}, which is singular there or needs many more steps,"
    ))
}

fn arrival(point: Vec<f64>, error: f64, stopped: f64) -> Result<Arrival> {
    if stopped.is_finite() {
        Err(stalled(stopped))
    } else if point.iter().chain([&error]).all(|value| value.is_finite()) {
        Ok(Arrival { point, error })
    } else {
        Err(Error::NotFinite("the end of the flow".into()))
    }
}

/// The largest absolute value, or NaN if one is not finite.
#[inline(always)]
fn size<L: Lanes>(values: &[L]) -> L {
    let mut most = L::zero();
    for value in values {
        most = collocation::larger(most, value.abs());
    }
    most
}

/// The largest difference between coordinates, or NaN if one is not finite.
#[inline(always)]
fn distance<L: Lanes>(left: &[L], right: &[L]) -> L {
    let mut most = L::zero();
    for (&a, &b) in left.iter().zip(right) {
        most = collocation::larger(most, (a - b).abs());
    }
    most
}

/// The journey of each start, on lanes and threads. `admit` turns away those that are unfit.
fn travel_batch(
    journey: &impl Journey,
    starts: &[Vec<f64>],
    admit: &(dyn Fn(&[f64]) -> Result<()> + Sync),
) -> Vec<Result<Arrival>> {
    let chunks = parallel::map_indices(starts.len().div_ceil(CHUNK), |index| {
        let chunk = &starts[index * CHUNK..starts.len().min((index + 1) * CHUNK)];
        let verdicts: Vec<_> =
            chunk.iter().map(|start| admit(start).map(|()| &start[..])).collect();
        let starts: Vec<_> = verdicts.iter().flatten().copied().collect();
        let mut arrivals = dispatch(Batch { journey, starts: &starts }).into_iter();
        let mut next = |_| arrivals.next().expect("each admitted start has an outcome");
        verdicts.into_iter().map(|verdict| verdict.and_then(&mut next)).collect::<Vec<_>>()
    });
    chunks.into_iter().flatten().collect()
}

struct Batch<'a, J> {
    journey: &'a J,
    starts: &'a [&'a [f64]],
}

impl<J: Journey> Kernel for Batch<'_, J> {
    type Output = Vec<Result<Arrival>>;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Self::Output {
        let mut arrivals = Vec::with_capacity(self.starts.len());
        for block in self.starts.chunks(L::LEN) {
            let dimension = block[0].len();
            let mut columns = vec![vec![0.0; block.len()]; dimension + 2];
            let mut points = Vec::with_capacity(dimension + 2);
            for (i, column) in columns[..dimension].iter_mut().enumerate() {
                column.iter_mut().zip(block).for_each(|(entry, start)| *entry = start[i]);
                points.push(L::load_padded(column));
            }
            let (error, stopped) = self.journey.travel(&mut points);
            points.extend([error, stopped]);
            for (lanes, column) in points.iter().zip(&mut columns) {
                lanes.store_truncated(column);
            }
            arrivals.extend((0..block.len()).map(|lane| {
                let point = columns[..dimension].iter().map(|column| column[lane]).collect();
                arrival(point, columns[dimension][lane], columns[dimension + 1][lane])
            }));
        }
        arrivals
    }
}

/// Passes when a flow can start here.
fn admit(field: &Map, start: &[f64]) -> Result<()> {
    field.at(start).map(drop)
}
