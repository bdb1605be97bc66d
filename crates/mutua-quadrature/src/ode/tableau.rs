//! The Butcher tableau of Gauss–Legendre collocation.

use mutua_numerics::dot;
use nalgebra::DMatrix;

use crate::gauss_legendre;

/// The Gauss rule on [0, 1], and the weights that integrate the polynomial through its nodes.
///
/// As a method with `s` stages, its order is `2s` at the end of a step and `s + 1` inside it.
#[derive(Debug, Clone)]
pub struct Tableau {
    /// The nodes, in increasing order.
    pub nodes: Vec<f64>,
    /// Their weights.
    pub weights: Vec<f64>,
    /// Row by row, the [`weights_up_to`](Self::weights_up_to) each node.
    pub stages: Vec<f64>,
    /// Row `r` is the Legendre series of the `r`th Lagrange polynomial, without the factors `2k + 1`.
    series: Vec<f64>,
}

impl Tableau {
    /// The tableau of `count` nodes.
    pub fn new(count: usize) -> Self {
        let rule = gauss_legendre(count);
        let nodes: Vec<f64> = rule.nodes.iter().map(|node| 0.5 * (node + 1.0)).collect();
        let weights: Vec<f64> = rule.weights.iter().map(|weight| 0.5 * weight).collect();
        let (mut series, mut integrals) = (Vec::new(), Vec::new());
        for (&node, weight) in nodes.iter().zip(&weights) {
            series.extend(legendre(node).take(count).map(|value| value * weight));
            integrals.extend(legendre_integrals(count, node));
        }
        let stages = DMatrix::from_row_slice(count, count, &series)
            * DMatrix::from_vec(count, count, integrals);
        Self { nodes, weights, stages: stages.data.into(), series }
    }

    /// The weights that integrate the polynomial through the nodes from 0 to `t`.
    pub fn weights_up_to(&self, t: f64) -> Vec<f64> {
        let integrals = legendre_integrals(self.nodes.len(), t);
        self.series.chunks(integrals.len()).map(|series| dot(series, &integrals)).collect()
    }

    /// The weights that give its coefficient of the Legendre polynomial `Pₖ`, over `2k + 1`.
    pub fn coefficient_weights(&self, k: usize) -> Vec<f64> {
        self.series[k..].iter().step_by(self.nodes.len()).copied().collect()
    }
}

/// The Legendre polynomials of [0, 1] at `t`.
fn legendre(t: f64) -> impl Iterator<Item = f64> {
    crate::legendre(2.0 * t - 1.0)
}

/// `2k + 1` times the integral of each of the first `count` of them from 0 to `t`.
fn legendre_integrals(count: usize, t: f64) -> Vec<f64> {
    let values: Vec<f64> = legendre(t).take(count + 1).collect();
    std::iter::once(t).chain(values.windows(3).map(|three| 0.5 * (three[2] - three[0]))).collect()
}
