//! `f64`'s digits with an exponent that does not overflow.
//!
//! From a few rows, a Weibull's scale or a gamma's rate has mass beyond `exp(±700)`. `Wide` reaches
//! there too, but its log-gamma is a thousand times slower than this one's.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use mutua_numerics::Real;

/// `digits · 2^exponent`, where `digits` has a size in [1, 2), or else the exponent is 0.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Vast {
    digits: f64,
    exponent: f64,
}

/// `2^exponent`, for a whole exponent.
fn power_of_two(exponent: f64) -> f64 {
    f64::from_bits(((exponent.clamp(-1023.0, 1024.0) + 1023.0) as u64) << 52)
}

impl Vast {
    fn new(digits: f64, exponent: f64) -> Self {
        if !digits.is_normal() {
            return Self {
                digits: if digits.is_subnormal() { 0.0 } else { digits },
                exponent: 0.0,
            };
        }
        let own = (digits.to_bits() >> 52 & 0x7ff) as f64 - 1023.0;
        Self { digits: digits / power_of_two(own), exponent: exponent + own }
    }

    pub(crate) fn rounded(self) -> f64 {
        self.digits * power_of_two(self.exponent)
    }

    /// A function that is the identity near zero, and `far` where its argument is too large for it.
    fn near_identity(self, plain: fn(f64) -> f64, far: fn(Self) -> Self) -> Self {
        match self.exponent {
            ..-100.0 => self,
            ..8.0 => Self::constant(plain(self.rounded())),
            _ => far(self),
        }
    }
}

impl Neg for Vast {
    type Output = Self;

    fn neg(self) -> Self {
        Self { digits: -self.digits, ..self }
    }
}

fn sum(a: Vast, b: Vast) -> Vast {
    match (a.digits, b.digits) {
        (0.0, _) => b,
        (_, 0.0) => a,
        (x, y) if !(x + y).is_finite() => Vast::constant(x + y),
        (x, y) => {
            let top = a.exponent.max(b.exponent);
            Vast::new(x * power_of_two(a.exponent - top) + y * power_of_two(b.exponent - top), top)
        }
    }
}

macro_rules! operator {
    ($trait:ident $method:ident $(, $assign:ident $in_place:ident)?: |$a:ident, $b:ident| $body:expr) => {
        impl $trait for Vast {
            type Output = Self;

            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }

        impl $trait<f64> for Vast {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(Self::constant(other))
            }
        }

        $(impl $assign for Vast {
            fn $in_place(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    };
}

fn product(a: Vast, b: Vast) -> Vast {
    Vast::new(a.digits * b.digits, a.exponent + b.exponent)
}

fn quotient(a: Vast, b: Vast) -> Vast {
    Vast::new(a.digits / b.digits, a.exponent - b.exponent)
}

operator!(Add add, AddAssign add_assign: |a, b| sum(a, b));
operator!(Sub sub, SubAssign sub_assign: |a, b| sum(a, b.neg()));
operator!(Mul mul, MulAssign mul_assign: |a, b| product(a, b));
operator!(Div div: |a, b| quotient(a, b));

impl Real for Vast {
    type Mask = bool;
    const EPSILON: f64 = f64::EPSILON;

    fn constant(value: f64) -> Self {
        Self::new(value, 0.0)
    }

    fn less(self, other: Self) -> bool {
        (self - other).digits < 0.0
    }

    fn equal(self, other: Self) -> bool {
        self.digits == other.digits && self.exponent == other.exponent
    }

    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }

    fn sqrt(self) -> Self {
        let half = (0.5 * self.exponent).floor();
        Self::new((self.digits * power_of_two(self.exponent - 2.0 * half)).sqrt(), half)
    }

    fn exp(self) -> Self {
        let x = self.rounded();
        if x.abs() < 700.0 || !x.is_finite() {
            return Self::constant(x.exp());
        }
        let doublings = (x * LOG2_E).round();
        Self::new((x - doublings * LN_2).clamp(-1.0, 1.0).exp(), doublings)
    }

    fn exp_m1(self) -> Self {
        self.near_identity(f64::exp_m1, |x| x.exp() - 1.0)
    }

    fn ln(self) -> Self {
        let is_plain = self.exponent.abs() < 1000.0;
        Self::constant(if is_plain {
            self.rounded().ln()
        } else {
            self.digits.ln() + self.exponent * LN_2
        })
    }

    fn ln_1p(self) -> Self {
        self.near_identity(f64::ln_1p, |x| (x + 1.0).ln())
    }

    fn sin_cos(self) -> (Self, Self) {
        let (sine, cosine) = self.rounded().sin_cos();
        (Self::constant(sine), Self::constant(cosine))
    }
}
