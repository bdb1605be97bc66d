//! Eight `f64` as one [`Real`].

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

use super::{Kernel, Lanes, elementary};
use crate::outlined;
use crate::real::{Mask, Real};

/// An instruction set whose proof of support can be made anew, as [`Real::constant`] needs.
pub(super) trait Token: Simd {
    fn token() -> Self;
}

macro_rules! token {
    ($architecture:literal, $set:ident) => {
        #[cfg(target_arch = $architecture)]
        impl Token for fearless_simd::$set {
            #[inline(always)]
            #[expect(unsafe_code, reason = "a constant has no vector to take its token from")]
            fn token() -> Self {
                // SAFETY: `Vector<S>` is private, and code is given that type only by `run`, which
                // `InstructionSet` calls only for an `S` that it has detected.
                unsafe { Self::assume_supported() }
            }
        }
    };
}
token!("x86_64", Avx2);
token!("x86_64", Avx512);
token!("aarch64", Neon);

/// Runs `kernel` on `S`, which the caller has detected.
#[inline]
pub(super) fn run<S: Token, K: Kernel>(kernel: K) -> K::Output {
    <S as Token>::token().vectorize(
        #[inline(always)]
        || kernel.run::<Vector<S>>(),
    )
}

/// Eight lanes on every instruction set, so that all of them give the same bits. Where that takes
/// several registers, their independent chains keep the processor busy.
#[derive(Debug, Clone, Copy)]
pub(super) struct Vector<S: Token>(pub(super) f64x8<S>);

#[derive(Clone, Copy)]
pub(super) struct VectorMask<S: Token>(mask64x8<S>);

// Each operation is a function of its own, which the compiler shrinks to one or two instructions
// before it inlines it. Forcing the layers beneath into every caller makes builds far slower.
macro_rules! forward_operators {
    ($type:ident: $($trait:ident $method:ident),*; $unary:ident $unary_method:ident) => {
        $(impl<S: Token> $trait for $type<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                outlined!(Vector<S>, Self($trait::$method(self.0, other.0)))
            }
        })*

        impl<S: Token> $unary for $type<S> {
            type Output = Self;

            #[inline(always)]
            fn $unary_method(self) -> Self {
                outlined!(Vector<S>, Self($unary::$unary_method(self.0)))
            }
        }
    };
}
forward_operators!(Vector: Add add, Sub sub, Mul mul, Div div; Neg neg);
forward_operators!(VectorMask: BitAnd bitand, BitOr bitor; Not not);
crate::derive_operators!([S: Token] Vector<S>, with f64);

impl<S: Token> Mask for VectorMask<S> {
    #[inline(always)]
    fn any(self) -> bool {
        self.0.any_true()
    }

    #[inline(always)]
    fn all(self) -> bool {
        self.0.all_true()
    }
}

macro_rules! forward_to_elementary {
    ($($name:ident -> $output:ty),*) => {$(
        #[inline(always)]
        fn $name(self) -> $output {
            crate::inlined!(Self, elementary::$name(self))
        }
    )*};
}

impl<S: Token> Real for Vector<S> {
    type Mask = VectorMask<S>;
    const EPSILON: f64 = f64::EPSILON;

    #[inline(always)]
    fn constant(value: f64) -> Self {
        outlined!(Self, Self(f64x8::splat(<S as Token>::token(), value)))
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self::Mask {
        outlined!(Self, VectorMask(self.0.simd_lt(other.0)))
    }

    #[inline(always)]
    fn equal(self, other: Self) -> Self::Mask {
        outlined!(Self, VectorMask(self.0.simd_eq(other.0)))
    }

    #[inline(always)]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        outlined!(Self, Self(mask.0.select(yes.0, no.0)))
    }

    #[inline(always)]
    fn inlined<T>(body: impl FnOnce() -> T) -> T {
        if cfg!(debug_assertions) { Self::outlined(body) } else { body() }
    }

    #[inline(always)]
    fn outlined<T>(body: impl FnOnce() -> T) -> T {
        <S as Token>::token().vectorize(body)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        outlined!(Self, Self(self.0.mul_add(factor.0, addend.0)))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    fn minus_ln(self, ratio: Self) -> Self {
        crate::inlined!(Self, elementary::minus_ln(self, ratio))
    }

    forward_to_elementary!(exp -> Self, exp_m1 -> Self, ln -> Self, ln_1p -> Self, sin_cos -> (Self, Self));
}

impl<S: Token> Lanes for Vector<S> {
    const LEN: usize = 8;

    #[inline(always)]
    fn load(values: &[f64]) -> Self {
        Self(f64x8::from_slice(<S as Token>::token(), &values[..8]))
    }

    #[inline(always)]
    fn store(self, values: &mut [f64]) {
        self.0.store_slice(&mut values[..8]);
    }

    #[inline(always)]
    fn sum(self) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.0.to_array();
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }
}
