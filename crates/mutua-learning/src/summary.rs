//! Weighted rows, reduced to what the posteriors need of them.

pub(crate) mod batch;
pub(crate) mod bearings;
pub(crate) mod estimates;
pub(crate) mod function;
pub(crate) mod items;
mod labels;
mod pooled;
mod removal;
#[cfg(feature = "serde")]
mod saved;
mod scatter;
pub(crate) mod sums;
mod total;
pub(crate) mod tracks;

use std::borrow::Cow;

use mutua_core::{Error, Result, parallel};
use mutua_densities::{Categorical, Family, VonMises};
use mutua_numerics::Numbers;

use self::batch::{Batch, Origin, check_weight, in_row};
use self::bearings::Bearings;
pub use self::bearings::Concentration;
use self::sums::Sums;
use self::total::Total;
use self::tracks::Tracks;

/// The least total weight that can be learned from.
const LEAST_WEIGHT: f64 = 1e-200;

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
}

impl<F: Family> Summary<F> {
    /// No rows yet, of the family of `like`. That member itself is not a row.
    pub fn new(like: &F) -> Self {
        Self::holding(like.clone(), Sums::new(like))
    }

    fn holding(like: F, sums: Sums) -> Self {
        Self { like, rows: 0, weight: Total::default(), sums, largest_sizes: Vec::new() }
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
        let value = concentration.unwrap_or(1.0);
        if !(value > 0.0 && value.is_finite()) {
            return Err(Error::invalid_parameter("concentration", "positive and finite", value));
        }
        let sums = Sums::Bearings(Bearings::new(concentration));
        Ok(Self::holding(VonMises::new(0.0, value)?.into(), sums))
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
        let dimension = tracks.dimension();
        if let Some(beyond) = coordinates.iter().find(|&&coordinate| coordinate >= dimension) {
            return Err(Error::InvalidInput(format!(
                "the tracks have {dimension} coordinates, so number {} cannot be an angle",
                beyond.saturating_add(1)
            )));
        }
        let angles: Vec<usize> = (0..dimension).filter(|at| coordinates.contains(at)).collect();
        Ok(Self { sums: Sums::Tracks(Tracks::new(dimension, &angles).into()), ..self })
    }

    /// A summary that is set up as this one is, with no rows.
    #[must_use]
    pub fn emptied(&self) -> Self {
        Self::holding(self.like.clone(), self.sums.emptied(&self.like))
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

    /// The concentration that bearings share. It is `None` for other rows, and where it cannot be
    /// estimated.
    pub fn concentration(&self) -> Option<Concentration> {
        match &self.sums {
            Sums::Bearings(bearings) => bearings.shared_concentration().ok(),
            _ => None,
        }
    }

    /// Adds a row that counts `weight` times.
    ///
    /// # Errors
    /// The row is of another family or size, or the weight is negative or not finite.
    pub fn add(&mut self, row: &F, weight: f64) -> Result<()> {
        let sums = self.sums_of_row(row, weight)?;
        self.absorb(1, weight.into(), &sums);
        Ok(())
    }

    /// Adds many rows at once, with SIMD and threads. Their `weights` are 1 by default.
    ///
    /// # Errors
    /// As for [`add`](Self::add), or there is not one weight for each row. The message numbers the
    /// row from 1. Then no row is added.
    pub fn add_all(&mut self, rows: &[F], weights: Option<&[f64]>) -> Result<()> {
        self.add_members(rows, weights, |_| {})
    }

    /// As [`add_all`](Self::add_all), and shows the rows as columns to `keep`.
    pub(crate) fn add_members(
        &mut self,
        rows: &[F],
        weights: Option<&[f64]>,
        keep: impl FnOnce(&Batch<'_>),
    ) -> Result<()> {
        let (count, width) = (rows.len(), self.width());
        let mut numbers = vec![0.0; count * width];
        for (index, row) in rows.iter().enumerate() {
            let own = self.numbers_of(row).map_err(|error| in_row(index, &error))?;
            numbers[index..].iter_mut().step_by(count).zip(own).for_each(|(to, from)| *to = from);
        }
        let columns: Vec<_> = (0..width).map(|at| &numbers[at * count..][..count]).collect();
        let batch = Batch::new(&columns, weights, width)?;
        if rows.iter().any(|row| underflowing(row).is_some()) {
            (0..count).try_for_each(|index| self.add(&rows[index], batch.weight(index)))?;
        } else {
            self.add_batch(&batch, Origin::Members)?;
        }
        keep(&batch);
        Ok(())
    }

    /// As [`add_all`](Self::add_all), for rows that are held as one column for each entry of
    /// [`Family::parameters`].
    ///
    /// # Errors
    /// The columns do not fit, or a row or weight is invalid; the message numbers the row from 1.
    /// Then no row is added.
    pub fn add_columns(
        &mut self,
        columns: &[impl AsRef<[f64]>],
        weights: Option<&[f64]>,
    ) -> Result<()> {
        self.add_batch(&Batch::new(columns, weights, self.width())?, Origin::Unchecked)
    }

    pub(crate) fn add_batch(&mut self, batch: &Batch<'_>, origin: Origin) -> Result<()> {
        // A task is long enough to be worth a thread.
        const BLOCKS_IN_TASK: usize = 16;
        let block = self.block_rows();
        let sums_from = |start: usize| -> Result<Sums> {
            let rows = batch.part(start..start + block);
            let (sums, plainly_valid) = self.sums.of(&rows);
            // The kernels leave it to the family to name a fault.
            if origin == Origin::Unchecked && !plainly_valid {
                for index in 0..rows.len() {
                    self.check_member(&rows.row(index))
                        .map_err(|error| in_row(start + index, &error))?;
                }
            }
            Ok(sums)
        };
        let weight_from = |start: usize| batch.part(start..start + block).total_weight();
        let task = |index: usize| -> Result<(Total, Sums)> {
            let start = index * BLOCKS_IN_TASK * block;
            let (mut weight, mut sums) = (Total::from(weight_from(start)), sums_from(start)?);
            for start in (start..batch.len()).step_by(block).take(BLOCKS_IN_TASK).skip(1) {
                weight += weight_from(start);
                sums.merge(&self.like, &sums_from(start)?);
            }
            Ok((weight, sums))
        };
        let parts = parallel::map_indices(batch.len().div_ceil(BLOCKS_IN_TASK * block), task);
        for (weight, sums) in parts.into_iter().collect::<Result<Vec<_>>>()? {
            self.absorb(0, weight, &sums);
        }
        self.rows = self.rows.saturating_add(batch.len() as u64);
        Ok(())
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
            pooled.settle(&self.like);
            settled.to_mut().sums = Sums::Pooled(pooled);
        }
        settled
    }

    fn absorb(&mut self, rows: u64, weight: Total, sums: &Sums) {
        self.rows = self.rows.saturating_add(rows);
        self.weight += weight;
        self.sums.merge(&self.like, sums);
    }

    fn sums_of_row(&self, row: &F, weight: f64) -> Result<Sums> {
        check_weight(weight)?;
        let (mut sums, _) = self.sums.of(&Batch::single(&self.numbers_of(row)?, &weight));
        if let (Sums::Labels(labels), Some(row)) = (&mut sums, underflowing(row)) {
            labels.restore_underflow(&row.ln_probabilities());
        }
        Ok(sums)
    }

    /// A row's entry in each column, if it fits the summary.
    pub(crate) fn numbers_of(&self, row: &F) -> Result<Numbers> {
        self.check_family(row)?;
        let mut numbers = row.parameters();
        if let Sums::Bearings(bearings) = &self.sums {
            if let Some(shared) = bearings.concentration.filter(|&shared| shared != numbers[1]) {
                let requirement = format!("the shared {shared}");
                return Err(Error::invalid_parameter("concentration", requirement, numbers[1]));
            }
            numbers.truncate(1);
        }
        Ok(numbers)
    }

    /// How many rows are worked on together, so that they stay in the cache.
    pub(crate) fn block_rows(&self) -> usize {
        (4096 / self.width().max(1)).max(256).next_multiple_of(8)
    }

    /// How many columns a row has.
    pub(crate) fn width(&self) -> usize {
        if matches!(self.sums, Sums::Bearings(_)) { 1 } else { self.like.parameters().len() }
    }

    /// Passes if one row of the columns stands for a member. Bearings whose concentration is to be
    /// estimated get a placeholder for it.
    fn check_member(&self, row: &[f64]) -> Result<()> {
        let member = match &self.sums {
            Sums::Bearings(_) => self.like.with_parameters(&[row[0], self.like.parameters()[1]]),
            _ => self.like.with_parameters(row),
        }?;
        self.check_family(&member)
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
        self.weight.is_size() && self.sums.is_valid(&self.like, self.weight())
    }

    /// Passes when there is something to learn from, and no sum has overflowed.
    pub(crate) fn check_usable(&self) -> Result<()> {
        if self.rows == 0 {
            Err(no_rows())
        } else if self.weight() < LEAST_WEIGHT {
            Err(Error::InvalidInput(format!(
                "the rows have no weight: the total must be at least {LEAST_WEIGHT:e}"
            )))
        } else if self.is_valid() {
            Ok(())
        } else {
            Err(Error::Overflow("a sum over the rows".into()))
        }
    }
}

pub(crate) fn no_rows() -> Error {
    Error::InvalidInput("there are no rows".into())
}

/// The row, if it is a soft label with a probability that is too small for a column to hold.
pub(crate) fn underflowing(row: &impl Family) -> Option<&Categorical> {
    row.view().downcast_ref::<Categorical>().filter(|label| label.underflows())
}
