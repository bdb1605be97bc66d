//! Many starts at once.

use mutua_core::{Result, parallel};
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::{Arrival, FlowMap, Outcome};

/// Starting points for one task: a few blocks of lanes, since a single flow is long.
const CHUNK: usize = 32;

/// The end of the flow from each start, on lanes and threads. `admit` turns away those that are unfit.
pub(super) fn apply_batch(
    flow: &impl FlowMap,
    starts: &[Vec<f64>],
    admit: &(dyn Fn(&[f64]) -> Result<()> + Sync),
) -> Vec<Result<Arrival>> {
    let chunks = parallel::map_indices(starts.len().div_ceil(CHUNK), |index| {
        let chunk = &starts[index * CHUNK..starts.len().min((index + 1) * CHUNK)];
        let verdicts: Vec<_> =
            chunk.iter().map(|start| admit(start).map(|()| &start[..])).collect();
        let starts: Vec<_> = verdicts.iter().flatten().copied().collect();
        let mut arrivals = dispatch(Batch { flow, starts: &starts }).into_iter();
        let mut next = |_| arrivals.next().expect("each admitted start has an outcome");
        verdicts.into_iter().map(|verdict| verdict.and_then(&mut next)).collect::<Vec<_>>()
    });
    chunks.into_iter().flatten().collect()
}

struct Batch<'a, J> {
    flow: &'a J,
    starts: &'a [&'a [f64]],
}

impl<J: FlowMap> Kernel for Batch<'_, J> {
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
            let Outcome { error, stopped } = self.flow.apply(&mut points);
            points.extend([error, stopped]);
            for (lanes, column) in points.iter().zip(&mut columns) {
                lanes.store_truncated(column);
            }
            arrivals.extend((0..block.len()).map(|lane| {
                let point = columns[..dimension].iter().map(|column| column[lane]).collect();
                let [error, stopped] = [dimension, dimension + 1].map(|k| columns[k][lane]);
                Outcome { error, stopped }.arrival(point)
            }));
        }
        arrivals
    }
}
