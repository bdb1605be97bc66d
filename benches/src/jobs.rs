//! Every benchmarked job, through the library and through the command.

mod command;
mod library;
mod quadrature;

use std::hint::black_box;

/// A job whose inputs are ready. Each call does it once.
pub type Work = Box<dyn FnMut() + Send>;

/// What a job is compared across.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Across {
    /// Nothing: it runs on one thread.
    Nothing,
    /// Plain `f64` and SIMD lanes, on one thread.
    Lanes,
    /// Thread counts from one to all.
    Threads,
}

/// One thing to time.
pub struct Job {
    /// Its area, then what it does.
    pub name: String,
    /// What it is compared across.
    pub across: Across,
    prepare: Box<dyn Fn() -> Work + Send + Sync>,
}

impl Job {
    /// `prepare` draws the inputs, and returns the work, which must succeed.
    fn new<T, W>(
        name: impl Into<String>,
        across: Across,
        prepare: impl Fn() -> W + Send + Sync + 'static,
    ) -> Self
    where
        W: FnMut() -> mutua::Result<T> + Send + 'static,
    {
        let prepare = move || {
            let mut work = prepare();
            Box::new(move || drop(black_box(work().expect("a benchmarked job succeeds")))) as Work
        };
        Self { name: name.into(), across, prepare: Box::new(prepare) }
    }

    /// Draws the inputs.
    pub fn prepare(&self) -> Work {
        (self.prepare)()
    }
}

/// All the jobs.
pub fn all() -> Vec<Job> {
    [quadrature::jobs(), library::jobs(), command::jobs()].into_iter().flatten().collect()
}

/// The inputs are the same in every run, so that runs can be compared.
fn draw() -> crate::workloads::Draw {
    crate::workloads::Draw::new(7)
}
