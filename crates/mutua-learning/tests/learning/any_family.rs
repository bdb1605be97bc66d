//! Both sides for any family, against closed forms and against brute force.

use mutua_learning::densities::{Distribution, Family};
use mutua_learning::{Options, Posterior, VolumeKind, learn};
use proptest::prelude::*;

use crate::{assert_within, integrated, rows, seeded, weighted};

const PAIRS: [[f64; 2]; 4] = [[2.0, 1.0], [3.5, 0.6], [5.0, 1.4], [2.5, 2.0]];

/// The evidence, then the mean and the sd of each parameter.
fn figures(side: &Posterior<Distribution>) -> Vec<Option<f64>> {
    let moments = side.parameters.iter().flat_map(|marginal| [marginal.mean, marginal.sd]);
    [side.ln_evidence].into_iter().chain(moments).collect()
}

#[track_caller]
fn assert_figures(side: &Posterior<Distribution>, expected: &[Option<f64>]) {
    let found = figures(side);
    assert_eq!(found.len(), expected.len(), "{side:?}");
    for (found, expected) in found.into_iter().zip(expected) {
        assert_eq!(found.is_some(), expected.is_some(), "{side:?}");
        let (found, expected) = (found.unwrap_or(0.0), expected.unwrap_or(0.0));
        assert_within(found, expected, 1e-7 * expected.abs().max(1.0));
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn closed_forms_agree_with_quadrature(
        pairs in prop::array::uniform3([-3.0..3.0_f64, 0.2..5.0_f64]),
        ln_weight in 0.0..9.0_f64,
        volume in prop::sample::select(&[VolumeKind::FisherRao, VolumeKind::Coordinate][..]),
    ) {
        let (rows, weight, volume) = (rows("normal", &pairs), 2.0 * ln_weight.exp(), Some(volume));
        let closed = weighted(&rows, weight).learn(&Options { volume, ..Options::default() }).unwrap();
        let found = integrated(&rows, weight, volume);
        for (found, closed) in [(found.consensus, closed.consensus), (found.population, closed.population)] {
            assert_figures(&found, &figures(&closed));
            for (found, closed) in found.parameters.iter().zip(&closed.parameters) {
                assert_within(found.interval.unwrap()[1], closed.interval.unwrap()[1], 1e-6 * closed.sd.unwrap());
            }
        }
    }

    #[test]
    fn a_poisson_population_is_a_gamma(ln_rate in -8.0..8.0_f64, ln_weight in -2.0..20.0_f64) {
        let (rate, weight) = (ln_rate.exp(), ln_weight.exp());
        let found = integrated(&rows("poisson", &[[rate]]), weight, None).population;
        let (shape, marginal) = (weight * rate + 0.5, &found.parameters[0]);
        assert_within(marginal.mean.unwrap() * weight / shape, 1.0, 1e-9);
        assert_within(marginal.sd.unwrap() * weight / shape.sqrt(), 1.0, 1e-8);
    }
}

#[test]
fn kept_rows_agree_with_brute_force() {
    // From textbook formulas, or quadrature of KL, on a Gauss grid in NumPy.
    let cases = [
        (
            "gumbel",
            0,
            [-9.75458564021, 3.71227307513, 0.264465934675, 0.935133447772, 0.186306666767],
        ),
        (
            "laplace",
            1,
            [-6.38727840995, 3.22937924934, 0.483966640777, 1.6690674585, 0.438956394869],
        ),
        (
            "von_mises",
            1,
            [-5.09709172439, 2.93817321347, 0.927143405087, 0.607097907468, 0.304457147996],
        ),
        (
            "logistic",
            0,
            [-5.47700913709, 3.26239142168, 0.459421659218, 1.02101233509, 0.220666508475],
        ),
    ];
    for (family, side, expected) in cases {
        let learned = integrated(&rows(family, &PAIRS), 4.0, None);
        assert_figures([&learned.consensus, &learned.population][side], &expected.map(Some));
    }
}

#[test]
fn three_parameters_with_no_closed_kl_agree_with_brute_force() {
    let parameters = [
        [2.1382, 0.5077, 5.8001],
        [2.3286, 0.6236, 6.2478],
        [2.1322, 0.9572, 5.4176],
        [1.4787, 0.8998, 4.075],
        [2.3621, 1.0549, 6.0036],
        [2.1785, 1.0558, 4.4109],
        [1.7852, 1.698, 6.2291],
        [2.2324, 0.7573, 3.8247],
        [2.1458, 0.9099, 6.2843],
        [2.1177, 1.6664, 4.975],
        [2.0114, 1.1755, 3.6592],
        [2.2187, 1.1803, 4.6226],
        [1.7054, 0.8794, 5.0681],
        [1.9348, 0.6623, 5.3529],
        [1.8072, 1.0428, 3.9114],
        [2.2395, 1.0276, 3.7909],
        [2.0159, 0.7358, 5.2558],
        [1.883, 0.843, 4.4493],
        [1.6872, 0.9822, 5.3032],
        [1.8971, 0.7896, 6.0455],
        [2.0033, 0.9757, 3.311],
        [1.8898, 1.0242, 5.3283],
        [2.5176, 1.0089, 6.791],
        [2.4027, 0.8811, 4.6416],
    ];
    let learned = learn(&rows("student_t", &parameters)).unwrap();
    // From quadrature of KL on a grid in NumPy.
    let found = figures(&learned.consensus);
    for (index, expected) in [(0, -3.92286961), (1, 2.05707337), (3, 0.88127149)] {
        assert_within(found[index].unwrap(), expected, 1e-6);
    }
    // As the scale s shrinks, g falls as s^(W df) and the volume grows as 1/s², so a small df wins.
    assert!(learned.population.mode.is_some() && learned.population.ln_evidence.is_none());
    // The locations have a kurtosis below 3, so their likelihood rises with `df` without end.
    assert_eq!(learned.conventional.mode, None);
}

#[test]
fn the_volume_form_changes_no_mode() {
    let rows = rows("gumbel", &PAIRS);
    let [first, second] = [VolumeKind::FisherRao, VolumeKind::Coordinate]
        .map(|own| integrated(&rows, 4.0, Some(own)));
    assert!(
        first.consensus.mode.is_some()
            && first.consensus.ln_evidence != second.consensus.ln_evidence
    );
    assert_eq!(first.consensus.mode, second.consensus.mode);
    assert_eq!(first.population.mode, second.population.mode);
}

#[test]
fn a_weibull_population_has_no_mean_scale_however_many_rows() {
    let population = integrated(&rows("weibull", &PAIRS), 1e5, None).population;
    let scale = population.parameter("scale").unwrap();
    assert!(scale.mean.is_none() && scale.sd.is_none() && scale.interval.is_some());
    assert!(population.parameter("shape").unwrap().sd.is_some());
}

#[test]
fn a_gamma_consensus_gains_its_mass_and_its_moments_row_by_row() {
    // Its shape's marginal falls as shape^(−(W + 1)/2), so the borders are at W = 1, 3 and 5.
    let rows = rows("gamma", &[[3.0, 2.0]]);
    for (weight, finite) in [(0.4, 0), (3.0, 1), (5.0, 3), (6.0, 5)] {
        let consensus = integrated(&rows, weight, None).consensus;
        assert_eq!(figures(&consensus).iter().flatten().count(), finite, "{consensus:?}");
        assert_eq!(consensus.mode.as_ref(), Some(&rows[0]));
    }
}

#[test]
fn a_moving_support_confines_the_posterior_and_holds_the_mode_on_its_edge() {
    let learned =
        integrated(&rows("uniform", &[[1e9, 1e9 + 3.0], [1e9 + 1.0, 1e9 + 4.0]]), 4.0, None);
    assert_eq!(learned.consensus.mode.unwrap().parameters()[..], [1e9 + 1.0, 1e9 + 3.0]);
    assert_eq!(learned.population.mode.unwrap().parameters()[..], [1e9, 1e9 + 4.0]);
    // The integrals of (width / 3)⁸ over the triangle inside, and of (3 / width)⁸ outside.
    assert_within(learned.consensus.ln_evidence.unwrap(), f64::ln(1024.0 / 90.0 / 6561.0), 1e-7);
    assert_within(learned.population.ln_evidence.unwrap(), f64::ln(6561.0 / 4096.0 / 42.0), 1e-7);

    let apart = integrated(&rows("uniform", &[[0.0, 1.0], [2.0, 3.0]]), 4.0, None).consensus;
    assert!(apart.mode.is_none() && apart.ln_evidence.is_none() && apart.reason.is_some());
}

#[test]
fn shifting_the_rows_shifts_the_posterior() {
    let [near, far] = [0.0, 1e12].map(|shift| {
        integrated(
            &rows("laplace", &PAIRS.map(|[location, scale]| [location + shift, scale])),
            4.0,
            None,
        )
    });
    assert_eq!(near.consensus.ln_evidence, far.consensus.ln_evidence);
    assert_eq!(near.conventional.parameters[0].sd, far.conventional.parameters[0].sd);
}

#[test]
fn a_huge_weight_gives_the_inverse_fisher_information() {
    let learned = integrated(&rows("logistic", &[[5.0, 2.0]]), 1e20, None);
    for side in [learned.consensus, learned.population] {
        assert_within(side.parameters[0].sd.unwrap() * 1e10, 2.0 * 3_f64.sqrt(), 1e-5);
    }
}

#[test]
fn many_rows_equal_few_rows_of_more_weight() {
    // Rows that differ in their last digits are not merged, so they are summed one by one.
    let nudged = |k: u32| PAIRS.map(|[location, scale]| [location + 1e-14 * f64::from(k), scale]);
    let many =
        integrated(&rows("cauchy", &(0..250).flat_map(nudged).collect::<Vec<_>>()), 1.0, None);
    assert_figures(
        &many.consensus,
        &figures(&integrated(&rows("cauchy", &PAIRS), 250.0, None).consensus),
    );
}

#[test]
fn points_that_are_half_the_weight_leave_a_cauchy_likelihood_improper() {
    let learned = integrated(
        &rows("cauchy", &[[0.0, 1.0], [0.0, 2.0], [0.0, 3.0], [1.0, 1.0], [4.0, 1.0]]),
        4.0,
        None,
    );
    assert!(learned.conventional.ln_evidence.is_none() && learned.population.ln_evidence.is_some());
}

#[test]
fn mixtures_are_refused() {
    let row: Distribution = "mixture([0.5, 0.5], [normal(0, 1), normal(3, 1)])".parse().unwrap();
    assert!(learn(&[row]).unwrap_err().to_string().contains("mixture"));
}

#[test]
fn a_row_at_the_end_of_the_range_leaves_the_consensus_one_member() {
    let consensus = learn(&rows("bernoulli", &[[0.0], [0.3], [0.5]])).unwrap().consensus;
    // KL(0 ‖ p) = −ln(1 − p).
    assert_within(consensus.ln_evidence.unwrap(), (0.7_f64 * 0.5).ln(), 1e-14);
    assert_eq!(consensus.parameters[0].interval, Some([0.0; 2]));
    let opposed = learn(&rows("bernoulli", &[[0.0], [1.0]])).unwrap().consensus;
    assert_eq!((opposed.mode, opposed.ln_evidence), (None, None));
}
