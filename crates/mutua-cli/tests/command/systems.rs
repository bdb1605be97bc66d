//! `mutua simulate` and `mutua realise`.

use crate::support::*;

#[test]
fn realised_distributions_have_the_divergences_asked_for() {
    let found = json(run_with(&["realise", "-", "--json"], ",a,b\na,0,0.25\nb,inf,0\n"));
    assert_eq!(found["distributions"][1]["label"], "b");
    let [p, q] = [0, 1].map(|row| {
        let entries = &found["distributions"][row]["ln_probabilities"];
        format!(r#"{{"family":"categorical","ln_probabilities":{entries}}}"#)
    });
    let kl =
        |p: &str, q: &str| json(run_with(&["divergence", p, q, "--json"], ""))["value"].clone();
    assert!((kl(&p, &q).as_f64().unwrap() - 0.25).abs() < 1e-12);
    assert_eq!(kl(&q, &p), "inf");
}

#[test]
fn realise_names_what_is_wrong() {
    assert_fails(
        run_with(&["realise", "-"], "0,0\n1.5,0\n"),
        1,
        &["points 1 and 2 are at zero divergence"],
    );
    assert_fails(run_with(&["realise", "-"], "0,1,2\n1,0,3\n"), 2, &["must be square"]);
}

#[test]
fn a_simulation_repeats_on_any_threads_and_saves_its_trace() {
    let folder = tempfile::tempdir().unwrap();
    let [trace, plot] =
        ["trace.csv", "plot.svg"].map(|name| folder.path().join(name).display().to_string());
    let simulate = |more: &[&str]| {
        json(run_with(&[&["simulate", "--rounds", "3", "--json"], more].concat(), ""))
    };
    let answer = simulate(&["--threads", "1", "--trace", &trace, "--plot", &plot]);
    assert_eq!(answer, simulate(&["--threads", "3"]));
    assert_ne!(answer["trace"], simulate(&["--seed", "1"])["trace"]);

    // The second agent's mode has the mean of its prior, worth five rounds, and of the first's actions.
    let mean = |round: usize, kind: &str, agent: usize| {
        answer["trace"][round][kind][agent]["mean"].as_f64().unwrap()
    };
    let total: f64 = (0..3).map(|round| mean(round, "actions", 0)).sum();
    assert!((mean(2, "modes", 1) - (10.0 + total) / 8.0).abs() < 1e-14);
    let trace = std::fs::read_to_string(trace).unwrap();
    assert!(
        trace.starts_with("round,first_action_mean,first_action_sd,") && trace.lines().count() == 4
    );
    assert!(std::fs::read_to_string(plot).unwrap().contains("KL between the modes"));
}

#[test]
fn simulate_names_what_is_wrong() {
    assert_fails(run_with(&["simulate", "normal(0, 1)", "gamma(2, 1)"], ""), 2, &["one family"]);
    assert_fails(run_with(&["simulate", "--weight", "0.5"], ""), 1, &["larger --weight"]);
}
