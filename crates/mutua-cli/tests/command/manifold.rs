//! `mutua geometry`, `mutua distance` and `mutua geodesic`.

use serde_json::{Value, json};

use crate::symplectic::{answer, assert_refused};

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-10, "{found} should be {expected}");
}

#[test]
fn geometry_names_its_coordinates_and_follows_alpha() {
    let normal = answer(&["geometry", "normal(3, 2)", "--alpha", "-1"]);
    assert_eq!(normal["coordinates"], json!(["mean", "sd"]));
    // g = diag(1, 2)/σ², T_μμσ = 2/σ³, and the m-connection has Γ_μμ,σ = 2/σ³.
    assert_near(&normal["metric"][1][1], 0.5);
    assert_near(&normal["cubic"][0][0][1], 0.25);
    assert_near(&normal["christoffel"][0][0][1], 0.25);
    assert_near(&normal["scalar_curvature"], 0.0);
    assert_eq!(answer(&["geometry", "binomial(5, 0.5)"])["coordinates"], json!(["p"]));
}

#[test]
fn distance_is_the_true_one_for_normals() {
    let [p, q] = [0, 5].map(|shift| format!("multivariate_normal([{shift}, 0], [[1, 0], [0, 1]])"));
    assert_near(&answer(&["distance", &p, &q])["value"], 2_f64.sqrt() * 7.25_f64.acosh());
}

#[test]
fn geodesic_lists_its_points_and_draws_all_three_paths() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("paths.svg");
    let ends = ["geodesic", "normal(-4, 1)", "normal(4, 1)", "--points", "3", "--plot"];
    let path = answer(&[&ends[..], &[file.to_str().unwrap()]].concat());
    assert_eq!(path["points"][2], json!({"family": "normal", "mean": 4.0, "sd": 1.0}));
    // The top of the half-ellipse μ² + 2σ² = 18.
    assert_near(&path["points"][1]["sd"], 3.0);
    let picture = std::fs::read_to_string(file).unwrap();
    assert!(["e-geodesic", "m-geodesic", "shortest"].iter().all(|name| picture.contains(name)));
}

#[test]
fn refusals_name_their_cause() {
    let cases: [(&[&str], i32, &str); 5] = [
        (&["geometry", "uniform(0, 1)"], 1, "support depends"),
        (&["geometry", "normal(0, 1)", "--alpha", "nan"], 2, "`alpha`"),
        (&["distance", "normal(0, 1)", "gamma(1, 1)"], 2, "one family"),
        (&["geodesic", "normal(0, 1)", "normal(1, 1)", "--points", "1"], 2, "`points`"),
        (&["geodesic", "bernoulli(0)", "bernoulli(0.5)", "--alpha", "1"], 1, "boundary"),
    ];
    for (arguments, code, cause) in cases {
        assert_refused(arguments, code, cause);
    }
}
