//! The standard normal distribution function.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::Shares;

/// `Φ(z)` and `1 − Φ(z)`, each with a relative error below `2e-16 (2 + z²)`.
pub fn normal_shares(z: f64) -> Shares {
    let tail = Shares::from_above(0.5 * pxfm::f_erfc(z.abs() * FRAC_1_SQRT_2));
    if z < 0.0 { tail.reversed() } else { tail }
}

/// The inverse of [`normal_shares`].
pub fn normal_quantile(shares: Shares) -> f64 {
    let size = SQRT_2 * pxfm::f_erfcinv(2.0 * shares.smaller());
    if shares.below < shares.above { -size } else { size }
}
