//! One group's rows, and the options under which they are answered.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use mutua_densities::Distribution;
use mutua_learning::{self as learning, Rows, Summary};

use crate::failure::{Failure, Result};
use crate::kept::Kept;
use crate::pooled::Found;
use crate::study::Store;
use crate::{Options, Study};

/// What every answer of one report rests on.
pub(crate) struct Context<'a> {
    pub(crate) study: &'a Study,
    pub(crate) options: &'a Options,
    pub(crate) learning: learning::Options,
    /// For rows that are not grouped, so that the text, the tables and the figure share one run.
    pub(crate) only: OnceLock<Result<Arc<Found>>>,
}

impl Context<'_> {
    pub(crate) fn group(&self, index: usize) -> Group<'_> {
        Group { context: self, index }
    }

    /// `answer` for each of these groups.
    pub(crate) fn each<'a, T>(
        &'a self,
        groups: Range<usize>,
        answer: impl Fn(Group<'a>) -> Result<T>,
    ) -> Vec<Result<T>> {
        groups.map(|index| self.group(index).checked().and_then(&answer)).collect()
    }

    /// Whether the consensus is that of the rows as given, so that their diagnostics describe it.
    pub(crate) fn is_of_rows_alone(&self) -> bool {
        self.options.prior.is_none() && self.options.criterion().is_none()
    }

    /// The prior, as earlier rows that fit `rows`.
    pub(crate) fn prior(
        &self,
        rows: &Summary<Distribution>,
    ) -> Result<Option<Summary<Distribution>>> {
        let weight = self.options.prior_weight();
        let prior = self.options.prior.as_ref().map(|member| rows.prior_from(member, weight));
        prior.transpose().map_err(|error| Failure::from(error).at("--prior"))
    }
}

/// One group. It holds nothing, and costs nothing to make.
#[derive(Clone, Copy)]
pub(crate) struct Group<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) index: usize,
}

impl<'a> Group<'a> {
    pub(crate) fn study(self) -> &'a Study {
        self.context.study
    }

    pub(crate) fn name(self) -> &'a str {
        self.study().names.name(self.index)
    }

    /// The group, unless one of its rows could not be read.
    pub(crate) fn checked(self) -> Result<Self> {
        self.study().failures.get(&self.index).map_or(Ok(self), |failure| Err(failure.clone()))
    }

    /// All the rows of the study, and the places of this group's among them.
    pub(crate) fn kept(self) -> Option<(&'a Kept, Range<usize>)> {
        self.study().kept().map(|kept| (kept, kept.range(self.index)))
    }

    /// How many rows it has.
    pub(crate) fn len(self) -> u64 {
        match &self.study().store {
            Store::Rows(kept) => kept.range(self.index).len() as u64,
            Store::Summaries(summaries) => summaries[self.index].rows(),
        }
    }

    /// Its rows with the weights that the table gave, if they are kept.
    pub(crate) fn rows(self) -> Result<Option<Rows<Distribution>>> {
        self.kept().map(|(kept, range)| kept.rows(&self.study().empty, range)).transpose()
    }

    pub(crate) fn summary(self) -> Result<Cow<'a, Summary<Distribution>>> {
        self.study().summary(self.index)
    }

    /// The label of one of its rows, counted from 0.
    pub(crate) fn label(self, row: usize) -> Cow<'a, str> {
        self.kept().map(|(kept, range)| kept.label(range.start + row)).unwrap_or_default()
    }
}
