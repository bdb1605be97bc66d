//! `mutua realise`.

use std::io::{self, Write};
use std::path::PathBuf;

use mutua::learning::{Realisation, realise};
use serde::Serialize;

use mutua_study::table::shortened;

use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};
use crate::json::{Number, write_line};
use crate::{files, table};

/// Find categorical distributions whose KL matrix is a given one, or say why there are none
///
/// Entry (i, j) is KL(Pᵢ ‖ Pⱼ), and may be `inf`. The distributions exist exactly when no entry is
/// negative, the diagonal is zero, points at zero divergence have equal rows and columns, and two
/// finite entries (i, j) and (j, k) make (i, k) finite. They are given as `ln_probabilities`, since
/// the probabilities underflow.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  mutua realise matrix.csv --output found.jsonl && mutua pairwise found.jsonl"
)]
pub(crate) struct Arguments {
    /// A square table of numbers, with or without names, or - for standard input
    #[arg(value_name = "MATRIX.csv")]
    matrix: PathBuf,
    /// Also write the distributions as JSON Lines, which the other commands read
    #[arg(long, short, value_name = "FILE.jsonl")]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
struct Answer<'a> {
    distributions: Vec<Categorical<'a>>,
    outcomes: usize,
    /// The largest relative error in any entry.
    error: f64,
}

#[derive(Serialize)]
struct Categorical<'a> {
    family: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    ln_probabilities: Vec<Number>,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    files::check_outputs([arguments.matrix.as_path()], arguments.output.as_deref())?;
    let table::Matrix { labels: names, rows } =
        invocation.timed(Phase::Read, || table::matrix(&arguments.matrix))?;
    let Realisation { distributions, error } = invocation
        .timed(Phase::Compute, || realise(&rows))
        .map_err(|error| Failure::from(error).at(files::name(&arguments.matrix)))?;
    let outcomes = distributions[0].classes();
    let distributions = distributions.iter().enumerate().map(|(index, found)| Categorical {
        family: "categorical",
        label: names.as_ref().and_then(|names| names.get(index)).map(String::as_str),
        ln_probabilities: found.ln_probabilities().into_iter().map(Number).collect(),
    });
    let answer = Answer { distributions: distributions.collect(), outcomes, error };

    if let Some(path) = &arguments.output {
        let write_lines = |output: &mut dyn Write| {
            Ok(answer.distributions.iter().try_for_each(|found| write_line(output, found))?)
        };
        invocation.timed(Phase::Write, || files::write_atomically(path, write_lines))?;
    }
    invocation.answer(&answer, |output| describe(output, &answer))
}

fn describe(output: &mut dyn Write, answer: &Answer<'_>) -> io::Result<()> {
    let Answer { distributions, outcomes, error } = answer;
    writeln!(
        output,
        "These distributions on {outcomes} outcomes have that KL matrix, to a relative {error:.0e}."
    )?;
    for (number, found) in (1_usize..).zip(distributions) {
        let name = found.label.map_or_else(|| number.to_string(), |label| shortened(label, 40));
        write!(output, "{name}: categorical(ln_probabilities=[")?;
        for (index, Number(entry)) in found.ln_probabilities.iter().enumerate() {
            write!(output, "{}{entry:?}", if index == 0 { "" } else { ", " })?;
        }
        writeln!(output, "])")?;
    }
    Ok(())
}
