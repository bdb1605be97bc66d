//! Lower-triangular matrices of any [`Real`], as Cholesky factors are. Sizes that do not fit panic.

use mutua_numerics::{Matrix, Real, dot, outlined};

/// `left⁻¹ · right`, in a third of the work that a full `right` would take.
pub fn solve_triangular<R: Real>(left: &Matrix<R>, mut right: Matrix<R>) -> Matrix<R> {
    let mut row = vec![R::zero(); left.rows()];
    outlined!(R, {
        for i in 0..left.rows() {
            row[..i + 1].copy_from_slice(&right.row(i)[..i + 1]);
            for k in 0..i {
                let factor = -left[(i, k)];
                for (entry, &solved) in row.iter_mut().zip(&right.row(k)[..k + 1]) {
                    *entry = factor.mul_add(solved, *entry);
                }
            }
            let inverse = left[(i, i)].recip();
            for j in 0..i + 1 {
                right[(i, j)] = row[j] * inverse;
            }
        }
    });
    right
}

/// `Δ = A − B` for two close Cholesky factors, without that subtraction's cancellation. It solves
/// `Δ Aᵀ + B Δᵀ = A Aᵀ − B Bᵀ`, whose upper triangle, row by row, is `change`.
pub fn factor_difference<R: Real>([a, b]: [&Matrix<R>; 2], change: &[R]) -> Matrix<R> {
    let mut difference = Matrix::from_upper_triangle(a.rows(), change);
    outlined!(R, {
        for i in 0..a.rows() {
            for j in 0..i + 1 {
                let known =
                    dot(&difference.row(i)[..j], a.row(j)) + dot(&difference.row(j)[..j], b.row(i));
                let rest = difference[(i, j)] - known;
                difference[(i, j)] = if i == j {
                    rest / (a[(j, j)] + b[(j, j)])
                } else {
                    (rest - b[(i, j)] * difference[(j, j)]) / a[(j, j)]
                };
            }
            for j in i + 1..a.rows() {
                difference[(i, j)] = R::zero();
            }
        }
    });
    difference
}
