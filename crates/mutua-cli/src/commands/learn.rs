//! `mutua learn`.

pub(super) mod report;

use std::path::PathBuf;

use mutua_study::{Options, Study, Weights};

use crate::failure::Result;
use crate::files;
use crate::invocation::{Invocation, Phase};
use crate::table::{self, Files, choice};

const EXAMPLES: &str = "\
Columns:
  estimates    mean, with sd, se, variance, or lower and upper
  raw data     events_1, total_1, events_2, total_2 and others, with --measure
  soft labels  one for each class (--family categorical), or item, annotator, label
  tracks       mean_1, mean_2, …, with cov_1_1, cov_1_2, … or sd_1, sd_2, …, cor_1_2, …
  bearings     angle
  any family   the names of its parameters
  and, if you like, label and weight

Examples:
  mutua learn trials.csv --measure risk_ratio --plot forest.svg
  mutua learn votes.csv --by item --output items.csv --reliability annotators.csv
  mutua learn headings.csv --unit degrees --by site";

const WEIGHTS: &str = "\
What the rows' weights are [default: the column `weight`, unless it looks like a forest plot's]

With `counts`, that column is the number of times that each row counts; with `ignore`, every row \
counts once. `optimal` and `optimal-trace` are covariance intersection, with the weights that \
minimise the determinant or the trace.";

/// Pool a table whose rows are distributions, and say whether they agree
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Text, gzip, .xlsx, .npy or JSON Lines, or `-` for standard input; several files are one table
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Pool each group of rows by itself
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Separate rows for the population and the conventional posterior
    #[arg(long, value_name = "FILE", conflicts_with_all = ["by", "save"])]
    second: Option<PathBuf>,
    /// What the rows' weights are [default: the column `weight`, unless it looks like a forest plot's]
    #[arg(long, value_name = "KIND", long_help = WEIGHTS, value_parser = choice::<Weights>(&["counts", "ignore", "optimal", "optimal-trace"]))]
    weights: Option<Weights>,
    /// Multiply the weight of all earlier rows by this at each new row
    #[arg(long, value_name = "FACTOR")]
    forget: Option<f64>,
    /// Tracks: the coordinates that are angles, counted from 1
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', requires = "unit")]
    wrap: Vec<usize>,
    /// Keep no rows, and leave out what needs them, such as each row's part
    #[arg(long)]
    no_diagnostics: bool,
    /// Write each row's share, its residual, and the answer without it
    #[arg(long, value_name = "FILE.csv", conflicts_with = "no_diagnostics")]
    sources: Option<PathBuf>,
    /// Write how far each sensor or annotator can be trusted, over all the groups
    #[arg(long, value_name = "FILE.csv")]
    reliability: Option<PathBuf>,
    #[command(flatten)]
    report: report::Arguments,
    #[command(flatten)]
    table: table::Options,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let Arguments { files, second, sources, reliability, report, table, .. } = arguments;
    let options = Options {
        by: arguments.by.clone(),
        weights: arguments.weights,
        forget: arguments.forget,
        wrap: arguments.wrap.clone(),
        no_diagnostics: arguments.no_diagnostics,
        table: table.plain(),
        ..report.plain()
    };
    options.refuse_optimal_weights(report.saves(), "--save")?;
    let tables =
        report::Tables { sources: sources.as_deref(), reliability: reliability.as_deref() };
    files::check_outputs(files.iter().chain(second).map(PathBuf::as_path), report.outputs(tables))?;

    let read = |paths: &[PathBuf], options: &Options| {
        let study = invocation.timed(Phase::Read, || Study::read(&Files::new(paths), options))?;
        invocation.count_as_computing(Phase::Read, study.compute_time());
        Result::<_>::Ok(study)
    };
    let mut study = read(files, &options)?;
    if let Some(path) = second {
        let second = read(std::slice::from_ref(path), &options)?;
        study
            .set_second(&second, &files::name(path))
            .map_err(|failure| failure.at(files::name(path)))?;
    }
    report.run(&study, &options, tables, invocation)
}
