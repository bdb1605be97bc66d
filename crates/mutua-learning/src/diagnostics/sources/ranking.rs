//! The few rows that matter most among many, found without holding a key for each.

use mutua_core::{Result, parallel};
use mutua_densities::Family;
use mutua_numerics::dispatch;

use super::estimates::EstimateKeys;
use super::{Gauge, Source, Sources};
use crate::summary::batch::{Batch, cut};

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
        let mut farthest = self.top(count, Ranking::Residual)?;
        // Keys round more than the residuals do.
        farthest.sort_unstable_by(|a, b| {
            b.residual.abs().total_cmp(&a.residual.abs()).then(a.index.cmp(&b.index))
        });
        Ok(farthest)
    }

    fn top(&self, count: usize, ranking: Ranking) -> Result<Vec<Source>> {
        let keep_best = |keyed: &mut Vec<(f64, usize)>| {
            keyed.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            keyed.truncate(count);
        };
        let runs: Vec<_> = cut(0..self.rows.len(), self.summary.block_rows()).collect();
        let of_run = |run: usize| {
            let (start, mut scratch) = (runs[run].start, Vec::new());
            let run = self.rows.block(runs[run].clone(), &mut scratch);
            let (mut keyed, mut to_beat) = (Vec::new(), f64::NEG_INFINITY);
            for (key, index) in self.keys(start, &run, ranking)?.into_iter().zip(start..) {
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
        self.write_quick_keys(run, ranking, &mut keys);
        let is_unknown =
            |index, key: f64| !key.is_finite() || self.outliers.binary_search(&index).is_ok();
        for (index, key) in
            (start..).zip(&mut keys).filter(|(index, key)| is_unknown(*index, **key))
        {
            let (numbers, weight) = self.rows.numbers(index)?;
            *key = match ranking {
                Ranking::Share => self.share(index, &numbers, weight)?,
                Ranking::Residual => self.residual(index, &numbers, weight)?.powi(2),
            };
        }
        Ok(keys)
    }

    /// Writes the keys that can be had for a whole run at once.
    fn write_quick_keys(&self, run: &Batch<'_>, ranking: Ranking, keys: &mut [f64]) {
        match (&self.gauge, ranking) {
            (Gauge::Estimates(sums), _) => dispatch(EstimateKeys { sums, run, ranking, keys }),
            (Gauge::Tracks(both), Ranking::Share) => both[0].write_keys(run, ranking, keys),
            (Gauge::Tracks(both), Ranking::Residual) => both[1].write_keys(run, ranking, keys),
            (_, Ranking::Share) if self.total_precision == 0.0 => {
                let total = self.summary.weight();
                keys.iter_mut().enumerate().for_each(|(at, key)| *key = run.weight(at) / total);
            }
            (Gauge::Divergence(Some((mode, direction))), Ranking::Residual)
                if mode.has_fixed_support() =>
            {
                let parameters = mode.parameters();
                let own: Vec<_> = parameters.chunks(1).collect();
                let (p, q) = direction.order(&own, &run.columns);
                mode.view().kls(p, q, keys);
                keys.iter_mut().for_each(|key| *key *= 2.0);
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Ranking {
    Share,
    Residual,
}
