//! What the library says about one group.

use std::borrow::Cow;

use mutua::densities::{Distribution, Family, Normal};
use mutua::learning::{
    Concentration, Diagnostics, Learned, Learning, Marginal, Posterior, Predictive, Rows, Side,
    Source, Sources, Summary,
};

use super::report::Report;
use super::{Pool, Study};
use crate::failure::{Failure, Result};

/// The central 95% of a law on the line, like every interval that is reported.
pub(super) fn central_interval(law: &impl Family) -> mutua::Result<[f64; 2]> {
    Ok([law.quantile(0.025)?, law.upper_quantile(0.025)?])
}

/// The most probable class. Its `name` also has those of any that tie with it.
pub(super) struct Leader {
    pub(super) class: usize,
    pub(super) name: String,
    pub(super) share: f64,
}

/// The consensus of all the rows but one.
pub(super) enum Without {
    /// For estimates, the posterior of its mean.
    Mean(Normal),
    Mode(Distribution),
}

/// An answer under `--log`, as a ratio. What a 64-bit number cannot hold is `None`.
pub(super) struct Ratio {
    pub(super) name: &'static str,
    pub(super) value: Option<f64>,
    pub(super) interval: [Option<f64>; 2],
}

pub(super) struct Answer<'a> {
    pub(super) study: &'a Study,
    pub(super) pool: &'a Pool,
    /// The rows, if they are kept, with the weights that the posteriors used.
    pub(super) rows: Option<Cow<'a, Rows<Distribution>>>,
    pub(super) learned: Learned<Distribution>,
    /// Of the rows as they were given: a prior or optimal weights change nothing in it.
    pub(super) diagnostics: Diagnostics,
}

impl<'a> Answer<'a> {
    pub(super) fn new(report: &Report<'a>, pool: &'a Pool) -> Result<Self> {
        let rows = match (pool.rows(), report.extras.criterion) {
            (Some(rows), Some(criterion)) => {
                Some(Cow::Owned(rows.reweighted(&rows.optimal_weights(criterion)?)?))
            }
            (rows, _) => rows.map(Cow::Borrowed),
        };
        let summary = rows.as_ref().map_or(pool.summary(), |rows| rows.summary());
        let prior = report.prior(summary)?;
        let mut learning = Learning::from(summary);
        if let Some(second) = report.extras.second {
            learning = learning.with_second(second.summary());
        }
        if let Some(prior) = &prior {
            learning = learning.with_prior(prior);
        }
        let learned = learning.run(&report.learning)?;
        if !learned.is_answered() {
            let reason = |side: &Posterior<_>| side.reason.clone().unwrap_or_default();
            let (consensus, population) = (reason(&learned.consensus), reason(&learned.population));
            return Err(Failure::NoAnswer(format!(
                "there is no consensus ({consensus}) and no population ({population})"
            )));
        }
        let diagnostics = match pool.rows() {
            Some(rows) => rows.diagnostics(report.learning.level)?,
            None => pool.summary().diagnostics()?,
        };
        Ok(Self { study: report.study, pool, rows, learned, diagnostics })
    }

    pub(super) fn side(&self, side: Side) -> &Posterior<Distribution> {
        self.learned.side(side)
    }

    /// Each side's marginal of the parameter with this `name`.
    pub(super) fn marginals(&self, name: &str) -> [Option<&Marginal>; 3] {
        Side::ALL.map(|side| self.side(side).parameter(name))
    }

    /// The summary that the consensus learned from.
    pub(super) fn summary(&self) -> &Summary<Distribution> {
        self.rows.as_ref().map_or(self.pool.summary(), |rows| rows.summary())
    }

    pub(super) fn like(&self) -> &Distribution {
        self.pool.summary().like()
    }

    pub(super) fn label(&self, row: usize) -> Cow<'_, str> {
        self.pool.labels.label(row)
    }

    pub(super) fn sources(&self) -> Result<Option<Sources<'_, Distribution>>> {
        Ok(self.rows.as_ref().map(|rows| rows.sources()).transpose()?)
    }

    /// The consensus without one of `all` the rows that are listed. Unless the family is
    /// exponential, each is a search over the other rows, so in a long list only a row that matters gets one.
    pub(super) fn without(
        &self,
        sources: &Sources<Distribution>,
        source: &Source,
        all: usize,
    ) -> Result<Option<Without>> {
        const SHORT: usize = 30;
        if let Some(mean) = sources.mean_without(source.index)? {
            return Ok(Some(Without::Mean(mean)));
        }
        let like = self.like();
        let is_cheap = like.natural_parameters(&like.parameters()).is_some()
            || self.summary().rows() <= SHORT as u64;
        let is_wanted = is_cheap || all == 1 || source.share * SHORT as f64 > 1.0;
        Ok(is_wanted.then(|| sources.without(source.index).ok()?).flatten().map(Without::Mode))
    }

    /// Nothing, unless the estimates are the logarithms of ratios.
    pub(super) fn ratios(&self) -> Vec<Ratio> {
        if !self.study.meaning.holds_ratios {
            return Vec::new();
        }
        let sides = self.learned.sides().into_iter().filter_map(|(side, posterior)| {
            let mean = posterior.parameter("mean")?;
            Some((side.name(), mean.median?, mean.interval?))
        });
        let random = self.diagnostics.random_effects.into_iter().flat_map(|fit| {
            [
                ("random_effects", fit.mean, fit.interval),
                ("prediction", fit.mean, fit.prediction_interval),
            ]
        });
        let held = |logarithm: f64| Some(logarithm.exp()).filter(|ratio| ratio.is_normal());
        let ratio = |(name, centre, ends): (_, f64, [f64; 2])| Ratio {
            name,
            value: held(centre),
            interval: ends.map(held),
        };
        sides.chain(random).map(ratio).collect()
    }

    /// Where one more draw from the population is expected, if the rows are estimates.
    pub(super) fn predictive_interval(&self, report: &Report) -> Option<[f64; 2]> {
        if report.options.prior.is_some() || !matches!(self.like(), Distribution::Normal(_)) {
            return None;
        }
        let summary = report.extras.second.map_or(self.summary(), Pool::summary);
        let Ok(Predictive::StudentT(law)) = summary.predictive(&report.learning) else {
            return None;
        };
        central_interval(&law).ok()
    }

    /// The posterior that the answer leads with: the consensus, unless the rows disagree or veto.
    pub(super) fn leading_side(&self) -> Side {
        let found = &self.diagnostics;
        if self.learned.consensus.mode.is_none() || found.disagree || !found.vetoes.is_empty() {
            Side::Population
        } else {
            Side::Consensus
        }
    }

    /// For soft labels, what the mode of a side favours.
    pub(super) fn leader(&self, side: Side) -> Option<Leader> {
        self.leader_of(self.side(side).mode.as_ref()?)
    }

    pub(super) fn leader_of(&self, mode: &Distribution) -> Option<Leader> {
        let Distribution::Categorical(mode) = mode else { return None };
        let shares = mode.probabilities();
        let share = shares.iter().copied().fold(0.0, f64::max);
        let tied: Vec<_> =
            (0..shares.len()).filter(|&class| shares[class] >= share * (1.0 - 1e-12)).collect();
        let names: Vec<_> = tied.iter().map(|&class| self.study.class(class)).collect();
        Some(Leader { class: *tied.first()?, name: names.join(" or "), share })
    }

    /// The classes of soft labels, from the most probable in the population down.
    pub(super) fn ranked_classes(&self) -> Vec<usize> {
        let shares = self.learned.population.mode.as_ref().unwrap_or(self.like()).parameters();
        let mut classes: Vec<_> = (0..shares.len()).collect();
        classes.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        classes
    }

    /// What a program that reads the numbers should also know.
    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.diagnostics.disagree {
            warnings
                .push("the rows disagree, so the consensus claims more than they support".into());
        }
        if let Some(Concentration::Estimated(concentration)) = self.summary().concentration() {
            warnings
                .push(format!("the concentration, {concentration}, was estimated from the angles"));
        }
        for Ratio { name, interval, .. } in self.ratios() {
            if interval.contains(&None) {
                warnings.push(format!("a limit of the {name} ratio is beyond a 64-bit number, so only its logarithm is given"));
            }
        }
        warnings
    }
}
