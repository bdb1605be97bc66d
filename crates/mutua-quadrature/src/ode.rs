//! Ordinary differential equations, by Gauss–Legendre collocation. At a fixed step the method is
//! symplectic, and its polynomials are the dense output of an adaptive run.

mod collocation;
mod norms;
mod tableau;

pub use collocation::{Collocation, StepControl};
pub use norms::{distance, size};
pub use tableau::Tableau;
