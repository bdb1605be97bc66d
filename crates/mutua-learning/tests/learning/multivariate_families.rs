//! Families with no closed posterior and several variables or a moving support.
//!
//! The expected values are from SciPy, with each KL written out afresh: the modes by minimising its
//! sum, and the rest by importance sampling, or by Gauss–Legendre rules for the Pareto family.

use super::*;

/// Each of these rows counts four times.
fn summary(texts: &[&str]) -> Summary<Distribution> {
    weighted(&parsed(texts), 4.0)
}

#[track_caller]
fn assert_population_mode(rows: &[&str], expected: &[f64]) {
    assert_all_near(
        &summary(rows).population_mode().unwrap().unwrap().parameters(),
        expected,
        1e-6,
    );
}

#[test]
fn the_centres_of_laws_of_covariances_minimise_their_divergences() {
    let wisharts = [
        "wishart(7.3, [[0.6, 0.2], [0.2, 1.2]])",
        "wishart(10.3, [[1, 0.2], [0.2, 0.8]])",
        "wishart(9.6, [[1.9, 0.5], [0.5, 0.7]])",
        "wishart(7.1, [[1.9, 0.5], [0.5, 0.6]])",
    ];
    let consensus = summary(&wisharts).consensus_mode().unwrap().unwrap();
    assert_all_near(&consensus.parameters(), &[8.575, 1.07272588, 0.27856636, 0.72891204], 1e-6);
    assert_population_mode(&wisharts, &[5.91261721, 1.96232896, 0.5018928, 1.18306323]);
    let inverse_wisharts = [
        "inverse_wishart(9.9, [[0.6, 0.1], [0.1, 0.9]])",
        "inverse_wishart(8.8, [[1.2, 0.3], [0.3, 0.9]])",
        "inverse_wishart(10.8, [[1.4, 0], [0, 0.9]])",
        "inverse_wishart(8.4, [[0.9, 0], [0, 1]])",
    ];
    assert_population_mode(&inverse_wisharts, &[7.81373536, 0.75545151, 0.08103436, 0.74803045]);
    let of_one_variable = [
        "normal_inverse_gamma(1, 2.6, 3.6, 2.5)",
        "normal_inverse_gamma(0.8, 2.1, 4.7, 2.2)",
        "normal_inverse_gamma(1.2, 3.1, 3, 2.9)",
        "normal_inverse_gamma(0.8, 2.7, 4.5, 1.8)",
    ];
    assert_population_mode(&of_one_variable, &[0.89869333, 2.34245275, 2.73985579, 1.54122626]);
    let of_two_variables = [
        "normal_inverse_wishart([1, -0.1], 3.3, 8.1, [[1.3, 0.1], [0.1, 0.9]])",
        "normal_inverse_wishart([0.8, 0.3], 3, 15.7, [[1.3, 0.5], [0.5, 1.6]])",
        "normal_inverse_wishart([0.9, 0], 3.6, 9.3, [[1.1, 0.3], [0.3, 1.4]])",
        "normal_inverse_wishart([0.9, 0], 2.9, 10.2, [[0.7, 0.4], [0.4, 0.8]])",
    ];
    let expected =
        [0.87900442, 0.05401482, 2.05567449, 7.15493958, 0.66708067, 0.25290599, 0.72996424];
    assert_population_mode(&of_two_variables, &expected);
}

#[test]
fn the_centre_of_dirichlet_rows_minimises_their_divergences() {
    let rows = [
        "dirichlet([2.1, 1.3, 5.4])",
        "dirichlet([2.5, 1.4, 3.6])",
        "dirichlet([3, 1.3, 3.5])",
        "dirichlet([3.1, 1.3, 4.2])",
    ];
    assert_population_mode(&rows, &[2.43071423, 1.23806584, 3.76030973]);
}

/// For each side, the logarithm of the evidence and the mean of one parameter.
#[track_caller]
fn assert_posteriors(rows: &[&str], name: &str, expected: [[f64; 2]; 3], error: f64) {
    for ((_, found), [ln_evidence, mean]) in
        learned(&summary(rows)).sides().into_iter().zip(expected)
    {
        assert_within(found.ln_evidence.unwrap(), ln_evidence, error);
        assert_near(marginal(found, name).mean.unwrap(), mean, error);
    }
}

#[test]
fn directions_on_the_sphere_agree_with_importance_sampling() {
    let rows = [
        "von_mises_fisher([0.6, 0, 0.8], 9)",
        "von_mises_fisher([0, 0.6, 0.8], 14)",
        "von_mises_fisher([0.48, 0.36, 0.8], 11)",
        "von_mises_fisher([0, 0, 1], 16)",
    ];
    let expected = [[-15.70632, 13.196], [-11.51322, 6.5706], [-5.66429, 13.1582]];
    assert_posteriors(&rows, "concentration", expected, 1e-4);
}

#[test]
fn pareto_rows_agree_with_a_product_rule() {
    let rows = ["pareto(1, 3)", "pareto(1.2, 2.5)", "pareto(0.9, 4)", "pareto(1.1, 3.5)"];
    let expected =
        [[-11.22002839, 1.224], [-9.758694579, 0.873845744], [-3.471469224, 1.181018047]];
    assert_posteriors(&rows, "scale", expected, 1e-8);
}
