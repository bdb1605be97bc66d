//! One positive-definite matrix measured against another: what every matrix family's KL is made of.

use mutua_core::{Estimate, Method};
use mutua_numerics::special::{ln_1p_remainder, ratio_divergence};
use mutua_numerics::{Matrix, Numbers, Real, Tracked, dot, outlined};

use super::definite::{Definite, factor_of, squared_distance};
use crate::triangular::{are_close, factor_difference, solve_triangular};

/// The triangular `C = B⁻¹ A`, where `A` and `B` are the Cholesky factors of a top and a bottom matrix.
pub(super) struct Comparison<R> {
    /// Each `Cᵢᵢ²`.
    pub(super) squares: Numbers<R>,
    /// `Σ Cᵢⱼ²` below the diagonal.
    pub(super) shear: R,
    /// `tr M − ln det M − d`, where `M = C Cᵀ`.
    pub(super) divergence: R,
    /// The squared distance between two points, in the metric of the bottom matrix's inverse.
    pub(super) distance: R,
}

impl<R: Real> Comparison<R> {
    /// From the upper triangles of the two matrices, and two points that may be empty.
    pub(super) fn new(size: usize, top: &[R], bottom: &[R], [a, b]: [&[R]; 2]) -> Self {
        Self::of_factors(factor_of(size, top), &factor_of(size, bottom), [a, b])
    }

    /// The same from the matrices' Cholesky factors.
    pub(super) fn of_factors(top: Matrix<R>, bottom: &Matrix<R>, [a, b]: [&[R]; 2]) -> Self {
        let (size, ratio) = (bottom.rows(), solve_triangular(bottom, top));
        outlined!(R, {
            let (mut squares, mut stretch, shear) = (Numbers::new(), R::zero(), shear(&ratio));
            for i in 0..size {
                squares.push(ratio[(i, i)].square());
                stretch += ratio_divergence(squares[i], R::one());
            }
            let distance = squared_distance(bottom, a, b);
            Self { squares, shear, divergence: stretch + shear, distance }
        })
    }
}

impl Comparison<Tracked> {
    /// The same in plain `f64`, with errors estimated from the matrices' condition. A running bound
    /// would grow exponentially with their size.
    pub(super) fn quick(top: &Definite, bottom: &Definite, [a, b]: [&[f64]; 2]) -> Self {
        let (size, rounding) = (top.size(), top.rounding() + bottom.rounding());
        let (high, low) = (top.factor(), bottom.factor());
        let close = are_close(high, low);
        let difference = if close {
            let change: Numbers =
                top.triangle().iter().zip(bottom.triangle()).map(|(a, b)| a - b).collect();
            factor_difference([high, low], &change)
        } else {
            Matrix::from_fn(size, size, |i, j| high[(i, j)] - low[(i, j)])
        };
        let gap = solve_triangular(low, difference);
        let gap_size = gap.dot(&gap).sqrt();
        let gap_error =
            rounding * (gap_size + if close { gap_size * (1.0 + gap_size) } else { 1.0 });

        let square = |i| (high[(i, i)] / low[(i, i)]).powi(2);
        let stretch = |i| match gap[(i, i)] {
            gap if close => gap * gap + 2.0 * ln_1p_remainder(gap),
            _ => ratio_divergence(square(i), 1.0),
        };
        let shear = shear(&gap);
        let divergence = (0..size).map(stretch).sum::<f64>() + shear;
        let distance = squared_distance(low, a, b);
        // The last term allows for squares that underflow.
        let tracked = |value, error| Tracked { value, error: error + f64::MIN_POSITIVE };
        Self {
            squares: (0..size).map(|i| tracked(square(i), 2.0 * rounding * square(i))).collect(),
            shear: tracked(shear, gap_error * (2.0 * shear.sqrt() + gap_error)),
            divergence: tracked(
                divergence,
                gap_error * (4.0 * gap_size + 2.0 * gap_error) + rounding * divergence,
            ),
            distance: tracked(distance, 2.0 * bottom.rounding() * distance),
        }
    }
}

#[inline(always)]
fn shear<R: Real>(triangular: &Matrix<R>) -> R {
    let mut sum = R::zero();
    for i in 1..triangular.rows() {
        let row = &triangular.row(i)[..i];
        sum += dot(row, row);
    }
    sum
}

/// A divergence from a [quick](Comparison::quick) comparison, unless it overflowed.
pub(super) fn estimate(Tracked { value, error }: Tracked) -> Option<Estimate> {
    (value + error).is_finite().then_some(Estimate { value, error, method: Method::ClosedForm })
}
