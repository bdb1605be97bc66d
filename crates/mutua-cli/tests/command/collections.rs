//! `cluster`, `reduce` and `mean`.

use serde_json::json;

use crate::support::{assert_bad_input, assert_near, json, parts, run, run_in};

const RATES: &str = "label,rate,weight\n=a,1,0.25\nb,40,0.25\nc,3,0.25\nd,60,0.25\n";

#[test]
fn clusters_are_written_in_forms_that_other_commands_read() {
    let folder = tempfile::tempdir().unwrap();
    let options =
        "--family poisson --clusters 2 --output rows.csv --centres centres.jsonl --plot plot.svg";
    let found = json(run_in(folder.path(), &format!("cluster - {options} --json"), RATES));
    assert_eq!(found["assignments"], json!([0, 1, 0, 1]));
    // Σ w λ ln(λ / centre), since the differences of the rates cancel within a cluster.
    let terms = [(1.0, 2.0), (3.0, 2.0), (40.0, 50.0), (60.0, 50.0_f64)];
    assert_near(
        &found,
        "/loss",
        terms.iter().map(|(own, centre)| 0.25 * own * (own / centre).ln()).sum(),
        1e-10,
    );
    let rows = std::fs::read_to_string(folder.path().join("rows.csv")).unwrap();
    assert!(rows.starts_with("label,cluster,kl\n'=a,0,0.3068"), "{rows}");
    assert_near(
        &json(run_in(folder.path(), "mean centres.jsonl --kind consensus --json", "")),
        "/mean/rate",
        10.0,
        1e-12,
    );
    assert!(std::fs::read_to_string(folder.path().join("plot.svg")).unwrap().contains("cluster 1"));
}

#[test]
fn one_component_has_the_moments_of_the_mixture() {
    let mixture =
        r#"{"family":"mixture","weights":[0.5,0.5],"components":["normal(-3, 4)","normal(3, 4)"]}"#;
    for rows in ["mean,sd\n-3,4\n3,4\n", mixture] {
        let found = json(run("reduce - --components 1 --json", rows));
        assert_near(&found, "/mixture/components/0/sd", 5.0, 1e-12);
        // From SciPy's quad.
        assert!(
            (found["kl"].as_f64().unwrap() - 0.00197272009447).abs()
                <= found["error"].as_f64().unwrap() + 1e-12
        );
    }
}

#[test]
fn each_kind_of_mean_minimises_its_own_loss() {
    for (kind, rate) in [("population", 5.0), ("consensus", 3.0), ("fisher_rao", 4.0)] {
        let found =
            json(run(&format!("mean - --family poisson --kind {kind} --json"), "rate\n1\n9\n"));
        assert_near(&found, "/mean/rate", rate, 1e-8);
    }
    assert!(
        parts(run("mean - --kind jeffreys", "mean,sd\n-3,4\n3,4\n")).1.contains("sd=4.47213595")
    );
}

#[test]
fn a_bad_count_or_mixed_families_are_refused() {
    assert_bad_input(
        run("cluster - --family poisson --clusters 5", RATES),
        &["5 clusters", "there are 4"],
    );
    assert_bad_input(run("reduce - --family poisson --components 0", RATES), &["at least 1"]);
    let mixed = "{\"family\":\"poisson\",\"rate\":1}\n{\"family\":\"geometric\",\"p\":0.5}\n";
    assert_bad_input(run("mean -", mixed), &["row 2", "one family"]);
}
