//! Where the work runs: off the GIL, in a pool that survives `fork`, and until Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mutua::Error;
use mutua::parallel::{Interrupt, serially};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::fault::{Fault, Result};

/// How often signals are looked for: too short a wait to notice.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// What the command's main thread has on Linux.
const STACK_BYTES: usize = 8 << 20;
/// More is a slip, and would take long to start.
const MAX_THREADS: usize = 4096;

/// Rayon's global pool is never used: a forked child would inherit it without its threads.
struct Threads {
    /// 0 leaves it to rayon: `RAYON_NUM_THREADS`, or else all cores.
    count: usize,
    /// With the process that started it.
    pool: Option<(u32, Arc<ThreadPool>)>,
}

/// It is locked only under the GIL, which `fork` holds, so that no child finds it locked.
fn threads(_attached: Python<'_>) -> MutexGuard<'static, Threads> {
    static THREADS: Mutex<Threads> = Mutex::new(Threads { count: 0, pool: None });
    let mut threads = THREADS.lock().unwrap_or_else(PoisonError::into_inner);
    // Dropping the parent's pool would wake threads that are not here, under their locks.
    std::mem::forget(threads.pool.take_if(|(owner, _)| *owner != std::process::id()));
    threads
}

fn pool(py: Python<'_>) -> Result<Arc<ThreadPool>> {
    let mut threads = threads(py);
    if let Some((_, pool)) = &threads.pool {
        return Ok(pool.clone());
    }
    let builder = ThreadPoolBuilder::new().num_threads(threads.count).stack_size(STACK_BYTES);
    let pool = builder.thread_name(|index| format!("mutua-{index}")).build();
    let pool = Arc::new(pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    threads.pool = Some((std::process::id(), pool.clone()));
    Ok(pool)
}

/// Use this many threads from now on; `None` is `RAYON_NUM_THREADS`, or else all cores.
///
/// All of a process's calls share them. Their number changes no bit of any answer.
#[pyfunction]
pub(crate) fn set_threads(py: Python<'_>, count: Option<i64>) -> Result<()> {
    let count = count.map_or(Ok(0), |count| positive("count", count))?;
    Error::check_limit("the number of threads", count, MAX_THREADS)?;
    *threads(py) = Threads { count, pool: None };
    Ok(())
}

/// How many threads are used.
#[pyfunction]
pub(crate) fn get_threads(py: Python<'_>) -> Result<usize> {
    Ok(pool(py)?.current_num_threads())
}

/// A count that Python gave. Taking a `usize` instead would call a negative one an overflow.
pub(crate) fn positive(name: &str, count: i64) -> Result<usize> {
    let found = usize::try_from(count).ok().filter(|&count| count > 0);
    found.ok_or_else(|| Fault::bad_input(format!("`{name}` must be at least 1, but is {count}")))
}

/// Runs `work` in the pool, while this thread waits without the GIL and watches for signals.
pub(crate) fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let (mut work, mut outcome) = (Some(work), None);
    wait_for(py, &mut || outcome = work.take().map(|work| work()))?;
    outcome.expect("the work has run")
}

fn wait_for(py: Python<'_>, work: &mut (dyn FnMut() + Send)) -> Result<()> {
    let (pool, interrupt) = (pool(py)?, &Interrupt::default());
    py.detach(|| {
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(guarded(|| Ok(interrupt.run(work)?)))));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {}
                    outcome => return outcome.expect("the work sends its outcome"),
                }
                if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
                    interrupt.raise();
                    return Err(raised.into());
                }
            }
        })
    })
}

/// Runs `work` on this thread alone. It is for work that takes less than waking another would.
pub(crate) fn run_here<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    guarded(|| serially(work))
}

/// PyO3 would turn a panic into an exception that `except Exception` lets through.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref().copied()).unwrap_or("no message");
        let message = format!("a bug in mutua, or an array that changed during the call: {cause}");
        Err(PyRuntimeError::new_err(message).into())
    })
}
