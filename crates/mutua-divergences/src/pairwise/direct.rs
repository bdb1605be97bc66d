//! Entries found without a matrix product: by a closed form on SIMD lanes, or each by itself.

use std::ops::Range;

use mutua_core::parallel::map_chunks_mut;
use mutua_core::{Error, Estimate, Result};

use super::Runs;
use super::answers::{Accuracy, Answer, Smallest};
use super::operands::Operands;
use super::route::{Diagonal, Reporting};
use crate::rowwise::closed::{ClosedForm, split};
use crate::rowwise::try_chunks;
use crate::{Divergence, Kind};

/// How many entries make one task for a thread, and one call of a closed form.
const RUN: usize = 256;

/// A pairwise computation, with the family erased.
pub(super) struct Job<'a> {
    pub(super) operands: &'a Operands<'a>,
    pub(super) divergence: Divergence,
    /// It is tried first.
    pub(super) closed: Option<ClosedForm<'a>>,
    /// The caller's own function, in place of the divergence.
    pub(super) runs: Option<Runs<'a>>,
    pub(super) reporting: Reporting<'a>,
    pub(super) columns: usize,
    pub(super) diagonal: Diagonal,
    /// Whether only the upper triangle is wanted, since the rest will be its mirror image.
    pub(super) is_mirrored: bool,
}

impl Job<'_> {
    fn failure(&self, row: usize, column: usize, cause: &Error) -> Error {
        let [first_row, first_column] = self.reporting.first_numbers;
        let (row, column) = (first_row + row, first_column + column);
        let message = format!("row {row} against column {column}: {cause}");
        if cause.is_bad_input() { Error::InvalidInput(message) } else { Error::Undefined(message) }
    }

    /// Writes the entries at these rows and columns.
    pub(super) fn find(&self, places: &[[usize; 2]], values: &mut [f64]) -> Result<Accuracy> {
        let (operands, mut accuracy) = (self.operands, Accuracy::EXACT);
        for (places, values) in places.chunks(RUN).zip(values.chunks_mut(RUN)) {
            let (count, mut errors) = (places.len(), [f64::NAN; RUN]);
            let is_diagonal = |&[row, column]: &[usize; 2]| row == operands.first_column + column;
            if let Some(closed) = self.closed.as_ref().filter(|_| !places.iter().all(is_diagonal)) {
                let p = operands.gather(places.iter().map(|place| place[0]));
                let q =
                    operands.gather(places.iter().map(|place| operands.first_column + place[1]));
                closed.evaluate(&split(&p, count), &split(&q, count), values, &mut errors[..count]);
            }
            accuracy = accuracy.and(self.confirm(places.iter().copied(), values, &errors)?);
        }
        Ok(accuracy)
    }

    /// Writes one row's entries in at most [`RUN`] `columns`.
    fn find_run(&self, row: usize, columns: Range<usize>, values: &mut [f64]) -> Result<Accuracy> {
        if let Some(runs) = self.runs {
            let found = runs(row, columns.clone(), values);
            let worst = found.map_err(|(column, cause)| self.failure(row, column, &cause))?;
            return match columns.zip(values).find(|(_, value)| value.is_nan()) {
                Some((column, _)) => {
                    Err(self.failure(row, column, &Error::NotFinite("the entry".into())))
                }
                None => Ok(Accuracy::of(worst)),
            };
        }
        let (mut errors, mut scratch) = ([f64::NAN; RUN], Vec::new());
        if let Some(closed) = &self.closed {
            let p = self.operands.parameters(row);
            let q = self.operands.columns.columns(columns.clone(), &mut scratch);
            closed.evaluate(&split(&p, 1), &q, values, &mut errors[..columns.len()]);
        }
        self.confirm(columns.map(|column| [row, column]), values, &errors)
    }

    /// Keeps the values that the closed form is sure of, and finds each other by a single call.
    fn confirm(
        &self,
        places: impl Iterator<Item = [usize; 2]>,
        values: &mut [f64],
        errors: &[f64],
    ) -> Result<Accuracy> {
        let (operands, mut accuracy) = (self.operands, Accuracy::EXACT);
        let has_originals = operands.rows.has_originals() || operands.columns.has_originals();
        let vanishes = match self.divergence.kind() {
            Kind::Renyi(order) => !order.is_nan(),
            kind => kind != Kind::CrossEntropy,
        };
        let mut is_closed = false;
        for (([row, column], value), &error) in places.zip(values).zip(errors) {
            let other = operands.first_column + column;
            if self.closed.as_ref().is_some_and(|closed| closed.accepts(*value, error))
                && !(has_originals && (operands.underflows(row) || operands.underflows(other)))
            {
                is_closed = true;
                continue;
            }
            let found = match row == other && vanishes {
                true => Ok(Estimate::exact(0.0)),
                false => self.divergence.between_views(operands.kept(row), operands.kept(other)),
            };
            let found = found.map_err(|cause| self.failure(row, column, &cause))?;
            (*value, accuracy) = (found.value, accuracy.and(Accuracy::of(found)));
        }
        Ok(if is_closed { accuracy.and(Accuracy::within(self.divergence)) } else { accuracy })
    }

    pub(super) fn smallest(&self, row: usize, count: usize) -> Smallest {
        Smallest::new(count, (self.diagonal == Diagonal::Skipped).then_some(row))
    }

    /// Finds every entry.
    pub(super) fn fill(&self, answers: &mut [Answer<'_>]) -> Result<Accuracy> {
        /// How many entries of a row are held while its nearest are sought.
        const HELD: usize = 64 * RUN;
        let accuracies = try_chunks(answers, 1, |row, answer| match &mut answer[0] {
            Answer::Row(values) => {
                let first = if self.is_mirrored { row } else { 0 };
                (self.reporting.progress)(first);
                self.fill_row(row, first, &mut values[first..])
            }
            Answer::Nearest(neighbours) => {
                let (mut smallest, mut accuracy) =
                    (self.smallest(row, neighbours.len()), Accuracy::EXACT);
                let mut held = vec![0.0; self.columns.min(HELD)];
                for first in (0..self.columns).step_by(HELD) {
                    let values = &mut held[..(self.columns - first).min(HELD)];
                    accuracy = accuracy.and(self.fill_row(row, first, values)?);
                    smallest.offer_all(first, values);
                }
                smallest.write(neighbours);
                Ok(accuracy)
            }
        })?;
        Ok(Accuracy::of_all(accuracies))
    }

    fn fill_row(&self, row: usize, first_column: usize, values: &mut [f64]) -> Result<Accuracy> {
        let accuracies = try_chunks(values, RUN, |index, values| {
            let first = first_column + index * RUN;
            let accuracy = self.find_run(row, first..first + values.len(), values);
            (self.reporting.progress)(values.len());
            accuracy
        })?;
        Ok(Accuracy::of_all(accuracies))
    }
}

/// Copies the upper triangle of whole rows to the lower.
pub(super) fn mirror(answers: Vec<Answer<'_>>) {
    /// How many rows are written together, so that each cache line that is read is used whole.
    const BAND: usize = 32;
    let halves = |(row, answer)| match answer {
        Answer::Row(values) => Some(<[f64]>::split_at_mut(values, row)),
        Answer::Nearest(_) => None,
    };
    let (mut lower, upper): (Vec<_>, Vec<_>) =
        answers.into_iter().enumerate().filter_map(halves).unzip();
    map_chunks_mut(&mut lower, BAND, |band, rows| {
        for start in (0..(band + 1) * BAND).step_by(BAND) {
            for (row, entries) in (band * BAND..).zip(&mut *rows) {
                for column in start..row.min(start + BAND) {
                    entries[column] = upper[column][row - column];
                }
            }
        }
    });
}
