//! Orthonormal frames, through which the metric is inverted.

use mutua_core::{Error, Result};
use mutua_numerics::Matrix;

use super::local::{Connections, Derivative, Local, rows};
use crate::pairing::dot_products;
use crate::precision::Bounded;
use crate::vectors::total;

/// Exact vectors that are orthonormal to within a known error.
///
/// Running bounds grow exponentially through a factorisation, and again through every derivative
/// along an inexact vector. So the vectors carry none, and what they lack is measured instead.
pub(super) struct Frame<R> {
    /// Vector `i` has no components past the `i`th.
    pub(super) vectors: Vec<Vec<R>>,
    /// Zero, with the norm of their Gram matrix's difference from the identity as its error.
    pub(super) uncertainty: R,
}

impl<R: Bounded> Frame<R> {
    pub(super) fn new(at: Local<'_>, metric: &Matrix<R>) -> Result<Self> {
        let singular = || {
            Error::Undefined(
                "the metric is singular at this point, as far as rounding can tell".into(),
            )
        };
        let size = metric.rows();
        let exact =
            |matrix: Matrix<R>| Matrix::from_fn(size, size, |i, j| matrix[(i, j)].trusted());
        let whitening = |metric: &Matrix<R>| {
            let whitening = exact(metric.cholesky().solve_lower(Matrix::identity(size)));
            (0..size)
                .all(|i| whitening[(i, i)].recip().above(0.0) && whitening[(i, i)].above(0.0))
                .then_some(whitening)
        };
        let rough = whitening(metric).ok_or_else(singular)?;
        let gram = at.metric(&rows(&rough))?;
        let correction = whitening(&gram).ok_or_else(singular)?;
        let vectors = rows(&exact(dot_products(&rows(&correction), &rows(&rough.transpose()))));
        let row_error = |i: usize| total(gram.row(i).iter().map(|entry| entry.error()));
        let error = (0..size).map(row_error).fold(R::zero(), |most, error| error.max(most));
        let is_near_identity = (0..size).all(|i| (correction[(i, i)] - 1.0).abs().below(0.25));
        if !(is_near_identity && error.below(0.25)) {
            return Err(singular());
        }
        Ok(Self {
            vectors,
            uncertainty: R::with_error(0.0, 2.0) * (error + R::EPSILON * size as f64),
        })
    }

    /// Allows for the frame's error in components that were taken against it, row by row.
    fn blurred(&self, components: &Matrix<R>) -> Matrix<R> {
        let largest =
            |i| components.row(i).iter().fold(R::zero(), |most, entry| most.max(entry.abs()));
        let errors: Vec<R> =
            (0..components.rows()).map(|i| largest(i) * self.uncertainty).collect();
        Matrix::from_fn(components.rows(), components.columns(), |i, k| {
            components[(i, k)] + errors[i]
        })
    }

    pub(super) fn connections(
        &self,
        at: Local<'_>,
        along: &[Derivative<'_, R>],
    ) -> Result<Connections<R>> {
        let Connections { mixture, exponential } = at.connections(along, &self.vectors)?;
        Ok(Connections { mixture: self.blurred(&mixture), exponential: self.blurred(&exponential) })
    }

    /// The vector that has these components in the frame.
    pub(super) fn combine(&self, components: &[R]) -> Vec<R> {
        let entry = |k: usize| {
            total(self.vectors.iter().zip(components).map(|(vector, &own)| vector[k] * own))
        };
        (0..self.vectors.len()).map(entry).collect()
    }

    /// `g⁻¹ · covector`.
    pub(super) fn raised(&self, covector: &[R]) -> Vec<R> {
        self.combine(self.blurred(&dot_products(&[covector.to_vec()], &self.vectors)).entries())
    }

    /// `ln √det g`.
    pub(super) fn ln_volume(&self) -> R {
        total(self.vectors.iter().enumerate().map(|(i, vector)| self.uncertainty - vector[i].ln()))
    }

    /// How far each coordinate can move along a unit vector.
    pub(super) fn spans(&self) -> Vec<R> {
        let span = |k: usize| total(self.vectors.iter().map(|vector| vector[k].square())).sqrt();
        (0..self.vectors.len()).map(span).collect()
    }
}
