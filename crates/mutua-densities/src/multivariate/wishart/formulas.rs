//! Formulas of Wishart matrices, written so that a large `df` does not cancel.
//!
//! By Bartlett's decomposition, row `i` of `d` brings a gamma variable of shape `(df − i) / 2`.

use mutua_numerics::special::{digamma_remainder, ln_ratio, ratio_divergence};
use mutua_numerics::{Matrix, Numbers, Real, Scalar, formula, outlined};

use crate::multivariate::comparison::Comparison;
use crate::multivariate::definite::{factor_of, if_definite, ln_determinant};
use crate::univariate::{gamma, prelude::solve_positive};

#[inline(always)]
fn shape<R: Real>(df: R, row: usize) -> R {
    (df - row as f64) * 0.5
}

/// `ln Γ_d(h) − d (h ln h − h)` for `h = df / 2`.
pub(in crate::multivariate) fn ln_normalizer<R: Real>(size: usize, df: R) -> R {
    outlined!(R, {
        let half = df * 0.5;
        let mut sum = (R::pi().ln() - half.ln() + 1.0) * (0.25 * (size * (size - 1)) as f64);
        for row in 0..size {
            let shape = shape(df, row);
            sum += gamma::ln_normalizer(shape) + shape * ln_ratio(shape, half);
        }
        sum
    })
}

/// The inverse Wishart kernel that goes with [`ln_normalizer`], at the point with this Cholesky factor.
pub(in crate::multivariate) fn inverse_kernel<R: Real>(parameters: &[R], point: &Matrix<R>) -> R {
    let (size, df) = (point.rows(), parameters[0]);
    let centre: Numbers<R> = parameters[1..].iter().map(|&entry| entry / df).collect();
    let divergence = Comparison::of_factors(factor_of(size, &centre), point, [&[], &[]]).divergence;
    (divergence * df + ln_determinant(point) * (size + 1) as f64) * -0.5
}

/// KL between Wishart distributions, from their `df` and the comparison of their scales.
pub(in crate::multivariate) fn kl<R: Real>(of_p: R, of_q: R, scales: &Comparison<R>) -> R {
    outlined!(R, {
        let mut sum = scales.shear * of_p * 0.5;
        for (row, &square) in scales.squares.iter().enumerate() {
            sum += gamma::kl([shape(of_p, row), R::one()], [shape(of_q, row), square])
                + ratio_divergence(square, R::one()) * (0.5 * row as f64);
        }
        sum
    })
}

/// `ln det E X − E ln det X`, which falls from infinity to 0 as the `surplus` of `df` over `d − 1` grows.
fn determinant_gap<R: Real>(size: usize, surplus: R) -> R {
    outlined!(R, {
        let mut sum = R::zero();
        for row in 0..size {
            let doubled_shape = surplus + (size - 1 - row) as f64;
            sum += (doubled_shape.recip() * row as f64).ln_1p()
                + digamma_remainder(doubled_shape * 0.5);
        }
        sum
    })
}

/// The entropy of a Wishart or inverse Wishart matrix `X`, given `E ln det X`.
pub(super) fn entropy<R: Real>(size: usize, df: R, mean_ln_determinant: R) -> R {
    ln_normalizer(size, df)
        + (mean_ln_determinant * (size + 1) as f64
            + df * determinant_gap(size, df - (size - 1) as f64))
            * 0.5
}

/// `E ln det X`, and then the upper triangle of `E X`.
pub(super) fn expectation<R: Real>(size: usize, df: R, scale: &[R]) -> Numbers<R> {
    let mut expectation: Numbers<R> = scale.iter().map(|&entry| entry * df).collect();
    expectation.insert(
        0,
        ln_determinant(&factor_of(size, &expectation))
            - determinant_gap(size, df - (size - 1) as f64),
    );
    expectation
}

/// The `df` and scale that have this [`expectation`].
pub(in crate::multivariate) fn from_expectation<R: Scalar>(
    size: usize,
    expectation: &[R],
) -> Option<Numbers<R>> {
    let mean = if_definite(size, expectation[1..].into())?;
    let gap = ln_determinant(&factor_of(size, &mean)) - expectation[0];
    let of_surplus = formula!([size: usize] |x| determinant_gap(*size, x[0]));
    let df = solve_positive(&of_surplus, gap)? + (size - 1) as f64;
    Some([df].into_iter().chain(mean.iter().map(|&entry| entry / df)).collect())
}
