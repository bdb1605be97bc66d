//! The modified Bessel function of the first kind, in the forms that directional statistics needs.

use super::ln_gamma;
use crate::{Mask, Real, outlined};

/// `I_ν(x)` through `F(x) = Γ(ν + 1) (2/x)^ν I_ν(x)`, which is 1 at `x = 0` and `I₀` itself for `ν = 0`.
///
/// `F(κ)` is the mean of `exp(κ cos θ)` over the sphere in `2ν + 2` dimensions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BesselI<R = f64> {
    /// `ln F(x)`.
    pub ln: R,
    /// `ln F(x) − x`, which keeps its digits for large `x`.
    pub ln_scaled: R,
    /// `I_{ν+1}(x) / I_ν(x)`, the derivative of `ln F`.
    pub ratio: R,
    /// `1 − ratio`, which keeps its digits for large `x`.
    pub ratio_complement: R,
}

/// The Bessel function of this `order` (a multiple of ½, from 0 to 2048) at `x ≥ 0`.
///
/// For orders up to 14, every field has a relative error below 1e-13. The work is bounded by
/// `order²`. Derivatives come from the series themselves, and hold at both ends of the range.
pub fn bessel_i<R: Real>(order: f64, x: R) -> BesselI<R> {
    outlined!(R, {
        let threshold = asymptotic_threshold::<R>().max(0.5 * order * order);
        let small = x.below(threshold);
        if small.all() {
            return power_series(order, x);
        }
        let far = asymptotic_series(order, R::select(small, R::constant(threshold), x));
        if !small.any() {
            return far;
        }
        let near = power_series(order, R::select(small, x, R::zero()));
        BesselI {
            ln: R::select(small, near.ln, far.ln),
            ln_scaled: R::select(small, near.ln_scaled, far.ln_scaled),
            ratio: R::select(small, near.ratio, far.ratio),
            ratio_complement: R::select(small, near.ratio_complement, far.ratio_complement),
        }
    })
}

/// The asymptotic series is wrong by about `exp(−2x)`.
const fn asymptotic_threshold<R: Real>() -> f64 {
    if R::EXTENDED { 100.0 } else { 25.0 }
}

/// Terms that are always taken: a term too small to change a value may still carry a derivative.
const MIN_TERMS: u32 = 6;

fn power_series<R: Real>(order: f64, x: R) -> BesselI<R> {
    const LARGE: f64 = (1_u128 << 127) as f64;
    outlined!(R, {
        let quarter_square = x.square() * 0.25;
        // F = 1 + tail, and I_{ν+1} / I_ν = (x/2) next / F.
        let (mut term, mut tail, mut next) =
            (R::ratio(1.0, order + 1.0), R::zero(), R::ratio(1.0, order + 1.0));
        let mut rescalings = R::zero();
        for k in 1_u32.. {
            let of_order = term * quarter_square * R::ratio(1.0, f64::from(k));
            term = of_order * R::ratio(1.0, f64::from(k) + order + 1.0);
            tail += of_order;
            next += term;
            if k >= MIN_TERMS && !(tail * (R::EPSILON / 1024.0)).less(of_order).any() {
                break;
            }
            // By now the leading 1 is far below the precision, so the tail stands for the whole.
            let large = tail.above(LARGE.powi(4));
            if large.any() {
                let factor = R::select(large, R::constant(1.0 / LARGE), R::one());
                (term, tail, next) = (term * factor, tail * factor, next * factor);
                rescalings += R::select(large, R::one(), R::zero());
            }
        }
        let ln = tail.ln_1p() + rescalings * R::ln_2() * LARGE.log2();
        let ratio = x * next / (tail + 1.0) * 0.5;
        BesselI { ln, ln_scaled: ln - x, ratio, ratio_complement: ratio.complement() }
    })
}

fn asymptotic_series<R: Real>(order: f64, x: R) -> BesselI<R> {
    outlined!(R, {
        let inverse = x.recip();
        // Hankel's series for this order is 1 + tail, and it exceeds that for the next order by gap.
        let (mut term, mut next_term, mut tail, mut gap) =
            (R::one(), R::one(), R::zero(), R::zero());
        for k in 1..2 * asymptotic_threshold::<R>() as u32 {
            let growth =
                |order: f64| (f64::from(2 * k - 1).powi(2) - 4.0 * order * order, f64::from(8 * k));
            let ((this, divisor), (next, _)) = (growth(order), growth(order + 1.0));
            term *= inverse * R::ratio(this, divisor);
            next_term *= inverse * R::ratio(next, divisor);
            tail += term;
            gap += term - next_term;
            if k >= MIN_TERMS
                && !(gap * (R::EPSILON / 1024.0)).less(term.abs() + next_term.abs()).any()
            {
                break;
            }
        }
        let mut ln_scaled = tail.ln_1p() - R::ln_2pi() * 0.5 - x.ln() * (order + 0.5);
        if order != 0.0 {
            ln_scaled += ln_gamma(R::constant(order + 1.0)) + R::ln_2() * order;
        }
        let ratio_complement = gap / (tail + 1.0);
        BesselI {
            ln: ln_scaled + x,
            ln_scaled,
            ratio: ratio_complement.complement(),
            ratio_complement,
        }
    })
}
