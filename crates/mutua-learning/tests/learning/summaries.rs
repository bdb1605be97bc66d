//! Streaming, merging, forgetting and removing.

use super::*;

fn columns(rows: &[Distribution]) -> Vec<Vec<f64>> {
    let column = |at: usize| rows.iter().map(|row| row.parameters()[at]).collect();
    (0..rows[0].parameters().len()).map(column).collect()
}

fn by_columns(rows: &[Distribution]) -> Summary<Distribution> {
    let mut summary = Summary::new(&rows[0]);
    summary.add_columns(&columns(rows), None).unwrap();
    summary
}

/// Both modes and both spreads, which determine the posteriors.
#[track_caller]
fn assert_same_sums(
    found: &Summary<Distribution>,
    expected: &Summary<Distribution>,
    relative: f64,
) {
    assert_near(found.weight(), expected.weight(), relative);
    for mode in [Summary::consensus_mode, Summary::population_mode] {
        let [found, expected] =
            [found, expected].map(|summary| mode(summary).unwrap().unwrap().parameters());
        found
            .iter()
            .zip(expected)
            .for_each(|(&a, b)| assert_within(a, b, relative * b.abs().max(1.0)));
    }
    let [found, expected] = [found, expected].map(|summary| summary.diagnostics().unwrap());
    assert_near(
        found.consensus_divergence.unwrap(),
        expected.consensus_divergence.unwrap(),
        relative,
    );
    assert_near(
        found.population_divergence.unwrap(),
        expected.population_divergence.unwrap(),
        relative,
    );
}

fn any_rows() -> impl Strategy<Value = Vec<Distribution>> {
    let gamma = (0.5..9.0, 0.5..9.0)
        .prop_map(|(shape, rate)| mutua_densities::Gamma::new(shape, rate).unwrap().into());
    prop_oneof![
        normal_rows(0.0, 6..40),
        normal_rows(1e9, 6..40),
        track_rows(0.0, 6..40),
        track_rows(1e9, 6..40),
        label_rows(5, 6..40),
        prop::collection::vec(gamma, 6..40),
    ]
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn order_and_grouping_of_rows_change_nothing(
        (rows, shuffled) in any_rows().prop_flat_map(|rows| (Just(rows.clone()), Just(rows).prop_shuffle())),
        shard in 1..12_usize,
    ) {
        let mut merged = Summary::new(&rows[0]);
        shuffled.chunks(shard).for_each(|rows| merged.merge(&by_columns(rows)).unwrap());
        prop_assert_eq!(merged.rows(), rows.len() as u64);
        assert_same_sums(&merged, &by_columns(&rows), 1e-12);
        assert_same_sums(&merged, &Summary::of(&rows).unwrap(), 1e-12);
    }

    #[test]
    fn a_weight_is_the_number_of_times_a_row_counts(rows in any_rows()) {
        let counts: Vec<f64> = (0..rows.len()).map(|index| (index % 3) as f64).collect();
        let mut summary = Summary::new(&rows[0]);
        summary.add_columns(&columns(&rows), Some(&counts)).unwrap();
        let repeated: Vec<_> = rows.iter().enumerate().flat_map(|(index, row)| vec![row.clone(); index % 3]).collect();
        assert_same_sums(&summary, &Summary::of(&repeated).unwrap(), 1e-12);
    }

    #[test]
    fn forgetting_gives_geometric_weights(rows in any_rows()) {
        let (mut stream, mut direct) = (Summary::new(&rows[0]), Summary::new(&rows[0]));
        for (index, row) in rows.iter().enumerate() {
            stream.forget(0.8).unwrap();
            stream.add(row, 1.0).unwrap();
            direct.add(row, 0.8_f64.powi((rows.len() - 1 - index) as i32)).unwrap();
        }
        assert_same_sums(&stream, &direct, 1e-12);
    }

    #[test]
    fn removing_a_row_undoes_adding_it(rows in any_rows()) {
        let mut summary = by_columns(&rows);
        rows[..2].iter().for_each(|row| summary.remove(row, 1.0).unwrap());
        assert_same_sums(&summary, &by_columns(&rows[2..]), 1e-10);
    }
}

#[test]
fn a_removal_that_would_leave_only_rounding_is_refused() {
    let rows = [normal(1.0, 1.0), normal(2.0, 1.0), normal(5.0, 1e-9)];
    let mut summary = Summary::of(&rows).unwrap();
    assert!(
        summary.remove(&rows[2], 1.0).is_err() && summary.remove(&normal(90.0, 1.0), 1.0).is_err()
    );
    assert_eq!(summary, Summary::of(&rows).unwrap());
}

#[test]
fn a_far_first_row_of_no_precision_costs_the_others_no_digits() {
    let rows = [normal(1e20, 1e30), normal(1.0, 1.0), normal(2.0, 1.0)];
    let tracks = [(1e20, 1e60), (1.0, 1.0), (2.0, 1.0)]
        .map(|(mean, variance)| track([mean, 0.0], [variance, 0.0, 1.0]));
    for rows in [rows, tracks] {
        for summary in [by_columns(&rows), Summary::of(&rows).unwrap()] {
            assert_near(summary.diagnostics().unwrap().heterogeneity.unwrap().q, 0.5, 1e-14);
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let column =
        |offset: f64| (0..100_000).map(|i| offset + f64::from(i).sin()).collect::<Vec<_>>();
    let (columns, labels) =
        ([column(1e9), column(1.5)], [label(&(1..20).map(f64::from).collect::<Vec<_>>())]);
    let with_threads = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut rows = mutua_learning::Rows::new(&Summary::new(&normal(0.0, 1.0)));
            rows.add_columns(columns.to_vec(), None).unwrap();
            (
                rows.summary().clone(),
                rows.diagnostics(0.95).unwrap(),
                learned(&weighted(&labels, 3.0)),
            )
        })
    };
    assert_eq!(with_threads(1), with_threads(3));
}

#[test]
fn a_bad_row_is_named_and_nothing_is_added() {
    let cases = [
        (normal(0.0, 1.0), 1, [0.0, -1.0, f64::NAN, f64::INFINITY]),
        (track([0.0, 0.0], [1.0, 0.0, 1.0]), 3, [1.0, -2.0, f64::NAN, f64::INFINITY]),
        (label(&[1.0, 1.0]), 0, [0.6, -0.5, f64::NAN, f64::INFINITY]),
    ];
    for (row, column, faults) in cases {
        for fault in faults {
            let (mut summary, mut columns) =
                (Summary::new(&row), columns(&vec![row.clone(); 3000]));
            columns[column][2500] = fault;
            let error = summary.add_columns(&columns, None).unwrap_err();
            assert!(error.is_bad_input() && error.to_string().starts_with("row 2501: "), "{error}");
            assert_eq!(summary, Summary::new(&row));
        }
    }
}

#[test]
fn rows_and_summaries_that_do_not_fit_are_refused() {
    let mut summary = Summary::of(&[label(&[1.0, 1.0])]).unwrap();
    assert!(summary.add(&label(&[1.0, 1.0, 1.0]), 1.0).is_err());
    assert!(summary.add(&label(&[1.0, 1.0]), -1.0).is_err());
    assert!(summary.add_columns(&[&[0.5, 0.5][..], &[0.5]], None).is_err());
    assert!(summary.merge(&Summary::new(&normal(0.0, 1.0))).is_err());
    assert!(summary.forget(1.5).is_err());
    assert!(summary.emptied().learn(&Options::default()).is_err());
    assert!(Summary::of(&parsed(&["binomial(3, 0.5)", "binomial(4, 0.5)"])).is_err());
    let bearings = |concentration| Summary::<Distribution>::of_bearings(concentration).unwrap();
    assert!(bearings(Some(2.0)).merge(&bearings(None)).is_err());
}

#[test]
fn weights_that_have_decayed_past_the_range_of_f64_do_no_harm() {
    let rows: Vec<_> =
        (0..3000).map(|i| track([f64::from(i).sin(), 1.0], [1.0, 0.2, 2.0])).collect();
    let weights: Vec<f64> = (0..3000).map(|i| if i < 2990 { 1e-320 } else { 1.0 }).collect();
    let mut summary = Summary::new(&rows[0]);
    summary.add_columns(&columns(&rows), Some(&weights)).unwrap();
    assert_same_sums(&summary, &by_columns(&rows[2990..]), 1e-12);
}

#[test]
fn a_mode_that_was_searched_for_follows_every_change_of_the_rows() {
    let row = |at: f64| Distribution::from(mutua_densities::Logistic::new(at, 1.0).unwrap());
    // The rows are symmetric about the location of their mode.
    let assert_centre = |summary: &Summary<Distribution>, centre: f64| {
        assert_within(summary.consensus_mode().unwrap().unwrap().parameters()[0], centre, 1e-6);
    };
    let mut summary = Summary::of(&[row(0.0), row(1.0)]).unwrap();
    assert_centre(&summary, 0.5);
    summary.add(&row(2.0), 1.0).unwrap();
    assert_centre(&summary, 1.0);
    summary.merge(&Summary::of(&[row(3.0)]).unwrap()).unwrap();
    assert_centre(&summary, 1.5);
    summary.add_columns(&[[4.0], [1.0]], None).unwrap();
    assert_centre(&summary, 2.0);
    summary.remove(&row(0.0), 1.0).unwrap();
    assert_centre(&summary, 2.5);
}
