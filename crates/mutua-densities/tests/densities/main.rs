//! The densities, in one dimension and in several.

mod members;
mod multivariate;
mod univariate;
