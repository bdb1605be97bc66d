//! The random-effects posterior: the normal–normal hierarchical model, for rows of any shape.

use mutua_core::{Error, Estimate, Method, Result};
use mutua_densities::Family;

use super::design::{Design, Values};
use super::digest::BINNING_ERROR;
use super::exact::{Change, Exact, Problem, Slices, first_axis};
use super::lattice::{Goal, Lattice, TauPrior};
use super::mixture::{Frame, Mixture, Quantiles};
use super::normal::{Columns, NormalFit, Priors, Regression, Terms};
use super::studies::{Settings, Studies, Tau};
use crate::Summary;
use crate::summary::sums::Sums;

/// Weights that add up to a whole number must not miss it by their rounding.
pub(super) const SLACK: f64 = 1e-9;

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

pub(super) enum Model {
    Normal(NormalFit),
    /// With the posterior of the first coefficient.
    Exact(Exact, Lattice, Slices),
}

/// A posterior that has been integrated, and can be asked about any of its parts.
pub struct Fit<'a> {
    /// Missing if it is from a summary.
    pub(super) studies: Option<&'a Studies<'a>>,
    pub(super) settings: Settings,
    pub(super) design: Design,
    pub(super) frame: Frame,
    pub(super) priors: Priors,
    pub(super) goal: Goal,
    /// The posterior of `ln τ` falls as `τ^−power` under Jeffreys' prior.
    pub(super) power: f64,
    pub(super) reach: f64,
    ln_constant: f64,
    pub(super) model: Model,
}

impl Studies<'_> {
    /// Integrates the random-effects posterior.
    ///
    /// # Errors
    /// - [`Error::Undefined`] if there is none: the weights add up to less than 2 under Jeffreys'
    ///   prior, or counts leave the mean unbounded.
    /// - [`Error::InvalidInput`] for moderators that are collinear, or too many for the rows.
    /// - [`Error::LimitExceeded`] past [`MAX_EXACT_ROWS`](super::MAX_EXACT_ROWS).
    pub fn fit(&self, settings: &Settings) -> Result<Fit<'_>> {
        let (rows, mut terms) = (self.columns(), Terms::default());
        let design = Design::new(&self.moderators, self.len(), rows.weights)?;
        let is_plain = design.width() == 1 && !self.is_exact();
        let is_binned = terms.load_many(rows, is_plain && !settings.tolerance.is_given());
        Fit::new(Some(self), design, &terms, settings, is_binned)
    }
}

impl<F: Family> Summary<F> {
    /// The random-effects posterior of normal rows. Past 256 rows it is from bins of them, and within
    /// a thousandth of the interval of what the rows themselves give.
    ///
    /// # Errors
    /// As for [`Studies::fit`], and [`Error::Undefined`] if the rows are not normal or some are from
    /// a summary of version 1.
    pub fn random_effects(&self, settings: &Settings) -> Result<Fit<'static>> {
        self.check_usable()?;
        let undefined = |why: &str| Error::Undefined(why.into());
        let Sums::Estimates(sums) = &self.sums else {
            return Err(undefined("only normal rows have random effects"));
        };
        let digest = sums.digest.as_ref().ok_or_else(|| {
            undefined("a summary saved in version 1 of the format lacks what random effects need; save it again from its rows")
        })?;
        let mut terms = Terms::default();
        terms.load_digest(digest, sums.by_precision.mean.value(), sums.unit);
        Fit::new(None, Design::new(&[], 0, None)?, &terms, settings, digest.is_binned())
    }
}

/// Passes if rows of this total weight say enough of τ for Jeffreys' prior.
pub(super) fn check_weight(weight: f64, settings: &Settings) -> Result<()> {
    if settings.tau == Tau::Jeffreys && weight < 2.0 - SLACK {
        return Err(Error::Undefined(
            "less than two rows' weight says nothing of how the true values vary".into(),
        ));
    }
    Ok(())
}

impl<'a> Fit<'a> {
    fn new(
        studies: Option<&'a Studies<'a>>,
        design: Design,
        terms: &Terms,
        settings: &Settings,
        is_binned: bool,
    ) -> Result<Self> {
        check_weight(terms.weight, settings)?;
        let curves = studies.map_or(Ok(Vec::new()), Studies::curves)?;
        let (frame, width, mut settings) = (terms.frame, design.width(), *settings);
        let weight = |row: usize| studies.map_or(1.0, |studies| studies.columns().weight(row));
        let level = |side: f64| {
            (0..curves.len()).filter(|&row| curves[row].mode == side).map(weight).sum::<f64>()
        };
        let levels = [f64::NEG_INFINITY, f64::INFINITY].map(level);
        if settings.prior.is_none() && levels[0].max(levels[1]) > terms.weight * (1.0 - SLACK) {
            return Err(Error::Undefined(
                "the counts leave the mean unbounded, since the same cell is zero in every study"
                    .into(),
            ));
        }
        // A likelihood that levels off on one side does not fall with τ.
        let power = terms.weight - levels[0] - levels[1] - width as f64;
        if settings.tau == Tau::Jeffreys
            && curves.iter().any(|curve| curve.is_of_counts())
            && power < 2.0 - SLACK
        {
            settings.tau = Tau::HalfNormal(1.0);
        }
        let priors = settings.priors(frame)?;
        let goal = Goal {
            moments: priors.tau.moments(power),
            interpolates: true,
            ..settings.goal(!curves.is_empty())?
        };
        let free = width as f64 - f64::from(settings.prior.is_some());
        let ln_heights = match curves.is_empty() {
            true => -terms.weight * frame.unit.ln(),
            false => curves.iter().enumerate().map(|(row, curve)| weight(row) * curve.ln_top).sum(),
        };
        let ln_constant = ln_heights + free * frame.unit.ln() - design.ln_volume();
        let (reach, mut normal) = (terms.reach(priors), NormalFit::default());
        let regression =
            studies.map(|studies| Regression { rows: studies.columns(), design: &design, frame });
        let model = match regression {
            Some(normal) if !curves.is_empty() => {
                let (exact, mut lattice) =
                    (Exact::new(curves, width, goal.error), Lattice::default());
                lattice.plan(priors.tau, reach, power, 0.5, &goal);
                let slices =
                    Problem { exact: &exact, normal, priors, change: None, error: goal.error }
                        .resolve(&mut lattice, &goal)?;
                Model::Exact(exact, lattice, slices)
            }
            Some(rows) if width > 1 => {
                normal.fit_regression(terms, rows, priors, &goal).map(|()| Model::Normal(normal))?
            }
            _ => {
                normal.fit_terms(terms, priors, &goal)?;
                // Each precision is off by at most this share, and the residuals' squares add up to about the weight.
                normal.lattice.error +=
                    f64::from(is_binned) * 0.4 * BINNING_ERROR * terms.weight.sqrt();
                Model::Normal(normal)
            }
        };
        Ok(Self {
            studies,
            settings,
            design,
            frame,
            priors,
            goal,
            power,
            reach,
            ln_constant,
            model,
        })
    }

    pub(super) fn lattice(&self) -> &Lattice {
        match &self.model {
            Model::Normal(fit) => &fit.lattice,
            Model::Exact(_, lattice, _) => lattice,
        }
    }

    pub(super) fn rows(&self) -> Columns<'a> {
        self.studies.map_or(Columns { means: &[], sds: &[], weights: None }, Studies::columns)
    }

    pub(super) fn problem<'b>(
        &'b self,
        exact: &'b Exact,
        change: Change,
        error: f64,
    ) -> Problem<'b> {
        let normal = Regression { rows: self.rows(), design: &self.design, frame: self.frame };
        Problem { exact, normal, priors: self.priors, change, error }
    }

    /// The posteriors of `direction · β` and of a new row about it, and whether they may lack moments.
    pub(super) fn mixtures(&self, direction: &[f64]) -> Result<([Mixture; 2], bool)> {
        Ok(match &self.model {
            Model::Normal(fit) => {
                ([false, true].map(|is_new| fit.mixture(direction, is_new)), false)
            }
            Model::Exact(exact, lattice, first) => {
                let other =
                    || self.problem(exact, None, self.goal.error).slices(lattice, true, direction);
                let other = (direction != first_axis(direction.len())).then(other).transpose()?;
                let slices = other.as_ref().unwrap_or(first);
                ([false, true].map(|is_new| slices.mixture(self.frame, is_new)), slices.is_heavy)
            }
        })
    }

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
