//! Soft labels, with one column for each class.

use std::collections::HashSet;

use mutua_densities::{Categorical, Members, RowError};

use super::{Fit, Flaw, Form, Lack, ballots, lack};
use crate::failure::Result;
use crate::table::header::{Header, Kind};
use crate::table::layout::Role;
use crate::table::names::{self, LABEL, WEIGHT, listed, quoted};
use crate::table::options::Options;
use crate::table::refuse;
use crate::table::rows::NOT_UTF_8;

/// How far a printed total may be from the sum of its printed parts.
const ROUNDING: f64 = 0.02;
/// In fewer rows, votes may well rise by one each time.
const MIN_NUMBERED_ROWS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Numbers {
    Probabilities,
    LnProbabilities,
    Counts,
    Logits,
}

#[derive(Debug)]
pub(in crate::table) struct Classes {
    columns: Vec<usize>,
    pub(super) names: Vec<String>,
    numbers: Numbers,
}

pub(super) fn fit(header: &Header, options: &Options) -> Result<Fit, Lack> {
    let numbers = match options {
        Options { counts: true, .. } => Numbers::Counts,
        Options { logits: true, .. } => Numbers::Logits,
        _ => Numbers::Probabilities,
    };
    let fit = |columns: Result<Vec<usize>>, names: &[String], numbers| {
        let is_logarithm = matches!(numbers, Numbers::Logits | Numbers::LnProbabilities);
        let role = if is_logarithm { Role::Extended } else { Role::Number };
        let read = columns.clone().unwrap_or_default();
        let form = columns.and_then(|columns| Classes::new(columns, names, numbers, header));
        Ok(Fit::new("categorical", &read, role, form.map(Form::Classes)))
    };
    if header.kind == Kind::Array {
        return fit(Ok(header.free().collect()), &[], numbers);
    }
    let stated = options.classes.iter().map(|name| header.called(name, "--classes"));
    let stated: Result<Vec<_>> = stated.collect();
    for (stem, numbers) in
        [("probabilities", numbers), ("ln_probabilities", Numbers::LnProbabilities)]
    {
        let entry = |index| header.keyed(&format!("{stem}_{index}"));
        let first = usize::from(entry(0).is_none());
        let columns: Vec<_> = (first..).map_while(entry).collect();
        if !columns.is_empty() && (options.classes.is_empty() || stated.is_err()) {
            return fit(Ok(columns), &options.classes, numbers);
        }
    }

    let taken = [header.find(LABEL), header.find(WEIGHT)];
    let could_be_class = |&column: &usize| {
        !taken.contains(&Some(column))
            && !names::is_index(&header.names[column])
            // A column that is blank so far may yet be filled.
            && if header.is_blank(column) { !header.is_sample_whole } else { !header.has_text(column) }
    };
    let columns: Vec<_> = header.free().filter(could_be_class).collect();
    if let Some(votes) = ballots::fit(header, options, &columns) {
        return Ok(votes);
    }
    if options.stated_family().or(header.family.map(|family| family.name)).is_none() {
        return Err(lack("--family", &[]));
    }
    let columns = match options.classes.is_empty() {
        true => check_unambiguous(&columns, header, options).map(|()| columns),
        false => stated,
    };
    if columns.as_ref().is_ok_and(|columns| columns.len() < 2) {
        return Err(lack("a column of numbers for each of two or more classes", &[]));
    }
    fit(columns, &[], numbers)
}

/// Refuses a column of numbers that is probably no class.
fn check_unambiguous(columns: &[usize], header: &Header, options: &Options) -> Result<()> {
    let rows = header.numbers(columns);
    let identifier = columns.iter().position(|&column| names::is_identifier(&header.names[column]));
    let numbers_the_rows = |&entry: &usize| {
        rows.len() >= MIN_NUMBERED_ROWS
            && rows.windows(2).all(|pair| pair[1][entry] == pair[0][entry] + 1.0)
    };
    let suspects = [
        (identifier, "is named like an identifier"),
        (total_among(&rows).filter(|_| !options.logits), "equals the sum of the others"),
        ((0..columns.len()).find(numbers_the_rows), "seems to number the rows"),
    ];
    let suspect = suspects.into_iter().find_map(|(entry, reason)| Some((columns[entry?], reason)));
    let Some((column, reason)) = suspect else { return Ok(()) };
    refuse(format!(
        "the column {} {reason}; give --ignore {} if it is not a class, or else name all of {} in --classes",
        header.shown(column),
        names::argument(&header.names[column]),
        listed(columns.iter().map(|&column| &header.names[column])),
    ))
}

/// The entry that is, in every row, the sum of the others. A probability of one half is not.
fn total_among(rows: &[Vec<f64>]) -> Option<usize> {
    let sums: Vec<f64> = rows.iter().map(|row| row.iter().sum()).collect();
    let are_whole = rows.iter().flatten().all(|number| number.fract() == 0.0);
    let slack = if are_whole { 0.0 } else { ROUNDING };
    let is_total = |&entry: &usize| {
        let mut pairs = rows.iter().map(|row| row[entry]).zip(&sums);
        pairs.all(|(part, sum)| (sum - 2.0 * part).abs() <= slack * part)
    };
    let are_probabilities = sums.iter().all(|sum| (sum - 1.0).abs() <= ROUNDING);
    let width = rows.first().map(Vec::len).filter(|&width| width > 2 && !are_probabilities)?;
    (0..width).find(is_total)
}

impl Classes {
    /// Classes that go by these `names`, or by their headings if there are none.
    fn new(
        columns: Vec<usize>,
        names: &[String],
        numbers: Numbers,
        header: &Header,
    ) -> Result<Self> {
        let headings = columns.iter().map(|&column| names::canonical(&header.names[column]).into());
        let names = if names.is_empty() { headings.collect() } else { names.to_vec() };
        if names.len() != columns.len() {
            return refuse("--classes must name each class of the rows");
        }
        if numbers == Numbers::Counts {
            header.check_counts(&columns)?;
        }
        let mut seen = HashSet::new();
        for name in &names {
            if name.contains(char::REPLACEMENT_CHARACTER) {
                return refuse(format!("the name of the class {} {NOT_UTF_8}", quoted(name)));
            }
            if !seen.insert(name) {
                return refuse(format!("two classes are called {}", quoted(name)));
            }
        }
        Ok(Self { columns, names, numbers })
    }

    /// Puts the classes in the order of `names`, if they are the same ones.
    pub(in crate::table) fn reorder(&mut self, names: &[String]) {
        let own: std::collections::HashMap<_, _> = self.names.iter().zip(&self.columns).collect();
        let columns: Option<Vec<_>> =
            names.iter().map(|name| own.get(name).map(|&&at| at)).collect();
        if let Some(columns) = columns.filter(|columns| columns.len() == own.len()) {
            (self.columns, self.names) = (columns, names.into());
        }
    }

    #[inline]
    pub(super) fn push(&self, row: &[f64], numbers: &mut Vec<f64>) {
        numbers.extend(self.columns.iter().map(|&column| row[column]));
    }

    /// The number of votes in each row of counts.
    pub(in crate::table) fn totals(&self, numbers: &[f64]) -> Vec<f64> {
        let rows = numbers.chunks(self.columns.len()).filter(|_| self.numbers == Numbers::Counts);
        rows.map(|row| row.iter().sum()).collect()
    }

    pub(super) fn members(&self, numbers: Vec<f64>) -> Result<Members<'static>, RowError> {
        let classes = self.columns.len();
        let like = || Categorical::from_counts(&vec![1.0; classes]).map(Into::into);
        match self.numbers {
            Numbers::Counts => Members::from_counts(classes, numbers),
            Numbers::Logits => Members::from_logits(classes, numbers),
            Numbers::Probabilities => Members::from_rows(like()?, numbers),
            Numbers::LnProbabilities => {
                let mut members = Members::empty(like()?);
                for row in numbers.chunks(classes) {
                    members.push(Categorical::from_ln_probabilities(row)?.into());
                }
                Ok(members)
            }
        }
    }

    /// Why a `row` is no soft label, with advice that holds whatever its numbers are.
    pub(super) fn explain(&self, row: &[f64], cause: mutua_core::Error) -> Flaw {
        let is_plain = matches!(self.numbers, Numbers::Probabilities | Numbers::Counts);
        if let Some(&column) = self.columns.iter().find(|&&column| is_plain && row[column] < 0.0) {
            return Flaw::out_of_range(column, row[column], "zero or positive");
        }
        let are_whole = self.columns.iter().all(|&column| row[column].fract() == 0.0);
        let advice = match (self.numbers, are_whole) {
            (Numbers::Probabilities, true) => {
                "; give --counts if each column is a class and holds its votes, or name the columns in --annotators if each holds the classes that one annotator chose"
            }
            (Numbers::Probabilities, false) => {
                "; give --counts if the rows are shares of another whole, such as percentages"
            }
            _ => "",
        };
        Flaw { column: None, cause: format!("{cause}{advice}") }
    }
}
