//! Combinations of exp and ln that cancel or overflow when written as they read.

use crate::real::Bounded;
use crate::{Mask, Real};

/// `x − ln(1 + x)` by series, where [`is_near_zero`].
struct RemainderSeries;

impl Bounded<1> for RemainderSeries {
    #[inline(always)]
    fn error<R: Real>([x]: [R; 1], [error]: [R; 1], value: R) -> R {
        // The slope is x / (1 + x).
        let moved = R::select(
            error.below(0.1),
            (x.abs() + error) * error * 1.8,
            R::constant(f64::INFINITY),
        );
        value.mul_add(R::constant(3.0 * f64::EPSILON), moved)
    }

    #[inline(always)]
    fn value<R: Real>([x]: [R; 1]) -> R {
        crate::inlined!(R, {
            // With s = x / (2 + x), ln(1 + x) = 2s + 2s³/3 + …, and x − 2s = s x.
            let s = x / (x + 2.0);
            let square = s.square();
            // The even and the odd powers of s² do not wait for each other.
            let (fourth, mut even, mut odd) = (square.square(), R::zero(), R::zero());
            for k in (0..6).rev() {
                even = even.mul_add(fourth, R::ratio(2.0, f64::from(4 * k + 3)));
                odd = odd.mul_add(fourth, R::ratio(2.0, f64::from(4 * k + 5)));
            }
            s * (x - odd.mul_add(square, even) * square)
        })
    }
}

#[inline(always)]
fn is_near_zero<R: Real>(x: R) -> R::Mask {
    if R::EXTENDED { x.abs().below(1e-3) } else { x.above(-0.33) & x.below(0.5) }
}

/// `x − ln(1 + x)` for `x ≥ −1`, which is `x²/2` near zero. Relative error below 2e-15.
#[inline(always)]
pub fn ln_1p_remainder<R: Real>(x: R) -> R {
    crate::inlined!(R, {
        let near = is_near_zero(x);
        let series = if near.any() { R::bounded::<RemainderSeries, 1>([x]) } else { x };
        if near.all() { series } else { R::select(near, series, x - x.ln_1p()) }
    })
}

/// `a/b − 1 − ln(a/b)` for positive `a` and `b`: the Itakura–Saito divergence, from which most
/// closed forms of KL are built. Relative error below 3e-15.
#[inline(always)]
pub fn ratio_divergence<R: Real>(a: R, b: R) -> R {
    crate::inlined!(R, {
        let gap = (a - b) / b;
        let near = is_near_zero(gap);
        let series = if near.any() { R::bounded::<RemainderSeries, 1>([gap]) } else { gap };
        if near.all() { series } else { R::select(near, series, gap - ln_ratio(a, b)) }
    })
}

/// `ln(a/b)` for positive `a` and `b`, however close or far apart. Relative error below 1e-15.
#[inline(always)]
pub fn ln_ratio<R: Real>(a: R, b: R) -> R {
    crate::inlined!(R, {
        let falling = a.less(b);
        let (low, high) = (R::select(falling, a, b), R::select(falling, b, a));
        let gap = (high - low) / low;
        let mut size = gap.ln_1p();
        let overflowing = gap.above(1e300);
        if overflowing.any() {
            size = R::select(overflowing, ln_difference(high, low), size);
        }
        R::select(falling, -size, size)
    })
}

#[cold]
fn ln_difference<R: Real>(a: R, b: R) -> R {
    crate::outlined!(R, a.ln() - b.ln())
}

/// `eˣ − 1 − x`, which is `x²/2` near zero. Relative error below 2e-15.
#[inline(always)]
pub fn exp_remainder<R: Real>(x: R) -> R {
    crate::inlined!(R, {
        const LAST_TERM: i32 = 16;
        let near = x.abs().below(if R::EXTENDED { 5e-5 } else { 0.5 });
        let mut series = R::zero();
        if near.any() {
            let mut factorial = 20_922_789_888_000.0;
            for n in (2..LAST_TERM + 1).rev() {
                series = series.mul_add(x, R::ratio(1.0, factorial));
                factorial /= f64::from(n);
            }
            series *= x.square();
        }
        if near.all() { series } else { R::select(near, series, x.exp_m1() - x) }
    })
}

/// `ln(1 + eˣ)`, without overflow. Relative error below 1e-15.
#[inline(always)]
pub fn softplus<R: Real>(x: R) -> R {
    crate::inlined!(R, {
        // One comparison picks both terms, so that derivatives are right at zero too.
        let negative = x.below(0.0);
        R::select(negative, R::zero(), x) + R::select(negative, x, -x).exp().ln_1p()
    })
}

/// `ln(eᵃ + eᵇ)`, without overflow. Either may be infinite.
#[inline(always)]
pub fn ln_add_exp<R: Real>(a: R, b: R) -> R {
    crate::inlined!(R, {
        let rising = a.less(b);
        let (low, high) = (R::select(rising, a, b), R::select(rising, b, a));
        R::select(
            high.abs().equal(R::constant(f64::INFINITY)),
            high,
            high + (low - high).exp().ln_1p(),
        )
    })
}

/// `ln(1 − eˣ)` for `x ≤ 0`. Relative error below 1e-15.
#[inline(always)]
pub fn ln_1m_exp<R: Real>(x: R) -> R {
    crate::inlined!(R, R::select(x.above(-0.7), (-x.exp_m1()).ln(), (-x.exp()).ln_1p()))
}

/// `1 − cos x`. Relative error below 1e-15.
#[inline(always)]
pub fn versine<R: Real>(x: R) -> R {
    (x * 0.5).sin().square() * 2.0
}
