//! What divergences, geometry and learning need to know about a family of distributions.

use std::fmt::Debug;

use mutua_core::{Result, Space};
use mutua_numerics::{Numbers, Real, Scalar};

/// One named parameter: a number, a vector or a matrix.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    /// Its name, in text, JSON and column headers.
    pub name: &'static str,
    /// Where it lies. It takes [`Space::width`] entries of [`Family::parameters`].
    pub space: Space,
    /// How it acts on the distribution.
    pub role: Role,
}

/// How a parameter acts on its distribution.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Adding to it shifts the distribution by as much.
    Location,
    /// Multiplying it stretches the distribution by as much, about its location if it has one.
    Scale,
    /// Any other coordinate of the family.
    Shape,
    /// Not a coordinate: it chooses the family, as a binomial's `trials` does.
    Fixed,
}

/// A distribution, together with the family of those that differ from it only in their parameters.
///
/// The generic methods are formulas of the `parameters` that they are given, laid out as
/// [`parameters`](Family::parameters) lays them out; `self` tells them only sizes. So each serves
/// one point, SIMD lanes, automatic differentiation and extended precision alike.
pub trait Family: Clone + Debug + PartialEq + Send + Sync + 'static {
    /// The family's name, such as `normal`.
    fn name(&self) -> &'static str;

    /// The parameters' names and ranges, in order.
    fn signature(&self) -> Vec<Parameter>;

    /// This member's parameters, flattened: a symmetric matrix gives its upper triangle, row by row.
    fn parameters(&self) -> Numbers;

    /// The member of the same family that has these parameters.
    ///
    /// # Errors
    /// A parameter is out of range, or their number is wrong.
    fn with_parameters(&self, parameters: &[f64]) -> Result<Self>;

    /// Where this member's density is positive. The density is against that space's coordinate volume.
    fn support(&self) -> Space;

    /// Whether the support is the same for all members inside the range of the parameters.
    fn has_fixed_support(&self) -> bool {
        true
    }

    /// The part of the log-density that depends on `point`, which must be in the support.
    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R;

    /// What to subtract from [`ln_kernel`](Family::ln_kernel) to get the log-density.
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R;

    /// KL(p ‖ q) between two members, if the family has a closed form for it.
    fn kl_formula<R: Real>(&self, _p: &[R], _q: &[R]) -> Option<R> {
        None
    }

    /// The natural parameters θ of an exponential family, whose density is `exp(θ·T − A(θ)) h`.
    fn natural_parameters<R: Real>(&self, _parameters: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The expectation parameters η, the mean of T, of an exponential family.
    fn expectation_parameters<R: Real>(&self, _parameters: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The sufficient statistic T of an exponential family, at `point`.
    fn sufficient_statistic<R: Real>(&self, _point: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The parameters of the member with these natural parameters, if there is one.
    fn parameters_from_natural<R: Scalar>(&self, _natural: &[R]) -> Option<Numbers<R>> {
        None
    }

    /// The parameters of the member with these expectation parameters, if there is one.
    fn parameters_from_expectation<R: Scalar>(&self, _expectation: &[R]) -> Option<Numbers<R>> {
        None
    }
}
