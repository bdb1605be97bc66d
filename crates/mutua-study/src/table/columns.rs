//! Named columns in memory, as a table.

use std::borrow::Cow;
use std::ops::Range;

use mutua_densities::{Family, FamilyName, Members};

use super::batch::{Batch, Data, Texts};
use super::cell::Cell;
use super::header::{Header, Origin};
use super::layout::Role;
use super::reading::Reader;
use super::rows::Rows;
use super::{BLOCK_CELLS, Source, refuse};
use crate::failure::Result;

#[derive(Debug, Clone)]
enum Column<'a> {
    Numbers(Cow<'a, [f64]>),
    Texts(Cow<'a, Texts>),
}

/// A table in memory, read under the same rules as a file. Messages count its rows from 0.
///
/// ```
/// use mutua_study::table::{self, Columns, Options, Request};
///
/// let trials = Columns::new()
///     .texts("site", ["north", "north", "south"])
///     .numbers("mean", &[1.0, 2.0, 4.0])
///     .numbers("se", vec![0.5, -1.0, 2.0]);
/// let request = Request { by: Some("site"), ..Request::default() };
/// let (batches, _) = table::read_all(&trials, &Options::default(), &request)?;
/// assert_eq!(batches[0].lines, [0, 2]);
/// assert!(batches[0].bad_rows[0].failure.to_string().starts_with("row 1, column `se`"));
/// # Ok::<(), mutua_study::Failure>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Columns<'a> {
    names: Vec<String>,
    columns: Vec<Column<'a>>,
    members: Option<Members<'a>>,
}

impl<'a> Columns<'a> {
    /// A table with no columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column of numbers, in which NaN is a missing value. Give identifiers beyond 2⁵³ as text.
    pub fn numbers(self, name: &str, numbers: impl Into<Cow<'a, [f64]>>) -> Self {
        self.with(name, Column::Numbers(numbers.into()))
    }

    /// Adds a column of text, in which an empty one is a missing value. It may spell numbers.
    pub fn texts(self, name: &str, texts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.with(name, Column::Texts(Cow::Owned(texts.into_iter().collect())))
    }

    /// The same, with no copy.
    pub fn borrowed_texts(self, name: &str, texts: &'a Texts) -> Self {
        self.with(name, Column::Texts(Cow::Borrowed(texts)))
    }

    /// Gives each row's distribution. The columns then hold only labels, weights and the like.
    pub fn members(self, members: Members<'a>) -> Self {
        Self { members: Some(members), ..self }
    }

    fn with(mut self, name: &str, column: Column<'a>) -> Self {
        self.names.push(name.trim().into());
        self.columns.push(column);
        self
    }

    fn len(&self) -> Result<usize> {
        let length = |column: &Column| match column {
            Column::Numbers(numbers) => numbers.len(),
            Column::Texts(texts) => texts.len(),
        };
        let mut lengths =
            self.members.iter().map(|members| members.len()).chain(self.columns.iter().map(length));
        let first = lengths.next().unwrap_or(0);
        match lengths.find(|&other| other != first) {
            Some(other) => refuse(format!("one column has {first} rows, and another has {other}")),
            None => Ok(first),
        }
    }

    fn fill(&self, block: Range<usize>, rows: &mut Rows) -> Result<()> {
        let roles = rows.roles();
        let read: Vec<_> =
            self.columns.iter().enumerate().filter(|(at, _)| roles[*at] != Role::Ignored).collect();
        for row in block {
            for &(at, column) in &read {
                match column {
                    Column::Numbers(numbers) => rows.number(at, numbers[row]),
                    Column::Texts(texts) => rows.text(at, texts.get(row).trim_ascii().as_bytes()),
                }
            }
            rows.end(row as u64)?;
        }
        Ok(())
    }
}

impl Source for Columns<'_> {
    fn read(&self, reader: &mut Reader) -> Result<()> {
        let (len, options) = (self.len()?, reader.options);
        let cell = |column: &Column, row: usize| match column {
            Column::Numbers(numbers) if !numbers[row].is_nan() => Cell::Number(numbers[row]),
            Column::Texts(texts) if !texts.get(row).trim().is_empty() => {
                Cell::Text(texts.get(row).trim().into())
            }
            _ => Cell::Missing,
        };
        let sample = (0..len.min(Header::SAMPLE_ROWS))
            .map(|row| self.columns.iter().map(|column| cell(column, row)).collect());
        let mut header =
            Header::new(self.names.clone(), sample.collect(), len <= Header::SAMPLE_ROWS);
        if let Some(members) = &self.members {
            if options.describe_columns() {
                return refuse(
                    "an option says how to read columns, but the rows are distributions already",
                );
            }
            if ![0, members.width()].contains(&options.classes.len()) {
                return refuse("--classes must name each class of the rows");
            }
            header = header.of_family(FamilyName::find(members.like().name())?, true);
        }
        let step = BLOCK_CELLS
            .div_ceil(self.columns.len() + self.members.as_ref().map_or(0, |all| all.width()) + 1);
        let block = |start: usize| {
            Ok(Box::new(move |rows: &mut Rows| self.fill(start..len.min(start + step), rows)) as _)
        };
        let complete = |batch: &mut Batch| {
            if let Some(members) = &self.members {
                let rows: Vec<_> = batch.lines.iter().map(|&row| row as usize).collect();
                batch.data = Data::Members(members.select(&rows).into());
            }
        };
        let origin = Origin { counts_from_zero: true, ..Origin::default() };
        reader.follow(header, &origin, &mut (0..len).step_by(step).map(block), &complete)
    }
}
