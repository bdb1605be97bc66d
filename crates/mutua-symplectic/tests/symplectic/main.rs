//! The general machinery, the flows and the cusps. The paper's propositions are checked by
//! `mutua::verify`, and tested there.

mod calculus;
mod cusps;
mod flows;
mod normals;
mod structures;

use mutua_symplectic::random_points;
use proptest::test_runner::{Config, RngSeed};

/// An identity between formulas of modest size holds to this.
const ROUNDING: f64 = 1e-12;

fn points(dimension: usize) -> Vec<Vec<f64>> {
    random_points(&vec![0.5..1.5; dimension], 4, 7)
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

#[track_caller]
fn assert_holds(residual: mutua_core::Result<f64>) {
    assert!(residual.as_ref().is_ok_and(|&residual| residual < ROUNDING), "{residual:?}");
}

#[track_caller]
fn assert_fails(residual: mutua_core::Result<f64>) {
    assert!(residual.as_ref().is_ok_and(|&residual| residual > 1e-3), "{residual:?}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: mutua_core::Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}
