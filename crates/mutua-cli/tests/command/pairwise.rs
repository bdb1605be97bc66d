//! `mutua pairwise`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{parts, run_with};

/// With equal sds, KL is half the squared gap between the means.
const TABLE: &str = "label,mean,sd\na,0,1\n=1+1,3,1\n\"c, d\",1,1\n";

fn pairwise(arguments: &[&str], input: &str) -> (i32, String, String) {
    parts(run_with(&[&["pairwise", "-"], arguments].concat(), input))
}

fn answer(arguments: &[&str], input: &str) -> Value {
    let (code, output, errors) = pairwise(&[arguments, &["--json"]].concat(), input);
    assert_eq!(code, 0, "{errors}");
    serde_json::from_str(&output).unwrap()
}

#[test]
fn json_has_the_labels_and_every_entry() {
    let found = answer(&[], TABLE);
    assert_eq!(found["rows"], json!(["a", "=1+1", "c, d"]));
    assert_eq!(found["values"], json!([[0.0, 4.5, 0.5], [4.5, 0.0, 2.0], [0.5, 2.0, 0.0]]));
    let votes = answer(&["--family", "categorical"], "cat,dog\n1,0\n0.5,0.5\n");
    assert_eq!(votes["values"][1][0], "inf");
}

#[test]
fn labels_stay_text_in_csv() {
    let (_, output, _) = pairwise(&["--output", "-"], TABLE);
    assert_eq!(output, "label,a,'=1+1,\"c, d\"\na,0,4.5,0.5\n'=1+1,4.5,0,2\n\"c, d\",0.5,2,0\n");
}

#[test]
fn npy_holds_the_matrix_against_another_file() {
    let folder = tempfile::tempdir().unwrap();
    let [other, output] =
        ["other.csv", "out.npy"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&other, "mean,sd\n2,1\n0,1\n").unwrap();
    assert_eq!(answer(&[&other, "--output", &output], TABLE)["shape"], json!([3, 2]));
    let array = npyz::NpyFile::new(fs::File::open(&output).unwrap()).unwrap();
    assert_eq!(array.shape(), [3, 2]);
    assert_eq!(array.into_vec::<f64>().unwrap(), [2.0, 0.0, 0.5, 4.5, 0.5, 0.5]);
    assert_eq!(pairwise(&[&other, "--output", &other], TABLE).0, 2);
}

#[test]
fn a_row_is_its_own_nearest_unless_it_is_excluded() {
    assert_eq!(answer(&["--nearest", "1"], TABLE)["nearest"][1][0]["index"], 1);
    let others = answer(&["--nearest", "1", "--exclude-self"], TABLE);
    assert_eq!(others["nearest"][1], json!([{"index": 2, "label": "c, d", "value": 2.0}]));
}

#[test]
fn the_fisher_rao_distance_is_a_kind() {
    let found = answer(&["--kind", "fisher_rao"], "mean,sd\n0,1\n0,4\n");
    let distance = found["values"][1][0].as_f64().unwrap();
    assert!((distance - 2_f64.sqrt() * 4_f64.ln()).abs() < 1e-12);
}

#[test]
fn a_matrix_past_the_limit_is_refused_with_the_way_out() {
    let (code, _, errors) = pairwise(&[], &format!("mean,sd\n{}", "0,1\n".repeat(32_769)));
    assert!(code == 2 && errors.contains("--nearest"), "{errors}");
}
