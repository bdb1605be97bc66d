//! `mutua merge`.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use mutua_study::Study;

use super::learn::report::{self, Tables};
use crate::failure::{Failure, Result};
use crate::files;
use crate::invocation::{Invocation, Phase};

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
    report: report::Arguments,
}

pub(super) fn run(Arguments { states, report }: &Arguments, invocation: &Invocation) -> Result<()> {
    files::check_outputs(states.iter().map(PathBuf::as_path), report.outputs(Tables::default()))?;
    let mut study = invocation.timed(Phase::Read, || load(&states[0]))?;
    for path in &states[1..] {
        let other = invocation.timed(Phase::Read, || load(path))?;
        let merged = invocation.timed(Phase::Compute, || study.merge(&other));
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
        study.note(format!("{} is given again, so its rows count again", files::name(path)));
    }
    report.run(&study, &report.plain(), Tables::default(), invocation)
}

fn load(path: &Path) -> Result<Study> {
    let mut text = Vec::new();
    let read = files::open_text(path)?.read_to_end(&mut text).map_err(Failure::from);
    read.and_then(|_| Study::load(&text)).map_err(|failure| failure.at(files::name(path)))
}
