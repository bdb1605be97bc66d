//! Linear algebra: elimination for any scalar, and ranks and subspaces for `f64`.

use mutua_numerics::{Mask, Matrix, Real};
use nalgebra::{DMatrix, DVector};

use crate::check::largest;

/// Columns whose residual is below this fraction of the largest entry count as zero.
const NEGLIGIBLE: f64 = 1e-10;

/// `matrix⁻¹ · right`, not finite where the matrix is singular. Rows are exchanged by selection, so
/// that a recorded solve pivots anew at each point.
pub(crate) fn solve<R: Real>(matrix: &Matrix<R>, right: &Matrix<R>) -> Matrix<R> {
    let size = matrix.rows();
    let mut rows: Vec<_> = (0..size).map(|i| [matrix.row(i), right.row(i)].concat()).collect();
    for k in 0..size {
        let (pivot, below) = rows[k..].split_first_mut().expect("k is below the size");
        for row in below.iter_mut().filter(|row| !row[k].is_zero().all()) {
            let vacant = pivot[k].is_zero();
            let exchange = vacant | pivot[k].abs().less(row[k].abs());
            for (upper, lower) in pivot.iter_mut().zip(row).skip(k) {
                (*upper, *lower) =
                    (R::select(exchange, *lower, *upper), R::select(exchange, *upper, *lower));
            }
        }
        for row in below {
            let factor = row[k] / pivot[k];
            for (entry, &above) in row.iter_mut().zip(&*pivot).skip(k + 1) {
                *entry -= factor * above;
            }
        }
    }
    let mut solution = right.clone();
    for j in 0..right.columns() {
        for i in (0..size).rev() {
            let rest = (i + 1..size)
                .fold(rows[i][size + j], |rest, k| rest - rows[i][k] * solution[(k, j)]);
            solution[(i, j)] = rest / rows[i][i];
        }
    }
    solution
}

pub(crate) fn solve_vector<R: Real>(matrix: &Matrix<R>, right: &[R]) -> Vec<R> {
    solve(matrix, &Matrix::from_column(right)).entries().to_vec()
}

pub(crate) fn dense(matrix: &Matrix) -> DMatrix<f64> {
    DMatrix::from_row_slice(matrix.rows(), matrix.columns(), matrix.entries())
}

/// An orthonormal basis, as columns, of the image of a matrix of finite numbers.
///
/// It is Gram–Schmidt with column pivoting, which stops when the residual is negligible. nalgebra's
/// singular vectors can be far off for a matrix that lacks full rank, which is the usual case here.
pub(crate) fn image(matrix: DMatrix<f64>) -> DMatrix<f64> {
    let (rows, scale) = (matrix.nrows(), largest(matrix.as_slice()));
    if scale == 0.0 {
        return DMatrix::zeros(rows, 0);
    }
    let (mut rest, mut basis) = (matrix / scale, DMatrix::zeros(rows, 0));
    while basis.ncols() < rows {
        let lengths = rest.column_iter().map(|column| column.norm()).enumerate();
        let longest = lengths.max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((pivot, length)) = longest.filter(|found| found.1 > NEGLIGIBLE) else { break };
        // A short column is mostly rounding along the earlier ones, so they are taken out again.
        let mut axis = rest.columns(pivot, 1) / length;
        axis -= &basis * (basis.transpose() * &axis);
        axis /= axis.norm();
        rest -= &axis * (axis.transpose() * &rest);
        basis.extend(axis.column_iter().map(|column| column.into_owned()));
    }
    basis
}

pub(crate) fn rank(matrix: &Matrix) -> usize {
    image(dense(matrix)).ncols()
}

/// The shortest `x` that brings `matrix · x` nearest to `right`; NaN if the rank is in doubt.
pub(crate) fn least_squares(matrix: &DMatrix<f64>, right: &DVector<f64>) -> DVector<f64> {
    let rows = image(matrix.transpose());
    let restricted = matrix * &rows;
    let onto = image(restricted.clone()).transpose();
    if onto.nrows() < rows.ncols() {
        return DVector::from_element(matrix.ncols(), f64::NAN);
    }
    let square = &onto * restricted;
    let square = Matrix::from_fn(rows.ncols(), rows.ncols(), |i, j| square[(i, j)]);
    rows * DVector::from_vec(solve_vector(&square, (onto * right).as_slice()))
}
