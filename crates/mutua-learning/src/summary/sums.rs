//! The kinds of summary, behind one set of operations.

use std::ops::Range;

use mutua_core::Result;
use mutua_densities::{Family, Pooling, View};

use super::NEGLIGIBLE_WEIGHT;
use super::batch::Weighted;
use super::bearings::Bearings;
use super::estimates::Digested;
use super::function::{Function, Terms};
use super::items::Items;
use super::labels::Labels;
use super::pooled::{Pooled, is_exponential};
use super::tracks::{Packing, Tracks};
use crate::Side;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub(crate) enum Sums {
    Estimates(Digested),
    Tracks(Box<Tracks>),
    Labels(Labels),
    Bearings(Bearings),
    Pooled(Box<Pooled>),
    /// The rows themselves, for a family that has no sufficient statistic.
    Kept(Items),
}

impl Sums {
    /// No rows of the family of `like`.
    pub(crate) fn new(like: &impl Family) -> Self {
        let like = like.view();
        match (like.facts().pooling, Packing::of(like)) {
            (Pooling::Normal, _) => Self::Estimates(Digested::default()),
            (_, Some(packing)) => Self::Tracks(Tracks::new(packing, [].into_iter()).into()),
            (Pooling::Categorical, _) => Self::Labels(Labels::new(like.parameters().len(), 0.0)),
            _ if is_exponential(like) => Self::Pooled(Box::default()),
            _ => Self::Kept(Items::default()),
        }
    }

    /// No rows of the same kind.
    pub(crate) fn emptied(&self) -> Self {
        match self {
            Self::Estimates(_) => Self::Estimates(Digested::default()),
            Self::Tracks(sums) => Self::Tracks(Tracks::new(sums.packing(), sums.angles()).into()),
            Self::Labels(sums) => Self::Labels(Labels::new(sums.vetoes().count(), sums.smoothing)),
            Self::Bearings(sums) => Self::Bearings(Bearings::new(sums.concentration)),
            Self::Pooled(_) => Self::Pooled(Box::default()),
            Self::Kept(_) => Self::Kept(Items::default()),
        }
    }

    /// The sums of some `rows` of `all` alone, of which there must be one.
    pub(crate) fn of(&self, all: Weighted<'_>, rows: Range<usize>, scratch: &mut Vec<f64>) -> Self {
        match self {
            Self::Estimates(_) => Self::Estimates(Digested::of(&all.batch(rows, scratch))),
            Self::Tracks(like) => Self::Tracks(like.of(&all.batch(rows, scratch)).into()),
            Self::Labels(like) => Self::Labels(like.of(all, rows, scratch)),
            Self::Bearings(like) => {
                let block = all.batch(rows, scratch);
                Self::Bearings(like.of(block.columns[0], block.weights))
            }
            Self::Pooled(_) => Self::Pooled(Pooled::from(Items::of(all, rows, scratch)).into()),
            Self::Kept(_) => Self::Kept(Items::of(all, rows, scratch)),
        }
    }

    /// What keeps `other` from being merged in, given that the families are the same.
    pub(crate) fn mismatch(&self, other: &Self) -> Option<&'static str> {
        match (self, other) {
            (Self::Tracks(a), Self::Tracks(b)) => a
                .angles()
                .ne(b.angles())
                .then_some("different coordinates of the tracks are angles"),
            (Self::Labels(a), Self::Labels(b)) => {
                (a.smoothing != b.smoothing).then_some("the soft labels are smoothed differently")
            }
            (Self::Bearings(a), Self::Bearings(b)) => (a.concentration != b.concentration)
                .then_some("the bearings have different concentrations"),
            (Self::Bearings(_), _) | (_, Self::Bearings(_)) => Some(
                "the bearings share one concentration in one, and each has its own in the other",
            ),
            _ => (std::mem::discriminant(self) != std::mem::discriminant(other))
                .then_some("they hold different kinds of sums"),
        }
    }

    /// There must be no [`mismatch`](Self::mismatch).
    pub(crate) fn merge(&mut self, like: View<'_>, other: &Self) {
        match (self, other) {
            (Self::Estimates(sums), Self::Estimates(other)) => sums.merge(other),
            (Self::Tracks(sums), Self::Tracks(other)) => sums.merge(other),
            (Self::Labels(sums), Self::Labels(other)) => sums.merge(other),
            (Self::Bearings(sums), Self::Bearings(other)) => sums.merge(other),
            (Self::Pooled(sums), Self::Pooled(other)) => sums.merge(like, other),
            (Self::Kept(rows), Self::Kept(other)) => rows.extend(other),
            _ => unreachable!("the kinds of sums were checked to match"),
        }
    }

    /// Multiplies every weight by `factor`.
    pub(crate) fn reweigh(&mut self, factor: f64) {
        match self {
            Self::Estimates(sums) => sums.reweigh(factor),
            Self::Tracks(sums) => sums.reweigh(factor),
            Self::Labels(sums) => sums.reweigh(factor),
            Self::Bearings(sums) => sums.reweigh(factor),
            Self::Pooled(sums) => sums.reweigh(factor),
            Self::Kept(rows) => rows.reweigh(factor),
        }
    }

    /// Merges in `part` with the opposite weight.
    pub(crate) fn subtract(&mut self, like: View<'_>, mut part: Self) {
        let before = self.clone();
        part.reweigh(-1.0);
        self.merge(like, &part);
        match (self, &before) {
            (Self::Estimates(sums), Self::Estimates(before)) => sums.clear_residues(before),
            (Self::Tracks(sums), Self::Tracks(before)) => sums.clear_residues(before),
            (Self::Labels(sums), Self::Labels(before)) => sums.clear_residues(before),
            (Self::Bearings(sums), Self::Bearings(before)) => sums.clear_residues(before),
            _ => {}
        }
    }

    /// One side's function, times that of a `prior`.
    ///
    /// [`Undefined`](mutua_core::Error::Undefined) says that it is zero everywhere, or unbounded.
    pub(crate) fn function(
        &self,
        like: View<'_>,
        side: Side,
        prior: Option<&Self>,
    ) -> Result<Function> {
        let of_points = |points: Self| points.function(like, Side::Population, prior);
        Ok(match (self, side, prior) {
            (Self::Bearings(sums), _, Some(Self::Bearings(prior))) => {
                Function::Bearings(sums.peak(side, Some(prior))?)
            }
            (Self::Bearings(sums), ..) => Function::Bearings(sums.peak(side, None)?),

            // The conventional function is the population's, of rows that have shrunk to points.
            // The prior does not shrink.
            (Self::Estimates(sums), Side::Conventional, _) => {
                of_points(Self::Estimates(sums.coarse_grained()))?
            }
            (Self::Tracks(sums), Side::Conventional, _) => {
                of_points(Self::Tracks(sums.coarse_grained().into()))?
            }
            (Self::Labels(sums), Side::Conventional, _) => {
                of_points(Self::Labels(sums.coarse_grained()))?
            }
            (_, Side::Conventional, Some(prior)) => {
                let mut terms = Terms::from(self.function(like, side, None)?);
                terms.multiply(&prior.function(like, Side::Population, None)?.into());
                Function::Terms(terms)
            }
            (_, _, Some(prior)) => {
                let mut both = self.clone();
                both.merge(like, prior);
                both.function(like, side, None)?
            }

            (Self::Estimates(sums), Side::Consensus, _) => Function::Normal(sums.consensus()),
            (Self::Estimates(sums), ..) => Function::Normal(sums.population()?),
            (Self::Tracks(sums), ..) => {
                let peak =
                    if side == Side::Consensus { sums.consensus() } else { sums.population() };
                Function::Tracks(peak?, sums.packing(), sums.angles().collect())
            }
            (Self::Labels(sums), Side::Consensus, _) => {
                let (peak, ln_mode) = sums.consensus()?;
                Function::Labels(peak, ln_mode)
            }
            (Self::Labels(sums), ..) => Function::Labels(sums.population(), Vec::new()),
            (Self::Pooled(sums), ..) => sums.function(like, side)?,
            (Self::Kept(rows), Side::Conventional, _) => {
                Function::Terms(Terms { points: rows.shrunk(like)?, ..Terms::default() })
            }
            (Self::Kept(rows), ..) => {
                Function::Terms(Terms { rows: rows.clone(), ..Terms::default() })
            }
        })
    }

    /// The positive sums whose digits a removal may cancel, given the total `weight`.
    pub(crate) fn sizes(&self, weight: f64) -> Vec<f64> {
        let mut sizes = match self {
            Self::Estimates(sums) => sums.sizes(),
            Self::Tracks(sums) => sums.sizes(),
            Self::Labels(sums) => sums.sizes(),
            Self::Pooled(sums) => sums.sizes(weight),
            Self::Bearings(_) | Self::Kept(_) => Vec::new(),
        };
        sizes.push(weight);
        sizes
    }

    /// Whether these could be the sums of rows of the family of `like`, with this total `weight`.
    pub(crate) fn is_valid(&self, like: View<'_>, weight: f64) -> bool {
        let (valid, own_weight) = match self {
            Self::Estimates(sums) => (sums.is_valid(), sums.weight()),
            Self::Tracks(sums) => {
                (Packing::of(like).is_some_and(|packing| sums.is_valid(packing)), sums.weight())
            }
            Self::Labels(sums) => (sums.is_valid(like.parameters().len()), sums.weight()),
            Self::Bearings(sums) => (sums.is_valid(), sums.weight()),
            Self::Pooled(sums) => (sums.is_valid(like), sums.weight()),
            Self::Kept(rows) => (rows.are_members(like), rows.weights.iter().sum()),
        };
        valid && (own_weight - weight).abs() <= 1e-6 * weight + 1e20 * NEGLIGIBLE_WEIGHT
    }
}
