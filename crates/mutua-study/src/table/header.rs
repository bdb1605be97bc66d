//! A table's columns, with a sample of what they hold.

use std::collections::HashMap;

use super::names::{self, listed, quoted};
use super::number::{self, Notation, is_text};
use super::options::Options;
use crate::failure::{Failure, Result};

pub const NOT_UTF_8: &str = "is not UTF-8 text; save the file as UTF-8 (in Excel, \"CSV UTF-8\")";

#[derive(Debug, Default)]
pub struct Header {
    /// As the file writes them.
    pub names: Vec<String>,
    /// The columns that answer to each key.
    columns: HashMap<String, Vec<usize>>,
    /// The keys that `--column` gave, with their columns.
    pub renamed: Vec<(String, usize)>,
    /// The columns that `--ignore` or `--by` took.
    withheld: Vec<usize>,
    pub sample: Vec<Vec<String>>,
    pub is_sample_whole: bool,
}

impl Header {
    /// Columns with these names, and no sample.
    pub fn named(names: Vec<String>) -> Self {
        let mut columns: HashMap<_, Vec<_>> = HashMap::new();
        for (column, name) in names.iter().enumerate() {
            columns.entry(names::key(name)).or_default().push(column);
        }
        Self { names, columns, ..Self::default() }
    }

    /// Applies `--ignore` and `--column`.
    pub fn apply(&mut self, options: &Options) -> Result<()> {
        for name in &options.ignore {
            self.withhold(name, "--ignore")?;
        }
        let renamed = options
            .column
            .iter()
            .map(|(key, name)| Ok((names::key(key), self.called(name, "--column")?)));
        self.renamed = renamed.collect::<Result<_>>()?;
        Ok(())
    }

    /// Takes the column called `name` out of the search for others.
    pub fn withhold(&mut self, name: &str, option: &str) -> Result<usize> {
        let column = self.called(name, option)?;
        self.withheld.push(column);
        Ok(column)
    }

    /// The column that `option` names.
    pub fn called(&self, name: &str, option: &str) -> Result<usize> {
        let alike = self.columns.get(&names::key(name)).map_or(&[][..], Vec::as_slice);
        let exact: Vec<_> =
            alike.iter().copied().filter(|&column| self.names[column] == name).collect();
        match if exact.is_empty() { alike } else { &exact } {
            &[column] => Ok(column),
            [] => Err(Failure::BadInput(format!(
                "{option} names {}, but the columns are {}",
                quoted(name),
                listed(&self.names)
            ))),
            _ => Err(Failure::BadInput(format!(
                "{option} names {}, and so do several columns",
                quoted(name)
            ))),
        }
    }

    /// Whether no option has given the column a use.
    pub fn is_free(&self, column: usize) -> bool {
        !self.withheld.contains(&column)
            && self.renamed.iter().all(|&(_, renamed)| renamed != column)
    }

    pub fn renamed_to(&self, keys: &[&str]) -> Option<usize> {
        self.renamed.iter().find(|(key, _)| keys.contains(&key.as_str())).map(|&(_, column)| column)
    }

    /// The first column that answers to one of `keys`.
    pub fn find(&self, keys: &[&str]) -> Option<usize> {
        let named = keys.iter().filter_map(|&key| self.columns.get(key)).flatten();
        self.renamed_to(keys).or_else(|| named.copied().find(|&column| self.is_free(column)))
    }

    /// Another free column that could be taken for `column`.
    pub fn twin(&self, column: usize) -> Option<usize> {
        let alike = self.columns.get(&names::key(&self.names[column]))?;
        alike
            .iter()
            .copied()
            .find(|&other| other != column && self.is_free(other) && self.is_free(column))
    }

    /// The column as messages name it.
    pub fn shown(&self, column: usize) -> String {
        match self.names[column].as_str() {
            "" => (column + 1).to_string(),
            name => quoted(name),
        }
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.sample.iter().filter_map(move |row| row.get(column)).map(String::as_str)
    }

    pub fn has_numbers(&self, column: usize) -> bool {
        self.cells(column).any(number::is_number)
    }

    /// Whether nearly all of the column is words. A column of numbers with a slip in it is not.
    pub fn has_text(&self, column: usize) -> bool {
        let words = self.cells(column).filter(|cell| is_text(cell)).count();
        let numbers = self.cells(column).filter(|cell| number::is_number(cell)).count();
        words > if names::is_identifier(&self.names[column]) { 0 } else { 3 * numbers }
    }

    pub fn is_blank(&self, column: usize) -> bool {
        self.cells(column).all(number::is_missing)
    }

    pub fn notation(&self, columns: &[usize], options: &Options) -> Notation {
        let cells = columns.iter().flat_map(|&column| self.cells(column));
        Notation::new(options.decimal, cells.map(|cell| cell.trim_end_matches('°')))
    }

    /// The sample's numbers in `columns`, from the rows that have them all.
    pub fn numbers(&self, columns: &[usize], options: &Options) -> Vec<Vec<f64>> {
        let notation = self.notation(columns, options);
        let number =
            |row: &[String], column: usize| Some(notation.finite(row.get(column)?).ok()?.value);
        let rows = self.sample.iter();
        rows.filter_map(|row| columns.iter().map(|&column| number(row, column)).collect()).collect()
    }
}
