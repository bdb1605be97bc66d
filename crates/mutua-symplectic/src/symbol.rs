//! A scalar that records what is done with it.
//!
//! A closure is run once on [`Symbol`]s, which leaves a [`Program`]. Running that program on dual
//! numbers of symbols records its derivative, so operators nest to any depth without new types.

mod program;
mod recording;

use std::iter::{Product, Sum};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use mutua_numerics::{Mask, Real, derive_operators};

use program::Operation;
pub(crate) use program::{Machine, Program};
use recording::{Place, push};
pub(crate) use recording::{Recorded, fail, record};

/// A coordinate, or an expression in the coordinates: what the closures of this crate compute with.
///
/// It is a [`Real`], so any generic formula takes it, and it mixes with `f64` on either side. It
/// means something only inside the closure that received it; used elsewhere, it makes the object
/// under construction give an error. Branch with [`Real::select`].
#[derive(Debug, Clone, Copy)]
pub struct Symbol(Value);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Value {
    Constant(f64),
    Recorded(Place),
}
use Value::Constant;

impl Symbol {
    /// Whether it is zero at every point, as far as simplification can tell.
    pub(crate) fn vanishes(self) -> bool {
        self.0 == Constant(0.0)
    }

    fn unary(self, operation: Operation) -> Self {
        push(operation, [self; 3])
    }

    fn binary(self, operation: Operation, other: Self) -> Self {
        push(operation, [self, other, other])
    }
}

impl From<f64> for Symbol {
    fn from(value: f64) -> Self {
        Self(Constant(value))
    }
}

impl Neg for Symbol {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Operation::Negate)
    }
}

// Zeros and ones are simplified away, which keeps derivatives and wedge products sparse.
impl Add for Symbol {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Constant(0.0), _) => other,
            (_, Constant(0.0)) => self,
            _ => self.binary(Operation::Add, other),
        }
    }
}

impl Sub for Symbol {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        match (self.0, other.0) {
            (_, Constant(0.0)) => self,
            (Constant(0.0), _) => -other,
            _ => self.binary(Operation::Subtract, other),
        }
    }
}

impl Mul for Symbol {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Constant(0.0), _) | (_, Constant(1.0)) => self,
            (_, Constant(0.0)) | (Constant(1.0), _) => other,
            _ => self.binary(Operation::Multiply, other),
        }
    }
}

impl Div for Symbol {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Constant(0.0), Value::Recorded(_)) | (_, Constant(1.0)) => self,
            _ => self.binary(Operation::Divide, other),
        }
    }
}

derive_operators!([] Symbol, with f64);

macro_rules! number_on_the_left {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait<Symbol> for f64 {
            type Output = Symbol;

            fn $method(self, other: Symbol) -> Symbol {
                Symbol::from(self).$method(other)
            }
        }
    )*};
}
number_on_the_left!(Add add, Sub sub, Mul mul, Div div);

impl Sum for Symbol {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::zero(), Add::add)
    }
}

impl Product for Symbol {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.fold(Self::one(), Mul::mul)
    }
}

/// A comparison of [`Symbol`]s. Unless it is constant, it holds at some points and not at all.
#[derive(Debug, Clone, Copy)]
pub struct Condition(Symbol);

impl BitAnd for Condition {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(Symbol::select(self, other.0, self.0))
    }
}

impl BitOr for Condition {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(Symbol::select(self, self.0, other.0))
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.complement())
    }
}

impl Mask for Condition {
    fn any(self) -> bool {
        matches!(self.0.0, Constant(1.0) | Value::Recorded(_))
    }

    fn all(self) -> bool {
        self.0.0 == Constant(1.0)
    }
}

macro_rules! recorded_functions {
    ($($name:ident $operation:ident),*) => {$(
        fn $name(self) -> Self {
            self.unary(Operation::$operation)
        }
    )*};
}

impl Real for Symbol {
    type Mask = Condition;
    const EPSILON: f64 = f64::EPSILON;

    fn constant(value: f64) -> Self {
        value.into()
    }

    fn less(self, other: Self) -> Condition {
        Condition(self.binary(Operation::Less, other))
    }

    fn equal(self, other: Self) -> Condition {
        Condition(self.binary(Operation::Equal, other))
    }

    fn select(condition: Condition, yes: Self, no: Self) -> Self {
        if condition.all() || yes.0 == no.0 {
            yes
        } else if condition.any() {
            push(Operation::Select, [condition.0, yes, no])
        } else {
            no
        }
    }

    recorded_functions!(sqrt Sqrt, exp Exp, exp_m1 ExpM1, ln Ln, ln_1p Ln1p, sin Sin, cos Cos);

    fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }
}
