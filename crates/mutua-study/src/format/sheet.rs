//! A table of results, held by column, on its way to a CSV file or a data frame.

use std::io::{self, Write};

use super::csv::CsvWriter;
use crate::table::Texts;

/// The values of one column.
#[derive(Debug, Clone)]
pub enum Cells {
    /// NaN stands for a number that does not exist.
    Numbers(Vec<f64>),
    /// The empty text stands for one that does not exist.
    Texts(Texts),
    /// `None` where the question does not arise.
    Truths(Vec<Option<bool>>),
}

/// Named columns of one length.
#[derive(Debug, Clone, Default)]
pub struct Sheet {
    columns: Vec<(String, Cells)>,
}

/// Adds columns to a [`Sheet`], with one cell for each of `rows`. The cells of a failed row are empty.
pub(crate) struct Columns<'a, T, E> {
    sheet: &'a mut Sheet,
    rows: &'a [Result<T, E>],
}

impl<'a, T, E> Columns<'a, T, E> {
    fn values<V>(&self, value: impl Fn(&'a T) -> V) -> impl Iterator<Item = Option<V>> {
        self.rows.iter().map(move |row| row.as_ref().ok().map(&value))
    }

    pub(crate) fn number<V: Into<Option<f64>>>(
        &mut self,
        name: impl Into<String>,
        value: impl Fn(&'a T) -> V,
    ) -> &mut Self {
        let numbers = self.values(value).map(|value| value.and_then(V::into).unwrap_or(f64::NAN));
        let cells = Cells::Numbers(numbers.collect());
        self.push(name.into(), cells)
    }

    /// The columns `lower` and `upper`, each after `prefix`.
    pub(crate) fn interval<V: Into<Option<[f64; 2]>>>(
        &mut self,
        prefix: &str,
        value: impl Fn(&'a T) -> V,
    ) -> &mut Self {
        for (end, name) in ["lower", "upper"].into_iter().enumerate() {
            self.number(format!("{prefix}{name}"), |row| value(row).into().map(|ends| ends[end]));
        }
        self
    }

    pub(crate) fn text<V: AsRef<str>>(
        &mut self,
        name: impl Into<String>,
        value: impl Fn(&'a T) -> V,
    ) -> &mut Self {
        let mut texts = Texts::default();
        self.values(value).for_each(|text| texts.push(text.as_ref().map_or("", V::as_ref)));
        self.push(name.into(), Cells::Texts(texts))
    }

    pub(crate) fn truth<V: Into<Option<bool>>>(
        &mut self,
        name: impl Into<String>,
        value: impl Fn(&'a T) -> V,
    ) -> &mut Self {
        let cells = Cells::Truths(self.values(value).map(|value| value?.into()).collect());
        self.push(name.into(), cells)
    }

    fn push(&mut self, name: String, cells: Cells) -> &mut Self {
        self.sheet.push(name, cells);
        self
    }
}

impl Cells {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
            Self::Truths(truths) => truths.len(),
        }
    }

    pub(crate) fn texts(texts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self::Texts(texts.into_iter().collect())
    }
}

impl Sheet {
    /// Each column's name and values, in order.
    pub fn into_columns(self) -> Vec<(String, Cells)> {
        self.columns
    }

    /// The first column called `name`.
    pub fn column(&self, name: &str) -> Option<&Cells> {
        self.columns.iter().find(|(own, _)| own == name).map(|(_, cells)| cells)
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, cells)| cells.len())
    }

    pub(crate) fn of<'a, T, E>(&'a mut self, rows: &'a [Result<T, E>]) -> Columns<'a, T, E> {
        Columns { sheet: self, rows }
    }

    pub(crate) fn push(&mut self, name: impl Into<String>, cells: Cells) {
        self.columns.push((name.into(), cells));
    }

    /// Puts the columns of `right` after these.
    pub(crate) fn beside(&mut self, right: Self) {
        self.columns.extend(right.columns);
    }

    /// Puts the rows of `lower`, which has the same columns, after these.
    pub(crate) fn append(&mut self, lower: Self) {
        if self.columns.is_empty() {
            return *self = lower;
        }
        for ((_, cells), (_, more)) in self.columns.iter_mut().zip(lower.columns) {
            match (cells, more) {
                (Cells::Numbers(numbers), Cells::Numbers(more)) => numbers.extend(more),
                (Cells::Texts(texts), Cells::Texts(more)) => texts.append(&more),
                (Cells::Truths(truths), Cells::Truths(more)) => truths.extend(more),
                _ => unreachable!("a column has one type in every part of a table"),
            }
        }
    }

    /// Writes it as CSV, with a header.
    ///
    /// # Errors
    /// The output fails.
    pub fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        self.write_header(output)?;
        self.write_rows(output)
    }

    pub(crate) fn write_header(&self, output: &mut dyn Write) -> io::Result<()> {
        CsvWriter::write(output, |csv| csv.header(self.columns.iter().map(|(name, _)| name)))
    }

    pub(crate) fn write_rows(&self, output: &mut dyn Write) -> io::Result<()> {
        CsvWriter::write(output, |csv| {
            for row in 0..self.rows() {
                for (_, cells) in &self.columns {
                    match cells {
                        Cells::Numbers(numbers) => csv.number(numbers[row]),
                        Cells::Texts(texts) => csv.text(texts.get(row)),
                        Cells::Truths(truths) => csv.truth(truths[row]),
                    }?;
                }
                csv.end_row()?;
            }
            Ok(())
        })
    }
}
