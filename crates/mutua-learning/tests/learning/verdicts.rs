//! Which rows disagree, and which stand out.

use mutua_densities::{DiagonalNormal, Members};
use mutua_learning::{Diagnostics, Rows, Status};
use rand::{RngExt, SeedableRng};

use super::*;

fn verdict(rows: &[Distribution]) -> Diagnostics {
    Summary::of(rows).unwrap().diagnostics().unwrap()
}

fn votes(first: usize, second: usize) -> Vec<Distribution> {
    [vec![label(&[1.0, 0.0]); first], vec![label(&[0.0, 1.0]); second]].concat()
}

fn counted<const N: usize>(counts: &[[f64; N]], smoothing: f64) -> Summary<Distribution> {
    let rows = Members::from_counts(N, counts.concat()).unwrap();
    let totals: Vec<f64> = counts.iter().map(|row| row.iter().sum()).collect();
    let mut summary = Summary::new(rows.like()).with_smoothing(smoothing).unwrap();
    summary.add_counts(&rows, None, Some(&totals)).unwrap();
    summary
}

fn standing_out(rows: &[Distribution]) -> Vec<usize> {
    let rows = Rows::of(rows).unwrap();
    let sources = rows.sources().unwrap();
    sources.iter().map(Result::unwrap).filter(|row| row.stands_out).map(|row| row.index).collect()
}

/// The interval is SciPy's, of Beta(4.96, 1.04).
#[test]
fn five_sure_models_are_not_swamped_by_a_hundred_classes() {
    let mut sure = vec![0.01 / 99.0; 100];
    sure[0] = 0.99;
    let learned = learned(&weighted(&[label(&sure)], 5.0));
    assert_eq!(learned.volume, VolumeKind::Perks);
    assert_all_near(
        &learned.population.parameters[0].interval.unwrap(),
        &[0.46868693, 0.99404774],
        1e-7,
    );
    let [low, high] = learned.consensus.parameters[0].interval.unwrap();
    assert!(low < 0.99 && 0.99 < high);
    assert_near(
        learned.consensus.parameters.iter().map(|class| class.mean.unwrap()).sum(),
        1.0,
        1e-9,
    );
}

/// The expected values are from QUADPACK's rule for algebraic ends, nested, through SciPy.
#[test]
fn the_consensus_against_perks_volume_is_the_integral_of_the_definition() {
    let rows = [label(&[6.0, 3.0, 1.0]), label(&[2.0, 2.0, 1.0]), label(&[1.0, 7.0, 0.1])];
    let consensus = learned(&Summary::of(&rows).unwrap()).consensus;
    let last = &consensus.parameters[2];
    assert_all_near(
        &[consensus.ln_evidence.unwrap(), last.mean.unwrap(), last.sd.unwrap()],
        &[1.0277191037746598, 0.11489281464878903, 0.1392991787370292],
        1e-10,
    );
    assert_all_near(&last.interval.unwrap(), &[1.0636328174343702e-5, 0.4940377876631179], 1e-8);
}

#[test]
fn soft_labels_and_votes_disagree_above_half_a_bit() {
    let split = verdict(&votes(50, 50));
    assert!(split.disagree && !verdict(&votes(99, 1)).disagree);
    assert_near(split.mutual_information.unwrap(), 2_f64.ln(), 1e-14);
    let opposed = verdict(&[label(&[95.0, 5.0]), label(&[5.0, 95.0])]);
    assert!(opposed.disagree && verdict(&rows("bernoulli", &[[0.95], [0.05]])).disagree);
    assert_near(
        opposed.mutual_information.unwrap(),
        0.95 * 1.9_f64.ln() + 0.05 * 0.1_f64.ln(),
        1e-14,
    );
    assert!(!verdict(&[label(&[34.0, 35.0, 31.0]), label(&[33.0, 32.0, 35.0])]).disagree);
    assert_eq!(standing_out(&votes(4, 1)), [4]);
    assert!(standing_out(&votes(3, 3)).is_empty());
}

#[test]
fn smoothing_lifts_vetoes_and_changes_nothing_else() {
    let counts = [[6.0, 3.0, 1.0], [14.0, 6.0, 0.0]];
    let [plain, smooth] = [0.0, 0.5].map(|smoothing| counted(&counts, smoothing));
    assert_eq!(learned(&plain).population, learned(&smooth).population);
    assert_eq!(plain.diagnostics().unwrap().g_test, smooth.diagnostics().unwrap().g_test);
    let expected = label(&[6.5 * 14.5, 3.5 * 6.5, 1.5 * 0.5].map(f64::sqrt));
    assert_all_near(&mode_of(&learned(&smooth).consensus), &expected.parameters(), 1e-14);
    assert!(plain.check_fits(&smooth).is_err());
}

/// The expected values are from SciPy's `chi2_contingency`, which has exactly 4 degrees of freedom.
#[test]
fn counts_have_a_g_test_that_survives_merging() {
    let counts = [[100.0, 200.0, 300.0], [120.0, 180.0, 330.0], [90.0, 240.0, 280.0]];
    let mut summary = counted(&counts[..1], 0.0);
    summary.merge(&counted(&counts[1..], 0.0)).unwrap();
    let found = summary.diagnostics().unwrap();
    let test = found.g_test.unwrap();
    assert!(found.disagree);
    assert_near(test.statistic, 16.78680225536673, 1e-11);
    assert_all_near(&[test.df, test.p_value], &[4.0, 0.00212625], 1e-2);
    assert_eq!(counted(&[[1.0, 0.0], [0.0, 1.0]], 0.0).diagnostics().unwrap().g_test, None);
}

#[test]
fn the_g_test_of_a_long_sparse_table_raises_few_false_alarms() {
    let mut rng = rand::rngs::StdRng::seed_from_u64(1);
    let mut panel = || {
        let mut counts = [0.0; 4];
        (0..8).for_each(|_| counts[(rng.random::<f64>().powi(2) * 4.0) as usize] += 1.0);
        counts
    };
    let alarms = (0..100).filter(|_| {
        let counts: Vec<_> = (0..200).map(|_| panel()).collect();
        counted(&counts, 0.0).diagnostics().unwrap().disagree
    });
    assert!(alarms.count() <= 10);
}

#[test]
fn only_the_faulty_sensors_stand_out() {
    let sensor = |x, y, variance| track([x, y], [variance, 0.0, variance]);
    let healthy = [sensor(0.0, 0.0, 1.0), sensor(0.1, 0.0, 1.0), sensor(0.0, 0.1, 1.0)];
    let rows = [&healthy[..], &[sensor(8.0, 8.0, 0.9)]].concat();
    assert_eq!(standing_out(&rows), [3]);
    let kept = Rows::of(&rows).unwrap();
    let fused = kept.sources().unwrap().summary_without_outliers().unwrap().fusion().unwrap();
    assert_all_near(&fused.parameters(), &[0.1, 0.1, 1.0, 0.0, 1.0].map(|sum| sum / 3.0), 1e-13);
    // Two that are precise, and wrong together, hold the consensus.
    assert_eq!(standing_out(&[&healthy[..], &vec![sensor(8.0, 8.0, 1e-4); 2]].concat()), [3, 4]);
    assert!(standing_out(&rows[2..]).is_empty());
    let many = (0..60).map(|i| {
        if i % 3 == 0 { sensor(90.0, 0.0, 0.01) } else { sensor(f64::from(i).sin(), 0.0, 1.0) }
    });
    assert_eq!(standing_out(&many.collect::<Vec<_>>()), (0..60).step_by(3).collect::<Vec<_>>());
}

#[test]
fn rows_of_any_family_disagree_when_one_is_far_from_the_rest() {
    let mut rows = parsed(&["gamma(50, 10)", "gamma(52, 10)", "gamma(45, 9)"]);
    assert!(!verdict(&rows).disagree);
    rows.extend(parsed(&["gamma(5000, 300)"]));
    assert!(verdict(&rows).disagree);
    assert_eq!(standing_out(&rows), [3]);
}

#[test]
fn bearings_disagree_when_they_scatter_too_widely() {
    let disagree = |concentration, angles: &[f64]| {
        let mut summary = Summary::<Distribution>::of_bearings(concentration).unwrap();
        summary.add_columns(&[angles], None).unwrap();
        summary.diagnostics().unwrap().disagree
    };
    // At this concentration the sd is 0.01, and two estimates differ at 5% beyond 0.0277.
    assert!(!disagree(Some(1e4), &[0.0, 0.027]) && disagree(Some(1e4), &[0.0, 0.028]));
    assert!(!disagree(None, &[0.1, 0.2]) && disagree(None, &[0.0, 2.0, 4.0]));
}

#[test]
fn a_vast_variance_on_an_unused_axis_leaves_the_fusion() {
    let rows = [
        track([1.0, 0.0], [4.0, 0.0, 1.7e308]),
        track([3.0, 0.0], [4.0, 0.0, 1.7e308]),
        track([0.0, 5.0], [1.7e308, 0.0, 1.0]),
    ];
    let kept = Rows::of(&rows).unwrap();
    assert_all_near(
        &kept.summary().fusion().unwrap().parameters(),
        &[2.0, 5.0, 2.0, 0.0, 1.0],
        1e-14,
    );
    // Half the weight goes to each axis, whichever row sees it.
    let weights = kept.optimal_weights(mutua_learning::Criterion::Determinant).unwrap();
    assert_all_near(&weights, &[0.25, 0.25, 0.5], 1e-6);
    let blind = [1.0, 2.0].map(|variance| track([variance, 0.0], [variance, 0.0, f64::MAX]));
    let fused =
        Rows::of(&blind).unwrap().covariance_intersection(mutua_learning::Criterion::Determinant);
    assert_all_near(&fused.unwrap().parameters()[..3], &[1.0, 0.0, 1.0], 1e-9);
    let population = learned(kept.summary()).population;
    assert!(population.status == Status::Improper && population.reason.unwrap().contains("64-bit"));
    assert_near(kept.sources().unwrap().get(0).unwrap().residual, 0.5_f64.sqrt(), 1e-13);
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn diagonal_normals_are_independent_estimates(x in normal_rows(0.0, 7..8), y in normal_rows(1e6, 7..8)) {
        let both = |(x, y): (&Distribution, &Distribution)| {
            let (x, y) = (x.parameters(), y.parameters());
            Distribution::from(DiagonalNormal::new(&[x[0], y[0]], &[x[1], y[1]]).unwrap())
        };
        let rows: Vec<_> = x.iter().zip(&y).map(both).collect();
        let summaries = [&rows, &x, &y].map(|rows| Summary::of(rows).unwrap());
        let [joint, x, y] = summaries.each_ref().map(learned);
        for side in mutua_learning::Side::ALL {
            let [joint, x, y] = [&joint, &x, &y].map(|learned| learned.side(side));
            assert_near(joint.ln_evidence.unwrap(), x.ln_evidence.unwrap() + y.ln_evidence.unwrap(), 1e-11);
            assert_all_near(&marginal(joint, "sd_2").interval.unwrap(), &marginal(y, "sd").interval.unwrap(), 1e-11);
            assert_all_near(&marginal(joint, "mean_1").interval.unwrap(), &marginal(x, "mean").interval.unwrap(), 1e-11);
        }
        let predicted = |at: usize, point: &[f64]| summaries[at].ln_predictive(point, &Options::default()).unwrap().value;
        assert_near(predicted(0, &[1.0, 1e6]), predicted(1, &[1.0]) + predicted(2, &[1e6]), 1e-9);
    }
}
