//! Answering for every group, as JSON, text, tables and figures.

#[cfg(feature = "plots")]
pub(crate) mod figure;
pub(crate) mod json;
mod rounds;
pub(crate) mod sources;
mod table;
pub(crate) mod text;

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use crate::failure::{Failure, Result};
use crate::group::Context;
use crate::kind::{self, Kind, Reliability};
use crate::pooled::Pooled;
use crate::timer::Timer;
use crate::{Options, Sheet, Study};

/// What a [`Study`] says under some [`Options`]. Each method works out only what it gives, on all
/// cores, and in memory that does not grow with the number of groups unless it returns them all.
///
/// A group that has no answer is shown with the reason, and stops no other. [`check`](Self::check)
/// then fails.
pub struct Report<'a> {
    context: Context<'a>,
    kind: Box<dyn Kind>,
    timer: Timer,
    progress: &'a (dyn Fn(usize) + Sync),
    /// Of the first pass over the groups that found every answer.
    disagreeing: OnceLock<usize>,
    /// The most failures that one pass has met, and the first of them.
    failures: Mutex<Option<(usize, Failure)>>,
    reliability: OnceLock<Result<Option<Reliability>>>,
}

impl Study {
    /// Its answers under these `options`.
    ///
    /// # Errors
    /// An option is out of range, or does not suit the rows.
    pub fn report<'a>(&'a self, options: &'a Options) -> Result<Report<'a>> {
        options.check()?;
        let context =
            Context { study: self, options, learning: options.learning()?, only: OnceLock::new() };
        options.refuse_optimal_weights(self.second.is_some(), "--second")?;
        let timer = Timer::default();
        if !self.has_bearings() {
            context.prior(&self.empty)?;
        }
        Ok(Report {
            kind: timer.computing(|| kind::of(&context))?,
            context,
            timer,
            progress: &|_| {},
            disagreeing: OnceLock::new(),
            failures: Mutex::default(),
            reliability: OnceLock::new(),
        })
    }
}

impl<'a> Report<'a> {
    /// Tells `progress` how many groups are done, now and then during a long pass over them.
    #[must_use]
    pub fn with_progress(self, progress: &'a (dyn Fn(usize) + Sync)) -> Self {
        Self { progress, ..self }
    }

    /// The time that has gone on mathematics so far, as opposed to formatting.
    pub fn compute_time(&self) -> Duration {
        self.timer.spent()
    }

    /// Passes if all that has been given so far was answered, and met its tolerance.
    ///
    /// # Errors
    /// A group has no answer, or an integral failed.
    pub fn check(&self) -> Result<()> {
        match self.failures.lock().ok().and_then(|failures| failures.clone()) {
            None => Ok(()),
            Some((_, failure)) if self.context.study.by.is_none() => Err(failure),
            Some((count, first)) => Err(Failure::NoAnswer(format!(
                "there is no answer for {count} of the groups; the first is {first}"
            ))),
        }
    }

    /// One row for each sensor or annotator: how far the groups together show that it can be trusted.
    ///
    /// # Errors
    /// The rows are not grouped, or do not name their sensors or annotators.
    pub fn reliability(&self) -> Result<Sheet> {
        let cause = "reliability is learned from groups of labelled estimates or tracks, or of votes with their annotators";
        let found = self.found_reliability()?.ok_or_else(|| Failure::BadInput(cause.into()))?;
        Ok(found.sheet.clone())
    }

    fn found_reliability(&self) -> Result<Option<&Reliability>> {
        let find = || self.timer.computing(|| self.kind.reliability(&self.context));
        self.reliability.get_or_init(find).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    fn note_failures(&self, count: usize, first: Failure) {
        if let Ok(mut failures) = self.failures.lock()
            && failures.as_ref().is_none_or(|&(most, _)| count > most)
        {
            *failures = Some((count, first));
        }
    }

    /// What `show` makes of all the rows, if they are not grouped.
    fn of_only<T>(&self, show: impl FnOnce(&Pooled) -> Result<T>) -> Option<Result<T>> {
        self.context.study.by.is_none().then(|| {
            let pooled = self.timer.computing(|| Pooled::new(self.context.group(0)))?;
            pooled.failed_integral().into_iter().for_each(|failure| self.note_failures(1, failure));
            show(&pooled)
        })
    }
}
