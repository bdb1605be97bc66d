//! The multivariate families, and densities against a volume form.

mod families;
mod measure;
mod parameters;

use mutua_densities::Distribution;

fn parse(text: &str) -> Distribution {
    text.parse().unwrap()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    let close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
    assert!(close, "{found:e} is not {expected:e}");
}

/// Two members of each family, in at most five dimensions.
const PAIRS: [[&str; 2]; 8] = [
    ["categorical([0.2, 0.5, 0.3])", "categorical([0.6, 0.1, 0.3])"],
    ["dirichlet([2, 3.5, 1.5])", "dirichlet([4, 1.2, 2.5])"],
    [
        "multivariate_normal([1, -2], [[2, 0.6], [0.6, 0.5]])",
        "multivariate_normal([0, -1], [[1, -0.3], [-0.3, 0.8]])",
    ],
    ["von_mises_fisher([0.6, 0, 0.8], 7)", "von_mises_fisher([0, 0.6, 0.8], 2.5)"],
    ["wishart(6.5, [[2, 0.6], [0.6, 0.5]])", "wishart(9, [[1, -0.3], [-0.3, 0.8]])"],
    [
        "inverse_wishart(14, [[2, 0.6], [0.6, 0.5]])",
        "inverse_wishart(11, [[1, -0.3], [-0.3, 0.8]])",
    ],
    ["normal_inverse_gamma(1, 2.5, 7, 3)", "normal_inverse_gamma(0.5, 1, 5, 4)"],
    ["normal_inverse_wishart([1], 2.5, 13, [[3]])", "normal_inverse_wishart([-1], 1.5, 10, [[2]])"],
];
