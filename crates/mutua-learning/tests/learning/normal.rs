//! Estimates and tracks.

use std::f64::consts::{PI, SQRT_2};

use mutua_densities::InverseWishart;
use mutua_learning::{Learning, Predictive, Route, Tolerance, learn};
use mutua_quadrature::Integral;

use super::*;

const VOLUMES: [VolumeKind; 2] = [VolumeKind::FisherRao, VolumeKind::Coordinate];

fn means_and_sds(rows: &[Distribution]) -> impl Iterator<Item = (f64, f64)> + Clone {
    rows.iter().map(|row| (row.parameters()[0], row.parameters()[1]))
}

fn textbook_kl((m, s): (f64, f64), (n, t): (f64, f64)) -> f64 {
    (t / s).ln() + (s * s + (m - n).powi(2)) / (2.0 * t * t) - 0.5
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn closed_forms_and_quadrature_agree(rows in normal_rows(0.0, 6..40)) {
        let summary = Summary::of(&rows).unwrap();
        for volume in VOLUMES {
            let integrated = Options { route: Route::Quadrature, ..against(volume) };
            assert_all_same(&summary.learn(&integrated).unwrap(), &summary.learn(&against(volume)).unwrap(), 1e-7);
        }
    }

    /// Mori, *Double Contingency of Communications in Bayesian Learning*, Theorem 2.
    #[test]
    fn theorem_2_shrinking_normal_rows_deforms_the_population_into_the_conventional_posterior(rows in normal_rows(0.0, 4..20)) {
        let shrunk: Vec<_> = means_and_sds(&rows).map(|(mean, sd)| normal(mean, 1e-7 * sd)).collect();
        let mut population = learn(&shrunk).unwrap().population;
        // The likelihood lacks the factor `exp(H)` of each row.
        let entropy: f64 = shrunk.iter().map(|row| row.entropy().unwrap().value).sum();
        population.ln_evidence = population.ln_evidence.map(|ln| ln - entropy);
        assert_same(&population, &learn(&rows).unwrap().conventional, 1e-10);
    }

    #[test]
    fn the_modes_are_the_covariance_intersection_and_the_matched_mixture(rows in normal_rows(50.0, 1..20)) {
        let (all, count) = (means_and_sds(&rows), rows.len() as f64);
        let precision: f64 = all.clone().map(|(_, sd)| sd.powi(-2)).sum();
        let fused = all.clone().map(|(mean, sd)| mean / (sd * sd)).sum::<f64>() / precision;
        let mean = all.clone().map(|(mean, _)| mean).sum::<f64>() / count;
        let variance = all.map(|(m, sd)| (m - mean).powi(2) + sd * sd).sum::<f64>() / count;
        for volume in VOLUMES {
            let learned = Summary::of(&rows).unwrap().learn(&against(volume)).unwrap();
            assert_all_near(&mode_of(&learned.consensus), &[fused, (count / precision).sqrt()], 1e-14);
            assert_all_near(&mode_of(&learned.population), &[mean, variance.sqrt()], 1e-13);
            assert_near(marginal(&learned.consensus, "mean").sd.unwrap(), precision.sqrt().recip(), 1e-14);
        }
    }

    #[test]
    fn the_evidence_is_the_integral_of_the_definition(rows in normal_rows(0.0, 3..6)) {
        let learned = learn(&rows).unwrap();
        let rows: Vec<_> = means_and_sds(&rows).collect();
        for (side, is_consensus) in [(learned.consensus, true), (learned.population, false)] {
            let mode = mode_of(&side);
            let kl = |x, row| if is_consensus { textbook_kl(x, row) } else { textbook_kl(row, x) };
            let function = |x| (-rows.iter().map(|&row| kl(x, row)).sum::<f64>() - side.ln_evidence.unwrap()).exp();
            let across = |sd: f64| {
                let width = if is_consensus { mode[1] } else { sd };
                Integral::line().around(mode[0], width).with_tolerance(Tolerance::DEFAULT.or_absolute(1e-100)).of(|mean| function((mean, sd))).unwrap().value
            };
            let along = Integral::over(-15.0, 15.0).around(mode[1].ln(), 0.5);
            assert_near(along.of(|ln_sd| across(ln_sd.exp()) * SQRT_2 / ln_sd.exp()).unwrap().value, 1.0, 1e-9);
        }
    }
}

#[test]
fn a_change_of_unit_moves_the_answer_with_it_across_the_range_of_f64() {
    let at = |unit: f64| {
        [(1.0, 0.5), (2.0, 0.3), (4.0, 0.9)].map(|(mean, sd)| normal(mean * unit, sd * unit))
    };
    let plain = learn(&at(1.0)).unwrap();
    for unit in [1e-250, 1e250] {
        let scaled = learn(&at(unit)).unwrap();
        for (scaled, plain) in
            [(scaled.consensus, &plain.consensus), (scaled.population, &plain.population)]
        {
            assert_near(
                marginal(&scaled, "mean").sd.unwrap(),
                marginal(plain, "mean").sd.unwrap() * unit,
                1e-13,
            );
            assert_within(scaled.ln_evidence.unwrap(), plain.ln_evidence.unwrap(), 1e-11);
        }
    }
    assert!(learn(&[normal(0.0, 1e-200), normal(0.0, 1e200)]).is_err());
}

#[test]
fn the_sd_of_the_sd_keeps_its_digits_for_a_huge_weight() {
    let learned = learned(&weighted(&[normal(0.0, 1.0)], 1e18));
    for side in [learned.consensus, learned.population] {
        assert_near(marginal(&side, "sd").sd.unwrap(), 1e-9 / SQRT_2, 1e-12);
    }
}

#[test]
fn what_does_not_exist_is_missing_with_a_reason() {
    let one = learn(&[normal(3.0, 2.0)]).unwrap();
    assert_eq!(marginal(&one.consensus, "mean").sd, Some(2.0));
    assert_eq!((marginal(&one.consensus, "sd").median, one.consensus.ln_evidence), (None, None));
    assert!(one.consensus.reason.unwrap().contains("above 1"));
    // The population's mean is then Cauchy.
    let cauchy = marginal(&one.population, "mean");
    assert_eq!((cauchy.mean, cauchy.sd), (None, None));
    assert_near(cauchy.interval.unwrap()[1], 3.0 + 2.0 * (0.475 * PI).tan(), 1e-12);
    assert!(one.conventional.mode.is_none() && one.conventional.reason.is_some());

    let light = learned(&weighted(&[normal(3.0, 2.0)], 1e-4)).population;
    assert!(marginal(&light, "sd").interval.is_none() && light.reason.is_some());
}

#[test]
fn two_tracks_always_fuse() {
    let learned =
        learn(&[track([0.0, 0.0], [1.0, 0.0, 4.0]), track([2.0, 5.0], [1.0, 0.0, 1.0])]).unwrap();
    let consensus = &learned.consensus;
    assert_near(marginal(consensus, "mean_2").mean.unwrap(), 4.0, 1e-14);
    assert_near(marginal(consensus, "mean_2").sd.unwrap(), 0.8_f64.sqrt(), 1e-14);
    assert_eq!((marginal(consensus, "covariance_1_2").mean, consensus.ln_evidence), (None, None));
    assert!(learned.population.ln_evidence.is_some() && learned.conventional.mode.is_none());
}

#[test]
fn a_wishart_cross_entry_is_a_difference_of_two_gammas() {
    // Quantiles of (0.8 χ²₅ − 0.2 χ²₅)/6, by SciPy's `quad` and `brentq`.
    let learned = learned(&weighted(&[track([0.0, 0.0], [1.0, 0.6, 1.0])], 6.0));
    let entry = marginal(&learned.consensus, "covariance_1_2");
    assert_all_near(&entry.interval.unwrap(), &[-0.11748375892150843, 1.5585746488918142], 1e-9);
    assert_near(entry.median.unwrap(), 0.4202669298573245, 1e-9);
}

#[test]
fn the_population_of_covariances_matches_inverse_wishart_draws() {
    const DRAWS: usize = 20_000;
    let learned = learned(&weighted(&[track([0.0, 0.0], [2.0, -1.2, 1.0])], 14.0));
    let law = InverseWishart::new(14.0, &[[28.0, -16.8], [-16.8, 14.0]]).unwrap();
    let draws = law.sample(DRAWS, 1).unwrap();
    for (index, entry) in learned.population.parameters[2..].iter().enumerate() {
        let mean_of = |f: &dyn Fn(f64) -> f64| {
            draws.chunks(3).map(|draw| f(draw[index])).sum::<f64>() / DRAWS as f64
        };
        let [low, high] = entry.interval.unwrap();
        for (quantile, share) in [(low, 0.025), (entry.median.unwrap(), 0.5), (high, 0.975_f64)] {
            let noise = (share * (1.0 - share) / DRAWS as f64).sqrt();
            assert_within(mean_of(&|x| f64::from(x < quantile)), share, 4.0 * noise);
        }
        assert_near(mean_of(&|x| x), entry.mean.unwrap(), 0.02);
        assert_near(
            mean_of(&|x| (x - entry.mean.unwrap()).powi(2)).sqrt(),
            entry.sd.unwrap(),
            0.08,
        );
    }
}

#[test]
fn tracks_fuse_across_the_cut_of_an_angle() {
    let fused = |headings: &[f64]| {
        let rows: Vec<_> =
            headings.iter().map(|&heading| track([1.0, heading], [1.0, 0.0, 0.01])).collect();
        let mut summary = Summary::new(&rows[0]).with_angles(&[1]).unwrap();
        rows.iter().for_each(|row| summary.add(row, 1.0).unwrap());
        learned(&summary).consensus
    };
    let across = fused(&[PI - 0.1, -PI + 0.2, 3.0 * PI + 0.05]);
    assert_near(mode_of(&across)[1], 0.05 - PI, 1e-14);
    let [from, to] = marginal(&across, "mean_2").interval.unwrap();
    assert!(from > 3.0 && to < -2.9);
    assert!(fused(&[0.0, 2.1, -2.1]).reason.unwrap().contains("round the circle"));
}

#[test]
fn a_prior_is_earlier_rows_that_do_not_shrink_and_each_factor_may_have_its_own() {
    let (rows, earlier) = ([normal(1.0, 1.0), normal(3.0, 2.0)], normal(0.0, 3.0));
    let summary = Summary::of(&rows).unwrap();
    let prior = summary.prior_from(&earlier, 1.0).unwrap();
    let informed = Learning::from(&summary).with_prior(&prior).run(&Options::default()).unwrap();
    let all = learn(&[rows[0].clone(), rows[1].clone(), earlier]).unwrap();
    assert_same(&informed.consensus, &all.consensus, 1e-14);
    assert_same(&informed.population, &all.population, 1e-14);
    // The points 1, 3 and 0 have squares 14/3 about their mean, and the prior adds its variance.
    assert_all_near(&mode_of(&informed.conventional), &[4.0 / 3.0, (41.0_f64 / 9.0).sqrt()], 1e-14);

    let apart = Learning::from(&summary).with_second(&prior).run(&Options::default()).unwrap();
    assert_eq!(
        (apart.consensus, apart.population),
        (learned(&summary).consensus, learned(&prior).population)
    );
}

#[test]
fn the_predictive_density_is_the_evidence_gained_by_one_more_point() {
    let tiny = 1e-14;
    let tracks = [track([0.0, 1.0], [1.0, 0.3, 2.0]), track([2.0, 0.0], [1.0, -0.2, 1.0])];
    for (rows, point) in [
        (&[normal(1.0, 1.0), normal(3.0, 2.0)], normal(4.0, tiny)),
        (&tracks, track([1.0, 3.0], [tiny, 0.0, tiny])),
    ] {
        let (summary, mut more) = (weighted(rows, 4.0), weighted(rows, 4.0));
        more.add(&point, 1.0).unwrap();
        let evidence = |summary| learned(summary).population.ln_evidence.unwrap();
        let gained = evidence(&more) - point.entropy().unwrap().value - evidence(&summary);
        let found = summary.ln_predictive(&point.mean_vector().unwrap(), &Options::default());
        assert_near(found.unwrap().value, gained, 1e-12);
    }
    let law = weighted(&tracks, 4.0).predictive(&Options::default()).unwrap();
    assert!(matches!(law, Predictive::MultivariateT { df: 7.0, .. }));
}

/// Only the larger matrix reads its quantiles from tables. The consensus of a covariance has the same
/// marginals in any dimension.
#[test]
fn the_entries_of_a_large_covariance_have_the_posterior_of_a_small_one() {
    let consensus = |d: usize| {
        let triangle: Vec<f64> =
            (0..d).flat_map(|i| (i..d).map(move |j| if i == j { 1.0 } else { 0.04 })).collect();
        let row = MultivariateNormal::from_upper_triangle(&vec![0.0; d], &triangle).unwrap();
        let side = mutua_learning::Side::Consensus;
        mutua_learning::Learning::from(&weighted(&[row], 30.0))
            .side(side, &Options::default())
            .unwrap()
    };
    let [large, small] =
        [21, 2].map(|d| marginal(&consensus(d), "covariance_1_2").interval.unwrap());
    assert_all_near(&large, &small, 1e-9);
}
