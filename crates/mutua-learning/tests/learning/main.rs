//! Learning, against laws and outside values.

mod any_family;
mod beliefs;
mod coarse_graining;
mod conjugate_families;
mod contingency;
mod crowd;
mod diagnostics;
mod groups;
mod labels;
mod multivariate_families;
mod normal;
mod other_families;
mod realisability;
mod samples;
#[cfg(feature = "serde")]
mod saved;
mod status;
mod stereograph;
mod summaries;
mod synthesis;
mod verdicts;

use mutua_densities::{Categorical, Distribution, Family, MultivariateNormal, Normal};
use mutua_learning::{Learned, Marginal, Options, Posterior, Route, Summary, VolumeKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn seeded(cases: u32) -> ProptestConfig {
    let config = ProptestConfig::with_cases(cases);
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..config }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, relative: f64) {
    assert_within(found, expected, relative * expected.abs());
}

#[track_caller]
fn assert_within(found: f64, expected: f64, error: f64) {
    assert!((found - expected).abs() <= error, "{found:e} is not {expected:e} ± {error:.1e}");
}

#[track_caller]
fn assert_all_near(found: &[f64], expected: &[f64], relative: f64) {
    assert_eq!(found.len(), expected.len());
    found
        .iter()
        .zip(expected)
        .for_each(|(&found, &expected)| assert_near(found, expected, relative));
}

/// Every number agrees to `relative`; a location may also be off by that share of its interval.
#[track_caller]
fn assert_same<F: Family>(found: &Posterior<F>, expected: &Posterior<F>, relative: f64) {
    let assert_both =
        |found: Option<f64>, expected: Option<f64>, scale: f64| match (found, expected) {
            (Some(found), Some(expected)) => {
                assert_within(found, expected, relative * (expected.abs() + scale))
            }
            _ => assert_eq!(found, expected),
        };
    assert_both(found.ln_evidence, expected.ln_evidence, 1.0);
    assert_eq!(found.mode.is_some(), expected.mode.is_some());
    assert_eq!(found.parameters.len(), expected.parameters.len(), "{:?}", found.reason);
    for (found, expected) in found.parameters.iter().zip(&expected.parameters) {
        let width = expected.interval.map_or(0.0, |[low, high]| (high - low).abs());
        assert_eq!(found.name, expected.name);
        assert_both(found.mean, expected.mean, width);
        assert_both(found.sd, expected.sd, 0.0);
        assert_both(found.median, expected.median, width);
        for end in 0..2 {
            assert_both(
                found.interval.map(|ends| ends[end]),
                expected.interval.map(|ends| ends[end]),
                width,
            );
        }
    }
}

#[track_caller]
fn assert_all_same<F: Family>(found: &Learned<F>, expected: &Learned<F>, relative: f64) {
    assert_same(&found.consensus, &expected.consensus, relative);
    assert_same(&found.population, &expected.population, relative);
    assert_same(&found.conventional, &expected.conventional, relative);
}

fn learned<F: Family>(summary: &Summary<F>) -> Learned<F> {
    summary.learn(&Options::default()).unwrap()
}

fn against(volume: VolumeKind) -> Options {
    Options { volume: Some(volume), ..Options::default() }
}

fn weighted<F: Family>(rows: &[F], weight: f64) -> Summary<F> {
    let mut summary = Summary::new(&rows[0]);
    rows.iter().for_each(|row| summary.add(row, weight).unwrap());
    summary
}

fn marginal<'a, F>(side: &'a Posterior<F>, name: &str) -> &'a Marginal {
    side.parameter(name).unwrap_or_else(|| panic!("no `{name}`: {:?}", side.reason))
}

fn mode_of<F: Family>(side: &Posterior<F>) -> Vec<f64> {
    side.mode.as_ref().unwrap().parameters().to_vec()
}

fn parsed(rows: &[&str]) -> Vec<Distribution> {
    rows.iter().map(|row| row.parse().unwrap()).collect()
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
    weighted(rows, weight).learn(&options).unwrap()
}

fn normal(mean: f64, sd: f64) -> Distribution {
    Normal::new(mean, sd).unwrap().into()
}

fn track(mean: [f64; 2], triangle: [f64; 3]) -> Distribution {
    MultivariateNormal::from_upper_triangle(&mean, &triangle).unwrap().into()
}

fn label(counts: &[f64]) -> Distribution {
    let total: f64 = counts.iter().sum();
    Categorical::new(&counts.iter().map(|count| count / total).collect::<Vec<_>>()).unwrap().into()
}

fn normal_rows(
    centre: f64,
    count: std::ops::Range<usize>,
) -> impl Strategy<Value = Vec<Distribution>> {
    let row = (-3.0..3.0, -2.0..2.0_f64)
        .prop_map(move |(mean, ln_sd): (f64, _)| normal(centre + mean, ln_sd.exp()));
    prop::collection::vec(row, count)
}

fn track_rows(
    centre: f64,
    count: std::ops::Range<usize>,
) -> impl Strategy<Value = Vec<Distribution>> {
    let row = ([-3.0..3.0, -3.0..3.0], [0.2..3.0, 0.2..3.0], -0.9..0.9).prop_map(
        move |(mean, [a, b], correlation): ([f64; 2], [f64; 2], f64)| {
            track(mean.map(|entry| centre + entry), [a * a, correlation * a * b, b * b])
        },
    );
    prop::collection::vec(row, count)
}

fn label_rows(
    classes: usize,
    count: std::ops::Range<usize>,
) -> impl Strategy<Value = Vec<Distribution>> {
    let row = prop::collection::vec((-4.0..0.0).prop_map(f64::exp), classes);
    prop::collection::vec(row.prop_map(|counts| label(&counts)), count)
}
