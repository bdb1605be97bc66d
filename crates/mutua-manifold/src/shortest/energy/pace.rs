//! Where along a path the nodes lie.

use mutua_numerics::bracketed_root;

use crate::grid::Grid;

/// How the length is shared out over the parameter τ of the nodes. For any share `ρ(τ)` that sums to
/// 1, the least `∫ g(x′, x′) / ρ dτ` is the squared length.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Pace {
    Even,
    /// `ρ = 30 τ² (1 − τ)²`, for coordinates that change abruptly at an end.
    SlowAtEnds,
}

impl Pace {
    pub(super) fn share(self, tau: f64) -> f64 {
        match self {
            Self::Even => 1.0,
            Self::SlowAtEnds => 30.0 * (tau * (1.0 - tau)).powi(2),
        }
    }

    /// The τ at fraction `t` of the length.
    pub(super) fn place(self, t: f64) -> f64 {
        let excess = |tau: f64| tau.powi(3) * (10.0 + tau * (6.0 * tau - 15.0)) - t;
        match self {
            Self::Even => t,
            Self::SlowAtEnds => bracketed_root(excess, 0.0, 1.0, 0.0).map_or(t, |root| root.value),
        }
    }

    /// Multiplies the value at each node by a power of its share.
    pub(super) fn apply(self, grid: &Grid, power: i32, values: &mut [f64]) {
        if self != Self::Even {
            let taus = grid.nodes.iter().cycle();
            values
                .iter_mut()
                .zip(taus)
                .for_each(|(value, &tau)| *value *= self.share(tau).powi(power));
        }
    }
}
