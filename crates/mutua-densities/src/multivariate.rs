//! Families on classes, vectors, the simplex, the sphere and matrices.

mod categorical;
pub(crate) mod checks;
mod comparison;
mod definite;
pub(crate) mod dirichlet;
mod draws;
mod normal;
mod normal_inverse_gamma;
mod normal_inverse_wishart;
mod statrs;
pub(crate) mod triangular;
mod von_mises_fisher;
mod wishart;

pub use categorical::Categorical;
pub use checks::{MOST_CLASSES, MOST_DIMENSIONS};
pub use dirichlet::Dirichlet;
pub use normal::MultivariateNormal;
pub use normal_inverse_gamma::NormalInverseGamma;
pub use normal_inverse_wishart::NormalInverseWishart;
pub use von_mises_fisher::VonMisesFisher;
pub use wishart::{InverseWishart, Wishart};
