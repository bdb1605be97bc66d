//! What a pairwise computation returns, and where it puts each row.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Index;

use mutua_core::{Estimate, Method};

use super::buffer::Buffer;
use crate::Divergence;

/// What is known of the error of every entry.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Accuracy {
    /// No entry's estimated error is more than this fraction of it.
    pub relative_error: f64,
    /// The least exact method that an entry needed.
    pub method: Method,
}

impl Accuracy {
    pub(crate) const EXACT: Self = Self { relative_error: 0.0, method: Method::ClosedForm };

    /// That of closed forms that have met the tolerance of `divergence`.
    pub(super) fn within(divergence: Divergence) -> Self {
        Self { relative_error: divergence.tolerance().relative(), ..Self::EXACT }
    }

    pub(super) fn of_all(parts: Vec<Self>) -> Self {
        parts.into_iter().fold(Self::EXACT, Self::and)
    }

    pub(crate) fn of(Estimate { value, error, method }: Estimate) -> Self {
        // A value is 0 only if it cannot be told from 0, and then it has no relative error.
        Self { relative_error: if value == 0.0 { 0.0 } else { error / value.abs() }, method }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            relative_error: self.relative_error.max(other.relative_error),
            method: self.method.max(other.method),
        }
    }
}

/// The result of [`Pairwise::matrix`](super::Pairwise::matrix). Index it by `(row, column)`.
#[derive(Debug, Clone)]
pub struct PairwiseMatrix {
    pub(super) entries: Buffer<f64>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) accuracy: Accuracy,
}

impl PairwiseMatrix {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row. It panics if there is no such row.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.entries[row * self.columns..][..self.columns]
    }

    /// Each row in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        (0..self.rows).map(|row| self.row(row))
    }

    /// All entries, row by row. Infinity means truly infinite, and none is NaN.
    pub fn entries(&self) -> &[f64] {
        &self.entries
    }

    /// The same as a vector. [`Pairwise::matrix_into`](super::Pairwise::matrix_into) spares the copy.
    pub fn into_vec(self) -> Vec<f64> {
        self.entries.to_vec()
    }

    /// The error of the entries.
    pub fn accuracy(&self) -> Accuracy {
        self.accuracy
    }
}

impl Index<(usize, usize)> for PairwiseMatrix {
    type Output = f64;

    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.row(row)[column]
    }
}

/// One entry of a row.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Neighbour {
    /// Its column, counted from 0.
    pub column: usize,
    /// Its value.
    pub value: f64,
}

/// The result of [`Pairwise::nearest`](super::Pairwise::nearest).
#[derive(Debug, Clone, PartialEq)]
pub struct Nearest {
    pub(super) neighbours: Vec<Neighbour>,
    pub(super) rows: usize,
    pub(super) count: usize,
    pub(super) accuracy: Accuracy,
}

impl Nearest {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many neighbours each row has.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The neighbours of one row, nearest first. It panics if there is no such row.
    pub fn row(&self, row: usize) -> &[Neighbour] {
        &self.neighbours[row * self.count..][..self.count]
    }

    /// The neighbours of each row in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Neighbour]> {
        (0..self.rows).map(|row| self.row(row))
    }

    /// The error of the values.
    pub fn accuracy(&self) -> Accuracy {
        self.accuracy
    }
}

/// The place of one row in the result.
pub(super) enum Answer<'a> {
    Row(&'a mut [f64]),
    Nearest(&'a mut [Neighbour]),
}

impl Answer<'_> {
    /// How many entries it has room for.
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Row(values) => values.len(),
            Self::Nearest(neighbours) => neighbours.len(),
        }
    }
}

/// The smallest entries of a row so far.
pub(super) struct Smallest {
    heap: BinaryHeap<Ranked>,
    count: usize,
    skipped: Option<usize>,
}

impl Smallest {
    pub(super) fn new(count: usize, skipped: Option<usize>) -> Self {
        Self { heap: BinaryHeap::with_capacity(count), count, skipped }
    }

    /// No entry above this can be among them.
    pub(super) fn bound(&self) -> f64 {
        self.heap
            .peek()
            .filter(|_| self.heap.len() == self.count)
            .map_or(f64::INFINITY, |largest| largest.0.value)
    }

    pub(super) fn offer(&mut self, column: usize, value: f64) {
        let entry = Ranked(Neighbour { column, value: value + 0.0 });
        if self.skipped == Some(column) {
        } else if self.heap.len() < self.count {
            self.heap.push(entry);
        } else if let Some(mut largest) = self.heap.peek_mut().filter(|largest| entry < **largest) {
            *largest = entry;
        }
    }

    /// Offers a run of entries, but for those that are NaN.
    pub(super) fn offer_all(&mut self, first_column: usize, values: &[f64]) {
        const RUN: usize = 32;
        let mut bound = self.bound();
        for (index, run) in values.chunks(RUN).enumerate() {
            // Most runs hold nothing, and this test of a whole run has no branches.
            if !run.iter().fold(false, |found, &value| found | (value <= bound)) {
                continue;
            }
            for (offset, &value) in run.iter().enumerate() {
                if value <= bound {
                    self.offer(first_column + index * RUN + offset, value);
                    bound = self.bound();
                }
            }
        }
    }

    pub(super) fn write(self, neighbours: &mut [Neighbour]) {
        for (neighbour, ranked) in neighbours.iter_mut().zip(self.heap.into_sorted_vec()) {
            *neighbour = ranked.0;
        }
    }
}

#[derive(PartialEq)]
struct Ranked(Neighbour);

impl Eq for Ranked {}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.value.total_cmp(&other.0.value).then(self.0.column.cmp(&other.0.column))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
