//! A checked positive-definite parameter, and formulas of symmetric matrices by their upper triangle.

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Numbers, Real, Scalar, outlined};

use super::checks;
use crate::triangular::factorise;

/// How far two mirrored entries may differ, as correlations. Single precision stays within it.
const ASYMMETRY: f64 = 1e-6;
/// From a condition number of 1e15 on, rounding the entries could have made a singular matrix into
/// this one. This is the error of its factor there.
pub(crate) const SINGULAR_ROUNDING: f64 = 4e15 * f64::EPSILON;

/// A symmetric positive-definite matrix, with its Cholesky factor.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Definite {
    triangle: Numbers,
    factor: Matrix,
    /// See [`factorise`].
    rounding: f64,
}

impl Definite {
    pub(super) fn from_rows(name: &str, rows: &[impl AsRef<[f64]>]) -> Result<Self> {
        let size = rows.len();
        checks::dimension(name, size, 1)?;
        if let Some(i) = rows.iter().position(|row| row.as_ref().len() != size) {
            return Err(Error::InvalidInput(format!(
                "`{name}` must be square, but has {size} rows, and {} entries in row {}",
                rows[i].as_ref().len(),
                i + 1
            )));
        }
        Self::from_triangle(name, size, &symmetrised(name, size, &|i, j| rows[i].as_ref()[j])?)
    }

    pub(super) fn identity(name: &str, size: usize) -> Result<Self> {
        checks::dimension(name, size, 1)?;
        let triangle: Vec<f64> = positions(size).map(|(i, j)| f64::from(i == j)).collect();
        Self::from_triangle(name, size, &triangle)
    }

    pub(super) fn from_triangle(name: &str, size: usize, triangle: &[f64]) -> Result<Self> {
        checks::dimension(name, size, 1)?;
        if triangle.len() != size * (size + 1) / 2 {
            return Err(Error::InvalidInput(format!(
                "{} numbers are not the upper triangle of a {size} × {size} `{name}`",
                triangle.len()
            )));
        }
        for ((i, j), &entry) in positions(size).zip(triangle) {
            check_entry(name, (i, j), entry)?;
        }
        let (factor, rounding) = factorise(size, triangle);
        if rounding < SINGULAR_ROUNDING {
            return Ok(Self { triangle: triangle.into(), factor, rounding });
        }
        Err(Error::InvalidInput(format!(
            "`{name}` must be positive definite, but is singular or indefinite"
        )))
    }

    /// Checks that the vector called `other` is finite, and has the size of this matrix called `name`.
    pub(super) fn check_vector(&self, name: &str, other: &str, vector: &[f64]) -> Result<()> {
        let (entries, size) = (vector.len(), self.size());
        if entries != size {
            return Err(Error::InvalidInput(format!(
                "the dimensions differ: `{other}` has {entries} entries, but `{name}` is {size} × {size}"
            )));
        }
        checks::each(other, vector, "finite", f64::is_finite)
    }

    pub(super) fn size(&self) -> usize {
        self.factor.rows()
    }

    pub(super) fn triangle(&self) -> &[f64] {
        &self.triangle
    }

    pub(super) fn matrix(&self) -> Matrix {
        Matrix::from_upper_triangle(self.size(), &self.triangle)
    }

    /// The lower-triangular `L` with `L Lᵀ` equal to the matrix.
    pub(super) fn factor(&self) -> &Matrix {
        &self.factor
    }

    pub(super) fn rounding(&self) -> f64 {
        self.rounding
    }
}

#[inline]
fn check_entry(name: &str, (i, j): (usize, usize), entry: f64) -> Result<()> {
    if entry.is_finite() && (i != j || entry > 0.0) {
        return Ok(());
    }
    let requirement =
        if i == j { "positive and finite, in a positive definite matrix" } else { "finite" };
    Err(Error::invalid_parameter(format!("{name}_{}_{}", i + 1, j + 1), requirement, entry))
}

/// The upper triangle of the mean of a square matrix and its transpose.
pub(crate) fn symmetrised(
    name: &str,
    size: usize,
    entry: &impl Fn(usize, usize) -> f64,
) -> Result<Numbers> {
    for i in 0..size {
        (0..size).try_for_each(|j| check_entry(name, (i, j), entry(i, j)))?;
    }
    let mean_entry = |(i, j): (usize, usize)| {
        let (upper, lower) = (entry(i, j), entry(j, i));
        if upper == lower
            || (upper - lower).abs() <= ASYMMETRY * entry(i, i).sqrt() * entry(j, j).sqrt()
        {
            return Ok(upper.midpoint(lower));
        }
        let (i, j) = (i + 1, j + 1);
        Err(Error::InvalidInput(format!(
            "`{name}` must be symmetric, but `{name}_{i}_{j}` is {upper:?} and `{name}_{j}_{i}` is {lower:?}"
        )))
    };
    positions(size).map(mean_entry).collect()
}

/// The row and column of each entry of an upper triangle.
pub(crate) fn positions(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |i| (i..size).map(move |j| (i, j)))
}

/// The Cholesky factor of the matrix with this upper triangle.
pub(super) fn factor_of<R: Real>(size: usize, triangle: &[R]) -> Matrix<R> {
    Matrix::from_upper_triangle(size, triangle).into_cholesky()
}

/// The logarithm of the determinant of the matrix with this Cholesky factor.
#[inline(always)]
pub(super) fn ln_determinant<R: Real>(factor: &Matrix<R>) -> R {
    factor.ln_diagonal_product() * 2.0
}

/// `(a − b)ᵀ Σ⁻¹ (a − b)`, for the `Σ` with this Cholesky factor.
pub(super) fn squared_distance<R: Real>(factor: &Matrix<R>, a: &[R], b: &[R]) -> R {
    outlined!(R, {
        let (mut whitened, mut sum) = (Numbers::<R>::with_capacity(a.len()), R::zero());
        for i in 0..a.len() {
            let mut rest = a[i] - b[i];
            for (&entry, &solved) in factor.row(i).iter().zip(&whitened) {
                rest = (-entry).mul_add(solved, rest);
            }
            rest = rest / factor[(i, i)];
            sum = rest.mul_add(rest, sum);
            whitened.push(rest);
        }
        sum
    })
}

/// The inverse of the matrix with this upper triangle.
pub(super) fn inverse_of<R: Real>(size: usize, triangle: &[R]) -> Matrix<R> {
    Matrix::from_upper_triangle(size, triangle).positive_definite_inverse()
}

/// `matrix · vector`.
pub(super) fn applied<R: Real>(matrix: &Matrix<R>, vector: &[R]) -> Numbers<R> {
    matrix.times(&Matrix::from_column(vector)).entries().into()
}

/// The upper triangle of `matrix + weight · vector vectorᵀ`.
pub(super) fn plus_outer<R: Real>(triangle: &[R], weight: R, vector: &[R]) -> Numbers<R> {
    let entries = positions(vector.len()).zip(triangle);
    entries.map(|((i, j), &entry)| entry + weight * vector[i] * vector[j]).collect()
}

/// The coefficients that `−½ tr(A X)` gives the upper triangle of `X`, from that of `A`.
pub(super) fn to_coefficients<R: Real>(
    size: usize,
    triangle: impl IntoIterator<Item = R>,
) -> Numbers<R> {
    positions(size)
        .zip(triangle)
        .map(|((i, j), entry)| entry * if i == j { -0.5 } else { -1.0 })
        .collect()
}

/// The inverse of [`to_coefficients`].
pub(super) fn from_coefficients<R: Real>(size: usize, coefficients: &[R]) -> Numbers<R> {
    let entries = positions(size).zip(coefficients);
    entries.map(|((i, j), &entry)| entry * if i == j { -2.0 } else { -1.0 }).collect()
}

/// The same upper triangle, if its matrix is positive definite.
pub(super) fn if_definite<R: Scalar>(size: usize, triangle: Numbers<R>) -> Option<Numbers<R>> {
    let factor = factor_of(size, &triangle);
    (0..size)
        .all(|i| factor[(i, i)].above(0.0) && factor[(i, i)].below(f64::INFINITY))
        .then_some(triangle)
}
