//! The answers of tracks.

use mutua_study::{Cells, Columns, Options, Study};
use serde_json::{Value, json};

/// Four sensors with unit variances, at each of 40 steps. The last is off by 20 from step 10 to 29.
fn study(steps: std::ops::Range<usize>, options: &Options) -> Study {
    let rows = 4 * steps.start..4 * steps.end;
    let names: Vec<String> = rows.clone().map(|row| (row / 4).to_string()).collect();
    let x = |row: usize| {
        [0.0, 0.3, 0.6, if (10..30).contains(&(row / 4)) { 20.3 } else { 0.3 }][row % 4]
    };
    let (x, ones, zeros): (Vec<f64>, _, _) =
        (rows.clone().map(x).collect(), vec![1.0; rows.len()], vec![0.0; rows.len()]);
    let table = Columns::new().texts("step", names.iter().map(String::as_str));
    let table =
        table.texts("label", rows.map(|row| ["radar", "lidar", "camera", "sonar"][row % 4]));
    let table = table.numbers("mean_1", &x).numbers("mean_2", &zeros);
    Study::read(
        &table.numbers("cov_1_1", &ones).numbers("cov_1_2", &zeros).numbers("cov_2_2", &ones),
        options,
    )
    .unwrap()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn the_faulty_sensor_is_named_with_the_answer_without_it_under_any_weights() {
    for (options, variance) in [(json!({}), 1.0 / 3.0), (json!({"weights": "optimal"}), 1.0)] {
        let options: Options = serde_json::from_value(options).unwrap();
        let study = study(10..11, &options);
        let report = study.report(&options).unwrap();
        let json: Value = serde_json::from_str(&report.json().unwrap()).unwrap();
        assert_near(&json["answer"]["estimate"][0], 5.3);
        assert_eq!(json["without_outliers"]["outliers"], json!(["sonar"]));
        assert_near(&json["without_outliers"]["estimate"][0], 0.3);
        assert_near(&json["without_outliers"]["covariance"][1][1], variance);
        assert!((0..4).all(|row| json["sources"][row]["stands_out"] == (row == 3)));
        assert!(report.text().unwrap().contains("Without sonar the other 3 agree"));
    }
}

#[test]
fn a_sensor_that_fails_is_named_with_its_steps() {
    let options = Options { by: Some("step".into()), ..Options::default() };
    let study = study(0..40, &options);
    let report = study.report(&options).unwrap();
    assert!(report.text().unwrap().contains("Failing: sonar, at step 10 to 29."));
    let (table, sensors) = (report.table().unwrap(), report.reliability().unwrap());
    let Some(Cells::Numbers(rest)) = table.column("without_outliers_mean_1") else {
        panic!("no means")
    };
    assert!(rest[9].is_nan() && (rest[10] - 0.3).abs() < 1e-12);
    assert!(
        matches!(sensors.column("stands_out"), Some(Cells::Numbers(counts)) if counts == &[0.0, 0.0, 0.0, 20.0])
    );
}
