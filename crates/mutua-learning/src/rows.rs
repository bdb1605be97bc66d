//! A summary that also keeps its rows, for the diagnostics that need them.

use std::ops::Range;
use std::sync::Arc;

use mutua_core::{Error, Result};
use mutua_densities::{Family, Members, RowError};
use mutua_numerics::Numbers;

use crate::summary::batch::{Batch, Weighted};
use crate::summary::sums::Sums;
use crate::{Learned, Options, Summary};

/// Weighted rows of one family, together with their [`Summary`].
///
/// It holds the rows' own numbers and nothing else for each: what is said about a row is worked out
/// when it is asked for.
///
/// ```
/// use mutua_densities::Normal;
/// use mutua_learning::Rows;
///
/// let rows = Rows::of(&[Normal::new(1.0, 1.0)?, Normal::new(2.0, 1.0)?, Normal::new(9.0, 1.0)?])?;
/// assert!(rows.diagnostics(0.95)?.disagree);
/// assert_eq!(rows.sources()?.farthest(1)?[0].index, 2);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Rows<F: 'static> {
    summary: Summary<F>,
    members: Arc<Members<'static, F>>,
    weights: Option<Vec<f64>>,
    totals: Option<Vec<f64>>,
}

/// Puts `more` after a column for `before` rows, to make one for `after`. `None` is all ones.
fn extend(column: &mut Option<Vec<f64>>, before: usize, more: Option<Vec<f64>>, after: usize) {
    match (column.as_mut(), more) {
        (Some(column), None) => column.resize(after, 1.0),
        (_, more) if before == 0 => *column = more,
        (_, Some(more)) => column.get_or_insert_with(|| vec![1.0; before]).extend(more),
        (None, None) => {}
    }
}

impl<F: Family> Rows<F> {
    /// No rows yet, of the kind that `like` is set up for. Any rows of `like` are not taken.
    pub fn new(like: &Summary<F>) -> Self {
        let members = Members::empty(like.like().clone()).into();
        Self { summary: like.emptied(), members, weights: None, totals: None }
    }

    /// These `rows`, each with weight 1.
    ///
    /// # Errors
    /// As for [`Summary::of`].
    pub fn of(rows: &[F]) -> Result<Self> {
        let members = Members::of(rows)?.into_owned();
        let mut kept = Self::new(&Summary::new(members.like()));
        kept.add_members(members, None)?;
        Ok(kept)
    }

    /// Adds a row that counts `weight` times.
    ///
    /// # Errors
    /// As for [`Summary::add`].
    pub fn add(&mut self, row: &F, weight: f64) -> Result<()> {
        self.add_all(std::slice::from_ref(row), Some(&[weight]))
    }

    /// Adds many rows at once. Their `weights` are 1 by default.
    ///
    /// # Errors
    /// As for [`Summary::add_members`].
    pub fn add_all(&mut self, rows: &[F], weights: Option<&[f64]>) -> Result<()> {
        self.add_members(self.summary.members_of(rows)?.into_owned(), weights.map(<[f64]>::to_vec))
    }

    /// Adds many rows that are held as [columns](Summary::add_columns).
    ///
    /// # Errors
    /// As for [`Summary::add_columns`].
    pub fn add_columns(&mut self, columns: Vec<Vec<f64>>, weights: Option<Vec<f64>>) -> Result<()> {
        let members = self.summary.members_in(columns.into_iter().map(Into::into).collect());
        self.add_members(members.map_err(RowError::into_error)?, weights)
    }

    /// Adds many rows at once. If they are the first, they are kept without a copy.
    ///
    /// # Errors
    /// As for [`Summary::add_members`].
    pub fn add_members(
        &mut self,
        rows: impl Into<Arc<Members<'static, F>>>,
        weights: Option<Vec<f64>>,
    ) -> Result<()> {
        self.add_counts(rows, weights, None)
    }

    /// The same for soft labels that may be the shares of votes.
    ///
    /// # Errors
    /// As for [`Summary::add_counts`].
    pub fn add_counts(
        &mut self,
        rows: impl Into<Arc<Members<'static, F>>>,
        weights: Option<Vec<f64>>,
        totals: Option<Vec<f64>>,
    ) -> Result<()> {
        let rows = rows.into();
        self.summary.add_counts(&rows, weights.as_deref(), totals.as_deref())?;
        self.keep(rows, weights, totals);
        Ok(())
    }

    /// Adds the rows of `other` after these.
    ///
    /// # Errors
    /// As for [`Summary::merge`].
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.summary.merge(&other.summary)?;
        self.keep(other.members, other.weights, other.totals);
        Ok(())
    }

    fn keep(
        &mut self,
        rows: Arc<Members<'static, F>>,
        weights: Option<Vec<f64>>,
        totals: Option<Vec<f64>>,
    ) {
        let (before, after) = (self.len(), self.len() + rows.len());
        extend(&mut self.weights, before, weights, after);
        extend(&mut self.totals, before, totals, after);
        if before == 0 {
            self.members = rows
        } else {
            Arc::make_mut(&mut self.members).append(&rows)
        }
    }

    /// The same rows with other weights, such as the [optimal](Self::optimal_weights) ones.
    ///
    /// # Errors
    /// There is not one weight for each row, or one is negative or not finite.
    pub fn reweighted(&self, weights: &[f64]) -> Result<Self> {
        let mut rows = Self::new(&self.summary);
        rows.add_counts(self.members.clone(), Some(weights.to_vec()), self.totals.clone())?;
        Ok(rows)
    }

    /// The three posteriors of these rows, with a flat prior.
    ///
    /// # Errors
    /// As for [`Summary::learn`].
    pub fn learn(&self, options: &Options) -> Result<Learned<F>> {
        self.summary.learn(options)
    }

    /// Their summary, from which the posteriors come.
    pub fn summary(&self) -> &Summary<F> {
        &self.summary
    }

    /// The rows. Bearings whose concentration is estimated have a placeholder for it.
    pub fn members(&self) -> &Members<'static, F> {
        &self.members
    }

    /// Their weights, unless none were given.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// One row, counted from 0.
    ///
    /// # Errors
    /// There is no such row.
    pub fn row(&self, index: usize) -> Result<F> {
        let (numbers, _) = self.numbers(index)?;
        let Sums::Bearings(bearings) = &self.summary.sums else {
            return Ok(self.members.get(index));
        };
        self.summary.like().with_parameters(&[numbers[0], bearings.shared_concentration()?.value()])
    }

    /// The weight of one row.
    ///
    /// # Errors
    /// There is no such row.
    pub fn weight(&self, index: usize) -> Result<f64> {
        if index >= self.len() {
            let rows = self.len();
            return Err(Error::InvalidInput(format!(
                "there is no row at index {index} among {rows}"
            )));
        }
        Ok(self.weighted().weight(index))
    }

    /// The soft labels that give `class` probability 0, and so exclude it from the consensus. Both
    /// are counted from 0.
    pub fn vetoes(&self, class: usize) -> impl Iterator<Item = usize> {
        let is_strict = matches!(&self.summary.sums, Sums::Labels(sums) if sums.smoothing == 0.0);
        let rows = if is_strict && class < self.members.width() { self.len() } else { 0 };
        (0..rows).filter(move |&row| {
            let exact = self.members.original(row).and_then(|row| row.view().as_categorical());
            self.members.column(class).at(row) == 0.0
                && self.weighted().weight(row) > 0.0
                && exact.is_none_or(|row| row.ln_probabilities()[class] == f64::NEG_INFINITY)
        })
    }

    /// The summary of all the rows but some distinct ones, given that of `all`.
    pub(crate) fn summary_without(&self, all: &Summary<F>, rows: &[usize]) -> Result<Summary<F>> {
        /// More rows than this are quicker to leave out than to subtract.
        const MAX_SUBTRACTED: usize = 16;
        rows.iter().try_for_each(|&row| self.weight(row).map(drop))?;
        let mut rest = all.clone();
        if rows.len() <= MAX_SUBTRACTED
            && rows.iter().all(|&row| rest.subtract(self.weighted(), row).is_ok())
        {
            return Ok(rest);
        }
        // Subtraction fails for a row that swamps the others, as only a few can.
        let mut weights = self.weights.clone().unwrap_or_else(|| vec![1.0; self.len()]);
        rows.iter().for_each(|&row| weights[row] = 0.0);
        rest = all.emptied();
        rest.add_counts(&self.members, Some(&weights), self.totals.as_deref())?;
        Ok(rest.with_rows(all.rows() - rows.len() as u64))
    }

    /// The parameters of one row, and its weight.
    pub(crate) fn numbers(&self, index: usize) -> Result<(Numbers, f64)> {
        self.weight(index).map(|weight| (self.members.parameters(index), weight))
    }

    pub(crate) fn weighted(&self) -> Weighted<'_> {
        Weighted {
            members: self.members.view(),
            weights: self.weights(),
            totals: self.totals.as_deref(),
        }
    }

    pub(crate) fn block<'a>(&'a self, rows: Range<usize>, scratch: &'a mut Vec<f64>) -> Batch<'a> {
        let weights = self.weights().map(|weights| &weights[rows.clone()]);
        Batch { columns: self.members.columns(rows, scratch).into_vec(), weights }
    }
}
