//! What `learn` answers, and the options that change it.

use crate::support::*;

#[test]
fn the_bcg_trials_give_what_metafor_gives() {
    let answer = learn(sample("bcg.csv"), "--model common");
    // metafor's rma with method FE and REML, predict, weights, leave1out and rstudent.
    let expected = [
        (MEAN, -0.430285166),
        (SD, 0.0404987519),
        ("/diagnostics/q", 152.23301),
        ("/diagnostics/tau_squared", 0.31324326),
        ("/diagnostics/random_effects/mean", -0.714532343),
        ("/diagnostics/random_effects/sd", 0.179781517),
        ("/diagnostics/random_effects/prediction_interval/0", -1.86669222),
        ("/diagnostics/random_effects/knapp_hartung/sd", 0.180791744),
        ("/diagnostics/random_effects/knapp_hartung/p_value", 0.00192001510),
        ("/diagnostics/consensus_test/log10_p", -25.6404245),
        ("/answer/estimate", -0.430285166),
        ("/sources/7/share", 0.414013903),
        ("/sources/7/without/mean", -0.742737073),
        ("/sources/7/without/sd", 0.0529051541),
        ("/sources/7/residual", 9.17862725),
    ];
    for (path, value) in expected {
        assert_near(&answer, path, value, 1e-7);
    }
}

/// The posterior's figures are from brute-force integration, outside mutua.
#[test]
fn the_answer_is_the_random_effects_posterior_by_every_route() {
    for options in ["", "--no-diagnostics"] {
        let answer = learn(sample("bcg.csv"), options);
        assert_near(&answer, "/answer/interval/0", -1.11792927, 1e-7);
        assert_near(&answer, "/answer/prediction/1", 0.60793132, 1e-7);
    }
    let table = parts(run("learn docs/data/bcg.csv --output -", "")).1;
    assert!(
        table.contains("estimate,lower,upper,prediction_lower") && table.contains(",-1.117929"),
        "{table}"
    );
}

#[test]
fn one_row_or_optimal_weights_answer_with_the_consensus_and_say_why() {
    for (table, options) in [("mean,sd\n2,0.5\n", ""), (TRIALS, "--weights optimal")] {
        let answer = learn(table, options);
        assert!(answer["answer"]["from"] == "consensus" && answer["answer"]["reason"].is_string());
        assert_near(&answer, "/answer/interval/1", 2.0 + 0.5 * 1.959963985, 1e-9);
    }
}

#[test]
fn a_test_that_finds_nothing_does_not_read_as_agreement_beside_a_large_i_squared() {
    let text = parts(run("learn -", "mean,se\n0,1\n2.7,1\n")).1.replace("\n  ", " ");
    assert!(text.contains("may well not") && text.contains("I² = 73%"), "{text}");
}

#[test]
fn counts_that_leave_the_mean_unbounded_name_the_prior() {
    let table = "ai,n1i,ci,n2i\n0,50,3,50\n0,40,1,45\n";
    assert_fails(run("learn - --measure odds_ratio", table), 1, &["unbounded", "--prior"]);
    assert_eq!(
        learn(table, "--measure odds_ratio --prior normal(0,2)")["random_effects"]["tau_scale"],
        1.0
    );
}

#[test]
fn the_figures_show_every_study_and_keep_labels_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let rows =
        (0..60).map(|row| format!("<s{row}>,{},{},{}\n", 34 + row % 3, 1 + row % 4, row % 7));
    let table: String = ["label,mean,se,dose\n".into()].into_iter().chain(rows).collect();
    for (figure, words) in [("forest", "&lt;s59&gt;"), ("funnel", "Egger"), ("moderator", "dose")] {
        let options = format!("learn - --moderators dose --figure {figure} --plot plot.svg");
        assert_eq!(parts(run_in(folder.path(), &options, &table)).0, 0);
        let svg = std::fs::read_to_string(folder.path().join("plot.svg")).unwrap();
        assert!(svg.contains(words) && !svg.contains("NaN"), "{figure}");
    }
}

#[test]
fn a_prior_is_an_earlier_row() {
    assert_near(&learn("mean,sd\n4,1\n", "--prior normal(0,1) --prior-weight 3"), MEAN, 1.0, 1e-15);
    assert_refused(TRIALS, "--prior poisson(1)", &["--prior", "families"]);
}

#[test]
fn the_second_factor_can_have_its_own_rows() {
    let (both, second) =
        (learn(TRIALS, "--second docs/data/bcg.csv"), learn(sample("bcg.csv"), ""));
    assert_near(&both, MEAN, 8.875 / 5.25, 1e-15);
    assert_eq!(both["population"], second["population"]);
    assert_refused(TRIALS, "--second docs/data/tracks.csv", &["tracks.csv", "families"]);
}

#[test]
fn forgetting_weighs_rows_geometrically_whether_or_not_they_are_kept() {
    let table = "g,mean,sd\na,7,1\nb,100,1\na,0,1\na,14,1\n";
    for options in ["--forget 0.5", "--forget 0.5 --no-diagnostics"] {
        assert_near(&learn(table, options), MEAN, (0.875 + 25.0 + 14.0) / 1.875, 1e-14);
        assert_near(&learn(table, &format!("{options} --by g"))["groups"][0], MEAN, 9.0, 1e-14);
    }
}

#[test]
fn optimal_weights_of_mirrored_tracks_are_equal() {
    let tracks = "mean_1,mean_2,cov_1_1,cov_1_2,cov_2_2\n0,0,1,0,4\n0,0,4,0,1\n0,0,9,0,9\n";
    for weights in ["--weights optimal", "--weights optimal-trace"] {
        let answer = learn(tracks, weights);
        assert_near(&answer, "/consensus/mode/covariance/0/0", 1.6, 1e-9);
        assert_eq!(answer["sources"][2]["weight"], 0.0);
    }
}

#[test]
fn groups_come_in_order_and_one_without_an_answer_stops_no_other() {
    let rows = (0..300).map(|row| format!("g{},{row},1\n", (row * 7) % 150));
    let answer =
        learn(["g,mean,sd\n".into()].into_iter().chain(rows).collect::<String>(), "--by g");
    assert_eq!(answer["groups"][149]["group"], "g143");
    assert_near(&answer["groups"][149], MEAN, 224.0, 1e-15);

    let output = run("learn - --json --unit degrees --by g", "g,angle\na,10\nb,10\nb,30\n");
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(answer["groups"][0]["failure"].is_string() && answer["groups"][1]["rows"] == 2);
}
