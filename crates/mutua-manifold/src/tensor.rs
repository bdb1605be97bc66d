//! Dense arrays of components, with their errors.

use std::ops::Index;

/// The components of a tensor or a connection with `ORDER` indices, each running over the
/// coordinates: `metric[[i, j]]`.
#[derive(Debug, Clone, PartialEq)]
pub struct Tensor<const ORDER: usize> {
    pub(crate) dimension: usize,
    pub(crate) entries: Vec<f64>,
    pub(crate) errors: Vec<f64>,
}

impl<const ORDER: usize> Tensor<ORDER> {
    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// All the components, with the last index running fastest.
    pub fn entries(&self) -> &[f64] {
        &self.entries
    }

    /// An estimate of the absolute error of each of the [`entries`](Self::entries).
    pub fn errors(&self) -> &[f64] {
        &self.errors
    }
}

impl<const ORDER: usize> Index<[usize; ORDER]> for Tensor<ORDER> {
    type Output = f64;

    fn index(&self, indices: [usize; ORDER]) -> &f64 {
        let place = |place, index| {
            assert!(index < self.dimension, "there is no coordinate {index}");
            place * self.dimension + index
        };
        &self.entries[indices.into_iter().fold(0, place)]
    }
}
