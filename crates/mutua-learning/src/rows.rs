//! A summary that also keeps its rows, for the diagnostics that need them.

use std::collections::BTreeMap;

use mutua_core::{Error, Result};
use mutua_densities::{Categorical, Family};
use mutua_numerics::Numbers;

use crate::Summary;
use crate::summary::batch::{Batch, in_row};
use crate::summary::no_rows;
use crate::summary::sums::Sums;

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
pub struct Rows<F> {
    summary: Summary<F>,
    chunks: Vec<Chunk>,
    /// The rows whose probabilities are too small for the columns to hold.
    underflowing: BTreeMap<usize, F>,
}

#[derive(Debug, Clone)]
struct Chunk {
    /// The index of its first row.
    start: usize,
    columns: Vec<Vec<f64>>,
    weights: Option<Vec<f64>>,
}

impl Chunk {
    /// Chunks this short are joined, so that many of them cost neither room nor time.
    const SHORT: usize = 256;

    fn len(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }

    fn batch(&self) -> Batch<'_> {
        Batch::trusted(&self.columns, self.weights.as_deref())
    }

    fn extend(&mut self, batch: &Batch<'_>) {
        let before = self.len();
        if self.weights.is_some() || (0..batch.len()).any(|index| batch.weight(index) != 1.0) {
            let weights = self.weights.get_or_insert_with(|| vec![1.0; before]);
            weights.extend((0..batch.len()).map(|index| batch.weight(index)));
        }
        for (column, more) in self.columns.iter_mut().zip(&batch.columns) {
            column.extend_from_slice(more);
        }
    }
}

impl<F: Family> Rows<F> {
    /// No rows yet, of the kind that `like` is set up for. Any rows of `like` are not taken.
    pub fn new(like: &Summary<F>) -> Self {
        Self { summary: like.emptied(), chunks: Vec::new(), underflowing: BTreeMap::new() }
    }

    /// These `rows`, each with weight 1.
    ///
    /// # Errors
    /// As for [`Summary::of`].
    pub fn of(rows: &[F]) -> Result<Self> {
        let mut kept = Self::new(&Summary::new(rows.first().ok_or_else(no_rows)?));
        for (index, row) in rows.iter().enumerate() {
            kept.push(row, 1.0).map_err(|error| in_row(index, &error))?;
        }
        Ok(kept)
    }

    /// Adds a row that counts `weight` times.
    ///
    /// # Errors
    /// As for [`Summary::add`].
    pub fn push(&mut self, row: &F, weight: f64) -> Result<()> {
        self.summary.add(row, weight)?;
        if row.view().downcast_ref::<Categorical>().is_some_and(Categorical::underflows) {
            self.underflowing.insert(self.len(), row.clone());
        }
        let (parameters, width) = (row.parameters(), self.summary.width());
        if self.chunks.is_empty() {
            self.chunks.push(Chunk { start: 0, columns: vec![Vec::new(); width], weights: None });
        }
        let last = self.chunks.len() - 1;
        self.chunks[last].extend(&Batch::single(&parameters[..width], &weight));
        Ok(())
    }

    /// Adds many rows at once, and keeps the columns without copying them.
    ///
    /// # Errors
    /// As for [`Summary::add_columns`].
    pub fn push_columns(
        &mut self,
        columns: Vec<Vec<f64>>,
        weights: Option<Vec<f64>>,
    ) -> Result<()> {
        self.summary.add_columns(&columns, weights.as_deref())?;
        self.keep(Chunk { start: 0, columns, weights });
        Ok(())
    }

    /// Adds the rows of `other` after these.
    ///
    /// # Errors
    /// As for [`Summary::merge`].
    pub fn append(&mut self, other: Self) -> Result<()> {
        self.summary.merge(&other.summary)?;
        let before = self.len();
        self.underflowing
            .extend(other.underflowing.into_iter().map(|(at, row)| (before + at, row)));
        other.chunks.into_iter().for_each(|chunk| self.keep(chunk));
        Ok(())
    }

    fn keep(&mut self, chunk: Chunk) {
        let start = self.len();
        match self.chunks.last_mut() {
            Some(last) if chunk.len() < Chunk::SHORT && last.len() < 16 * Chunk::SHORT => {
                last.extend(&chunk.batch());
            }
            _ if chunk.len() == 0 => {}
            _ => {
                self.chunks.reserve_exact(usize::from(self.chunks.is_empty()));
                self.chunks.push(Chunk { start, ..chunk });
            }
        }
    }

    /// The same rows with other weights, such as the [optimal](Self::optimal_weights) ones.
    ///
    /// # Errors
    /// There is not one weight for each row, or one is negative or not finite.
    pub fn reweighted(&self, weights: &[f64]) -> Result<Self> {
        if weights.len() != self.len() {
            let (rows, found) = (self.len(), weights.len());
            return Err(Error::InvalidInput(format!("there are {rows} rows, but {found} weights")));
        }
        let mut rows = Self::new(&self.summary);
        if self.underflowing.is_empty() {
            for chunk in &self.chunks {
                let weights = weights[chunk.start..][..chunk.len()].to_vec();
                rows.push_columns(chunk.columns.clone(), Some(weights))?;
            }
        } else {
            (0..self.len()).try_for_each(|index| rows.push(&self.row(index)?, weights[index]))?;
        }
        Ok(rows)
    }

    /// Their summary, from which the posteriors come.
    pub fn summary(&self) -> &Summary<F> {
        &self.summary
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |chunk| chunk.start + chunk.len())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One row, counted from 0.
    ///
    /// # Errors
    /// There is no such row.
    pub fn row(&self, index: usize) -> Result<F> {
        let (mut numbers, _) = self.numbers(index)?;
        if let Some(row) = self.underflowing.get(&index) {
            return Ok(row.clone());
        }
        if let Sums::Bearings(bearings) = &self.summary.sums {
            numbers.push(bearings.shared_concentration()?.value());
        }
        self.summary.like().with_parameters(&numbers)
    }

    /// The weight of one row.
    ///
    /// # Errors
    /// There is no such row.
    pub fn weight(&self, index: usize) -> Result<f64> {
        Ok(self.numbers(index)?.1)
    }

    /// The soft labels that give `class` probability 0, and so exclude it from the consensus. Both
    /// are counted from 0.
    pub fn vetoes(&self, class: usize) -> impl Iterator<Item = usize> {
        let is_class = matches!(self.summary.sums, Sums::Labels(_)) && class < self.summary.width();
        let zeros = self.chunks.iter().filter(move |_| is_class).flat_map(move |chunk| {
            let counts = |at: usize| chunk.weights.as_ref().is_none_or(|weights| weights[at] > 0.0);
            (0..chunk.len())
                .filter(move |&at| chunk.columns[class][at] == 0.0 && counts(at))
                .map(|at| chunk.start + at)
        });
        zeros.filter(move |index| {
            let row = self
                .underflowing
                .get(index)
                .and_then(|row| row.view().downcast_ref::<Categorical>());
            row.is_none_or(|row| row.ln_probabilities()[class] == f64::NEG_INFINITY)
        })
    }

    /// The summary of all the rows but one, given that of `all`.
    pub(crate) fn summary_without(&self, all: &Summary<F>, index: usize) -> Result<Summary<F>> {
        let mut rest = all.clone();
        if rest.remove(&self.row(index)?, self.weight(index)?).is_ok() {
            return Ok(rest);
        }
        // This row swamps the others, as only a few can.
        rest = rest.emptied();
        if self.underflowing.is_empty() {
            for chunk in &self.chunks {
                let (batch, at) = (chunk.batch(), index.wrapping_sub(chunk.start).min(chunk.len()));
                rest.add_batch(&batch.part(0..at))?;
                rest.add_batch(&batch.part((at + 1).min(chunk.len())..chunk.len()))?;
            }
        } else {
            let mut others = (0..self.len()).filter(|&other| other != index);
            others.try_for_each(|other| rest.add(&self.row(other)?, self.weight(other)?))?;
        }
        Ok(rest)
    }

    /// One row of the columns, and its weight.
    pub(crate) fn numbers(&self, index: usize) -> Result<(Numbers, f64)> {
        if index >= self.len() {
            let rows = self.len();
            return Err(Error::InvalidInput(format!(
                "there is no row at index {index} among {rows}"
            )));
        }
        let chunk = &self.chunks[self.chunks.partition_point(|chunk| chunk.start <= index) - 1];
        let at = index - chunk.start;
        let weight = chunk.weights.as_ref().map_or(1.0, |weights| weights[at]);
        Ok((chunk.columns.iter().map(|column| column[at]).collect(), weight))
    }

    /// The rows in runs of at most `length`, each with the index of its first.
    pub(crate) fn runs(&self, length: usize) -> Vec<(usize, Batch<'_>)> {
        let mut runs = Vec::new();
        for chunk in &self.chunks {
            let starts = (0..chunk.len()).step_by(length);
            runs.extend(starts.map(|at| (chunk.start + at, chunk.batch().part(at..at + length))));
        }
        runs
    }
}
