//! Entries found each by itself.

use std::sync::atomic::{AtomicUsize, Ordering};

use mutua_core::parallel::map_chunks_mut;
use mutua_core::{Error, Estimate, Result};

use super::answers::{Accuracy, Answer, Smallest};
use super::lanes::LaneFormula;
use super::{Diagonal, Symmetry};

/// How many entries of a row make one task for a thread.
const RUN: usize = 256;

/// A pairwise computation, with the family erased.
pub(super) struct Job<'a> {
    pub(super) entry: &'a (dyn Fn(usize, usize) -> Result<Estimate> + Sync),
    /// It is tried first.
    pub(super) formula: Option<&'a LaneFormula<'a>>,
    pub(super) progress: &'a (dyn Fn(usize) + Sync),
    pub(super) columns: usize,
    /// Rows and columns are numbered together as members: row `i` is `i`, and column 0 is this.
    pub(super) first_column: usize,
    pub(super) diagonal: Diagonal,
}

impl Job<'_> {
    /// Writes the entries at these rows and columns.
    pub(super) fn find(
        &self,
        places: impl Iterator<Item = [usize; 2]> + Clone,
        values: &mut [f64],
    ) -> Result<Accuracy> {
        let members = places.clone().map(|[row, column]| [row, self.first_column + column]);
        // A member against itself is quickest by a single call.
        let others = members.filter(|[row, column]| row != column);
        let found =
            self.formula.map_or(Vec::new(), |formula| formula.between(others, values.len()));
        let mut accuracy = Accuracy::EXACT;
        if let Some(formula) = self.formula.filter(|_| !found.is_empty()) {
            accuracy.relative_error = formula.tolerance;
        }
        let mut found = found.iter();
        for ([row, column], value) in places.zip(values) {
            let found = (row != self.first_column + column).then(|| found.next()).flatten();
            *value = match (self.formula, found) {
                (Some(formula), Some(&found)) if formula.accepts(found) => found.value,
                _ => self.value(row, column, &mut accuracy)?,
            };
        }
        Ok(accuracy)
    }

    /// One entry by a single call, whose error is added to `accuracy`.
    fn value(&self, row: usize, column: usize, accuracy: &mut Accuracy) -> Result<f64> {
        let estimate = (self.entry)(row, column).and_then(|estimate| {
            if estimate.value.is_nan() {
                Err(Error::NotFinite("the entry".into()))
            } else {
                Ok(estimate)
            }
        });
        let estimate = estimate.map_err(|cause| {
            let message = format!("row {} against column {}: {cause}", row + 1, column + 1);
            if cause.is_bad_input() {
                Error::InvalidInput(message)
            } else {
                Error::Undefined(message)
            }
        })?;
        *accuracy = accuracy.and(Accuracy::of(estimate));
        Ok(estimate.value)
    }

    pub(super) fn smallest(&self, row: usize, count: usize) -> Smallest {
        Smallest::new(count, (self.diagonal == Diagonal::Skipped).then_some(row))
    }

    /// Finds every entry by itself.
    pub(super) fn fill(
        &self,
        mut answers: Vec<Answer<'_>>,
        symmetry: Symmetry,
    ) -> Result<Accuracy> {
        let mirrored = symmetry == Symmetry::Symmetric;
        let accuracies = try_chunks(&mut answers, 1, |row, answer| match &mut answer[0] {
            Answer::Row(values) if mirrored => {
                let accuracy = self.fill_run(row, row, &mut values[row..]);
                (self.progress)(self.columns - row - 1);
                accuracy
            }
            Answer::Row(values) => self.fill_run(row, 0, values),
            Answer::Nearest(neighbours) => {
                let (mut smallest, mut accuracy) =
                    (self.smallest(row, neighbours.len()), Accuracy::EXACT);
                let mut tile = vec![0.0; self.columns.min(64 * RUN)];
                for first in (0..self.columns).step_by(64 * RUN) {
                    let values = &mut tile[..(self.columns - first).min(64 * RUN)];
                    accuracy = accuracy.and(self.fill_run(row, first, values)?);
                    smallest.offer_all(first, values);
                }
                smallest.write(neighbours);
                Ok(accuracy)
            }
        })?;
        if mirrored {
            mirror(answers);
        }
        Ok(accuracies.into_iter().fold(Accuracy::EXACT, Accuracy::and))
    }

    fn fill_run(&self, row: usize, first_column: usize, values: &mut [f64]) -> Result<Accuracy> {
        let accuracies = try_chunks(values, RUN, |index, values| {
            let first = first_column + index * RUN;
            let places = (first..first + values.len()).map(|column| [row, column]);
            let accuracy = self.find(places, values)?;
            (self.progress)(values.len());
            Ok(accuracy)
        })?;
        Ok(accuracies.into_iter().fold(Accuracy::EXACT, Accuracy::and))
    }
}

/// Copies the upper triangle of whole rows to the lower, a band at a time so as to stay in the cache.
fn mirror(answers: Vec<Answer<'_>>) {
    const BAND: usize = 32;
    let whole = |answer| if let Answer::Row(values) = answer { Some(values) } else { None };
    let mut rows: Vec<&mut [f64]> = answers.into_iter().filter_map(whole).collect();
    for start in (0..rows.len()).step_by(BAND) {
        for row in start..rows.len() {
            let (above, below) = rows.split_at_mut(row);
            for (entry, mirrored) in below[0].iter_mut().zip(above).skip(start).take(BAND) {
                *entry = mirrored[row];
            }
        }
    }
}

/// Runs `task` on each chunk, on all threads, until one fails. The error is that of the first chunk
/// that fails, whatever the number of threads.
pub(super) fn try_chunks<I: Send, T: Send>(
    items: &mut [I],
    length: usize,
    task: impl Fn(usize, &mut [I]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |index, chunk: &mut [I]| {
        (index < first_failure.load(Ordering::Relaxed)).then(|| {
            task(index, chunk).inspect_err(|_| {
                first_failure.fetch_min(index, Ordering::Relaxed);
            })
        })
    };
    map_chunks_mut(items, length, attempt).into_iter().flatten().collect()
}
