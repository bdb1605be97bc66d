//! What `learn` answers, and the options that change it.

use crate::support::*;

#[test]
fn the_bcg_trials_give_what_metafor_gives() {
    let answer = learn(sample("bcg.csv"), "");
    // metafor's rma with method FE and REML, predict, weights, leave1out and rstudent.
    let expected = [
        (MEAN, -0.430285166),
        (SD, 0.0404987519),
        ("/diagnostics/q", 152.23301),
        ("/diagnostics/tau_squared", 0.31324326),
        ("/diagnostics/random_effects/mean", -0.714532343),
        ("/diagnostics/random_effects/sd", 0.179781517),
        ("/diagnostics/random_effects/prediction_interval/0", -1.86669222),
        ("/sources/7/share", 0.414013903),
        ("/sources/7/without/mean", -0.742737073),
        ("/sources/7/without/sd", 0.0529051541),
        ("/sources/7/residual", 9.17862725),
    ];
    for (path, value) in expected {
        assert_near(&answer, path, value, 1e-7);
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
