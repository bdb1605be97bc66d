//! A table's columns, with a sample of what they hold.

use std::collections::HashMap;
use std::iter::once;

use mutua_densities::{FamilyName, Shape};

use super::cell::{Cell, Fault, Mark, Notation};
use super::names::{self, Name, listed, quoted};
use super::options::Options;
use super::refuse;
use crate::failure::Result;

/// Where a table comes from.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// How messages name the table, if it has a name.
    pub name: String,
    /// For one of several tables, the label of rows that have none.
    pub label: Option<String>,
    /// Whether its rows are counted from 0 as an array's are, and not as the lines of a file.
    pub counts_from_zero: bool,
}

/// The headings of a table's columns, and its first rows.
#[derive(Debug, Default)]
pub struct Header {
    pub(super) names: Vec<String>,
    /// The columns that answer to each key.
    columns: HashMap<String, Vec<usize>>,
    /// The keys that `--column` gave, with their columns.
    pub(super) renamed: HashMap<String, usize>,
    /// Whether an option has given each column a use.
    is_taken: Vec<bool>,
    pub(super) sample: Vec<Vec<Cell>>,
    pub(super) is_sample_whole: bool,
    /// The family, if the source says it.
    pub(super) family: Option<&'static FamilyName>,
    pub(super) kind: Kind,
    decimal: Option<Mark>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Table,
    /// The columns are the family's numbers in order. With `--items-axis`, two more follow.
    Array,
    /// Each row comes with its distribution, and the columns only go beside it.
    Members,
}

impl Header {
    /// What the columns hold is judged from at most this many rows.
    pub const SAMPLE_ROWS: usize = 1000;

    /// Columns with these `names`. The `sample` is the first rows, and `is_whole` if it is all.
    pub fn new(names: Vec<String>, sample: Vec<Vec<Cell>>, is_whole: bool) -> Self {
        let mut columns: HashMap<_, Vec<_>> = HashMap::new();
        for (column, name) in names.iter().enumerate() {
            columns.entry(names::key(name)).or_default().push(column);
        }
        let is_taken = vec![false; names.len()];
        Self { names, columns, is_taken, sample, is_sample_whole: is_whole, ..Self::default() }
    }

    /// The same, where the source says that the rows are of this `family`. If it `gives_members`,
    /// it calls [`Rows::member`](super::Rows::member) for each row.
    pub fn of_family(self, family: &'static FamilyName, gives_members: bool) -> Self {
        let kind = if gives_members { Kind::Members } else { self.kind };
        Self { family: Some(family), kind, ..self }
    }

    /// The columns of an array whose rows have this `shape`: classes, or the parameters of the stated
    /// family in order, or one covariance. With `--items-axis`, the row's item and label follow.
    pub(super) fn of_array(shape: &[usize], options: &Options) -> Result<Self> {
        let family = FamilyName::find(options.stated_family().unwrap_or("categorical"))?;
        let count = |shape| family.shapes.iter().filter(|&&other| other == shape).count();
        let is_stack = shape.len() == 2 && family.parameters.contains(&"covariance");
        let mut names: Vec<String> = match *shape {
            [size, other] if size == other && is_stack => (0..size * size)
                .map(|at| format!("cov_{}_{}", at / size + 1, at % size + 1))
                .collect(),
            [_, _] => {
                return refuse(
                    "the array has three axes; give --items-axis 0 or --items-axis 1 for the one that holds the items, or --family multivariate_normal for a stack of covariances",
                );
            }
            [_] if count(Shape::Number) + count(Shape::Vector) < family.shapes.len() => {
                return refuse(format!(
                    "an array of two axes cannot hold {} rows; a stack of covariances has three",
                    family.name
                ));
            }
            [_] if !options.classes.is_empty() => options.classes.clone(),
            [width] if family.name == "categorical" => {
                (0..width).map(|at| at.to_string()).collect()
            }
            [width] => {
                let size = width.saturating_sub(count(Shape::Number)) / count(Shape::Vector).max(1);
                let entries = |(name, shape): (&&str, &Shape)| match shape {
                    Shape::Number => vec![name.to_string()],
                    _ => (1..=size.max(1)).map(|index| format!("{name}_{index}")).collect(),
                };
                family.parameters.iter().zip(family.shapes).flat_map(entries).collect()
            }
            _ => return refuse("an array must have one to three axes"),
        };
        let (found, needed) = (shape.iter().product::<usize>(), names.len());
        if found != needed {
            return refuse(format!("the array has {found} columns, but {needed} are needed"));
        }
        names.extend(options.items_axis.iter().flat_map(|_| [String::new(), String::new()]));
        let mut header = Self::new(names, Vec::new(), false).of_family(family, false);
        header.is_taken[found..].fill(true);
        Ok(Self { kind: Kind::Array, ..header })
    }

    /// Applies `--ignore`, `--column`, `--missing` and `--decimal`.
    pub(super) fn apply(&mut self, options: &Options) -> Result<()> {
        self.decimal = options.decimal;
        let renamed = options.column.iter().map(|(key, name)| (Some(key), name, "--column"));
        for (key, name, option) in
            options.ignore.iter().map(|name| (None, name, "--ignore")).chain(renamed)
        {
            for (suffix, column) in self.entries(name, option)? {
                self.is_taken[column] = true;
                self.renamed.extend(key.map(|key| (names::key(key) + &suffix, column)));
            }
        }
        for cell in self.sample.iter_mut().flatten() {
            if options.missing.iter().any(|code| *code == cell.text()) {
                *cell = Cell::Missing;
            }
        }
        Ok(())
    }

    /// The column called `name`; or else `name_1`, `name_2`, …, with those endings.
    fn entries(&self, name: &str, option: &str) -> Result<Vec<(String, usize)>> {
        let missed = match self.called(name, option) {
            Ok(column) => return Ok(vec![(String::new(), column)]),
            Err(missed) => missed,
        };
        let stem = names::key(name) + "_";
        let entry = |(key, columns): (&String, &Vec<usize>)| {
            let index = key.strip_prefix(&stem)?;
            let is_index = index.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
            is_index.then(|| (format!("_{index}"), columns[0]))
        };
        let entries: Vec<_> = self.columns.iter().filter_map(entry).collect();
        if entries.is_empty() { Err(missed) } else { Ok(entries) }
    }

    /// Takes the column that `option` names out of the search for others.
    pub(super) fn withhold(&mut self, name: &str, option: &str) -> Result<usize> {
        let column = self.called(name, option)?;
        self.is_taken[column] = true;
        Ok(column)
    }

    /// The column that `option` names.
    pub(super) fn called(&self, name: &str, option: &str) -> Result<usize> {
        let alike = self.columns.get(&names::key(name)).map_or(&[][..], Vec::as_slice);
        let exact: Vec<_> =
            alike.iter().copied().filter(|&column| self.names[column] == name).collect();
        let name = quoted(name);
        match if exact.is_empty() { alike } else { &exact } {
            &[column] => Ok(column),
            [] => refuse(format!(
                "{option} names {name}, but the columns are {}",
                listed(&self.names)
            )),
            _ => refuse(format!("{option} names {name}, and so do several columns")),
        }
    }

    /// Whether no option has given the column a use.
    pub(super) fn is_free(&self, column: usize) -> bool {
        !self.is_taken[column]
    }

    /// The columns to which no option has given a use.
    pub(super) fn free(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.names.len()).filter(|&column| self.is_free(column))
    }

    /// The columns that answer to one of `keys`: those of `--column`, and then the free ones.
    pub(super) fn all<'k>(
        &self,
        keys: impl Iterator<Item = &'k str> + Clone,
    ) -> impl Iterator<Item = usize> {
        let named = keys.clone().filter_map(|key| self.columns.get(key)).flatten();
        let renamed = keys.filter_map(|key| self.renamed.get(key));
        renamed.chain(named.filter(|&&column| self.is_free(column))).copied()
    }

    /// The column that answers to `key`.
    pub(super) fn keyed(&self, key: &str) -> Option<usize> {
        self.all(once(key)).next()
    }

    /// The column that goes by one of the first keys of `name`.
    pub(super) fn find(&self, name: Name) -> Option<usize> {
        self.all(name.first.split_whitespace()).next()
    }

    /// The columns of numbers that go by one of the usual keys of `name`.
    pub(super) fn usual(&self, name: Name) -> impl Iterator<Item = usize> {
        self.all(name.usual.split_whitespace()).filter(|&column| !self.has_text(column))
    }

    /// Another free column that could be taken for `column`.
    pub(super) fn twin(&self, column: usize) -> Option<usize> {
        let mut alike = self.columns.get(&names::key(&self.names[column]))?.iter().copied();
        alike.find(|&other| other != column && self.is_free(other) && self.is_free(column))
    }

    /// The column as messages name it.
    pub(super) fn shown(&self, column: usize) -> String {
        match self.names[column].as_str() {
            "" => (column + 1).to_string(),
            name => quoted(name),
        }
    }

    /// The sample's cells in a column, where they are not empty.
    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &Cell> + Clone {
        let cells = self.sample.iter().filter_map(move |row| row.get(column));
        cells.filter(|cell| **cell != Cell::Missing)
    }

    pub(super) fn has_numbers(&self, column: usize) -> bool {
        self.cells(column).any(Cell::is_number)
    }

    /// Whether nearly all of the column is words. A column of numbers with a slip in it is not.
    pub(super) fn has_text(&self, column: usize) -> bool {
        let words = self.cells(column).filter(|cell| cell.is_words()).count();
        words > 0
            && (names::is_identifier(&self.names[column])
                || words > 3 * self.cells(column).filter(|cell| cell.is_number()).count())
    }

    pub(super) fn is_blank(&self, column: usize) -> bool {
        !self.cells(column).any(|cell| cell.is_number() || cell.is_words())
    }

    /// Whether the sample has several rows, and they are all alike in this column.
    pub(super) fn is_constant(&self, column: usize) -> bool {
        let first = self.cells(column).next();
        self.sample.len() > 1 && self.cells(column).all(|cell| Some(cell) == first)
    }

    /// Refuses columns of counts in which `1.230` stands among whole numbers, and may be thousands.
    pub(super) fn check_counts(&self, columns: &[usize]) -> Result<()> {
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_grouped = |text: &str| {
            text.split_once('.').is_some_and(|(whole, rest)| {
                (1..=3).contains(&whole.len())
                    && !whole.starts_with('0')
                    && rest.len() == 3
                    && is_digits(rest)
            })
        };
        let cells = columns.iter().flat_map(|&column| self.cells(column));
        let texts =
            cells.filter(|cell| matches!(cell, Cell::Text(_)) && cell.is_number()).map(Cell::text);
        let (whole, others): (Vec<_>, Vec<_>) = texts.partition(|text| is_digits(text));
        match others.first() {
            Some(first)
                if self.decimal.is_none()
                    && !whole.is_empty()
                    && others.iter().all(|text| is_grouped(text)) =>
            {
                refuse(format!("the count {} {}", quoted(first), Fault::AmbiguousMark))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn notation(&self, columns: &[usize]) -> Notation {
        Notation::new(self.decimal, &mut columns.iter().flat_map(|&column| self.cells(column)))
    }

    /// The sample's numbers in `columns`, from the rows that have them all.
    pub(super) fn numbers(&self, columns: &[usize]) -> Vec<Vec<f64>> {
        let notation = self.notation(columns);
        let number = |row: &[Cell], column: usize| {
            notation.value(row.get(column)?).filter(|x| x.is_finite())
        };
        let rows = self.sample.iter();
        rows.filter_map(|row| columns.iter().map(|&column| number(row, column)).collect()).collect()
    }
}
