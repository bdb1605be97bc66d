//! The random-effects posterior: the normal–normal hierarchical model, for rows of any shape.

use mutua_core::{Error, Result};
use mutua_densities::Family;

use super::design::Design;
use super::digest::BINNING_ERROR;
use super::exact::{Change, Exact, Problem, Slices, first_axis};
use super::lattice::{Goal, Lattice};
use super::least_squares::Regression;
use super::mixture::{Frame, Mixture};
use super::normal::{NormalFit, Priors};
use super::studies::{Settings, Studies, Tau};
use super::terms::{Columns, Terms};
use crate::Summary;
use crate::summary::sums::Sums;

/// Weights that add up to a whole number must not miss it by their rounding.
pub(super) const SLACK: f64 = 1e-9;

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
    pub(super) terms: Terms,
    pub(super) ln_constant: f64,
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
        let design = Design::new(&self.moderators, self.len(), self.columns().weights)?;
        // With moderators the terms give only the scales.
        let terms = self.terms(design.width() > 1 || !settings.tolerance.is_given());
        Fit::new(Some(self), design, terms, settings)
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
        let terms = Terms::of_digest(digest, sums.by_precision.mean.value(), sums.unit);
        Fit::new(None, Design::new(&[], 0, None)?, terms, settings)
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
        terms: Terms,
        settings: &Settings,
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
            Some(rows) if width > 1 => normal
                .fit_regression(&terms, rows, priors, &goal)
                .map(|()| Model::Normal(normal))?,
            _ => {
                normal.fit_terms(&terms, priors, &goal)?;
                // Each precision is off by at most this share, and the residuals' squares add up to about the weight.
                normal.lattice.error +=
                    f64::from(terms.is_binned) * 0.4 * BINNING_ERROR * terms.weight.sqrt();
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
            terms,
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
}
