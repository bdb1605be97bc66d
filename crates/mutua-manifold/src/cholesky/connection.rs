//! The α-connections in the Cholesky chart.

use mutua_numerics::Real;

use super::Axis::{self, Mean, Sigma, Triangle};
use super::CholeskyPoint;
use crate::vectors::{above_diagonal, total};

impl<R: Real> CholeskyPoint<R> {
    /// `Γ^α_{IJ,K}` for the `axes` `[I, J, K]`, with all indices down: (15)–(21) for α = 0,
    /// (22)–(28) for α = 1 and (29)–(35) for α = −1. It is affine in α.
    ///
    /// # Panics
    /// An axis is not one of [`axes`](Self::axes).
    pub fn christoffel(&self, alpha: f64, axes: [Axis; 3]) -> R {
        let [first, second, third] = axes;
        if let Sigma(i) = first
            && axes == [first; 3]
        {
            return self.sigma[i].powi(-3) * (-2.0 - 4.0 * alpha);
        }
        if let Some((symbol, sign)) = self.paired_symbol(first, second, third) {
            return symbol * (1.0 - sign * alpha);
        }
        self.paired_symbol(first, third, second)
            .or_else(|| self.paired_symbol(second, third, first))
            .map_or(R::zero(), |(symbol, sign)| -symbol * (1.0 + sign * alpha))
    }

    /// The r components of `∇^α_{∂μᵢ} ∂μⱼ`, row by row. They are all of the second fundamental form
    /// of the leaf, since its parts that involve σ vanish.
    ///
    /// That of `r_ab` is `(1 − α) Σₖ r_kb (rⁱᵃ rʲᵏ + rⁱᵏ rʲᵃ) / (2σₐ²)` over `k > a`, so for n ≥ 2 only
    /// the e-connection keeps the leaves straight.
    ///
    /// # Panics
    /// `i` or `j` is not below the dimension.
    pub fn second_fundamental_form(&self, alpha: f64, i: usize, j: usize) -> Vec<R> {
        let component = |(a, b)| {
            let sum = total((a + 1..=b).map(|k| self.triangle[(k, b)] * self.crossed(i, j, a, k)));
            sum / self.sigma[a].square() * (0.5 * (1.0 - alpha))
        };
        above_diagonal(self.dimension()).map(component).collect()
    }

    /// `Γ⁰_{IJ,K}` where I and J share a block of the metric that depends on K, and the α at which
    /// `Γ^α_{IJ,K}` vanishes.
    fn paired_symbol(&self, first: Axis, second: Axis, across: Axis) -> Option<(R, f64)> {
        let of_means = |i, j| match across {
            Mean(_) => None,
            Sigma(k) => Some(self.inverse[(i, k)] * self.inverse[(j, k)] / self.sigma[k].powi(3)),
            Triangle(a, b) => Some(total((b..self.dimension()).map(|k| {
                self.inverse[(b, k)] * self.crossed(i, j, a, k) / self.sigma[k].square() * 0.5
            }))),
        };
        match (first, second) {
            (Mean(i), Mean(j)) => Some((of_means(i, j)?, 1.0)),
            (Triangle(l, i), Triangle(row, j)) if l == row => match across {
                Sigma(k) if k == l => Some((-self.sigma[l] * self.precision_entry(i, j), -1.0)),
                Sigma(k) | Triangle(k, _) if k > l => {
                    Some((self.sigma[l].square() * of_means(i, j)?, 1.0))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// `rⁱᵃ rʲᵏ + rⁱᵏ rʲᵃ`.
    fn crossed(&self, i: usize, j: usize, a: usize, k: usize) -> R {
        self.inverse[(i, a)] * self.inverse[(j, k)] + self.inverse[(i, k)] * self.inverse[(j, a)]
    }
}
