//! The standard normal distribution function.

use super::{Shares, gamma_quantile, gamma_shares};

/// `Φ(z)` and `1 − Φ(z)`.
pub fn normal_shares(z: f64) -> Shares {
    let tail = Shares::from_above(0.5 * gamma_shares(0.5, 0.5 * z * z).above);
    if z < 0.0 { tail.reversed() } else { tail }
}

/// The inverse of [`normal_shares`].
pub fn normal_quantile(shares: Shares) -> f64 {
    let size = (2.0 * gamma_quantile(0.5, Shares::from_above(2.0 * shares.smaller()))).sqrt();
    if shares.below < shares.above { -size } else { size }
}
