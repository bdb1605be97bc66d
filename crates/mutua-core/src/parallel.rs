//! The one place where work is spread over threads: rayon's, with the `parallel` feature.
//!
//! The caller cuts its work into pieces that do not depend on the number of threads, and combines
//! the results in order. So the number of threads never changes a bit of an answer.

#[cfg(feature = "parallel")]
use rayon::prelude::*;

/// `task(0), …, task(count − 1)`, in order.
pub fn map_indices<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    #[cfg(feature = "parallel")]
    if count > 1 {
        return (0..count).into_par_iter().map(&task).collect();
    }
    (0..count).map(task).collect()
}

/// `task(index, chunk)` for each run of `length` items, in order. The last run may be shorter.
pub fn map_chunks_mut<I: Send, T: Send>(
    items: &mut [I],
    length: usize,
    task: impl Fn(usize, &mut [I]) -> T + Sync,
) -> Vec<T> {
    let length = length.max(1);
    #[cfg(feature = "parallel")]
    if items.len() > length {
        return items
            .par_chunks_mut(length)
            .enumerate()
            .map(|(index, chunk)| task(index, chunk))
            .collect();
    }
    items.chunks_mut(length).enumerate().map(|(index, chunk)| task(index, chunk)).collect()
}

/// Both results.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    #[cfg(feature = "parallel")]
    return rayon::join(first, second);
    #[cfg(not(feature = "parallel"))]
    (first(), second())
}
