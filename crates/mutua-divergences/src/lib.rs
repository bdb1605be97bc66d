//! Kullback-Leibler divergence and its relatives for any two distributions, with error estimates.

mod centroid;
mod multivariate;
mod pairwise;

pub use centroid::*;
pub use multivariate::*;
pub use pairwise::*;
