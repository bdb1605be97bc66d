//! The exterior algebra at one point.

use std::collections::BTreeMap;

use mutua_numerics::Real;

use crate::Symbol;

/// The coefficient of each `dxᵢ ∧ dxⱼ ∧ …`, by its increasing indices.
#[derive(Default)]
pub(super) struct Terms(pub(super) BTreeMap<Vec<usize>, Symbol>);

impl Terms {
    /// Adds a term whose indices are in any order.
    pub(super) fn add(&mut self, mut indices: Vec<usize>, coefficient: Symbol) {
        let inversions = |k: usize| indices[..k].iter().filter(|&&i| i > indices[k]).count();
        let odd = (0..indices.len()).map(inversions).sum::<usize>() % 2 == 1;
        indices.sort_unstable();
        if !coefficient.vanishes() && indices.is_sorted_by(|a, b| a < b) {
            let sum = self.0.entry(indices).or_insert(Symbol::zero());
            *sum = if odd { *sum - coefficient } else { *sum + coefficient };
        }
    }

    pub(super) fn coefficient(&self, indices: &[usize]) -> Symbol {
        self.0.get(indices).copied().unwrap_or(Symbol::zero())
    }

    pub(super) fn wedge(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for (left, &a) in &self.0 {
            for (right, &b) in &other.0 {
                if !left.iter().any(|index| right.contains(index)) {
                    product.add([&left[..], right].concat(), a * b);
                }
            }
        }
        product
    }
}

impl FromIterator<(Vec<usize>, Symbol)> for Terms {
    fn from_iter<I: IntoIterator<Item = (Vec<usize>, Symbol)>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|(indices, coefficient)| sum.add(indices, coefficient));
        sum
    }
}

/// Each way to take one factor out of a term: its index, the others, and the sign of moving it first.
pub(super) fn factors(indices: &[usize]) -> impl Iterator<Item = (usize, Vec<usize>, f64)> {
    indices.iter().enumerate().map(|(place, &index)| {
        let rest = [&indices[..place], &indices[place + 1..]].concat();
        (index, rest, if place % 2 == 1 { -1.0 } else { 1.0 })
    })
}
