//! The forms in which people hold their rows.

use std::f64::consts::{LN_2, PI};

use crate::support::*;

/// The normal quantiles at 0.975 and 0.95, from Abramowitz and Stegun's table 26.5.
const Z_95: f64 = 1.959_964;
const Z_90: f64 = 1.644_854;

#[test]
fn limits_give_the_standard_error_at_their_level() {
    let table = "Estimate,95% CI lower,95% CI upper\n5,3,7\n";
    assert_near(&learn(table, ""), SD, 2.0 / Z_95, 1e-6);
    assert_near(&learn("mean,lower,upper\n5,3,7\n", "--level 0.9"), SD, 2.0 / Z_90, 1e-6);
    assert_refused("mean,lower,upper\n8,3,7\n", "", &["line 2", "between its limits"]);
}

#[test]
fn ratios_are_pooled_as_logarithms_and_reported_as_ratios() {
    let answer = learn("or,lower,upper\n2,1,4\n8,4,16\n", "--log --column mean=or");
    assert_near(&answer, MEAN, 2.0 * LN_2, 1e-15);
    assert_near(&answer, "/ratios/consensus/ratio", 4.0, 1e-15);
    assert_near(&answer, "/ratios/consensus/interval/1", 4.0 * 0.5_f64.sqrt().exp2(), 1e-12);
    assert_near(&learn("yi,vi\n1,1\n", "--log"), "/ratios/consensus/ratio", 1_f64.exp(), 1e-15);
}

#[test]
fn sds_and_correlations_are_a_covariance() {
    let covariances = learn("mean_1,mean_2,cov_1_1,cov_2_1,cov_2_2\n0,1,4,3,9\n2,0,1,-1,16\n", "");
    assert_same_posteriors(
        &learn("mean_1,mean_2,sd_1,sd_2,cor_1_2\n0,1,2,3,0.5\n2,0,1,4,-0.25\n", ""),
        &covariances,
    );
    assert_refused(
        "mean_0,mean_1,cov_0_0,cov_0_1,cov_1_1\n0,0,1,0,1\n",
        "--family multivariate_normal",
        &["numbered from 1"],
    );
}

#[test]
fn logits_keep_a_class_whose_probability_underflows() {
    let answer = learn("a,b,c\n0,-2000,-inf\n-2000,0,1\n", "--logits");
    assert_near(&answer, "/consensus/mode/probabilities/0", 0.5, 1e-12);
    assert_eq!(
        answer["diagnostics"]["vetoes"],
        serde_json::json!([{"class": "c", "rows": 1, "first_labels": ["1"]}])
    );
}

#[test]
fn smoothing_adds_a_pseudo_count_to_every_class() {
    assert_near(
        &learn("a,b\n3,0\n", "--counts --smooth 0.5"),
        "/consensus/mode/probabilities/1",
        0.125,
        1e-14,
    );
}

#[test]
fn votes_in_long_form_are_pooled_for_each_item() {
    let answer = learn(sample("annotations.csv"), "--by item");
    let second = &answer["groups"][1];
    assert_eq!(
        (&second["group"], &second["classes"]),
        (&"photo 2".into(), &serde_json::json!(["cat", "dog", "fox"]))
    );
    // The posterior is Dirichlet(⅓, 2⅓, 1⅓).
    assert_near(second, "/population/parameters/probabilities_2/mean", 7.0 / 12.0, 1e-15);
    let composed_and_not = "item,annotator,label\ncaf\u{e9},1,0\ncafe\u{301},2,1\n";
    assert_eq!(learn(composed_and_not, "--by item")["groups"][0]["rows"], 2);
}

#[test]
fn angles_fuse_across_a_full_turn() {
    let tracks = "mean_1,mean_2,cov_1_1,cov_1_2,cov_2_2\n5,178,1,0,4\n7,-176,1,0,4\n";
    let answer = learn(tracks, "--wrap 2 --unit degrees");
    assert_near(&answer, "/consensus/mode/mean/1", -179.0 * PI / 180.0, 1e-14);
    assert_near(&answer, "/consensus/mode/covariance/1/1", (PI / 90.0).powi(2), 1e-14);
    assert_near(&learn("angle\n350°\n30°\n", "--unit degrees"), MEAN, PI / 18.0, 1e-14);
}

#[test]
fn a_ratio_beyond_the_range_of_numbers_is_never_called_infinite() {
    let table = "yi,vi\n700,100\n";
    assert_fails(run("learn - --log --json", table), 1, &["ratio", "64-bit"]);
    let text = String::from_utf8(run("learn - --log", table).stdout).unwrap();
    assert!(text.contains("exp(720)") && !text.contains("inf"), "{text}");
}

#[test]
fn json_lines_may_stand_in_a_code_fence() {
    let line = r#"{"family":"normal","mean":3,"sd":2}"#;
    assert_near(
        &learn(format!("```json\n// Two rows.\n{line}\n{line}\n```\n"), ""),
        SD,
        2_f64.sqrt(),
        1e-15,
    );
}
