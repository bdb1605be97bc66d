//! Many groups at once give what each gives alone.

use std::ops::Range;

use mutua_densities::Members;
use mutua_learning::groups::{self, Groups};
use mutua_learning::{Learning, Rows, Side};

use super::*;

/// Groups of one to five rows in turn.
fn cut(rows: usize) -> (Vec<usize>, Vec<Range<usize>>) {
    let mut groups: Vec<Range<usize>> = Vec::new();
    while let Some(start) =
        Some(groups.last().map_or(0, |last| last.end)).filter(|&start| start < rows)
    {
        groups.push(start..rows.min(start + 1 + groups.len() % 5));
    }
    (groups.iter().map(|group| group.end).collect(), groups)
}

fn population(summary: &Summary<Distribution>) -> Posterior<Distribution> {
    Learning::from(summary).side(Side::Population, &Options::default()).unwrap()
}

proptest! {
    #![proptest_config(seeded(2))]

    /// There are enough groups for the intervals to come from tables.
    #[test]
    fn groups_of_counts_have_the_population_and_the_verdict_of_each(rows in label_rows(11, 800..801)) {
        let (members, (ends, groups)) = (Members::of(&rows).unwrap(), cut(rows.len()));
        let totals: Vec<f64> = (0..rows.len()).map(|row| (1 + row % 40) as f64).collect();
        let all = Groups::new(&members, None, &ends).unwrap().with_totals(Some(&totals));
        let found = all.labels(200..240, &Options::default()).unwrap();
        for (at, group) in groups[200..240].iter().enumerate() {
            let mut summary = Summary::new(&rows[0]);
            summary.add_counts(&members.slice(group.clone()), None, Some(&totals[group.clone()])).unwrap();
            let (answer, alone, verdict) = (found.answers[at].clone().unwrap(), population(&summary), summary.diagnostics().unwrap());
            assert_all_near(found.numbers(at), &mode_of(&alone), 1e-14);
            assert_all_near(&answer.interval, &alone.parameters[answer.class].interval.unwrap(), 1e-10);
            assert_within(answer.mutual_information, verdict.mutual_information.unwrap(), 1e-14);
            assert_within(answer.g_test.map_or(2.0, |test| test.p_value), verdict.g_test.map_or(2.0, |test| test.p_value), 1e-11);
            prop_assert_eq!(answer.disagree, verdict.disagree);
        }
    }

    #[test]
    fn groups_of_tracks_have_the_fusion_and_the_outliers_of_each(rows in track_rows(1e8, 70..71)) {
        let (members, (ends, groups)) = (Members::of(&rows).unwrap(), cut(rows.len()));
        let weights: Vec<f64> = (0..rows.len()).map(|row| 0.7 + 0.3 * (row % 3) as f64).collect();
        let found = Groups::new(&members, Some(&weights), &ends).unwrap().tracks(0..ends.len()).unwrap();
        for (at, group) in groups.into_iter().enumerate() {
            let alone = Rows::of(&rows[group.clone()]).unwrap().reweighted(&weights[group]).unwrap();
            let (answer, sources) = (found.answers[at].clone().unwrap(), alone.sources().unwrap());
            let (fused, rest) = (alone.summary().fusion().unwrap(), sources.summary_without_outliers().unwrap().fusion().unwrap());
            let expected = [&fused.parameters()[..], &rest.parameters()[..2]].concat();
            found.numbers(at).iter().zip(expected).for_each(|(&found, expected)| assert_within(found, expected, 1e-7));
            let test = alone.diagnostics(0.95).unwrap().heterogeneity;
            assert_within(answer.heterogeneity.map_or(0.0, |test| test.q), test.map_or(0.0, |test| test.q), 1e-9);
            prop_assert_eq!(&answer.outliers[..], sources.outliers());
        }
    }
}

#[test]
fn unanimous_votes_lie_inside_their_interval() {
    let found =
        groups::votes(&[1, 1, 1, 0, 2], 3, None, &[3, 5], 0..2, &Options::default()).unwrap();
    let [unanimous, split] = [0, 1].map(|group| found.answers[group].clone().unwrap());
    assert_eq!(
        (unanimous.class, unanimous.estimate, unanimous.interval[1], unanimous.disagree),
        (1, 1.0, 1.0, false)
    );
    assert_eq!((found.numbers(1), split.disagree), (&[0.5, 0.0, 0.5][..], true));
    assert!(groups::votes(&[0, 0], 1, None, &[2, 1], 0..2, &Options::default()).is_err());
}

/// The interval is that of SciPy's `vonmises`, at the concentration `2 cos(0.2) · 3 I₁(3)/I₀(3)`.
#[test]
fn bearings_and_wrapped_tracks_fuse_across_half_a_turn() {
    let angles = [std::f64::consts::PI - 0.1, 0.3 - std::f64::consts::PI];
    let found =
        groups::bearings(&angles, Some(3.0), None, &[2], 0..1, &Options::default()).unwrap();
    let (answer, mean) = (found.answers[0].clone().unwrap(), 0.1 - std::f64::consts::PI);
    assert_near(answer.estimate.unwrap(), mean, 1e-14);
    assert_near(answer.interval.unwrap()[1] - mean, 0.967171198832067, 1e-9);
    let members =
        Members::from_vec(angles.map(|angle| track([0.0, angle], [1.0, 0.0, 1.0])).into()).unwrap();
    let fused = Groups::new(&members, None, &[2]).unwrap().with_angles(&[1]).tracks(0..1).unwrap();
    assert_near(fused.numbers(0)[1], mean, 1e-14);
}

#[test]
fn a_sensor_that_fails_is_named_with_its_steps_and_its_neighbours_are_not_blamed() {
    let noise = Normal::new(0.0, 1.0).unwrap().sample(4 * 3000, 9).unwrap();
    // The second has a bias, the third overstates its error, and the fourth fails for half the steps.
    let row = |(at, noise): (usize, &f64)| match at % 4 {
        0 => normal(*noise, 1.0),
        1 => normal(0.2 + noise, 1.0),
        2 => normal(*noise, 2.0),
        _ => normal(noise + if (1000..2500).contains(&(at / 4)) { 30.0 } else { 0.0 }, 1.0),
    };
    let members = Members::from_vec(noise.iter().enumerate().map(row).collect()).unwrap();
    let ends: Vec<usize> = (1..=3000).map(|step| 4 * step).collect();
    let sources: Vec<u32> = (0..12_000).map(|row| row % 4).collect();
    let found = Groups::new(&members, None, &ends).unwrap().reliability(&sources).unwrap();
    assert!(found[..3].iter().all(|sensor| sensor.failures.is_empty() && sensor.stands_out < 100));
    let [failure] = &found[3].failures[..] else { panic!("{:?}", found[3]) };
    assert!(failure.start.abs_diff(1000) <= 5 && failure.end.abs_diff(2500) <= 5);
    let expected = [(-0.1, 1.0), (0.2, 1.0), (-0.1, 0.5), (15.0, 451_f64.sqrt())];
    for (sensor, (bias, ratio)) in found.iter().zip(expected) {
        let own = sensor.coordinates[0].unwrap();
        assert_within(own.bias, bias, 0.1);
        assert_near(own.error_ratio, ratio, 0.08);
    }
}
