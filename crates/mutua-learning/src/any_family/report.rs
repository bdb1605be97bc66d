//! One side's evidence and marginals.

use mutua_core::{
    Error, Estimate, Field, Method, Points, Result, Space, Tolerance, parallel, wrap_angle,
};

use super::integration::{Attempt, Integration, is_shortfall};
use super::problem::Problem;
use crate::Marginal;
use crate::bayes::MarginalLaw;
use crate::bayes::moments::{Quantity, Spread, spreads};
use crate::bayes::unrolled::Factor;
use crate::summary::function::rounding;

pub(super) struct Report {
    pub(super) ln_evidence: Estimate,
    pub(super) marginals: Marginals,
}

/// The marginal of each entry that is not held, with its place among the parameters.
pub(super) type Marginals = Vec<(usize, Marginal)>;

impl Problem<'_> {
    /// The posterior if the rows rule out all the values of one parameter but that of the `mode`, as
    /// a Bernoulli row with `p = 0` does. Like a soft label's, it is then on the face that remains.
    pub(super) fn sole_member(&self, mode: &[f64]) -> Option<Report> {
        let chart = &self.domain.as_ref().filter(|_| !self.family.support_moves())?.chart;
        let mut free = chart.layout().filter(|(factor, ..)| factor.span() > 0);
        let (Some((Factor::Free(Space::Interval { low, high }), entry, _)), None) =
            (free.next(), free.next())
        else {
            return None;
        };
        let at = mode[entry];
        if (at != *low && at != *high)
            || self.objective.ln_value(&chart.point(&[0.0])) != f64::NEG_INFINITY
        {
            return None;
        }
        let value = Some(self.objective.ln_value(mode)).filter(|value| value.is_finite())?;
        let error = rounding(&[value, self.weight()]) + self.objective.error_at(mode);
        let certain = Marginal {
            mean: Some(at),
            sd: Some(0.0),
            median: Some(at),
            interval: Some([at; 2]),
            ..Marginal::default()
        };
        let ln_evidence = Estimate { value, error, method: Method::ClosedForm };
        Some(Report { ln_evidence, marginals: vec![(entry, certain)] })
    }
}

impl Integration<'_> {
    /// `tail` is the probability on each side of an interval.
    pub(super) fn report(&self, tail: f64, asked: Tolerance) -> Result<Report> {
        let (ln_evidence, mut marginals) = match self.normal_limit(tail) {
            Some(Report { ln_evidence, marginals }) => (ln_evidence, marginals),
            None if self.has_slices() => self.with_measure(asked, &|measure, tolerances| {
                let (mass, marginals) = self.by_slices(measure, tail, 0.1 * tolerances[0])?;
                let Estimate { value, error, .. } = mass;
                let is_met = tolerances.iter().any(|&tolerance| error <= tolerance);
                is_met.then_some((mass, marginals)).ok_or(Error::ToleranceMissed { value, error })
            })?,
            None => self.by_cubature(asked, &|attempt| self.attempt(attempt, tail))?,
        };
        for (entry, marginal) in &mut marginals {
            let finite_moments = self.tails.finite_moments(*entry);
            marginal.mean = marginal.mean.filter(|_| finite_moments >= 1);
            marginal.sd = marginal.sd.filter(|_| finite_moments >= 2);
        }
        Ok(Report { ln_evidence, marginals })
    }

    /// For each coordinate, its factor and its entry among the parameters.
    pub(super) fn entries(&self) -> Vec<(&Factor, usize)> {
        let layout = self.domain.chart.layout();
        layout
            .flat_map(|(factor, entry, _)| {
                (entry..entry + factor.span()).map(move |at| (factor, at))
            })
            .collect()
    }

    pub(super) fn quantity(&self, factor: &Factor, entry: usize, centre: &[f64]) -> Quantity {
        Quantity {
            entry,
            centre: centre[entry],
            is_angle: *factor == Factor::Kept(Space::Circle),
            finite_moments: self.tails.finite_moments(entry),
        }
    }

    fn attempt(&self, attempt: &Attempt<'_>, tail: f64) -> Result<(Estimate, Marginals)> {
        let (entries, cubature) = (self.entries(), &attempt.cubature);
        let quantities: Vec<Quantity> = entries
            .iter()
            .map(|&(factor, entry)| self.quantity(factor, entry, attempt.centre))
            .collect();
        let place = |coordinates: Points<'_>| self.domain.chart.place(coordinates).0;
        let (mass, spreads) = spreads(cubature, Some(&place), &quantities)?;
        let check = |failure: Option<&Error>| match failure {
            Some(failure) if !attempt.is_last && is_shortfall(failure) => Err(failure.clone()),
            _ => Ok(()),
        };
        spreads
            .iter()
            .flat_map(|own| [&own.mean, &own.sd])
            .try_for_each(|own| check(own.as_ref().err()))?;
        let of_axis = |axis: usize| {
            let (factor, entry) = entries[axis];
            let centre = spreads[axis].mean.as_ref().ok().filter(|_| quantities[axis].is_angle);
            let law = MarginalLaw::new(cubature, axis, centre.map(|mean| mean.value));
            check(law.as_ref().err())?;
            let quantile = |share: f64| law.as_ref().map_err(Error::clone)?.place(share);
            let quantiles = [tail, 0.5, 1.0 - tail].map(quantile);
            Ok((
                entry,
                marginal(factor, self.domain.origin[entry], spreads[axis].clone(), quantiles),
            ))
        };
        Ok((
            mass,
            parallel::map_indices(entries.len(), of_axis).into_iter().collect::<Result<_>>()?,
        ))
    }
}

/// The marginal of a parameter, from the `spread` of its offset from `origin`, and from the
/// `quantiles` of its coordinate: the lower end of the interval, the median, and the upper end.
pub(super) fn marginal(
    factor: &Factor,
    origin: f64,
    spread: Spread,
    quantiles: [Result<f64>; 3],
) -> Marginal {
    let finite = |found: Result<f64>| found.ok().filter(|value| value.is_finite());
    let is_angle = *factor == Factor::Kept(Space::Circle);
    // Angles that balance have no centre for an interval to be about.
    let is_placed = !(is_angle && spread.mean.is_err());
    let parameter = |at: f64| if is_angle { wrap_angle(at) } else { factor.entry_at(at) + origin };
    let [low, median, high] = quantiles.map(|at| finite(at.map(parameter)).filter(|_| is_placed));
    Marginal {
        mean: finite(spread.mean.map(|mean| mean.value + origin)),
        sd: finite(spread.sd.map(|sd| sd.value)),
        median,
        interval: low.zip(high).map(<[f64; 2]>::from),
        ..Marginal::default()
    }
}
