//! The laws of the geometry, and values from outside it.

mod batches;
mod cholesky;
mod distances;
mod geodesics;
mod own_family;
mod tensors;

use mutua_manifold::densities::Distribution;
use proptest::test_runner::{Config, RngSeed};

fn member(text: &str) -> Distribution {
    text.parse().unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

/// Equal to `tolerance`, relative to the larger of 1 and the expected value.
#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    let allowed = tolerance * expected.abs().max(1.0);
    assert!((found - expected).abs() <= allowed, "{found} should be {expected}");
}

#[track_caller]
fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(&a, &b)| assert_near(a, b, tolerance));
}
