#![doc = include_str!("../README.md")]

mod cubature;
mod cube;
mod integral;
mod rules;

pub use cubature::{Cubature, Expectations, Marginal, Mode, Moments};
pub use cube::{Sobol, UnitCube};
pub use integral::{Cumulative, Distances, Integral, Size};
pub use mutua_core::{
    Error, Estimate, Field, LnFn, LnFormula, Method, Points, Result, Space, Tolerance,
};
pub use mutua_numerics as numerics;
pub use rules::{Rule, chebyshev_points, gauss_legendre, legendre};

use mutua_numerics::{Kernel, Lanes, dispatch};

/// Replaces each value `v` by `exp(v − level)`.
fn exponentiate(values: &mut [f64], level: f64) {
    struct Exponentiate<'a>(&'a mut [f64], f64);

    impl Kernel for Exponentiate<'_> {
        type Output = ();

        #[inline(always)]
        fn run<L: Lanes>(self) {
            for block in self.0.chunks_mut(L::LEN) {
                (L::load_padded(block) - self.1).exp().store_truncated(block);
            }
        }
    }
    dispatch(Exponentiate(values, level));
}

/// Multiplies each function's values by the weights. Where a weight is zero, the value need not exist.
fn weigh(values: &mut [f64], weights: &[f64]) {
    for values in values.chunks_mut(weights.len()) {
        for (value, &weight) in values.iter_mut().zip(weights) {
            *value = if weight == 0.0 { 0.0 } else { *value * weight };
        }
    }
}
