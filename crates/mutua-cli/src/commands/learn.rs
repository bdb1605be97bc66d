//! `mutua learn`.

mod gather;

use std::path::{Path, PathBuf};

use mutua::learning::Criterion;

use self::gather::Gathering;
use crate::failure::{Failure, Result};
use crate::files;
use crate::invocation::Invocation;
use crate::study::{self, Extras};
use crate::table::{self, Request};

const EXAMPLES: &str = "\
Columns:
  estimates    mean, with sd, se, variance, or lower and upper
  soft labels  one for each class (--family categorical), or item, annotator, label
  tracks       mean_1, mean_2, …, with cov_1_1, cov_1_2, … or sd_1, sd_2, …, cor_1_2, …
  bearings     angle
  any family   the names of its parameters
  and, if you like, label and weight

Examples:
  mutua learn trials.csv --plot forest.svg
  mutua learn votes.csv --counts --smooth 0.5
  mutua learn headings.csv --unit degrees --by site --output sites.csv";

/// Pool a table whose rows are distributions, and say whether they agree
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// CSV, TSV, .xlsx, .npy or JSON Lines, or `-` for standard input
    file: PathBuf,
    /// Pool each group of rows by itself
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Separate rows for the population and the conventional posterior
    #[arg(long, value_name = "FILE", conflicts_with_all = ["by", "save"])]
    second: Option<PathBuf>,
    /// What the rows' weights are [default: the column `weight`, unless it looks like a forest plot's]
    #[arg(long, value_enum, value_name = "KIND")]
    weights: Option<Weights>,
    /// Multiply the weight of all earlier rows by this at each new row
    #[arg(long, value_name = "FACTOR", value_parser = forgetting_factor)]
    forget: Option<f64>,
    /// Tracks: the coordinates that are angles, counted from 1
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', requires = "unit", value_parser = clap::value_parser!(u16).range(1..))]
    wrap: Vec<u16>,
    /// Keep no rows, and leave out what needs them: τ² and each row's part
    #[arg(long)]
    no_diagnostics: bool,
    /// Write each row's share, its residual, and the answer without it
    #[arg(long, value_name = "FILE.csv", conflicts_with = "no_diagnostics")]
    sources: Option<PathBuf>,
    #[command(flatten)]
    report: study::Options,
    #[command(flatten)]
    table: table::Options,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Weights {
    /// The column `weight` is the number of times that each row counts
    Counts,
    /// Every row counts once
    Ignore,
    /// Covariance intersection, with the weights that minimise the determinant
    Optimal,
    /// Covariance intersection, with the weights that minimise the trace
    OptimalTrace,
}

fn forgetting_factor(text: &str) -> Result<f64, &'static str> {
    let factor = table::positive(text).ok().filter(|&factor| factor <= 1.0);
    factor.ok_or("it must be above 0 and at most 1")
}

impl Arguments {
    fn criterion(&self) -> Option<Criterion> {
        match self.weights? {
            Weights::Optimal => Some(Criterion::Determinant),
            Weights::OptimalTrace => Some(Criterion::Trace),
            Weights::Counts | Weights::Ignore => None,
        }
    }

    fn check(&self) -> Result<()> {
        let clashes = [
            ("--no-diagnostics", self.no_diagnostics),
            ("--save", self.report.saves()),
            ("--forget", self.forget.is_some()),
            ("--second", self.second.is_some()),
        ];
        if let (Some(_), Some((option, _))) =
            (self.criterion(), clashes.iter().find(|clash| clash.1))
        {
            let cause = format!(
                "optimal weights are found from one whole table, so they cannot go with {option}"
            );
            return Err(Failure::BadInput(cause));
        }
        let inputs = [Some(self.file.as_path()), self.second.as_deref()];
        files::check_outputs(
            inputs.into_iter().flatten(),
            self.report.outputs().chain(self.sources.as_deref()),
        )
    }
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    arguments.check()?;
    let angles: Vec<_> = arguments.wrap.iter().map(|&number| usize::from(number) - 1).collect();
    let weights = match arguments.weights {
        None => table::Weights::Checked,
        Some(Weights::Counts) => table::Weights::Trusted,
        Some(_) => table::Weights::Ignored,
    };
    let gather = |path: &Path, keeps_rows: bool| {
        let by = arguments.by.as_deref();
        let request = Request {
            by,
            angles: &angles,
            weights,
            keeps_labels: keeps_rows,
            mixes_families: false,
        };
        Gathering { request, keeps_rows, forgetting: arguments.forget }.study(
            path,
            &arguments.table,
            invocation,
        )
    };

    let mut study = gather(&arguments.file, !arguments.no_diagnostics)?;
    let mut second = None;
    if let Some(path) = &arguments.second {
        let mut other = gather(path, false)?;
        study.check_fits(&other).map_err(|failure| failure.at(files::name(path)))?;
        study.notes.extend(other.notes.iter().map(|note| format!("{}: {note}", files::name(path))));
        second = other.groups.pop().map(|(_, pool)| pool);
    }
    let extras = Extras {
        second: second.as_ref(),
        criterion: arguments.criterion(),
        sources: arguments.sources.as_deref(),
    };
    study.report(&arguments.report, extras, invocation)?;
    // The process is about to end, and freeing a million groups one by one takes a while.
    std::mem::forget(study);
    Ok(())
}
