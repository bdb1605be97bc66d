//! Floating point with a 256-bit significand and a 64-bit exponent.

mod elementary;
mod significand;

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::real::Real;
use significand::Significand;

/// A number with 74 reliable digits, whose size may be anything up to `exp(±1e17)`.
///
/// It is a few hundred times slower than `f64`, and serves where a formula cancels or overflows.
/// Unlike an arbitrary-precision number it is `Copy`, so it can be a [`Real`].
///
/// ```
/// use mutua_numerics::{Real, Wide};
///
/// let huge = Wide::from(1e6).exp();
/// assert_eq!(f64::from(huge.ln() - 1e6 + 1e-40), 1e-40);
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Wide(Form);

#[derive(Debug, Clone, Copy)]
enum Form {
    /// Zero, infinity or NaN.
    Special(f64),
    /// `±significand · 2^exponent`, with the significand in [½, 1).
    Regular { negative: bool, exponent: i64, significand: Significand },
}
use Form::{Regular, Special};

/// Exponents stop here, so that the sum of two cannot wrap.
const MAX_EXPONENT: i64 = 1 << 61;

impl Wide {
    #[inline]
    fn normalised(negative: bool, exponent: i64, significand: Significand) -> Self {
        let zeros = significand.leading_zeros();
        if zeros == Significand::BITS {
            return Self(Special(0.0));
        }
        Self::regular(negative, exponent - i64::from(zeros), significand.shifted_left(zeros))
    }

    /// For a significand that is at least ½ already.
    #[inline]
    fn regular(negative: bool, exponent: i64, significand: Significand) -> Self {
        let exponent = exponent.clamp(-MAX_EXPONENT, MAX_EXPONENT);
        Self(Regular { negative, exponent, significand })
    }

    /// Whether it is neither infinite nor NaN. It may still be too large for `f64`.
    pub fn is_finite(self) -> bool {
        self.sign_or_special().is_finite()
    }

    /// ±1 for a regular number: enough to settle any operation whose other operand is special.
    fn sign_or_special(self) -> f64 {
        match self.0 {
            Special(value) => value,
            Regular { negative: true, .. } => -1.0,
            Regular { negative: false, .. } => 1.0,
        }
    }

    #[inline]
    fn compare(self, other: Self) -> Option<Ordering> {
        match (self.0, other.0) {
            (
                Regular { negative, exponent, significand },
                Regular { negative: sign, exponent: scale, significand: digits },
            ) if negative == sign => {
                let sizes = (exponent, significand).cmp(&(scale, digits));
                Some(if negative { sizes.reverse() } else { sizes })
            }
            _ => self.sign_or_special().partial_cmp(&other.sign_or_special()),
        }
    }

    /// The `e` with `2^(e−1) ≤ |self| < 2^e`, for a regular number.
    fn exponent(self) -> Option<i64> {
        match self.0 {
            Special(_) => None,
            Regular { exponent, .. } => Some(exponent),
        }
    }

    fn times_power_of_two(self, power: i64) -> Self {
        match self.0 {
            Special(_) => self,
            Regular { negative, exponent, significand } => {
                Self::regular(negative, exponent + power, significand)
            }
        }
    }
}

impl From<f64> for Wide {
    fn from(value: f64) -> Self {
        if value == 0.0 || !value.is_finite() {
            return Self(Special(value));
        }
        let (biased, fraction) =
            ((value.to_bits() >> 52) & 0x7ff, value.to_bits() & ((1 << 52) - 1));
        let integer = if biased == 0 { fraction } else { fraction | 1 << 52 };
        Self::normalised(
            value < 0.0,
            biased.max(1) as i64 - 1075 + 64,
            Significand::from_top(integer),
        )
    }
}

impl From<Wide> for f64 {
    fn from(wide: Wide) -> f64 {
        match wide.0 {
            Special(value) => value,
            Regular { exponent, significand, .. } => {
                // Two factors, since one power of two cannot reach the subnormal numbers.
                let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
                let exponent = exponent.clamp(-1200, 1200);
                wide.sign_or_special()
                    * significand.to_f64()
                    * power(exponent / 2)
                    * power(exponent - exponent / 2)
            }
        }
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self(match self.0 {
            Special(value) => Special(-value),
            Regular { negative, exponent, significand } => {
                Regular { negative: !negative, exponent, significand }
            }
        })
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self.0, other.0) {
            (
                Regular { mut negative, mut exponent, mut significand },
                Regular { negative: mut sign, exponent: mut scale, significand: mut digits },
            ) => {
                if (exponent, significand) < (scale, digits) {
                    (negative, exponent, significand, sign, scale, digits) =
                        (sign, scale, digits, negative, exponent, significand);
                }
                let aligned = digits.shifted_right((exponent - scale).unsigned_abs());
                if negative != sign {
                    return Self::normalised(negative, exponent, significand.minus(aligned));
                }
                let (sum, halved) = significand.plus(aligned);
                Self::regular(negative, exponent + i64::from(halved), sum)
            }
            (Special(0.0), _) => other,
            (_, Special(0.0)) => self,
            _ => Self(Special(self.sign_or_special() + other.sign_or_special())),
        }
    }
}

impl Sub for Wide {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match (self.0, other.0) {
            (
                Regular { negative, exponent, significand },
                Regular { negative: sign, exponent: scale, significand: digits },
            ) => {
                let (product, doubled) = significand.times(digits);
                Self::regular(negative != sign, exponent + scale - i64::from(doubled), product)
            }
            _ => Self(Special(self.sign_or_special() * other.sign_or_special())),
        }
    }
}

impl Div for Wide {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        match (self.0, other.0) {
            (
                Regular { negative, exponent, significand },
                Regular { negative: sign, exponent: scale, significand: digits },
            ) => {
                let (quotient, halved) = significand.over(digits);
                Self::regular(negative != sign, exponent - scale + i64::from(halved), quotient)
            }
            _ => Self(Special(self.sign_or_special() / other.sign_or_special())),
        }
    }
}

crate::derive_operators!([] Wide, with f64);

impl Real for Wide {
    type Mask = bool;
    const EPSILON: f64 = 1e-74;

    fn constant(value: f64) -> Self {
        value.into()
    }

    fn less(self, other: Self) -> bool {
        self.compare(other) == Some(Ordering::Less)
    }

    fn equal(self, other: Self) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }

    #[inline]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }

    #[inline(never)]
    fn inlined<T>(body: impl FnOnce() -> T) -> T {
        body()
    }

    fn abs(self) -> Self {
        if self.sign_or_special().is_sign_negative() { -self } else { self }
    }

    fn sqrt(self) -> Self {
        elementary::sqrt(self)
    }

    fn exp(self) -> Self {
        elementary::exp(self)
    }

    fn exp_m1(self) -> Self {
        elementary::exp_m1(self)
    }

    fn ln(self) -> Self {
        elementary::ln(self)
    }

    fn ln_1p(self) -> Self {
        elementary::ln_1p(self)
    }

    fn sin_cos(self) -> (Self, Self) {
        elementary::sin_cos(self)
    }
}
