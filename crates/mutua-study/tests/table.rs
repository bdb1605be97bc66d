//! What columns in memory become.

use mutua_learning::synthesis::{Measure, Shape};
use mutua_study::table::{self, Batch, Columns, Data, Moderator, Options, Reading, Request};
use serde_json::json;

fn numbers(columns: &[(&str, &[f64])]) -> Columns<'static> {
    columns.iter().fold(Columns::new(), |all, (name, numbers)| all.numbers(name, numbers.to_vec()))
}

fn read(columns: &Columns, options: serde_json::Value, by: Option<&str>) -> (Batch, Reading) {
    let options: Options = serde_json::from_value(options).unwrap();
    let request = Request { by, keeps_labels: true, ..Request::default() };
    let (mut batches, reading) = table::read_all(columns, &options, &request).unwrap();
    (batches.remove(0), reading)
}

#[track_caller]
fn assert_row(batch: &Batch, row: usize, expected: &[f64]) {
    let found = batch.members().unwrap().parameters(row);
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-15), "{found:?}");
}

#[test]
fn raw_counts_go_by_our_names_metafors_and_revmans() {
    let (events, others, totals) =
        ([[10.0, 0.0], [20.0, 0.0]], [[90.0, 5.0], [80.0, 5.0]], [100.0, 5.0]);
    let with_totals = |[a, n1, c, n2]: [&str; 4]| {
        numbers(&[(a, &events[0]), (n1, &totals), (c, &events[1]), (n2, &totals)])
    };
    for table in [
        with_totals(["events_1", "total_1", "events_2", "total_2"]),
        with_totals(["ai", "n1i", "ci", "n2i"]),
        with_totals(["Experimental cases", "Experimental N", "Control cases", "Control N"]),
        numbers(&[("ai", &events[0]), ("bi", &others[0]), ("ci", &events[1]), ("di", &others[1])]),
    ] {
        let (batch, reading) = read(&table, json!({"measure": "OR"}), None);
        // Woolf's variance is the sum of the reciprocals of the four counts.
        assert_row(&batch, 0, &[(4.0_f64 / 9.0).ln(), (0.15 + 1.0 / 90.0 + 1.0 / 80.0_f64).sqrt()]);
        assert_eq!(batch.shapes, [Shape::Table { events: [10.0, 20.0], totals: [100.0; 2] }]);
        assert_eq!(
            (batch.raw, reading.meaning.measure),
            (vec![10.0, 100.0, 20.0, 100.0], Some(Measure::OddsRatio))
        );
        assert_eq!(reading.notes, ["skipped 1 study with no events, or only events, on row 1"]);
    }
}

#[test]
fn an_estimate_may_have_degrees_of_freedom_or_unequal_errors() {
    let table =
        numbers(&[("mean", &[1.0; 3]), ("se", &[2.0; 3]), ("df", &[f64::INFINITY, 4.0, f64::NAN])]);
    assert_eq!(
        read(&table, json!({}), None).0.shapes,
        [Shape::Normal, Shape::StudentT { df: 4.0 }, Shape::Normal]
    );
    let (batch, _) =
        read(&numbers(&[("mean", &[1.0]), ("minus", &[-2.0]), ("plus", &[4.0])]), json!({}), None);
    assert_eq!(batch.shapes, [Shape::SplitNormal { minus: 2.0, plus: 4.0 }]);
    assert_row(&batch, 0, &[1.0, 3.0]);
}

#[test]
fn moderators_are_numbers_or_levels_and_follow_their_rows() {
    let table = numbers(&[("yi", &[1.0; 3]), ("vi", &[1.0; 3]), ("dose", &[5.0, f64::NAN, 7.0])])
        .texts("arm", ["a", "b", "c"]);
    let (batch, _) =
        read(&table, json!({"moderators": ["dose", "arm"], "skip_missing": true}), None);
    let [Moderator::Numbers(doses), Moderator::Levels(arms)] = &batch.moderators[..] else {
        panic!("{batch:?}")
    };
    assert!(*doses == [5.0, 7.0] && arms.iter().eq(["a", "c"]));
}

#[test]
fn a_column_for_each_annotator_is_their_votes() {
    let items = || Columns::new().numbers("item", &[7.0, 8.0]);
    let worded = |[a, b]: [&str; 2]| items().texts(a, ["0", "1"]).texts(b, ["1.0", ""]);
    for (table, options, names) in [
        (worded(["rater 1", "rater 2"]), json!({}), ["rater 1", "rater 2"]),
        (worded(["Ann", "Bo"]), json!({"annotators": ["Ann", "Bo"]}), ["Ann", "Bo"]),
        (
            items().numbers("Ann", &[0.0, 1.0]).numbers("Bo", &[1.0, f64::NAN]),
            json!({"classes": [0, 1]}),
            ["Ann", "Bo"],
        ),
        (
            items()
                .texts("Ann", ["cat", "dog"])
                .texts("Bo", ["dog", "NA"])
                .texts("gold", ["cat", "dog"]),
            json!({}),
            ["Ann", "Bo"],
        ),
    ] {
        let (batch, reading) = read(&table, options, None);
        assert!(matches!(&batch.data, Data::Votes(votes) if *votes == [0, 1, 1]), "{batch:?}");
        assert!(batch.groups.iter().eq(["7", "7", "8"]) && reading.by.as_deref() == Some("item"));
        assert!(batch.annotators.iter().eq([names[0], names[1], names[0]]));
    }
}

#[test]
fn smoothing_adds_to_the_counts_and_leaves_the_rows_alone() {
    let (batch, _) = read(
        &numbers(&[("a", &[3.0]), ("b", &[0.0])]),
        json!({"counts": true, "smooth": 0.5}),
        None,
    );
    assert_row(&batch, 0, &[1.0, 0.0]);
    assert_eq!(
        (&batch.totals[..], &batch.smoothed(0.5).unwrap().parameters(0)[..]),
        (&[3.0][..], &[0.875, 0.125][..])
    );
}

#[test]
fn bad_rows_of_any_family_keep_their_places() {
    let table = numbers(&[
        ("g", &[1.0, 2.0, 3.0, 4.0]),
        ("shape", &[-1.0, 2.0, 3.0, 4.0]),
        ("rate", &[1.0, 1.0, 0.0, 1.0]),
    ]);
    let (batch, _) = read(&table, json!({}), Some("g"));
    let bad: Vec<_> =
        batch.bad_rows.iter().map(|row| (row.group.as_str(), row.line, row.before)).collect();
    assert_eq!((bad, &batch.lines[..]), (vec![("1", 0, 0), ("3", 2, 1)], &[1, 3][..]));
    assert_row(&batch, 1, &[4.0, 1.0]);
}

#[test]
fn members_may_have_columns_beside_them() {
    let members = ["poisson(1)", "poisson(2)", "poisson(3)"].map(|text| text.parse().unwrap());
    let table = numbers(&[("weight", &[4.0, f64::NAN, 6.0])])
        .members(mutua_densities::Members::of(&members).unwrap());
    let (batch, _) = read(&table, json!({"skip_missing": true}), None);
    assert_eq!(batch.weights, [4.0, 6.0]);
    assert_row(&batch, 1, &[3.0]);
}
