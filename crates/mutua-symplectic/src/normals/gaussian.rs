//! The distributions that are normal, seen through their moments.

use mutua_core::{Error, Result};
use mutua_densities::{Distribution, Family, MultivariateNormal, Normal};
use mutua_numerics::{Matrix, Real, Wide};

use crate::check::check_dimension;

/// A distribution that may be normal: [`Normal`], [`MultivariateNormal`], or a [`Distribution`] that
/// holds one. The moments are [`Wide`], since a variance can overflow where its root does not.
pub trait Gaussian: Clone {
    /// The mean and the covariance.
    ///
    /// # Errors
    /// It is not normal.
    fn moments(&self) -> Result<(Vec<Wide>, Matrix<Wide>)>;

    /// The distribution of the same family with these moments.
    ///
    /// # Errors
    /// `f64` cannot hold its parameters.
    fn with_moments(&self, mean: &[Wide], covariance: &Matrix<Wide>) -> Result<Self>;
}

pub(super) fn underflow(what: &str) -> Error {
    Error::Undefined(format!("{what} is positive, but too small for a 64-bit number"))
}

pub(super) fn rounded(what: &str, value: Wide) -> Result<f64> {
    match f64::from(value) {
        // Adding zero turns −0 into 0.
        value if value.is_finite() => Ok(value + 0.0),
        _ => Err(Error::Overflow(what.into())),
    }
}

/// A scale must keep its digits, which it does not among the smallest numbers.
pub(super) fn rounded_scale(what: &str, scale: Wide) -> Result<f64> {
    let value = rounded(what, scale)?;
    if (scale - value).abs().less(scale * 1e-14) { Ok(value) } else { Err(underflow(what)) }
}

impl Gaussian for Normal {
    fn moments(&self) -> Result<(Vec<Wide>, Matrix<Wide>)> {
        Ok((vec![self.mean().into()], Matrix::from_column(&[Wide::from(self.sd()).square()])))
    }

    fn with_moments(&self, mean: &[Wide], covariance: &Matrix<Wide>) -> Result<Self> {
        check_dimension(mean.len(), 1)?;
        Self::new(
            rounded("the mean", mean[0])?,
            rounded_scale("the sd", covariance[(0, 0)].sqrt())?,
        )
    }
}

impl Gaussian for MultivariateNormal {
    fn moments(&self) -> Result<(Vec<Wide>, Matrix<Wide>)> {
        let widen = |values: &[f64]| values.iter().map(|&value| value.into()).collect::<Vec<_>>();
        let covariance =
            Matrix::from_upper_triangle(self.dimension(), &widen(self.upper_triangle()));
        Ok((widen(self.mean()), covariance))
    }

    fn with_moments(&self, mean: &[Wide], covariance: &Matrix<Wide>) -> Result<Self> {
        for i in 0..covariance.rows() {
            rounded_scale("a variance", covariance[(i, i)])?;
        }
        let mean: Vec<_> =
            mean.iter().map(|&entry| rounded("the mean", entry)).collect::<Result<_>>()?;
        let triangle: Vec<_> = covariance.upper_triangle().map(f64::from).collect();
        Self::from_upper_triangle(&mean, &triangle).map_err(|_| {
            Error::Undefined("the covariance is too near singular for 64-bit numbers".into())
        })
    }
}

impl Gaussian for Distribution {
    fn moments(&self) -> Result<(Vec<Wide>, Matrix<Wide>)> {
        match self {
            Self::Normal(normal) => normal.moments(),
            Self::MultivariateNormal(normal) => normal.moments(),
            other => Err(not_normal(other)),
        }
    }

    fn with_moments(&self, mean: &[Wide], covariance: &Matrix<Wide>) -> Result<Self> {
        match self {
            Self::Normal(normal) => normal.with_moments(mean, covariance).map(Self::from),
            Self::MultivariateNormal(normal) => {
                normal.with_moments(mean, covariance).map(Self::from)
            }
            other => Err(not_normal(other)),
        }
    }
}

fn not_normal(distribution: &Distribution) -> Error {
    let name = distribution.name();
    Error::InvalidInput(format!("this needs a `normal` or a `multivariate_normal`, not `{name}`"))
}
