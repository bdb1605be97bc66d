//! The answers of soft labels and votes.

use mutua_study::{Cells, Columns, Options, Study};
use serde_json::{Value, json};

fn report(table: &Columns, options: Value) -> (Value, mutua_study::Sheet, String) {
    let options: Options = serde_json::from_value(options).unwrap();
    let study = Study::read(table, &options).unwrap();
    let report = study.report(&options).unwrap();
    (
        serde_json::from_str(&report.json().unwrap()).unwrap(),
        report.table().unwrap(),
        report.text().unwrap(),
    )
}

#[test]
fn every_printed_estimate_of_unanimous_votes_is_inside_its_interval() {
    let table = Columns::new()
        .texts("annotator", ["a", "b", "c", "d", "e", "f"])
        .texts("label", ["cat"; 6]);
    let (json, _, text) = report(&table, json!({"classes": ["cat", "dog", "fox"]}));
    assert_eq!(
        (&json["answer"]["class"], &json["answer"]["interval"][1]),
        (&json!("cat"), &json!(1.0))
    );
    assert!(text.starts_with("The leading class is cat, with 100%"), "{text}");
    for class in 0..3 {
        let marginal = &json["population"]["parameters"][format!("probabilities_{}", class + 1)];
        let [low, high] = [0, 1].map(|end| marginal["interval"][end].as_f64().unwrap());
        for estimate in [&json["population"]["mode"]["probabilities"][class], &marginal["mean"]] {
            assert!((low..=high).contains(&estimate.as_f64().unwrap()), "{marginal}");
        }
    }
}

#[test]
fn neither_smoothing_nor_giving_up_the_rows_changes_the_table() {
    let table = Columns::new().texts("item", ["x", "x", "y", "y"]);
    let table =
        table.numbers("cat", &[100.0, 60.0, 3.0, 2.0]).numbers("dog", &[100.0, 140.0, 0.0, 1.0]);
    for more in [json!({}), json!({"smooth": 0.5}), json!({"no_diagnostics": true})] {
        let mut options = json!({"by": "item", "counts": true});
        options.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let (json, sheet, _) = report(&table, options);
        let Some(Cells::Numbers(estimates)) = sheet.column("estimate") else {
            panic!("no estimates")
        };
        assert!((estimates[0] - 0.6).abs() < 1e-15 && (estimates[1] - 5.0 / 6.0).abs() < 1e-15);
        // Large panels are told apart by a small difference, and small ones not by a larger.
        assert!(
            matches!(sheet.column("disagree"), Some(Cells::Truths(truths)) if truths == &[Some(true), Some(false)])
        );
        assert_eq!(json["groups"][0]["diagnostics"]["disagree"], true);
    }
}

#[test]
fn two_annotators_who_always_say_cat_do_not_outvote_those_who_look() {
    let items: Vec<String> = (0..200).map(|vote| (vote / 5).to_string()).collect();
    let labels = (0..200).map(|vote| match (vote / 5, vote % 5) {
        (_, 3..) | (1, 2) => "cat",
        (item, _) => ["cat", "dog"][item % 2],
    });
    let table =
        Columns::new().texts("item", items.iter().map(String::as_str)).texts("label", labels);
    let table = table.texts("annotator", (0..200).map(|vote| ["a", "b", "c", "d", "e"][vote % 5]));
    let (json, _, text) = report(&table, json!({"by": "item"}));
    let outvoted = &json["groups"][1];
    assert_eq!(
        (&outvoted["answer"]["from"], &outvoted["answer"]["class"]),
        (&json!("annotators"), &json!("dog"))
    );
    assert!(
        json["annotators"][0]["kappa"].as_f64().unwrap() > 0.6
            && json["annotators"][4]["kappa"].as_f64().unwrap() < 0.1
    );
    assert!(text.contains("reliability of their 5 annotators"), "{text}");
}
