//! Geodesics of covariances alone.

use mutua_core::{Error, Estimate, Method, Result, Tolerance};
use mutua_numerics::{Matrix, Scalar, Wide};

use super::rounded;
use super::singular::Singular;
use super::whitening::Whitened;
use crate::shortest::judged;

/// The geodesic between two positive-definite matrices, for the metric `tr(M⁻¹ dM)²`.
#[derive(Debug, Clone)]
pub(in crate::shortest) struct Stretch {
    pub(in crate::shortest) length: Estimate,
    /// The common axes, as rows whose outer products sum to the first matrix.
    axes: Matrix,
    ln_factors: Vec<f64>,
}

impl Stretch {
    /// From the matrix with the upper triangle `from` to `growth` times that with `to`.
    pub(in crate::shortest) fn between(
        size: usize,
        from: &[f64],
        to: &[f64],
        growth: Wide,
        tolerance: Tolerance,
    ) -> Result<Self> {
        Error::check_limit(
            "the size of the matrices in a Fisher–Rao distance",
            size,
            super::MOST_VARIATES,
        )?;
        Self::in_precision(size, [from, to], growth.to_f64(), tolerance)
            .or_else(|_| Self::in_precision(size, [from, to], growth, tolerance))
    }

    fn in_precision<R: Scalar>(
        size: usize,
        [from, to]: [&[f64]; 2],
        growth: R,
        tolerance: Tolerance,
    ) -> Result<Self> {
        let pair = Whitened::new(from, to, growth, &vec![R::zero(); size]);
        let singular = Singular::of(&pair.stretch);
        let value = singular.squared_ln_norm().sqrt().to_f64() * 2.0;
        let error = 4.0 * (pair.rounding + f64::EPSILON * value);
        let length = judged(value, error, Method::ClosedForm, tolerance)?;
        let axes = rounded(&singular.vectors.times(&pair.frame.transpose()));
        Ok(Self {
            length,
            axes,
            ln_factors: singular.values.iter().map(|value| value.ln().to_f64()).collect(),
        })
    }

    /// The matrix at this share of the way.
    pub(in crate::shortest) fn at(&self, share: f64) -> Matrix {
        let size = self.axes.rows();
        let root = Matrix::from_fn(size, size, |i, j| {
            self.axes[(i, j)] * (self.ln_factors[i] * share).exp()
        });
        root.transpose().times(&root)
    }
}
