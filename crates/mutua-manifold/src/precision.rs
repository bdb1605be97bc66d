//! The two precisions in which derivatives are taken, each with a running bound on its rounding.

mod outlined;

use mutua_core::Result;
use mutua_numerics::{Accurate, Dual, Jet, Matrix, Real, Scalar, Tracked, Wide};

use outlined::Outlined;

use crate::pairing::{Request, Source};

/// What is tried first.
pub(crate) type Fast = Tracked<f64>;
/// What serves when [`Fast`] cancels or overflows.
pub(crate) type Precise = Outlined<Tracked<Wide>>;

/// A quantity with its two first derivatives along a small surface, and its mixed derivative.
pub(crate) type Germ<R> = Outlined<Dual<Dual<R>>>;

pub(crate) fn germ<R: Real>(value: R, first: R, second: R, mixed: R) -> Germ<R> {
    Outlined(Jet([Jet([value, first]), Jet([second, mixed])]))
}

pub(crate) fn fixed<R: Real>(value: R) -> Germ<R> {
    Outlined(Dual::fixed(Dual::fixed(value)))
}

impl<R: Real> Germ<R> {
    pub(crate) fn value(self) -> R {
        self.0.0[0].0[0]
    }

    pub(crate) fn mixed(self) -> R {
        self.0.0[1].0[1]
    }

    /// The same derivatives about another `value`.
    pub(crate) fn with_value(mut self, value: R) -> Self {
        self.0.0[0].0[0] = value;
        self
    }

    /// The mixed derivative of `exp(self)`, over its value.
    pub(crate) fn relative_mixed_of_exp(self) -> R {
        self.mixed() + self.0.0[0].0[1] * self.0.0[1].0[0]
    }

    pub(crate) fn map<S: Real>(self, convert: impl Fn(R) -> S) -> Germ<S> {
        Outlined(Jet(self.0.0.map(|half| Jet(half.0.map(&convert)))))
    }
}

/// [`Fast`] or [`Precise`].
pub(crate) trait Bounded: Scalar + Into<f64> {
    fn with_error(value: f64, error: f64) -> Self;

    /// The same value, taken as exact.
    fn trusted(self) -> Self;

    /// The bound, as an exact number.
    fn error(self) -> Self;

    /// A value that its bound cannot tell from zero becomes zero.
    fn accurate(self) -> Accurate;

    fn pair(source: &dyn Source, request: &Request<'_, Self>) -> Result<Matrix<Self>>;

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

    fn pair(source: &dyn Source, request: &Request<'_, Self>) -> Result<Matrix<Self>> {
        source.pair_fast(request)
    }
}

impl Bounded for Precise {
    fn with_error(value: f64, error: f64) -> Self {
        Self(Tracked { value: value.into(), error: error.into() })
    }

    fn trusted(self) -> Self {
        Self(Tracked::exact(self.0.value))
    }

    fn error(self) -> Self {
        Self(Tracked::exact(self.0.error))
    }

    fn accurate(self) -> Accurate {
        self.0.into()
    }

    fn pair(source: &dyn Source, request: &Request<'_, Self>) -> Result<Matrix<Self>> {
        source.pair_precise(request)
    }
}
