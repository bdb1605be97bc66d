#![doc = include_str!("../README.md")]

pub mod chebyshev;
mod cubature;
mod cube;
mod integral;
pub mod ode;
mod rules;
pub mod trapezoid;

pub use cubature::*;
pub use cube::{Sobol, UnitCube};
pub use integral::{Cumulative, Distances, Integral, Size};
pub use mutua_core::{
    Error, Estimate, Field, LnFn, LnFormula, Method, Points, Result, Space, Tolerance,
};
pub use mutua_numerics as numerics;
pub use rules::{Rule, gauss_legendre, gauss_of_atoms, legendre};

/// Multiplies each function's values by the weights. Where a weight is zero, the value need not exist.
fn weigh(values: &mut [f64], weights: &[f64]) {
    for values in values.chunks_mut(weights.len()) {
        for (value, &weight) in values.iter_mut().zip(weights) {
            *value = if weight == 0.0 { 0.0 } else { *value * weight };
        }
    }
}
