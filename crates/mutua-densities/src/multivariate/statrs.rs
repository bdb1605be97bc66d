//! Conversions from statrs, which accepts some parameters that mutua refuses, such as infinite ones.

use mutua_core::{Error, Result};
use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, DimMin};
use statrs::distribution::{self as other, Discrete};
use statrs::statistics::Max;

use super::{Categorical, Dirichlet, MultivariateNormal};

impl TryFrom<other::Categorical> for Categorical {
    type Error = Error;

    fn try_from(other: other::Categorical) -> Result<Self> {
        Self::new(&(0..=other.max()).map(|class| other.pmf(class)).collect::<Vec<_>>())
    }
}

impl<D: Dim> TryFrom<other::Dirichlet<D>> for Dirichlet
where
    DefaultAllocator: Allocator<D>,
{
    type Error = Error;

    fn try_from(other: other::Dirichlet<D>) -> Result<Self> {
        Self::new(other.alpha().as_slice())
    }
}

impl<D: DimMin<D, Output = D>> TryFrom<other::MultivariateNormal<D>> for MultivariateNormal
where
    DefaultAllocator: Allocator<D> + Allocator<D, D>,
{
    type Error = Error;

    fn try_from(other: other::MultivariateNormal<D>) -> Result<Self> {
        let mean = other.mu().as_slice();
        Self::new(mean, &other.cov().as_slice().chunks(mean.len().max(1)).collect::<Vec<_>>())
    }
}
