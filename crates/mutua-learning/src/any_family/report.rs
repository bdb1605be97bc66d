//! One side's evidence and marginals.

use mutua_core::{Error, Estimate, Points, Result, Space, Tolerance, parallel};

use super::integration::{Attempt, Integration, is_shortfall};
use crate::Marginal;
use crate::bayes::MarginalLaw;
use crate::bayes::moments::{Quantity, spreads};
use crate::bayes::unrolled::Factor;

/// The evidence, and the marginal of each entry that is not held, with its place among the parameters.
pub(super) type Report = (Estimate, Vec<(usize, Marginal)>);

impl Integration<'_> {
    /// `tail` is the probability on each side of an interval.
    pub(super) fn report(&self, tail: f64, tolerance: Tolerance) -> Result<Report> {
        let (ln_evidence, mut marginals) = match self.normal_limit(tail) {
            Some(report) => report,
            None => self.run(tolerance, &|attempt| self.attempt(attempt, tail))?,
        };
        for (entry, marginal) in &mut marginals {
            marginal.mean = marginal.mean.filter(|_| self.tails.has_moment(*entry, 1));
            marginal.sd = marginal.sd.filter(|_| self.tails.has_moment(*entry, 2));
        }
        Ok((ln_evidence, marginals))
    }

    fn attempt(&self, attempt: &Attempt<'_>, tail: f64) -> Result<Report> {
        let chart = &self.domain.chart;
        let mut entries = Vec::new();
        for (factor, entry, axis) in chart.layout().filter(|(factor, ..)| factor.span() > 0) {
            entries.extend((0..factor.width()).map(|step| (factor, entry + step, axis + step)));
        }
        let quantity = |&(factor, entry, _): &(&Factor, usize, usize)| Quantity {
            entry,
            centre: attempt.centre[entry],
            is_angle: *factor == Factor::Kept(Space::Circle),
            has_moments: [1, 2].map(|order| self.tails.has_moment(entry, order)),
        };
        let quantities: Vec<Quantity> = entries.iter().map(quantity).collect();
        let place = |coordinates: Points<'_>| chart.place(coordinates).0;
        let (mass, spreads) = spreads(&attempt.cubature, Some(&place), &quantities)?;
        let if_found = |found: Result<f64>| match found {
            Err(failure) if !attempt.is_last && is_shortfall(&failure) => Err(failure),
            found => Ok(found.ok().filter(|value| value.is_finite())),
        };
        let marginal = |index: usize| {
            let ((factor, entry, axis), spread) = (entries[index], spreads[index].clone());
            let origin = self.domain.origin[entry];
            let mean = if_found(spread.mean.map(|mean| mean.value + origin))?;
            let sd = if_found(spread.sd.map(|sd| sd.value))?;
            let law = MarginalLaw::new(&attempt.cubature, axis, quantities[index].is_angle);
            let [low, median, high] = [tail, 0.5, 1.0 - tail].map(|probability| {
                let found =
                    law.as_ref().map_err(Error::clone).and_then(|law| law.place(probability));
                if_found(found.map(|coordinate| {
                    let mut x = [coordinate];
                    if let Factor::Free(space) = factor {
                        space.point_at(&[coordinate], &mut x);
                    }
                    x[0] + origin
                }))
            });
            let interval = low?.zip(high?).map(<[f64; 2]>::from);
            Ok((entry, Marginal { mean, sd, median: median?, interval, ..Marginal::default() }))
        };
        let marginals = parallel::map_indices(entries.len(), marginal);
        Ok((mass, marginals.into_iter().collect::<Result<_>>()?))
    }
}
