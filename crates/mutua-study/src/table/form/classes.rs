//! Soft labels: one column for each class, or one vote in each row.

use std::collections::HashSet;

use mutua_densities::{Categorical, Distribution};

use super::{Fit, Flaw, Form, Lack};
use crate::failure::{Failure, Result};
use crate::table::header::{Header, NOT_UTF_8};
use crate::table::names::{self, ANNOTATOR, LABEL, VOTE, WEIGHT, listed};
use crate::table::options::Options;

/// How far a printed total may be from the sum of its printed parts.
const ROUNDING: f64 = 0.02;
/// In fewer rows, votes may well rise by one each time.
const FEWEST_NUMBERED_ROWS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Numbers {
    Probabilities,
    LnProbabilities,
    Counts,
    Logits,
}

#[derive(Debug)]
pub struct Classes {
    pub columns: Vec<usize>,
    numbers: Numbers,
    pseudo_count: Option<f64>,
}

pub(super) fn fit(header: &Header, options: &Options) -> Result<Fit, Lack> {
    let fit = |columns, form| Ok(Fit { family: "categorical", columns, form });
    for (stem, numbers) in
        [("probabilities", None), ("ln_probabilities", Some(Numbers::LnProbabilities))]
    {
        let columns: Vec<_> =
            (1..).map_while(|index| header.find(&[&format!("{stem}_{index}")])).collect();
        if !columns.is_empty()
            && options.classes.is_empty()
            && header.find(&[&format!("{stem}_0")]).is_none()
        {
            let form = Classes::new(columns.clone(), options);
            return fit(
                columns,
                Ok(Form::Classes(Classes { numbers: numbers.unwrap_or(form.numbers), ..form })),
            );
        }
    }

    let is_stated = options.stated_family().is_some();
    let taken = [header.find(LABEL), header.find(WEIGHT)];
    let could_be_class = |&column: &usize| {
        header.is_free(column)
            && !taken.contains(&Some(column))
            && !names::is_index(&header.names[column])
            // A column that is blank so far may yet be filled.
            && if header.is_blank(column) { !header.is_sample_whole } else { !header.has_text(column) }
    };
    let columns: Vec<_> = (0..header.names.len()).filter(could_be_class).collect();
    let vote = header.find(VOTE).filter(|_| !options.counts && !options.logits);
    let unexplained = columns
        .iter()
        .filter(|&&column| Some(column) != vote && !names::is_identifier(&header.names[column]));
    if let (Some(column), true) =
        (vote, unexplained.count() < 2 && (is_stated || header.find(ANNOTATOR).is_some()))
    {
        return fit(Vec::new(), Ok(Form::Votes { column }));
    }
    if !is_stated {
        return Err("--family".into());
    }
    let columns = if options.classes.is_empty() {
        check_unambiguous(&columns, header, options).map(|()| columns)
    } else {
        options.classes.iter().map(|name| header.called(name, "--classes")).collect()
    };
    match columns.and_then(|columns| check_names(&columns, header).map(|()| columns)) {
        Ok(columns) if columns.len() < 2 => {
            Err("a column of numbers for each of two or more classes".into())
        }
        Ok(columns) => fit(columns.clone(), Ok(Form::Classes(Classes::new(columns, options)))),
        Err(failure) => fit(Vec::new(), Err(failure)),
    }
}

fn check_names(columns: &[usize], header: &Header) -> Result<()> {
    let mut seen = HashSet::new();
    for &column in columns {
        let (name, shown) = (&header.names[column], header.shown(column));
        if name.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Failure::BadInput(format!("the name of the class {shown} {NOT_UTF_8}")));
        }
        if !seen.insert(name) {
            return Err(Failure::BadInput(format!("two classes are called {shown}")));
        }
    }
    Ok(())
}

/// Refuses a column of numbers that is probably no class.
fn check_unambiguous(columns: &[usize], header: &Header, options: &Options) -> Result<()> {
    let rows = header.numbers(columns, options);
    let identifier = columns.iter().position(|&column| names::is_identifier(&header.names[column]));
    let numbers_the_rows = |&entry: &usize| {
        rows.len() >= FEWEST_NUMBERED_ROWS
            && rows.windows(2).all(|pair| pair[1][entry] == pair[0][entry] + 1.0)
    };
    let suspects = [
        (identifier, "is named like an identifier"),
        (total_among(&rows).filter(|_| !options.logits), "equals the sum of the others"),
        ((0..columns.len()).find(numbers_the_rows), "seems to number the rows"),
    ];
    let suspect = suspects.into_iter().find_map(|(entry, reason)| Some((columns[entry?], reason)));
    let Some((column, reason)) = suspect else { return Ok(()) };
    Err(Failure::BadInput(format!(
        "the column {} {reason}; give --ignore {} if it is not a class, or else name all of {} in --classes",
        header.shown(column),
        header.names[column],
        listed(columns.iter().map(|&column| &header.names[column])),
    )))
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
    pub fn new(columns: Vec<usize>, options: &Options) -> Self {
        let numbers = match options {
            Options { counts: true, .. } => Numbers::Counts,
            Options { logits: true, .. } => Numbers::Logits,
            _ => Numbers::Probabilities,
        };
        Self { columns, numbers, pseudo_count: options.smooth }
    }

    /// Whether `-inf` is a fair entry, for a class of probability zero.
    pub fn holds_logarithms(&self) -> bool {
        matches!(self.numbers, Numbers::Logits | Numbers::LnProbabilities)
    }

    pub fn member(&self, row: &[f64]) -> Result<Distribution, Flaw> {
        let entry = |&column: &usize| {
            if self.holds_logarithms() {
                Ok(row[column])
            } else {
                Flaw::unless_non_negative(column, row[column])
            }
        };
        let mut entries = Vec::with_capacity(self.columns.len());
        for column in &self.columns {
            entries.push(entry(column)?);
        }
        let exact = match self.numbers {
            Numbers::Counts => return Self::smoothed(entries, self.pseudo_count.unwrap_or(0.0)),
            Numbers::Logits => Categorical::from_logits(&entries)?,
            Numbers::LnProbabilities => Categorical::from_ln_probabilities(&entries)?,
            Numbers::Probabilities => Categorical::new(&entries).map_err(|error| Flaw {
                column: None,
                cause: format!("{error}; give --counts if the rows are votes or percentages"),
            })?,
        };
        match self.pseudo_count {
            Some(pseudo_count) => Self::smoothed(exact.probabilities().to_vec(), pseudo_count),
            None => Ok(exact.into()),
        }
    }

    pub fn smoothed(mut counts: Vec<f64>, pseudo_count: f64) -> Result<Distribution, Flaw> {
        counts.iter_mut().for_each(|count| *count += pseudo_count);
        Ok(Categorical::from_counts(&counts)?.into())
    }
}
