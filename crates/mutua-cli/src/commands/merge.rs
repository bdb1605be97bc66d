//! `mutua merge`.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::failure::Result;
use crate::files;
use crate::invocation::{Invocation, Phase};
use crate::study::{self, Extras, Study};

const EXAMPLE: &str = "\
Example:
  mutua learn north.csv --save north.json
  mutua learn south.csv --save south.json
  mutua merge north.json south.json";

/// Combine the summaries that `learn --save` wrote, as if their rows were one table
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Arguments {
    /// The summaries, in any order
    #[arg(required = true, value_name = "STATE.json")]
    states: Vec<PathBuf>,
    #[command(flatten)]
    report: study::Options,
}

pub(super) fn run(Arguments { states, report }: &Arguments, invocation: &Invocation) -> Result<()> {
    files::check_outputs(states.iter().map(PathBuf::as_path), report.outputs())?;
    let mut study = invocation.timed(Phase::Read, || Study::load(&states[0]))?;
    for path in &states[1..] {
        let other = invocation.timed(Phase::Read, || Study::load(path))?;
        let merged = invocation.timed(Phase::Compute, || study.merge(other));
        merged.map_err(|failure| {
            failure.at(format_args!(
                "{} does not fit {}",
                files::name(path),
                files::name(&states[0])
            ))
        })?;
    }
    let mut seen = HashSet::new();
    for path in
        states.iter().filter(|path| path.canonicalize().is_ok_and(|path| !seen.insert(path)))
    {
        study.notes.push(format!("{} is given again, so its rows count again", files::name(path)));
    }
    study.report(report, Extras::default(), invocation)
}
