//! The one place where work is spread over threads (rayon's, with the `parallel` feature), and
//! where it is interrupted.
//!
//! The caller cuts its work into pieces that do not depend on the number of threads, and combines
//! the results in order. So the number of threads never changes a bit of an answer.
//!
//! Tasks reach rayon as trait objects, so that its generic machinery is compiled once.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Result};

/// `task(0), …, task(count − 1)`, in order. Each is a [`checkpoint`].
pub fn map_indices<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    map_erased(count, &task)
}

fn map_erased<T: Send>(count: usize, task: &(dyn Fn(usize) -> T + Sync)) -> Vec<T> {
    let mut slots = Vec::new();
    slots.resize_with(count, || Mutex::new(None));
    for_each_index(count, &|index| {
        let result = task(index);
        *slots[index].lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
    });
    let mut results = Vec::with_capacity(count);
    for slot in slots {
        results.push(slot.into_inner().ok().flatten().expect("every task has run"));
    }
    results
}

/// `task(index, chunk)` for each run of `length` items, in order. The last run may be shorter.
pub fn map_chunks_mut<I: Send, T: Send>(
    items: &mut [I],
    length: usize,
    task: impl Fn(usize, &mut [I]) -> T + Sync,
) -> Vec<T> {
    let chunks: Vec<_> = items.chunks_mut(length.max(1)).map(Mutex::new).collect();
    map_erased(chunks.len(), &|index| {
        task(index, &mut chunks[index].lock().unwrap_or_else(PoisonError::into_inner))
    })
}

/// Both results.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut first, mut second, mut a, mut b) = (Some(first), Some(second), None, None);
    let mut tasks: [&mut (dyn FnMut() + Send); 2] =
        [&mut || a = first.take().map(|task| task()), &mut || b = second.take().map(|task| task())];
    map_chunks_mut(&mut tasks, 1, |_, task| task[0]());
    a.zip(b).expect("both tasks have run")
}

/// Runs `task(0), …, task(count − 1)` for their effects, in any order. Each is a [`checkpoint`].
pub fn for_each_index(count: usize, task: &(dyn Fn(usize) + Sync)) {
    let polled = |index| {
        checkpoint();
        task(index);
    };
    #[cfg(feature = "parallel")]
    if count > 1 && !CURRENT.with_borrow(|context| context.is_serial) {
        use rayon::prelude::*;
        // While this thread waits it may run unrelated work, which must not see our interrupt.
        let outer = Scope::enter(Context::default());
        return (0..count)
            .into_par_iter()
            .for_each_init(|| Scope::enter(outer.0.clone()), |_, index| polled(index));
    }
    (0..count).for_each(polled);
}

/// Cooperative cancellation: a flag, shared by its clones, that stops the work run under it.
///
/// ```
/// use mutua_core::Error;
/// use mutua_core::parallel::{Interrupt, map_indices};
///
/// let interrupt = Interrupt::default();
/// assert_eq!(interrupt.run(|| map_indices(3, |i| i)), Ok(vec![0, 1, 2]));
/// interrupt.raise(); // Usually from another thread, or a signal handler.
/// assert_eq!(interrupt.run(|| map_indices(3, |i| i)), Err(Error::Interrupted));
/// ```
#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Asks the work to stop at its next [`checkpoint`].
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    /// Runs `work`, and the tasks that it starts through this module, under this flag.
    ///
    /// The work is stopped by unwinding, silently, so that no fallback inside it can mistake the
    /// interruption for a failure and answer by another route. Discard what it was changing. Under
    /// `panic = "abort"` it runs to its end.
    ///
    /// # Errors
    /// [`Error::Interrupted`] if it was stopped.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let _scope = Scope::enter(Context {
            interrupt: Some(self.clone()),
            ..CURRENT.with_borrow(Context::clone)
        });
        catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.is::<Self>() {
            true => Error::Interrupted,
            false => resume_unwind(payload),
        })
    }
}

/// Stops here if the [`Interrupt`] that this work runs under has been raised. It costs about a
/// nanosecond: call it in each round of a loop that may run for long.
pub fn checkpoint() {
    let raised =
        CURRENT.with_borrow(|it| it.interrupt.as_ref().filter(|it| it.0.load(Relaxed)).cloned());
    if let Some(interrupt) = raised.filter(|_| cfg!(panic = "unwind")) {
        resume_unwind(Box::new(interrupt));
    }
}

/// Runs `work` with all its tasks on this thread, so that no pool of threads is started.
pub fn serially<T>(work: impl FnOnce() -> T) -> T {
    let _scope = Scope::enter(Context { is_serial: true, ..CURRENT.with_borrow(Context::clone) });
    work()
}

/// What the work on a thread runs under.
#[derive(Clone, Default)]
struct Context {
    interrupt: Option<Interrupt>,
    #[cfg_attr(not(feature = "parallel"), expect(dead_code))]
    is_serial: bool,
}

thread_local! {
    static CURRENT: RefCell<Context> = const { RefCell::new(Context { interrupt: None, is_serial: false }) };
}

/// Holds the thread's previous context, and puts it back when dropped.
struct Scope(Context);

impl Scope {
    fn enter(context: Context) -> Self {
        Self(CURRENT.replace(context))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        CURRENT.set(std::mem::take(&mut self.0));
    }
}
