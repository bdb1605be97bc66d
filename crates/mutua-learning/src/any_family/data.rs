//! What one side learns from: rows and points, with their weights.

use mutua_core::Points;
use mutua_numerics::Numbers;

use crate::summary::function::Terms;
use crate::summary::items::Items;
use crate::{Direction, Side};

/// The terms of `−Σ w KL + Σ w ln h(point)`. Only the population has points.
#[derive(Debug, Clone)]
pub(crate) struct Data {
    pub(super) direction: Direction,
    pub(super) rows: Weighted,
    pub(super) points: Weighted,
}

impl Data {
    pub(crate) fn new(side: Side, terms: &Terms) -> Self {
        let sorted = |items: &Items| {
            Weighted::new(items.iter().map(|(item, weight)| (Numbers::from_slice(item), weight)))
        };
        Self { direction: side.into(), rows: sorted(&terms.rows), points: sorted(&terms.points) }
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len() + self.points.len()
    }

    /// The one row and its weight, if that is all there is.
    pub(crate) fn only_row(&self) -> Option<(Numbers, f64)> {
        self.rows.iter().next().filter(|_| self.len() == 1)
    }

    /// Whether one point is all there is.
    pub(crate) fn is_one_point(&self) -> bool {
        self.rows.is_empty() && self.len() == 1
    }

    pub(super) fn weight(&self) -> f64 {
        self.rows.total() + self.points.total()
    }

    pub(super) fn thinned(&self, count: usize) -> Self {
        Self { rows: self.rows.thinned(count), points: self.points.thinned(count), ..*self }
    }
}

/// Distinct items in increasing order, held one entry after another, each with a positive weight.
///
/// Sorting makes every answer independent of the order in which the items came.
#[derive(Debug, Clone, Default)]
pub(super) struct Weighted {
    numbers: Vec<f64>,
    pub(super) weights: Vec<f64>,
}

impl Weighted {
    pub(super) fn new(items: impl Iterator<Item = (Numbers, f64)>) -> Self {
        let mut items: Vec<_> = items.filter(|(_, weight)| *weight > 0.0).collect();
        items.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        items.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 += if is_same { next.1 } else { 0.0 };
            is_same
        });
        let width = items.first().map_or(0, |(item, _)| item.len());
        let column = |entry: usize| items.iter().map(move |(item, _)| item[entry]);
        let numbers = (0..width).flat_map(column).collect();
        Self { numbers, weights: items.iter().map(|(_, weight)| *weight).collect() }
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    pub(super) fn total(&self) -> f64 {
        self.weights.iter().sum()
    }

    pub(super) fn items(&self) -> Points<'_> {
        Points::new(&self.numbers, self.len())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Numbers, f64)> {
        self.weights.iter().enumerate().map(|(index, &weight)| (self.items().point(index), weight))
    }

    /// Subtracts `origin` from one entry of every item.
    pub(super) fn shift(&mut self, entry: usize, origin: f64) {
        let count = self.len();
        self.numbers[entry * count..][..count].iter_mut().for_each(|number| *number -= origin);
    }

    /// At most `count` of the items, evenly spaced by weight, with the same total weight.
    pub(super) fn thinned(&self, count: usize) -> Self {
        match count {
            0 => return Self::default(),
            _ if self.len() <= count => return self.clone(),
            _ => {}
        }
        let (share, mut below) = (self.total() / count as f64, 0.0);
        let marks = |below: f64| (below / share + 0.5).floor();
        Self::new(self.weights.iter().enumerate().filter_map(|(index, weight)| {
            let before = marks(below);
            below += weight;
            (marks(below) > before)
                .then(|| (self.items().point(index), (marks(below) - before) * share))
        }))
    }

    /// The item in the middle, by weight.
    pub(super) fn middle(&self) -> Option<Numbers> {
        self.thinned(1).iter().next().map(|(item, _)| item)
    }
}
