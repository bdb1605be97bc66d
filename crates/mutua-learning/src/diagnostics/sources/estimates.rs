//! An estimate against the consensus of the others.

use mutua_core::Result;
use mutua_densities::Family;
use mutua_numerics::{Kernel, Lanes};

use super::ranking::Ranking;
use super::{DOMINANT, Sources};
use crate::summary::batch::{Batch, lane_weights};
use crate::summary::estimates::Estimates;
use crate::summary::sums::Sums;

/// The consensus of all the estimates but one, in the summary's unit.
pub(super) struct Others {
    pub(super) mean: f64,
    pub(super) variance: f64,
    /// The one estimate less `mean`.
    pub(super) gap: f64,
}

pub(super) fn share(sums: &Estimates, numbers: &[f64], weight: f64) -> f64 {
    weight / (numbers[1] / sums.unit).powi(2) / sums.by_precision.weight.value()
}

impl<F: Family> Sources<'_, F> {
    pub(super) fn other_estimates(
        &self,
        sums: &Estimates,
        index: usize,
        numbers: &[f64],
        weight: f64,
    ) -> Result<Option<Others>> {
        let (share, own) = (share(sums, numbers, weight), numbers[0] / sums.unit);
        let all = &sums.by_precision;
        if share <= DOMINANT {
            let gap = -all.mean.offset_from(own) / (1.0 - share);
            let variance = (all.weight.value() * (1.0 - share)).recip();
            return Ok(Some(Others { mean: all.mean.value() - gap * share, variance, gap }));
        }
        let rest = self.summary_without(index)?;
        let Sums::Estimates(rest) = &rest.sums else { return Ok(None) };
        let (others, factor) = (&rest.by_precision, rest.unit / sums.unit);
        Ok((rest.weight() > 0.0).then(|| Others {
            mean: others.mean.value() * factor,
            variance: factor * factor / others.weight.value(),
            gap: -others.mean.scaled(factor).offset_from(own),
        }))
    }
}

/// The keys of estimates on lanes, as there may be ten million. A dominant row's is left as NaN.
pub(super) struct EstimateKeys<'a> {
    pub(super) sums: &'a Estimates,
    pub(super) run: &'a Batch<'a>,
    pub(super) ranking: Ranking,
    pub(super) keys: &'a mut [f64],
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
