//! Lower-triangular matrices of any [`Real`], as Cholesky factors are. Sizes that do not fit panic.

use mutua_numerics::{Matrix, Real, add_multiple, dot, outlined};
use smallvec::SmallVec;

/// The Cholesky factor `L` of the matrix with this upper `triangle`, and an estimate of `‖L⁻¹ δL‖`
/// for its rounding error `δL`, which also covers a solve with it. That is NaN if it is indefinite.
pub fn factorise<R: Real>(size: usize, triangle: &[R]) -> (Matrix<R>, R) {
    outlined!(R, {
        let factor = Matrix::from_upper_triangle(size, triangle).into_cholesky();
        // The backward error is a few units in each entry of the correlation matrix, and the trace
        // of the inverse of that is a condition number that ignores units.
        let mut room = SmallVec::<[R; 32]>::from_elem(R::zero(), 2 * size);
        let (pivots, column) = room.split_at_mut(size);
        for (i, pivot) in pivots.iter_mut().enumerate() {
            *pivot = -factor[(i, i)].recip();
        }
        let (mut trace, mut diagonal) = (R::zero(), 0);
        for j in 0..size {
            column[j] = triangle[diagonal].sqrt() * pivots[j];
            for i in j + 1..size {
                column[i] = dot(&factor.row(i)[j..i], &column[j..i]) * pivots[i];
            }
            (trace, diagonal) = (trace + dot(&column[j..], &column[j..]), diagonal + size - j);
        }
        (factor, trace * (4.0 * f64::EPSILON))
    })
}

/// Whether two Cholesky factors are close enough for [`factor_difference`].
#[inline(always)]
pub fn are_close<R: Real>(a: &Matrix<R>, b: &Matrix<R>) -> R::Mask {
    let mut close = R::zero().is_zero();
    for i in 0..a.rows() {
        close = close & (a[(i, i)] - b[(i, i)]).abs().less(b[(i, i)] * 0.1);
    }
    close
}

/// `left⁻¹ · right`, in a third of the work that a full `right` would take. `right` must be zero
/// above its diagonal.
pub fn solve_triangular<R: Real>(left: &Matrix<R>, mut right: Matrix<R>) -> Matrix<R> {
    // A few entries of a row are found together, so that their sums stay in registers.
    const AT_ONCE: usize = 4;
    let size = left.rows();
    outlined!(R, {
        for i in 0..size {
            let (factors, inverse) = (&left.row(i)[..i], left[(i, i)].recip());
            let whole = (i + 1).next_multiple_of(AT_ONCE).min(size - size % AT_ONCE);
            for first in (0..whole).step_by(AT_ONCE) {
                let mut sums = [R::zero(); AT_ONCE];
                sums.copy_from_slice(&right.row(i)[first..first + AT_ONCE]);
                let solved = right.entries()[first * size..].chunks_exact(size);
                for (&factor, row) in factors[first..].iter().zip(solved) {
                    add_multiple(&mut sums, -factor, &row[first..first + AT_ONCE]);
                }
                for (j, sum) in (first..i + 1).zip(sums) {
                    right[(i, j)] = sum * inverse;
                }
            }
            for j in whole..i + 1 {
                let mut sum = right[(i, j)];
                for (k, &factor) in factors.iter().enumerate().skip(j) {
                    sum = (-factor).mul_add(right[(k, j)], sum);
                }
                right[(i, j)] = sum * inverse;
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
