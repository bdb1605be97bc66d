//! The two cubature problems: a posterior's mass, means and variances, from its rows' summary.

use mutua::numerics::{Formula, Real};
use mutua::quadrature::Cubature;
use mutua::{LnFormula, Space, Tolerance};

use crate::workloads::Draw;

/// A posterior, scaled to be about 1 at its mode.
#[derive(Debug, Clone)]
pub enum Posterior {
    /// The population of normal rows on the half-plane, against `dm ds / s²`.
    Normal {
        /// How many rows.
        weight: f64,
        /// The mean of their mixture.
        mean: f64,
        /// The variance of their mixture.
        variance: f64,
    },
    /// The consensus of soft labels over four classes.
    Simplex {
        /// How many rows.
        weight: f64,
        /// Their normalised geometric mean.
        mode: [f64; 4],
    },
}

impl Formula for Posterior {
    #[inline(always)]
    fn evaluate<R: Real>(&self, x: &[R]) -> R {
        match *self {
            Self::Normal { weight, mean, variance } => {
                let ratio = R::constant(variance) / x[1].square();
                let spread = (x[0] - mean).square() * variance.recip() + 1.0;
                ratio.ln() * (0.5 * weight + 1.0) - (ratio * spread - 1.0) * (0.5 * weight)
            }
            Self::Simplex { weight, mode } => {
                let mut divergence = R::zero();
                for (&share, mode) in x.iter().zip(mode) {
                    divergence +=
                        share * share.mul_add(R::constant(mode.recip()), R::constant(1e-300)).ln();
                }
                divergence * -weight
            }
        }
    }
}

impl Posterior {
    /// The posterior from this many rows of `normal_rows` or `simplex_rows`.
    pub fn draw(draw: &mut Draw, workload: &str, rows: usize) -> Self {
        let weight = rows as f64;
        if workload == "normal_rows" {
            let [means, sds] = draw.normal_rows(rows);
            let mean = means.iter().sum::<f64>() / weight;
            let squares = means.iter().zip(sds).map(|(row, sd)| (row - mean).powi(2) + sd * sd);
            return Self::Normal { weight, mean, variance: squares.sum::<f64>() / weight };
        }
        let labels = draw.simplex_rows(rows);
        let geometric = [0, 1, 2, 3]
            .map(|k| labels.iter().map(|row| row[k].powf(weight.recip())).product::<f64>());
        Self::Simplex { weight, mode: geometric.map(|mean| mean / geometric.iter().sum::<f64>()) }
    }

    /// Its numbers, in the order of its fields.
    pub fn numbers(&self) -> Vec<f64> {
        match *self {
            Self::Normal { weight, mean, variance } => vec![weight, mean, variance],
            Self::Simplex { weight, mode } => [&[weight], &mode[..]].concat(),
        }
    }

    /// The mass, the mean of each entry, and the variance of each entry.
    ///
    /// # Errors
    /// The cubature misses the tolerance.
    pub fn moments(&self, tolerance: Tolerance) -> mutua::Result<Vec<f64>> {
        let (space, start) = match *self {
            Self::Normal { mean, variance, .. } => {
                (Space::half_plane(), vec![mean, variance.sqrt()])
            }
            Self::Simplex { mode, .. } => (Space::Simplex { classes: 4 }, mode.into()),
        };
        let field = LnFormula(self);
        let moments = Cubature::new(&space, &field)
            .start(&start)
            .smooth()
            .with_tolerance(tolerance)
            .moments()?;
        let others =
            moments.means.into_iter().chain(moments.variances).map(|moment| Ok(moment?.value));
        [Ok(moments.ln_mass.value.exp())].into_iter().chain(others).collect()
    }
}
