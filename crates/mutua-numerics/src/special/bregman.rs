//! What is left of a convex function after its tangent: the pieces of closed forms of KL.

use super::gamma::{STIRLING, relative_error};
use super::{
    digamma, digamma_remainder, ln_1p_remainder, ln_ratio, ratio_divergence, stirling_remainder,
};
use crate::real::Bounded;
use crate::{Mask, Real, inlined, outlined};

/// `x − ln(1 + x)`, where `ln` is that logarithm, known better than `1 + x` would give it.
#[inline(always)]
pub fn ln_1p_remainder_given<R: Real>(x: R, ln: R) -> R {
    inlined!(R, {
        let near = x.abs().below(0.3);
        if !near.any() {
            return x - ln;
        }
        R::select(near, ln_1p_remainder(R::select(near, x, R::zero())), x - ln)
    })
}

/// `p ln(p/q) − p + q` for `p, q ≥ 0`, where `gap` is `q − p`, which the caller may know better
/// than their difference. It is `q` if `p` is 0, and otherwise infinite if `q` is.
#[inline(always)]
pub fn mass_divergence<R: Real>(p: R, q: R, gap: R) -> R {
    inlined!(R, {
        let near = gap.abs().less(p * 0.3);
        let mut value = gap;
        if near.any() {
            value = p * ln_1p_remainder(R::select(near, gap / p, R::zero()));
        }
        if near.all() {
            return value;
        }
        R::select(near, value, R::select(p.is_zero(), q, gap + p * ln_ratio(p, q)))
    })
}

/// `ln Γ(b) − ln Γ(a) − (b − a) ψ(a)`, which is KL between gammas of shapes `a` and `b` and one rate.
pub fn ln_gamma_divergence<R: Real>(a: R, b: R) -> R {
    outlined!(R, stirling_divergence(a, b) + b * ratio_divergence(a, b))
}

/// `ln Γ(x + step) − ln Γ(x)`, which keeps its digits for a large `x`.
pub fn ln_gamma_ratio<R: Real>(x: R, step: R) -> R {
    ln_gamma_divergence(x, x + step) + step * digamma(x)
}

/// `F(b) − F(a) − (b − a) F′(a)` for `F(x) = ln Γ(x) − x ln x + x`, which is KL between gammas of
/// shapes `a` and `b` and one mean. The relative error is below 1e-12, however close they are.
pub fn stirling_divergence<R: Real>(a: R, b: R) -> R {
    outlined!(R, {
        let gap = b - a;
        // Extended precision has the digits to spare.
        let near = gap.abs().less(a * if R::EXTENDED { 0.0 } else { 0.3 });
        let mut value = gap;
        if near.any() {
            value = R::bounded::<CloseDivergence, 2>([a, R::select(near, b, a)]);
        }
        if near.all() {
            return value;
        }
        let remainders = stirling_remainder(b) - stirling_remainder(a);
        R::select(near, value, gap * digamma_remainder(a) - ln_ratio(b, a) * 0.5 + remainders)
    })
}

/// How far a small argument is raised, for [`STIRLING`] to hold.
const SHIFT: u32 = 10;

/// [`stirling_divergence`] for `b` within three tenths of `a`.
struct CloseDivergence;

impl Bounded<2> for CloseDivergence {
    #[inline(always)]
    fn value<R: Real>([a, b]: [R; 2]) -> R {
        close_divergence(a, b)
    }

    #[inline(always)]
    fn error<R: Real>([a, b]: [R; 2], errors: [R; 2], value: R) -> R {
        // After a shift, terms of up to 40a times the value cancel.
        let own = R::select(a.below(1.5 * f64::from(SHIFT)), a * 1e-13, R::zero()) + 5e-15;
        // The second derivative of F is below 1/x².
        let moved = relative_error(a, errors[0] + errors[1]);
        value.abs().mul_add(own, ((b - a).abs() / a + moved) * moved * 2.2)
    }
}

/// Every polynomial is carried as its divided differences `f[a]`, `f[a, a]`, `f[a, a, b]`, so that
/// `(b − a)²` comes out as a factor.
fn close_divergence<R: Real>(a: R, b: R) -> R {
    outlined!(R, {
        let (gap, small) = (b - a, a.below(1.5 * f64::from(SHIFT)));
        let shift = R::select(small, R::constant(f64::from(SHIFT)), R::zero());
        let (u, v) = ((a + shift).recip(), (b + shift).recip());
        let mut series = [R::zero(); 3];
        for coefficient in STIRLING.into_iter().rev() {
            series = times_linear(series, u, v);
            series[0] = series[0] + coefficient;
            series = times_linear(series, u, v);
        }
        let step = gap * u;
        let value = ln_1p_remainder(step) * 0.5 + step.square() * v * (series[2] * v + series[1]);
        if !small.any() {
            return value;
        }
        // ln Γ(x) = ln Γ(x + n) − ln P(x), where P(x) = x (x + 1) … (x + n − 1).
        let mut product = [R::one(), R::zero(), R::zero()];
        for k in 0..SHIFT {
            product = times_linear(product, a + f64::from(k), b + f64::from(k));
        }
        let curvature = gap.square() * product[2] / product[0];
        let of_product = ln_1p_remainder(gap * product[1] / product[0] + curvature) - curvature;
        let of_x_ln_x = (b + shift) * ln_1p_remainder(-gap * v) - b * ln_1p_remainder(-gap / b);
        R::select(small, value + of_product + of_x_ln_x, value)
    })
}

/// Multiplies by the monic linear factor whose values at the two points are these.
#[inline(always)]
fn times_linear<R: Real>([value, slope, bend]: [R; 3], at_a: R, at_b: R) -> [R; 3] {
    [value * at_a, slope.mul_add(at_a, value), bend.mul_add(at_b, slope)]
}
