//! `--timings` for work in which threads compute and read, or compute and write, by turns.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::session::{Phase, Session};

/// The part of the wall time that went on computing.
#[derive(Debug, Default)]
pub(crate) struct Clock {
    nanoseconds: AtomicU64,
}

impl Clock {
    /// Runs `work`. The time that it does not mark as [`computing`](Self::computing) goes to `rest`.
    pub(crate) fn share<T>(session: &Session, rest: Phase, work: impl FnOnce(&Self) -> T) -> T {
        let (clock, start) = (Self::default(), Instant::now());
        let result = work(&clock);
        let whole = start.elapsed();
        let computing = Duration::from_nanos(clock.nanoseconds.into_inner()).min(whole);
        session.add_time(Phase::Compute, computing);
        session.add_time(rest, whole - computing);
        result
    }

    pub(crate) fn computing<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        // Inside the pool, the other threads are at work during the same time.
        let threads = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
        self.nanoseconds
            .fetch_add(start.elapsed().as_nanos() as u64 / threads as u64, Ordering::Relaxed);
        result
    }
}
