//! What each row does to the consensus, worked out on demand.

mod estimates;
mod ranking;
mod tracks;

use std::borrow::Cow;

use mutua_core::{Error, Result};
use mutua_densities::{Family, LogNormal, Normal, VonMises, VonMisesFisher};
use mutua_divergences::kl;
use mutua_numerics::special::{normal_shares, versine};

use self::estimates::Others;
use self::tracks::Fusion;
use super::{SIGNIFICANCE, chi_squared_tail};
use crate::formulas::Direction;
use crate::summary::bearings::fisher_information;
use crate::summary::estimates::Estimates;
use crate::summary::sums::Sums;
use crate::{Rows, Side, Summary};

/// One row's part in the consensus.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Source {
    /// Which row, counted from 0.
    pub index: usize,
    /// Its share of the consensus; the shares add up to 1.
    ///
    /// It goes by weight times precision for normal, log-normal and multivariate normal rows (there as
    /// `tr(P⁻¹ w Σ⁻¹)/d`), by weight times concentration for directions, and by weight otherwise.
    pub share: f64,
    /// How far it lies from the rest, in sds.
    ///
    /// For estimates it is the signed difference from the consensus of the other rows, over the sd of
    /// that difference, and for tracks the Mahalanobis length of that difference. For other rows it is
    /// `√(2 KL(mode ‖ row))` from the consensus mode, or `√(2 KL(row ‖ mode))` to the population's if
    /// classes are vetoed or there is no consensus.
    pub residual: f64,
    /// For estimates and tracks, the chance of so large a residual if all the rows agree.
    pub p_value: Option<f64>,
    /// Whether the residual is one that, among so many normal rows that agree, some row would reach at
    /// most one time in twenty.
    pub stands_out: bool,
}

/// Each row's part in the consensus. It holds nothing for each row.
#[derive(Debug)]
pub struct Sources<'a, F: Clone> {
    rows: &'a Rows<F>,
    summary: Cow<'a, Summary<F>>,
    gauge: Gauge<'a, F>,
}

/// What a row is measured against.
#[derive(Debug)]
enum Gauge<'a, F> {
    Estimates(&'a Estimates),
    Tracks(Fusion<'a>),
    Bearings {
        direction: f64,
        information: f64,
    },
    Divergence {
        mode: Option<(F, Direction)>,
        /// The sum of the rows' weights times their [`precision`], or 0 if they have none.
        total_precision: f64,
    },
}

/// Beyond this share, taking a row out of the sums would cancel their digits.
const DOMINANT: f64 = 0.999;

impl<F: Family> Rows<F> {
    /// Each row's part in the consensus.
    ///
    /// # Errors
    /// As for [`Summary::learn`].
    pub fn sources(&self) -> Result<Sources<'_, F>> {
        let summary = self.summary();
        summary.check_usable()?;
        let gauge = match &summary.sums {
            Sums::Estimates(sums) => Gauge::Estimates(sums),
            Sums::Tracks(sums) => Gauge::Tracks(Fusion::new(sums)),
            Sums::Bearings(sums) => {
                let mode = sums.peak(Side::Consensus, None)?.mode;
                let has_direction = f64::from(sums.resultant_length() > 0.0);
                Gauge::Bearings {
                    direction: mode[0],
                    information: fisher_information(mode[1]) * has_direction,
                }
            }
            Sums::Labels(_) | Sums::Pooled(_) | Sums::Kept(_) => Gauge::Divergence {
                mode: reference_mode(summary)?,
                total_precision: self.total_precision()?,
            },
        };
        Ok(Sources { rows: self, summary: summary.settled(), gauge })
    }

    fn total_precision(&self) -> Result<f64> {
        if precision(self.summary().like()).is_none() {
            return Ok(0.0);
        }
        let of_row = |index| Ok(self.weight(index)? * precision(&self.row(index)?).unwrap_or(0.0));
        (0..self.len()).map(of_row).sum()
    }
}

/// The consensus mode, or the population's if classes are vetoed or there is no consensus.
fn reference_mode<F: Family>(summary: &Summary<F>) -> Result<Option<(F, Direction)>> {
    let is_vetoed =
        matches!(&summary.sums, Sums::Labels(labels) if labels.vetoes().any(|rows| rows > 0));
    if !is_vetoed && let Some(mode) = summary.mode(Side::Consensus)? {
        return Ok(Some((mode, Direction::ToRows)));
    }
    Ok(summary.mode(Side::Population)?.map(|mode| (mode, Direction::FromRows)))
}

/// The precision of a row whose family has a consensus that is a mean weighted by it.
fn precision(row: &impl Family) -> Option<f64> {
    let view = row.view();
    (view.downcast_ref().map(|row: &LogNormal| row.sigma().powi(-2)))
        .or_else(|| view.downcast_ref().map(VonMises::concentration))
        .or_else(|| view.downcast_ref().map(VonMisesFisher::concentration))
}

impl<F: Family> Sources<'_, F> {
    /// One row's part.
    ///
    /// # Errors
    /// There is no such row, or its divergence from the mode cannot be found.
    pub fn get(&self, index: usize) -> Result<Source> {
        let (numbers, weight) = self.rows.numbers(index)?;
        let share = self.share(index, &numbers, weight)?;
        let residual = self.residual(index, &numbers, weight)?;
        let tail = match &self.gauge {
            Gauge::Tracks(fusion) => {
                chi_squared_tail(fusion.dimension() as f64, residual * residual)
            }
            _ => 2.0 * normal_shares(residual.abs()).above,
        };
        let is_test = matches!(self.gauge, Gauge::Estimates(_) | Gauge::Tracks(_));
        Ok(Source {
            index,
            share,
            residual,
            p_value: is_test.then_some(tail),
            stands_out: tail * (self.rows.len() as f64) < SIGNIFICANCE,
        })
    }

    /// Every row's part, in order.
    pub fn iter(&self) -> impl Iterator<Item = Result<Source>> {
        (0..self.rows.len()).map(|index| self.get(index))
    }

    /// The consensus mode of all the rows but one, if they have one. For a family that is not
    /// exponential, each call searches over all the rows.
    ///
    /// # Errors
    /// There is no such row, or the search fails.
    pub fn without(&self, index: usize) -> Result<Option<F>> {
        let rest = self.rows.summary_without(&self.summary, index)?;
        match rest.consensus_mode() {
            // No weight is left, or no two angles to give a concentration.
            Err(Error::InvalidInput(_)) => Ok(None),
            mode => mode,
        }
    }

    /// For estimates, the posterior of the consensus mean from all the rows but one, if any are left.
    ///
    /// # Errors
    /// There is no such row.
    pub fn mean_without(&self, index: usize) -> Result<Option<Normal>> {
        let (numbers, weight) = self.rows.numbers(index)?;
        let Gauge::Estimates(sums) = self.gauge else { return Ok(None) };
        let others = self.other_estimates(sums, index, &numbers, weight)?;
        let law = |Others { mean, variance, .. }| {
            Normal::new(mean * sums.unit, variance.sqrt() * sums.unit).ok()
        };
        Ok(others.and_then(law))
    }

    fn share(&self, index: usize, numbers: &[f64], weight: f64) -> Result<f64> {
        Ok(match &self.gauge {
            Gauge::Estimates(sums) => estimates::share(sums, numbers, weight),
            Gauge::Tracks(fusion) => fusion.share(numbers, weight),
            Gauge::Divergence { total_precision, .. } if *total_precision > 0.0 => {
                weight * precision(&self.rows.row(index)?).unwrap_or(0.0) / total_precision
            }
            _ => weight / self.summary.weight(),
        })
    }

    /// A row that counts several times is still one draw.
    fn residual(&self, index: usize, numbers: &[f64], weight: f64) -> Result<f64> {
        Ok(match &self.gauge {
            Gauge::Estimates(sums) => {
                self.other_estimates(sums, index, numbers, weight)?.map_or(0.0, |others| {
                    others.gap / ((numbers[1] / sums.unit).powi(2) + others.variance).sqrt()
                })
            }
            Gauge::Tracks(fusion) => self.track_residual(fusion, index, numbers, weight)?,
            Gauge::Bearings { direction, information } => {
                (*information * 2.0 * versine(numbers[0] - direction)).sqrt()
            }
            Gauge::Divergence { mode: None, .. } => 0.0,
            Gauge::Divergence { mode: Some((mode, direction)), .. } => {
                let row = self.rows.row(index)?;
                let (p, q) = direction.order(mode, &row);
                (kl(p, q)?.value.max(0.0) * 2.0).sqrt()
            }
        })
    }
}
