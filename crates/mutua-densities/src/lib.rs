//! Probability distributions that are accurate far into their tails.

mod family;

pub use family::{Family, Parameter, Role};

mod measure;
mod multivariate;

pub use measure::*;
pub use multivariate::*;
