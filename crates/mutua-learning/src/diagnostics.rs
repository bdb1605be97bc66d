//! Whether the rows agree, and the other things that keep a reader from being misled.

pub(crate) mod fuser;
mod intersection;
#[cfg(feature = "serde")]
mod json;
pub(crate) mod outliers;
mod random_effects;
mod sources;
pub(crate) mod verdict;

use mutua_core::{Result, Space};
use mutua_densities::Family;

pub use self::intersection::Criterion;
pub use self::random_effects::RandomEffects;
pub use self::sources::{Source, Sources};
pub use self::verdict::{GTest, Heterogeneity, MAX_AGREEING_INFORMATION, Rayleigh, SIGNIFICANCE};
use crate::options::normal_half_width;
use crate::summary::memo::recall;
use crate::summary::sums::Sums;
use crate::{Rows, Side, Summary};

/// What to know before trusting the consensus. A part that does not apply to the family is empty.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Whether the rows disagree, so that the consensus is too narrow.
    ///
    /// | rows | they disagree if |
    /// |---|---|
    /// | estimates, tracks, bearings of a given concentration | [`Heterogeneity`] is significant at 5% |
    /// | counts with two votes a row or more | the [`GTest`] is significant at 5% |
    /// | other soft labels, single votes, Bernoulli rows | their mutual information is above [half a bit](MAX_AGREEING_INFORMATION) |
    /// | bearings whose concentration is estimated | their circular variance, `1 − R`, is above ½ |
    /// | any others | they have no consensus, or `Q = 2 Σ w KL(mode ‖ row)` is significant with I² above 50% |
    ///
    /// That last Q is Cochran's for rows that differ in location only, and is χ² only roughly.
    pub disagree: bool,
    /// The mean of `KL(mode ‖ row)` for the consensus mode, in nats.
    pub consensus_divergence: Option<f64>,
    /// The mean of `KL(row ‖ mode)` for the population mode, in nats.
    pub population_divergence: Option<f64>,
    /// For soft labels, the score to rank items by: the mutual information between the choice of a row
    /// and a draw from it, in nats. It is the `population_divergence`, and always finite.
    pub mutual_information: Option<f64>,
    /// For soft labels that came [with their votes](Summary::add_counts).
    pub g_test: Option<GTest>,
    /// For estimates, tracks and bearings of a given concentration, whose total weight is above 1.
    pub heterogeneity: Option<Heterogeneity>,
    /// For estimates whose total weight is above 1. It needs the [`Rows`].
    pub random_effects: Option<RandomEffects>,
    /// For estimates, and for each coordinate of tracks.
    pub spread: Vec<Spread>,
    /// For bearings that share a concentration.
    pub rayleigh: Option<Rayleigh>,
    /// For soft labels: the classes that the consensus excludes. [`Rows::vetoes`] names the rows.
    pub vetoes: Vec<Veto>,
    is_from_rows: bool,
}

/// Three things that are all called an sd, for one coordinate. One whose square is beyond `f64` is
/// infinite.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Spread {
    /// The root mean square of the rows' own sds.
    pub within_sd: f64,
    /// The sd of the rows' means. Its square and that of `within_sd` add up to the population's variance.
    pub between_sd: f64,
    /// The sd of the covariance intersection: an uncertainty of the consensus mean that holds however
    /// the rows' errors are correlated.
    pub intersection_sd: f64,
}

/// A class that some rows give probability 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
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

impl<F: Family> Summary<F> {
    /// The diagnostics that need no rows.
    ///
    /// # Errors
    /// As for [`Summary::learn`].
    pub fn diagnostics(&self) -> Result<Diagnostics> {
        self.check_usable()?;
        let (weight, support) = (self.weight(), self.like().support());
        let mut found = Diagnostics {
            consensus_divergence: self.mean_divergence(Side::Consensus)?,
            population_divergence: self.mean_divergence(Side::Population)?,
            ..Diagnostics::default()
        };
        match &self.sums {
            Sums::Estimates(sums) => {
                found.heterogeneity = Heterogeneity::new(sums.q(), 1, weight);
                let sd = |variance: f64| variance.sqrt() * sums.unit;
                found.spread = vec![Spread {
                    within_sd: sd(sums.within.value() / weight),
                    between_sd: sd(sums.by_weight.variance()),
                    intersection_sd: sd(weight / sums.by_precision.weight.value()),
                }];
            }
            Sums::Tracks(sums) => {
                found.heterogeneity = Heterogeneity::new(sums.q(), support.width(), weight);
                let spread = |[within_sd, between_sd, intersection_sd]: [f64; 3]| Spread {
                    within_sd,
                    between_sd,
                    intersection_sd,
                };
                found.spread = sums.variances().map(|all| spread(all.map(f64::sqrt))).collect();
            }
            Sums::Labels(sums) => {
                let all = sums.vetoes().enumerate().map(|(class, rows)| Veto { class, rows });
                found.vetoes = all.filter(|veto| veto.rows > 0).collect();
                found.g_test = sums.counts.as_ref().and_then(|counts| counts.test(weight));
            }
            Sums::Bearings(sums) => {
                found.rayleigh = Some(Rayleigh::new(sums.resultant_length(), weight));
                (found.heterogeneity, found.disagree) = sums.verdict();
            }
            Sums::Pooled(_) | Sums::Kept(_) => {
                found.disagree = found.consensus_divergence.is_none_or(|nats| {
                    Heterogeneity::new(2.0 * weight * nats, support.dimension().max(1), weight)
                        .is_some_and(|test| test.is_significant() && test.i_squared > 0.5)
                });
            }
        }
        found.disagree |= found.heterogeneity.is_some_and(Heterogeneity::is_significant);
        if self.is_of_labels() {
            found.mutual_information = Some(found.population_divergence.unwrap_or(0.0));
            found.disagree =
                verdict::labels_disagree(found.mutual_information.unwrap_or(0.0), found.g_test);
        }
        Ok(found)
    }

    /// Whether the rows are distributions over classes, as Bernoulli rows are over two.
    fn is_of_labels(&self) -> bool {
        matches!(
            self.like().support(),
            Space::Finite { .. } | Space::Counts { low: 0.0, high: 1.0 }
        )
    }

    fn mean_divergence(&self, side: Side) -> Result<Option<f64>> {
        let find = || self.divergence_at_mode(side);
        if self.keeps_rows() { recall(&self.memo.of(side).mean_divergence, find) } else { find() }
    }

    fn divergence_at_mode(&self, side: Side) -> Result<Option<f64>> {
        let function = self.sums.function(self.like().view(), side, None);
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
        normal_half_width(level)?;
        let mut found = Diagnostics { is_from_rows: true, ..self.summary().diagnostics()? };
        if let (Sums::Estimates(sums), Some(_)) = (&self.summary().sums, found.heterogeneity) {
            let mut scratch = Vec::new();
            let runs = self.block(0..self.len(), &mut scratch).runs(random_effects::RUN);
            found.random_effects = Some(RandomEffects::fit(&runs, sums, level)?);
        }
        Ok(found)
    }
}
