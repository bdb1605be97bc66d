//! The rows with the largest keys among many, found without holding a key for each.

use std::ops::Range;

use mutua_core::{Result, parallel};

use crate::summary::batch::cut;

/// The `count` of so many `rows` whose keys are largest, largest first, and in order where they tie.
/// `keys` gives those of a run of this `length`.
pub(crate) fn largest(
    count: usize,
    [rows, length]: [usize; 2],
    keys: &(dyn Fn(Range<usize>) -> Result<Vec<f64>> + Sync),
) -> Result<Vec<usize>> {
    let keep_best = |keyed: &mut Vec<(f64, usize)>| {
        keyed.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        keyed.truncate(count);
    };
    let runs: Vec<_> = cut(0..rows, length).collect();
    let of_run = |run: usize| {
        let (mut keyed, mut to_beat) = (Vec::new(), f64::NEG_INFINITY);
        for (key, row) in keys(runs[run].clone())?.into_iter().zip(runs[run].start..) {
            if key > to_beat {
                keyed.push((key, row));
                if keyed.len() / 2 > count {
                    keep_best(&mut keyed);
                    to_beat = keyed.last().map_or(f64::INFINITY, |last| last.0);
                }
            }
        }
        Ok(keyed)
    };
    let found = parallel::map_indices(runs.len(), of_run).into_iter();
    let mut keyed = found.collect::<Result<Vec<_>>>()?.concat();
    keep_best(&mut keyed);
    Ok(keyed.into_iter().map(|(_, row)| row).collect())
}
