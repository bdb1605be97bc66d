//! Truncated Taylor series, for automatic differentiation to any order.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::real::Real;

/// The first `N` Taylor coefficients of a quantity along one direction: entry `k` is `f⁽ᵏ⁾ / k!`.
///
/// Jets nest for mixed derivatives, and their entries may be [`Lanes`](crate::Lanes),
/// [`Wide`](crate::Wide) or [`Tracked`](crate::Tracked). Comparisons see the value alone.
///
/// ```
/// use mutua_numerics::{Jet, Real};
///
/// let x = Jet::<f64, 4>::variable(2.0);
/// assert_eq!(x.ln().derivative(3), 0.25);
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Jet<R, const N: usize>(pub [R; N]);

/// A value with one first derivative.
pub type Dual<R = f64> = Jet<R, 2>;

impl<R: Real, const N: usize> Jet<R, N> {
    /// A quantity that does not vary.
    #[inline(always)]
    pub fn fixed(value: R) -> Self {
        let mut coefficients = [R::zero(); N];
        coefficients[0] = value;
        Self(coefficients)
    }

    /// The line `value + slope · t`.
    #[inline(always)]
    pub fn line(value: R, slope: R) -> Self {
        const { assert!(N >= 2, "a line has two coefficients") };
        let mut line = Self::fixed(value);
        line.0[1] = slope;
        line
    }

    /// The variable of differentiation itself, at `value`.
    #[inline(always)]
    pub fn variable(value: R) -> Self {
        Self::line(value, R::one())
    }

    /// The value, without its derivatives.
    #[inline(always)]
    pub fn value(self) -> R {
        self.0[0]
    }

    /// The derivative of this order, which must be below `N`.
    #[inline(always)]
    pub fn derivative(self, order: usize) -> R {
        let mut factorial = 1.0;
        for k in 2..=order {
            factorial *= k as f64;
        }
        self.0[order] * factorial
    }

    /// Coefficient `k` of the `g` with `g′ = self′ · slope`, from those of `slope` below `k`.
    #[inline(always)]
    fn chain(&self, slope: &Self, k: usize) -> R {
        let mut sum = self.0[k] * slope.0[0];
        for j in 1..k {
            sum = (self.0[j] * R::ratio(j as f64, k as f64)).mul_add(slope.0[k - j], sum);
        }
        sum
    }

    /// The function of `self` that has this value and this derivative.
    #[inline(always)]
    fn compose(&self, value: R, slope: Self) -> Self {
        let mut result = Self::fixed(value);
        for k in 1..N {
            result.0[k] = self.chain(&slope, k);
        }
        result
    }
}

impl<R: Real, const N: usize> Neg for Jet<R, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(mut self) -> Self {
        for k in 0..N {
            self.0[k] = -self.0[k];
        }
        self
    }
}

macro_rules! linear_operators {
    ($($sum:ident $add:ident, $product:ident $multiply:ident);*) => {$(
        impl<R: Real, const N: usize> $sum for Jet<R, N> {
            type Output = Self;

            #[inline(always)]
            fn $add(mut self, other: Self) -> Self {
                for k in 0..N {
                    self.0[k] = $sum::$add(self.0[k], other.0[k]);
                }
                self
            }
        }

        impl<R: Real, const N: usize> $sum<f64> for Jet<R, N> {
            type Output = Self;

            #[inline(always)]
            fn $add(mut self, other: f64) -> Self {
                self.0[0] = $sum::$add(self.0[0], other);
                self
            }
        }

        impl<R: Real, const N: usize> $product<f64> for Jet<R, N> {
            type Output = Self;

            #[inline(always)]
            fn $multiply(mut self, other: f64) -> Self {
                for k in 0..N {
                    self.0[k] = $product::$multiply(self.0[k], other);
                }
                self
            }
        }
    )*};
}
linear_operators!(Add add, Mul mul; Sub sub, Div div);
crate::derive_operators!([R: Real, const N: usize] Jet<R, N>);

impl<R: Real, const N: usize> Mul for Jet<R, N> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        crate::inlined!(R, {
            let mut product = self;
            for k in 0..N {
                let mut sum = self.0[0] * other.0[k];
                for j in 1..k + 1 {
                    sum = self.0[j].mul_add(other.0[k - j], sum);
                }
                product.0[k] = sum;
            }
            product
        })
    }
}

impl<R: Real, const N: usize> Div for Jet<R, N> {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        crate::inlined!(R, {
            let mut quotient = self;
            for k in 0..N {
                let mut rest = self.0[k];
                for j in 0..k {
                    rest -= quotient.0[j] * other.0[k - j];
                }
                quotient.0[k] = rest / other.0[0];
            }
            quotient
        })
    }
}

// The elementary functions are outlined: nested jets would otherwise multiply the size of the code.
impl<R: Real, const N: usize> Real for Jet<R, N> {
    type Mask = R::Mask;
    const EPSILON: f64 = R::EPSILON;

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self::fixed(R::constant(value))
    }

    #[inline(always)]
    fn irrational(parts: &[f64; 5]) -> Self {
        Self::fixed(R::irrational(parts))
    }

    #[inline(always)]
    fn less(self, other: Self) -> R::Mask {
        self.0[0].less(other.0[0])
    }

    #[inline(always)]
    fn equal(self, other: Self) -> R::Mask {
        self.0[0].equal(other.0[0])
    }

    #[inline(always)]
    fn select(mask: R::Mask, mut yes: Self, no: Self) -> Self {
        crate::inlined!(R, {
            for k in 0..N {
                yes.0[k] = R::select(mask, yes.0[k], no.0[k]);
            }
            yes
        })
    }

    #[inline(always)]
    fn inlined<T>(body: impl FnOnce() -> T) -> T {
        R::inlined(body)
    }

    #[inline(always)]
    fn outlined<T>(body: impl FnOnce() -> T) -> T {
        R::outlined(body)
    }

    fn sqrt(self) -> Self {
        crate::outlined!(R, {
            let mut root = Self::fixed(self.0[0].sqrt());
            for k in 1..N {
                let mut rest = self.0[k];
                for j in 1..k {
                    rest -= root.0[j] * root.0[k - j];
                }
                root.0[k] = rest / (root.0[0] * 2.0);
            }
            root
        })
    }

    fn exp(self) -> Self {
        crate::outlined!(R, {
            let mut power = Self::fixed(self.0[0].exp());
            for k in 1..N {
                power.0[k] = self.chain(&power, k);
            }
            power
        })
    }

    fn exp_m1(self) -> Self {
        crate::outlined!(R, {
            let mut power = self.exp();
            power.0[0] = self.0[0].exp_m1();
            power
        })
    }

    fn ln(self) -> Self {
        crate::outlined!(R, self.compose(self.0[0].ln(), self.recip()))
    }

    fn ln_1p(self) -> Self {
        crate::outlined!(R, self.compose(self.0[0].ln_1p(), (self + 1.0).recip()))
    }

    fn sin_cos(self) -> (Self, Self) {
        crate::outlined!(R, {
            let (sine, cosine) = self.0[0].sin_cos();
            let (mut sine, mut cosine) = (Self::fixed(sine), Self::fixed(cosine));
            for k in 1..N {
                sine.0[k] = self.chain(&cosine, k);
                cosine.0[k] = -self.chain(&sine, k);
            }
            (sine, cosine)
        })
    }
}

impl<R: Into<f64> + Copy, const N: usize> From<Jet<R, N>> for f64 {
    #[inline(always)]
    fn from(jet: Jet<R, N>) -> f64 {
        jet.0[0].into()
    }
}
