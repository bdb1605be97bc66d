//! Mutual Bayesian learning from data that are themselves distributions.

mod any_family;
mod bayes;
mod realise;
mod stereograph;
mod system;

pub use any_family::*;
pub use bayes::*;
pub use realise::*;
pub use stereograph::*;
pub use system::*;
