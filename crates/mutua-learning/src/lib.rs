#![doc = include_str!("../README.md")]

mod any_family;
mod bayes;
pub mod crowd;
mod diagnostics;
mod direction;
mod forms;
pub mod groups;
mod largest;
mod learned;
mod learning;
mod options;
mod posterior;
mod realise;
mod rows;
mod stereograph;
mod summary;
pub mod synthesis;
mod system;

pub use any_family::CoarseGraining;
pub use bayes::{
    Belief, Conjugate, Draw, Events, Likelihood, MarginalLaw, Measured, Model, Probability, Trials,
    Votes,
};
pub use diagnostics::*;
use direction::Direction;
pub use forms::{faded_weights, normal_from_limits};
pub use learned::{Learned, Marginal, MarginalErrors, Posterior, Side, Status, parameter_names};
pub use learning::{Learning, learn};
pub use options::{Options, VolumeKind};
pub use posterior::Predictive;
pub use realise::{Realisation, realise};
pub use rows::Rows;
pub use stereograph::{PrintedNig, PrintedPosteriors, involution, stereograph};
pub use summary::{Concentration, Summary};
pub use system::{Agents, Dialogue, Disagreement, Member, Order, Parsons, Simulation, System};

pub use mutua_core::{
    Error, Estimate, Field, LnFn, LnFormula, Method, Points, Result, Route, Space, Tolerance,
    Volume,
};
pub use mutua_densities as densities;
pub use mutua_numerics as numerics;
