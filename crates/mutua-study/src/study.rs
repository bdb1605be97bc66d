//! Rows in groups, with what their numbers mean.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use mutua_densities::Distribution;
use mutua_learning::{Summary, parameter_names};

use crate::Options;
use crate::dictionary::Dictionary;
use crate::failure::{Failure, Result};
use crate::kept::{Kept, add_to};
use crate::options::refuse;
use crate::table::{Data, Meaning, listed, quoted};

/// The rows of one table, or the summaries of several. [`report`](Self::report) answers for them.
#[derive(Debug, Clone)]
pub struct Study {
    pub(crate) meaning: Meaning,
    /// The column that the rows are grouped by.
    pub(crate) by: Option<String>,
    /// Of the groups, in order of first appearance. Rows that are not grouped form one with no name.
    pub(crate) names: Dictionary,
    /// The line of each group's first row. Empty unless the study was read from a table.
    pub(crate) first_lines: Vec<u64>,
    /// No rows, set up as every group's summary is.
    pub(crate) empty: Summary<Distribution>,
    pub(crate) store: Store,
    /// The groups with a row that could not be read.
    pub(crate) failures: BTreeMap<usize, Failure>,
    /// The rows that the population and the conventional posterior learn from instead.
    pub(crate) second: Option<Summary<Distribution>>,
    /// What was skipped or ignored in reading.
    pub(crate) notes: Vec<String>,
    pub(crate) compute_time: Duration,
}

#[derive(Debug, Clone)]
pub(crate) enum Store {
    Rows(Box<Kept>),
    /// One for each group.
    Summaries(Vec<Summary<Distribution>>),
}

/// How a table may be split among workers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// In any way: the parts' summaries are small, and [merge](Study::merge).
    Summaries,
    /// Between groups only, with each group's rows in their order.
    Groups,
    /// Not at all, since groups learn from each other.
    Table,
}

impl Study {
    pub(crate) fn new(
        meaning: Meaning,
        by: Option<String>,
        names: Dictionary,
        empty: Summary<Distribution>,
        store: Store,
    ) -> Self {
        let (first_lines, failures, second, notes, compute_time) = Default::default();
        Self {
            meaning,
            by,
            names,
            first_lines,
            empty,
            store,
            failures,
            second,
            notes,
            compute_time,
        }
    }

    /// How many groups there are: 1 if the rows are not grouped.
    pub fn groups(&self) -> usize {
        self.names.len()
    }

    /// The groups' names, in order of first appearance.
    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        (0..self.groups()).map(|group| self.names.name(group))
    }

    /// The line on which each group first appears. Empty unless the study is as it was
    /// [`read`](Self::read) from a grouped table.
    pub fn first_lines(&self) -> &[u64] {
        &self.first_lines
    }

    /// What must be brought together to give the [`table`](crate::Report::table) of a larger study
    /// whose rows are like these.
    pub fn needs(&self, options: &Options) -> Needs {
        let needs_rows = options.forget.is_some() || options.criterion().is_some() || options.all;
        match self.kept().map(|kept| &kept.data) {
            Some(Data::Votes(_)) => Needs::Table,
            _ if needs_rows
                || self.empty.keeps_rows()
                || self.check_rows_fit_summaries().is_err() =>
            {
                Needs::Groups
            }
            _ => Needs::Summaries,
        }
    }

    /// The column that the rows are grouped by.
    pub fn by(&self) -> Option<&str> {
        self.by.as_deref()
    }

    /// The part of the time of [`read`](Self::read) that went on grouping and summarising.
    pub fn compute_time(&self) -> Duration {
        self.compute_time
    }

    /// Adds a remark to those that every report repeats.
    pub fn note(&mut self, remark: String) {
        self.notes.push(remark);
    }

    /// Lets the population and the conventional posterior learn from the rows of `second` instead.
    /// Its notes are passed on under its `name`.
    ///
    /// # Errors
    /// Either is grouped, or the two hold different things.
    pub fn set_second(&mut self, second: &Self, name: &str) -> Result<()> {
        refuse(self.by.is_some(), "groups cannot go with --second")?;
        self.check_fits(second)?;
        self.second = Some(second.summary(0)?.into_owned());
        self.notes.extend(second.notes.iter().map(|note| format!("{name}: {note}")));
        Ok(())
    }

    /// Adds the summaries of `other`, group by group. The rows of both are given up.
    ///
    /// # Errors
    /// The two differ in family, size, classes, scale or grouping; or one cannot be
    /// [saved](Self::save). Then this one is as it was.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.check_fits(other)?;
        [&*self, other].into_iter().try_for_each(Self::check_summarisable)?;
        if self.kept().is_some() {
            let summaries = (0..self.groups()).map(|group| Ok(self.summary(group)?.into_owned()));
            self.store = Store::Summaries(summaries.collect::<Result<_>>()?);
        }
        self.first_lines.clear();
        let Store::Summaries(summaries) = &mut self.store else { return Ok(()) };
        for group in 0..other.groups() {
            let theirs = other.summary(group)?;
            match summaries.get_mut(self.names.number(other.names.name(group))) {
                Some(ours) => ours.merge(&theirs)?,
                None => summaries.push(theirs.into_owned()),
            }
        }
        Ok(())
    }

    /// Passes if summaries hold all that was read.
    pub(crate) fn check_summarisable(&self) -> Result<()> {
        self.check_rows_fit_summaries()?;
        self.failures
            .values()
            .next()
            .map_or(Ok(()), |failure| Err(failure.clone().at("a summary must hold every row")))
    }

    fn check_rows_fit_summaries(&self) -> Result<()> {
        refuse(self.second.is_some(), "a summary cannot hold the rows of --second")?;
        refuse(!self.meaning.moderators.is_empty(), "a summary cannot hold --moderators")?;
        refuse(
            self.kept().is_some_and(|kept| !kept.shapes.is_empty()),
            "a summary cannot hold rows that are not normal, such as exact counts; give all their tables to one run",
        )
    }

    /// Refuses rows that mean something else than these do.
    fn check_fits(&self, other: &Self) -> Result<()> {
        let (ours, theirs) = (&self.meaning, &other.meaning);
        let advice =
            if ours.classes.is_empty() { "" } else { "; give each table the same --classes" };
        self.empty
            .check_fits(&other.empty)
            .map_err(|error| Failure::BadInput(format!("{error}{advice}")))?;
        let grouping =
            |study: &Self| study.by().map_or("nothing".into(), |by| quoted(&by.to_lowercase()));
        let cause = if ours.classes != theirs.classes {
            let [ours, theirs] = [ours, theirs].map(|meaning| listed(&meaning.classes));
            format!("the classes are [{theirs}], not [{ours}]{advice}")
        } else if ours.measure != theirs.measure {
            "they hold different measures; read both with one --measure".into()
        } else if ours.holds_ratios != theirs.holds_ratios {
            "only one of them holds the logarithms of ratios; read both with --log".into()
        } else if ours.axial != theirs.axial {
            "only one of them holds lines without a direction; read both with --axial".into()
        } else if grouping(self) != grouping(other) {
            format!("the rows are grouped by {}, not by {}", grouping(other), grouping(self))
        } else {
            return Ok(());
        };
        Err(Failure::BadInput(cause))
    }

    pub(crate) fn kept(&self) -> Option<&Kept> {
        if let Store::Rows(kept) = &self.store { Some(kept) } else { None }
    }

    /// Whether the rows are angles that share one concentration.
    pub(crate) fn has_bearings(&self) -> bool {
        self.empty.is_of_bearings()
    }

    pub(crate) fn summary(&self, group: usize) -> Result<Cow<'_, Summary<Distribution>>> {
        match &self.store {
            Store::Summaries(summaries) => Ok(Cow::Borrowed(&summaries[group])),
            Store::Rows(kept) => {
                let mut summary = self.empty.clone();
                add_to(&mut summary, &kept.data, kept.range(group), &kept.weights, &kept.totals)?;
                Ok(Cow::Owned(summary))
            }
        }
    }

    /// The sum of a group's weights.
    pub(crate) fn weight(&self, group: usize) -> f64 {
        match &self.store {
            Store::Summaries(summaries) => summaries[group].weight(),
            Store::Rows(kept) => kept
                .weights(kept.range(group))
                .map_or(kept.range(group).len() as f64, |weights| weights.iter().sum()),
        }
    }

    /// The name of a class, counted from 0.
    pub(crate) fn class(&self, index: usize) -> Cow<'_, str> {
        self.meaning.classes.get(index).map_or_else(|| (index + 1).to_string().into(), Cow::from)
    }

    /// The parameters' names, with classes under their own.
    pub(crate) fn entry_names(&self) -> Vec<String> {
        match &self.meaning.classes[..] {
            [] => parameter_names(self.empty.like()),
            classes => classes.to_vec(),
        }
    }
}
