use mutua_densities::{Distribution, MAX_NESTING};

use super::parsed;

const WRITTEN: [&str; 5] = [
    "normal(mean=-1.5e-300, sd=0.30000000000000004)",
    "binomial(trials=10, p=0)",
    "multivariate_normal(mean=[0, 1], covariance=[[2, 1], [1, 2]])",
    "mixture(weights=[0.25, 0.75], components=[poisson(rate=1), geometric(p=0.5)])",
    "uniform(low=-1e20, high=3)",
];

#[test]
fn text_reads_back_exactly() {
    for text in WRITTEN {
        assert_eq!(parsed(text).to_string(), text);
    }
    assert_eq!(parsed(" normal ( −1, sd = 2., ) "), parsed("normal(sd=2, mean=-1)"));
}

#[test]
fn bad_text_names_its_fault() {
    for (text, cause) in [
        ("nromal(0, 1)", "did you mean `normal`"),
        ("Gamma(1, 1)", "did you mean `gamma`"),
        ("gamma(shpe=1, rate=1)", "did you mean `shape`"),
        ("gamma(shape=1, zzz=1)", "the parameters are shape, rate"),
        ("normal(0)", "needs `sd`"),
        ("normal(0, 1, 2)", "too many"),
        ("normal(0, mean=1)", "twice"),
        ("normal(0, -2)", "`sd` must be positive"),
        ("normal(nan, 2)", "`mean` must be a finite number"),
        ("normal(0; 1)", "column 8"),
        ("normal(0, 1", "the text ends"),
        ("normal(0, 1) x", "column 14"),
        ("normal([0], 1)", "must be a number"),
        ("binomial(2.5, 0.5)", "whole number"),
        ("uniform(1, 1)", "above `low`"),
        ("mixture([0.5, 0.4], [normal(0, 1), normal(1, 1)])", "sum to 1"),
        ("mixture([0.5, 0.5], [normal(0, 1), poisson(1)])", "different spaces"),
        ("", "expected a distribution"),
    ] {
        let error = text.parse::<Distribution>().unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(cause), "{text}: {error}");
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested =
        |depth| format!("{}normal(0, 1){}", "mixture([1], [".repeat(depth), "])".repeat(depth));
    assert!(nested(MAX_NESTING).parse::<Distribution>().is_ok());
    for depth in [MAX_NESTING + 1, 100_000] {
        assert!(nested(depth).parse::<Distribution>().unwrap_err().to_string().contains("limit"));
    }
}

#[cfg(feature = "serde")]
#[test]
fn json_goes_through_the_checks() {
    use mutua_densities::Normal;

    for member in WRITTEN.map(parsed) {
        assert_eq!(parsed(&serde_json::to_string(&member).unwrap()), member);
    }
    let read = |json| serde_json::from_str::<Normal>(json).map_err(|error| error.to_string());
    assert_eq!(read(r#"{"sd":1,"mean":0,"family":"normal"}"#), Ok(Normal::STANDARD));
    assert_eq!(read(r#""normal(0, 1)""#), Ok(Normal::STANDARD));
    assert!(read(r#"{"family":"normal","mean":0,"sd":0}"#).unwrap_err().contains("positive"));
    assert!(read(r#"{"family":"poisson","rate":1}"#).unwrap_err().contains("expected a `normal`"));
}
