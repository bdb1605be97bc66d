#![doc = include_str!("../README.md")]

mod integral;
mod rules;

pub use integral::{Cumulative, Distances, Integral, Size};
pub use rules::{Rule, chebyshev_points, gauss_legendre};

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
