//! Densities against a volume form, convolution and the Bayesian product.

use std::f64::consts::{PI, TAU};

use mutua_core::{Error, Field, LnFn, Space, Volume};
use mutua_densities::{BayesianProduct, Convolve, Density, Family};

use super::{PAIRS, assert_close, parse};

fn density(text: &str) -> Density {
    Density::of(&parse(text))
}

fn haar() -> Volume {
    Volume::new("dx/x", LnFn(|x: &[f64]| -x[0].ln()))
}

#[test]
fn a_change_of_volume_form_keeps_the_mass_and_relative_entropy_and_moves_the_entropy() {
    let (p, q) = (density("log_normal(1, 0.5)"), density("log_normal(0, 1)"));
    let moved = p.against(haar());
    assert_close(moved.mass().unwrap().value, 1.0, 1e-8);
    // Against dx/x it is a normal in ln x.
    assert_close(moved.entropy().unwrap().value, 0.5 * (TAU * 0.25).ln() + 0.5, 1e-8);
    assert_close(moved.relative_entropy(&q).unwrap().value, 2_f64.ln() + 0.125, 1e-8);
    // The same function against dx/x has the mass E 1/x.
    assert_close(p.with_volume(haar()).ln_mass().unwrap().value, -1.0 + 0.125, 1e-8);
}

#[test]
fn entropy_against_the_prior_is_its_log_mass_less_the_relative_entropy() {
    let prior = Density::new(Space::half_plane(), LnFn(|x: &[f64]| 3.0 - x[0].powi(2) - x[1]))
        .with_volume(Volume::new("s dm ds", LnFn(|x: &[f64]| x[1].ln())));
    let posterior = prior.times(&density("normal_inverse_gamma(1, 2, 3, 2)")).unwrap();
    assert_close(prior.ln_mass().unwrap().value, 3.0 + 0.5 * PI.ln(), 1e-8);
    let entropy = posterior.against(prior.as_volume("prior")).entropy().unwrap().value;
    assert_close(
        entropy,
        3.0 + 0.5 * PI.ln() - posterior.relative_entropy(&prior).unwrap().value,
        1e-7,
    );
}

#[test]
fn relative_entropy_keeps_its_digits_when_small_and_knows_when_it_is_infinite() {
    let close = density("normal(0, 1)").relative_entropy(&density("normal(1e-6, 1)")).unwrap();
    assert_close(close.value / 5e-13, 1.0, 1e-6);
    for [p, q] in
        [["normal(0, 1)", "gamma(2, 1)"], ["categorical([0.5, 0.5])", "categorical([1, 0])"]]
    {
        assert_eq!(density(p).relative_entropy(&density(q)).unwrap().value, f64::INFINITY);
    }
    assert!(matches!(
        Density::new(Space::LINE, LnFn(|_: &[f64]| 0.0)).normalised(),
        Err(Error::Divergent(_))
    ));
}

#[test]
fn a_closed_product_is_the_normalised_product_of_the_densities() {
    let univariate = [
        ["normal(1, 2)", "normal(-3, 0.5)"],
        ["log_normal(1, 2)", "log_normal(0, 0.5)"],
        ["exponential(2)", "exponential(3)"],
        ["exponential(2)", "gamma(3, 1)"],
        ["inverse_gamma(2, 3)", "inverse_gamma(1, 1)"],
        ["beta(2, 0.7)", "beta(0.5, 3)"],
        ["pareto(1, 2)", "pareto(3, 0.5)"],
        ["uniform(0, 2)", "uniform(1, 5)"],
        ["von_mises(1, 2)", "von_mises(-2, 5)"],
        ["bernoulli(0.2)", "bernoulli(0.7)"],
        ["geometric(0.2)", "geometric(0.7)"],
        ["mixture([0.3, 0.7], [normal(0, 1), normal(4, 2)])", "normal(1, 3)"],
        [
            "multivariate_normal([1e9, 0], [[1, 0.9999999], [0.9999999, 1]])",
            "multivariate_normal([1e9, 1], [[1, 0], [0, 1]])",
        ],
    ];
    for [p, q] in PAIRS.into_iter().chain(univariate).map(|pair| pair.map(parse)) {
        let product = p.bayesian_product(&q).unwrap();
        let (sample, width) = (product.sample(8, 1).unwrap(), product.support().width());
        let ln_mass = |x: &[f64]| {
            p.ln_density(x).unwrap() + q.ln_density(x).unwrap() - product.ln_density(x).unwrap()
        };
        // Rounding the mean near 1e9 moves it by 1e-4 of the narrow sd.
        let tolerance = if sample[0] > 1e8 { 1e-2 } else { 1e-12 };
        sample
            .chunks(width)
            .for_each(|x| assert_close(ln_mass(x), ln_mass(&sample[..width]), tolerance));
    }
    assert!(matches!(
        parse("gamma(0.3, 1)").bayesian_product(&parse("gamma(0.5, 1)")),
        Err(Error::Divergent(_))
    ));
}

#[test]
fn closed_and_numeric_convolutions_agree() {
    for [p, q] in [
        ["normal(1e6, 2)", "normal(-3, 1e-3)"],
        ["cauchy(0, 1)", "cauchy(50, 0.1)"],
        ["gamma(0.3, 2)", "gamma(0.5, 2)"],
        ["exponential(2)", "gamma(40, 2)"],
        ["poisson(3)", "poisson(200)"],
        ["bernoulli(0.3)", "binomial(7, 0.3)"],
        ["mixture([0.3, 0.7], [normal(0, 1), normal(40, 2)])", "normal(1, 3)"],
        PAIRS[2],
    ] {
        let sum = parse(p).convolve(&parse(q)).unwrap();
        for point in sum.sample(3, 1).unwrap().chunks(sum.support().width()) {
            let numeric = density(p)
                .ln_convolution_at(&density(q), point)
                .unwrap_or_else(|error| panic!("{p}: {error}"));
            assert_close(numeric.value, sum.ln_density(point).unwrap(), 1e-7);
        }
    }
    assert!(matches!(
        parse("gamma(1, 1)").convolve(&parse("gamma(1, 2)")),
        Err(Error::Undefined(_))
    ));
}

#[test]
fn numeric_convolutions_match_known_densities() {
    let triangle = density("uniform(0, 1)").convolve(&density("uniform(0, 1)")).unwrap();
    assert_close(triangle.ln_value(&[1.75]).exp(), 0.25, 1e-8);
    assert_eq!(triangle.ln_value(&[2.5]), f64::NEG_INFINITY);
    // Two standard Laplace draws sum to (1 + |x|) exp(−|x|) / 4.
    let laplace = density("laplace(0, 1)");
    assert_close(laplace.convolve(&laplace).unwrap().ln_value(&[3.0]), -3.0, 1e-7);
    let skewed = density("normal(0, 1)").convolve(&density("exponential(1)")).unwrap();
    // At 1 that is exp(−½) Φ(0).
    assert_close(skewed.ln_value(&[1.0]), -0.5 - 2_f64.ln(), 1e-8);
    let turned = density("von_mises(3, 2)").convolve(&density("von_mises(1, 0)")).unwrap();
    assert_close(turned.ln_value(&[0.5]), -TAU.ln(), 1e-8);
    assert_close(skewed.mass().unwrap().value, 1.0, 1e-7);
}

#[test]
fn diagonal_normals_combine_along_each_axis() {
    let [p, q] = ["diagonal_normal([0, 1], [3, 1])", "diagonal_normal([25, 3], [4, 1])"].map(parse);
    let (sum, product) = (p.convolve(&q).unwrap(), p.bayesian_product(&q).unwrap());
    let expected = [25.0, 4.0, 5.0, 2_f64.sqrt(), 9.0, 2.0, 2.4, 0.5_f64.sqrt()];
    for (found, expected) in sum.parameters().into_iter().chain(product.parameters()).zip(expected)
    {
        assert_close(found, expected, 1e-15);
    }
}
