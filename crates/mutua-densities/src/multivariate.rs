//! The built-in families on classes, vectors, the simplex, the sphere and matrices.
//!
//! To add one, write its file in this folder and name it in the list below.

pub(crate) mod checks;
mod comparison;
pub(crate) mod definite;
mod draws;
mod prelude;
mod statrs;

pub use checks::{MAX_CLASSES, MAX_DIMENSIONS};

crate::distribution::register! { with_multivariate_families:
    categorical: Categorical;
    dirichlet: Dirichlet;
    normal: MultivariateNormal;
    diagonal_normal: DiagonalNormal;
    von_mises_fisher: VonMisesFisher;
    wishart: Wishart, InverseWishart;
    normal_inverse_gamma: NormalInverseGamma;
    normal_inverse_wishart: NormalInverseWishart;
}
