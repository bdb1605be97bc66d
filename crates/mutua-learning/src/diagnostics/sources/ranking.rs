//! The few rows that matter most among many, found without holding a key for each.

use mutua_core::{Result, parallel};
use mutua_densities::Family;
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::{DOMINANT, Gauge, Source, Sources};
use crate::summary::batch::{Batch, lane_weights};
use crate::summary::estimates::Estimates;

impl<F: Family> Sources<'_, F> {
    /// The `count` rows with the largest shares, largest first.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn largest_shares(&self, count: usize) -> Result<Vec<Source>> {
        self.top(count, Ranking::Share)
    }

    /// The `count` rows with the largest residuals, farthest first.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn farthest(&self, count: usize) -> Result<Vec<Source>> {
        self.top(count, Ranking::Residual)
    }

    fn top(&self, count: usize, ranking: Ranking) -> Result<Vec<Source>> {
        let keep_best = |keyed: &mut Vec<(f64, usize)>| {
            keyed.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            keyed.truncate(count);
        };
        let runs = self.rows.runs(4096 / self.rows.summary().width() + 1);
        let of_run = |run: usize| {
            let (start, run) = &runs[run];
            let (mut keyed, mut to_beat) = (Vec::new(), f64::NEG_INFINITY);
            for (key, index) in self.keys(*start, run, ranking)?.into_iter().zip(*start..) {
                if key > to_beat {
                    keyed.push((key, index));
                    if keyed.len() / 2 > count {
                        keep_best(&mut keyed);
                        to_beat = keyed.last().map_or(f64::INFINITY, |last| last.0);
                    }
                }
            }
            Ok(keyed)
        };
        let mut keyed = parallel::map_indices(runs.len(), of_run)
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .concat();
        keep_best(&mut keyed);
        keyed.into_iter().map(|(_, index)| self.get(index)).collect()
    }

    /// For each row of a run, its share or the square of its residual.
    fn keys(&self, start: usize, run: &Batch<'_>, ranking: Ranking) -> Result<Vec<f64>> {
        let mut keys = vec![f64::NAN; run.len()];
        if let Gauge::Estimates(sums) = self.gauge {
            dispatch(EstimateKeys { sums, run, ranking, keys: &mut keys });
        }
        for (at, key) in keys.iter_mut().enumerate().filter(|(_, key)| key.is_nan()) {
            let (index, numbers, weight) = (start + at, run.row(at), run.weight(at));
            *key = match ranking {
                Ranking::Share => self.share(index, &numbers, weight)?,
                Ranking::Residual => self.measure(index, &numbers, weight)?[1].powi(2),
            };
        }
        Ok(keys)
    }
}

#[derive(Clone, Copy)]
enum Ranking {
    Share,
    Residual,
}

/// The keys of estimates on lanes, as there may be ten million. A dominant row's is left as NaN.
struct EstimateKeys<'a> {
    sums: &'a Estimates,
    run: &'a Batch<'a>,
    ranking: Ranking,
    keys: &'a mut [f64],
}

impl Kernel for EstimateKeys<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let (all, scale, run) = (&self.sums.by_precision, self.sums.unit.recip(), self.run);
        let (centre, variance_of_all) = (all.mean.value(), all.weight.value().recip());
        for start in (0..run.len()).step_by(L::LEN) {
            let variance = (L::load_padded(&run.columns[1][start..]) * scale).square();
            let share =
                lane_weights::<L>(run.weights, start, run.len()) * variance_of_all / variance;
            let gap = L::load_padded(&run.columns[0][start..]) * scale
                - centre
                - all.mean.offset_from(centre);
            let rest = share.complement();
            let key = match self.ranking {
                Ranking::Share => share,
                Ranking::Residual => gap.square() / (rest * (rest * variance + variance_of_all)),
            };
            L::select(share.above(DOMINANT), L::constant(f64::NAN), key)
                .store_truncated(&mut self.keys[start..]);
        }
    }
}
