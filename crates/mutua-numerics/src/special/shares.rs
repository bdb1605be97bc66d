//! The two sides of a distribution function, and what the incomplete functions have in common.

use super::ln_1m_exp;
use crate::bracketed_root;

/// The mass below a point and the mass above it. They sum to 1, and each keeps its own digits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shares {
    /// The distribution function.
    pub below: f64,
    /// The survival function.
    pub above: f64,
}

impl Shares {
    /// From the mass below.
    pub fn from_below(below: f64) -> Self {
        Self { below, above: 1.0 - below }
    }

    /// From the mass above.
    pub fn from_above(above: f64) -> Self {
        Self::from_below(above).reversed()
    }

    /// From the logarithm of the mass above.
    pub fn from_ln_above(ln: f64) -> Self {
        Self { below: -ln.exp_m1(), above: ln.exp() }
    }

    /// The two sides exchanged.
    #[must_use]
    pub fn reversed(self) -> Self {
        Self { below: self.above, above: self.below }
    }

    /// The smaller side.
    pub fn smaller(self) -> f64 {
        if self.below < self.above { self.below } else { self.above }
    }

    /// The logarithm of the mass above, which keeps its digits near 0 too.
    pub fn ln_above(self) -> f64 {
        if self.below < self.above { (-self.below).ln_1p() } else { self.above.ln() }
    }
}

/// The logarithms of both shares at some `r > 0`, and of the density of `ln r` there.
#[derive(Clone, Copy)]
pub(super) struct LnShares {
    pub(super) below: f64,
    pub(super) above: f64,
    pub(super) density: f64,
}

impl LnShares {
    /// From the ratio of the mass below to the density.
    pub(super) fn from_ratio(density: f64, ratio: f64) -> Self {
        let below = if density == f64::NEG_INFINITY { density } else { density + ratio.ln() };
        let below = if below > 0.0 { 0.0 } else { below };
        Self { below, above: ln_1m_exp(below), density }
    }

    pub(super) fn reversed(self) -> Self {
        Self { below: self.above, above: self.below, ..self }
    }

    pub(super) fn shares(self) -> Shares {
        let ln_larger = self.below.max(self.above);
        let smaller = if ln_larger.is_nan() { ln_larger } else { self.below.min(self.above).exp() };
        let shares = Shares::from_below(smaller);
        if self.below < self.above { shares } else { shares.reversed() }
    }
}

/// From this shape up, series and continued fractions are slow near the mean.
pub(super) const LARGE_SHAPE: f64 = 50.0;

/// No series or continued fraction needs this many terms where it is used.
pub(super) const MAX_TERMS: u32 = 500;

/// `first + a₁/(b₁ + a₂/(b₂ + …))`, where `term(n)` is `(aₙ, bₙ)`, by Lentz's method.
pub(super) fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x == 0.0 { 1e-300 } else { x };
    let (mut value, mut upper, mut lower) = (nonzero(first), nonzero(first), 0.0);
    for n in 1..MAX_TERMS {
        let (a, b) = term(f64::from(n));
        (upper, lower) = (nonzero(b + a / upper), nonzero(b + a * lower).recip());
        value *= upper * lower;
        if (upper * lower - 1.0).abs() <= f64::EPSILON {
            break;
        }
    }
    value
}

/// `∫₀^∞ exp(−slope · s − bend(s)) ds` by a double-exponential rule, for a convex `bend` that
/// starts as `curvature · s²/2`.
pub(super) fn tail_integral(slope: f64, curvature: f64, bend: impl Fn(f64) -> f64) -> f64 {
    const STEP: f64 = 0.1;
    let (scale, mut sum) = ((slope + curvature.sqrt()).recip(), 0.0);
    for index in -37..60 {
        let v = f64::from(index) * STEP;
        let s = scale * (v - (-v).exp()).exp();
        let term = (-slope * s - bend(s)).exp() * s * (1.0 + (-v).exp());
        sum += term;
        if term < 1e-18 * sum {
            break;
        }
    }
    sum * STEP
}

/// `∫ tᵃ⁻¹ Σ cₙ (t/end)ⁿ dt` from `x` to `end`, where `c₀ = 1` and `growth(n)` is `cₙ / cₙ₋₁`.
///
/// For a tiny `a` nearly all the mass is below `x`, and this is how the rest keeps its digits.
pub(super) fn series_between(a: f64, x: f64, end: f64, growth: impl Fn(f64) -> f64) -> f64 {
    let (ln_ratio, mut coefficient, mut sum) = (super::ln_ratio(x, end), 1.0, 0.0);
    for n in (0..MAX_TERMS).map(f64::from) {
        let term = coefficient * -((a + n) * ln_ratio).exp_m1() / (a + n);
        sum += term;
        if term.abs() <= 1e-17 * sum {
            break;
        }
        coefficient *= growth(n + 1.0);
    }
    sum * end.powf(a)
}

/// The `r > 0` that has these shares, when the density of `ln r` is log-concave.
pub(super) fn invert(target: Shares, start: f64, at: impl Fn(f64) -> LnShares) -> f64 {
    let (lower, ln_target) = (target.below < target.above, target.smaller().ln());
    if ln_target == f64::NEG_INFINITY {
        return if lower { 0.0 } else { f64::INFINITY };
    }
    // The excess, which rises with r, and its derivative in ln r.
    let excess = |r: f64| {
        let found = at(r);
        let (ln, sign) = if lower { (found.below, 1.0) } else { (found.above, -1.0) };
        (sign * (ln - ln_target), (found.density - ln).exp())
    };
    let mut r = start;
    for _ in 0..12 {
        if !r.is_normal() {
            break;
        }
        let (value, slope) = excess(r);
        let step = value / slope;
        r += r * (-step).exp_m1();
        if value.abs() < 1e-8 && step.abs() < 1e-8 || step.abs() < f64::EPSILON {
            return r;
        }
    }
    let smallest = f64::MIN_POSITIVE * f64::EPSILON;
    match bracketed_root(|r| excess(r).0, smallest, f64::MAX, 0.0) {
        Some(root) => root.value,
        None if excess(smallest).0 > 0.0 => 0.0,
        None if excess(f64::MAX).0 < 0.0 => f64::INFINITY,
        None => f64::NAN,
    }
}
