//! Small dense matrices of any [`Real`].

use std::ops::{Index, IndexMut};

use crate::{Real, add_multiple, dot, outlined};

/// A row-major matrix for formulas that must be differentiated, vectorised or run in extended
/// precision, which the scalar traits of matrix libraries do not allow.
///
/// Sizes that do not fit each other are a bug in the caller, and panic.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix<R = f64> {
    rows: usize,
    columns: usize,
    entries: Vec<R>,
}

impl<R: Real> Matrix<R> {
    /// All zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |_, _| R::zero())
    }

    /// The identity.
    pub fn identity(size: usize) -> Self {
        Self::from_fn(size, size, |i, j| R::constant(f64::from(i == j)))
    }

    /// The matrix whose entry in row `i` and column `j` is `entry(i, j)`.
    #[inline(always)]
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> R) -> Self {
        let mut entries = Vec::with_capacity(rows * columns);
        for i in 0..rows {
            for j in 0..columns {
                entries.push(entry(i, j));
            }
        }
        Self { rows, columns, entries }
    }

    /// A single column.
    pub fn from_column(entries: &[R]) -> Self {
        Self { rows: entries.len(), columns: 1, entries: entries.to_vec() }
    }

    /// The symmetric matrix with this upper triangle, given row by row.
    pub fn from_upper_triangle(size: usize, triangle: &[R]) -> Self {
        outlined!(R, {
            let mut entries = Vec::with_capacity(size * size);
            let mut rest = triangle;
            for i in 0..size {
                for j in 0..i {
                    entries.push(entries[j * size + i]);
                }
                entries.extend_from_slice(&rest[..size - i]);
                rest = &rest[size - i..];
            }
            Self { rows: size, columns: size, entries }
        })
    }

    /// The upper triangle, row by row.
    pub fn upper_triangle(&self) -> impl Iterator<Item = R> {
        (0..self.rows).flat_map(|i| self.row(i)[i..].iter().copied())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &[R] {
        &self.entries[i * self.columns..(i + 1) * self.columns]
    }

    /// All entries, row by row.
    pub fn entries(&self) -> &[R] {
        &self.entries
    }

    /// The transpose.
    pub fn transpose(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self[(j, i)])
    }

    /// The product `self · other`.
    pub fn times(&self, other: &Self) -> Self {
        assert_eq!(self.columns, other.rows, "the factors do not fit");
        let mut product = Self::zeros(self.rows, other.columns);
        outlined!(R, {
            for (i, target) in product.entries.chunks_mut(other.columns.max(1)).enumerate() {
                for k in 0..self.columns {
                    add_multiple(target, self[(i, k)], other.row(k));
                }
            }
        });
        product
    }

    /// The lower-triangular `L` with `L Lᵀ = self`, from the lower triangle of `self`.
    ///
    /// Where `self` is not positive definite, a diagonal entry of `L` is zero or NaN.
    pub fn cholesky(&self) -> Self {
        self.clone().into_cholesky()
    }

    /// The same, in the place of `self`.
    pub fn into_cholesky(mut self) -> Self {
        outlined!(R, {
            // The entries of a column do not wait for each other's divisions, as those of a row do.
            for j in 0..self.rows {
                let (done, rest) = self.entries.split_at_mut((j + 1) * self.columns);
                let (own, pivot) = done[j * self.columns..].split_at_mut(j);
                let diagonal = (pivot[0] - dot(own, own)).sqrt();
                pivot.fill(R::zero());
                pivot[0] = diagonal;
                for row in rest.chunks_exact_mut(self.columns) {
                    row[j] = (row[j] - dot(&row[..j], own)) / diagonal;
                }
            }
        });
        self
    }

    /// `self⁻¹ · right`, for lower-triangular `self`.
    pub fn solve_lower(&self, mut right: Self) -> Self {
        assert_eq!(self.rows, right.rows, "the system does not fit");
        let width = right.columns;
        outlined!(R, {
            for i in 0..self.rows {
                let (solved, rest) = right.entries.split_at_mut(i * width);
                for k in 0..i {
                    add_multiple(
                        &mut rest[..width],
                        -self[(i, k)],
                        &solved[k * width..(k + 1) * width],
                    );
                }
                for entry in &mut rest[..width] {
                    *entry = *entry / self[(i, i)];
                }
            }
        });
        right
    }

    /// The inverse of a positive-definite matrix.
    pub fn positive_definite_inverse(&self) -> Self {
        let whitening = self.cholesky().solve_lower(Self::identity(self.rows));
        whitening.transpose().times(&whitening)
    }

    /// `Σ ln selfᵢᵢ`: the logarithm of a triangular matrix's determinant.
    pub fn ln_diagonal_product(&self) -> R {
        outlined!(R, {
            let mut sum = R::zero();
            for i in 0..self.rows {
                sum += self[(i, i)].ln();
            }
            sum
        })
    }

    /// The sum of the products of matching entries, `tr(selfᵀ other)`.
    pub fn dot(&self, other: &Self) -> R {
        assert_eq!(
            (self.rows, self.columns),
            (other.rows, other.columns),
            "the matrices do not fit"
        );
        outlined!(R, dot(&self.entries, &other.entries))
    }
}

impl<R> Index<(usize, usize)> for Matrix<R> {
    type Output = R;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &R {
        &self.entries[row * self.columns + column]
    }
}

impl<R> IndexMut<(usize, usize)> for Matrix<R> {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut R {
        &mut self.entries[row * self.columns + column]
    }
}
