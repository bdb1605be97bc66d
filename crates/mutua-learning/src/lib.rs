//! Mutual Bayesian learning from data that are themselves distributions.

mod any_family;
mod bayes;
mod inference;
mod options;
mod realise;
mod stereograph;
mod system;

pub use any_family::*;
pub use bayes::*;
pub use inference::{Inference, Learned, Marginal, parameter_names};
pub use options::{Approach, Options, VolumeKind};
pub use realise::*;
pub use stereograph::*;
pub use system::*;
