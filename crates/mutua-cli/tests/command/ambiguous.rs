//! An ambiguous table is refused, and works with each option that the message names.

use crate::support::*;

#[test]
fn weights_like_a_forest_plots_must_be_explained() {
    let weighted = |weights: [&str; 3]| {
        format!("mean,sd,weight\n1,1,{}\n2,0.5,{}\n-0.5,2,{}\n", weights[0], weights[1], weights[2])
    };
    for weights in
        [["10%", "20%", "30%"], ["0.2", "0.3", "0.5"], ["20", "30", "50.1"], ["3", "12", "0.75"]]
    {
        assert_refused(weighted(weights), "", &["--weights ignore", "--weights counts"]);
        assert_near(&learn(weighted(weights), "--weights ignore"), MEAN, 8.875 / 5.25, 1e-15);
    }
    assert_near(
        &learn(weighted(["3", "12", "0.75"]), "--weights counts"),
        SD,
        51.1875_f64.powf(-0.5),
        1e-15,
    );
    assert_near(&learn(weighted(["2", "1", "4"]), ""), MEAN, 9.5 / 7.0, 1e-15);
    assert_refused(
        "g,mean,sd,weight\na,1,1,40\na,2,1,60\nb,1,1,70\nb,2,1,30\n",
        "--by g",
        &["--weights"],
    );
}

#[test]
fn sd_beside_n_must_be_explained() {
    let table = "mean,sd,n\n10,6,4\n10,12,9\n";
    assert_refused(table, "", &["--sd-of sample", "--sd-of estimate"]);
    assert_near(&learn(table, "--sd-of sample"), SD, 2.4, 1e-15);
    assert_near(&learn(table, "--sd-of estimate"), SD, 28.8_f64.sqrt(), 1e-15);
    assert_near(&learn("mean,se,n\n10,3,4\n10,4,9\n", ""), SD, 2.4, 1e-15);
}

#[test]
fn a_column_that_is_probably_no_class_must_be_explained() {
    for (table, suspect) in
        [("image_id,a,b\n7,1,3\n9,0,2\n", "image_id"), ("a,b,all\n1,3,4\n0,2,2\n", "all")]
    {
        assert_refused(table, "--counts", &[&format!("--ignore {suspect}"), "--classes"]);
        for options in [format!("--counts --ignore {suspect}"), "--counts --classes a,b".into()] {
            assert_near(&learn(table, &options), "/population/mode/probabilities/0", 0.125, 1e-15);
        }
    }
}

#[test]
fn other_doubts_name_their_options() {
    let doubts = [
        ("angle\n1\n2\n", "--unit degrees"),
        ("mean,sd,se\n1,4,2\n", "--column se=se"),
        ("mean;sd\n1,234;5\n", "--decimal comma"),
        ("mean,lower,upper\n2,1,4\n3,1,9\n", "--log=off"),
    ];
    for (table, option) in doubts {
        assert_refused(table, "", &[option]);
        assert!(learn(table, option)["population"]["mode"].is_object());
    }
    assert_refused("annotator,label\n1,cat\n2,Cat.\n", "", &["`cat`", "`Cat.`", "--classes"]);
    assert_refused("mean,se\n2,1\n", "--log", &["--log=logs", "--log=ratios"]);
    assert_refused("shape,scale\n2,1\n", "", &["--family", "weibull"]);
    assert_refused(format!("{TRIALS}Total,1,0.4\n"), "", &["line 5", "sum up"]);
    assert_refused("mean,sd,Mean\n1,1,2\n", "", &["same name"]);
    assert_refused(TRIALS, "--smooth 1", &["--smooth", "categorical"]);
}
