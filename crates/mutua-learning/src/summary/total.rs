//! Running totals that keep their digits.

use std::ops::{Add, AddAssign, Sub};

use mutua_numerics::{DoubleDouble, Wide};

/// A number held as the unevaluated sum of two, so that neither a long stream nor a distant origin
/// costs it digits.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Total(f64, f64);

impl Total {
    pub(crate) fn value(self) -> f64 {
        self.0 + self.1
    }

    /// `self − origin`, for a nearby `origin`.
    pub(crate) fn offset_from(self, origin: f64) -> f64 {
        (self.0 - origin) + self.1
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    pub(crate) fn is_finite(self) -> bool {
        self.value().is_finite()
    }

    /// Whether it is finite and not negative.
    pub(crate) fn is_size(self) -> bool {
        (0.0..f64::INFINITY).contains(&self.value())
    }

    /// The point that is `to_end` short of `end` and `from_start` past `self`. Stepping from the
    /// nearer of the two keeps the digits of a dominant one.
    pub(crate) fn between(self, from_start: f64, to_end: f64, end: Self) -> Self {
        if from_start.abs() <= to_end.abs() { self + from_start } else { end + -to_end }
    }

    fn parts(self) -> DoubleDouble {
        DoubleDouble { high: self.0, low: self.1 }
    }
}

impl From<f64> for Total {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

impl From<DoubleDouble> for Total {
    fn from(DoubleDouble { high, low }: DoubleDouble) -> Self {
        Self(high, low)
    }
}

impl From<Wide> for Total {
    fn from(value: Wide) -> Self {
        DoubleDouble::<f64>::from(value).into()
    }
}

impl From<Total> for Wide {
    fn from(total: Total) -> Self {
        total.parts().into()
    }
}

impl<T: Into<Total>> Add<T> for Total {
    type Output = Self;

    fn add(self, other: T) -> Self {
        (self.parts() + other.into().parts()).into()
    }
}

impl<T: Into<Total>> AddAssign<T> for Total {
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}

impl Sub for Total {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        (self.parts() - other.parts()).into()
    }
}

/// After a removal, makes a sum of squares zero if it cannot be told from the rounding of what it was.
pub(crate) fn clear_residue(squares: &mut Total, before: Total) {
    if squares.value().abs() <= 64.0 * f64::EPSILON * before.value() {
        *squares = Total::default();
    }
}
