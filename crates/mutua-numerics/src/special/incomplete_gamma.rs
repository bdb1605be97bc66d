//! The regularised incomplete gamma function and its inverse.

use std::f64::consts::TAU;

use super::shares::{
    LARGE_SHAPE, LnShares, MAX_TERMS, continued_fraction, invert, series_between, tail_integral,
};
use super::{
    Shares, exp_remainder, ln_gamma, mass_divergence, normal_quantile, stirling_remainder,
};

/// `P(shape, x)` and `Q(shape, x)`: the shares of the gamma distribution of rate 1 at `x ≥ 0`.
///
/// Each has a relative error below `2e-14 (5 + |ln share|)`, and the work is bounded, for every shape.
///
/// ```
/// // The tail of χ² with 2 degrees of freedom at 1000.
/// let tail = mutua_numerics::special::gamma_shares(1.0, 500.0).above;
/// assert!((tail / (-500_f64).exp() - 1.0).abs() < 1e-12);
/// ```
pub fn gamma_shares(shape: f64, x: f64) -> Shares {
    if x == f64::INFINITY { Shares::from_above(0.0) } else { ln_shares(shape, x).shares() }
}

/// The inverse of [`gamma_shares`] in `x`.
pub fn gamma_quantile(shape: f64, shares: Shares) -> f64 {
    // Wilson and Hilferty's cube, or the first term of the series, which is a lower bound.
    let cube = (1.0 - 1.0 / (9.0 * shape) + normal_quantile(shares) / (3.0 * shape.sqrt())).powi(3);
    let bound = ((shares.reversed().ln_above() + ln_gamma(shape + 1.0)) / shape).exp();
    invert(shares, bound.max(shape * cube), |x| ln_shares(shape, x))
}

fn ln_shares(a: f64, x: f64) -> LnShares {
    let density = 0.5 * (a / TAU).ln() - stirling_remainder(a) - mass_divergence(a, x, x - a);
    if a >= LARGE_SHAPE && (x - a).abs() < 0.5 * a {
        let sign = if x < a { -1.0 } else { 1.0 };
        let ratio = tail_integral((x - a).abs(), x, |s| x * exp_remainder(sign * s));
        let tail = LnShares::from_ratio(density, ratio);
        return if x < a { tail } else { tail.reversed() };
    }
    let turn = a + 1.0;
    if x >= turn {
        let fraction = continued_fraction(x - a + 1.0, |n| (n * (a - n), x - a + 2.0 * n + 1.0));
        return LnShares::from_ratio(density, fraction.recip()).reversed();
    }
    let (mut term, mut sum) = (1.0, 1.0);
    for n in 1..MAX_TERMS {
        term *= x / (a + f64::from(n));
        sum += term;
        if term < 1e-17 * sum {
            break;
        }
    }
    let mut found = LnShares::from_ratio(density, sum / a);
    if found.below > -0.1 {
        let between = series_between(a, x, turn, |n| -turn / n) * (-ln_gamma(a)).exp();
        found.above = (ln_shares(a, turn).above.exp() + between).ln();
    }
    found
}

/// The probability that χ² with `df` degrees of freedom exceeds `statistic`.
pub fn chi_squared_tail(df: f64, statistic: f64) -> f64 {
    /// Up to here a whole `df` has a sum that is quicker than the general method, and that cannot
    /// underflow.
    const MAX_SUMMED: [f64; 2] = [64.0, 1200.0];
    let (whole, x) = (df as u32, 0.5 * statistic);
    if !(f64::from(whole) == df
        && (1.0..=MAX_SUMMED[0]).contains(&df)
        && (0.0..MAX_SUMMED[1]).contains(&statistic))
    {
        return gamma_shares(0.5 * df, x).above;
    }
    let (mut sum, mut term, first) = match whole % 2 {
        0 => (0.0, (-x).exp(), 1.0),
        _ => {
            (pxfm::f_erfc(x.sqrt()), (-x).exp() * x.sqrt() * std::f64::consts::FRAC_2_SQRT_PI, 1.5)
        }
    };
    for k in 0..whole / 2 {
        sum += term;
        term *= x / (first + f64::from(k));
    }
    sum.min(1.0)
}
