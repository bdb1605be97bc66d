//! Families whose posteriors reduce by their structure, against brute force and against each other.

use mutua_learning::{Learning, Method, Side, Status, learn};

use super::*;

fn side(summary: &Summary<Distribution>, side: Side, options: &Options) -> Posterior<Distribution> {
    Learning::from(summary).side(side, options).unwrap()
}

/// The mean, the sd, the lower end, the median and the upper end, each to a share of the sd.
#[track_caller]
fn assert_marginal(found: &Marginal, expected: [f64; 5], share: f64) {
    let [low, high] = found.interval.unwrap();
    for (found, own) in [found.mean.unwrap(), found.sd.unwrap(), low, found.median.unwrap(), high]
        .into_iter()
        .zip(expected)
    {
        assert_within(found, own, share * expected[1]);
    }
}

#[test]
fn the_reduced_integrals_agree_with_the_whole_ones() {
    let tables: [&[&str]; 4] = [
        &["gamma(3, 2)", "gamma(1.5, 0.4)"],
        &["inverse_gamma(4, 2)", "inverse_gamma(6, 5)"],
        &["wishart(3, [[2]])", "wishart(5, [[0.7]])"],
        &["inverse_wishart(7, [[2]])", "inverse_wishart(5, [[3]])"],
    ];
    for (table, volume) in tables
        .into_iter()
        .flat_map(|table| [(table, VolumeKind::FisherRao), (table, VolumeKind::Coordinate)])
    {
        let (reduced, whole) = (
            weighted(&parsed(table), 8.0).learn(&against(volume)).unwrap(),
            integrated(&parsed(table), 8.0, Some(volume)),
        );
        assert_same(&reduced.consensus, &whole.consensus, 1e-6);
        for (reduced, whole) in
            reduced.population.parameters.iter().zip(&whole.population.parameters)
        {
            assert_near(reduced.interval.unwrap()[0], whole.interval.unwrap()[0], 1e-6);
        }
        assert_eq!(reduced.population.status, whole.population.status);
        let [found, expected] =
            [reduced, whole].map(|own| own.population.ln_evidence.unwrap_or(0.0));
        assert_within(found, expected, 1e-7);
    }
}

#[test]
fn normal_inverse_gamma_rows_have_intervals_by_default() {
    let table = parsed(&[
        "normal_inverse_gamma(1, 2.6, 3.6, 2.5)",
        "normal_inverse_gamma(0.8, 2.1, 4.7, 2.2)",
    ]);
    let summary = weighted(&table, 20.0);
    assert_eq!(summary.default_volume(), VolumeKind::Coordinate);
    let whole = Options { route: Route::Quadrature, ..Options::default() };
    assert_same(
        &side(&summary, Side::Population, &Options::default()),
        &side(&summary, Side::Population, &whole),
        1e-3,
    );
    assert_eq!(
        side(&summary, Side::Population, &against(VolumeKind::FisherRao)).status,
        Status::Improper
    );
}

/// From importance sampling in NumPy, with the textbook KL and a million points.
#[test]
fn wishart_rows_agree_with_importance_sampling() {
    let summary = weighted(
        &parsed(&["wishart(6, [[1.2, 0.4], [0.4, 0.9]])", "wishart(7, [[0.8, 0.1], [0.1, 1.1]])"]),
        6.0,
    );
    let [consensus, population] = [Side::Consensus, Side::Population]
        .map(|own| side(&summary, own, &against(VolumeKind::Coordinate)));
    assert_within(consensus.ln_evidence.unwrap(), -4.1034, 1.5e-3);
    assert_marginal(marginal(&consensus, "df"), [6.3073, 1.3097, 4.3164, 6.1167, 9.3950], 0.015);
    assert_marginal(
        marginal(&consensus, "scale_1_2"),
        [0.26134, 0.13384, 0.03007, 0.24990, 0.55503],
        0.015,
    );
    assert_within(population.ln_evidence.unwrap(), -3.1278, 1.5e-3);
    assert_marginal(
        marginal(&population, "scale_1_1"),
        [1.4699, 0.4881, 0.8097, 1.3768, 2.6742],
        0.015,
    );
    assert_marginal(
        marginal(&population, "scale_1_2"),
        [0.35638, 0.25112, -0.03402, 0.32053, 0.95389],
        0.015,
    );
}

/// From importance sampling in NumPy, with a Student t proposal and 600,000 points.
#[test]
fn a_sampled_posterior_agrees_with_another_sampler() {
    let summary = weighted(
        &parsed(&["dirichlet([2, 3, 1.5, 4, 2.5, 6])", "dirichlet([3, 2, 2.5, 5, 1.5, 4])"]),
        2.0,
    );
    let expected = [
        (0.1529, [3.8635, 1.9449, 1.5227, 3.4179, 8.8243]),
        (-0.1418, [2.1175, 0.8541, 0.7461, 2.0181, 4.0588]),
    ];
    for (own, (ln_evidence, first)) in Side::ALL.into_iter().zip(expected) {
        let found = side(&summary, own, &Options::default());
        assert_eq!((found.status, found.method), (Status::Proper, Method::QuasiMonteCarlo));
        assert!(found.error < 3e-3);
        assert_within(found.ln_evidence.unwrap(), ln_evidence, found.error + 3e-3);
        assert_marginal(marginal(&found, "alpha_1"), first, 0.04);
    }
}

/// For huge shapes KL is that of normals, and the consensus of the shape is inverse gamma with shape
/// `(W − 1)/2` and scale `W ā/2`. Its quantiles are from SciPy.
#[test]
fn a_huge_shape_leaves_the_marginals_their_digits() {
    let found =
        learn(&rows("gamma", &[[3.24, 1.55], [2.32, 2.04], [3.6, 2.48], [4.2, 2.78], [1e21, 2.0]]))
            .unwrap()
            .consensus;
    for (name, unit) in [("shape", 1e20), ("rate", 2.17 / 2.0)] {
        let own = marginal(&found, name);
        assert_near(own.mean.unwrap(), 5.0 * unit, 1e-8);
        assert_all_near(&own.interval.unwrap(), &[0.897_401_296 * unit, 20.643_305_0 * unit], 1e-7);
        assert_eq!(own.sd, None);
    }
}

#[test]
fn the_marginals_of_a_direction_agree_with_a_lattice_on_the_sphere() {
    let summary = weighted(
        &parsed(&["von_mises_fisher([0.6, 0, -0.8], 9)", "von_mises_fisher([0, 0.6, -0.8], 4)"]),
        6.0,
    );
    let whole = Options { route: Route::Quadrature, ..Options::default() };
    for own in [Side::Consensus, Side::Population] {
        assert_same(&side(&summary, own, &Options::default()), &side(&summary, own, &whole), 1e-4);
    }
}

/// Jeffreys' prior and three successes give Beta(3.5, 0.5), 1e-8 of which is within rounding of 1.
#[test]
fn a_probability_keeps_the_mass_that_rounds_to_one() {
    let found =
        side(&weighted(&rows("bernoulli", &[[1.0]]), 3.0), Side::Population, &Options::default());
    assert_within(found.ln_evidence.unwrap(), (5.0 * std::f64::consts::PI / 16.0).ln(), 1e-11);
    assert_within(found.parameters[0].mean.unwrap(), 0.875, 1e-11);
}

/// Outside the widest row the population falls as `width^−W`, whatever the other rows are.
#[test]
fn many_uniform_rows_have_the_posterior_of_their_hull() {
    let table: Vec<[f64; 2]> =
        (0..=400).map(|k| [-f64::from(k) / 400.0, 1.0 + f64::from(k) / 400.0]).collect();
    let found =
        side(&weighted(&rows("uniform", &table), 1.0), Side::Population, &Options::default());
    let ln_widths: f64 = table.iter().map(|[low, high]| ((high - low) / 3.0).ln()).sum();
    assert_within(found.ln_evidence.unwrap(), ln_widths + (9.0_f64 / 400.0 / 399.0).ln(), 1e-8);
    assert_near(marginal(&found, "high").mean.unwrap(), 2.0 + 3.0 / 398.0, 1e-9);
}
