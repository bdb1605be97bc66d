//! `mutua pairwise`.

mod formats;
mod readable;

use std::path::{Path, PathBuf};

use mutua::densities::Distribution;
use mutua::divergences::{Accuracy, MAX_ENTRIES, Nearest, Pairwise, PairwiseMatrix, Symmetry};
use mutua::manifold::FisherRao;

use super::divergence;
use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};
use crate::{files, progress, table};

/// The divergence of every row of a table from every other
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Entry (i, j) is KL(row i of FILE ‖ row j of OTHER or FILE). A matrix may have up to 2^30 entries.

Examples:
  mutua pairwise trials.csv
  mutua pairwise labels.csv --family categorical --kind jensen_shannon --output js.npy
  mutua pairwise queries.jsonl library.jsonl --nearest 5 --output matches.csv")]
pub(crate) struct Arguments {
    /// A table, or JSON Lines, with one distribution in each row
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
}

impl Answer<'_> {
    fn accuracy(&self) -> Accuracy {
        match &self.entries {
            Entries::All(matrix) => matrix.accuracy(),
            Entries::Nearest(nearest) => nearest.accuracy(),
        }
    }

    /// How many entries a row has.
    fn width(&self) -> usize {
        match &self.entries {
            Entries::All(matrix) => matrix.columns(),
            Entries::Nearest(nearest) => nearest.count(),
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

    fn compute(&self, rows: &[Distribution], columns: Option<&[Distribution]>) -> Result<Entries> {
        let shape = [rows.len(), columns.unwrap_or(rows).len()];
        let entries = shape[0].saturating_mul(shape[1]);
        if self.nearest.is_none() && entries > MAX_ENTRIES {
            return Err(Failure::BadInput(format!(
                "a {} × {} matrix is past the limit of {MAX_ENTRIES} entries; --nearest K needs no matrix",
                shape[0], shape[1]
            )));
        }
        let bar = progress::bar(Some(entries as u64));
        let advance = |done: usize| bar.inc(done as u64);
        let pairwise = Pairwise::new(rows).with_progress(&advance);
        let pairwise = columns.into_iter().fold(pairwise, Pairwise::against);
        let finish =
            |pairwise: Pairwise<'_, Distribution>| match self.nearest.map(|count| count as usize) {
                None => pairwise.matrix().map(Entries::All),
                Some(count) if self.exclude_self => {
                    pairwise.nearest_others(count).map(Entries::Nearest)
                }
                Some(count) => pairwise.nearest(count).map(Entries::Nearest),
            };
        Ok(match rows.first().filter(|_| self.divergence.is_fisher_rao()) {
            Some(like) => {
                let metric = FisherRao::new(like)?;
                let metric = self
                    .divergence
                    .tolerance()?
                    .into_iter()
                    .fold(metric, FisherRao::with_tolerance);
                finish(pairwise.with_function(&|p, q| metric.distance(p, q), Symmetry::Symmetric))?
            }
            None => finish(pairwise.with_divergence(self.divergence.divergence()?))?,
        })
    }
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let destination = arguments.destination(invocation)?;
    let title = match arguments.divergence.is_fisher_rao() {
        true => "Fisher–Rao distance".into(),
        false => divergence::title(arguments.divergence.divergence()?.kind()),
    };
    let read = |path: &Path| {
        invocation.timed(Phase::Read, || table::distributions(path, &arguments.table))
    };
    let (rows, other) = (read(&arguments.file)?, arguments.other.as_deref().map(read).transpose()?);
    let columns = other.as_ref().map(|other| other.members.as_slice());
    let entries = invocation.timed(Phase::Compute, || arguments.compute(&rows.members, columns))?;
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
