#![doc = include_str!("../README.md")]

mod check;
mod contact;
mod correspondence;
mod cusp;
mod flow;
mod form;
mod function;
mod linear;
mod map;
mod metric;
mod normals;
mod poisson;
mod submanifold;
mod symbol;
mod symplectic;
mod vector_field;

pub use mutua_core::{Error, Result, Tolerance};
pub use mutua_densities as densities;
pub use mutua_numerics as numerics;
pub use mutua_numerics::Real;
pub use num_bigint::BigInt;

pub use check::{random_points, residual};
pub use contact::Contact;
pub use correspondence::Correspondence;
pub use cusp::{Bundle, Cusp, Reduced};
pub use flow::{Arrival, Integrator, Trajectory};
pub use form::Form;
pub use function::Function;
pub use map::Map;
pub use metric::Metric;
pub use normals::{
    BiUnitriangular, Chart, Foliation, Fourier, Gaussian, IntensiveGeodesic, Leaf, LeafPair,
    LeafPoint, Lift, Lifted, ReducedPoint, RootTwoSigma, Sigma, Sign, Unitriangular,
    bayesian_power, convolution_power,
};
pub use poisson::Poisson;
pub use submanifold::Submanifold;
pub use symbol::{Condition, Symbol};
pub use symplectic::Symplectic;
pub use vector_field::VectorField;
