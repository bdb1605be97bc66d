//! One lift of a pair of normals to matrices of size 2d + 1.
//!
//! The standard normal lifts to the identity, and `N(m, CCᵀ)` to `WWᵀ` for any skew-symmetric K, with
//!
//! ```text
//!     ⎡ I          0   0 ⎤ ⎡ C⁻ᵀ 0 0 ⎤
//! W = ⎢ mᵀ         1   0 ⎥ ⎢ 0   1 0 ⎥
//!     ⎣ K − mmᵀ/2  −m  I ⎦ ⎣ 0   0 C ⎦.
//! ```
//!
//! The squared distance between the lifts is `Σ ln² σ` over the singular values of W. They come in
//! reciprocal pairs, whose vectors differ by exchanging the first d entries with the last d.

use mutua_numerics::{Matrix, Scalar, min_or_nan};
use nalgebra::DMatrix;

use super::dense;
use super::svd::{Svd, row_sizes};
use super::whitening::Whitened;
use crate::vectors::total;

#[derive(Debug, Clone)]
pub(super) struct Lift<R> {
    /// K.
    pub(super) skew: DMatrix<f64>,
    /// The squared distance.
    pub(super) energy: f64,
    /// The rounding in the energy.
    pub(super) noise: f64,
    /// About how far the energy is above that of the best lift nearby.
    pub(super) decrement: f64,
    /// `ln σ`, largest first.
    pub(super) exponents: Vec<R>,
    /// The left singular vectors, as rows.
    pub(super) vectors: Matrix<R>,
}

/// The index that `index` becomes when the first and last `size` are exchanged.
fn exchanged(size: usize, index: usize) -> usize {
    match index.cmp(&size) {
        std::cmp::Ordering::Less => index + size + 1,
        std::cmp::Ordering::Equal => index,
        std::cmp::Ordering::Greater => index - size - 1,
    }
}

/// W.
fn root<R: Scalar>(pair: &Whitened<R>, skew: &DMatrix<f64>) -> Matrix<R> {
    let (size, shift) = (pair.size(), pair.shift.entries());
    let other_shift = pair.shift.transpose().times(&pair.shrink);
    let swept = Matrix::from_fn(size, size, |i, j| R::constant(skew[(i, j)])).times(&pair.shrink);
    Matrix::from_fn(2 * size + 1, 2 * size + 1, |i, j| {
        match (i.checked_sub(size), j.checked_sub(size)) {
            (None, None) => pair.shrink[(i, j)],
            (Some(0), None) => other_shift[(0, j)],
            (Some(0), Some(0)) => R::one(),
            (None | Some(0), Some(_)) => R::zero(),
            (Some(i), None) => swept[(i - 1, j)] - shift[i - 1] * other_shift[(0, j)] * 0.5,
            (Some(i), Some(0)) => -shift[i - 1],
            (Some(i), Some(j)) => pair.stretch[(i - 1, j - 1)],
        }
    })
}

/// The distance of a close pair, with a relative error below its fourth power.
///
/// The singular values of `(W − W⁻ᵀ)/2` are `sinh ln σ`, and the best K is of the third order.
pub(super) fn near_length<R: Scalar>(pair: &Whitened<R>) -> f64 {
    let size = pair.size();
    let root = root(pair, &DMatrix::zeros(size, size));
    let half_gap = |i, j| (root[(i, j)] - root[(exchanged(size, i), exchanged(size, j))]) * 0.5;
    let gap = dense(&Matrix::from_fn(root.rows(), root.rows(), half_gap));
    (gap.norm_squared() - gap.tr_mul(&gap).norm_squared() / 3.0).sqrt()
}

impl<R: Scalar> Lift<R> {
    pub(super) fn new(pair: &Whitened<R>, skew: DMatrix<f64>) -> Self {
        let (size, root) = (pair.size(), root(pair, &skew));
        let singular = Svd::of(&root);
        let mut sizes = row_sizes(&root);
        for i in 0..size {
            let product = total((0..size).map(|k| sizes[k] * skew[(i, k)].abs()));
            sizes[size + 1 + i] += product;
        }
        let mut exponents: Vec<R> = singular.values.iter().map(|value| value.ln()).collect();
        let (mut energy, mut noise, mut vectors) = (0.0, 0.0, singular.vectors.clone());
        for i in 0..size {
            let (exponent, error) =
                (exponents[i].to_f64(), 2.0 * R::EPSILON * singular.sensitivity(i, &sizes));
            energy += 2.0 * exponent * exponent;
            noise += 2.0 * error * (2.0 * exponent.abs() + error);
            // The small values have lost their digits, and their partners have not.
            if exponent > 1.0 {
                exponents[2 * size - i] = -exponents[i];
                (0..=2 * size)
                    .for_each(|k| vectors[(2 * size - i, k)] = vectors[(i, exchanged(size, k))]);
            }
        }
        noise += 8.0 * f64::EPSILON * energy;
        Self { skew, energy, noise, decrement: f64::INFINITY, exponents, vectors }
    }

    /// How far the energy may be from that of the best lift nearby.
    pub(super) fn uncertainty(&self) -> f64 {
        self.noise + min_or_nan(self.decrement, self.energy)
    }

    /// The error in the distance.
    pub(super) fn error(&self) -> f64 {
        (0.5 * self.noise + self.decrement) / self.energy.sqrt()
    }

    /// The error in a point of the path.
    pub(super) fn deviation(&self) -> f64 {
        self.decrement.sqrt() + (self.exponents[0] * 2.0).exp().to_f64() * R::EPSILON
    }

    /// The mean and the covariance at fraction `t`, where the lift is `(WWᵀ)ᵗ`.
    pub(super) fn normal_at(&self, t: f64) -> (Matrix<R>, Matrix<R>) {
        let size = self.skew.nrows();
        let powers: Vec<R> =
            self.exponents.iter().map(|&exponent| (exponent * (2.0 * t)).exp()).collect();
        let entry = |i, j| {
            total(
                powers
                    .iter()
                    .enumerate()
                    .map(|(k, &power)| power * self.vectors[(k, i)] * self.vectors[(k, j)]),
            )
        };
        let covariance = Matrix::from_fn(size, size, entry).positive_definite_inverse();
        (covariance.times(&Matrix::from_fn(size, 1, |i, _| entry(i, size))), covariance)
    }
}
