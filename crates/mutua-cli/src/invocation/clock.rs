//! `--timings` for work in which threads compute and read, or compute and write, by turns.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::{Invocation, Phase};

/// The part of the wall time that went on computing.
#[derive(Debug, Default)]
pub(crate) struct Clock {
    nanoseconds: AtomicU64,
}

impl Clock {
    /// Runs `work`. The time that it does not mark as [`computing`](Self::computing) goes to `rest`.
    pub(crate) fn share<T>(
        invocation: &Invocation,
        rest: Phase,
        work: impl FnOnce(&Self) -> T,
    ) -> T {
        let (clock, start) = (Self::default(), Instant::now());
        let result = work(&clock);
        let whole = start.elapsed();
        let computing = Duration::from_nanos(clock.nanoseconds.into_inner()).min(whole);
        invocation.add_time(Phase::Compute, computing);
        invocation.add_time(rest, whole - computing);
        result
    }

    pub(crate) fn computing<T>(&self, work: impl FnOnce() -> T) -> T {
        self.count(1, work)
    }

    /// For one of many tasks, while the pool's other threads are at work on theirs.
    pub(crate) fn computing_beside_others<T>(&self, work: impl FnOnce() -> T) -> T {
        self.count(rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads()), work)
    }

    fn count<T>(&self, threads: usize, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let share = start.elapsed().as_nanos() as u64 / threads as u64;
        self.nanoseconds.fetch_add(share, Ordering::Relaxed);
        result
    }
}
