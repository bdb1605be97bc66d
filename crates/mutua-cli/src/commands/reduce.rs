//! `mutua reduce`.

use std::path::PathBuf;

use mutua::Method;
use mutua::densities::{Distribution, Members};
use mutua::divergences::clustering::{Reduced, reduce};
use mutua_study::format::page::counted;
use mutua_study::format::rounding::significant;
use serde::Serialize;

use super::collection::{self, Input};
use crate::failure::Result;
use crate::invocation::Invocation;

/// A mixture of fewer components that is near the mixture of the rows, and the KL that was lost
#[derive(Debug, clap::Args)]
#[command(after_help = "\
The rows are the components, with their weights. A file may instead hold one mixture.

Example:
  mutua reduce components.jsonl --components 15 --output reduced.jsonl")]
pub(crate) struct Arguments {
    /// How many components to keep
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    components: usize,
    /// Chooses the random starts and points
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Write the components and their weights as .jsonl or .csv, which the other commands read
    #[arg(long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Answer {
    mixture: Distribution,
    kl: f64,
    error: f64,
    method: Method,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let output = arguments.output.as_deref();
    if output.is_some_and(|path| crate::files::extension(path) == "npy") {
        return Err(crate::failure::Failure::BadInput(
            "an array has no place for weights; write .jsonl or .csv".into(),
        ));
    }
    let mut rows = arguments.input.read(invocation, &[output])?;
    if let (Distribution::Mixture(given), 1) = (rows.members.like().clone(), rows.members.len()) {
        (rows.members, rows.weights) =
            (Members::from_vec(given.components().to_vec())?, given.weights().to_vec());
    }
    let Reduced { mixture, kl } = collection::search(invocation, |progress| {
        reduce(&rows.members, Some(&rows.weights), arguments.components, arguments.seed, progress)
    })?;
    collection::save(invocation, output, mixture.components(), mixture.weights(), &rows.classes)?;
    let answer = Answer {
        mixture: mixture.clone().into(),
        kl: kl.value,
        error: kl.error,
        method: kl.method,
    };
    invocation.answer(&answer, |output| {
        let (before, after) =
            (counted(rows.members.len() as u64, "component"), mixture.weights().len());
        writeln!(
            output,
            "From {before} to {after}, with a loss of {} nats of KL.\n",
            collection::shown(kl)
        )?;
        let mut parts = mixture.weights().iter().zip(mixture.components());
        parts.try_for_each(|(&weight, part)| {
            writeln!(output, "{:>8}  {part}", significant(weight, 3))
        })
    })
}
