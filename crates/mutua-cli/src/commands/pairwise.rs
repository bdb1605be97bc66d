//! `mutua pairwise`.

mod formats;
mod readable;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use mutua::densities::{Distribution, Members, RowError};
use mutua::divergences::{
    Accuracy, MAX_ENTRIES, Nearest, Pairwise, PairwiseMatrix, Rowwise, Symmetry,
};
use mutua::manifold::FisherRao;

use super::divergence;
use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};
use crate::table::{Collection, Weights};
use crate::{files, progress, table};

/// The divergence of every row of a table from every other
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Entry (i, j) is KL(row i of FILE ‖ row j of OTHER or FILE). A matrix may have up to 2^30 entries.

Examples:
  mutua pairwise trials.csv
  mutua pairwise labels.csv --family categorical --kind jensen_shannon --output js.npy
  mutua pairwise queries.jsonl library.jsonl --nearest 5 --output matches.csv
  mutua pairwise teacher.npy student.npy --family categorical --rowwise --output kl.npy")]
pub(crate) struct Arguments {
    /// A table, an array or JSON Lines, with one distribution in each row
    file: PathBuf,
    /// The same, for the columns [default: FILE]
    other: Option<PathBuf>,
    /// Write the result to OUT.npy or OUT.csv; - is CSV on standard output
    #[arg(long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Keep the K smallest entries of each row, without holding the matrix
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    nearest: Option<u32>,
    /// With --nearest, do not count a row among its own neighbours
    #[arg(long, requires = "nearest", conflicts_with = "other")]
    exclude_self: bool,
    /// Compare row i of FILE with row i of OTHER only; a file of one row serves for every row
    #[arg(long, requires = "other", conflicts_with = "nearest")]
    rowwise: bool,
    #[command(flatten)]
    divergence: divergence::Options,
    #[command(flatten)]
    table: table::Options,
}

/// What was found, with the labels of its rows and columns.
struct Answer<'a> {
    rows: &'a [String],
    columns: &'a [String],
    entries: Entries,
}

enum Entries {
    All(PairwiseMatrix),
    Nearest(Nearest),
    Rowwise(Rowwise),
}

impl Answer<'_> {
    fn accuracy(&self) -> Accuracy {
        match &self.entries {
            Entries::All(matrix) => matrix.accuracy(),
            Entries::Nearest(nearest) => nearest.accuracy(),
            Entries::Rowwise(rowwise) => rowwise.accuracy(),
        }
    }

    /// How many rows it has.
    fn height(&self) -> usize {
        match &self.entries {
            Entries::Rowwise(rowwise) => rowwise.values.len(),
            _ => self.rows.len(),
        }
    }

    /// The axes of the result as an array.
    fn shape(&self) -> Vec<usize> {
        let has_columns = !matches!(self.entries, Entries::Rowwise(_));
        [self.height()].into_iter().chain(has_columns.then(|| self.width())).collect()
    }

    /// The labels of the two distributions that meet in a `row` of a comparison row by row.
    fn labels(&self, row: usize) -> [&str; 2] {
        [self.rows, self.columns].map(|labels| labels[row.min(labels.len() - 1)].as_str())
    }

    /// How many entries a row has.
    fn width(&self) -> usize {
        match &self.entries {
            Entries::All(matrix) => matrix.columns(),
            Entries::Nearest(nearest) => nearest.count(),
            Entries::Rowwise(_) => 1,
        }
    }
}

enum Destination<'a> {
    Screen,
    Pipe,
    Csv(&'a Path),
    Npy(&'a Path),
}

impl Arguments {
    /// Where the entries go. Whatever is wrong with that is refused before any work is done.
    fn destination(&self, invocation: &Invocation) -> Result<Destination<'_>> {
        let refuse = |message: &str| Err(Failure::BadInput(message.into()));
        let inputs = [Some(self.file.as_path()), self.other.as_deref()];
        if inputs.iter().all(|input| input.is_some_and(files::is_standard_input)) {
            return refuse("only one of FILE and OTHER can be standard input");
        }
        let Some(path) = self.output.as_deref() else { return Ok(Destination::Screen) };
        files::check_outputs(
            inputs.into_iter().flatten().filter(|input| !files::is_standard_input(input)),
            [path],
        )?;
        match files::extension(path).as_str() {
            "npy" => Ok(Destination::Npy(path)),
            "csv" => Ok(Destination::Csv(path)),
            _ if !files::is_standard_input(path) => refuse("--output must end in .npy or .csv"),
            _ if invocation.wants_json() => {
                refuse("--json and --output - would both use standard output")
            }
            _ => Ok(Destination::Pipe),
        }
    }

    /// The metric of the family of `rows`, if the kind is the Fisher–Rao distance.
    fn metric(&self, rows: &Collection) -> Result<Option<FisherRao<Distribution>>> {
        if !self.divergence.is_fisher_rao() {
            return Ok(None);
        }
        let (metric, tolerance) =
            (FisherRao::new(rows.members.like())?, self.divergence.tolerance()?);
        Ok(Some(tolerance.into_iter().fold(metric, FisherRao::with_tolerance)))
    }

    fn row_by_row(&self, rows: &Collection, other: &Collection) -> Result<Entries> {
        let (p, q) = (&rows.members, &other.members);
        let found = match self.metric(rows)? {
            None => self.divergence.divergence()?.rowwise(p, q),
            Some(metric) => Rowwise::len_of(p.view(), q.view()).and_then(|len| {
                let (mut values, mut errors) = (vec![0.0; len], vec![0.0; len]);
                let method = metric.rowwise(p, q, &mut values, &mut errors)?;
                Ok(Rowwise { values, errors, method })
            }),
        };
        found.map(Entries::Rowwise).map_err(|RowError { row, cause }| match row {
            Some(row) => Failure::from(cause).at(format!("row {}", row + first_number(rows))),
            None => cause.into(),
        })
    }

    fn compute(&self, rows: &Collection, other: Option<&Collection>) -> Result<Entries> {
        let columns = other.unwrap_or(rows);
        if self.rowwise {
            return self.row_by_row(rows, columns);
        }
        let (height, width) = (rows.members.len(), columns.members.len());
        let entries = height.saturating_mul(width);
        if self.nearest.is_none() && entries > MAX_ENTRIES {
            return Err(Failure::BadInput(format!(
                "a {height} × {width} matrix is past the limit of {MAX_ENTRIES} entries; --nearest K and --rowwise need no matrix"
            )));
        }
        let (bar, other) = (progress::bar(Some(entries as u64)), other.map(|it| &it.members));
        let advance = |done: usize| bar.inc(done as u64);
        let pairwise = Pairwise::of(&rows.members).with_progress(&advance);
        let pairwise = other.into_iter().fold(pairwise, Pairwise::against_members);
        let pairwise = pairwise.numbered_from(first_number(rows), first_number(columns));
        let finish = |pairwise: Pairwise<'_, _>| match self.nearest.map(|count| count as usize) {
            None => pairwise.matrix().map(Entries::All),
            Some(count) if self.exclude_self => {
                pairwise.nearest_others(count).map(Entries::Nearest)
            }
            Some(count) => pairwise.nearest(count).map(Entries::Nearest),
        };
        Ok(match self.metric(rows)? {
            Some(metric) => {
                let distances = metric.prepare(&rows.members, other)?;
                let runs = |row, columns, values: &mut [f64]| distances.fill(row, columns, values);
                finish(pairwise.with_runs(&runs, Symmetry::Symmetric))?
            }
            None => finish(pairwise.with_divergence(self.divergence.divergence()?))?,
        })
    }
}

/// An array's rows are numbered from 0, as NumPy numbers them.
fn first_number(rows: &Collection) -> usize {
    usize::from(!rows.is_array)
}

/// Puts the classes of `other` in the order of those of `rows`, where their names say that it differs.
fn align_classes(rows: &Collection, other: &mut Collection) -> Result<()> {
    let theirs: HashMap<_, _> = other.classes.iter().zip(0..).collect();
    let places: Vec<Option<usize>> =
        rows.classes.iter().map(|name| theirs.get(name).copied()).collect();
    let Some(moved) = (0..places.len()).find(|&at| places[at].is_some_and(|place| place != at))
    else {
        return Ok(());
    };
    let members = &other.members;
    let columns: Option<Vec<_>> =
        places.iter().map(|&place| Some(members.column(place?))).collect();
    match columns.filter(|all| all.len() == members.width() && !members.has_originals()) {
        Some(columns) => {
            let aligned = Members::new(members.like().clone(), columns);
            other.members = aligned.map_err(RowError::into_error)?.into_owned();
            Ok(())
        }
        None => Err(Failure::BadInput(format!(
            "the class `{}` is in different places in the two files; give both the same classes, in one order",
            rows.classes[moved]
        ))),
    }
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let destination = arguments.destination(invocation)?;
    let title = match arguments.divergence.is_fisher_rao() {
        true => "Fisher–Rao distance".into(),
        false => divergence::title(arguments.divergence.divergence()?.kind()),
    };
    let read = |path: &Path| {
        invocation
            .timed(Phase::Read, || table::collection(path, &arguments.table, Weights::Ignored))
    };
    let (rows, mut other) =
        (read(&arguments.file)?, arguments.other.as_deref().map(read).transpose()?);
    other.iter_mut().try_for_each(|other| align_classes(&rows, other))?;
    let entries = invocation.timed(Phase::Compute, || arguments.compute(&rows, other.as_ref()))?;
    let answer =
        Answer { rows: &rows.labels, columns: &other.as_ref().unwrap_or(&rows).labels, entries };

    let (path, write): (_, formats::Format) = match destination {
        Destination::Screen if invocation.wants_json() => {
            return invocation.print(|output| formats::json(&answer, output));
        }
        Destination::Screen => {
            return invocation.print(|output| readable::table(&answer, &title, output));
        }
        Destination::Pipe => return invocation.print(|output| formats::csv(&answer, output)),
        Destination::Csv(path) => (path, formats::csv),
        Destination::Npy(path) => (path, formats::npy),
    };
    invocation.timed(Phase::Write, || {
        files::write_atomically(path, |output| Ok(write(&answer, output)?))
    })?;
    invocation.answer(&formats::receipt(&answer, path), |output| {
        readable::receipt(&answer, &title, path, output)
    })
}
