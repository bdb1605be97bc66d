//! The saved form of a summary.

use serde_json::{Value, json};

use super::*;

/// One summary of each kind, as version 1 wrote them. These lines must never be edited.
const VERSION_1: &str = include_str!("summaries_version_1.jsonl");

fn one_of_each_kind() -> Vec<Summary<Distribution>> {
    let mut bearings = Summary::of_bearings(None).unwrap();
    bearings.add_columns(&[[0.25, 0.5, 1.5]], None).unwrap();
    let mut tracks = Summary::new(&track([0.0; 2], [1.0, 0.0, 1.0])).with_angles(&[1]).unwrap();
    tracks
        .add_columns(&[[1.0, 2.0], [3.0, -3.0], [1.0, 2.0], [0.25, 0.0], [0.5, 0.25]], None)
        .unwrap();
    let others = [
        vec![normal(1e9 + 0.5, 0.25), normal(1e9 + 2.0, 0.75), normal(1e9, 1.0)],
        vec![label(&[1.0, 2.0, 5.0]), label(&[3.0, 1.0, 0.0])],
        parsed(&["gamma(2, 3)", "gamma(4, 1)"]),
        parsed(&["cauchy(0, 1)", "cauchy(1, 2)"]),
    ];
    others.iter().map(|rows| weighted(rows, 1.5)).chain([tracks, bearings]).collect()
}

fn load(text: &str) -> Result<Summary<Distribution>, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}

#[test]
fn version_1_opens_and_lacks_only_the_digest() {
    fn keys(value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                let old = fields.iter().filter(|(key, _)| *key != "digest");
                old.map(|(key, value)| json!([key, keys(value)])).collect()
            }
            Value::Array(entries) => entries.iter().map(keys).collect(),
            _ => Value::Null,
        }
    }
    assert_eq!(VERSION_1.lines().count(), one_of_each_kind().len());
    for (line, fresh) in VERSION_1.lines().zip(one_of_each_kind()) {
        let (loaded, at) = (load(line).unwrap(), fresh.population_mode().unwrap().unwrap());
        assert_eq!((loaded.rows(), loaded.weight()), (fresh.rows(), fresh.weight()));
        assert_near(
            loaded.ln_population(&at).unwrap().value,
            fresh.ln_population(&at).unwrap().value,
            1e-12,
        );
        let at = fresh.consensus_mode().unwrap().unwrap();
        assert_near(
            loaded.ln_consensus(&at).unwrap().value,
            fresh.ln_consensus(&at).unwrap().value,
            1e-12,
        );
        assert_eq!(
            keys(&serde_json::to_value(&fresh).unwrap()),
            keys(&serde_json::from_str(line).unwrap())
        );
    }
}

#[test]
fn rows_from_version_1_have_no_random_effects_even_when_merged_and_saved_again() {
    let (mut merged, settings) = (one_of_each_kind().remove(0), Default::default());
    assert!(merged.random_effects(&settings).is_ok());
    merged.merge(&load(VERSION_1.lines().next().unwrap()).unwrap()).unwrap();
    let again = load(&serde_json::to_string(&merged).unwrap()).unwrap();
    assert!(again.random_effects(&settings).err().unwrap().to_string().contains("version 1"));
}

#[test]
fn a_damaged_digest_is_refused_or_gives_no_nan() {
    let rows: Vec<_> =
        (0..300).map(|row| normal(f64::from(row % 7), f64::from(1 + row % 2))).collect();
    let mut summary = weighted(&rows, 1.0);
    summary.add(&normal(2.0, 0.5), 1.0).unwrap();
    let saved = serde_json::to_value(&summary).unwrap();
    for path in
        ["origin", "rows/0/0", "rows/0/1", "rows/0/2", "bins/0/0", "bins/0/1/0/1", "bins/1/1/2/0"]
    {
        for number in [json!(0), json!(-1), json!(1e300)] {
            let mut damaged = saved.clone();
            *damaged.pointer_mut(&format!("/sums/estimates/digest/{path}")).unwrap() = number;
            let Ok(summary) = load(&damaged.to_string()) else { continue };
            let found = summary.random_effects(&Default::default()).and_then(|fit| fit.synthesis());
            assert!(!format!("{:?}", found.ok()).contains("NaN"), "{path}");
        }
    }
}

#[test]
fn saving_loses_no_bit() {
    for summary in one_of_each_kind() {
        let text = serde_json::to_string(&summary).unwrap();
        assert_eq!(serde_json::to_string(&load(&text).unwrap()).unwrap(), text);
    }
}

#[test]
fn a_truncated_foreign_mismatched_or_newer_summary_is_refused_with_the_reason() {
    let line = VERSION_1.lines().next().unwrap();
    let edited = |path: &str, value: Value| {
        let mut saved: Value = serde_json::from_str(line).unwrap();
        *saved.pointer_mut(path).unwrap() = value;
        saved.to_string()
    };
    for (text, reason) in [
        (line[..line.len() / 2].to_owned(), "EOF"),
        (json!({"family": "normal", "rows": 13}).to_string(), "not a mutua summary"),
        ("3".to_owned(), "a mutua summary"),
        (r#"{"format": "mutua-summary", "version": 3, "sums": 0}"#.to_owned(), "newer"),
        (edited("/like", json!({"family": "poisson", "rate": 1})), "damaged"),
        (edited("/weight", json!([99, 0])), "damaged"),
        (edited("/sums/estimates/within", json!([-1, 0])), "damaged"),
    ] {
        let message = load(&text).unwrap_err();
        assert!(message.contains(reason), "{message}");
    }
}

/// Whatever number is changed, the summary is refused or answers without a panic or a NaN.
#[test]
fn no_damage_to_a_number_leads_to_a_nan() {
    for line in VERSION_1.lines().filter(|line| !line.contains("pooled") && !line.contains("kept"))
    {
        let starts = line.match_indices(['[', ':']).map(|(at, _)| at + 1);
        for start in
            starts.filter(|&at| line[at..].starts_with(|c: char| c.is_ascii_digit() || c == '-'))
        {
            let end = start + line[start..].find([',', ']', '}']).unwrap();
            for number in ["0", "-1", "1e300"] {
                let Ok(summary) = load(&format!("{}{number}{}", &line[..start], &line[end..]))
                else {
                    continue;
                };
                let answers = format!(
                    "{:?}",
                    (summary.learn(&Options::default()).ok(), summary.diagnostics().ok())
                );
                assert!(
                    !answers.contains("(NaN") && !answers.contains(": NaN"),
                    "{number} at {}: {answers}",
                    &line[..end]
                );
            }
        }
    }
}
