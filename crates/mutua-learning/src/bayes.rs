//! Bayesian learning on any space with a volume form.

mod belief;
mod conjugate;
mod law;
pub(crate) mod moments;
mod probability;
mod sampling;
pub(crate) mod tails;
pub(crate) mod unrolled;

pub use belief::{Belief, Likelihood, Model};
pub use conjugate::{Conjugate, Draw, Events, Measured, Trials, Votes};
pub use law::MarginalLaw;
pub use probability::Probability;
