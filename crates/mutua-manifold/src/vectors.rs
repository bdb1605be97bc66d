//! Arithmetic on lists of numbers.

use mutua_numerics::{Real, dot};

pub(crate) fn constants<R: Real>(vector: &[f64]) -> Vec<R> {
    vector.iter().map(|&entry| R::constant(entry)).collect()
}

pub(crate) fn total<R: Real>(terms: impl Iterator<Item = R>) -> R {
    terms.fold(R::zero(), |sum, term| sum + term)
}

pub(crate) fn norm<R: Real>(vector: &[R]) -> R {
    dot(vector, vector).sqrt()
}

pub(crate) fn difference<R: Real>(a: &[R], b: &[R]) -> Vec<R> {
    a.iter().zip(b).map(|(&a, &b)| a - b).collect()
}

/// `start + factor · step`.
pub(crate) fn advanced<R: Real>(start: &[R], factor: f64, step: &[R]) -> Vec<R> {
    start.iter().zip(step).map(|(&start, &step)| start + step * factor).collect()
}

/// The places above the diagonal of a square matrix, row by row.
pub(crate) fn above_diagonal(size: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..size).flat_map(move |a| (a + 1..size).map(move |b| (a, b)))
}
