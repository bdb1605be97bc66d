//! The marginal posteriors that a fit reports.

use super::design::Values;
use super::exact::first_axis;
use super::fit::{Fit, Model};
use super::lattice::{Goal, TauPrior};
use super::mixture::{Mixture, Quantiles};
use super::studies::{Settings, Studies, Tau};
use mutua_core::{Error, Estimate, Method, Result};

/// The posterior of one number.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Law {
    /// Its median and central interval.
    pub quantiles: Quantiles,
    /// Its mean, unless the tails are too heavy for one.
    pub mean: Option<f64>,
    /// Its sd, likewise.
    pub sd: Option<f64>,
}

impl Law {
    /// Of a mixture that has this many `moments`.
    pub(super) fn of(mixture: &Mixture, moments: f64, goal: &Goal) -> Result<Self> {
        let ([mean, sd], quantiles) = (mixture.moments(), mixture.quantiles(goal.tail)?);
        Ok(Self {
            quantiles,
            mean: (moments >= 1.0).then_some(mean),
            sd: (moments >= 2.0).then_some(sd),
        })
    }
}

/// The mean of the rows that share one value of a moderator, at the averages of the others.
#[derive(Debug, Clone, PartialEq)]
pub struct Subgroup {
    /// Which moderator, counted from 0.
    pub moderator: usize,
    /// Which of its values, counted from 0.
    pub level: usize,
    /// The subgroup's mean.
    pub mean: Law,
    /// The interval of a new row's true value in it.
    pub prediction: [f64; 2],
}

/// The random-effects posterior, on the scale that is pooled.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Synthesis {
    /// The mean of the rows' true values, at the moderators' averages.
    pub mean: Law,
    /// Their sd, about what the moderators explain.
    pub tau: Law,
    /// The true value of a new row, at the moderators' averages.
    pub new: Law,
    /// The probability that the mean is above 0.
    pub probability_positive: f64,
    /// With moderators: `intercept`, each slope, and each subgroup's difference from the first, as
    /// `column=value`.
    pub coefficients: Vec<(String, Law)>,
    /// Each subgroup's own mean. They share τ.
    pub subgroups: Vec<Subgroup>,
    /// The prior of τ that was used.
    pub tau_prior: Tau,
    /// The logarithm of the overlaps' product, integrated against the priors. Its error is also
    /// that of any probability.
    pub ln_evidence: Estimate,
}

impl Fit<'_> {
    fn law(&self, mixture: &Mixture, moments: f64) -> Result<Law> {
        let law = Law::of(mixture, moments, &self.goal)?;
        check_error(law.quantiles, &self.settings).map(|_| law)
    }

    /// The mean at these values of the model's columns, the intercept's 1 first: a number for each
    /// slope, and 0 or 1 for each subgroup but the first. With it, the interval of a new row there.
    fn at(&self, columns: &[f64]) -> Result<(Law, [f64; 2])> {
        let ([mean, new], is_heavy) = self.mixtures(&self.design.direction(columns))?;
        Ok((
            self.law(&mean, f64::from(!is_heavy) * self.goal.moments)?,
            new.interval(self.goal.tail)?.0,
        ))
    }

    /// The mean where a moderator of numbers has this `value`, and the others their averages. With
    /// it, the interval of a new row's true value there.
    ///
    /// # Errors
    /// There is no such moderator, or an integral fails.
    pub fn mean_at(&self, moderator: usize, value: f64) -> Result<(Law, [f64; 2])> {
        let moderators = self.studies.map_or(&[][..], Studies::moderators);
        if !moderators
            .get(moderator)
            .is_some_and(|own| matches!(own.values, Values::Numbers(_)) && value.is_finite())
        {
            return Err(Error::InvalidInput(format!(
                "moderator {moderator} has no slope, or {value} is not finite"
            )));
        }
        let mut columns = self.design.averages();
        columns[1 + moderators[..moderator].iter().map(|own| own.width()).sum::<usize>()] = value;
        self.at(&columns)
    }

    /// The median and the interval of the mean, and the interval of a new row.
    ///
    /// # Errors
    /// An integral fails, or misses a tolerance that was given.
    pub fn brief(&self) -> Result<(Quantiles, [f64; 2])> {
        let ([mean, new], _) = self.mixtures(&first_axis(self.design.width()))?;
        Ok((
            check_error(mean.quantiles(self.goal.tail)?, &self.settings)?,
            new.interval(self.goal.tail)?.0,
        ))
    }

    /// The marginal of every parameter.
    ///
    /// # Errors
    /// An integral fails, or misses a tolerance that was given.
    pub fn synthesis(&self) -> Result<Synthesis> {
        let (width, lattice) = (self.design.width(), self.lattice());
        let ([mean, new], is_heavy) = self.mixtures(&first_axis(width))?;
        let moments = f64::from(!is_heavy) * self.goal.moments;
        let coefficient = |column: usize| {
            let ([mut mixture, _], is_heavy) = self.mixtures(&self.design.coefficient(column))?;
            // The frame's origin belongs to the intercept alone.
            mixture.frame.origin *= f64::from(column == 0);
            Ok((
                self.design.names[column].clone(),
                self.law(&mixture, f64::from(!is_heavy) * self.goal.moments)?,
            ))
        };
        let (mut subgroups, mut first) = (Vec::new(), 1);
        for (moderator, own) in self.studies.map_or(&[][..], Studies::moderators).iter().enumerate()
        {
            for level in (0..=own.width()).filter(|_| matches!(own.values, Values::Levels { .. })) {
                let mut columns = self.design.averages();
                (1..=own.width())
                    .for_each(|other| columns[first + other - 1] = f64::from(other == level));
                let (mean, prediction) = self.at(&columns)?;
                subgroups.push(Subgroup { moderator, level, mean, prediction });
            }
            first += own.width();
        }
        let is_closed = lattice.prior == TauPrior::Zero && matches!(self.model, Model::Normal(_));
        Ok(Synthesis {
            mean: self.law(&mean, if self.settings.prior.is_some() { 2.0 } else { moments })?,
            tau: self.tau()?,
            new: self.law(&new, moments)?,
            probability_positive: mean.shares(0.0).above,
            coefficients: (0..if width > 1 { width } else { 0 })
                .map(coefficient)
                .collect::<Result<_>>()?,
            subgroups,
            tau_prior: self.settings.tau,
            ln_evidence: Estimate {
                value: lattice.ln_mass + self.ln_constant,
                error: mean.error,
                method: if is_closed { Method::ClosedForm } else { Method::Quadrature },
            },
        })
    }

    fn tau(&self) -> Result<Law> {
        let (lattice, unit) = (self.lattice(), self.frame.unit);
        let mean: f64 = lattice.iter().map(|(_, weight, tau)| weight * tau).sum();
        let variance: f64 =
            lattice.iter().map(|(_, weight, tau)| weight * (tau - mean).powi(2)).sum();
        Ok(Law {
            quantiles: check_error(lattice.quantiles(self.goal.tail, unit)?, &self.settings)?,
            mean: (self.goal.moments >= 1.0).then_some(mean * unit),
            sd: (self.goal.moments >= 2.0).then_some(variance.sqrt() * unit),
        })
    }
}

/// Passes quantiles that meet a tolerance that was given, and in any case are right to a fiftieth
/// of their interval, or to the rounding of their values.
pub(super) fn check_error(quantiles: Quantiles, settings: &Settings) -> Result<Quantiles> {
    let Quantiles { median, interval: [low, high], error } = quantiles;
    let relative = if settings.tolerance.is_given() { settings.tolerance.relative() } else { 0.02 };
    if error <= (relative * (high - low)).max(4.0 * f64::EPSILON * median.abs()) {
        Ok(quantiles)
    } else {
        Err(Error::ToleranceMissed { value: median, error })
    }
}
