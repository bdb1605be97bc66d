//! Soft labels from votes and from logits.

use std::sync::Arc;

use mutua_core::Result;
use mutua_core::parallel::map_chunks_mut;
use mutua_numerics::exponentiate;

use super::{Members, RowError, TASK_NUMBERS, row_count};
use crate::{Categorical, Distribution};

/// A logit this far below the largest still has a normal `f64` as its probability, among as many
/// classes as there can be.
const MAX_LOGIT_GAP: f64 = 690.0;

impl Members<'static> {
    /// Rows of `classes` numbers each, as [`Categorical::from_counts`] takes them.
    ///
    /// # Errors
    /// As there, or the numbers are not whole rows.
    pub fn from_counts(classes: usize, counts: Vec<f64>) -> Result<Self, RowError> {
        Self::converted(classes, counts, &|row| {
            let total: f64 = row.iter().sum();
            if !(total.is_normal() && row.iter().all(|&count| count >= 0.0)) {
                return Categorical::from_counts(row).map(Some);
            }
            row.iter_mut().for_each(|count| *count /= total);
            Ok(None)
        })
    }

    /// Rows of `classes` numbers each, as [`Categorical::from_logits`] takes them. A row with a
    /// probability that underflows is also kept as an [`original`](Self::original).
    ///
    /// # Errors
    /// As there, or the numbers are not whole rows.
    pub fn from_logits(classes: usize, logits: Vec<f64>) -> Result<Self, RowError> {
        Self::converted(classes, logits, &|row| {
            let largest = row.iter().fold(f64::MIN, |most, &x| if x > most { x } else { most });
            let floor = largest - MAX_LOGIT_GAP;
            let is_plain = |&x: &f64| (x > floor) | (x == f64::NEG_INFINITY);
            if !(floor < largest && row.iter().fold(true, |all, x| all & is_plain(x))) {
                return Categorical::from_logits(row).map(Some);
            }
            exponentiate(row, largest);
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|share| *share /= total);
            Ok(None)
        })
    }

    /// `convert` turns a row into probabilities in place, or else gives its member.
    fn converted(
        classes: usize,
        mut numbers: Vec<f64>,
        convert: &(dyn Fn(&mut [f64]) -> Result<Option<Categorical>> + Sync),
    ) -> Result<Self, RowError> {
        let like = Categorical::uniform(classes)?;
        row_count(numbers.len(), classes)?;
        let length = TASK_NUMBERS.div_ceil(classes);
        let tasks = map_chunks_mut(&mut numbers, length * classes, |task, numbers| {
            let mut originals = Vec::new();
            for (index, row) in (task * length..).zip(numbers.chunks_mut(classes)) {
                if let Some(member) = convert(row).map_err(|cause| RowError::at(index, cause))? {
                    row.copy_from_slice(member.probabilities());
                    originals.push((index, Arc::new(Distribution::from(member))));
                }
            }
            Ok(originals)
        });
        let tasks: Vec<_> = tasks.into_iter().collect::<Result<_, RowError>>()?;
        let mut members = Self::from_rows(like.into(), numbers)?;
        for (index, original) in tasks.into_iter().flatten() {
            members.originals.resize(index, None);
            members.originals.push(Some(original));
        }
        Ok(members)
    }
}
