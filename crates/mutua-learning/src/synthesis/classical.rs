//! The classical tests that journals ask for: Wald's, Knapp and Hartung's, Egger's, and the
//! likelihood ratio.

use std::convert::Infallible;
use std::f64::consts::{LN_2, LN_10};

use mutua_core::{Error, Result};
use mutua_densities::{Family, Normal};
use mutua_numerics::special::{
    Shares, beta_quantile_odds, beta_shares_at_odds, chi_squared_tail, ln_normal_cdf,
};
use mutua_numerics::{add_multiple, bracketed_maximum};

use super::digest::BINNING_ERROR;
use super::fit::SLACK;
use super::studies::Studies;
use super::terms::{Columns, Terms};
use crate::options::tail_outside;
use crate::summary::sums::Sums;
use crate::{Heterogeneity, Summary};

/// The inverse-variance mean, which is the posterior if the rows measure exactly one thing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Consensus {
    /// The mean.
    pub mean: f64,
    /// Its sd.
    pub sd: f64,
    /// Cochran's Q.
    pub q: f64,
    /// The rows' total weight.
    pub weight: f64,
}

impl Consensus {
    /// Of columns that are taken to be valid, as [`Studies`] requires them to be.
    ///
    /// # Errors
    /// The rows have no weight, or a sum overflows.
    pub fn of(means: &[f64], sds: &[f64], weights: Option<&[f64]>) -> Result<Self> {
        let rows = Columns { means, sds, weights };
        let frame = rows.frame();
        let [weight, precision, q] = rows.iter().fold([0.0; 3], |sums, (_, mean, sd, weight)| {
            let (inverse, gap) = (frame.unit / sd, (mean - frame.origin) / sd);
            [sums[0] + weight, sums[1] + weight * inverse * inverse, sums[2] + weight * gap * gap]
        });
        match weight {
            0.0 => Err(Error::InvalidInput("the rows have no weight".into())),
            _ if !(q + precision + frame.origin).is_finite() => {
                Err(Error::Overflow("a sum over the rows".into()))
            }
            _ => Ok(Self { mean: frame.origin, sd: frame.unit / precision.sqrt(), q, weight }),
        }
    }

    /// The posterior from this `prior` on the mean.
    #[must_use]
    pub fn given(self, prior: &Normal) -> Self {
        let both = self.sd.hypot(prior.sd());
        let mean =
            self.mean * (prior.sd() / both).powi(2) + prior.mean() * (self.sd / both).powi(2);
        Self { mean, sd: self.sd * (prior.sd() / both), ..self }
    }

    /// Cochran's test, if the weights add up to more than 1.
    pub fn heterogeneity(&self) -> Option<Heterogeneity> {
        Heterogeneity::new(self.q, 1, self.weight)
    }

    /// Wald's test of the mean against 0: `z`, and the decimal logarithm of the two-sided p-value,
    /// which stays finite where that underflows.
    pub fn test(&self) -> [f64; 2] {
        let z = self.mean / self.sd;
        [z, ((LN_2 + ln_normal_cdf(-z.abs())) / LN_10).min(0.0)]
    }
}

/// An estimate with a standard error that is scaled by the residuals, and Student's t for its
/// interval: Knapp and Hartung's method, as metafor's `test = "knha"`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct KnappHartung {
    /// The scaled standard error.
    pub sd: f64,
    /// The confidence interval.
    pub interval: [f64; 2],
    /// Of the two-sided test against 0.
    pub p_value: f64,
}

impl KnappHartung {
    /// From an unscaled `sd`, and residuals whose weighted `squares` have `df` degrees of freedom.
    /// There is none if they are 0, or too few for the interval to be finite.
    pub(crate) fn new(
        mean: f64,
        sd: f64,
        squares: f64,
        df: f64,
        level: f64,
    ) -> Result<Option<Self>> {
        let (sd, outside) = (sd * (squares / df).sqrt(), 2.0 * tail_outside(level)?);
        let reach =
            sd * (df * beta_quantile_odds(0.5, 0.5 * df, Shares::from_above(outside))).sqrt();
        let found = || Self {
            sd,
            interval: [mean - reach, mean + reach],
            p_value: f_tail((mean / sd).powi(2), 1.0, df),
        };
        Ok((sd > 0.0 && reach.is_finite()).then(found))
    }
}

/// The probability that F with these degrees of freedom exceeds `f`.
pub(super) fn f_tail(f: f64, above: f64, below: f64) -> f64 {
    beta_shares_at_odds(0.5 * above, 0.5 * below, f * above / below).above
}

/// Egger's test for small-study effects: the weighted regression of the estimates on their sds.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct SmallStudy {
    /// How much an estimate rises with its sd.
    pub slope: f64,
    /// The slope over its standard error.
    pub t: f64,
    /// Of the two-sided test that the slope is 0.
    pub p_value: f64,
    /// Where the line meets an sd of 0.
    pub limit: f64,
}

/// The likelihood-ratio test of one common value against a value for each row.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct LikelihoodRatio {
    /// Twice the logarithm of the ratio. For normal rows it would be Cochran's Q.
    pub statistic: f64,
    /// One less than the total weight.
    pub df: f64,
    /// The probability that χ² with `df` degrees of freedom exceeds the statistic.
    pub p_value: f64,
}

impl<F: Family> Summary<F> {
    /// The consensus of normal rows, without the work of its whole posterior.
    ///
    /// # Errors
    /// The rows are not normal, or as for [`Summary::learn`].
    pub fn consensus_of_estimates(&self) -> Result<Consensus> {
        self.check_usable()?;
        let Sums::Estimates(sums) = &self.sums else {
            return Err(Error::InvalidInput("the rows are not normal".into()));
        };
        let (mean, sd) = (
            sums.by_precision.mean.value() * sums.unit,
            sums.unit / sums.by_precision.weight.value().sqrt(),
        );
        Ok(Consensus { mean, sd, q: sums.q(), weight: sums.weight() })
    }
}

impl Studies<'_> {
    /// The consensus of the normal rows, without the moderators.
    ///
    /// # Errors
    /// A sum overflows.
    pub fn consensus(&self) -> Result<Consensus> {
        let Columns { means, sds, weights } = self.columns();
        Consensus::of(means, sds, weights)
    }

    /// Egger's test, on the normal rows and without the moderators. There is none below ten rows,
    /// where it has no power, or where the sds are all alike.
    pub fn small_study(&self) -> Option<SmallStudy> {
        const MIN_ROWS: usize = 10;
        let Terms { terms, frame, weight, is_binned, .. } = self.terms(true);
        // With weights of `w / sd²`, the sds' mean, and then the sums of squares about the means.
        let [total, moment] = terms.iter().fold([0.0; 2], |sums, [variance, w, ..]| {
            [sums[0] + w / variance, sums[1] + w / variance.sqrt()]
        });
        let centre = moment / total;
        let [xx, xy, yy] = terms.iter().fold([0.0; 3], |sums, [variance, w, wy, wyy]| {
            let x = variance.sqrt() - centre;
            [sums[0] + w * x * x / variance, sums[1] + wy * x / variance, sums[2] + wyy / variance]
        });
        let (slope, residual) = (xy / xx, yy - xy * xy / xx);
        let t = slope / (residual / (weight - 2.0) / xx).sqrt();
        let noise = if is_binned { 100.0 * BINNING_ERROR } else { 1e-12 };
        let is_testable = (terms.len() as f64).min(weight + SLACK) >= MIN_ROWS as f64 || is_binned;
        let is_testable =
            is_testable && weight > 2.0 && xx > noise * weight && residual > noise * yy;
        is_testable.then(|| SmallStudy {
            slope,
            t,
            p_value: f_tail(t * t, 1.0, weight - 2.0),
            limit: frame.outward(-slope * centre),
        })
    }

    /// The test of agreement for rows with exact shapes. There is none if they are normal, have the
    /// weight of only one, or have no value in common.
    ///
    /// # Errors
    /// There are more than [`MAX_EXACT_ROWS`](super::MAX_EXACT_ROWS).
    pub fn likelihood_ratio(&self) -> Result<Option<LikelihoodRatio>> {
        // The highest of this many rows' means, and of points around the consensus, starts the search.
        const MAX_STARTS: usize = 256;
        let (rows, curves) = (self.columns(), self.curves()?);
        let consensus = (!curves.is_empty()).then(|| self.consensus()).transpose()?;
        let Some(Consensus { mean, sd, weight, .. }) =
            consensus.filter(|own| own.weight > 1.0 + SLACK)
        else {
            return Ok(None);
        };
        let ln_likelihood = |offsets: &[f64]| {
            let mut sums = vec![0.0; offsets.len()];
            for (row, own, own_sd, weight) in rows.iter() {
                let mut terms: Vec<f64> =
                    offsets.iter().map(|offset| (mean - own + offset) / own_sd).collect();
                curves[row].apply(&mut terms);
                add_multiple(&mut sums, weight, &terms);
            }
            sums
        };
        let around = (-12..=12).map(|step| sd * f64::from(step).sinh());
        let mut starts: Vec<f64> =
            rows.means.iter().take(MAX_STARTS).map(|own| own - mean).chain(around).collect();
        starts.sort_by(f64::total_cmp);
        starts.dedup_by(|a, b| *a - *b < 1e-3 * sd);
        let heights = ln_likelihood(&starts);
        let best = (0..starts.len())
            .fold(0, |best, at| if heights[at] > heights[best] { at } else { best });
        let range = [starts[best.saturating_sub(1)], starts[(best + 1).min(starts.len() - 1)]];
        let Ok(top) = bracketed_maximum(
            |x| Ok::<_, Infallible>(ln_likelihood(&[x])[0]),
            range,
            &[starts[best]],
            1e-6 * sd,
        );
        let (statistic, df) = ((-2.0 * top.value).max(0.0), weight - 1.0);
        let found = || LikelihoodRatio { statistic, df, p_value: chi_squared_tail(df, statistic) };
        Ok(top.value.is_finite().then(found))
    }
}
