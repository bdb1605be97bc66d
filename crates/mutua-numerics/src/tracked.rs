//! Running error analysis.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::real::{Bounded, Real};

/// A number with a bound on the rounding error that its computation has gathered.
///
/// ```
/// use mutua_numerics::{Real, Tracked};
///
/// let cancelled = Tracked::exact(1e-9).exp() - 1.0;
/// assert!((cancelled.value - 1e-9_f64.exp_m1()).abs() <= cancelled.error);
/// assert!(cancelled.error < 1e-15);
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tracked<R = f64> {
    /// The computed value.
    pub value: R,
    /// How far the exact value may be from it. Infinite or NaN when nothing is known.
    pub error: R,
}

impl<R: Real> Tracked<R> {
    /// An input that has no error.
    #[inline(always)]
    pub fn exact(value: R) -> Self {
        Self { value, error: R::zero() }
    }

    /// A result that inherits `error`, and was itself rounded by up to `units` of precision.
    #[inline(always)]
    fn rounded(value: R, error: R, units: f64) -> Self {
        Self { value, error: value.abs().mul_add(R::constant(units * R::EPSILON), error) }
    }

    /// Allows for underflow, unless `exactly_zero`.
    #[inline(always)]
    fn may_underflow(mut self, exactly_zero: R::Mask) -> Self {
        if !R::EXTENDED {
            self.error += R::select(exactly_zero, R::zero(), R::constant(f64::MIN_POSITIVE));
        }
        self
    }

    /// The smallest size that the exact value of `shifted`, which shares this error, can have.
    #[inline(always)]
    fn least(self, shifted: R) -> R {
        (shifted.abs() - self.error).max(R::zero())
    }

    /// The relative error of `e^self`.
    #[inline(always)]
    fn exponent_error(self) -> R {
        // Argument reduction rounds the argument too, and past 1e17 the exponent saturates.
        let size = self.value.abs();
        let error = if R::EXTENDED { self.error + size * R::EPSILON } else { self.error };
        error.mul_add(error, error) + R::select(size.above(1e17), R::one(), R::zero())
    }
}

impl<R: Real> Neg for Tracked<R> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { value: -self.value, ..self }
    }
}

impl<R: Real> Add for Tracked<R> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        crate::inlined!(R, Self::rounded(self.value + other.value, self.error + other.error, 0.5))
    }
}

impl<R: Real> Sub for Tracked<R> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<R: Real> Mul for Tracked<R> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        crate::inlined!(R, {
            let error = self
                .value
                .abs()
                .mul_add(other.error, (other.value.abs() + other.error) * self.error);
            Self::rounded(self.value * other.value, error, 0.5)
                .may_underflow(self.is_zero() | other.is_zero())
        })
    }
}

impl<R: Real> Div for Tracked<R> {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        crate::inlined!(R, {
            let value = self.value / other.value;
            let error = value.abs().mul_add(other.error, self.error) / other.least(other.value);
            Self::rounded(value, error, 0.5).may_underflow(self.is_zero())
        })
    }
}

crate::derive_operators!([R: Real] Tracked<R>, with f64);

impl<R: Real> Real for Tracked<R> {
    type Mask = R::Mask;
    const EPSILON: f64 = R::EPSILON;
    const IS_F64: bool = R::IS_F64;

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self::exact(R::constant(value))
    }

    #[inline(always)]
    fn irrational(parts: &[f64; 5]) -> Self {
        crate::inlined!(R, Self::rounded(R::irrational(parts), R::zero(), 0.5))
    }

    #[inline(always)]
    fn ratio(numerator: f64, denominator: f64) -> Self {
        crate::inlined!(R, Self::rounded(R::ratio(numerator, denominator), R::zero(), 0.5))
    }

    #[inline(always)]
    fn less(self, other: Self) -> R::Mask {
        self.value.less(other.value)
    }

    #[inline(always)]
    fn equal(self, other: Self) -> R::Mask {
        self.value.equal(other.value)
    }

    /// A zero that came from rounding is not one: a formula's branch for zero would drop its error.
    /// The general branch then gives an infinite bound, which asks for more digits.
    #[inline(always)]
    fn is_zero(self) -> R::Mask {
        if R::EXTENDED { self.value.is_zero() } else { self.value.is_zero() & self.error.is_zero() }
    }

    #[inline(always)]
    fn select(mask: R::Mask, yes: Self, no: Self) -> Self {
        Self {
            value: R::select(mask, yes.value, no.value),
            error: R::select(mask, yes.error, no.error),
        }
    }

    #[inline(always)]
    fn inlined<T>(body: impl FnOnce() -> T) -> T {
        R::inlined(body)
    }

    #[inline(always)]
    fn outlined<T>(body: impl FnOnce() -> T) -> T {
        R::outlined(body)
    }

    #[inline(always)]
    fn bounded<F: Bounded<N>, const N: usize>(arguments: [Self; N]) -> Self {
        if R::EXTENDED {
            return F::value(arguments);
        }
        crate::inlined!(R, {
            let (values, errors) = (arguments.map(|x| x.value), arguments.map(|x| x.error));
            let value = F::value(values);
            Self { value, error: F::error(values, errors, value) }
                .may_underflow(values[0].is_zero())
        })
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self { value: self.value.abs(), ..self }
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        crate::inlined!(R, {
            let root = self.value.sqrt();
            Self::rounded(
                root,
                R::select(root.is_zero(), self.error.sqrt(), self.error / root),
                0.5,
            )
        })
    }

    #[inline(always)]
    fn exp(self) -> Self {
        crate::inlined!(R, {
            let power = self.value.exp();
            Self::rounded(power, power * self.exponent_error(), 1.5).may_underflow(self.is_zero())
        })
    }

    #[inline(always)]
    fn exp_m1(self) -> Self {
        crate::inlined!(R, {
            let value = self.value.exp_m1();
            Self::rounded(value, (value + 1.0) * self.exponent_error(), 2.0)
        })
    }

    #[inline(always)]
    fn ln(self) -> Self {
        crate::inlined!(R, Self::rounded(self.value.ln(), self.error / self.least(self.value), 1.5))
    }

    #[inline(always)]
    fn ln_1p(self) -> Self {
        crate::inlined!(
            R,
            Self::rounded(self.value.ln_1p(), self.error / self.least(self.value + 1.0), 2.0)
        )
    }

    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        crate::inlined!(R, {
            let (sine, cosine) = self.value.sin_cos();
            let error =
                if R::EXTENDED { self.error + self.value.abs() * R::EPSILON } else { self.error };
            (
                Self::rounded(sine, (cosine.abs() + error) * error, 1.5),
                Self::rounded(cosine, (sine.abs() + error) * error, 1.5),
            )
        })
    }
}

impl<R: Into<f64>> From<Tracked<R>> for f64 {
    #[inline(always)]
    fn from(tracked: Tracked<R>) -> f64 {
        tracked.value.into()
    }
}
