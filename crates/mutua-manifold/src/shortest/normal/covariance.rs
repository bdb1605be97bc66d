//! Geodesics of covariances alone.

use mutua_core::{Error, Estimate, Method, Result, Tolerance};
use mutua_numerics::{Matrix, Real, Scalar, Wide};

use super::rounded;
use super::svd::Svd;
use super::whitening::Whitened;
use crate::shortest::{no_convergence, within_tolerance};
use crate::vectors::norm;

/// The geodesic between two positive-definite matrices, for the metric `tr(M⁻¹ dM)²`.
#[derive(Debug, Clone)]
pub(in crate::shortest) struct CovarianceGeodesic {
    pub(in crate::shortest) length: Estimate,
    /// The common axes, as rows whose outer products sum to the first matrix.
    axes: Matrix,
    ln_factors: Vec<f64>,
}

impl CovarianceGeodesic {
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
            super::MAX_VARIATES,
        )?;
        let quick = Whitened::new(from, to, growth.to_f64(), &vec![0.0; size]);
        let change =
            || from.iter().zip(to).map(|(&a, &b)| (growth * b - a).to_f64()).collect::<Vec<_>>();
        Self::of_pair(&quick, tolerance)
            .or_else(|_| Self::of_close_pair(&quick, &change(), tolerance))
            .or_else(|_| {
                Self::of_pair(
                    &Whitened::new(from, to, growth, &vec![Wide::zero(); size]),
                    tolerance,
                )
            })
    }

    fn of_pair<R: Scalar>(pair: &Whitened<R>, tolerance: Tolerance) -> Result<Self> {
        let singular = Svd::of(&pair.stretch);
        let value = singular.squared_ln_norm().sqrt().to_f64() * 2.0;
        let error = 4.0 * (pair.rounding + f64::EPSILON * value);
        Ok(Self {
            length: within_tolerance(value, error, Method::ClosedForm, tolerance)?,
            axes: rounded(&singular.vectors.times(&pair.frame.transpose())),
            ln_factors: singular.values.iter().map(|value| value.ln().to_f64()).collect(),
        })
    }

    /// From the upper triangle of the `change` between the matrices, which keeps its digits when
    /// it is whitened.
    fn of_close_pair(pair: &Whitened<f64>, change: &[f64], tolerance: Tolerance) -> Result<Self> {
        let (size, frame) = (pair.size(), &pair.frame);
        let half = frame.solve_lower(Matrix::from_upper_triangle(size, change));
        let change = frame.solve_lower(half.transpose());
        let reach = norm(change.entries());
        if !(1e-140..0.5).contains(&reach) {
            return Err(no_convergence());
        }
        // Once it is shifted to be positive definite, its singular values are its eigenvalues.
        let shifted =
            Matrix::from_fn(size, size, |i, j| change[(i, j)] / reach + 2.0 * f64::from(i == j));
        let singular = Svd::of(&shifted);
        let ln_factors: Vec<f64> =
            singular.values.iter().map(|value| 0.5 * ((value - 2.0) * reach).ln_1p()).collect();
        let value = 2.0 * norm(&ln_factors);
        let error = 2.0 * f64::EPSILON * (pair.conditioning + 16.0 * size as f64) * value;
        Ok(Self {
            length: within_tolerance(value, error, Method::ClosedForm, tolerance)?,
            axes: singular.vectors.times(&frame.transpose()),
            ln_factors,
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
