//! A number with its error, and the error that a caller will accept.

use std::fmt;

use mutua_numerics::{Accurate, Formula, evaluate_accurately};

use crate::{Error, Result};

/// What every numerical routine returns. The value is never NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Estimate {
    /// The value. Infinity means truly infinite, and is `"inf"` or `"-inf"` in JSON.
    #[cfg_attr(feature = "serde", serde(with = "extended_real"))]
    pub value: f64,
    /// An estimate of the absolute error.
    #[cfg_attr(feature = "serde", serde(with = "extended_real"))]
    pub error: f64,
    /// How it was found.
    pub method: Method,
}

impl Estimate {
    /// A value known without error, such as 0 or infinity.
    pub const fn exact(value: f64) -> Self {
        Self { value, error: 0.0, method: Method::ClosedForm }
    }

    /// Evaluates a closed form with a bound on its rounding, in as many digits as `tolerance` needs.
    /// A value that 74 digits cannot tell from zero is given as zero.
    ///
    /// # Errors
    /// The formula, called `what` in the message, is undefined at `x`, overflows, or cancels by more
    /// than 74 digits.
    pub fn closed_form(
        what: &str,
        formula: &impl Formula,
        x: &[f64],
        tolerance: Tolerance,
    ) -> Result<Self> {
        Self::from_accurate(what, evaluate_accurately(formula, x, tolerance.relative), tolerance)
    }

    /// Judges a value that was computed with a rounding bound, as [`closed_form`](Self::closed_form) does.
    ///
    /// # Errors
    /// As for [`closed_form`](Self::closed_form).
    pub fn from_accurate(what: &str, accurate: Accurate, tolerance: Tolerance) -> Result<Self> {
        const NEGLIGIBLE: f64 = 1e-50;
        let Accurate { value, error, overflowed } = accurate;
        if value.is_nan() {
            Err(Error::NotFinite(what.into()))
        } else if overflowed {
            Err(Error::Overflow(what.into()))
        } else if error <= tolerance.allowed_error(value)
            || value.abs() < f64::MIN_POSITIVE && error < NEGLIGIBLE
        {
            Ok(Self { value, error, method: Method::ClosedForm })
        } else {
            Err(Error::ToleranceMissed { value, error })
        }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match formatter.precision() {
            Some(decimals) => write!(formatter, "{:.decimals$?} ± {:.1e}", self.value, self.error),
            None => write!(formatter, "{:?} ± {:.1e}", self.value, self.error),
        }
    }
}

/// JSON has no infinity, so formats meant for people get it as text.
#[cfg(feature = "serde")]
mod extended_real {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(value: &f64, to: S) -> Result<S::Ok, S::Error> {
        match value.is_finite() || !to.is_human_readable() {
            true => to.serialize_f64(*value),
            false => to.collect_str(value),
        }
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<f64, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(f64),
            Text(String),
        }
        if !from.is_human_readable() {
            return f64::deserialize(from);
        }
        match Written::deserialize(from)? {
            Written::Number(value) => Ok(value),
            Written::Text(text) => text.parse().map_err(Error::custom),
        }
    }
}

/// How a value was found, from the most exact way to the least, so that `max` names a combination.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Method {
    /// A formula; the error is rounding.
    ClosedForm,
    /// A sum over a discrete space.
    Summation,
    /// An iteration that solves an equation, such as that of a geodesic.
    Solved,
    /// A deterministic rule of integration, in any dimension.
    Quadrature,
    /// Randomised low-discrepancy points. The error is statistical.
    QuasiMonteCarlo,
    /// Pseudorandom draws. The error is statistical.
    MonteCarlo,
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::ClosedForm => "closed form",
            Self::Summation => "summation",
            Self::Solved => "solved numerically",
            Self::Quadrature => "quadrature",
            Self::QuasiMonteCarlo => "quasi-Monte Carlo",
            Self::MonteCarlo => "Monte Carlo",
        })
    }
}

/// Whether a closed form may be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum Route {
    /// By a closed form if there is one, and numerically otherwise.
    #[default]
    Auto,
    /// By quadrature or summation, even if there is a closed form.
    Quadrature,
}

/// The error that a caller accepts: the larger of a relative and an absolute bound.
///
/// The default is 1e-10 relative.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerance {
    relative: f64,
    absolute: f64,
    is_given: bool,
}

impl Tolerance {
    /// 1e-10 relative, and not [given](Self::is_given).
    pub const DEFAULT: Self = Self { relative: 1e-10, absolute: 0.0, is_given: false };

    /// A bound on the error as a fraction of the value.
    ///
    /// # Errors
    /// Unless it is between 1e-15 and 1.
    pub fn new(relative: f64) -> Result<Self> {
        if !(1e-15..1.0).contains(&relative) {
            return Err(Error::invalid_parameter(
                "tolerance",
                "at least 1e-15 and below 1",
                relative,
            ));
        }
        Ok(Self { relative, absolute: 0.0, is_given: true })
    }

    /// Whether it comes from [`new`](Self::new), even `new(1e-10)`, and not from the default. One that
    /// is given must be met. Under the default, a routine that can only sample may answer with the
    /// larger error that it reached.
    pub fn is_given(self) -> bool {
        self.is_given
    }

    /// Also accepts any error up to `|absolute|`, for values that may be zero.
    #[must_use]
    pub fn or_absolute(self, absolute: f64) -> Self {
        Self { absolute: absolute.abs().max(0.0), ..self }
    }

    /// Both bounds times `factor`, to share the tolerance between the parts of a computation. The
    /// relative bound stays in its range.
    #[must_use]
    pub fn scaled(self, factor: f64) -> Self {
        let factor = factor.max(0.0);
        Self { relative: (self.relative * factor).clamp(1e-15, 0.5), ..self }
            .or_absolute(self.absolute * factor)
    }

    /// The relative bound.
    #[inline]
    pub fn relative(self) -> f64 {
        self.relative
    }

    /// The absolute bound.
    #[inline]
    pub fn absolute(self) -> f64 {
        self.absolute
    }

    /// The largest error accepted in `value`.
    #[inline]
    pub fn allowed_error(self, value: f64) -> f64 {
        (self.relative * value.abs()).max(self.absolute)
    }
}

impl Default for Tolerance {
    fn default() -> Self {
        Self::DEFAULT
    }
}
