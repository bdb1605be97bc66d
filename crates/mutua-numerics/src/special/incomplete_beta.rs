//! The regularised incomplete beta function and its inverse.

use std::f64::consts::TAU;

use super::shares::{
    LARGE_SHAPE, LnShares, continued_fraction, invert, series_between, tail_integral,
};
use super::{
    Shares, exp_remainder, ln_1p_remainder_given, ln_beta, ln_ratio, normal_quantile,
    stirling_remainder,
};
use crate::DoubleDouble;

/// `Iₓ(a, b)` and its complement: the shares of the beta distribution at `x` in [0, 1].
///
/// Each has a relative error below `2e-14 (5 + |ln share|)`, and the work is bounded, for all shapes.
pub fn beta_shares(a: f64, b: f64, x: f64) -> Shares {
    ln_shares(a, b, x, 1.0 - x).shares()
}

/// [`beta_shares`] at the point whose odds `x / (1 − x)` are these, which may be closer to 1 than
/// `f64` can be.
pub fn beta_shares_at_odds(a: f64, b: f64, odds: f64) -> Shares {
    at_odds(a, b, odds).shares()
}

/// The inverse of [`beta_shares`] in `x`.
pub fn beta_quantile(a: f64, b: f64, shares: Shares) -> f64 {
    point(beta_quantile_odds(a, b, shares))
}

/// The inverse of [`beta_shares_at_odds`].
pub fn beta_quantile_odds(a: f64, b: f64, shares: Shares) -> f64 {
    // The logit is roughly normal.
    let spread = (1.0 / a.max(1.0) + 1.0 / b.max(1.0)).sqrt();
    invert(shares, a / b * (normal_quantile(shares) * spread).exp(), |odds| at_odds(a, b, odds))
}

fn point(odds: f64) -> f64 {
    if odds < 1.0 { odds / (1.0 + odds) } else { 1.0 - 1.0 / (1.0 + odds) }
}

fn at_odds(a: f64, b: f64, odds: f64) -> LnShares {
    ln_shares(a, b, point(odds), 1.0 / (1.0 + odds))
}

/// `y` is `1 − x`, and the smaller of the two counts as exact.
fn ln_shares(a: f64, b: f64, x: f64, y: f64) -> LnShares {
    let excess = excess(a, b, x, y);
    if a.min(b) >= LARGE_SHAPE {
        let (total, sign) = (a + b, if excess < 0.0 { -1.0 } else { 1.0 });
        let bend = |s: f64| {
            total * (y * exp_remainder(-sign * x * s) + x * exp_remainder(sign * y * s)).ln_1p()
        };
        let ratio = tail_integral(excess.abs(), total * x * y, bend);
        let tail = LnShares::from_ratio(ln_density(a, b, x, y), ratio);
        return if excess < 0.0 { tail } else { tail.reversed() };
    }
    if excess <= y - x { lower_side(a, b, x, y) } else { lower_side(b, a, y, x).reversed() }
}

/// `(a + b) x − a`, without its cancellation.
fn excess(a: f64, b: f64, x: f64, y: f64) -> f64 {
    let total = DoubleDouble::sum(a, b);
    let from = |shape: f64, x: f64| total.high.mul_add(x, -shape) + total.low * x;
    if x <= y { from(a, x) } else { -from(b, y) }
}

/// `ln (xᵃ yᵇ / B(a, b))`, the density of the logit.
fn ln_density(a: f64, b: f64, x: f64, y: f64) -> f64 {
    let (total, excess) = (a + b, excess(a, b, x, y));
    let fall = |shape: f64, x: f64, excess: f64| {
        shape * ln_1p_remainder_given(excess / shape, ln_ratio(x, shape / total))
    };
    0.5 * (a.min(b) / TAU * (a.max(b) / total)).ln() + stirling_remainder(total)
        - (stirling_remainder(a) + stirling_remainder(b))
        - (fall(a, x, excess) + fall(b, y, -excess))
}

/// For `x` up to `(a + 1) / (a + b + 2)`.
fn lower_side(a: f64, b: f64, x: f64, y: f64) -> LnShares {
    let mut found = by_fraction(a, b, x, y);
    if found.below > -0.1 && a < 1.0 {
        let (turn, rest) = ((a + 1.0) / (a + b + 2.0), (b + 1.0) / (a + b + 2.0));
        let between = series_between(a, x, turn, |n| (n - b) * turn / n) * (-ln_beta(a, b)).exp();
        found.above = (by_fraction(b, a, rest, turn).below.exp() + between).ln();
    }
    found
}

/// The even part of the usual continued fraction, as DiDonato and Morris arrange it, so that
/// nothing cancels when `x` is near 1.
fn by_fraction(a: f64, b: f64, x: f64, y: f64) -> LnShares {
    let lead = 1.0 - excess(a, b, x, y);
    let fraction = continued_fraction(lead * (a / (a + 1.0)), |n| {
        let (odd, falling) = (a + (2.0 * n - 1.0), n * ((b - n) * x));
        let numerator = (a + (n - 1.0)) / odd * ((a + b + (n - 1.0)) * x / odd) * falling;
        (numerator, n + falling / odd + (a + n) / (odd + 2.0) * (lead + n * (1.0 + y)))
    });
    LnShares::from_ratio(ln_density(a, b, x, y), fraction.recip())
}
