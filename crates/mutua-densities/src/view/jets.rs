//! The scalars in which geometry differentiates a family's formulas: nested dual numbers, each part
//! with a running bound on its rounding.

use std::ops::{Add, Div, Mul, Neg, Sub};

use mutua_numerics::{Dual, Jet, Numbers, Real, Tracked, Wide, derive_operators};

use super::formulas::DensityIn;
use crate::{Family, Site};

/// What is tried first.
pub type Fast = Tracked<f64>;
/// What serves when [`Fast`] cancels or overflows.
pub type Precise = Outlined<Tracked<Wide>>;

/// A quantity with its two first derivatives along a small surface, and its mixed derivative.
pub type Germ<R> = Outlined<Dual<Dual<R>>>;

/// The germ with these parts.
pub fn germ<R: Real>(value: R, first: R, second: R, mixed: R) -> Germ<R> {
    Outlined(Jet([Jet([value, first]), Jet([second, mixed])]))
}

/// The germ of a constant.
pub fn fixed<R: Real>(value: R) -> Germ<R> {
    Outlined(Dual::fixed(Dual::fixed(value)))
}

impl<R: Real> Germ<R> {
    /// Its value.
    pub fn value(self) -> R {
        self.0.0[0].0[0]
    }

    /// Its mixed derivative.
    pub fn mixed(self) -> R {
        self.0.0[1].0[1]
    }

    /// The same derivatives about another `value`.
    #[must_use]
    pub fn with_value(mut self, value: R) -> Self {
        self.0.0[0].0[0] = value;
        self
    }

    /// The mixed derivative of `exp(self)`, over its value.
    pub fn relative_mixed_of_exp(self) -> R {
        self.mixed() + self.0.0[0].0[1] * self.0.0[1].0[0]
    }

    /// The germ with each part converted.
    pub fn map<S: Real>(self, convert: impl Fn(R) -> S) -> Germ<S> {
        Outlined(Jet(self.0.0.map(|half| Jet(half.0.map(&convert)))))
    }
}

/// The formulas of a family along germs of its parameters, from
/// [`View::fast_derivatives`](crate::View::fast_derivatives) and its twin.
pub trait Derivatives<R>: Sync {
    /// [`Family::natural_parameters`].
    fn natural_along(&self, parameters: &[Germ<R>]) -> Option<Numbers<Germ<R>>>;

    /// [`Family::expectation_parameters`].
    fn expectation_along(&self, parameters: &[Germ<R>]) -> Option<Numbers<Germ<R>>>;

    /// [`Family::kernel_constants`] and [`Family::ln_normalizer`].
    fn constants_along(&self, parameters: &[Germ<R>]) -> (Numbers<Germ<R>>, Germ<R>);

    /// The log-kernel at `point`, or at `x` if that is empty.
    fn ln_kernel_along(
        &self,
        constants: &[Germ<R>],
        x: Site<Germ<R>>,
        point: &[Germ<R>],
    ) -> Germ<R>;

    /// [`Family::kl_formula`], where each argument has germs of its own.
    fn kl_along(&self, p: &[Germ<Germ<R>>], q: &[Germ<Germ<R>>]) -> Option<Germ<Germ<R>>>;
}

impl<F: Family + DensityIn<Germ<R>>, R: Real<Mask = bool>> Derivatives<R> for F {
    fn natural_along(&self, parameters: &[Germ<R>]) -> Option<Numbers<Germ<R>>> {
        self.natural_parameters(parameters)
    }

    fn expectation_along(&self, parameters: &[Germ<R>]) -> Option<Numbers<Germ<R>>> {
        self.expectation_parameters(parameters)
    }

    fn constants_along(&self, parameters: &[Germ<R>]) -> (Numbers<Germ<R>>, Germ<R>) {
        self.constants_in(parameters)
    }

    fn ln_kernel_along(
        &self,
        constants: &[Germ<R>],
        x: Site<Germ<R>>,
        point: &[Germ<R>],
    ) -> Germ<R> {
        self.ln_kernel_in(constants, point.first().map_or(x, |&first| Site::at(first)), point)
    }

    fn kl_along(&self, p: &[Germ<Germ<R>>], q: &[Germ<Germ<R>>]) -> Option<Germ<Germ<R>>> {
        self.kl_formula(p, q)
    }
}

/// A scalar whose operations are calls. Nested jets inline to thousands of instructions for each
/// product, in every formula of every family; this keeps one copy.
#[derive(Debug, Clone, Copy)]
pub struct Outlined<R>(pub R);

macro_rules! outline_operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<R: Real> $trait for Outlined<R> {
            type Output = Self;

            #[inline(never)]
            fn $method(self, other: Self) -> Self {
                Self($trait::$method(self.0, other.0))
            }
        }

        impl<R: Real> $trait<f64> for Outlined<R> {
            type Output = Self;

            #[inline(never)]
            fn $method(self, other: f64) -> Self {
                Self($trait::$method(self.0, other))
            }
        }
    )*};
}
outline_operators!(Add add, Sub sub, Mul mul, Div div);
derive_operators!([R: Real] Outlined<R>);

macro_rules! outline_functions {
    ($($name:ident),*) => {$(
        #[inline(never)]
        fn $name(self) -> Self {
            Self(self.0.$name())
        }
    )*};
}

impl<R: Real> Neg for Outlined<R> {
    type Output = Self;

    outline_functions!(neg);
}

impl<R: Real<Mask = bool>> Real for Outlined<R> {
    type Mask = bool;
    const EPSILON: f64 = R::EPSILON;

    #[inline(never)]
    fn constant(value: f64) -> Self {
        Self(R::constant(value))
    }

    #[inline(never)]
    fn irrational(parts: &[f64; 5]) -> Self {
        Self(R::irrational(parts))
    }

    #[inline(never)]
    fn ratio(numerator: f64, denominator: f64) -> Self {
        Self(R::ratio(numerator, denominator))
    }

    fn less(self, other: Self) -> bool {
        self.0.less(other.0)
    }

    fn equal(self, other: Self) -> bool {
        self.0.equal(other.0)
    }

    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }

    outline_functions!(abs, sqrt, exp, exp_m1, ln, ln_1p);

    #[inline(never)]
    fn sin_cos(self) -> (Self, Self) {
        let (sine, cosine) = self.0.sin_cos();
        (Self(sine), Self(cosine))
    }
}

impl<R: Into<f64>> From<Outlined<R>> for f64 {
    fn from(outlined: Outlined<R>) -> f64 {
        outlined.0.into()
    }
}
