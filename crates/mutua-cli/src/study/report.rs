//! Answering for every group, and sending the answers to the screen and to files.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use mutua::densities::{Distribution, Family};
use mutua::learning::{self, Criterion, Summary};
use mutua::parallel;

use super::answer::Answer;
use super::{Options, Pool, Study, figure, json, sheets, text};
use crate::failure::{Failure, Result};
use crate::invocation::{Clock, Invocation, Phase};
use crate::{files, progress};

/// So many groups are answered first and kept, since the screen and the plot show them.
const FIRST_GROUPS: usize = 40;
const TASKS_IN_ROUND: usize = 128;

/// What only `learn` can ask for, since it needs tables.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Extras<'a> {
    pub(crate) second: Option<&'a Pool>,
    /// How to choose optimal weights.
    pub(crate) criterion: Option<Criterion>,
    pub(crate) sources: Option<&'a Path>,
}

pub(super) struct Report<'a> {
    pub(super) study: &'a Study,
    pub(super) options: &'a Options,
    pub(super) extras: Extras<'a>,
    pub(super) learning: learning::Options,
}

/// A group's name, and its answer or why it has none.
pub(super) type Outcome<'a> = (&'a str, Result<Answer<'a>>);

/// The answers for all the groups, of which only the first are held.
pub(super) struct Answers<'a> {
    pub(super) report: &'a Report<'a>,
    pub(super) first: Vec<Outcome<'a>>,
    clock: &'a Clock,
    /// The most failures that one pass over the groups has met.
    failures: AtomicUsize,
}

impl Study {
    /// Prints the answer, and writes the files that the options name.
    pub(crate) fn report(
        &self,
        options: &Options,
        extras: Extras,
        invocation: &Invocation,
    ) -> Result<()> {
        let report = Report { study: self, options, extras, learning: options.learning()? };
        Clock::share(invocation, Phase::Write, |clock| {
            let answers = Answers::new(&report, clock)?;
            // Drawn first, so that a plot that cannot be made stops the run before any file changes.
            if let Some(file) = &options.plot {
                file.save(figure::panels(&answers)?)?;
            }
            if let Some(path) = &options.save {
                self.save(path)?;
            }
            if let Some(path) = &options.output {
                files::write_atomically(path, |output| sheets::write_groups(&answers, output))?;
            }
            if let Some(path) = extras.sources {
                files::write_atomically(path, |output| sheets::write_sources(&answers, output))?;
            }
            let mut output = std::io::BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
            if invocation.wants_json() {
                json::write(&answers, &mut output)
            } else {
                text::write(&answers, &mut output)
            }?;
            output.flush()?;
            match answers.failures.into_inner() {
                0 => Ok(()),
                failures => Err(Failure::NoAnswer(format!(
                    "there is no answer for {failures} of the groups"
                ))),
            }
        })
    }
}

impl Report<'_> {
    /// Whether the consensus is that of the rows as given, so that their diagnostics describe it.
    pub(super) fn is_of_rows_alone(&self) -> bool {
        self.options.prior.is_none() && self.extras.criterion.is_none()
    }

    pub(super) fn prior(
        &self,
        rows: &Summary<Distribution>,
    ) -> Result<Option<Summary<Distribution>>> {
        let prior = self
            .options
            .prior
            .as_ref()
            .map(|member| rows.prior_from(member, self.options.prior_weight));
        prior.transpose().map_err(|error| Failure::from(error).at("--prior"))
    }

    fn outcome(&self, group: usize) -> Outcome<'_> {
        let (name, pool) =
            self.study.groups.get_index(group).expect("the index is that of a group");
        (name, Answer::new(self, pool))
    }
}

impl<'a> Answers<'a> {
    /// It fails if no group has an answer, as happens when an option does not suit the rows.
    fn new(report: &'a Report<'a>, clock: &'a Clock) -> Result<Self> {
        let groups = report.study.groups.len();
        let first = clock.computing(|| {
            parallel::map_indices(groups.min(FIRST_GROUPS), |group| report.outcome(group))
        });
        let failures = first.iter().filter(|(_, answer)| answer.is_err()).count();
        match &first[0] {
            (_, Err(failure)) if failures == groups => Err(failure.clone()),
            _ => Ok(Self { report, first, clock, failures: failures.into() }),
        }
    }

    /// The one answer, if the rows are not grouped.
    pub(super) fn only(&self) -> Option<&Answer<'a>> {
        self.first[0].1.as_ref().ok().filter(|_| self.report.study.by.is_none())
    }

    /// Writes what `format` makes of each group's outcome. Groups are answered in parallel, a
    /// round at a time, so memory does not grow with their number.
    pub(super) fn write_each(
        &self,
        output: &mut dyn Write,
        format: impl Fn(usize, &[&Outcome], &mut Vec<u8>) -> Result<()> + Sync,
    ) -> Result<()> {
        let groups = &self.report.study.groups;
        let in_task = (64 / groups[0].summary().like().parameters().len()).max(1);
        let failures = AtomicUsize::new(0);
        let task = |start: usize| {
            let range = start..groups.len().min(start + in_task);
            let later = range.clone().filter(|&group| group >= self.first.len());
            let later: Vec<_> = self.clock.computing_beside_others(|| {
                later.map(|group| self.report.outcome(group)).collect()
            });
            let outcomes: Vec<_> =
                range.filter_map(|group| self.first.get(group)).chain(&later).collect();
            failures.fetch_add(
                outcomes.iter().filter(|(_, answer)| answer.is_err()).count(),
                Ordering::Relaxed,
            );
            let mut bytes = Vec::new();
            format(start, &outcomes, &mut bytes).map(|()| bytes)
        };
        let starts: Vec<_> = (0..groups.len()).step_by(in_task).collect();
        let bar = progress::bar(Some(starts.len() as u64));
        for round in starts.chunks(TASKS_IN_ROUND) {
            for bytes in parallel::map_indices(round.len(), |index| task(round[index])) {
                output.write_all(&bytes?)?;
            }
            if round.len() == TASKS_IN_ROUND {
                bar.inc(round.len() as u64);
            }
        }
        self.failures.fetch_max(failures.into_inner(), Ordering::Relaxed);
        Ok(())
    }

    /// Answers each group in turn, for output that is too long to hold even for one group.
    pub(super) fn for_each(&self, mut visit: impl FnMut(&Outcome) -> Result<()>) -> Result<()> {
        self.first.iter().try_for_each(&mut visit)?;
        let mut later = self.first.len()..self.report.study.groups.len();
        later.try_for_each(|group| visit(&self.clock.computing(|| self.report.outcome(group))))
    }

    pub(super) fn computing<T>(&self, work: impl FnOnce() -> T) -> T {
        self.clock.computing(work)
    }
}
