//! What the benchmarks measure. `cargo xtask bench`, `track` and `peers` run them.

pub mod jobs;
pub mod posteriors;
pub mod workloads;

use std::path::PathBuf;

/// The optimised `mutua` command, which `cargo xtask` builds first.
pub fn command() -> PathBuf {
    std::env::var_os("MUTUA_COMMAND").expect("run this through `cargo xtask`").into()
}

/// Runs `work` with a pool of this many threads.
pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.expect("threads can be started").install(work)
}
