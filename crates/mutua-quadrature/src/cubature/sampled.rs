//! Summaries of many entries from one importance sample.

use mutua_core::{Error, Estimate, Points, Result, Tolerance};
use mutua_numerics::special::{Shares, normal_quantile, normal_shares};

use super::importance::{Proposed, Sampler};
use super::summary::{Centred, write_powers};
use super::totals::{Job, Totals};
use super::{Cubature, Expectations, Quantity, Summary};
use crate::Sobol;

/// The points of the sample that places the thresholds.
const PILOT: usize = 4096;
/// A heavier point of the pilot is cut down to this share, lest several thresholds fall on it.
const MAX_WEIGHT: f64 = 4e-3;
/// The thresholds about a quantile, in normal scores: about three times the error of the pilot's.
const SPACING: [f64; 3] = [-0.25, 0.0, 0.25];

impl Cubature<'_> {
    pub(super) fn sampled_summaries(
        &self,
        quantities: &[Quantity],
        tail: f64,
    ) -> Result<(Estimate, Vec<Summary>)> {
        let sobol = Sobol::new(!self.seed);
        if let Some(proposal) = self.proposal {
            let survey = [super::peaks::at_start(
                self.pieces(super::Density::InChart)?.swap_remove(0),
                &self.starts,
            )?];
            let own = Proposed { proposal, field: self.field, width: self.space.width() };
            let (level, pilot) = own.pilot(PILOT, sobol);
            return self.summarise(&self.centred(&survey, quantities)?, tail, &pilot, &|job| {
                own.integrate(job, level)
            });
        }
        let survey = self.survey()?;
        let sampler = Sampler::new(&survey, self.seed);
        let pilot = sampler.draw(PILOT, sobol, &<[f64]>::to_vec)?;
        self.summarise(&self.centred(&survey, quantities)?, tail, &pilot, &|job| {
            sampler.integrate(job)
        })
    }

    /// A pilot sample places three thresholds about each quantile. The probabilities below them are
    /// then means like any other, so one importance sample serves everything and none of it is kept.
    fn summarise(
        &self,
        quantities: &[Centred],
        tail: f64,
        pilot: &[(Vec<f64>, f64)],
        integrate: &dyn Fn(&Job<'_>) -> Totals,
    ) -> Result<(Estimate, Vec<Summary>)> {
        let score = normal_quantile(Shares::from_above(tail));
        let scores = [-score, 0.0, score];
        let thresholds_of = |own: &Centred| {
            let mut draws: Vec<_> = pilot
                .iter()
                .map(|(point, weight)| [own.offset(point[own.entry]), weight.min(MAX_WEIGHT)])
                .collect();
            draws.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
            (1..draws.len()).for_each(|i| draws[i][1] += draws[i - 1][1]);
            let at = |share: f64| {
                draws[draws
                    .partition_point(|draw| draw[1] < share * draws[draws.len() - 1][1])
                    .min(draws.len() - 1)][0]
            };
            scores.map(|score| SPACING.map(|step| at(normal_shares(score + step).below)))
        };
        let thresholds: Vec<[[f64; 3]; 3]> = quantities.iter().map(thresholds_of).collect();
        let functions = |points: Points<'_>, values: &mut [f64]| {
            let count = points.count();
            let (powers, sides) = values.split_at_mut(2 * quantities.len() * count);
            write_powers(quantities, points, powers);
            for ((own, thresholds), sides) in
                quantities.iter().zip(&thresholds).zip(sides.chunks_mut(9 * count))
            {
                let offsets: Vec<f64> =
                    points.coordinate(own.entry).iter().map(|&x| own.offset(x)).collect();
                for (k, (sides, threshold)) in
                    sides.chunks_mut(count).zip(thresholds.as_flattened()).enumerate()
                {
                    // Less its share, an indicator has a mean near 0, to which the mass's error adds nothing.
                    let share = [tail, 0.5, 1.0 - tail][k / 3];
                    sides
                        .iter_mut()
                        .zip(&offsets)
                        .for_each(|(side, x)| *side = f64::from(x < threshold) - share);
                }
            }
        };
        let job = self.job(11 * quantities.len(), &functions, self.tolerance_or_default()?);
        let Expectations { ln_mass, means } =
            integrate(&job).judge(Tolerance::new(0.5)?.or_absolute(f64::MAX))?;
        let (powers, sides) = means.split_at(2 * quantities.len());
        let summary = |(index, own): (usize, &Centred)| {
            let quantile = |k: usize| {
                let excesses =
                    sides[9 * index + 3 * k..][..3].iter().cloned().collect::<Result<Vec<_>>>()?;
                let found = inverse_interpolation(thresholds[index][k], &excesses, scores[k])?;
                Ok(Estimate { value: own.centre + found.value, ..found })
            };
            own.summary(
                own.spread([0, 1].map(|k| powers[2 * index + k].clone())),
                [0, 1, 2].map(quantile),
            )
        };
        Ok((ln_mass, quantities.iter().enumerate().map(summary).collect()))
    }
}

/// The quantile at a normal `score`, from how far the probability below each of three `thresholds`
/// exceeds its own: by a parabola in the normal score, whose bend counts as error.
fn inverse_interpolation(
    thresholds: [f64; 3],
    excesses: &[Estimate],
    score: f64,
) -> Result<Estimate> {
    let share = normal_shares(score).below;
    let gap = |excess: f64| normal_quantile(Shares::from_below(share + excess)) - score;
    let ([a, b, c], [x, y, z]) = ([0, 1, 2].map(|k| gap(excesses[k].value)), thresholds);
    let slopes = [(y - x) / (b - a), (z - y) / (c - b)];
    let bend = (slopes[1] - slopes[0]) / (c - a) * a * b;
    let noise = slopes[0].max(slopes[1]) * gap(excesses[1].error.min(0.5 * (1.0 - share)));
    let found =
        Estimate { value: y - slopes[0] * b + bend, error: noise + bend.abs(), ..excesses[1] };
    Some(found)
        .filter(|found| found.error.is_finite())
        .ok_or_else(|| Error::NotConverged("a sampled quantile".into()))
}
