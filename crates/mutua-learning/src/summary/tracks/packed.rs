//! Symmetric matrices in packed storage, with a matrix in each SIMD lane and no allocation.

use mutua_core::{Error, Result};
use mutua_densities::{Pooling, View};
use mutua_numerics::{Kernel, Real, add_multiple, dot};

use crate::summary::batch::run_on_rows;

/// The most coordinates of a track with a full covariance. The work grows as their cube.
const MAX_DIMENSION: usize = 1024;

/// Above this many entries, a few matrices of lanes would no longer fit the cache.
const MAX_ENTRIES_ON_LANES: usize = 8256;

/// How covariances are stored: the upper triangle row by row, or the diagonal alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Packing {
    pub(crate) dimension: usize,
    pub(crate) is_diagonal: bool,
}

impl Packing {
    /// That of a normal family of any dimension.
    pub(crate) fn of(like: View<'_>) -> Option<Self> {
        let is_diagonal = match like.facts().pooling {
            Pooling::MultivariateNormal => false,
            Pooling::Normal | Pooling::DiagonalNormal => true,
            _ => return None,
        };
        Some(Self { dimension: like.support().width(), is_diagonal })
    }

    pub(crate) fn check_limit(self) -> Result<()> {
        let dimension = if self.is_diagonal { 0 } else { self.dimension };
        Error::check_limit("the dimension of a track", dimension, MAX_DIMENSION)
    }

    /// How many entries a matrix has.
    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.diagonal(self.dimension)
    }

    /// How many parameters a member has.
    #[inline(always)]
    pub(crate) fn width(self) -> usize {
        self.dimension + self.len()
    }

    /// Where entry `(i, i)` is. The rest of row `i` follows it.
    #[inline(always)]
    pub(crate) fn diagonal(self, i: usize) -> usize {
        if self.is_diagonal { i } else { i * (2 * self.dimension + 1 - i) / 2 }
    }

    /// The row and column of each entry.
    pub(crate) fn entries(self) -> impl Iterator<Item = (usize, usize)> {
        let end = move |i| if self.is_diagonal { i + 1 } else { self.dimension };
        (0..self.dimension).flat_map(move |i| (i..end(i)).map(move |j| (i, j)))
    }

    /// Runs a kernel over this many `rows`, on lanes if that is quicker.
    pub(crate) fn run<K: Kernel>(self, rows: usize, kernel: K) -> K::Output {
        run_on_rows(if self.len() <= MAX_ENTRIES_ON_LANES { rows } else { 0 }, kernel)
    }

    /// An entry of the covariance from the parameter in its place, which is an sd if it is diagonal.
    #[inline(always)]
    pub(crate) fn covariance<R: Real>(self, parameter: R) -> R {
        if self.is_diagonal { parameter.square() } else { parameter }
    }

    /// Inverts a positive-definite `matrix` in place by the sweep operator, which is Gauss–Jordan
    /// elimination on one triangle. `pivots` needs twice the dimension, and its first half gets the
    /// conditional variances, whose product is the determinant. Any other matrix gives NaN.
    #[inline(always)]
    pub(crate) fn invert<R: Real>(self, matrix: &mut [R], pivots: &mut [R]) {
        let (d, (pivots, column)) = (self.dimension, pivots.split_at_mut(self.dimension));
        for k in 0..d {
            let at = self.diagonal(k);
            pivots[k] = R::select(matrix[at].above(0.0), matrix[at], R::constant(f64::NAN));
            // The least subnormal changes only the reciprocal of `f64::MAX`, which then inverts back.
            let scale = (pivots[k] + f64::from_bits(1)).recip();
            if self.is_diagonal {
                matrix[at] = scale;
                continue;
            }
            for i in 0..k {
                column[i] = matrix[self.diagonal(i) + k - i];
            }
            column[k..d].copy_from_slice(&matrix[at..at + d - k]);
            // Swept rows and columns are kept with the opposite sign, so the last sweep leaves the
            // inverse and not its negative.
            for i in 0..d {
                let (row, factor) = (&mut matrix[self.diagonal(i)..][..d - i], column[i] * scale);
                if i < k {
                    add_multiple(&mut row[..k - i], factor, &column[i..]);
                    row[k - i] = -factor;
                    add_multiple(&mut row[k - i + 1..], -factor, &column[k + 1..]);
                } else if i == k {
                    row[0] = scale;
                    for j in k + 1..d {
                        row[j - k] = column[j] * scale;
                    }
                } else {
                    add_multiple(row, -factor, &column[i..]);
                }
            }
        }
    }

    /// Adds `matrix` times `vector` to `sum`.
    #[inline(always)]
    pub(crate) fn add_product<R: Real>(self, matrix: &[R], vector: &[R], sum: &mut [R]) {
        for i in 0..self.dimension {
            let row = &matrix[self.diagonal(i)..self.diagonal(i + 1)];
            sum[i] += dot(row, &vector[i..i + row.len()]);
            add_multiple(&mut sum[i + 1..], vector[i], &row[1..]);
        }
    }

    /// The quadratic form of `matrix` at `vector`.
    #[inline(always)]
    pub(crate) fn quadratic<R: Real>(self, matrix: &[R], vector: &[R]) -> R {
        let mut sum = R::zero();
        for i in 0..self.dimension {
            let row = &matrix[self.diagonal(i)..self.diagonal(i + 1)];
            let beside = dot(&row[1..], &vector[i + 1..i + row.len()]);
            sum += vector[i] * (row[0] * vector[i] + beside * 2.0);
        }
        sum
    }

    /// The trace of the product of two matrices.
    #[inline(always)]
    pub(crate) fn trace<R: Real>(self, first: &[R], second: &[R]) -> R {
        let mut sum = dot(&first[..self.len()], second) * 2.0;
        for i in 0..self.dimension {
            sum -= first[self.diagonal(i)] * second[self.diagonal(i)];
        }
        sum
    }

    /// The inverse of `matrix`, and its conditional variances.
    pub(crate) fn inverse(self, mut matrix: Vec<f64>) -> (Vec<f64>, Vec<f64>) {
        let mut pivots = vec![0.0; 2 * self.dimension];
        self.invert(&mut matrix, &mut pivots);
        pivots.truncate(self.dimension);
        (matrix, pivots)
    }

    pub(crate) fn product(self, matrix: &[f64], vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.dimension];
        self.add_product(matrix, vector, &mut product);
        product
    }
}
