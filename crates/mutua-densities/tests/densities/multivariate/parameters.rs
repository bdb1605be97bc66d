//! What the constructors accept and refuse.

use mutua_densities::{
    Categorical, Dirichlet, Distribution, Family, MAX_DIMENSIONS, MultivariateNormal,
    VonMisesFisher,
};

use super::{assert_close, parse};

#[test]
fn a_refusal_names_the_cause() {
    for (text, cause) in [
        ("categorical([0.5, 0.4])", "sum to 1"),
        ("categorical([1.5, -0.5])", "probabilities_2"),
        ("categorical([])", "1 or more"),
        ("categorical(ln_probabilities=[-1, -2])", "sum to 1"),
        ("dirichlet([1, 0])", "alpha_2"),
        ("von_mises_fisher([1, 1], 2)", "unit vector"),
        ("multivariate_normal([0, 0], [[1, 2], [2, 1]])", "positive definite"),
        ("multivariate_normal([0, 0], [[0.1, 0.3], [0.3, 0.9]])", "singular"),
        ("multivariate_normal([0, 0], [[1e-20, 1e-21], [2e-21, 1e-20]])", "symmetric"),
        ("multivariate_normal([0], [[1, 0], [0, 1]])", "dimensions differ"),
        ("multivariate_normal([0, 0], [[1, 0], [0]])", "square"),
        ("wishart(1, [[1, 0], [0, 1]])", "above 1"),
        ("normal_inverse_gamma(0, 1, 0, 1)", "shape"),
        ("normal_inverse_wishart([0], 0, 3, [[1]])", "count"),
    ] {
        let error = text.parse::<Distribution>().unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(cause), "{text}: {error}");
    }
    let too_long = vec![0.0; MAX_DIMENSIONS + 1];
    assert!(VonMisesFisher::new(&too_long, 1.0).unwrap_err().to_string().contains("limit"));
}

#[test]
fn definiteness_does_not_depend_on_the_units() {
    for (correlation, valid) in [(0.999_999, true), (1.0, false), (1.000_001, false)] {
        for [a, b] in [[1.0, 1.0], [1e3, 1e-6], [1e-150, 1e150]] {
            let covariance = [[a * a, correlation * a * b], [correlation * a * b, b * b]];
            assert_eq!(MultivariateNormal::new(&[0.0; 2], &covariance).is_ok(), valid);
        }
    }
}

#[test]
fn renormalising_twice_changes_nothing() {
    for member in [
        "categorical([0.49, 0.49])",
        "categorical([0.1, 0.2, 0.71])",
        "von_mises_fisher([0.58, 0.58, 0.58], 2)",
    ]
    .map(parse)
    {
        assert_eq!(
            member.with_parameters(&member.parameters()).unwrap().parameters(),
            member.parameters()
        );
    }
}

#[test]
fn a_probability_that_underflows_keeps_its_logarithm() {
    let member = Categorical::from_logits(&[5.0, -3e7, f64::NEG_INFINITY]).unwrap();
    assert_eq!(member.ln_probabilities(), [0.0, -3e7 - 5.0, f64::NEG_INFINITY]);
    assert_close(Distribution::from(member).ln_density(&[1.0]).unwrap(), -3e7 - 5.0, 1e-15);
}

#[test]
fn an_ellipse_is_a_contour_that_holds_its_level() {
    let member = MultivariateNormal::from_correlations(
        &[1.0, 2.0],
        &[3.0, 0.5],
        &[[1.0, -0.7], [-0.7, 1.0]],
    )
    .unwrap();
    // In two dimensions the mass outside a contour is its height over that of the peak.
    for point in member.ellipse([0, 1], 0.95, 7).unwrap() {
        assert_close(
            (member.ln_density(&point).unwrap() - member.ln_density(&[1.0, 2.0]).unwrap()).exp(),
            0.05,
            1e-13,
        );
    }
}

#[test]
fn conversions_keep_the_density_of_statrs() {
    use statrs::distribution::{self as theirs, Continuous, Discrete};
    let point = vec![0.2, 0.8];
    let normal = theirs::MultivariateNormal::new(vec![1.0, 2.0], vec![2.0, 0.5, 0.5, 1.0]).unwrap();
    assert_close(
        MultivariateNormal::try_from(normal.clone()).unwrap().ln_density(&point).unwrap(),
        normal.ln_pdf(&point.clone().into()),
        1e-13,
    );
    let dirichlet = theirs::Dirichlet::new(vec![2.0, 3.5]).unwrap();
    assert_close(
        Dirichlet::try_from(dirichlet.clone()).unwrap().ln_density(&point).unwrap(),
        dirichlet.ln_pdf(&point.clone().into()),
        1e-13,
    );
    let classes = theirs::Categorical::new(&[1.0, 3.0]).unwrap();
    assert_close(
        Categorical::try_from(classes.clone()).unwrap().ln_density(&[1.0]).unwrap(),
        classes.ln_pmf(1),
        1e-15,
    );
}

#[test]
fn a_mixture_takes_proportions_but_typed_weights_must_sum_to_one() {
    use mutua_densities::{Mixture, Normal};
    let mixture = Mixture::new(&[1.0, 3.0], [Normal::STANDARD; 2]).unwrap();
    assert_eq!(mixture.weights(), [0.25, 0.75]);
    assert!(Mixture::new(&[0.0, 0.0], [Normal::STANDARD; 2]).is_err());
    assert!("mixture([1, 3], [normal(0, 1), normal(0, 1)])".parse::<Distribution>().is_err());
}
