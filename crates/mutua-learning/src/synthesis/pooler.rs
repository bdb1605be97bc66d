//! The posteriors of many small groups of normal rows, one after another in the same room.

use mutua_core::Result;

use super::fit::check_weight;
use super::lattice::Goal;
use super::marginals::check_error;
use super::mixture::{Mixture, Quantiles};
use super::normal::NormalFit;
use super::studies::Settings;
use super::terms::{Columns, Terms};

/// Gives what [`Fit::brief`](super::Fit::brief) does, in microseconds and with no allocation once
/// it has seen a group or two. Keep one for each thread.
#[derive(Debug, Clone)]
pub struct Pooler {
    settings: Settings,
    goal: Goal,
    terms: Terms,
    fit: NormalFit,
    mixture: Mixture,
}

impl Pooler {
    /// For groups that share these settings.
    ///
    /// # Errors
    /// The level is not a probability.
    pub fn new(settings: &Settings) -> Result<Self> {
        let (terms, fit, mixture) = Default::default();
        Ok(Self { settings: *settings, goal: settings.goal(false)?, terms, fit, mixture })
    }

    /// The median and the interval of one group's mean, and the interval of a new row's true value.
    /// The columns are taken to be valid, as [`Studies`](super::Studies) requires them to be.
    ///
    /// # Errors
    /// As for [`Studies::fit`](super::Studies::fit).
    pub fn brief(
        &mut self,
        means: &[f64],
        sds: &[f64],
        weights: Option<&[f64]>,
    ) -> Result<(Quantiles, [f64; 2])> {
        self.terms.load_rows(Columns { means, sds, weights });
        check_weight(self.terms.weight, &self.settings)?;
        self.fit.fit_terms(&self.terms, self.settings.priors(self.terms.frame)?, &self.goal)?;
        self.fit.write_mean(false, &mut self.mixture);
        let mean = check_error(self.mixture.quantiles(self.goal.tail)?, &self.settings)?;
        self.fit.write_mean(true, &mut self.mixture);
        Ok((mean, self.mixture.interval(self.goal.tail)?.0))
    }
}
