//! Rows or points that no sum stands for, kept as they came.

use std::ops::Range;

use mutua_core::{Error, Result};
use mutua_densities::View;

use super::batch::Weighted;

/// Rows or points of one width, one after another, each with a weight.
#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Items {
    pub(crate) numbers: Vec<f64>,
    pub(crate) weights: Vec<f64>,
}

impl Items {
    pub(crate) fn of(all: Weighted<'_>, rows: Range<usize>, scratch: &mut Vec<f64>) -> Self {
        let (mut items, width) = (Self::default(), all.members.width().max(1));
        let numbers = all.members.rows(rows.clone(), scratch).chunks(width);
        numbers.zip(rows).for_each(|(item, row)| items.push(item, all.weight(row)));
        items
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[f64], f64)> + Clone {
        let width = self.numbers.len().checked_div(self.weights.len()).unwrap_or(1);
        self.numbers.chunks(width.max(1)).zip(self.weights.iter().copied())
    }

    /// Appends an item unless it has no weight. One that repeats an early item joins it, so that a
    /// stream of a few distinct values takes no room.
    pub(crate) fn push(&mut self, item: &[f64], weight: f64) {
        const SEARCHED: usize = 4;
        let repeated = self.iter().take(SEARCHED).position(|(known, _)| known == item);
        match repeated {
            Some(index) => self.weights[index] += weight,
            None if weight == 0.0 => {}
            None => {
                self.numbers.extend_from_slice(item);
                self.weights.push(weight);
            }
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        other.iter().for_each(|(item, weight)| self.push(item, weight));
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.weights.iter_mut().for_each(|weight| *weight *= factor);
        self.drop_weightless();
    }

    /// Takes up to `weight` from the items that equal `item`, and returns what they could not cover.
    pub(crate) fn withdraw(&mut self, item: &[f64], weight: f64) -> f64 {
        let negligible = 1e-12 * weight;
        let mut wanted = weight;
        for (known, held) in self.numbers.chunks(item.len()).zip(&mut self.weights) {
            if known == item && wanted > negligible {
                let taken = if *held <= wanted + negligible { *held } else { wanted };
                *held -= taken;
                wanted -= taken;
            }
        }
        self.drop_weightless();
        if wanted > negligible { wanted } else { 0.0 }
    }

    fn drop_weightless(&mut self) {
        if self.weights.contains(&0.0) {
            let all = std::mem::take(self);
            self.extend(&all);
        }
    }

    pub(crate) fn is_valid(&self, width: usize) -> bool {
        self.numbers.len() == width * self.weights.len()
            && self.numbers.iter().all(|number| number.is_finite())
            && self.weights.iter().all(|weight| *weight > 0.0 && weight.is_finite())
    }

    /// Whether each is the parameters of a member of the family of `like`.
    pub(crate) fn are_members(&self, like: View<'_>) -> bool {
        self.is_valid(like.parameters().len())
            && self.iter().all(|(row, _)| {
                like.with_parameters(row).is_ok_and(|member| like.is_same_family(member.view()))
            })
    }

    /// The points that these rows shrink to.
    pub(crate) fn shrunk(&self, like: View<'_>) -> Result<Self> {
        let mut points = Self::default();
        for (row, weight) in self.iter() {
            let shares = like.with_parameters(row)?.view().shrunk().map_err(|error| {
                Error::Undefined(format!("a row cannot be reduced to a point: {error}"))
            })?;
            shares.iter().for_each(|(share, point)| points.push(point, weight * share));
        }
        Ok(points)
    }
}
