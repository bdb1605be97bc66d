//! A summary that also keeps its rows, for the diagnostics that need them.

use std::collections::BTreeMap;

use mutua_core::{Error, Result};
use mutua_densities::{Categorical, Family};
use mutua_numerics::Numbers;

use crate::summary::batch::{Batch, Origin};
use crate::summary::sums::Sums;
use crate::summary::{no_rows, underflowing};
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

    fn weight(&self, at: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[at])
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

fn extend_last(chunks: &mut Vec<Chunk>, batch: &Batch<'_>) {
    match chunks.last_mut() {
        Some(last) => last.extend(batch),
        None => {
            let columns = batch.columns.iter().map(|column| column.to_vec()).collect();
            let weights =
                batch.weights.filter(|weights| weights.iter().any(|&weight| weight != 1.0));
            *chunks = vec![Chunk { start: 0, columns, weights: weights.map(<[f64]>::to_vec) }];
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
        kept.add_all(rows, None)?;
        Ok(kept)
    }

    /// Adds a row that counts `weight` times.
    ///
    /// # Errors
    /// As for [`Summary::add`].
    pub fn add(&mut self, row: &F, weight: f64) -> Result<()> {
        self.summary.add(row, weight)?;
        self.keep_underflowing(self.len(), std::slice::from_ref(row));
        extend_last(&mut self.chunks, &Batch::single(&self.summary.numbers_of(row)?, &weight));
        Ok(())
    }

    /// Adds many rows at once. Their `weights` are 1 by default.
    ///
    /// # Errors
    /// As for [`Summary::add_all`].
    pub fn add_all(&mut self, rows: &[F], weights: Option<&[f64]>) -> Result<()> {
        let before = self.len();
        self.summary.add_members(rows, weights, |batch| extend_last(&mut self.chunks, batch))?;
        self.keep_underflowing(before, rows);
        Ok(())
    }

    fn keep_underflowing(&mut self, start: usize, rows: &[F]) {
        let found = (start..).zip(rows).filter(|(_, row)| underflowing(*row).is_some());
        self.underflowing.extend(found.map(|(index, row)| (index, row.clone())));
    }

    /// Adds many rows that are held as columns, and keeps those without copying them.
    ///
    /// # Errors
    /// As for [`Summary::add_columns`].
    pub fn add_columns(&mut self, columns: Vec<Vec<f64>>, weights: Option<Vec<f64>>) -> Result<()> {
        self.summary.add_columns(&columns, weights.as_deref())?;
        self.keep(Chunk { start: 0, columns, weights });
        Ok(())
    }

    /// Adds the rows of `other` after these.
    ///
    /// # Errors
    /// As for [`Summary::merge`].
    pub fn merge(&mut self, other: Self) -> Result<()> {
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
                rows.add_columns(chunk.columns.clone(), Some(weights))?;
            }
        } else {
            (0..self.len()).try_for_each(|index| rows.add(&self.row(index)?, weights[index]))?;
        }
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
        let (chunk, at) = self.locate(index)?;
        Ok(chunk.weight(at))
    }

    /// The soft labels that give `class` probability 0, and so exclude it from the consensus. Both
    /// are counted from 0.
    pub fn vetoes(&self, class: usize) -> impl Iterator<Item = usize> {
        let is_class = matches!(self.summary.sums, Sums::Labels(_)) && class < self.summary.width();
        let zeros = self.chunks.iter().filter(move |_| is_class).flat_map(move |chunk| {
            (0..chunk.len())
                .filter(move |&at| chunk.columns[class][at] == 0.0 && chunk.weight(at) > 0.0)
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
                rest.add_batch(&batch.part(0..at), Origin::Members)?;
                rest.add_batch(
                    &batch.part((at + 1).min(chunk.len())..chunk.len()),
                    Origin::Members,
                )?;
            }
        } else {
            let mut others = (0..self.len()).filter(|&other| other != index);
            others.try_for_each(|other| rest.add(&self.row(other)?, self.weight(other)?))?;
        }
        Ok(rest)
    }

    /// One row of the columns, and its weight.
    pub(crate) fn numbers(&self, index: usize) -> Result<(Numbers, f64)> {
        let (chunk, at) = self.locate(index)?;
        Ok((chunk.columns.iter().map(|column| column[at]).collect(), chunk.weight(at)))
    }

    /// The chunk that holds a row, and its place there.
    fn locate(&self, index: usize) -> Result<(&Chunk, usize)> {
        if index >= self.len() {
            let rows = self.len();
            return Err(Error::InvalidInput(format!(
                "there is no row at index {index} among {rows}"
            )));
        }
        let chunk = &self.chunks[self.chunks.partition_point(|chunk| chunk.start <= index) - 1];
        Ok((chunk, index - chunk.start))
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
