//! The sums behind the G-test of soft labels that are counts of votes.

use super::total::Total;
use crate::GTest;

#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Counts {
    /// The votes for each class.
    classes: Vec<Total>,
    /// `Σ w n H(row)`, for rows of `n` votes.
    entropy: Total,
    /// Each [rounded] number of votes, in order, with the weight of the rows that have it.
    sizes: Vec<[f64; 2]>,
}

/// A whole number of votes, to five binary digits. The mean of G changes slowly with it, and the
/// sizes of any table then fit in a short list.
pub(crate) fn rounded(votes: f64) -> f64 {
    f64::from_bits(votes.round().max(1.0).to_bits() & (u64::MAX << 48))
}

impl Counts {
    /// Of rows with these `totals`, and no classes yet.
    pub(super) fn of_sizes(totals: &[f64], weights: Option<&[f64]>) -> Self {
        let mut counts = Self::default();
        for (row, &total) in totals.iter().enumerate() {
            counts.add_size([rounded(total), weights.map_or(1.0, |weights| weights[row])]);
        }
        counts
    }

    pub(super) fn push_class(&mut self, votes: f64, entropy: f64) {
        self.classes.push(votes.into());
        self.entropy += entropy;
    }

    fn add_size(&mut self, [size, weight]: [f64; 2]) {
        match self.sizes.binary_search_by(|known| known[0].total_cmp(&size)) {
            Ok(at) => self.sizes[at][1] += weight,
            Err(at) => self.sizes.insert(at, [size, weight]),
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.classes.resize(other.classes.len(), Total::default());
        self.classes.iter_mut().zip(&other.classes).for_each(|(own, &theirs)| *own += theirs);
        self.entropy += other.entropy;
        other.sizes.iter().for_each(|&size| self.add_size(size));
    }

    pub(super) fn reweigh(&mut self, factor: f64) {
        for total in self.classes.iter_mut().chain([&mut self.entropy]) {
            *total = total.scaled(factor);
        }
        self.sizes.iter_mut().for_each(|size| size[1] *= factor);
    }

    pub(super) fn is_valid(&self, classes: usize) -> bool {
        self.classes.len() == classes
            && self.classes.iter().chain([&self.entropy]).all(|total| total.is_finite())
            && self.sizes.iter().all(|&[size, weight]| size >= 1.0 && (size + weight).is_finite())
    }

    /// The test, if these are the counts of all the rows, which have this total `weight`.
    pub(crate) fn test(&self, weight: f64) -> Option<GTest> {
        let own: f64 = self.sizes.iter().map(|size| size[1]).sum();
        let classes: Vec<f64> = self.classes.iter().map(|votes| votes.value()).collect();
        GTest::new(&classes, self.entropy.value(), self.sizes.iter().copied())
            .filter(|_| (own - weight).abs() <= 1e-9 * weight)
    }
}
