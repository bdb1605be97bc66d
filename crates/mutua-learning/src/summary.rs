//! Weighted rows, reduced to what the posteriors need of them.

pub(crate) mod batch;
pub(crate) mod bearings;
pub(crate) mod counts;
pub(crate) mod estimates;
pub(crate) mod function;
mod insertion;
pub(crate) mod items;
mod labels;
pub(crate) mod memo;
mod pooled;
mod removal;
#[cfg(feature = "serde")]
mod saved;
mod scatter;
pub(crate) mod sums;
mod total;
pub(crate) mod tracks;

use std::borrow::Cow;

use mutua_core::{Error, Result};
use mutua_densities::{Family, VonMises};

use self::batch::check_size;
use self::bearings::Bearings;
pub use self::bearings::Concentration;
use self::memo::Memo;
use self::sums::Sums;
use self::total::Total;
use self::tracks::Tracks;

/// The least total weight that can be learned from.
const MIN_WEIGHT: f64 = 1e-200;

/// Rows that weigh less than this, as those long forgotten do, change no digit of an answer. Their
/// sums may have underflowed, and are left out.
const NEGLIGIBLE_WEIGHT: f64 = 1e-250;

/// Weighted rows of one family, reduced to what the posteriors need of them.
///
/// For an exponential family its size is fixed, however many rows stream in; for any other it keeps
/// the rows. Summaries [merge](Self::merge) in any order, so a data set can be cut into shards. With
/// the `serde` feature it has a versioned saved form, which is validated when it is loaded.
///
/// ```
/// use mutua_densities::Normal;
/// use mutua_learning::{Options, Summary};
///
/// let mut here = Summary::of(&[Normal::new(1.0, 0.5)?, Normal::new(2.0, 0.5)?])?;
/// let mut there = Summary::new(here.like());
/// there.add_columns(&[[3.0, 4.0], [0.5, 0.5]], None)?; // The means, then the sds.
/// here.merge(&there)?;
///
/// let learned = here.learn(&Options::default())?;
/// assert_eq!(learned.consensus.mode, Some(Normal::new(2.5, 0.5)?));
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Summary<F> {
    like: F,
    rows: u64,
    weight: Total,
    pub(crate) sums: Sums,
    /// The largest that each of the sums' sizes has been at a removal, which bounds their rounding.
    largest_sizes: Vec<f64>,
    pub(crate) memo: Memo,
}

impl<F: Family> Summary<F> {
    /// No rows yet, of the family of `like`. That member itself is not a row.
    pub fn new(like: &F) -> Self {
        Self::holding(like.clone(), Sums::new(like))
    }

    fn holding(like: F, sums: Sums) -> Self {
        Self {
            like,
            rows: 0,
            weight: Total::default(),
            sums,
            largest_sizes: Vec::new(),
            memo: Memo::default(),
        }
    }

    /// The summary of `rows`, each with weight 1.
    ///
    /// # Errors
    /// There are no rows, or they are not all of one family.
    pub fn of(rows: &[F]) -> Result<Self> {
        let mut summary = Self::new(rows.first().ok_or_else(no_rows)?);
        summary.add_all(rows, None)?;
        Ok(summary)
    }

    /// No rows yet of von Mises distributions that share one `concentration`, so that only their
    /// mean direction is learned. With `None` it is estimated from the angles. The only
    /// [column](Self::add_columns) is the angle, in radians.
    ///
    /// To learn from rows that each have their own concentration, use [`new`](Self::new).
    ///
    /// # Errors
    /// The concentration is not positive and finite.
    pub fn of_bearings(concentration: Option<f64>) -> Result<Self>
    where
        F: From<VonMises>,
    {
        bearings::check_concentration(concentration)?;
        let sums = Sums::Bearings(Bearings::new(concentration));
        Ok(Self::holding(VonMises::new(0.0, concentration.unwrap_or(1.0))?.into(), sums))
    }

    /// Declares these coordinates of multivariate normal rows, counted from 0, to be angles in
    /// radians. Rows on either side of ±π then fuse across it.
    ///
    /// # Errors
    /// The summary is not an empty one of multivariate normals, or it has no such coordinate.
    pub fn with_angles(self, coordinates: &[usize]) -> Result<Self> {
        let (Sums::Tracks(tracks), 0) = (&self.sums, self.rows) else {
            return Err(Error::InvalidInput(
                "only multivariate normal rows have angular coordinates, named before the first row"
                    .into(),
            ));
        };
        let dimension = tracks.packing().dimension;
        if let Some(beyond) = coordinates.iter().find(|&&coordinate| coordinate >= dimension) {
            return Err(Error::InvalidInput(format!(
                "the tracks have {dimension} coordinates, so number {} cannot be an angle",
                beyond.saturating_add(1)
            )));
        }
        let angles = (0..dimension).filter(|at| coordinates.contains(at));
        Ok(Self { sums: Sums::Tracks(Tracks::new(tracks.packing(), angles).into()), ..self })
    }

    /// Has the consensus of soft labels add `pseudo_count` to every class of every row, so that a
    /// zero is no veto. A row without [its votes](Self::add_counts) counts as one vote. The
    /// population and the verdict on disagreement stay those of the rows as given.
    ///
    /// # Errors
    /// The summary is not an empty one of soft labels, or the count is negative or not finite.
    pub fn with_smoothing(mut self, pseudo_count: f64) -> Result<Self> {
        check_size("pseudo-count", pseudo_count)?;
        let (Sums::Labels(labels), 0) = (&mut self.sums, self.rows) else {
            return Err(Error::InvalidInput(
                "only soft labels are smoothed, and from their first row on".into(),
            ));
        };
        labels.smoothing = pseudo_count;
        Ok(self)
    }

    /// A summary that is set up as this one is, with no rows.
    #[must_use]
    pub fn emptied(&self) -> Self {
        Self::holding(self.like.clone(), self.sums.emptied())
    }

    /// A member of the rows' family.
    pub fn like(&self) -> &F {
        &self.like
    }

    /// How many rows there are.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The sum of their weights.
    pub fn weight(&self) -> f64 {
        self.weight.value()
    }

    /// Whether it keeps the rows themselves, as it must for a family that is not exponential.
    pub fn keeps_rows(&self) -> bool {
        matches!(self.sums, Sums::Kept(_))
    }

    /// Whether it is [of bearings](Self::of_bearings).
    pub fn is_of_bearings(&self) -> bool {
        matches!(self.sums, Sums::Bearings(_))
    }

    /// The concentration that bearings share. It is `None` for other rows, and where it cannot be
    /// estimated.
    pub fn concentration(&self) -> Option<Concentration> {
        match &self.sums {
            Sums::Bearings(bearings) => bearings.shared_concentration().ok(),
            _ => None,
        }
    }

    /// For estimates and tracks, the posterior of the mean that they share if their errors are
    /// independent: the consensus mode, with its covariance divided by the total weight.
    ///
    /// # Errors
    /// The rows are of another family, their angles have no one mean, or as for [`Summary::learn`].
    pub fn fusion(&self) -> Result<F> {
        self.check_usable()?;
        match &self.sums {
            Sums::Tracks(sums) => self.like.with_parameters(&sums.fusion()?),
            Sums::Estimates(sums) => {
                let mode = sums.consensus().mode;
                self.like.with_parameters(&[mode[0], mode[1] / self.weight().sqrt()])
            }
            _ => Err(Error::InvalidInput(format!("{} rows are not fused", self.like.name()))),
        }
    }

    /// Adds all the rows of `other`. The result is that of one summary of both, up to rounding.
    ///
    /// # Errors
    /// The two differ in family, size, fixed parameters or angular coordinates.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.check_fits(other)?;
        self.absorb(other.rows, other.weight, &other.sums);
        Ok(())
    }

    /// The same rows, with none of them waiting to be pooled.
    pub(crate) fn settled(&self) -> Cow<'_, Self> {
        let mut settled = Cow::Borrowed(self);
        if let Sums::Pooled(pooled) = &self.sums {
            let mut pooled = pooled.clone();
            pooled.settle(self.like.view());
            settled.to_mut().sums = Sums::Pooled(pooled);
        }
        settled
    }

    /// The same sums, as those of so many `rows`.
    pub(crate) fn with_rows(self, rows: u64) -> Self {
        Self { rows, ..self }
    }

    fn absorb(&mut self, rows: u64, weight: Total, sums: &Sums) {
        self.rows = self.rows.saturating_add(rows);
        self.weight += weight;
        self.memo = Memo::default();
        self.sums.merge(self.like.view(), sums);
    }

    pub(crate) fn check_family(&self, row: &F) -> Result<()> {
        if self.like.is_same_family(row) {
            return Ok(());
        }
        let (ours, theirs) = (self.like.name(), row.name());
        Err(Error::InvalidInput(if ours == theirs {
            format!("the {ours} rows differ in size or in a fixed parameter")
        } else {
            format!("the rows are of different families: {ours} and {theirs}")
        }))
    }

    /// Passes if `other` could be [merged](Self::merge) in.
    ///
    /// # Errors
    /// As for [`merge`](Self::merge).
    pub fn check_fits(&self, other: &Self) -> Result<()> {
        self.check_family(&other.like)?;
        match self.sums.mismatch(&other.sums) {
            Some(why) => Err(Error::InvalidInput(format!("the summaries do not fit: {why}"))),
            None => Ok(()),
        }
    }

    fn is_valid(&self) -> bool {
        self.weight.is_size() && self.sums.is_valid(self.like.view(), self.weight())
    }

    /// Passes when there is something to learn from, and no sum has overflowed.
    pub(crate) fn check_usable(&self) -> Result<()> {
        if self.rows == 0 {
            return Err(no_rows());
        }
        check_total_weight(self.weight())?;
        // Rows that are kept were checked as they came.
        if self.keeps_rows()
            || self.is_valid()
            || matches!(&self.sums, Sums::Tracks(sums) if sums.has_consensus(sums.packing()))
        {
            Ok(())
        } else {
            Err(Error::Overflow("a sum over the rows".into()))
        }
    }
}

pub(crate) fn check_total_weight(weight: f64) -> Result<()> {
    if weight < MIN_WEIGHT {
        Err(Error::InvalidInput(format!(
            "the rows have no weight: the total must be at least {MIN_WEIGHT:e}"
        )))
    } else if weight.is_finite() {
        Ok(())
    } else {
        Err(Error::Overflow("a sum over the rows".into()))
    }
}

pub(crate) fn no_rows() -> Error {
    Error::InvalidInput("there are no rows".into())
}
