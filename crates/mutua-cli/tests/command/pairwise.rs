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

/// A file in a folder that lasts as long as the first of the two.
fn file(name: &str, content: &[u8]) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    (folder, path.display().to_string())
}

#[test]
fn row_by_row_has_one_axis_and_a_single_row_serves_for_all() {
    let (folder, other) = file("other.csv", b"mean,sd\n2,1\n0,1\n1,1\n");
    let found = answer(&[&other, "--rowwise"], TABLE);
    assert_eq!((&found["values"], &found["errors"][2]), (&json!([2.0, 4.5, 0.0]), &json!(0.0)));
    let output = folder.path().join("out.npy").display().to_string();
    answer(&[&other, "--rowwise", "--output", &output], "mean,sd\n0,1\n");
    let array = npyz::NpyFile::new(fs::File::open(&output).unwrap()).unwrap();
    assert_eq!(array.shape(), [3]);
    assert_eq!(array.into_vec::<f64>().unwrap(), [2.0, 0.0, 0.5]);

    let distances = answer(&[&other, "--rowwise", "--kind", "fisher_rao"], "mean,sd\n2,4\n");
    assert!((distances["values"][0].as_f64().unwrap() - 2_f64.sqrt() * 4_f64.ln()).abs() < 1e-12);
    let (code, _, errors) = pairwise(&[&other, "--rowwise"], "mean,sd\n0,1\n1,1\n");
    assert!(code == 2 && errors.contains("not 2 and 3"), "{errors}");
}

#[test]
fn classes_are_matched_by_name() {
    let (_folder, other) = file("other.csv", b"dog,cat\n0.25,0.75\n");
    let arguments = [&other, "--family", "categorical"];
    assert_eq!(answer(&arguments, "cat,dog\n0.75,0.25\n")["values"], json!([[0.0]]));
    let (code, _, errors) = pairwise(&arguments, "cat,fox\n0.75,0.25\n");
    assert!(code == 2 && errors.contains("`cat`"), "{errors}");
}

#[test]
fn an_arrays_neighbours_are_numbered_from_zero() {
    use npyz::WriterBuilder;
    let mut bytes = Vec::new();
    let options = npyz::WriteOptions::new().default_dtype().shape(&[3, 4]).writer(&mut bytes);
    let mut writer = options.begin_nd().unwrap();
    writer.extend([0.0, 0.0, 1.0, 1.0, 9.0, 9.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0_f64]).unwrap();
    writer.finish().unwrap();
    let (_folder, array) = file("codes.npy", &bytes);
    let options = "--family diagonal_normal --nearest 1 --exclude-self --output -".split(' ');
    let arguments: Vec<&str> = ["pairwise", &array].into_iter().chain(options).collect();
    let (_, output, errors) = parts(run_with(&arguments, ""));
    assert_eq!(
        output, "label,rank,neighbour,value\n0,1,2,0.5\n1,1,2,72.5\n2,1,0,0.5\n",
        "{errors}"
    );
}
