//! What each row does to the consensus, worked out on demand.

mod estimates;
mod ranking;
mod tracks;

use std::borrow::Cow;

use mutua_core::{Error, Result};
use mutua_densities::{Family, Normal};
use mutua_divergences::kl;
use mutua_numerics::special::{chi_squared_tail, normal_shares, versine};

use self::estimates::Others;
use self::ranking::Ranking;
use self::tracks::Fusion;
use super::SIGNIFICANCE;
use crate::Direction;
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
    /// `√(2 KL(mode ‖ row))` from the consensus mode, or `√(2 KL(row ‖ mode))` to the population's for
    /// soft labels and where there is no consensus. The rest never includes the
    /// [outliers](Sources::outliers).
    pub residual: f64,
    /// For estimates and tracks, the chance of so large a residual if all the rows agree.
    pub p_value: Option<f64>,
    /// Whether it is one of the [outliers](Sources::outliers). Where those are not sought, whether its
    /// residual is one that some row would reach at most one time in twenty, if all agreed.
    pub stands_out: bool,
}

/// Each row's part in the consensus. It holds nothing for each row.
#[derive(Debug)]
pub struct Sources<'a, F: Clone + 'static> {
    rows: &'a Rows<F>,
    summary: Cow<'a, Summary<F>>,
    gauge: Gauge<'a, F>,
    /// The sum of the rows' weights times their declared precisions, or 0 if they have none.
    total_precision: f64,
    outliers: Vec<usize>,
    /// Whether the search for outliers decides which rows stand out.
    is_searched: bool,
}

/// What a row is measured against.
#[derive(Debug)]
enum Gauge<'a, F> {
    Estimates(&'a Estimates),
    /// All the tracks, and those that are no outliers.
    Tracks(Box<[Fusion; 2]>),
    Bearings {
        direction: f64,
        information: f64,
    },
    Divergence(Option<(F, Direction)>),
}

/// Beyond this share, taking a row out of the sums would cancel their digits.
const DOMINANT: f64 = 0.999;

/// Except among tracks, no more outliers than this are sought, since each takes a new consensus.
const MAX_OUTLIERS: usize = 8;

impl<F: Family> Rows<F> {
    /// Each row's part in the consensus.
    ///
    /// # Errors
    /// As for [`Summary::learn`].
    pub fn sources(&self) -> Result<Sources<'_, F>> {
        let summary = self.summary();
        summary.check_usable()?;
        let of_row =
            |index| Ok(self.weight(index)? * self.row(index)?.facts().precision.unwrap_or(0.0));
        let has_precision = matches!(summary.sums, Sums::Pooled(_) | Sums::Kept(_))
            && summary.like().facts().precision.is_some();
        let mut sources = Sources {
            rows: self,
            summary: summary.settled(),
            gauge: Gauge::Divergence(None),
            total_precision: (0..if has_precision { self.len() } else { 0 })
                .map(of_row)
                .sum::<Result<_>>()?,
            outliers: Vec::new(),
            is_searched: false,
        };
        if let Sums::Estimates(sums) = &summary.sums {
            return Ok(Sources { gauge: Gauge::Estimates(sums), ..sources });
        }
        // A concentration that is estimated from the angles says nothing of which are wrong.
        if !matches!(summary.sums, Sums::Bearings(sums) if sums.concentration.is_none())
            && sources.summary.diagnostics()?.disagree
        {
            sources.find_outliers()?;
        }
        let kept = sources.summary_without_outliers()?;
        let gauge = Gauge::of(summary, &kept, Side::Consensus)?;
        Ok(Sources { gauge, ..sources })
    }
}

impl<F: Family> Gauge<'_, F> {
    /// Against the mode of one `side` of the rows that are `kept` of `all`, or else the population's.
    fn of(all: &Summary<F>, kept: &Summary<F>, side: Side) -> Result<Self> {
        Ok(match (&all.sums, &kept.sums) {
            (Sums::Tracks(all), Sums::Tracks(kept)) => {
                Self::Tracks([all, kept].map(|sums| Fusion::new(sums)).into())
            }
            (_, Sums::Bearings(sums)) => {
                let mode = sums.peak(Side::Consensus, None)?.mode;
                let information =
                    fisher_information(mode[1]) * f64::from(sums.resultant_length() > 0.0);
                Self::Bearings { direction: mode[0], information }
            }
            _ => {
                let side = if all.is_of_labels() { Side::Population } else { side };
                let mode = |side| {
                    Ok::<_, Error>(kept.mode(side)?.map(|mode| (mode, Direction::from(side))))
                };
                Self::Divergence(match mode(side)? {
                    None => mode(Side::Population)?,
                    found => found,
                })
            }
        })
    }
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
            Gauge::Tracks(both) => {
                chi_squared_tail(both[0].sums.packing().dimension as f64, residual * residual)
            }
            _ => 2.0 * normal_shares(residual.abs()).above,
        };
        let is_test = matches!(self.gauge, Gauge::Estimates(_) | Gauge::Tracks(_));
        Ok(Source {
            index,
            share,
            residual,
            p_value: is_test.then_some(tail),
            stands_out: match self.is_searched {
                true => self.outliers.binary_search(&index).is_ok(),
                false => tail * (self.rows.len() as f64) < SIGNIFICANCE,
            },
        })
    }

    /// Where the rows disagree, the fewest whose removal restores agreement, in order. There are none
    /// unless they are a minority, and none among estimates, which have a model of their disagreement.
    ///
    /// Among up to twelve tracks no smaller set would do. Among more it is found by least trimmed
    /// squares. Other rows are taken from the farthest inward, up to eight of them.
    pub fn outliers(&self) -> &[usize] {
        &self.outliers
    }

    /// The summary of the rows that are no [outliers](Self::outliers).
    ///
    /// # Errors
    /// As for [`Summary::add_members`].
    pub fn summary_without_outliers(&self) -> Result<Cow<'_, Summary<F>>> {
        Ok(match self.outliers.is_empty() {
            true => Cow::Borrowed(&*self.summary),
            false => Cow::Owned(self.rows.summary_without(&self.summary, &self.outliers)?),
        })
    }

    /// The summary of all the rows but one.
    ///
    /// # Errors
    /// There is no such row.
    pub fn summary_without(&self, index: usize) -> Result<Summary<F>> {
        self.rows.summary_without(&self.summary, &[index])
    }

    fn find_outliers(&mut self) -> Result<()> {
        self.is_searched = true;
        if let Sums::Tracks(sums) = &self.summary.sums {
            self.outliers = tracks::outliers(sums, self.rows.weighted());
            return Ok(());
        }
        // One precise row can draw the consensus to itself, but not the population.
        self.gauge = Gauge::of(&self.summary, &self.summary, Side::Population)?;
        let minority = (self.rows.len() - 1) / 2;
        let farthest = self.farthest(minority.min(MAX_OUTLIERS) + 1)?;
        let indices: Vec<usize> = farthest.iter().map(|source| source.index).collect();
        // Rows that are equally far, as votes for one class are, go or stay together.
        for count in
            (1..indices.len()).filter(|&at| farthest[at].residual < farthest[at - 1].residual)
        {
            let rest = self.rows.summary_without(&self.summary, &indices[..count])?;
            if rest.diagnostics().is_ok_and(|found| !found.disagree) {
                self.outliers = indices[..count].to_vec();
                self.outliers.sort_unstable();
                return Ok(());
            }
        }
        self.is_searched = minority <= MAX_OUTLIERS;
        Ok(())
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
        match self.summary_without(index)?.consensus_mode() {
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
            Gauge::Tracks(both) => both[0].key(numbers, weight, Ranking::Share),
            _ if self.total_precision > 0.0 => {
                weight * self.rows.row(index)?.facts().precision.unwrap_or(0.0)
                    / self.total_precision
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
            Gauge::Tracks(both) => self.track_residual(&both[1], index, numbers, weight)?,
            Gauge::Bearings { direction, information } => {
                (*information * 2.0 * versine(numbers[0] - direction)).sqrt()
            }
            Gauge::Divergence(None) => 0.0,
            Gauge::Divergence(Some((mode, direction))) => {
                let row = self.rows.row(index)?;
                let (p, q) = direction.order(mode, &row);
                (kl(p, q)?.value.max(0.0) * 2.0).sqrt()
            }
        })
    }
}
