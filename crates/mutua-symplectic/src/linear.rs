//! Linear algebra: elimination for any scalar, and ranks and subspaces for `f64`.

use mutua_core::{Error, Result};
use mutua_numerics::{Mask, Matrix, Real};
use nalgebra::DMatrix;

/// Singular values below this fraction of the largest count as zero.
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

/// The part of a singular value decomposition that is not negligible.
pub(crate) struct Decomposition {
    /// An orthonormal basis of the image, as columns.
    pub(crate) image: DMatrix<f64>,
    pub(crate) pseudo_inverse: DMatrix<f64>,
}

impl Decomposition {
    pub(crate) fn new(matrix: DMatrix<f64>) -> Result<Self> {
        let (rows, columns) = matrix.shape();
        if matrix.iter().all(|&entry| entry == 0.0) {
            let (image, pseudo_inverse) = (DMatrix::zeros(rows, 0), DMatrix::zeros(columns, rows));
            return Ok(Self { image, pseudo_inverse });
        }
        let failed = || Error::NotConverged("a singular value decomposition".into());
        let svd = matrix.try_svd(true, true, f64::EPSILON, 1000 * rows).ok_or_else(failed)?;
        let threshold = NEGLIGIBLE * svd.singular_values[0];
        let image = svd.u.as_ref().ok_or_else(failed)?.columns(0, svd.rank(threshold)).into_owned();
        Ok(Self { image, pseudo_inverse: svd.pseudo_inverse(threshold).map_err(|_| failed())? })
    }
}

/// The rank of a matrix of finite numbers.
pub(crate) fn rank(matrix: &Matrix) -> Result<usize> {
    Ok(Decomposition::new(dense(matrix))?.image.ncols())
}
