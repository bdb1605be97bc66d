//! A pass over all the groups: in parallel, in order, and a round at a time so that memory stays flat.

use std::ops::Range;
use std::time::{Duration, Instant};

use mutua_core::parallel;
use mutua_densities::Family;

use super::Report;
use crate::failure::{Failure, Result};
use crate::table::quoted;
use crate::timer::Timer;

/// Enough that no thread waits long for the last task of a round.
const TASKS_IN_ROUND: usize = 128;

/// How much work a group is, which sets how many go in a task.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    /// The answer alone, which kinds find on SIMD lanes across groups.
    Answer,
    /// All three posteriors.
    Full,
}

/// A run of groups, and what is noted while they are answered.
pub(super) struct Task {
    pub(super) groups: Range<usize>,
    pub(super) timer: Timer,
    failures: Vec<(usize, Failure)>,
    disagreeing: usize,
}

impl Task {
    pub(super) fn note(&mut self, group: usize, verdict: Result<bool>) {
        match verdict {
            Ok(disagree) => self.disagreeing += usize::from(disagree),
            Err(failure) => self.failures.push((group, failure)),
        }
    }
}

impl Report<'_> {
    /// Gives `take` what `work` makes of each run of groups, and returns how many of them disagree.
    pub(super) fn pass<T: Send>(
        &self,
        depth: Depth,
        work: &(dyn Fn(&mut Task) -> Result<T> + Sync),
        take: &mut dyn FnMut(T) -> Result<()>,
    ) -> Result<usize> {
        let study = self.context.study;
        let (count, width) = (study.groups(), study.empty.like().parameters().len());
        // A task's groups have about this many parameters in all, which makes a millisecond of work.
        let in_task = match depth {
            Depth::Answer => (1024 / width).max(64).min(count.div_ceil(TASKS_IN_ROUND)),
            Depth::Full => (64 / width).min(count / TASKS_IN_ROUND).max(1),
        };
        let (mut failures, mut first_failure, mut disagreeing) = (0, None, 0);
        for start in (0..count).step_by(in_task * TASKS_IN_ROUND) {
            let (began, busy) = (Instant::now(), Timer::default());
            let tasks = (count - start).div_ceil(in_task).min(TASKS_IN_ROUND);
            let done = parallel::map_indices(tasks, |index| {
                let first = start + index * in_task;
                let groups = first..count.min(first + in_task);
                let mut task =
                    Task { groups, timer: Timer::default(), failures: Vec::new(), disagreeing: 0 };
                (busy.computing(|| work(&mut task)), task)
            });
            // Threads compute and format by turns, so the round's time is shared out in proportion.
            let computing: Duration = done.iter().map(|(_, task)| task.timer.spent()).sum();
            let share = computing.div_duration_f64(busy.spent().max(Duration::from_nanos(1)));
            self.timer.add(began.elapsed().mul_f64(share));
            for (output, task) in done {
                failures += task.failures.len();
                disagreeing += task.disagreeing;
                first_failure = first_failure.or(task.failures.into_iter().next());
                take(output?)?;
            }
            (self.progress)(count.min(start + in_task * TASKS_IN_ROUND));
        }
        if let Some((group, failure)) = first_failure {
            let is_grouped = study.by.is_some();
            let name = quoted(study.names.name(group));
            self.note_failures(failures, if is_grouped { failure.at(name) } else { failure });
        }
        Ok(disagreeing)
    }
}
