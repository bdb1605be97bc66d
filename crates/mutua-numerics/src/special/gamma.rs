//! The gamma function and its derivatives, for positive arguments.
//!
//! Each raises a small argument by a whole number, and then uses Stirling's series.

use crate::real::Bounded;
use crate::{Mask, Real, inlined, outlined};

/// The Bernoulli numbers B₂, B₄, …, B₃₄ as exact fractions.
const BERNOULLI: [(f64, f64); 17] = [
    (1.0, 6.0),
    (-1.0, 30.0),
    (1.0, 42.0),
    (-1.0, 30.0),
    (5.0, 66.0),
    (-691.0, 2730.0),
    (7.0, 6.0),
    (-3617.0, 510.0),
    (43867.0, 798.0),
    (-174611.0, 330.0),
    (854513.0, 138.0),
    (-236364091.0, 2730.0),
    (8553103.0, 6.0),
    (-23749461029.0, 870.0),
    (8615841276005.0, 14322.0),
    (-7709321041217.0, 510.0),
    (2577687858367.0, 6.0),
];

/// The coefficients of `1/x`, `1/x³`, … in Stirling's series for [`stirling_remainder`]. From 10 up
/// they give it to the last bit.
pub const STIRLING: [f64; 9] = {
    let (mut all, mut k) = ([0.0; 9], 0);
    while k < all.len() {
        all[k] = BERNOULLI[k].0 / (BERNOULLI[k].1 * ((2 * k + 2) * (2 * k + 1)) as f64);
        k += 1;
    }
    all
};

/// The argument from which the series is exact to the precision of `R`, and how many terms it takes.
const fn series_range<R: Real>() -> (u32, usize) {
    if R::EXTENDED { (320, 17) } else { (10, 9) }
}

/// `Σ B₂ₖ zᵏ⁻¹ / divisor(2k)` over `k ≥ 1`.
#[inline(always)]
fn bernoulli_series<R: Real>(z: R, divisor: impl Fn(f64) -> f64) -> R {
    let mut sum = R::zero();
    for index in (0..series_range::<R>().1).rev() {
        let (numerator, denominator) = BERNOULLI[index];
        sum = sum.mul_add(z, R::ratio(numerator, denominator * divisor((2 * index + 2) as f64)));
    }
    sum
}

/// `error / x`, or infinity where a bound of the first order, or one that ignores underflow, may fail.
#[inline(always)]
pub(super) fn relative_error<R: Real>(x: R, error: R) -> R {
    R::select(error.less(x * 1e-3) & x.above(1e-280), error / x, R::constant(f64::INFINITY))
}

/// `ln Γ(x) − (x − ½) ln x + x − ½ ln 2π`, which is `1/(12x)` for large `x`.
///
/// Differences of log-gammas keep their digits when written with it. The relative error is below
/// 1e-15 from 10 up; below 10 the absolute error is below 5e-15 (1 + |value|).
pub fn stirling_remainder<R: Real>(x: R) -> R {
    outlined!(R, R::bounded::<StirlingRemainder, 1>([x]))
}

struct StirlingRemainder;

impl Bounded<1> for StirlingRemainder {
    #[inline(always)]
    fn error<R: Real>([x]: [R; 1], [error]: [R; 1], value: R) -> R {
        let own = R::select(x.below(10.0), (value.abs() + 1.0) * 8e-15, value * 1e-15);
        // The slope is at most 1/(2x) and 1/(12x²).
        relative_error(x, error).mul_add((x.recip() * 0.09).min(R::constant(0.51)), own)
    }

    #[inline(always)]
    fn value<R: Real>([x]: [R; 1]) -> R {
        inlined!(R, {
            let shift = series_range::<R>().0;
            let small = x.below(f64::from(shift));
            let inverse = R::select(small, x + f64::from(shift), x).recip();
            let series = inverse * bernoulli_series(inverse.square(), |n| n * (n - 1.0));
            if !small.any() {
                return series;
            }
            // The factors x + k pair off as (x + k)(x + shift − k), which halves the work.
            let mut product = inverse.powi(shift as i32 - 1) * (x + f64::from(shift / 2));
            let outer = x * (x + f64::from(shift));
            for k in 1..shift / 2 {
                product *= outer + f64::from(k * (shift - k));
            }
            let correction = (x + 0.5).mul_add((x * inverse).ln(), product.ln() + f64::from(shift));
            R::select(small, series - correction, series)
        })
    }
}

/// `ln Γ(x)`. The absolute error is below 5e-15 (1 + |value|).
pub fn ln_gamma<R: Real>(x: R) -> R {
    outlined!(R, (x - 0.5) * x.ln() - x + R::ln_2pi() * 0.5 + stirling_remainder(x))
}

/// `ln B(a, b) = ln Γ(a) + ln Γ(b) − ln Γ(a + b)`, without that sum's cancellation.
///
/// The absolute error is below 2e-14 (1 + |value|).
pub fn ln_beta<R: Real>(a: R, b: R) -> R {
    outlined!(R, {
        let total = a + b;
        let remainders = stirling_remainder(a) + stirling_remainder(b) - stirling_remainder(total);
        (R::ln_2pi() - total.ln()) * 0.5 - (a - 0.5) * (b / a).ln_1p() - (b - 0.5) * (a / b).ln_1p()
            + remainders
    })
}

/// `ln (√x Γ(x) / Γ(x + ½))`, which is `1/(8x)` for large `x`: the constant of Student's t.
#[inline(always)]
pub fn ln_gamma_half_step<R: Real>(x: R) -> R {
    inlined!(R, {
        if R::EXTENDED {
            let remainders = stirling_remainder(x) - stirling_remainder(x + 0.5);
            return x * super::ln_1p_remainder(x.recip() * 0.5) + remainders;
        }
        // Raising a small argument in both gammas at once takes one logarithm, and not five.
        let shift = series_range::<R>().0;
        let small = x.below(f64::from(shift));
        let raised = R::select(small, x + f64::from(shift), x);
        // The terms are those of Stirling's series, times 2 − 2¹⁻ⁿ.
        let divisor = |n: f64| n * (n - 1.0) / (2.0 - 2.0 / f64::from(1 << n as u32));
        let series = bernoulli_series(raised.recip().square(), divisor) / raised;
        if !small.any() {
            return series;
        }
        let (mut wholes, mut halves) = (R::one(), x + 0.5);
        for k in 1..shift {
            (wholes, halves) = (wholes * (x + f64::from(k)), halves * (x + (f64::from(k) + 0.5)));
        }
        R::select(small, series - (x * raised * (wholes / halves).square()).ln() * 0.5, series)
    })
}

/// `ln x − ψ(x)`, which is `1/(2x)` for large `x`. Relative error below 1e-14.
pub fn digamma_remainder<R: Real>(x: R) -> R {
    outlined!(R, R::bounded::<DigammaRemainder, 1>([x]))
}

struct DigammaRemainder;

impl Bounded<1> for DigammaRemainder {
    #[inline(always)]
    fn error<R: Real>([x]: [R; 1], [error]: [R; 1], value: R) -> R {
        // The cancellation grows with x, up to the shift. The slope is at most twice the value over x.
        let own = R::select(x.below(10.0), x * 2e-15, R::zero()) + 2e-15;
        value * (relative_error(x, error) * 2.1 + own)
    }

    #[inline(always)]
    fn value<R: Real>([x]: [R; 1]) -> R {
        inlined!(R, {
            let shift = series_range::<R>().0;
            let small = x.below(f64::from(shift));
            let inverse = R::select(small, x + f64::from(shift), x).recip();
            let series = inverse
                * inverse.mul_add(bernoulli_series(inverse.square(), |n| n), R::constant(0.5));
            if !small.any() {
                return series;
            }
            // Σ 1/(x + k) over a common denominator, which costs one division.
            let (mut numerator, mut denominator) = (R::zero(), R::one());
            for k in 1..shift {
                let factor = x + f64::from(k);
                numerator = numerator.mul_add(factor, denominator);
                denominator *= factor;
            }
            R::select(
                small,
                series + ((x * inverse).ln() + numerator / denominator + x.recip()),
                series,
            )
        })
    }
}

/// The digamma function `ψ = (ln Γ)′`. The absolute error is below 2e-15 (1 + |value|).
pub fn digamma<R: Real>(x: R) -> R {
    outlined!(R, x.ln() - digamma_remainder(x))
}

/// The derivative of `ψ` of this `order`, up to 50; order 0 is `ψ` itself.
///
/// For orders 1 to 4 the relative error is below 2e-15.
pub fn polygamma<R: Real>(order: u32, x: R) -> R {
    if order == 0 {
        return digamma(x);
    }
    outlined!(R, {
        let (start, terms) = series_range::<R>();
        let shift = start + order * (1 + start / 32);
        let small = x.below(f64::from(shift));
        let inverse = R::select(small, x + f64::from(shift), x).recip();
        let (m, square) = (f64::from(order), inverse.square());
        // Euler–Maclaurin for m Σ (x + k)^(−m−1), nested so that no factorial overflows.
        let mut series = R::zero();
        for index in (0..terms).rev() {
            let n = (2 * index + 2) as f64;
            let growth = square * R::ratio((m + n - 2.0) * (m + n - 1.0), n * (n - 1.0));
            series = (series + R::ratio(BERNOULLI[index].0, BERNOULLI[index].1)) * growth;
        }
        let mut sum = inverse.powi(order as i32) * (series + inverse * (0.5 * m) + 1.0);
        if small.any() {
            let mut head = R::zero();
            for k in (0..shift).rev() {
                head += (x + f64::from(k)).powi(-(order as i32) - 1);
            }
            sum = R::select(small, sum + head * m, sum);
        }
        for k in 1..order {
            sum = sum * -f64::from(k);
        }
        sum
    })
}
