//! The numbers of many members, stored by column or by row, and read in either order.

use std::borrow::Cow;
use std::ops::Range;

use mutua_core::{Error, Result};
use mutua_numerics::Numbers;
use smallvec::SmallVec;

use super::Column;
use crate::multivariate::checks;

/// The [parameters](crate::Family::parameters) of many [`Members`](crate::Members), a row for each.
///
/// Asking for a row that it does not have panics, as indexing a slice does.
#[derive(Debug, Clone)]
pub struct ParameterTable<'a> {
    pub(super) given: Layout<'a>,
    /// Each probability vector or unit vector in a row, and the sum or length by which it is divided
    /// as it is read. Dividing it in place would need a copy, and would round away the difference
    /// between close rows.
    pub(super) divisors: Vec<(Range<usize>, Column<'a>)>,
    pub(super) len: usize,
    pub(super) width: usize,
}

#[derive(Debug, Clone)]
pub(super) enum Layout<'a> {
    Columns(Vec<Column<'a>>),
    Rows(Cow<'a, [f64]>),
}

impl<'a> ParameterTable<'a> {
    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many numbers a row has.
    pub fn width(&self) -> usize {
        self.width
    }

    /// One entry of every row, as it was given: probabilities are not renormalised.
    #[inline]
    pub fn column(&self, entry: usize) -> Column<'_> {
        self.part_of_column(entry, 0..self.len)
    }

    /// The parameters of one row.
    pub fn parameters(&self, row: usize) -> Numbers {
        let mut parameters = self.given_row(row);
        self.renormalise(row, &mut parameters);
        parameters
    }

    /// Some `rows`, as one slice for each entry. Those that must be copied go into `scratch`.
    pub fn columns<'s>(
        &'s self,
        rows: Range<usize>,
        scratch: &'s mut Vec<f64>,
    ) -> SmallVec<[&'s [f64]; 8]> {
        /// How many rows are transposed at a time, so that wide ones stay in the cache.
        const TILE: usize = 64;
        assert!(rows.end <= self.len, "there is no row {}", rows.end - 1);
        let divisor = |entry| self.active_divisors().find(|(entries, _)| entries.contains(&entry));
        let borrowed = |entry: usize| match &self.given {
            _ if rows.is_empty() => Some(&[][..]),
            _ if divisor(entry).is_some() => None,
            Layout::Columns(columns) => columns[entry].contiguous().map(|all| &all[rows.clone()]),
            Layout::Rows(all) => (self.width == 1).then(|| &all[rows.clone()]),
        };
        let found: SmallVec<[_; 8]> = (0..self.width).map(borrowed).collect();
        let copied = || (0..self.width).filter(|&entry| found[entry].is_none());
        let count = rows.len().max(1);
        scratch.resize(copied().count() * count, 0.0);
        let sources: SmallVec<[_; 8]> =
            copied().map(|entry| self.part_of_column(entry, rows.clone())).collect();
        Column::prefetch(&sources);
        for start in (0..rows.len()).step_by(TILE) {
            for (source, room) in sources.iter().zip(scratch.chunks_exact_mut(count)) {
                source.copy_into(start, &mut room[start..count.min(start + TILE)]);
            }
        }
        for (entry, room) in copied().zip(scratch.chunks_exact_mut(count)) {
            if let Some((_, sizes)) = divisor(entry) {
                let sizes = sizes.slice(rows.clone());
                room.iter_mut().zip(sizes.iter()).for_each(|(room, size)| *room /= size);
            }
        }
        let mut copies = scratch.chunks(count);
        found.iter().filter_map(|borrowed| borrowed.or_else(|| copies.next())).collect()
    }

    /// Some `rows`, one after another. If they must be copied, they go into `scratch`.
    pub fn rows<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Vec<f64>) -> &'s [f64] {
        if let (Layout::Rows(all), None) = (&self.given, self.active_divisors().next()) {
            return &all[rows.start * self.width..rows.end * self.width];
        }
        scratch.clear();
        self.extend_with_given(rows.clone(), scratch);
        for (row, parameters) in rows.zip(scratch.chunks_mut(self.width.max(1))) {
            self.renormalise(row, parameters);
        }
        scratch
    }

    /// The `weights` of the rows divided by their sum; equal shares if there are no weights.
    ///
    /// # Errors
    /// There are no rows; or the weights are not one for each row, finite, not negative, and not all 0.
    pub fn shares(&self, weights: Option<&[f64]>) -> Result<Vec<f64>> {
        let refuse = |message: String| Err(Error::InvalidInput(message));
        let weights = match weights.unwrap_or_default() {
            _ if self.is_empty() => return refuse("there are no distributions".into()),
            [] => return Ok(vec![1.0 / self.len as f64; self.len]),
            weights if weights.len() == self.len => weights,
            all => {
                return refuse(format!("there are {} rows, but {} weights", self.len, all.len()));
            }
        };
        checks::each("weight", weights, "finite and not negative", |w| w >= 0.0 && w.is_finite())?;
        // Their sum could overflow.
        let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let scaled: Vec<f64> = weights.iter().map(|weight| weight / largest).collect();
        let total = checks::positive_total("weights", &scaled)?;
        Ok(scaled.into_iter().map(|weight| weight / total).collect())
    }

    fn active_divisors(&self) -> impl Iterator<Item = &(Range<usize>, Column<'a>)> {
        self.divisors.iter().filter(|(_, sizes)| sizes.repeated() != Some(1.0))
    }

    fn renormalise(&self, row: usize, parameters: &mut [f64]) {
        for (entries, sizes) in self.active_divisors() {
            let size = sizes.at(row);
            parameters[entries.clone()].iter_mut().for_each(|entry| *entry /= size);
        }
    }

    #[inline]
    fn part_of_column(&self, entry: usize, rows: Range<usize>) -> Column<'_> {
        match &self.given {
            Layout::Columns(columns) => columns[entry].slice(rows),
            Layout::Rows(all) => {
                let numbers = all.get(rows.start * self.width + entry..).unwrap_or_default();
                Column::strided(numbers, self.width, rows.len())
            }
        }
    }

    pub(super) fn given_row(&self, row: usize) -> Numbers {
        assert!(row < self.len, "there is no row {row}");
        match &self.given {
            Layout::Columns(columns) => columns.iter().map(|column| column.at(row)).collect(),
            Layout::Rows(all) => Numbers::from_slice(&all[row * self.width..][..self.width]),
        }
    }

    fn extend_with_given(&self, rows: Range<usize>, numbers: &mut Vec<f64>) {
        assert!(rows.end <= self.len, "there is no row {}", rows.end - 1);
        match &self.given {
            Layout::Columns(columns) => {
                rows.for_each(|row| numbers.extend(columns.iter().map(|column| column.at(row))));
            }
            Layout::Rows(all) => {
                numbers.extend_from_slice(&all[rows.start * self.width..rows.end * self.width]);
            }
        }
    }

    /// The table of `len` rows that `column` makes of each column, or `rows` of all rows.
    fn map<'s, 'b>(
        &'s self,
        len: usize,
        column: impl Fn(&'s Column<'a>) -> Column<'b>,
        rows: impl FnOnce(&'s [f64]) -> Cow<'b, [f64]>,
    ) -> ParameterTable<'b> {
        let given = match &self.given {
            Layout::Columns(columns) => Layout::Columns(columns.iter().map(&column).collect()),
            Layout::Rows(all) => Layout::Rows(rows(all)),
        };
        let divisors = self.divisors.iter().map(|(at, sizes)| (at.clone(), column(sizes)));
        ParameterTable { given, divisors: divisors.collect(), len, width: self.width }
    }

    pub(super) fn part(&self, rows: Range<usize>) -> ParameterTable<'_> {
        assert!(rows.end <= self.len, "there is no row {}", rows.end - 1);
        let numbers = rows.start * self.width..rows.end * self.width;
        self.map(rows.len(), |column| column.slice(rows.clone()), |all| all[numbers].into())
    }

    pub(super) fn chosen(&self, rows: &[usize]) -> ParameterTable<'static> {
        assert!(rows.iter().all(|&row| row < self.len), "a chosen row does not exist");
        let gather = |_| {
            let mut numbers = Vec::with_capacity(rows.len() * self.width);
            rows.iter().for_each(|&row| self.extend_with_given(row..row + 1, &mut numbers));
            numbers.into()
        };
        self.map(rows.len(), |column| column.select(rows), gather)
    }

    pub(super) fn owned(self) -> ParameterTable<'static> {
        let given = match self.given {
            Layout::Columns(all) => {
                Layout::Columns(all.into_iter().map(Column::into_owned).collect())
            }
            Layout::Rows(all) => Layout::Rows(all.into_owned().into()),
        };
        let divisors = self.divisors.into_iter().map(|(at, sizes)| (at, sizes.into_owned()));
        ParameterTable { given, divisors: divisors.collect(), len: self.len, width: self.width }
    }

    /// Adds the rows of a table of the same family.
    pub(super) fn extend(&mut self, other: &ParameterTable<'_>) {
        match &mut self.given {
            Layout::Columns(columns) => {
                columns.iter_mut().enumerate().for_each(|(k, own)| own.append(&other.column(k)));
            }
            Layout::Rows(all) => other.extend_with_given(0..other.len, all.to_mut()),
        }
        self.divisors.iter_mut().zip(&other.divisors).for_each(|(own, new)| own.1.append(&new.1));
        self.len += other.len;
    }

    /// Adds one row that needs no renormalising.
    pub(super) fn push_row(&mut self, parameters: &[f64]) {
        match &mut self.given {
            Layout::Columns(columns) => {
                let entries = columns.iter_mut().zip(parameters.chunks(1));
                entries.for_each(|(column, entry)| column.append(&entry.into()));
            }
            Layout::Rows(all) => all.to_mut().extend_from_slice(parameters),
        }
        let one = Column::strided(&[1.0], 0, 1);
        self.divisors.iter_mut().for_each(|(_, sizes)| sizes.append(&one));
        self.len += 1;
    }
}
