//! What a univariate family may declare about itself, so that integrals need not find it out.

use mutua_numerics::Real;

/// The sharpest feature of a univariate density, usually its peak.
///
/// Both numbers are in the [free coordinate](mutua_core::Space::point_at) of the support: `x` on
/// the line, the circle and the counts, `ln(x − low)` on a half-line, and the logit on an interval.
/// They need only be roughly right, but the density must be smooth except at `centre`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bulk {
    /// Where it is.
    pub centre: f64,
    /// The distance over which the log-density changes by about 1 there.
    pub spread: f64,
    /// Whether the density is analytic at `centre` too.
    pub smooth: bool,
}

impl Bulk {
    /// A smooth peak.
    pub fn new(centre: f64, spread: f64) -> Self {
        Self { centre, spread, smooth: true }
    }
}

/// An expectation from which cross-entropies are built.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Moment<R = f64> {
    /// `E x`.
    Mean,
    /// The variance of `x`.
    Variance,
    /// `E |x − a|`.
    DistanceFrom(R),
    /// `ln E exp(−x/s)`, for `s > 0`.
    LnLaplaceTransform(R),
    /// `E ln x`.
    MeanOfLn,
    /// The variance of `ln x`.
    VarianceOfLn,
    /// `E ln(1 − x)`.
    MeanOfLnComplement,
    /// `ln E xᵏ`.
    LnPower(R),
}

/// The [`Moment`]s of some distribution, where they have closed forms.
pub type Moments<'a, R> = &'a dyn Fn(Moment<R>) -> Option<R>;

/// A function of `u` that grows without bound. Each variant outgrows those before it, except that
/// `u ln u` lies between the power 1 and all higher powers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Growth {
    /// `ln u`.
    Ln,
    /// `ln² u`.
    LnSquared,
    /// `u` to this positive power.
    Power(f64),
    /// `u ln u`, as in the logarithm of a factorial.
    Factorial,
    /// `exp(u / s)` for this positive `s`.
    Exponential(f64),
}

impl Growth {
    /// Whether it is eventually larger than any multiple of `other`.
    pub fn outgrows(self, other: Self) -> bool {
        let rank = |growth| match growth {
            Self::Ln => (0, 0.0, 0),
            Self::LnSquared => (1, 0.0, 0),
            Self::Power(power) => (2, power, 0),
            Self::Factorial => (2, 1.0, 1),
            Self::Exponential(scale) => (3, -scale, 0),
        };
        rank(self) > rank(other)
    }
}

/// How a density dies away at one end of its support.
///
/// Let `u` be `|x|` at an infinite end, and `1 / |x − end|` at a finite one. A tail lists the
/// unbounded terms of minus the log-density of `ln u`, as `u` grows.
///
/// ```
/// use mutua_densities::{Growth, Tail};
///
/// // x² exp(−3x) dx is u³ exp(−3u) d(ln u) at infinity, and u⁻³ d(ln u) at zero.
/// let tails = [Tail::power_law(3.0), Tail::power_law(-3.0).plus(Growth::Power(1.0), 3.0)];
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tail<R = f64> {
    terms: [(Growth, R); 3],
    count: usize,
}

impl<R: Real> Tail<R> {
    /// The one term `index · ln u`: the mass beyond `u` falls as `u` to the power `−index`.
    pub fn power_law(index: R) -> Self {
        Self { terms: [(Growth::Ln, index); 3], count: 1 }
    }

    /// A finite end at which the density is positive and finite.
    pub fn regular() -> Self {
        Self::power_law(R::one())
    }

    /// An infinite end at which the density is `exp(−rate · u)`.
    pub fn exponential(rate: R) -> Self {
        Self::power_law(-R::one()).plus(Growth::Power(1.0), rate)
    }

    /// Adds a term that outgrows those so far. Beside the power law, the last two are kept.
    #[must_use]
    pub fn plus(mut self, growth: Growth, coefficient: R) -> Self {
        if self.count == self.terms.len() {
            (self.terms[1], self.count) = (self.terms[2], 2);
        }
        self.terms[self.count] = (growth, coefficient);
        Self { count: self.count + 1, ..self }
    }

    /// The terms with their coefficients, slowest first.
    pub fn terms(&self) -> &[(Growth, R)] {
        &self.terms[..self.count]
    }

    /// The fastest term.
    pub fn leading(&self) -> (Growth, R) {
        self.terms[self.count - 1]
    }
}
