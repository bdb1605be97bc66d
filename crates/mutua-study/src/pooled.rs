//! One group in full: its three posteriors and its diagnostics.

use std::ops::Deref;
use std::sync::Arc;

use mutua_densities::Distribution;
use mutua_learning::{
    Concentration, Diagnostics, Learned, Learning, Posterior, Rows, Side, Sources, Summary,
};

use crate::Study;
use crate::failure::{Failure, Result};
use crate::group::{Context, Group};

/// A group, with what was [`Found`] of it.
pub(crate) struct Pooled<'a> {
    pub(crate) group: Group<'a>,
    found: Arc<Found>,
}

pub(crate) struct Found {
    /// The rows with the weights that the table gave, if they are kept.
    pub(crate) given: Option<Rows<Distribution>>,
    /// The same rows with optimal weights, if those were asked for.
    optimal: Option<Rows<Distribution>>,
    summary: Summary<Distribution>,
    pub(crate) learned: Learned<Distribution>,
    /// Of the rows as they were given: a prior or optimal weights change nothing in it.
    pub(crate) diagnostics: Diagnostics,
}

impl Deref for Pooled<'_> {
    type Target = Found;

    fn deref(&self) -> &Found {
        &self.found
    }
}

impl Found {
    fn of(group: Group) -> Result<Arc<Self>> {
        let (context, given) = (group.context, group.rows()?);
        let reweigh =
            |(rows, criterion): (&Rows<_>, _)| rows.reweighted(&rows.optimal_weights(criterion)?);
        let optimal = given.as_ref().zip(context.options.criterion()).map(reweigh).transpose()?;
        let summary = match optimal.as_ref().or(given.as_ref()) {
            Some(rows) => rows.summary().clone(),
            None => group.summary()?.into_owned(),
        };
        let prior = context.prior(&summary)?;
        let mut learned = learning(context, &summary, prior.as_ref()).run(&context.learning)?;
        crate::kind::stretch(&mut learned);
        if !learned.is_answered() {
            let [consensus, population] = [&learned.consensus, &learned.population]
                .map(|side| side.reason.as_deref().unwrap_or_default());
            return Err(Failure::NoAnswer(format!(
                "there is no consensus ({consensus}) and no population ({population})"
            )));
        }
        let diagnostics = match &given {
            Some(rows) => rows.diagnostics(context.learning.level)?,
            None => summary.diagnostics()?,
        };
        Ok(Arc::new(Self { given, optimal, summary, learned, diagnostics }))
    }
}

impl<'a> Pooled<'a> {
    pub(crate) fn new(group: Group<'a>) -> Result<Self> {
        let found = match group.study().by {
            None => group.context.only.get_or_init(|| Found::of(group)).clone(),
            Some(_) => Found::of(group),
        };
        Ok(Self { group, found: found? })
    }

    pub(crate) fn context(&self) -> &'a Context<'a> {
        self.group.context
    }

    pub(crate) fn study(&self) -> &'a Study {
        self.group.study()
    }

    /// The rows with the weights that the posteriors used, if they are kept.
    pub(crate) fn rows(&self) -> Option<&Rows<Distribution>> {
        self.optimal.as_ref().or(self.given.as_ref())
    }

    /// The summary that the consensus learned from.
    pub(crate) fn summary(&self) -> &Summary<Distribution> {
        &self.summary
    }

    /// The summary that one side learned from, without the prior.
    pub(crate) fn summary_of(&self, side: Side) -> &Summary<Distribution> {
        self.study().second.as_ref().filter(|_| side != Side::Consensus).unwrap_or(&self.summary)
    }

    pub(crate) fn like(&self) -> &Distribution {
        self.summary.like()
    }

    pub(crate) fn side(&self, side: Side) -> &Posterior<Distribution> {
        self.learned.side(side)
    }

    pub(crate) fn sources(&self) -> Result<Option<Sources<'_, Distribution>>> {
        Ok(self.rows().map(Rows::sources).transpose()?)
    }

    /// Why the report cannot be trusted in full, although it can be shown.
    pub(crate) fn failed_integral(&self) -> Option<Failure> {
        self.learned
            .failure()
            .map(|(side, reason)| Failure::NoAnswer(format!("for the {side}: {reason}")))
    }

    /// What a program that reads the numbers should also know.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let disagreement = (self.diagnostics.disagree)
            .then(|| "the rows disagree, so the consensus claims more than they support".into());
        let estimated = match self.summary.concentration() {
            Some(Concentration::Estimated(concentration)) => {
                Some(format!("the concentration, {concentration}, was estimated from the angles"))
            }
            _ => None,
        };
        disagreement.into_iter().chain(estimated).collect()
    }
}

/// Learning from `summary`, with the prior and the second factor's rows if there are any.
pub(crate) fn learning<'a>(
    context: &Context<'a>,
    summary: &'a Summary<Distribution>,
    prior: Option<&'a Summary<Distribution>>,
) -> Learning<'a, Distribution> {
    let learning =
        Learning::from(summary).with_second(context.study.second.as_ref().unwrap_or(summary));
    prior.into_iter().fold(learning, Learning::with_prior)
}
