//! The two precisions in which derivatives are taken, each with a running bound on its rounding.

use mutua_densities::View;
use mutua_densities::jets::{Derivatives, Outlined};
pub(crate) use mutua_densities::jets::{Fast, Germ, Precise, fixed, germ};
use mutua_numerics::{Accurate, Scalar, Tracked};

use crate::pairing::{Between, ErasedContrast};

/// [`Fast`] or [`Precise`].
pub(crate) trait Bounded: Scalar + Into<f64> {
    fn with_error(value: f64, error: f64) -> Self;

    /// The same value, taken as exact.
    fn trusted(self) -> Self;

    /// The bound, as an exact number.
    fn error(self) -> Self;

    /// A value that its bound cannot tell from zero becomes zero.
    fn accurate(self) -> Accurate;

    fn derivatives(member: View<'_>) -> &dyn Derivatives<Self>;

    fn contrast(erased: &ErasedContrast) -> &Between<'_, Self>;

    /// Whether this is zero with no error, so that products with it may be skipped.
    fn is_exactly_zero(self) -> bool {
        self.is_zero() && self.error().is_zero()
    }
}

impl Bounded for Fast {
    fn with_error(value: f64, error: f64) -> Self {
        Self { value, error }
    }

    fn trusted(self) -> Self {
        Self::exact(self.value)
    }

    fn error(self) -> Self {
        Self::exact(self.error)
    }

    fn accurate(self) -> Accurate {
        let Self { value, error } = self;
        let (value, error) = if value.abs() <= error { (0.0, error * 2.0) } else { (value, error) };
        Accurate { value, error, overflowed: value.is_infinite() }
    }

    fn derivatives(member: View<'_>) -> &dyn Derivatives<Self> {
        member.fast_derivatives()
    }

    fn contrast(erased: &ErasedContrast) -> &Between<'_, Self> {
        &*erased.fast
    }
}

impl Bounded for Precise {
    fn with_error(value: f64, error: f64) -> Self {
        Outlined(Tracked { value: value.into(), error: error.into() })
    }

    fn trusted(self) -> Self {
        Outlined(Tracked::exact(self.0.value))
    }

    fn error(self) -> Self {
        Outlined(Tracked::exact(self.0.error))
    }

    fn accurate(self) -> Accurate {
        self.0.into()
    }

    fn derivatives(member: View<'_>) -> &dyn Derivatives<Self> {
        member.precise_derivatives()
    }

    fn contrast(erased: &ErasedContrast) -> &Between<'_, Self> {
        &*erased.precise
    }
}
