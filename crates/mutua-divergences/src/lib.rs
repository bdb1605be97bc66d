#![doc = include_str!("../README.md")]

mod centroid;
pub mod clustering;
mod cone;
mod divergence;
mod finiteness;
mod integrand;
mod kind;
mod multivariate;
mod pair;
mod pairwise;
mod quick;
mod rowwise;

pub use centroid::*;
pub use cone::{Unnormalised, cone_kl};
pub use divergence::{Divergence, kl};
pub use kind::Kind;
pub use mutua_core::{Error, Estimate, Method, Result, Route, Tolerance};
pub use mutua_densities as densities;
pub use pairwise::*;
pub use rowwise::Rowwise;
