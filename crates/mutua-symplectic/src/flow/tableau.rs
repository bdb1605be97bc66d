//! The coefficients of Gauss–Legendre collocation on a step of length 1.

use mutua_quadrature::gauss_legendre;

/// With `s` stages the order is `2s` at the end of a step, and `s + 1` inside it.
#[derive(Debug, Clone)]
pub(super) struct Tableau {
    pub(super) weights: Vec<f64>,
    /// Row `i` gives stage `i` from the slopes.
    pub(super) stages: Vec<Vec<f64>>,
    /// Row `k` gives the slopes' coefficient of the Legendre polynomial `Pₖ`, over `2k + 1`.
    pub(super) spectrum: Vec<Vec<f64>>,
}

impl Tableau {
    pub(super) fn new(stages: usize) -> Self {
        let rule = gauss_legendre(stages);
        let nodes: Vec<_> = rule.nodes.iter().map(|node| 0.5 * (node + 1.0)).collect();
        let weights: Vec<_> = rule.weights.iter().map(|weight| 0.5 * weight).collect();
        let polynomials: Vec<_> = nodes.iter().map(|&node| legendre(node, stages)).collect();
        let row = |k: usize| weights.iter().zip(&polynomials).map(|(b, p)| b * p[k]).collect();
        let spectrum = (0..stages).map(row).collect();
        let mut tableau = Self { weights, stages: Vec::new(), spectrum };
        tableau.stages = nodes.iter().map(|&node| tableau.weights_up_to(node)).collect();
        tableau
    }

    /// The weights that integrate the slopes' polynomial from 0 to `fraction`.
    pub(super) fn weights_up_to(&self, fraction: f64) -> Vec<f64> {
        let count = self.weights.len();
        let p = legendre(fraction, count);
        let integral = |k: usize| if k == 0 { fraction } else { 0.5 * (p[k + 1] - p[k - 1]) };
        (0..count).map(|j| (0..count).map(|k| self.spectrum[k][j] * integral(k)).sum()).collect()
    }
}

/// `P₀ … P_degree`, moved to the interval from 0 to 1.
fn legendre(fraction: f64, degree: usize) -> Vec<f64> {
    mutua_quadrature::legendre(2.0 * fraction - 1.0).take(degree + 1).collect()
}
