//! The standard normal distribution function.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::Shares;
use crate::Real;

/// `1/√(2π)`, the standard normal density at 0.
pub const NORMAL_PEAK: f64 = 0.398_942_280_401_432_7;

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

/// `exp(z²/2) (1 − Φ(z))` for `z ≥ 0`: Mills' ratio over `√(2π)`. It runs on lanes, to a
/// relative 1e-13 in any precision.
#[inline(always)]
pub fn scaled_normal_tail<R: Real>(z: R) -> R {
    // A Chebyshev fit of `z + 5` times it, in `(z − 5)/(z + 5)`, in even and odd powers.
    #[rustfmt::skip]
    const EVEN: [f64; 10] = [
        0.7691930497500528, 0.495305615972024, 0.16502036610253326, 0.020795067675161153,
        -0.0007978751567242743, -5.9353852044996657e-5, 1.6630253456782802e-5,
        -2.695048632468576e-6, 3.6683714494504565e-7, -3.2332263523967834e-8,
    ];
    #[rustfmt::skip]
    const ODD: [f64; 10] = [
        -0.6653825028900581, -0.3135331566710513, -0.06911863871473506, -0.002993376659754915,
        0.0005448983126114349, -4.9759820036009125e-5, 3.97345780650044e-6,
        -3.247876070123155e-7, 3.047112299669294e-8, -2.497583186983635e-9,
    ];
    let inverse = (z + 5.0).recip();
    let t = (inverse * 10.0).complement();
    t.square().polynomial(&ODD).mul_add(t, t.square().polynomial(&EVEN)) * inverse
}

/// `ln Φ(z)`, which stays finite where `Φ(z)` underflows. It is as exact as [`scaled_normal_tail`].
#[inline(always)]
pub fn ln_normal_cdf<R: Real>(z: R) -> R {
    let (scaled, exponent) = (scaled_normal_tail(z.abs()), z.square() * -0.5);
    let is_low = z.below(0.0);
    let factor = R::select(is_low, scaled, (scaled * exponent.exp()).complement());
    factor.ln() + R::select(is_low, exponent, R::zero())
}
