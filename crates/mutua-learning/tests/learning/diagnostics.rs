//! Whether the rows agree, and what each does to the consensus.

use mutua_learning::{Criterion, Rows, Veto, normal_from_limits};

use super::*;

/// The BCG trials of Colditz et al. (1994): cases and non-cases among the vaccinated, then the controls.
const BCG: [[f64; 4]; 13] = [
    [4.0, 119.0, 11.0, 128.0],
    [6.0, 300.0, 29.0, 274.0],
    [3.0, 228.0, 11.0, 209.0],
    [62.0, 13536.0, 248.0, 12619.0],
    [33.0, 5036.0, 47.0, 5761.0],
    [180.0, 1361.0, 372.0, 1079.0],
    [8.0, 2537.0, 10.0, 619.0],
    [505.0, 87886.0, 499.0, 87892.0],
    [29.0, 7470.0, 45.0, 7232.0],
    [17.0, 1699.0, 65.0, 1600.0],
    [186.0, 50448.0, 141.0, 27197.0],
    [5.0, 2493.0, 3.0, 2338.0],
    [27.0, 16886.0, 29.0, 17825.0],
];

fn ln_risk_ratio([a, b, c, d]: [f64; 4]) -> Distribution {
    let variance = 1.0 / a - 1.0 / (a + b) + 1.0 / c - 1.0 / (c + d);
    normal((a / (a + b) * (c + d) / c).ln(), variance.sqrt())
}

fn tau_squared(rows: &Rows<Distribution>) -> f64 {
    rows.diagnostics(0.95).unwrap().random_effects.unwrap().tau_squared
}

/// Twice the restricted log-likelihood, as textbooks write it.
fn restricted_likelihood(rows: &[Distribution], tau_squared: f64) -> f64 {
    let rows = rows
        .iter()
        .map(|row| (row.parameters()[0], (row.parameters()[1].powi(2) + tau_squared).recip()));
    let total: f64 = rows.clone().map(|(_, weight)| weight).sum();
    let mean = rows.clone().map(|(y, weight)| weight * y).sum::<f64>() / total;
    rows.map(|(y, weight)| weight.ln() - weight * (y - mean).powi(2)).sum::<f64>() - total.ln()
}

/// The expected values are from metafor's `rma`, `predict`, `leave1out` and `rstudent`.
#[test]
fn the_bcg_trials_give_what_metafor_gives() {
    let rows = Rows::of(&BCG.map(ln_risk_ratio)).unwrap();
    let found = rows.diagnostics(0.95).unwrap();
    let (test, random) = (found.heterogeneity.unwrap(), found.random_effects.unwrap());
    assert!(found.disagree);
    assert_all_near(
        &[test.q, test.p_value, test.i_squared],
        &[152.233008082373, 1.99676459084597e-26, 0.921173468545621],
        1e-11,
    );
    assert_all_near(
        &[random.tau_squared, random.mean, random.sd],
        &[0.313243258136481, -0.714532342158139, 0.179781516105206],
        1e-11,
    );
    assert_all_near(&random.interval, &[-1.06689763881035, -0.362167045505929], 1e-11);
    assert_all_near(&random.prediction_interval, &[-1.866692217902886, 0.437627533586608], 1e-11);

    let sources = rows.sources().unwrap();
    let madras = sources.largest_shares(1).unwrap()[0];
    assert!(madras.index == 7 && madras.stands_out);
    assert_all_near(
        &[madras.share, madras.residual],
        &[0.414013898709963, 9.178627162233377],
        1e-12,
    );
    assert_all_near(
        &sources.mean_without(7).unwrap().unwrap().parameters(),
        &[-0.7427370630409483, 0.0529051535907455],
        1e-12,
    );
    assert_near(sources.without(7).unwrap().unwrap().parameters()[0], -0.7427370630409483, 1e-12);
    assert_eq!(
        sources.farthest(4).unwrap().iter().map(|source| source.index).collect::<Vec<_>>(),
        [7, 3, 5, 9]
    );
}

#[test]
fn reml_finds_the_higher_of_two_maxima() {
    // The likelihood falls from τ² = 0, where scoring would stop. The value is from SciPy's `brentq`.
    let precise = [0.0, 0.01, -0.01, 0.005].map(|mean| normal(mean, 0.01));
    let rows = [&precise[..], &[9.0, -11.0, 12.0].map(|mean| normal(mean, 2.0))].concat();
    assert_near(tau_squared(&Rows::of(&rows).unwrap()), 49.04049135392247, 1e-11);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn no_variance_has_a_higher_restricted_likelihood_than_the_estimate(rows in normal_rows(0.0, 2..9)) {
        let highest = restricted_likelihood(&rows, tau_squared(&Rows::of(&rows).unwrap()));
        for step in -120..60 {
            prop_assert!(restricted_likelihood(&rows, (0.1 * f64::from(step)).exp()) <= highest + 1e-10);
        }
    }

    #[test]
    fn a_long_table_gives_the_estimate_of_its_distinct_rows_with_weights(rows in normal_rows(1e6, 5..9)) {
        let (mut long, short) = (Rows::new(&Summary::new(&rows[0])), Rows::of(&rows).unwrap());
        for row in &rows {
            long.add_columns(row.parameters().iter().map(|&number| vec![number; 1000]).collect(), None).unwrap();
        }
        let expected = tau_squared(&short.reweighted(&vec![1000.0; rows.len()]).unwrap());
        assert_near(tau_squared(&long), expected, 1e-9);
    }

    #[test]
    fn a_squared_residual_is_what_q_loses_without_the_row(rows in prop_oneof![normal_rows(0.0, 3..9), track_rows(0.0, 3..9)]) {
        let q = |rows: &[Distribution]| Summary::of(rows).unwrap().diagnostics().unwrap().heterogeneity.unwrap().q;
        let (kept, mut shares) = (Rows::of(&rows).unwrap(), 0.0);
        let sources = kept.sources().unwrap();
        for source in sources.iter().map(Result::unwrap) {
            let others = (0..rows.len()).filter(|row| *row != source.index && !sources.outliers().contains(row));
            let mut others: Vec<_> = others.map(|row| rows[row].clone()).collect();
            let without = if others.len() > 1 { q(&others) } else { 0.0 };
            others.push(rows[source.index].clone());
            assert_within(source.residual.powi(2), q(&others) - without, 1e-10 * q(&rows));
            shares += source.share;
        }
        assert_near(shares, 1.0, 1e-12);
    }

    #[test]
    fn a_heavy_track_is_still_one_draw_against_the_fusion_of_the_others(rows in track_rows(0.0, 3..6), weight in 0.1..9.0) {
        let mut kept = Rows::of(&rows[1..]).unwrap();
        let others = kept.summary().consensus_mode().unwrap().unwrap().parameters();
        kept.add(&rows[0], weight).unwrap();
        let (own, count) = (rows[0].parameters(), (rows.len() - 1) as f64);
        let [x, y] = [0, 1].map(|at| own[at] - others[at]);
        let [a, b, c] = [2, 3, 4].map(|at| own[at] + others[at] / count);
        let sources = kept.sources().unwrap();
        prop_assume!(sources.outliers().iter().all(|&row| row == rows.len() - 1));
        let found = sources.get(rows.len() - 1).unwrap().residual;
        assert_near(found * found, (c * x * x - 2.0 * b * x * y + a * y * y) / (a * c - b * b), 1e-8);
    }

    #[test]
    fn the_farthest_rows_are_the_first_of_all_in_order(rows in prop_oneof![track_rows(0.0, 9..30), label_rows(5, 9..30)]) {
        let kept = Rows::of(&rows).unwrap();
        let sources = kept.sources().unwrap();
        let mut all: Vec<_> = sources.iter().map(Result::unwrap).collect();
        all.sort_by(|a, b| b.residual.total_cmp(&a.residual));
        prop_assert_eq!(&sources.farthest(3).unwrap()[..], &all[..3]);
    }

    #[test]
    fn no_shift_of_weight_improves_on_the_optimal_weights(rows in track_rows(0.0, 2..30)) {
        let rows = Rows::of(&rows).unwrap();
        for criterion in [Criterion::Determinant, Criterion::Trace] {
            let size = |weights: &[f64]| {
                let fused = rows.reweighted(weights).unwrap().summary().consensus_mode().unwrap().unwrap();
                let [_, _, a, b, c] = fused.parameters()[..] else { panic!("a track has five numbers") };
                if criterion == Criterion::Trace { a + c } else { a * c - b * b }
            };
            let best = rows.optimal_weights(criterion).unwrap();
            assert_near(best.iter().sum(), 1.0, 1e-14);
            for row in 0..rows.len() {
                let mut shifted: Vec<f64> = best.iter().map(|weight| weight * (1.0 - 1e-5)).collect();
                shifted[row] += 1e-5;
                prop_assert!(size(&shifted) >= size(&best) * (1.0 - 1e-13));
            }
        }
    }
}

#[test]
fn rows_with_one_covariance_share_their_optimal_weight() {
    let rows = Rows::of(&[normal(0.0, 1.0), normal(5.0, 2.0), normal(2.0, 1.0)]).unwrap();
    assert_eq!(rows.optimal_weights(Criterion::Trace).unwrap(), [0.5, 0.0, 0.5]);
}

#[test]
fn the_answer_without_a_row_that_swamps_the_rest_keeps_its_digits() {
    let rows = Rows::of(&[normal(1.0, 1.0), normal(7.0, 1e-12), normal(2.0, 1.0)]).unwrap();
    assert_all_near(
        &rows.sources().unwrap().mean_without(1).unwrap().unwrap().parameters(),
        &[1.5, 0.5_f64.sqrt()],
        1e-14,
    );
    let alone = Rows::of(&[normal(1.0, 1.0)]).unwrap();
    assert_eq!(alone.sources().unwrap().without(0).unwrap(), None);
    assert_eq!(alone.diagnostics(0.95).unwrap().heterogeneity, None);
}

#[test]
fn the_three_spreads_have_their_own_names() {
    let spread =
        Summary::of(&[normal(1.0, 1.0), normal(7.0, 7.0)]).unwrap().diagnostics().unwrap().spread
            [0];
    assert_all_near(
        &[spread.within_sd, spread.between_sd, spread.intersection_sd],
        &[5.0, 3.0, 1.4],
        1e-14,
    );
}

#[test]
fn vetoes_name_their_classes_and_rows() {
    let rows =
        Rows::of(&[label(&[1.0, 0.0, 1.0]), label(&[1.0, 1.0, 1.0]), label(&[3.0, 0.0, 1.0])])
            .unwrap();
    assert_eq!(rows.diagnostics(0.95).unwrap().vetoes, [Veto { class: 1, rows: 2 }]);
    assert_eq!(rows.vetoes(1).collect::<Vec<_>>(), [0, 2]);
}

#[test]
fn the_rayleigh_test_has_the_size_that_it_claims() {
    let angles = mutua_densities::Uniform::new(0.0, std::f64::consts::TAU)
        .unwrap()
        .sample(80_000, 3)
        .unwrap();
    let p_values = angles.chunks(8).map(|angles| {
        let mut summary = Summary::<Distribution>::of_bearings(Some(1.0)).unwrap();
        summary.add_columns(&[angles], None).unwrap();
        summary.diagnostics().unwrap().rayleigh.unwrap().p_value
    });
    assert_within(p_values.filter(|&p| p < 0.05).count() as f64, 500.0, 70.0);
}

#[test]
fn confidence_limits_give_back_their_normal() {
    let found = normal_from_limits(1.0 - 3.919927969080108, 1.0 + 3.919927969080108, 0.95).unwrap();
    assert_all_near(&found.parameters(), &[1.0, 2.0], 1e-14);
    assert!(
        normal_from_limits(2.0, 1.0, 0.95).is_err() && normal_from_limits(1.0, 2.0, 95.0).is_err()
    );
}
