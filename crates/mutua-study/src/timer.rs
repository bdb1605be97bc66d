//! The time that goes on mathematics, in work that also reads or writes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Wall time, in nanoseconds.
#[derive(Debug, Default)]
pub(crate) struct Timer(AtomicU64);

impl Timer {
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
        self.add(start.elapsed() / threads as u32);
        result
    }

    pub(crate) fn add(&self, time: Duration) {
        self.0.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    pub(crate) fn spent(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }
}
