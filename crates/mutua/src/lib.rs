//! Bayesian learning from data that are themselves distributions, and the geometry behind it.

#[cfg(all(feature = "learning", feature = "symplectic"))]
pub mod verify;

pub use mutua_core::*;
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
