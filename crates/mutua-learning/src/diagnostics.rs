//! Whether the rows agree, and the other things that keep a reader from being misled.

mod intersection;
mod random_effects;
mod sources;

use mutua_core::Result;
use mutua_densities::Family;
use mutua_numerics::special::gamma_shares;

pub use self::intersection::Criterion;
pub use self::random_effects::RandomEffects;
pub use self::sources::{Source, Sources};
use crate::options::normal_half_width;
use crate::summary::sums::Sums;
use crate::{Rows, Side, Summary};

/// The chance of a false alarm that a verdict accepts.
const SIGNIFICANCE: f64 = 0.05;

/// What to know before trusting the consensus. A part that does not apply to the family is empty.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Whether the rows disagree, so that the consensus is too narrow.
    ///
    /// For estimates and tracks it is the test of [`Heterogeneity`] at 5%. Other families have no such
    /// test: their rows disagree if they have no consensus, or lie on average more than 1 nat from it,
    /// as estimates do at an I² of 50%.
    pub disagree: bool,
    /// The mean of `KL(mode ‖ row)` for the consensus mode, in nats.
    pub consensus_divergence: Option<f64>,
    /// The mean of `KL(row ‖ mode)` for the population mode, in nats.
    pub population_divergence: Option<f64>,
    /// For estimates and tracks whose total weight is above 1.
    pub heterogeneity: Option<Heterogeneity>,
    /// For estimates whose total weight is above 1. It needs the [`Rows`].
    pub random_effects: Option<RandomEffects>,
    /// For estimates, and for each coordinate of tracks.
    pub spread: Vec<Spread>,
    /// For bearings that share a concentration.
    pub rayleigh: Option<Rayleigh>,
    /// For soft labels: the classes that the consensus excludes. [`Rows::vetoes`] names the rows.
    pub vetoes: Vec<Veto>,
}

/// Cochran's test that the rows estimate one mean.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Heterogeneity {
    /// `Σ w (μ − μ̂)ᵀ Σ⁻¹ (μ − μ̂)`.
    pub q: f64,
    /// The dimension times one less than the total weight.
    pub df: f64,
    /// The probability that χ² with `df` degrees of freedom exceeds `q`.
    pub p_value: f64,
    /// `(Q − df)/Q`, or 0 if that is negative: the share of the scatter that is beyond chance.
    pub i_squared: f64,
}

/// Three things that are all called an sd, for one coordinate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    /// The root mean square of the rows' own sds.
    pub within_sd: f64,
    /// The sd of the rows' means. Its square and that of `within_sd` add up to the population's variance.
    pub between_sd: f64,
    /// The sd of the covariance intersection: an uncertainty of the consensus mean that holds however
    /// the rows' errors are correlated.
    pub intersection_sd: f64,
}

/// Rayleigh's test that bearings have no preferred direction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rayleigh {
    /// The length `R` of the mean unit vector.
    pub resultant_length: f64,
    /// `W R²`, for the total weight `W`.
    pub statistic: f64,
    /// Greenwood and Durand's approximation `exp(√(1 + 4W + 4W²(1 − R²)) − 1 − 2W)`.
    pub p_value: f64,
}

/// A class that some rows give probability 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Veto {
    /// The class, counted from 0.
    pub class: usize,
    /// How many rows veto it.
    pub rows: u64,
}

impl Spread {
    /// The sd of the population, of which the sds within and between the rows are the two parts.
    pub fn population_sd(&self) -> f64 {
        self.within_sd.hypot(self.between_sd)
    }
}

impl Heterogeneity {
    fn new(q: f64, dimension: usize, weight: f64) -> Option<Self> {
        let df = dimension as f64 * (weight - 1.0);
        has_second_row(weight).then(|| Self {
            q,
            df,
            p_value: chi_squared_tail(df, q),
            i_squared: if q > df { (q - df) / q } else { 0.0 },
        })
    }
}

impl Rayleigh {
    /// Whether the test finds a preferred direction, at 5%.
    pub fn finds_direction(&self) -> bool {
        self.p_value < SIGNIFICANCE
    }

    fn new(resultant_length: f64, weight: f64) -> Self {
        // The root less `1 + 2W`, without the subtraction.
        let (outer, inner) = (1.0 + 2.0 * weight, 2.0 * weight * resultant_length.min(1.0));
        let ln_p = -inner * (inner / (outer + (outer - inner).sqrt() * (outer + inner).sqrt()));
        Self { resultant_length, statistic: weight * resultant_length.powi(2), p_value: ln_p.exp() }
    }
}

/// Weights that add up to 1 must not pass for more by their rounding.
fn has_second_row(weight: f64) -> bool {
    weight > 1.0 + 1e-9
}

fn chi_squared_tail(df: f64, statistic: f64) -> f64 {
    gamma_shares(0.5 * df, 0.5 * statistic).above
}

impl<F: Family> Summary<F> {
    /// The diagnostics that need no rows.
    ///
    /// # Errors
    /// As for [`Summary::learn`].
    pub fn diagnostics(&self) -> Result<Diagnostics> {
        self.check_usable()?;
        let weight = self.weight();
        let mut found = Diagnostics {
            consensus_divergence: self.mean_divergence(Side::Consensus)?,
            population_divergence: self.mean_divergence(Side::Population)?,
            ..Diagnostics::default()
        };
        found.disagree = found.consensus_divergence.is_none_or(|nats| nats > 1.0);
        let mut test = |q, dimension| {
            found.heterogeneity = Heterogeneity::new(q, dimension, weight);
            found.disagree = found.heterogeneity.is_some_and(|test| test.p_value < SIGNIFICANCE);
        };
        match &self.sums {
            Sums::Estimates(sums) => {
                test(sums.q(), 1);
                let sd = |variance: f64| variance.sqrt() * sums.unit;
                found.spread = vec![Spread {
                    within_sd: sd(sums.within.value() / weight),
                    between_sd: sd(sums.by_weight.variance()),
                    intersection_sd: sd(weight / sums.by_precision.weight.value()),
                }];
            }
            Sums::Tracks(sums) => {
                test(sums.q(), sums.dimension());
                let fused = sums.information().positive_definite_inverse();
                let spread = |(i, [within, between]): (usize, [f64; 2])| Spread {
                    within_sd: within.sqrt(),
                    between_sd: between.sqrt(),
                    intersection_sd: (weight * fused[(i, i)]).sqrt(),
                };
                found.spread = sums.variances().enumerate().map(spread).collect();
            }
            Sums::Labels(sums) => {
                let all = sums.vetoes().enumerate().map(|(class, rows)| Veto { class, rows });
                found.vetoes = all.filter(|veto| veto.rows > 0).collect();
            }
            Sums::Bearings(sums) => {
                found.rayleigh = Some(Rayleigh::new(sums.resultant_length(), weight));
            }
            Sums::Pooled(_) | Sums::Kept(_) => {}
        }
        Ok(found)
    }

    fn mean_divergence(&self, side: Side) -> Result<Option<f64>> {
        let function = self.sums.function(self.like(), side, None);
        let ln_height = match function.as_ref().ok().and_then(|function| function.peak()) {
            Some(peak) => peak.ln_height,
            None => match self.mode(side)? {
                Some(mode) => self.ln_function(side, &mode)?.value,
                None => return Ok(None),
            },
        };
        // Rows that are all the same may round to just below zero.
        Ok(Some(if ln_height < 0.0 { -ln_height / self.weight() } else { 0.0 })
            .filter(|nats| nats.is_finite()))
    }
}

impl<F: Family> Rows<F> {
    /// All the diagnostics, with intervals that hold the probability `level`.
    ///
    /// # Errors
    /// As for [`Summary::learn`].
    pub fn diagnostics(&self, level: f64) -> Result<Diagnostics> {
        let half_width = normal_half_width(level)?;
        let mut found = self.summary().diagnostics()?;
        if let (Sums::Estimates(sums), Some(_)) = (&self.summary().sums, found.heterogeneity) {
            let runs = self.runs(random_effects::RUN).into_iter().map(|(_, run)| run).collect();
            found.random_effects = Some(RandomEffects::fit(runs, sums, half_width)?);
        }
        Ok(found)
    }
}
