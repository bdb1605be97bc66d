//! `mutua flow`, `mutua cusp` and `mutua verify`.

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};

pub(crate) fn output(arguments: &[&str]) -> String {
    let done = cargo_bin_cmd!("mutua").args(arguments).assert().success();
    String::from_utf8(done.get_output().stdout.clone()).unwrap()
}

pub(crate) fn answer(arguments: &[&str]) -> Value {
    serde_json::from_str(&output(&[arguments, &["--json"]].concat())).unwrap()
}

#[track_caller]
pub(crate) fn assert_refused(arguments: &[&str], code: i32, cause: &str) {
    let done = cargo_bin_cmd!("mutua").args(arguments).assert().code(code).stdout("");
    let message = String::from_utf8_lossy(&done.get_output().stderr).into_owned();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn flow_convolves_the_first_factor_and_multiplies_the_second() {
    // R = [[1, ½], [0, 1]], σ = (2, 1) and m = (4, −1), so M = (−1, 1) and S = (½, 1).
    let end = answer(&["flow", "multivariate_normal([4, 1], [[4, 2], [2, 2]])", "--copies", "4"]);
    assert_eq!(
        (&end["first"]["mean"], &end["second"]["mean"]),
        (&json!([16.0, 4.0]), &json!([-1.0, 0.5]))
    );
    assert_eq!(end["first"]["covariance"], json!([[16.0, 8.0], [8.0, 8.0]]));
    assert_eq!(end["second"]["covariance"], json!([[0.0625, 0.03125], [0.03125, 0.265625]]));

    let back = answer(&["flow", "normal(1, 2)", "--time", "-2e0"]);
    assert_eq!(back["copies"], (-1_f64).exp());
    assert_eq!((&back["first"]["mean"], &back["second"]["mean"]), (&back["copies"], &json!(-0.25)));
}

#[test]
fn flow_refuses_what_it_cannot_answer() {
    assert_refused(&["flow", "normal(0, 1)"], 2, "--time");
    assert_refused(
        &["flow", "normal(0, 1)", "--time", "1", "--copies", "2"],
        2,
        "cannot be used with",
    );
    assert_refused(&["flow", "normal(0, 1)", "--time", "nan"], 2, "`time`");
    assert_refused(&["flow", "normal(0, 1)", "--copies", "-1"], 2, "`copies`");
    assert_refused(&["flow", "beta(1, 1)", "--time", "1"], 2, "`beta`");
    assert_refused(&["flow", "normal(0, 1)", "--time", "1500"], 1, "too large");
    assert_refused(&["flow", "normal(1, 1e-170)", "--time", "0"], 1, "second factor");
}

#[test]
fn cusp_prints_integers_beyond_64_bits_exactly() {
    // The constant term is (1 · 3 · … · 23)² − 1.
    let constant = (1..24).step_by(2).product::<u128>().pow(2) - 1;
    assert!(
        output(&["cusp", "12", "--json"]).starts_with(&format!("{{\"polynomial\":[{constant},0,"))
    );
    assert!(output(&["cusp", "2"]).contains("θ^4 − 10θ^2 + 8 = 0"));
    let golden = answer(&["cusp", "1", "--polynomial", "-1,-1,1", "--unit", "[1, 1]"]);
    assert_eq!(golden["monodromies"], json!([[[1, 1], [1, 2]]]));

    assert_refused(&["cusp", "1000000"], 2, "the limit is 32");
    assert_refused(&["cusp", "2", "--polynomial", "-2,0,1", "--unit", "3,2"], 2, "degree 2");
    assert_refused(&["cusp", "1", "--polynomial", "-2,0,1", "--unit", "3,1.5"], 2, "`1.5`");
    assert_refused(&["cusp", "2", "--plot", "cusp.svg"], 2, "N = 1");
}

#[test]
fn both_plots_are_drawn() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("plot.svg");
    for (command, title) in
        [(&["flow", "normal(0, 1)", "--time", "0"][..], "Second factor"), (&["cusp", "1"], "Fibre")]
    {
        output(&[command, &["--plot", file.to_str().unwrap()]].concat());
        let drawing = std::fs::read_to_string(&file).unwrap();
        assert!(drawing.contains(title) && !drawing.contains("NaN"));
    }
}

#[test]
fn verify_prints_the_same_residuals_on_any_number_of_threads() {
    let run =
        |threads| answer(&["verify", "--dimension", "1", "--seed", "3", "--threads", threads]);
    let report = run("1");
    assert_eq!((&report["passed"], &report), (&json!(true), &run("3")));
    assert!(output(&["verify", "--dimension", "2"]).contains("G Theorem 1"));
    assert_refused(&["verify", "--dimension", "7"], 2, "the limit is 6");
}
