#![doc = include_str!("../README.md")]

mod any_family;
mod bayes;
mod diagnostics;
mod forms;
mod inference;
mod learning;
mod options;
mod posterior;
mod realise;
mod rows;
mod stereograph;
mod summary;
mod system;

pub use any_family::*;
pub use bayes::*;
pub use diagnostics::{
    Criterion, Diagnostics, Heterogeneity, RandomEffects, Rayleigh, Source, Sources, Spread, Veto,
};
pub use forms::{normal_from_limits, smoothed_shares};
pub use inference::{Inference, Learned, Marginal, parameter_names};
pub use learning::{Learning, learn};
pub use options::{Options, VolumeKind};
pub use posterior::Predictive;
pub use realise::*;
pub use rows::Rows;
pub use stereograph::*;
pub use summary::{Concentration, Summary};
pub use system::*;

pub use mutua_core::{
    Error, Estimate, Field, LnFn, LnFormula, Method, Points, Result, Route, Space, Tolerance,
    Volume,
};
pub use mutua_densities as densities;
pub use mutua_numerics as numerics;
