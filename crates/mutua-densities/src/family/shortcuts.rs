//! Faster routes to answers that a family's formulas give anyway.

use std::borrow::Cow;

use mutua_core::Estimate;

use crate::{Categorical, MultivariateNormal, Operand, View};

/// What a member can do in plain `f64` with what it has stored, such as a Cholesky factor: see
/// [`Family::shortcuts`](crate::Family::shortcuts). Every method may decline.
pub trait Shortcuts {
    /// KL(self ‖ other). It is tried first, and kept if its error meets the tolerance.
    fn quick_kl(&self, _other: View<'_>) -> Option<Estimate> {
        None
    }

    /// The same for [`chernoff_formula`](crate::Family::chernoff_formula).
    fn quick_chernoff(&self, _other: View<'_>, _order: f64) -> Option<Estimate> {
        None
    }

    /// Writes the KL of many `pairs` of members of this family, and bounds on its errors, into the
    /// two slices of `found`. It tells whether it did. Where each parameter is one number, a pair
    /// that is not of members must get no finite value with a finite bound.
    fn quick_kls(&self, _pairs: [Operand<'_>; 2], _found: [&mut [f64]; 2]) -> bool {
        false
    }

    /// The same for their entropies.
    fn quick_entropies(&self, _members: Operand<'_>, _found: [&mut [f64]; 2]) -> bool {
        false
    }

    /// The log-density at a `point` of the support, to about 1e-13.
    fn quick_ln_density(&self, _point: &[f64]) -> Option<f64> {
        None
    }

    /// The weights and components of a mixture, whose parameters are the weights and then those of
    /// each component. The weights sum to 1 up to rounding.
    fn mixed(&self) -> Option<Vec<(f64, View<'_>)>> {
        None
    }

    /// The same distribution, if it is a multivariate normal.
    fn as_normal(&self) -> Option<Cow<'_, MultivariateNormal>> {
        None
    }

    /// The same distribution, if it is a categorical.
    fn as_categorical(&self) -> Option<&Categorical> {
        None
    }

    /// Whether [`parameters`](crate::Family::parameters) have lost digits of this member, so that
    /// [`with_parameters`](crate::Family::with_parameters) would not give it back.
    fn is_rounded(&self) -> bool {
        false
    }
}

/// None at all.
impl Shortcuts for () {}
