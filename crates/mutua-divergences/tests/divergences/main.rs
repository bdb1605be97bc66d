//! The divergences, in one dimension and in several.

mod clustering;
mod multivariate;
mod univariate;
