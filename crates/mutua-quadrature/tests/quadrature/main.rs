//! Integrals whose values are known in closed form.

mod gauss_rules;
mod marginals;
mod one_dimension;
mod several_dimensions;

use mutua_core::{Estimate, Result};

/// Asserts that the error estimate covers the true error, and is itself within `tolerance`.
#[track_caller]
fn assert_honest(outcome: Result<Estimate>, exact: f64, tolerance: f64) {
    let Estimate { value, error, .. } = outcome.unwrap();
    // The exact value and the integrand are themselves rounded.
    let slack = 2e-14 * exact.abs();
    assert!((value - exact).abs() <= error + slack, "{value:e} ± {error:e} misses {exact:e}");
    assert!(error <= tolerance, "the error {error:e} of {value:e} is above {tolerance:e}");
}

/// A fixed seed, and no files written.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
