//! The law of one more draw, under the population posterior.

use std::f64::consts::PI;

use mutua_core::{Error, Estimate, Method, Result, Space};
use mutua_densities::{Categorical, Family, StudentT};
use mutua_numerics::Matrix;
use mutua_numerics::special::{ln_beta, ln_gamma};

use super::normal::{Covariance, split};
use super::{Setting, bearings, integrate};
use crate::options::tail_outside;
use crate::summary::function::{Function, Terms, rounding};
use crate::summary::sums::Sums;
use crate::{Options, Posterior, Side, Summary};

/// The law of one more draw, `∫ h_y g(y) dvol / ∫ g dvol`, where it has a closed form.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Predictive {
    /// For normal rows.
    StudentT(StudentT),
    /// For multivariate normal rows.
    MultivariateT {
        /// Its centre.
        location: Vec<f64>,
        /// Its scale matrix: the covariance times `(df − 2)/df`.
        scale: Matrix,
        /// Its degrees of freedom.
        df: f64,
    },
    /// For soft labels.
    Categorical(Categorical),
}

impl<F: Family> Summary<F> {
    /// The law of one more draw, under the population posterior.
    ///
    /// # Errors
    /// [`Error::Undefined`] if the population cannot be normalised, or the family has no closed form
    /// for this law: [`ln_predictive`](Self::ln_predictive) gives its density for every family.
    pub fn predictive(&self, options: &Options) -> Result<Predictive> {
        self.check_usable()?;
        let (side, volume) = (Side::Population, options.volume.unwrap_or(self.default_volume()));
        match self.sums.function(self.like().view(), side, None)? {
            Function::Normal(peak) => {
                let (df, growth) =
                    Covariance::of_estimates(peak.weight, side, volume).student(volume)?;
                StudentT::new(peak.mode[0], peak.mode[1] * growth.sqrt(), df)
                    .map(Predictive::StudentT)
            }
            Function::Tracks(peak, packing, _) if !packing.is_diagonal => {
                let (mean, matrix) = split(&peak.mode);
                let d = mean.len();
                let (df, growth) =
                    Covariance::of_tracks(d, peak.weight, side, volume).student(volume)?;
                let scale = Matrix::from_fn(d, d, |i, j| matrix[(i, j)] * growth);
                Ok(Predictive::MultivariateT { location: mean.to_vec(), scale, df })
            }
            Function::Labels(peak, _) => {
                let alpha = super::labels::pseudo_count(volume, peak.mode.len());
                let total = peak.weight + alpha * peak.mode.len() as f64;
                let means: Vec<f64> =
                    peak.mode.iter().map(|p| (peak.weight * p + alpha) / total).collect();
                Categorical::new(&means).map(Predictive::Categorical)
            }
            _ => Err(Error::Undefined(format!(
                "the predictive distribution of {} rows has no closed form",
                self.like().name()
            ))),
        }
    }

    /// The logarithm of the [predictive](Self::predictive) density at `point`, for any family.
    ///
    /// # Errors
    /// The point has the wrong size or is not a number, the population cannot be normalised, or an
    /// integral fails.
    pub fn ln_predictive(&self, point: &[f64], options: &Options) -> Result<Estimate> {
        self.check_usable()?;
        let like = self.like();
        if like.ln_density(point)? == f64::NEG_INFINITY && self.is_outside_every_support(point) {
            return Ok(Estimate::exact(f64::NEG_INFINITY));
        }
        let volume = options.volume.unwrap_or(self.default_volume());
        let setting =
            Setting { side: Side::Population, volume, options, tail: tail_outside(options.level)? };
        match &self.sums {
            Sums::Bearings(rows) => {
                let mut with_point = rows.of(point, None);
                with_point.concentration = Some(rows.shared_concentration()?.value());
                evidence_ratio(
                    bearings::posterior(
                        &with_point.peak(Side::Conventional, Some(rows))?,
                        setting,
                    )?,
                    bearings::posterior(&rows.peak(Side::Population, None)?, setting)?,
                )
            }
            // The coordinates are independent Student's t.
            Sums::Tracks(sums) if sums.packing().is_diagonal => {
                let mut mode = sums.population()?.mode;
                self.unwrap_towards(&mut mode, point);
                let (df, growth) =
                    Covariance::of_estimates(self.weight(), Side::Population, volume)
                        .student(volume)?;
                let term = |i: usize| {
                    StudentT::new(mode[i], mode[point.len() + i] * growth.sqrt(), df)?
                        .ln_density(&point[i..=i])
                };
                Ok(closed_sum(&(0..point.len()).map(term).collect::<Result<Vec<_>>>()?))
            }
            Sums::Pooled(_) | Sums::Kept(_) => {
                let rows =
                    Terms::from(self.sums.function(like.view(), Side::Population, None)?).rows;
                let mut terms = Terms { rows, ..Terms::default() };
                let without = integrate(like, &terms, setting)?;
                terms.points.push(point, 1.0);
                evidence_ratio(integrate(like, &terms, setting)?, without)
            }
            _ => {
                let terms = match self.predictive(options)? {
                    Predictive::StudentT(law) => [law.ln_density(point)?, 0.0],
                    Predictive::Categorical(law) => [law.ln_density(point)?, 0.0],
                    Predictive::MultivariateT { mut location, scale, df } => {
                        self.unwrap_towards(&mut location, point);
                        ln_multivariate_t(&location, &scale, df, point)
                    }
                };
                Ok(closed_sum(&terms))
            }
        }
    }

    fn is_outside_every_support(&self, point: &[f64]) -> bool {
        let inside = |low: f64, high: f64| (low..=high).contains(&point[0]);
        self.like().has_fixed_support()
            && match self.like().support() {
                Space::Interval { low, high } => !inside(low, high),
                Space::Counts { low, high } => !inside(low, high) || point[0].fract() != 0.0,
                _ => false,
            }
    }
}

fn closed_sum(terms: &[f64]) -> Estimate {
    let error = 8.0 * (rounding(terms) + rounding(&[1.0]));
    Estimate { value: terms.iter().sum(), error, method: Method::ClosedForm }
}

/// The logarithms of the normaliser's reciprocal and of the kernel.
fn ln_multivariate_t(location: &[f64], scale: &Matrix, df: f64, point: &[f64]) -> [f64; 2] {
    let (factor, half) = (scale.cholesky(), 0.5 * point.len() as f64);
    let white = factor.solve_lower(Matrix::from_fn(point.len(), 1, |i, _| point[i] - location[i]));
    let ln_gamma_ratio = ln_gamma(half) - ln_beta(half, 0.5 * df);
    [
        ln_gamma_ratio - half * (df * PI).ln() - factor.ln_diagonal_product(),
        -(0.5 * df + half) * (white.dot(&white) / df).ln_1p(),
    ]
}

fn evidence_ratio<F>(with_point: Posterior<F>, without: Posterior<F>) -> Result<Estimate> {
    let evidence = |side: &Posterior<F>| {
        side.ln_evidence.ok_or_else(|| Error::Undefined(side.reason.clone().unwrap_or_default()))
    };
    Ok(Estimate {
        value: -evidence(&without)? + evidence(&with_point)?,
        error: with_point.error + without.error,
        method: with_point.method.max(without.method),
    })
}
