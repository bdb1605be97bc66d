//! Keeping the code of nested jets small.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use mutua_numerics::Real;

/// A scalar whose operations are calls. Nested jets inline to thousands of instructions for each
/// product, in every formula of every family; this keeps one copy.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Outlined<R>(pub(crate) R);

macro_rules! outline_operators {
    ($($trait:ident $method:ident $(, $assign:ident $assigning:ident)?);*) => {$(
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

        $(impl<R: Real> $assign for Outlined<R> {
            fn $assigning(&mut self, other: Self) {
                *self = $trait::$method(*self, other);
            }
        })?
    )*};
}
outline_operators!(
    Add add, AddAssign add_assign; Sub sub, SubAssign sub_assign; Mul mul, MulAssign mul_assign;
    Div div
);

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
