#![doc = include_str!("../README.md")]

#[cfg(feature = "manifold")]
pub mod mean;
#[cfg(feature = "learning")]
pub mod names;
#[cfg(all(feature = "learning", feature = "symplectic"))]
pub mod verify;

pub use mutua_core::{
    Error, Estimate, Field, LnFn, LnFormula, Method, Points, Result, Route, Space, SymmetricEigen,
    Tolerance, Volume, parallel, wrap_angle,
};
#[cfg(feature = "densities")]
pub use mutua_densities as densities;
#[cfg(feature = "divergences")]
pub use mutua_divergences as divergences;
#[cfg(feature = "learning")]
pub use mutua_learning as learning;
#[cfg(feature = "manifold")]
pub use mutua_manifold as manifold;
pub use mutua_numerics as numerics;
#[cfg(feature = "quadrature")]
pub use mutua_quadrature as quadrature;
#[cfg(feature = "symplectic")]
pub use mutua_symplectic as symplectic;

/// What the common jobs need: `use mutua::prelude::*`. The rarer families are in `densities`.
pub mod prelude {
    pub use mutua_core::{Estimate, Space, Tolerance};
    #[cfg(feature = "densities")]
    pub use mutua_densities::{
        BayesianProduct, Beta, Categorical, Convolve, Dirichlet, Distribution, Exponential, Family,
        Gamma, LogNormal, Members, Mixture, MultivariateNormal, Normal, Parameter, Poisson,
        StudentT, VonMises,
    };
    #[cfg(feature = "divergences")]
    pub use mutua_divergences::{Divergence, Kind, Pairwise, kl};
    #[cfg(feature = "learning")]
    pub use mutua_learning::{Criterion, Options, Rows, Summary, learn};
    #[cfg(feature = "manifold")]
    pub use mutua_manifold::{FisherRao, Geometry, distance, geodesic};
    pub use mutua_numerics::{Numbers, Real, formula};
    #[cfg(feature = "quadrature")]
    pub use mutua_quadrature::{Cubature, Integral};
    #[cfg(feature = "symplectic")]
    pub use mutua_symplectic::Lift;
}

/// The Rust examples of the repository's manual run as doc tests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/accuracy.md")]
#[doc = include_str!("../../../docs/families.md")]
#[doc = include_str!("../../../docs/mathematics.md")]
#[doc = include_str!("../../../docs/pairwise.md")]
struct Manual;
