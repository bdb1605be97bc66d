//! The scalar trait, and its implementation for `f64`.

use std::f64::consts;
use std::fmt::Debug;
use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub, SubAssign};

/// A short list of numbers that stays off the heap up to four entries.
pub type Numbers<R = f64> = smallvec::SmallVec<[R; 4]>;

/// The outcome of a comparison: one truth value for each lane.
pub trait Mask: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> {
    /// Whether it holds in some lane.
    fn any(self) -> bool;
    /// Whether it holds in every lane.
    fn all(self) -> bool;
}

/// A real number, or several at once, or one with its derivatives or its error.
///
/// There is no `PartialOrd`, because lanes may disagree: compare to get a [`Mask`], and
/// [`select`](Real::select). An `f64` operand goes on the right, and counts as exact; write
/// [`ratio`](Real::ratio) or a named constant for a number that `f64` cannot hold.
///
/// SIMD code is fast only when inlined into its [`dispatch`](crate::dispatch). Mark a small generic
/// function `#[inline(always)]`, wrap the body of a large one in [`outlined`](Real::outlined), and
/// use `for` loops in both, not iterator closures.
pub trait Real:
    Copy
    + Debug
    + Send
    + Sync
    + 'static
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    /// What comparisons return.
    type Mask: Mask;

    /// The relative precision of one operation.
    const EPSILON: f64;

    /// Whether the type holds many more digits than `f64`, so that series must run further.
    const EXTENDED: bool = Self::EPSILON < 1e-20;

    /// Whether its value is one `f64`, with neither more digits nor derivatives.
    const IS_F64: bool = false;

    /// The number `value`, exactly.
    fn constant(value: f64) -> Self;

    /// The sum of `parts`, given in decreasing size, to the precision of the type.
    #[inline(always)]
    fn irrational(parts: &[f64; 5]) -> Self {
        let mut sum = Self::constant(parts[0]);
        if Self::EXTENDED {
            for &part in &parts[1..] {
                sum = sum + part;
            }
        }
        sum
    }

    /// `self < other`.
    fn less(self, other: Self) -> Self::Mask;
    /// `self == other`.
    fn equal(self, other: Self) -> Self::Mask;
    /// `yes` where the mask holds, and `no` elsewhere. The side not chosen may be NaN.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    /// `√self`.
    fn sqrt(self) -> Self;
    /// `e^self`.
    fn exp(self) -> Self;
    /// `e^self − 1`, accurate near zero.
    fn exp_m1(self) -> Self;
    /// The natural logarithm.
    fn ln(self) -> Self;
    /// `ln(1 + self)`, accurate near zero.
    fn ln_1p(self) -> Self;
    /// The sine and the cosine.
    fn sin_cos(self) -> (Self, Self);

    /// Runs `body` with this type's instruction set enabled, so that a large function need not be
    /// inlined. Mark the closure `#[inline(always)]`.
    #[inline(always)]
    fn outlined<T>(body: impl FnOnce() -> T) -> T {
        body()
    }

    /// Runs `body`, which is inlined for certain only in optimised SIMD code. Elsewhere the compiler
    /// chooses, which keeps the code small and quick to build. Mark the closure `#[inline(always)]`.
    #[inline]
    fn inlined<T>(body: impl FnOnce() -> T) -> T {
        body()
    }

    /// `F` of the `arguments`. [`Tracked`](crate::Tracked) takes the function's own error bound,
    /// which costs far less than following each operation in it.
    #[doc(hidden)]
    #[inline(always)]
    fn bounded<F: Bounded<N>, const N: usize>(arguments: [Self; N]) -> Self {
        F::value(arguments)
    }

    /// `self − ln(ratio)` for `ratio = 1 + self`, where each has its own digits. On lanes it costs
    /// no more than the logarithm.
    #[inline(always)]
    fn minus_ln(self, ratio: Self) -> Self {
        crate::special::ln_1p_remainder_given(self, ratio.ln())
    }

    /// `self · factor + addend`, fused where that is faster.
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    /// `|self|`.
    #[inline(always)]
    fn abs(self) -> Self {
        Self::select(self.below(0.0), -self, self)
    }

    /// 0.
    #[inline(always)]
    fn zero() -> Self {
        Self::constant(0.0)
    }

    /// 1.
    #[inline(always)]
    fn one() -> Self {
        Self::constant(1.0)
    }

    /// `numerator / denominator`, to the precision of the type.
    #[inline(always)]
    fn ratio(numerator: f64, denominator: f64) -> Self {
        if Self::EXTENDED {
            Self::constant(numerator) / denominator
        } else {
            Self::constant(numerator / denominator)
        }
    }

    /// π.
    #[inline(always)]
    fn pi() -> Self {
        Self::irrational(&PI)
    }

    /// ln 2.
    #[inline(always)]
    fn ln_2() -> Self {
        Self::irrational(&LN_2)
    }

    /// ln 2π.
    #[inline(always)]
    fn ln_2pi() -> Self {
        Self::irrational(&LN_2PI)
    }

    /// The Euler–Mascheroni constant γ.
    #[inline(always)]
    fn euler_gamma() -> Self {
        Self::irrational(&EULER_GAMMA)
    }

    /// `self < bound`.
    #[inline(always)]
    fn below(self, bound: f64) -> Self::Mask {
        self.less(Self::constant(bound))
    }

    /// `self > bound`.
    #[inline(always)]
    fn above(self, bound: f64) -> Self::Mask {
        Self::constant(bound).less(self)
    }

    /// `self == 0`.
    #[inline(always)]
    fn is_zero(self) -> Self::Mask {
        self.equal(Self::zero())
    }

    /// The smaller of the two; `self` if either is NaN.
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self::select(other.less(self), other, self)
    }

    /// The larger of the two; `self` if either is NaN.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::select(self.less(other), other, self)
    }

    /// `self²`.
    #[inline(always)]
    fn square(self) -> Self {
        self * self
    }

    /// `1 / self`.
    #[inline(always)]
    fn recip(self) -> Self {
        Self::one() / self
    }

    /// `1 − self`.
    #[inline(always)]
    fn complement(self) -> Self {
        Self::one() - self
    }

    /// A whole power.
    #[inline(always)]
    fn powi(self, exponent: i32) -> Self {
        crate::inlined!(Self, {
            let mut power = Self::one();
            let mut base = if exponent < 0 { self.recip() } else { self };
            let mut bits = exponent.unsigned_abs();
            while bits > 0 {
                if bits & 1 == 1 {
                    power *= base;
                }
                base = base.square();
                bits >>= 1;
            }
            power
        })
    }

    /// Any power of a positive number.
    #[inline(always)]
    fn powf(self, exponent: Self) -> Self {
        (self.ln() * exponent).exp()
    }

    /// The sine.
    #[inline(always)]
    fn sin(self) -> Self {
        self.sin_cos().0
    }

    /// The cosine.
    #[inline(always)]
    fn cos(self) -> Self {
        self.sin_cos().1
    }

    /// The polynomial with these coefficients, constant term first, at `self`.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: &[f64; N]) -> Self {
        let mut sum = Self::constant(coefficients[N - 1]);
        for index in (0..N - 1).rev() {
            sum = sum.mul_add(self, Self::constant(coefficients[index]));
        }
        sum
    }
}

/// The larger of the two, or NaN if either is. `f64::max` would drop the NaN, and hide a failure.
#[inline(always)]
pub fn max_or_nan<R: Real>(a: R, b: R) -> R {
    R::select(b.equal(b), a.max(b), b)
}

/// The smaller of the two, or NaN if either is. `f64::min` would drop the NaN, and hide a failure.
#[inline(always)]
pub fn min_or_nan<R: Real>(a: R, b: R) -> R {
    R::select(b.equal(b), a.min(b), b)
}

/// A function of `N` arguments whose error in `f64` is known.
pub trait Bounded<const N: usize> {
    /// Its value.
    fn value<R: Real>(arguments: [R; N]) -> R;

    /// A bound on the error of the `value` that `f64` gives, if the arguments have these `errors`.
    fn error<R: Real>(arguments: [R; N], errors: [R; N], value: R) -> R;
}

/// A [`Real`] that stands for one number, so that code may branch on it.
pub trait Scalar: Real<Mask = bool> {
    /// The nearest `f64` to its value.
    fn to_f64(self) -> f64;
}

impl<R: Real<Mask = bool> + Into<f64>> Scalar for R {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.into()
    }
}

pub(crate) const PI: [f64; 5] = [
    consts::PI,
    1.2246467991473532e-16,
    -2.9947698097183397e-33,
    1.1124542208633653e-49,
    5.672231979640316e-66,
];
pub(crate) const LN_2: [f64; 5] = [
    consts::LN_2,
    2.3190468138462996e-17,
    5.707708438416212e-34,
    -3.5824322106018114e-50,
    -1.352169675798863e-66,
];
const LN_2PI: [f64; 5] = [
    1.8378770664093456,
    -7.756588316134483e-17,
    -2.647943193699614e-33,
    1.0301720873743368e-49,
    1.4273675504681658e-66,
];
const EULER_GAMMA: [f64; 5] = [
    consts::EULER_GAMMA,
    -4.942915152430645e-18,
    -2.322111740706957e-34,
    1.7004947433810964e-50,
    -4.2878923485597993e-67,
];

impl Mask for bool {
    #[inline(always)]
    fn any(self) -> bool {
        self
    }

    #[inline(always)]
    fn all(self) -> bool {
        self
    }
}

macro_rules! forward_to_std {
    ($($name:ident -> $output:ty),*) => {$(
        #[inline(always)]
        fn $name(self) -> $output {
            f64::$name(self)
        }
    )*};
}

impl Real for f64 {
    type Mask = bool;
    const EPSILON: f64 = f64::EPSILON;
    const IS_F64: bool = true;

    #[inline(always)]
    fn constant(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn less(self, other: f64) -> bool {
        self < other
    }

    #[inline(always)]
    fn equal(self, other: f64) -> bool {
        self == other
    }

    #[inline(always)]
    fn select(mask: bool, yes: f64, no: f64) -> f64 {
        if mask { yes } else { no }
    }

    forward_to_std!(abs -> f64, sqrt -> f64, exp -> f64, exp_m1 -> f64, ln -> f64, ln_1p -> f64);
    forward_to_std!(sin -> f64, cos -> f64, sin_cos -> (f64, f64));
}

/// Derives the assigning operators from the plain ones and, after `with f64`, those that take an
/// `f64` on the right: `derive_operators!([R: Real] Wrapper<R>, with f64)`.
#[macro_export]
macro_rules! derive_operators {
    ([$($generics:tt)*] $type:ty) => {
        $crate::derive_operators!(@assign [$($generics)*] $type, AddAssign, add_assign, +);
        $crate::derive_operators!(@assign [$($generics)*] $type, SubAssign, sub_assign, -);
        $crate::derive_operators!(@assign [$($generics)*] $type, MulAssign, mul_assign, *);
    };
    ([$($generics:tt)*] $type:ty, with f64) => {
        $crate::derive_operators!([$($generics)*] $type);
        $crate::derive_operators!(@mixed [$($generics)*] $type, Add, add, +);
        $crate::derive_operators!(@mixed [$($generics)*] $type, Sub, sub, -);
        $crate::derive_operators!(@mixed [$($generics)*] $type, Mul, mul, *);
        $crate::derive_operators!(@mixed [$($generics)*] $type, Div, div, /);
    };
    (@assign [$($generics:tt)*] $type:ty, $trait:ident, $method:ident, $operator:tt) => {
        impl<$($generics)*> std::ops::$trait for $type {
            #[inline(always)]
            fn $method(&mut self, other: Self) {
                *self = *self $operator other;
            }
        }
    };
    (@mixed [$($generics:tt)*] $type:ty, $trait:ident, $method:ident, $operator:tt) => {
        impl<$($generics)*> std::ops::$trait<f64> for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self $operator <Self as $crate::Real>::constant(other)
            }
        }
    };
}

/// The body of a large function of a [`Real`] type: [`Real::outlined`] with its closure inlined.
///
/// ```
/// use mutua_numerics::{Real, outlined};
///
/// fn cosh<R: Real>(x: R) -> R {
///     outlined!(R, (x.exp() + (-x).exp()) * 0.5)
/// }
/// assert_eq!(cosh(0.0), 1.0);
/// ```
#[macro_export]
macro_rules! outlined {
    ($real:ty, $body:expr) => {
        <$real as $crate::Real>::outlined(
            #[inline(always)]
            || $body,
        )
    };
}

/// The body of an `#[inline(always)]` function of a [`Real`] type that is more than a few operations
/// long: [`Real::inlined`] with its closure inlined.
#[macro_export]
macro_rules! inlined {
    ($real:ty, $body:expr) => {
        <$real as $crate::Real>::inlined(
            #[inline(always)]
            || $body,
        )
    };
}
