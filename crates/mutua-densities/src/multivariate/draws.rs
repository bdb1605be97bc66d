//! The random numbers from which the multivariate families are drawn.

use mutua_numerics::Numbers;
use rand::{Rng, RngExt};
use rand_distr::{Exp1, Gamma, StandardNormal};

pub(super) fn standard_normal(rng: &mut dyn Rng) -> f64 {
    rng.sample(StandardNormal)
}

pub(super) fn standard_normals(rng: &mut dyn Rng, count: usize) -> Numbers {
    (0..count).map(|_| standard_normal(rng)).collect()
}

/// The logarithm of a gamma variate of rate 1, which for a small shape would itself underflow.
pub(super) fn ln_gamma_variate(rng: &mut dyn Rng, shape: f64) -> f64 {
    let raised = Gamma::new(shape + 1.0, 1.0).expect("the shape was checked at construction");
    rng.sample::<f64, _>(raised).ln() - (rng.sample::<f64, _>(Exp1) / shape).min(f64::MAX)
}
