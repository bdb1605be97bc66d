//! Bayesian learning on any space with a volume form.

mod belief;
mod conjugate;
mod probability;
mod sampling;

pub use belief::{Belief, Likelihood, Model};
pub use conjugate::{Conjugate, Draw, Events, Measured, Trials, Votes};
pub use mutua_quadrature::MarginalLaw;
pub use probability::Probability;
