//! Bayesian learning on any space, and mutual learning for any family.

mod beliefs;
mod coarse_graining;
mod families;
mod samples;

use mutua_learning::densities::Distribution;
use mutua_learning::{Learned, Options, Route, Summary, VolumeKind};
use proptest::test_runner::{Config, RngSeed};

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found:?} is not within {tolerance:e} of {expected:?}"
    );
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

/// Rows of one family, from their parameters.
fn rows<const N: usize>(family: &str, parameters: &[[f64; N]]) -> Vec<Distribution> {
    let text = |row: &[f64; N]| row.map(|number| format!("{number:?}")).join(",");
    parameters.iter().map(|row| format!("{family}({})", text(row)).parse().unwrap()).collect()
}

/// Learns by integration, with each row counted `weight` times.
fn integrated(
    rows: &[Distribution],
    weight: f64,
    volume: Option<VolumeKind>,
) -> Learned<Distribution> {
    let options = Options { route: Route::Quadrature, volume, ..Options::default() };
    summary(rows, weight).learn(&options).unwrap()
}

fn summary(rows: &[Distribution], weight: f64) -> Summary<Distribution> {
    let mut summary = Summary::new(&rows[0]);
    rows.iter().for_each(|row| summary.add(row, weight).unwrap());
    summary
}
