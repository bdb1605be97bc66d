//! All that a table says is used: the names of its columns, its levels, its units and its limits.

use std::f64::consts::{LN_2, PI};

use crate::support::*;

/// The normal quantiles at 0.975 and 0.95, from Abramowitz and Stegun's table 26.5.
const Z_95: f64 = 1.959_964;
const Z_90: f64 = 1.644_854;

#[test]
fn the_usual_names_are_known_and_ours_outrank_them() {
    let rows = TRIALS.split_once('\n').unwrap().1;
    for header in
        ["SNP,BETA,SE", "Marker,Effect,StdErr", "studlab,TE,seTE", "Lab,Value,Uncertainty"]
    {
        assert_near(&learn(format!("{header}\n{rows}"), ""), MEAN, 8.875 / 5.25, 1e-15);
    }
    for header in ["mean,L95,U95", "Effect,CI start,CI end", "Estimate,l-95% CI,u-95% CI"] {
        assert_near(&learn(format!("{header}\n5,3,7\n"), ""), SD, 2.0 / Z_95, 1e-6);
    }
    for table in [
        "or,yi,vi\n9,1,4\n",
        "beta,mean,sd,uncertainty\n9,1,2,9\n",
        "BETA,SE,P\n1,2,0.6\n",
        "Effect,StdErr,Direction\n1,2,+-+\n",
    ] {
        let answer = learn(table, "");
        assert_near(&answer, MEAN, 1.0, 0.0);
        assert_near(&answer, SD, 2.0, 0.0);
    }
    assert_eq!(learn("alpha,beta,se\n2,3,1\n4,2,1\n", "")["family"], "beta");
    assert_eq!(learn("angle,value,error\n2,3,1\n4,2,1\n", "--unit degrees")["family"], "von_mises");
    assert_refused("beta,effect,se\n1,2,3\n", "", &["`beta`", "`effect`", "--column mean=beta"]);
}

#[test]
fn the_docs_show_every_name() {
    let page = std::fs::read_to_string(root().join("docs/files.md")).unwrap();
    let raw =
        mutua::learning::synthesis::Measure::ALL.into_iter().flat_map(|measure| measure.columns());
    let raw = raw.flat_map(|column| column.names.iter().chain(column.non_events).copied());
    let names = mutua_study::table::names::ALL.iter();
    for key in names
        .flat_map(|name| name.first.split_whitespace().chain(name.usual.split_whitespace()))
        .chain(raw)
    {
        assert!(page.contains(&format!("`{key}`")), "docs/files.md lacks `{key}`");
    }
}

#[test]
fn a_ratio_is_never_pooled_as_a_plain_number() {
    for name in ["OR", "HR", "Risk ratio", "Estimate (odds ratio)"] {
        assert_near(
            &learn(format!("{name},lower,upper\n2,1,4\n8,4,16\n"), ""),
            MEAN,
            2.0 * LN_2,
            1e-15,
        );
        assert_refused(format!("{name},se\n2,1\n"), "", &["--log=ratios"]);
    }
    assert_refused("adj_OR,se\n2,1\n", "--column mean=adj_OR", &["--log=ratios"]);
    assert_near(&learn("OR,se\n2,1\n", "--log=ratios"), MEAN, LN_2, 1e-15);
    assert_near(&learn("OR,LOG(OR)_SE\n2,1\n", ""), MEAN, LN_2, 1e-15);
    assert_near(&learn("log(OR),se\n2,1\n", ""), MEAN, 2.0, 1e-15);
    assert_near(&learn("mean (hr),se\n2,1\n", ""), MEAN, 2.0, 1e-15);
}

#[test]
fn limits_show_the_scale_of_the_error_bar_beside_them() {
    // A ratio of 2 whose logarithm has the error 0.25: the limits are 2 exp(∓0.49).
    for row in
        ["2,0.25,1.23,3.26", "2,0.5,1.23,3.26", "0.693,0.25,1.23,3.26", "0.693,0.25,0.203,1.183"]
    {
        let answer = learn(format!("estimate,se,lower,upper\n{row}\n"), "");
        assert_near(&answer, MEAN, LN_2, 1e-3);
        assert_near(&answer, SD, 0.25, 1e-15);
    }
    assert_near(
        &learn("Mean,Variance,CI start,CI end\n2,0.0625,1.23,3.26\n", ""),
        MEAN,
        LN_2,
        1e-15,
    );
}

#[test]
fn limits_must_agree_with_the_error_bar_as_far_as_their_digits_allow() {
    assert_near(
        &learn("mean,se,lower,upper\n5,1,3,7\n5,0.1,4.8,5.3\n5,1,,\n", ""),
        MEAN,
        5.0,
        1e-15,
    );
    for row in ["1,0.1,0.5,1.5", "5.00,1.00,4.00,6.00"] {
        assert_refused(format!("mean,se,lower,upper\n{row}\n"), "", &["disagrees"]);
    }
    let ninety = "mean,se,lower,upper\n10.125,1.125,8.275,11.975\n";
    assert_refused(ninety, "", &["line 2", "disagrees", "--level", "--ignore"]);
    assert_near(&learn(ninety, "--level 90"), SD, 1.125, 1e-3);
    assert_near(&learn(ninety, "--ignore lower,upper"), SD, 1.125, 1e-15);
    assert_refused(
        "mean,se,lower,upper\n5.01,1.01,3.03,6.99\n5.01,0.11,3.03,6.99\n",
        "",
        &["line 3"],
    );
}

#[test]
fn a_level_in_a_heading_is_the_level() {
    for limits in
        ["Lower (90%),Upper (90%)", "L90,U90", "lower .90,upper .90", "lower (5%),upper (95%)"]
    {
        assert_near(&learn(format!("mean,{limits}\n5,3,7\n"), ""), SD, 2.0 / Z_90, 1e-6);
    }
    assert_near(&learn("mean,lower (2.5%),upper (97.5%)\n5,3,7\n", ""), SD, 2.0 / Z_95, 1e-6);
    assert_near(&learn("mean (m),lower (2.5%),upper (97.5%)\n5,3,7\n", ""), MEAN, 5.0, 0.0);
    assert_near(&learn("value,uncertainty (k=2)\n5,3\n", ""), SD, 1.5, 1e-15);
    assert_near(&learn("value,error (90%)\n5,3\n", ""), SD, 3.0 / Z_90, 1e-6);
    assert_refused("mean,L90,U90\n5,3,7\n", "--level 95", &["`L90`", "--level"]);
    assert_refused("mean,L90,U95\n5,3,7\n", "", &["different levels"]);
}

#[test]
fn an_estimate_and_its_error_share_a_unit() {
    for header in ["mean (m),sd (cm)", "mean [kg],variance [g²]", "mean,sd (%)"] {
        assert_refused(format!("{header}\n1,4\n"), "", &["different units"]);
    }
    assert_refused("x_m,sx_mm\n1,4\n", "--column mean=x_m --column sd=sx_mm", &["different units"]);
    assert_refused("mean_1 (m),mean_2,sd_1 (cm),sd_2\n1,1,1,1\n", "", &["different units"]);
    for header in
        ["mean (m),variance (m^2)", "mean (m),variance", "mean (adjusted),variance (robust)"]
    {
        assert_near(&learn(format!("{header}\n1,4\n"), ""), SD, 2.0, 1e-15);
    }
}

#[test]
fn an_angle_beyond_two_turns_is_a_code() {
    let table = "angle\n80\n999\n100\n";
    assert_refused(table, "--unit degrees", &["line 3", "--missing 999"]);
    assert_refused(table, "--unit degrees --missing 999", &["line 3", "--skip-missing"]);
    assert_near(
        &learn(table, "--unit degrees --missing 999.0 --skip-missing"),
        MEAN,
        PI / 2.0,
        1e-14,
    );
    assert_refused("angle\n1\n80\n", "--unit radians", &["line 3", "--unit degrees"]);
    assert_refused("angle,concentration\n-999,2\n", "--unit degrees", &["--missing -999"]);
    assert_near(
        &learn("mean,sd\n1,1\n-99,1\nlost,1\n", "--missing -99 --missing lost --skip-missing"),
        MEAN,
        1.0,
        0.0,
    );
}

#[test]
fn the_table_may_give_the_unit_of_its_angles() {
    for table in
        ["bearing\nNE\nsouth-east\nENE\nese\n", "heading (deg)\n80\n100\n", "angle\n80°\n100°\n"]
    {
        assert_near(&learn(table, ""), MEAN, PI / 2.0, 1e-14);
    }
    assert_refused("heading (deg)\n1\n2\n", "--unit radians", &["another unit"]);
    assert_refused("bearing\nN\n1\n", "", &["--unit"]);
}

#[test]
fn lines_have_no_direction() {
    assert_near(
        &learn("angle\n20\n220\n30\n", "--unit degrees --axial"),
        "/answer/estimate",
        PI / 6.0,
        1e-6,
    );
}

#[test]
fn a_constant_column_is_not_the_label() {
    let answer = learn("outcome,centre,mean,sd\ndeath,Oslo,1,1\ndeath,Lima,2,1\n", "");
    assert_eq!(answer["sources"][1]["label"], "Lima");
}

#[test]
fn tracks_need_no_correlations_but_may_not_lack_some() {
    let diagonal = learn("mean_1,mean_2,cov_1_1,cov_1_2,cov_2_2\n0,1,4,0,9\n2,0,1,0,16\n", "");
    assert_same_posteriors(&learn("mean_1,mean_2,sd_1,sd_2\n0,1,2,3\n2,0,1,4\n", ""), &diagonal);
    assert_same_posteriors(&learn("mean_1,mean_2,var_1,var_2\n0,1,4,9\n2,0,1,16\n", ""), &diagonal);
    assert_refused("mean_1,mean_2,sd_1,sd_2,rho\n0,1,2,3,0.5\n", "", &["`cor_1_2`"]);
    let unused = "mean_1,mean_2,sd_1,sd_2\n1,0,1,1e300\n3,0,1,1e300\n";
    assert_near(&learn(unused, ""), "/consensus/parameters/mean_1/mean", 2.0, 1e-15);
}

#[test]
fn a_table_that_fits_no_family_is_told_its_nearest_miss() {
    assert_refused("yi,vi\n1,1\n", "--level 0.99", &["--level", "no `lower` and `upper`"]);
    assert_refused("BETA,P\n1,0.5\n", "", &["nearest is normal", "`BETA`", "`se`"]);
    assert_refused(
        "mean_1,mean_2,cov_1_1,cov_2_2\n0,0,1,1\n",
        "",
        &["multivariate_normal", "`cov_1_2`"],
    );
    assert_refused("ai,bi,ci,di\n1,2,3,4\n", "", &["--measure risk_ratio", "--measure odds_ratio"]);
    assert_refused("mean_1,sd_1,n_1,mean_2,sd_2,n_2\n1,2,9,3,4,9\n", "", &["--measure hedges_g"]);
    assert_refused(
        "ann,bob,cy\n0,1,1\n2,0,1\n",
        "--family categorical",
        &["--counts if", "--annotators if"],
    );
    assert_refused("rater_1,rater_2\n0,1\n2,2\n", "--counts", &["like annotators", "--classes"]);
}

#[test]
fn a_point_among_whole_counts_may_mark_thousands() {
    let table = "a,b\n1.000,3.000\n5,15\n";
    assert_refused(table, "--counts", &["`1.000`", "--decimal comma"]);
    assert_refused("events,total\n1,1.230\n", "--measure proportion", &["`1.230`", "--decimal"]);
    assert_near(
        &learn(table, "--counts --decimal comma"),
        "/population/mode/probabilities/0",
        0.25,
        1e-15,
    );
}

#[test]
fn words_are_votes_only_where_the_table_holds_nothing_else() {
    let answer = learn("item,Ann,Bo\na\tb,yes,yes\nc,no,yes\n", "");
    assert!(answer["warnings"].to_string().contains("`Ann`, `Bo` for annotators"));
    assert_refused(
        "study,blind,random,mean\na,yes,yes,1\nc,no,yes,2\n",
        "",
        &["nearest is normal"],
    );
}

#[test]
fn a_class_may_be_called_minus_one() {
    let answer = learn("annotator,label\na,-1\nb,1\nc,1\nd,0\n", "--classes -1,0,1");
    assert_near(&answer, "/population/mode/probabilities/2", 0.5, 1e-15);
}

#[test]
fn a_bad_row_fails_only_its_own_group() {
    let (code, printed, _) =
        parts(run("learn - --by site --json", "site,mean,sd\na,1,0\nb,2,1\na,1,1\nc,x,1\n"));
    let groups = &serde_json::from_str::<serde_json::Value>(&printed).unwrap()["groups"];
    assert_eq!(code, 1);
    assert!(groups[0]["failure"].as_str().unwrap().contains("line 2"));
    assert_near(&groups[1], MEAN, 2.0, 0.0);
    assert!(groups[2]["failure"].as_str().unwrap().contains("`x`"));
    assert_refused("site,mean,sd\na,1,0\n", "--by site", &["line 2", "positive"]);
    assert_refused("site,mean,sd\na,1,1\n,1,1\n", "--by site", &["line 3", "`site`"]);
}
