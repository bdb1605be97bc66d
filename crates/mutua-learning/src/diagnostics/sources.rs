//! What each row does to the consensus, worked out on demand.

mod ranking;

use std::borrow::Cow;

use mutua_core::{Error, Result};
use mutua_densities::{Family, LogNormal, VonMises, VonMisesFisher};
use mutua_divergences::kl;
use mutua_numerics::Matrix;
use mutua_numerics::special::{normal_shares, versine};

use super::{SIGNIFICANCE, chi_squared_tail};
use crate::summary::bearings::fisher_information;
use crate::summary::estimates::Estimates;
use crate::summary::function::Side;
use crate::summary::sums::Sums;
use crate::summary::tracks::{Tracks, applied, dot};
use crate::{Rows, Summary};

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

#[derive(Debug)]
enum Gauge<'a, F> {
    Estimates(&'a Estimates),
    Tracks { sums: &'a Tracks, information: Matrix, covariance: Matrix },
    Bearings { direction: f64, information: f64 },
    Divergence { mode: Option<(F, Side)>, total: f64 },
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
            Sums::Tracks(sums) => {
                let information = sums.information();
                Gauge::Tracks {
                    sums,
                    covariance: information.positive_definite_inverse(),
                    information,
                }
            }
            Sums::Bearings(sums) => {
                let mode = sums.peak(Side::Consensus, None)?.mode;
                let has_direction = f64::from(sums.resultant_length() > 0.0);
                Gauge::Bearings {
                    direction: mode[0],
                    information: fisher_information(mode[1]) * has_direction,
                }
            }
            sums => {
                let vetoed =
                    matches!(sums, Sums::Labels(labels) if labels.vetoes().any(|rows| rows > 0));
                let mut mode = None;
                for side in [Side::Consensus, Side::Population].into_iter().skip(vetoed.into()) {
                    if mode.is_none() {
                        mode = summary.mode(side)?.map(|mode| (mode, side));
                    }
                }
                let mut total = 0.0;
                if precision(summary.like()).is_some() {
                    for index in 0..self.len() {
                        total += self.weight(index)? * precision(&self.row(index)?).unwrap_or(0.0);
                    }
                }
                Gauge::Divergence { mode, total }
            }
        };
        Ok(Sources { rows: self, summary: summary.settled(), gauge })
    }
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
        let [share, residual] = self.measure(index, &numbers, weight)?;
        let tail = match &self.gauge {
            Gauge::Tracks { sums, .. } => {
                chi_squared_tail(sums.dimension() as f64, residual * residual)
            }
            _ => 2.0 * normal_shares(residual.abs()).above,
        };
        let is_test = matches!(self.gauge, Gauge::Estimates(_) | Gauge::Tracks { .. });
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

    /// For estimates, the consensus mean of all the rows but one, and its sd.
    ///
    /// # Errors
    /// There is no such row.
    pub fn mean_without(&self, index: usize) -> Result<Option<[f64; 2]>> {
        let (numbers, weight) = self.rows.numbers(index)?;
        let Gauge::Estimates(sums) = self.gauge else { return Ok(None) };
        let others = self.other_estimates(sums, index, &numbers, weight)?;
        Ok(others
            .map(|Others { mean, variance, .. }| [mean, variance.sqrt()].map(|x| x * sums.unit)))
    }

    fn share(&self, index: usize, numbers: &[f64], weight: f64) -> Result<f64> {
        Ok(match &self.gauge {
            Gauge::Estimates(sums) => {
                weight / (numbers[1] / sums.unit).powi(2) / sums.by_precision.weight.value()
            }
            Gauge::Tracks { sums, covariance, .. } => {
                let own = track_covariance(sums, numbers).positive_definite_inverse();
                weight * covariance.dot(&own) / sums.dimension() as f64
            }
            Gauge::Divergence { total, .. } if *total > 0.0 => {
                weight * precision(&self.rows.row(index)?).unwrap_or(0.0) / total
            }
            _ => weight / self.rows.summary().weight(),
        })
    }

    /// A row's share and its residual.
    fn measure(&self, index: usize, numbers: &[f64], weight: f64) -> Result<[f64; 2]> {
        let share = self.share(index, numbers, weight)?;
        // A row that counts several times is still one draw.
        let residual = match &self.gauge {
            Gauge::Estimates(sums) => {
                self.other_estimates(sums, index, numbers, weight)?.map_or(0.0, |others| {
                    others.gap / ((numbers[1] / sums.unit).powi(2) + others.variance).sqrt()
                })
            }
            Gauge::Tracks { sums, information, .. } => {
                self.track_residual(sums, information, index, share)?
            }
            Gauge::Bearings { direction, information } => {
                (*information * 2.0 * versine(numbers[0] - direction)).sqrt()
            }
            Gauge::Divergence { mode: None, .. } => 0.0,
            Gauge::Divergence { mode: Some((mode, side)), .. } => {
                let row = self.rows.row(index)?;
                let apart = if *side == Side::Consensus { kl(mode, &row) } else { kl(&row, mode) };
                (apart?.value.max(0.0) * 2.0).sqrt()
            }
        };
        Ok([share, residual])
    }

    fn other_estimates(
        &self,
        sums: &Estimates,
        index: usize,
        numbers: &[f64],
        weight: f64,
    ) -> Result<Option<Others>> {
        let (share, own) = (self.share(index, numbers, weight)?, numbers[0] / sums.unit);
        let all = &sums.by_precision;
        if share <= DOMINANT {
            let gap = -all.mean.offset_from(own) / (1.0 - share);
            let variance = (all.weight.value() * (1.0 - share)).recip();
            return Ok(Some(Others { mean: all.mean.value() - gap * share, variance, gap }));
        }
        let rest = self.rows.summary_without(&self.summary, index)?;
        let Sums::Estimates(rest) = &rest.sums else { return Ok(None) };
        let (others, factor) = (&rest.by_precision, rest.unit / sums.unit);
        Ok((rest.weight() > 0.0).then(|| Others {
            mean: others.mean.value() * factor,
            variance: factor * factor / others.weight.value(),
            gap: -others.mean.scaled(factor).offset_from(own),
        }))
    }

    fn track_residual(
        &self,
        sums: &Tracks,
        information: &Matrix,
        index: usize,
        share: f64,
    ) -> Result<f64> {
        let ((numbers, weight), d) = (self.rows.numbers(index)?, sums.dimension());
        let own = track_covariance(sums, &numbers);
        // The sum of the row's shares in all directions bounds the largest of them.
        let (gap, others) = if share * d as f64 <= DOMINANT {
            let precision = own.positive_definite_inverse();
            let others =
                Matrix::from_fn(d, d, |i, j| information[(i, j)] - weight * precision[(i, j)])
                    .positive_definite_inverse();
            (applied(&others, &applied(information, &sums.residual(&numbers))), others)
        } else {
            match self.rows.summary_without(&self.summary, index)?.sums {
                Sums::Tracks(rest) if rest.weight() > 0.0 => {
                    (rest.residual(&numbers), rest.information().positive_definite_inverse())
                }
                _ => return Ok(0.0),
            }
        };
        let factor = Matrix::from_fn(d, d, |i, j| own[(i, j)] + others[(i, j)]).cholesky();
        let white = factor.solve_lower(Matrix::from_column(&gap));
        Ok(dot(white.entries(), white.entries()).sqrt())
    }
}

/// The consensus of all the estimates but one, in the summary's unit.
struct Others {
    mean: f64,
    variance: f64,
    /// The one estimate less `mean`.
    gap: f64,
}

fn track_covariance(sums: &Tracks, numbers: &[f64]) -> Matrix {
    Matrix::from_upper_triangle(sums.dimension(), &numbers[sums.dimension()..])
}
