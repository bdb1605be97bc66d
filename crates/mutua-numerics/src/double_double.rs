//! Sums that keep twice the digits of `f64`.

use std::ops::{Add, AddAssign, Neg, Sub};

use crate::{Real, Wide};

/// The unevaluated sum `high + low`: an accumulator with about 31 digits, for each lane.
///
/// ```
/// use mutua_numerics::DoubleDouble;
///
/// let sum = DoubleDouble::from(1e20) + 1.0 + -1e20;
/// assert_eq!(sum.value(), 1.0);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct DoubleDouble<R = f64> {
    /// The sum, rounded.
    pub high: R,
    /// What the rounding left out.
    pub low: R,
}

impl<R: Real> DoubleDouble<R> {
    /// `a + b`, exactly.
    #[inline(always)]
    pub fn sum(a: R, b: R) -> Self {
        let high = a + b;
        let part_of_b = high - a;
        Self { high, low: (a - (high - part_of_b)) + (b - part_of_b) }
    }

    /// The nearest plain number.
    #[inline(always)]
    pub fn value(self) -> R {
        self.high + self.low
    }
}

impl<R: Real> From<R> for DoubleDouble<R> {
    #[inline(always)]
    fn from(high: R) -> Self {
        Self { high, low: R::zero() }
    }
}

impl From<DoubleDouble> for Wide {
    fn from(number: DoubleDouble) -> Self {
        Self::from(number.high) + number.low
    }
}

impl From<Wide> for DoubleDouble {
    fn from(number: Wide) -> Self {
        let high = f64::from(number);
        Self { high, low: (number - high).into() }
    }
}

impl<R: Real> Neg for DoubleDouble<R> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl<R: Real> Add for DoubleDouble<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let leading = Self::sum(self.high, other.high);
        Self::sum(leading.high, leading.low + (self.low + other.low))
    }
}

impl<R: Real> Sub for DoubleDouble<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<R: Real> Add<R> for DoubleDouble<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: R) -> Self {
        self + Self::from(other)
    }
}

impl<R: Real> AddAssign<R> for DoubleDouble<R> {
    #[inline(always)]
    fn add_assign(&mut self, other: R) {
        *self = *self + other;
    }
}
