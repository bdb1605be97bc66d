//! The few rows that matter most among many.

use std::ops::Range;

use mutua_core::Result;
use mutua_densities::Family;
use mutua_numerics::dispatch;

use super::estimates::EstimateKeys;
use super::{Gauge, Source, Sources};
use crate::largest::largest;
use crate::summary::batch::Batch;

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
        let keys = |run: Range<usize>| {
            self.keys(run.start, &self.rows.block(run, &mut Vec::new()), ranking)
        };
        let found = largest(count, [self.rows.len(), self.summary.block_rows()], &keys)?;
        found.into_iter().map(|index| self.get(index)).collect()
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
