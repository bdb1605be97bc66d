//! Telling weights that count rows from weights that a forest plot printed.

use mutua_densities::Distribution;

use super::batch::{Batch, Data};
use crate::failure::{Failure, Result};

/// How far rounded shares may sum from the whole.
const ROUNDING: f64 = 0.02;

/// The least and the greatest of some positive numbers.
#[derive(Debug, Clone, Copy)]
struct Range(f64, f64);

impl Default for Range {
    fn default() -> Self {
        Self(f64::INFINITY, 0.0)
    }
}

impl Range {
    fn with(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn of(numbers: impl Iterator<Item = f64>) -> Self {
        numbers
            .filter(|&number| number > 0.0)
            .map(|number| Self(number, number))
            .fold(Self::default(), Self::with)
    }

    fn ln_width(self) -> Option<f64> {
        (self.0 <= self.1).then(|| (self.1 / self.0).ln())
    }
}

/// What is known of a column of weights so far.
#[derive(Debug, Clone, Copy, Default)]
pub struct WeightProfile {
    total: f64,
    weights: Range,
    over_precisions: Range,
    pub(super) has_percent: bool,
}

impl WeightProfile {
    pub(super) fn of(batch: &Batch) -> Self {
        if batch.weights.is_empty() {
            return Self::default();
        }
        let mut scratch = Vec::new();
        let sds = match &batch.data {
            Data::Members(rows) if matches!(rows.like(), Distribution::Normal(_)) => {
                rows.columns(0..batch.weights.len(), &mut scratch)[1]
            }
            _ => &[],
        };
        Self {
            total: batch.weights.iter().sum(),
            weights: Range::of(batch.weights.iter().copied()),
            over_precisions: Range::of(
                batch.weights.iter().zip(sds).map(|(weight, sd)| weight * sd * sd),
            ),
            has_percent: batch.remarks.has_percent_weights,
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.total += other.total;
        self.weights = self.weights.with(other.weights);
        self.over_precisions = self.over_precisions.with(other.over_precisions);
        self.has_percent |= other.has_percent;
    }

    /// Refuses unequal weights that look like shares of a pooled estimate.
    pub(super) fn check(&self) -> Result<()> {
        let Some(width) = self.weights.ln_width().filter(|&width| width > 0.0) else {
            return Ok(());
        };
        if self.has_percent {
            return Err(refusal("are percentages"));
        }
        // Printed weights and error bars are rounded, so they are only nearly proportional: the
        // precisions must explain nine tenths of the weights' range, and all but a factor of 1.5.
        if self.over_precisions.ln_width().is_some_and(|rest| rest < (0.1 * width).min(0.4)) {
            return Err(refusal("are proportional to the precisions"));
        }
        self.check_totals([self.total])
    }

    /// Refuses unequal weights if each of `totals`, one for each group, is about 1 or 100.
    ///
    /// # Errors
    /// They look like the shares of a forest plot.
    pub fn check_totals(&self, totals: impl IntoIterator<Item = f64>) -> Result<()> {
        let is_whole =
            |total: f64| [1.0, 100.0].iter().any(|whole| (total / whole - 1.0).abs() <= ROUNDING);
        if self.weights.0 < self.weights.1 && totals.into_iter().all(is_whole) {
            return Err(refusal("sum to about 1 or 100"));
        }
        Ok(())
    }
}

fn refusal(reason: &str) -> Failure {
    Failure::BadInput(format!(
        "the weights {reason}, like those of a forest plot, and using those would count precision twice; \
         give --weights ignore to leave them out, or --weights counts if each is the number of times that its row counts"
    ))
}
