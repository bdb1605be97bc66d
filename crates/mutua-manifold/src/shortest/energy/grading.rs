//! Where along a path the nodes lie.

use crate::grid::Grid;

/// The most that a logarithm may change in one node's share of the path. A longer leap could pass
/// over a costly stretch unseen, and lower the sum below the true energy.
pub(super) const LONGEST_LEAP: f64 = 3.0;

/// Limits on the leaps that the search may try.
pub(super) struct Leaps {
    /// Of a path whose end has been moved out by one stage.
    pub(super) of_stage: f64,
    /// Of one step of the descent.
    pub(super) of_step: f64,
}

/// How the length is shared out over the parameter τ of the nodes. For any share `ρ(τ)` that sums to
/// 1, the least `∫ g(x′, x′) / ρ dτ` is the squared length.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Grading {
    Even,
    /// For a coordinate that is like `ln(t + a)` near the start, or `ln(1 − t + b)` near the end, at
    /// the fraction `t` of the length. τ is linear in the difference of the two.
    Graded {
        a: f64,
        b: f64,
    },
}

impl Grading {
    /// For a path of about this `length`, with a logarithm that at each end changes by 1 in as
    /// little length as `spans` says.
    pub(super) fn new(spans: [f64; 2], length: f64) -> Self {
        /// Gauss nodes crowd toward the ends enough for any gentler change.
        const ABRUPT: f64 = 0.05;
        let [a, b] = spans.map(|span| (span / length).min(1.0));
        if a.min(b) < ABRUPT { Self::Graded { a, b } } else { Self::Even }
    }

    /// Where a logarithm is almost free to change, a bold step leaves the path rough.
    pub(super) fn leaps(self) -> Leaps {
        match self {
            Self::Even => Leaps { of_stage: LONGEST_LEAP, of_step: f64::INFINITY },
            Self::Graded { .. } => Leaps { of_stage: 2.0, of_step: 0.5 },
        }
    }

    /// The τ at fraction `t` of the length.
    pub(super) fn place(self, t: f64) -> f64 {
        let Self::Graded { a, b } = self else { return t };
        let [start, here, end] = [0.0, t, 1.0].map(|t| logit(a, b, t));
        (here - start) / (end - start)
    }

    /// ρ at each node, or `None` if it is 1.
    pub(super) fn shares(self, grid: &Grid) -> Option<Vec<f64>> {
        let Self::Graded { a, b } = self else { return None };
        let [start, end] = [0.0, 1.0].map(|t| logit(a, b, t));
        let slope = |tau: &f64| ((start + tau * (end - start)).cosh() + 1.0).recip();
        let slopes: Vec<f64> = grid.nodes.iter().map(slope).collect();
        let total = grid.totals(&slopes)[0];
        Some(slopes.iter().map(|slope| slope / total).collect())
    }

    /// Multiplies the value at each node by a power of its share.
    pub(super) fn apply(self, grid: &Grid, power: i32, values: &mut [f64]) {
        if let Some(shares) = self.shares(grid) {
            let shares = shares.iter().cycle();
            values.iter_mut().zip(shares).for_each(|(value, share)| *value *= share.powi(power));
        }
    }
}

fn logit(a: f64, b: f64, t: f64) -> f64 {
    ((t + a) / (1.0 - t + b)).ln()
}
