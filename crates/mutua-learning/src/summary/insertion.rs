//! Adding rows to a summary: blocks on SIMD lanes, tasks on threads, merged in a fixed order.

use std::ops::Range;

use mutua_core::{Error, Result, parallel};
use mutua_densities::{Column, Family, Members, RowError};

use super::batch::{Weighted, check_size, check_sizes, cut};
use super::{Summary, Sums, Total};

/// So many blocks are worth a thread.
const BLOCKS_IN_TASK: usize = 16;

impl<F: Family> Summary<F> {
    /// Adds a row that counts `weight` times.
    ///
    /// # Errors
    /// The row is of another family or size, or the weight is negative or not finite.
    pub fn add(&mut self, row: &F, weight: f64) -> Result<()> {
        check_size("weight", weight)?;
        self.add_all(std::slice::from_ref(row), Some(&[weight]))
    }

    /// Adds many rows at once, with SIMD and threads. Their `weights` are 1 by default.
    ///
    /// # Errors
    /// As for [`add`](Self::add), or there is not one weight for each row. The message numbers the
    /// row from 1. Then no row is added.
    pub fn add_members(&mut self, rows: &Members<'_, F>, weights: Option<&[f64]>) -> Result<()> {
        self.add_counts(rows, weights, None)
    }

    /// [`add_members`](Self::add_members) for soft labels that may be the shares of votes. `totals`
    /// has the number of votes in each row, which the [G-test](crate::GTest) and
    /// [smoothing](Self::with_smoothing) need. A row still counts as its weight says.
    ///
    /// # Errors
    /// As there, for the totals too.
    pub fn add_counts(
        &mut self,
        rows: &Members<'_, F>,
        weights: Option<&[f64]>,
        totals: Option<&[f64]>,
    ) -> Result<()> {
        let all = Weighted::new(rows.view(), weights, totals)?;
        if !rows.is_empty() {
            self.check_row(rows.like())?;
        }
        if matches!(self.sums, Sums::Bearings(sums) if sums.concentration.is_some()) {
            let shared = self.like.parameters()[1];
            if let Some(row) = rows.column(1).iter().position(|own| own != shared) {
                self.check_row(&rows.get(row))
                    .map_err(|cause| RowError::at(row, cause).into_error())?;
            }
        }
        self.add_tasks(rows.len(), &|summary, rows| Ok(summary.sums_of(all, rows)))
    }

    /// [`add_members`](Self::add_members) for a slice.
    ///
    /// # Errors
    /// As there.
    pub fn add_all(&mut self, rows: &[F], weights: Option<&[f64]>) -> Result<()> {
        self.add_members(&self.members_of(rows)?, weights)
    }

    /// [`add_members`](Self::add_members) for one column for each entry of [`Family::parameters`].
    ///
    /// # Errors
    /// As there, or the columns do not fit, or a row is not a member.
    pub fn add_columns(
        &mut self,
        columns: &[impl AsRef<[f64]>],
        weights: Option<&[f64]>,
    ) -> Result<()> {
        let columns: Vec<&[f64]> = columns.iter().map(AsRef::as_ref).collect();
        let count = columns.first().map_or(0, |column| column.len());
        if columns.is_empty() || columns.iter().any(|column| column.len() != count) {
            return Err(Error::InvalidInput("the columns are missing, or differ in length".into()));
        }
        check_sizes("weight", weights, count)?;
        // Each task checks its own rows, and sums them while they are still in the cache.
        self.add_tasks(count, &|summary, rows| {
            let shifted = |error: RowError| {
                RowError { row: error.row.map(|row| rows.start + row), ..error }.into_error()
            };
            let parts = columns.iter().map(|column| column[rows.clone()].into());
            let members = summary.members_in(parts.collect()).map_err(shifted)?;
            members.check_one_family().map_err(shifted)?;
            summary.check_row(members.like())?;
            let weights = weights.map(|weights| &weights[rows.clone()]);
            Ok(summary.sums_of(
                Weighted { members: members.view(), weights, totals: None },
                0..rows.len(),
            ))
        })
    }

    pub(crate) fn members_of<'a>(&self, rows: &'a [F]) -> Result<Members<'a, F>> {
        if rows.is_empty() { Ok(Members::empty(self.like.clone())) } else { Members::of(rows) }
    }

    /// The members in these `columns`. Bearings have only their angles there.
    pub(crate) fn members_in<'a>(
        &self,
        mut columns: Vec<Column<'a>>,
    ) -> Result<Members<'a, F>, RowError> {
        if let Sums::Bearings(_) = self.sums {
            columns.push(Column::constant(self.like.parameters()[1]));
        }
        Members::new(self.like.clone(), columns)
    }

    /// Adds what `task` makes of each run of `count` rows, unless one fails.
    fn add_tasks(&mut self, count: usize, task: &Task<'_, F>) -> Result<()> {
        let runs: Vec<_> = cut(0..count, BLOCKS_IN_TASK * self.block_rows()).collect();
        let parts = parallel::map_indices(runs.len(), |run| task(self, runs[run].clone()));
        for (weight, sums) in parts.into_iter().collect::<Result<Vec<_>>>()? {
            self.absorb(0, weight, &sums);
        }
        self.rows = self.rows.saturating_add(count as u64);
        Ok(())
    }

    /// The total weight and the sums of some `rows` of `all`, of which there must be one.
    fn sums_of(&self, all: Weighted<'_>, rows: Range<usize>) -> (Total, Sums) {
        let mut scratch = Vec::new();
        let of_block = |block: Range<usize>| {
            let weight =
                all.weights.map_or(block.len() as f64, |all| all[block.clone()].iter().sum());
            (Total::from(weight), self.sums.of(all, block, &mut scratch))
        };
        let merged =
            cut(rows, self.block_rows()).map(of_block).reduce(|(weight, mut sums), more| {
                sums.merge(self.like.view(), &more.1);
                (weight + more.0, sums)
            });
        merged.expect("there is a row")
    }

    /// How many rows are worked on together: 4096 numbers stay in the cache, 256 rows outweigh a
    /// merge, and a copy of very wide rows is kept to four million numbers.
    pub(crate) fn block_rows(&self) -> usize {
        let width = self.like.parameters().len().max(1);
        (4096 / width).max(256).min((1 << 22) / width + 1).next_multiple_of(8)
    }

    /// Passes if `row` fits the summary.
    pub(super) fn check_row(&self, row: &F) -> Result<()> {
        self.check_family(row)?;
        match &self.sums {
            Sums::Tracks(sums) => sums.packing().check_limit(),
            Sums::Bearings(sums) => match (sums.concentration, row.parameters()[1]) {
                (Some(shared), own) if shared != own => Err(Error::invalid_parameter(
                    "concentration",
                    format!("the shared {shared}"),
                    own,
                )),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }
}

type Task<'a, F> = dyn Fn(&Summary<F>, Range<usize>) -> Result<(Total, Sums)> + Sync + 'a;
