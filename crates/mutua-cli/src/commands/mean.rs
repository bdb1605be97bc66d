//! `mutua mean`.

use std::path::PathBuf;

use mutua::Estimate;
use mutua::densities::Distribution;
use mutua::mean::{Mean, MeanKind, mean};
use serde::Serialize;

use super::collection::{self, Input};
use crate::failure::Result;
use crate::invocation::Invocation;

/// The mean of many distributions of one family: a centroid of KL, or the Fisher–Rao mean
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  mutua mean trials.csv --kind jeffreys
  mutua mean covariances.npy --family multivariate_normal --kind fisher_rao --output mean.jsonl")]
pub(crate) struct Arguments {
    /// What the mean minimises: population for KL(row ‖ mean), consensus for KL(mean ‖ row), jeffreys
    /// for their sum, or fisher_rao for the squared distance
    #[arg(long, default_value_t)]
    kind: MeanKind,
    /// Write the mean as .jsonl, .csv or .npy, which the other commands read
    #[arg(long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Answer<'a> {
    mean: &'a Distribution,
    kind: &'static str,
    spread: Estimate,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<f64>,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let (kind, output) = (arguments.kind, arguments.output.as_deref());
    let rows = arguments.input.read(invocation, &[output])?;
    let Mean { mean, spread, error } = collection::search(invocation, |progress| {
        mean(&rows.members, Some(&rows.weights), kind, progress)
    })?;
    collection::save(invocation, output, std::slice::from_ref(&mean), &[], &rows.classes)?;
    let what = match kind {
        MeanKind::Population => "KL(row ‖ mean) in nats",
        MeanKind::Consensus => "KL(mean ‖ row) in nats",
        MeanKind::Jeffreys => "Jeffreys divergence in nats",
        MeanKind::FisherRao => "squared Fisher–Rao distance",
    };
    invocation.answer(&Answer { mean: &mean, kind: kind.name(), spread, error }, |output| {
        writeln!(output, "{mean}\nAverage {what}: {}", collection::shown(spread))?;
        error.map_or(Ok(()), |error| {
            writeln!(output, "It is within a distance of {error:.0e} of the true mean.")
        })
    })
}
