//! Grouping, merging and the tables of a report, whatever the kind of row.

use mutua_study::{Cells, Columns, Failure, Model, Needs, Options, Sheet, Study};
use serde_json::Value;

const SITES: [&str; 5] = ["b", "a", "b", "c", "a"];
const MEANS: [f64; 5] = [1.0, 10.0, 3.0, 7.0, 20.0];
const SDS: [f64; 5] = [1.0, 1.0, 1.0, 2.0, 3.0];
/// By precision: (1 + 3)/2, (10 + 20/9)/(1 + 1/9), and the one row.
const POOLED: [f64; 3] = [2.0, 11.0, 7.0];

fn by_site() -> Options {
    Options { by: Some("site".into()), model: Some(Model::Common), ..Options::default() }
}

fn read(rows: std::ops::Range<usize>, sds: &[f64], options: &Options) -> Study {
    let table = Columns::new().texts("site", SITES[rows.clone()].iter().copied());
    Study::read(&table.numbers("mean", &MEANS[rows.clone()]).numbers("se", &sds[rows]), options)
        .unwrap()
}

fn numbers(sheet: &Sheet, name: &str) -> Vec<f64> {
    let Some(Cells::Numbers(numbers)) = sheet.column(name) else {
        panic!("no numbers called {name}")
    };
    numbers.clone()
}

fn texts(sheet: &Sheet, name: &str) -> Vec<String> {
    let Some(Cells::Texts(texts)) = sheet.column(name) else { panic!("no texts called {name}") };
    texts.iter().map(String::from).collect()
}

#[track_caller]
fn assert_pooled(study: &Study, options: &Options) {
    let table = study.report(options).unwrap().table().unwrap();
    assert_eq!(texts(&table, "group"), ["b", "a", "c"]);
    assert_eq!(numbers(&table, "rows"), [2.0, 2.0, 1.0]);
    assert!(
        numbers(&table, "estimate")
            .iter()
            .zip(POOLED)
            .all(|(found, right)| (found - right).abs() < 1e-14)
    );
}

#[test]
fn scattered_groups_come_in_order_whether_or_not_rows_are_kept() {
    for no_diagnostics in [false, true] {
        let options = Options { no_diagnostics, ..by_site() };
        assert_pooled(&read(0..5, &SDS, &options), &options);
    }
}

#[test]
fn a_row_keeps_its_number_in_the_table_when_its_group_is_gathered() {
    let (options, study) = (by_site(), read(0..5, &SDS, &by_site()));
    let sources = study.report(&options).unwrap().sources().unwrap();
    assert_eq!(texts(&sources, "group"), ["b", "b", "a", "a", "c"]);
    let numbers: Vec<usize> =
        texts(&sources, "label").iter().map(|label| label.parse().unwrap()).collect();
    assert_eq!(Vec::from_iter(numbers.iter().map(|number| number - numbers[0])), [0, 2, 1, 4, 3]);
}

#[test]
fn saved_shards_merge_to_the_whole() {
    let options = by_site();
    let through_text = |study: Study| {
        let mut text = Vec::new();
        study.save(&mut text).unwrap();
        Study::load(&text).unwrap()
    };
    let mut study = through_text(read(0..2, &SDS, &options));
    assert_eq!(study.needs(&options), Needs::Summaries);
    study.merge(&read(2..5, &SDS, &options)).unwrap();
    assert_pooled(&through_text(study), &options);
}

#[test]
fn a_bad_row_fails_its_own_group_and_the_check_and_cannot_be_saved() {
    let (options, study) = (by_site(), read(0..5, &[1.0, -1.0, 1.0, 2.0, 3.0], &by_site()));
    let report = study.report(&options).unwrap();
    let table = report.table().unwrap();
    let (estimates, failures) = (numbers(&table, "estimate"), texts(&table, "failure"));
    assert!(estimates[0] == 2.0 && estimates[1].is_nan() && estimates[2] == 7.0);
    assert!(failures[0].is_empty() && failures[1].contains("-1"), "{failures:?}");
    assert!(
        matches!(report.check(), Err(Failure::NoAnswer(cause)) if cause.contains("1 of the groups"))
    );

    let json: Value = serde_json::from_str(&report.json().unwrap()).unwrap();
    assert_eq!(json["groups"][1]["failure"], *failures[1]);
    assert!(study.save(&mut Vec::new()).is_err());
}

#[test]
fn the_table_has_the_posteriors_only_when_all_are_asked_for() {
    let study = read(0..5, &SDS, &by_site());
    let table = |all| study.report(&Options { all, ..by_site() }).unwrap().table().unwrap();
    assert!(table(false).column("population_mean_mode").is_none());
    // The population's mode has the plain mean of the rows.
    assert_eq!(numbers(&table(true), "population_mean_mode"), [2.0, 15.0, 7.0]);
}

#[test]
fn the_answer_for_any_family_is_the_median_of_the_population() {
    // With Jeffreys' prior the population of these rows is Gamma(1/2 + 2 + 5, rate 2). From SciPy's gamma.ppf.
    let options = Options {
        table: serde_json::from_str(r#"{"family": "poisson"}"#).unwrap(),
        ..Options::default()
    };
    let study = Study::read(&Columns::new().numbers("rate", &[2.0, 5.0]), &options).unwrap();
    let json: Value =
        serde_json::from_str(&study.report(&options).unwrap().json().unwrap()).unwrap();
    assert_eq!(json["answer"]["from"], "population");
    for (path, right) in
        [("estimate", 3.5847148777), ("interval/0", 1.5655344488), ("interval/1", 6.8720982159)]
    {
        assert!(
            (json["answer"].pointer(&format!("/{path}")).unwrap().as_f64().unwrap() - right).abs()
                < 1e-7
        );
    }
}

#[test]
fn options_that_do_not_suit_the_rows_are_refused() {
    let options: Options =
        serde_json::from_str(r#"{"family": "poisson", "tau_scale": 1}"#).unwrap();
    let study = Study::read(&Columns::new().numbers("rate", &[2.0, 5.0]), &options).unwrap();
    assert!(
        matches!(study.report(&options), Err(Failure::BadInput(cause)) if cause.contains("--tau-scale"))
    );
    assert!(serde_json::from_str::<Options>(r#"{"tau": 1}"#).is_err());
}
