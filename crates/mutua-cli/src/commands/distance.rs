//! `mutua distance`.

use mutua::Tolerance;
use mutua::manifold::FisherRao;

use super::divergence::pairs::Pairs;
use crate::failure::Result;
use crate::invocation::Invocation;

/// The Fisher–Rao distance: the length of the shortest path between two members of one family
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  mutua distance 'beta(2, 5)' 'beta(40, 30)'
  mutua distance 'multivariate_normal([0, 0], [[1, 0], [0, 1]])' 'multivariate_normal([5, 0], [[2, 1], [1, 2]])'
  mutua distance --pairs pairs.jsonl")]
pub(crate) struct Arguments {
    #[command(flatten)]
    pairs: Pairs,
    /// The relative error accepted [default: 1e-10]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let tolerance = arguments.tolerance.map_or(Ok(Tolerance::DEFAULT), Tolerance::new)?;
    arguments.pairs.run(invocation, "Fisher–Rao distance", |p, q| {
        FisherRao::new(p)?.with_tolerance(tolerance).distance(p, q)
    })
}
