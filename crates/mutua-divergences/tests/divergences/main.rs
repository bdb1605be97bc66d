//! The divergences, in one dimension and in several.

mod multivariate;
mod univariate;
