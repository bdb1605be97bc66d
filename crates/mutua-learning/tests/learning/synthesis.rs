//! Evidence synthesis: raw data, the random-effects posterior and moderators.
//!
//! The data are from R's metadat. Classical figures are metafor's. Posterior quantiles are from
//! brute-force integration of the same model, outside mutua.

use mutua_densities::{Laplace, Normal};
use mutua_learning::synthesis::*;
use mutua_learning::{Error, Summary, Tolerance};
use proptest::prelude::*;

use super::{assert_all_near, assert_near, assert_within, seeded};

#[rustfmt::skip]
const BCG: [[f64; 4]; 13] = [
    [4., 123., 11., 139.], [6., 306., 29., 303.], [3., 231., 11., 220.], [62., 13598., 248., 12867.],
    [33., 5069., 47., 5808.], [180., 1541., 372., 1451.], [8., 2545., 10., 629.],
    [505., 88391., 499., 88391.], [29., 7499., 45., 7277.], [17., 1716., 65., 1665.],
    [186., 50634., 141., 27338.], [5., 2498., 3., 2341.], [27., 16913., 29., 17854.],
];
const LATITUDES: [f64; 13] = [44., 55., 42., 52., 13., 44., 19., 13., 27., 42., 18., 33., 33.];
const FEW_EVENTS: [[f64; 2]; 5] = [[0., 20.], [3., 25.], [5., 30.], [9., 28.], [2., 40.]];

fn rows<const N: usize>(measure: Measure, raw: &[[f64; N]]) -> Vec<Row> {
    raw.iter().filter_map(|raw| measure.row(raw).unwrap()).collect()
}

fn studies<const N: usize>(measure: Measure, raw: &[[f64; N]]) -> Studies<'static> {
    Studies::of_rows(&rows(measure, raw)).unwrap()
}

fn synthesis(studies: &Studies) -> Synthesis {
    studies.fit(&Settings::default()).unwrap().synthesis().unwrap()
}

fn three(Quantiles { median, interval: [low, high], .. }: Quantiles) -> [f64; 3] {
    [median, low, high]
}

/// The median and the ends agree to this share of the interval.
#[track_caller]
fn assert_quantiles(found: Quantiles, expected: [f64; 3], share: f64) {
    for (found, own) in three(found).into_iter().zip(expected) {
        assert_within(found, own, share * (expected[2] - expected[1]));
    }
}

/// The means and the sds of rows that follow no pattern, and whose sds bear on their means.
fn scattered(count: usize) -> [Vec<f64>; 2] {
    let sds: Vec<f64> = (0..count).map(|row| (1.5 * (0.7 * row as f64).sin()).exp()).collect();
    let mean =
        |(row, sd): (usize, &f64)| 0.1 * sd + 1.5 * sd.hypot(0.4) * ((row * row) as f64).sin();
    [sds.iter().enumerate().map(mean).collect(), sds]
}

#[test]
fn raw_data_give_the_rows_of_escalc() {
    let q = |studies: Studies| {
        studies.consensus().map(|found| [found.mean, found.sd, found.q]).unwrap()
    };
    assert_all_near(
        &q(studies(Measure::RiskRatio, &BCG)),
        &[-0.430285163654091, 0.0404987517108638, 152.233008082373],
        1e-13,
    );
    let row = |measure: Measure, raw: &[f64]| {
        measure.row(raw).unwrap().map(|row| [row.mean, row.sd * row.sd]).unwrap()
    };
    // By hand: ½ is added to each cell of a table with a zero, and Hedges' factor for 4 df is √(2/π).
    assert_all_near(
        &row(Measure::OddsRatio, &[0., 2., 1., 2.]),
        &[0.2_f64.ln(), 2.4 + 4.0 / 3.0],
        1e-15,
    );
    assert_all_near(&row(Measure::RiskDifference, &[1., 4., 2., 4.]), &[-0.25, 7.0 / 64.0], 1e-15);
    assert_all_near(&row(Measure::MeanDifference, &[5., 2., 4., 1., 3., 9.]), &[4.0, 2.0], 1e-15);
    let g = 2.0 * std::f64::consts::FRAC_2_PI.sqrt();
    assert_all_near(
        &row(Measure::HedgesG, &[5., 2., 3., 1., 2., 3.]),
        &[g, 2.0 / 3.0 + g * g / 12.0],
        1e-13,
    );
    assert_all_near(&row(Measure::Correlation, &[0.6, 7.]), &[2_f64.ln(), 0.25], 1e-15);
    assert_all_near(&row(Measure::Proportion, &[1., 5.]), &[0.25_f64.ln(), 1.25], 1e-15);
}

#[test]
fn uninformative_studies_are_left_out_and_impossible_ones_named() {
    for raw in [[0., 10., 0., 12.], [10., 10., 12., 12.]] {
        assert_eq!(Measure::OddsRatio.row(&raw), Ok(None));
        assert!(Measure::RiskDifference.row(&raw).unwrap().is_some());
    }
    for (measure, raw, column) in [
        (Measure::RiskRatio, &[1., 10., 13., 12.][..], "events_2"),
        (Measure::Correlation, &[1., 30.], "`r`"),
        (Measure::Proportion, &[0., 0.], "total"),
        (Measure::HedgesG, &[1., -1., 5., 1., 1., 5.], "sd_1"),
    ] {
        assert!(measure.row(raw).unwrap_err().to_string().contains(column));
    }
}

#[test]
fn normal_rows_match_brute_force() {
    let found = synthesis(&studies(Measure::RiskRatio, &BCG));
    assert_quantiles(
        found.mean.quantiles,
        [-0.711301430962891, -1.1179292719788347, -0.32731617062859086],
        1e-10,
    );
    assert_quantiles(
        found.tau.quantiles,
        [0.5813596114867778, 0.3512746033271152, 1.0278041471100214],
        1e-10,
    );
    assert_quantiles(
        found.new.quantiles,
        [-0.7105344900561004, -2.0558595870660765, 0.6079313222377022],
        1e-10,
    );

    let two = synthesis(&studies(Measure::RiskRatio, &[BCG[3], BCG[5]]));
    assert_quantiles(
        two.mean.quantiles,
        [-1.0935532987560457, -5.260187031906472, 3.0327684858719604],
        1e-9,
    );
    assert_eq!((two.mean.mean, two.tau.mean), (None, None));

    let settings = Settings {
        prior: Normal::new(0.0, 1.0).ok(),
        tau: Tau::HalfNormal(0.5),
        ..Settings::default()
    };
    let given = studies(Measure::RiskRatio, &BCG[..3]).fit(&settings).unwrap().synthesis().unwrap();
    assert_quantiles(
        given.mean.quantiles,
        [-1.1582634992291048, -1.8328787455321065, -0.37922528346537965],
        1e-9,
    );
    assert_quantiles(
        given.tau.quantiles,
        [0.267983887368572, 0.012431692317127287, 0.9348845663053597],
        1e-9,
    );
}

#[test]
fn exact_shapes_match_brute_force() {
    #[rustfmt::skip]
    let catheters = [
        [0., 116., 3., 117.], [1., 44., 3., 35.], [2., 208., 9., 195.], [0., 130., 7., 136.], [5., 151., 6., 157.],
        [1., 98., 4., 139.], [1., 174., 3., 177.], [1., 74., 2., 39.], [1., 97., 19., 103.], [1., 113., 2., 122.],
        [0., 66., 7., 64.], [0., 70., 1., 58.], [3., 188., 5., 175.], [6., 187., 11., 180.], [0., 118., 0., 105.],
        [0., 252., 1., 262.], [1., 345., 3., 362.], [4., 64., 1., 69.],
    ];
    let student = [
        [34.1, 0.9, 60.],
        [32.8, 0.6, 4.],
        [34.6, 0.8, 18.],
        [32.3, 0.3, 2.],
        [31.9, 0.4, 13.],
        [35.7, 0.4, 60.],
    ];
    let split = [
        [72.6, 1.9, 1.9],
        [70.1, 1.6, 2.2],
        [74.4, 3.1, 2.7],
        [69.0, 0.9, 1.4],
        [75.8, 4.0, 6.5],
        [71.7, 2.4, 1.5],
    ];
    let student = student.map(|[mean, se, df]| Row::student_t(mean, se, df).unwrap());
    let split = split.map(|[mean, minus, plus]| Row::split_normal(mean, minus, plus).unwrap());
    for (rows, mean, tau) in [
        (
            &rows(Measure::OddsRatio, &catheters)[..],
            [-1.40583226, -2.37054270, -0.69039899],
            [1.01304519, 0.32687704, 2.15565522],
        ),
        (&student, [33.53688299, 31.90418111, 35.20726166], [1.57016959, 0.82185650, 3.75185836]),
        (&split, [71.36831862, 69.00397227, 74.34829665], [1.64667419, 0.29421137, 5.57065558]),
    ] {
        let found = synthesis(&Studies::of_rows(rows).unwrap());
        assert_quantiles(found.mean.quantiles, mean, 1e-6);
        assert_quantiles(found.tau.quantiles, tau, 1e-6);
    }
}

#[test]
fn a_study_with_no_events_is_shrunk_as_brute_force_says() {
    let studies = studies(Measure::Proportion, &FEW_EVENTS);
    let fit = studies.fit(&Settings::default()).unwrap();
    assert_within(fit.synthesis().unwrap().ln_evidence.value, -10.75204, 1e-3);
    let first = fit.influences().unwrap().get(0).unwrap();
    assert_quantiles(first.shrunken.unwrap(), [-3.41795, -8.87824, -1.74546], 1e-3);
    let others = synthesis(&self::studies(Measure::Proportion, &FEW_EVENTS[1..]));
    assert_quantiles(first.without.unwrap().quantiles, three(others.mean.quantiles), 1e-4);
}

/// The family's density is integrated as any user's would be.
#[test]
fn the_numerical_route_gives_the_closed_form_for_normal_rows() {
    let (means, sds, weights) = ([0.3, 2.9, 0.5, 1.4], [0.2, 0.9, 0.3, 0.4], [1.0, 1.5, 1.0, 0.5]);
    let members: Vec<_> =
        means.iter().zip(sds).map(|(&mean, sd)| Normal::new(mean, sd).unwrap()).collect();
    let [closed, numerical] = [Studies::new(&means, &sds), Studies::of(&members)].map(|studies| {
        let studies = studies.unwrap().with_weights(&weights[..]).unwrap();
        let fit = studies
            .fit(&Settings { prior: Normal::new(0.0, 2.0).ok(), ..Settings::default() })
            .unwrap();
        (fit.synthesis().unwrap(), fit.influences().unwrap().get(1).unwrap())
    });
    assert_quantiles(numerical.0.new.quantiles, three(closed.0.new.quantiles), 1e-5);
    assert_within(numerical.0.ln_evidence.value, closed.0.ln_evidence.value, 1e-5);
    assert_quantiles(numerical.1.shrunken.unwrap(), three(closed.1.shrunken.unwrap()), 1e-4);
    assert_near(numerical.1.p_value.unwrap(), closed.1.p_value.unwrap(), 1e-3);
}

/// Mirrored rows must give a mirrored posterior, and the ratio is `2 Σ |mean − median| / scale`.
#[test]
fn a_family_with_a_kink_is_pooled() {
    let studies =
        Studies::of(&[-2.0, 0.0, 2.0].map(|mean| Laplace::new(mean, 1.0).unwrap())).unwrap();
    let [median, low, high] = three(synthesis(&studies).mean.quantiles);
    assert_within(median, 0.0, 1e-4);
    assert_near(-low, high, 1e-4);
    assert_near(studies.likelihood_ratio().unwrap().unwrap().statistic, 8.0, 1e-5);
}

#[test]
fn few_counts_get_a_prior_for_tau_and_unbounded_ones_are_refused() {
    assert_eq!(
        synthesis(&studies(Measure::Proportion, &FEW_EVENTS[..3])).tau_prior,
        Tau::HalfNormal(1.0)
    );
    let none = studies(Measure::OddsRatio, &[[0., 50., 3., 50.], [0., 40., 1., 45.]]);
    assert!(
        matches!(none.fit(&Settings::default()), Err(Error::Undefined(why)) if why.contains("unbounded"))
    );
    let settings = Settings { prior: Normal::new(0.0, 2.0).ok(), ..Settings::default() };
    assert!(none.fit(&settings).unwrap().brief().unwrap().0.median < 0.0);

    let subgroups = Moderator::levels("arm", ["a", "b", "b", "b", "b"]);
    let parted = studies(Measure::Proportion, &FEW_EVENTS).with_moderators(vec![subgroups]);
    assert!(
        matches!(parted.fit(&Settings::default()), Err(Error::Undefined(why)) if why.contains("unbounded"))
    );
}

/// With errors that are nothing beside the spread, two rows give a Cauchy law about their middle.
#[test]
fn far_apart_rows_with_heavy_tails_are_pooled() {
    let rows =
        [(-4000.0, 1e4), (4000.0, 30.0)].map(|(mean, df)| Row::student_t(mean, 0.5, df).unwrap());
    let reach = 4000.0 * (0.475 * std::f64::consts::PI).tan();
    assert_quantiles(
        synthesis(&Studies::of_rows(&rows).unwrap()).mean.quantiles,
        [0.0, -reach, reach],
        1e-4,
    );
}

#[test]
fn moderators_match_metafor_and_brute_force() {
    let years =
        [1948., 1949., 1960., 1977., 1973., 1953., 1973., 1980., 1968., 1961., 1974., 1969., 1976.];
    let moderators =
        vec![Moderator::numbers("ablat", LATITUDES), Moderator::numbers("year", years)];
    let studies = studies(Measure::RiskRatio, &BCG).with_moderators(moderators);
    let (classical, found) = (studies.meta_regression(0.95).unwrap(), synthesis(&studies));
    let figures =
        [classical.tau_squared, classical.test.unwrap()[1], classical.coefficients[1].mean];
    assert_all_near(&figures, &[0.110784696949207, 0.031803501286289, -0.028011329444177], 1e-8);
    assert_quantiles(
        found.coefficients[0].1.quantiles,
        [-0.24695932402520265, -75.20275326295456, 60.88284146280913],
        1e-9,
    );
    assert_quantiles(
        found.coefficients[1].1.quantiles,
        [-0.02884055274398641, -0.05086607373236891, -0.0017858782924343377],
        1e-9,
    );
}

/// A split normal with equal halves takes the route of exact shapes.
#[test]
fn exact_rows_with_moderators_agree_with_the_closed_form() {
    let normal = &rows(Measure::RiskRatio, &BCG)[..7];
    let split: Vec<_> =
        normal.iter().map(|row| Row::split_normal(row.mean, row.sd, row.sd).unwrap()).collect();
    let [closed, numerical] = [normal, &split].map(|rows| {
        synthesis(
            &Studies::of_rows(rows)
                .unwrap()
                .with_moderators(vec![Moderator::numbers("ablat", &LATITUDES[..7])]),
        )
    });
    for (found, expected) in numerical.coefficients.iter().zip(&closed.coefficients) {
        assert_quantiles(found.1.quantiles, three(expected.1.quantiles), 1e-5);
    }
}

#[test]
fn without_spread_each_subgroup_has_the_consensus_of_its_rows() {
    let levels = ["a", "b", "a", "c", "b", "a", "c", "c", "a", "b", "a", "c", "b"];
    let all =
        studies(Measure::RiskRatio, &BCG).with_moderators(vec![Moderator::levels("kind", levels)]);
    let found =
        all.fit(&Settings { tau: Tau::Zero, ..Settings::default() }).unwrap().synthesis().unwrap();
    for (subgroup, level) in found.subgroups.iter().zip(["a", "b", "c"]) {
        let own: Vec<_> =
            BCG.into_iter().zip(levels).filter(|row| row.1 == level).map(|row| row.0).collect();
        let expected = studies(Measure::RiskRatio, &own).consensus().unwrap();
        assert_all_near(
            &[subgroup.mean.quantiles.median, subgroup.mean.sd.unwrap()],
            &[expected.mean, expected.sd],
            1e-10,
        );
    }
    assert_eq!(found.subgroups.len(), 3);
}

#[test]
fn moderators_that_cannot_be_told_apart_are_refused() {
    let numbers = |name: &str, of: fn(f64) -> f64| Moderator::numbers(name, LATITUDES.map(of));
    for (moderators, cause) in [
        (vec![numbers("a", |x| x), numbers("b", |x| 3.0 - 0.1 * x)], "collinear"),
        (vec![numbers("a", |_| 0.1)], "same in every row"),
        (vec![Moderator::levels("id", "a b c d e f g h i j k l m".split(' '))], "too few rows"),
    ] {
        let studies = studies(Measure::RiskRatio, &BCG).with_moderators(moderators);
        assert!(
            matches!(studies.fit(&Settings::default()), Err(Error::InvalidInput(why)) if why.contains(cause))
        );
    }
}

/// A long table takes most rows out by a formula, and must fit afresh without the one far out.
#[test]
fn leaving_a_row_out_is_fitting_the_others() {
    let [mut means, sds] = scattered(120);
    means[7] = 300.0;
    let fitted =
        |weights: Vec<f64>| Studies::new(&means, &sds).unwrap().with_weights(weights).unwrap();
    let slope = || vec![Moderator::numbers("x", (0..120).map(f64::from).collect::<Vec<_>>())];
    for (moderators, row) in [(Vec::new(), 3), (Vec::new(), 7), (slope(), 60)] {
        let all = fitted(vec![1.0; 120]).with_moderators(moderators.clone());
        let others = fitted((0..120).map(|at| f64::from(at != row)).collect())
            .with_moderators(moderators.clone());
        let (all, others) =
            (all.fit(&Settings::default()).unwrap(), others.fit(&Settings::default()).unwrap());
        let expected = if moderators.is_empty() {
            others.brief().unwrap().0
        } else {
            others.mean_at(0, 59.5).unwrap().0.quantiles
        };
        let found = all.influences().unwrap().get(row).unwrap();
        assert_quantiles(found.without.unwrap().quantiles, three(expected), 1e-7);
        assert_eq!(found.stands_out, row == 7);
    }
}

#[test]
fn one_faulty_row_of_four_stands_out_alone_under_either_model() {
    let studies = Studies::new(&[0.0, 0.1, -0.1, 40.0], &[1.0, 1.0, 1.0, 0.9]).unwrap();
    for tau in [Tau::Jeffreys, Tau::Zero] {
        let fit = studies.fit(&Settings { tau, ..Settings::default() }).unwrap();
        let influences = fit.influences().unwrap();
        assert_eq!(
            [0, 1, 2, 3].map(|row| influences.get(row).unwrap().stands_out),
            [false, false, false, true]
        );
    }
}

#[test]
fn merged_summaries_give_the_answer_of_their_rows() {
    let [means, sds] = scattered(3000);
    let expected = synthesis(&Studies::new(&means, &sds).unwrap());
    let mut merged = Summary::new(&Normal::new(0.0, 1.0).unwrap());
    for range in [0..100, 100..300, 300..301, 301..2000, 2000..3000] {
        let mut part = merged.emptied();
        part.add_columns(&[&means[range.clone()], &sds[range]], None).unwrap();
        merged.merge(&part).unwrap();
    }
    let extra = Normal::new(9.0, 0.5).unwrap();
    merged.add(&extra, 2.0).and_then(|()| merged.remove(&extra, 2.0)).unwrap();
    let found = merged.random_effects(&Settings::default()).unwrap().synthesis().unwrap();
    for (found, expected) in
        [(found.mean, expected.mean), (found.tau, expected.tau), (found.new, expected.new)]
    {
        assert_quantiles(found.quantiles, three(expected.quantiles), 1e-5);
        assert_within(found.quantiles.median, expected.quantiles.median, found.quantiles.error);
    }
}

#[test]
fn a_tolerance_that_cannot_be_met_fails() {
    let settings = Settings { tolerance: Tolerance::new(1e-15).unwrap(), ..Settings::default() };
    let found = studies(Measure::RiskRatio, &BCG).fit(&settings).and_then(|fit| fit.brief());
    assert!(matches!(found, Err(Error::ToleranceMissed { .. })));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_posterior_moves_with_its_rows_and_a_weight_is_a_number_of_copies(
        rows in prop::collection::vec((-3.0..3.0_f64, -4.0..4.0_f64), 2..9),
        ln_scale in -300.0..300.0_f64,
    ) {
        let (means, sds): (Vec<f64>, Vec<f64>) = rows.iter().map(|&(mean, ln_sd)| (mean, ln_sd.exp())).unzip();
        let weights: Vec<f64> = (0..rows.len()).map(|row| if row == 0 { 2.0 } else { 1.0 }).collect();
        let found = Pooler::new(&Settings::default()).unwrap().brief(&means, &sds, Some(&weights)).unwrap().0;

        let scale = ln_scale.exp();
        let moved = |column: &[f64], shift: f64| column.iter().chain(&column[..1]).map(|x| (x + shift) * scale).collect::<Vec<_>>();
        let expected = synthesis(&Studies::new(&moved(&means, 7.0), &moved(&sds, 0.0)).unwrap()).mean.quantiles;
        assert_quantiles(found, three(expected).map(|x| x / scale - 7.0), 2e-10);
    }
}
