//! The subcommands. Each module has its `Arguments`, whose doc comment is its help, and `run`.

mod completions;
mod cusp;
mod distance;
mod divergence;
mod flow;
mod geodesic;
mod geometry;
mod learn;
mod merge;
mod pairwise;
mod realise;
mod simulate;
mod verify;

use crate::failure::Result;
use crate::invocation::Invocation;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Learn(Box<learn::Arguments>),
    Merge(Box<merge::Arguments>),
    Divergence(Box<divergence::Arguments>),
    Pairwise(Box<pairwise::Arguments>),
    Geometry(Box<geometry::Arguments>),
    Distance(Box<distance::Arguments>),
    Geodesic(Box<geodesic::Arguments>),
    Flow(Box<flow::Arguments>),
    Cusp(Box<cusp::Arguments>),
    Verify(Box<verify::Arguments>),
    Simulate(Box<simulate::Arguments>),
    Realise(Box<realise::Arguments>),
    Completions(Box<completions::Arguments>),
}

impl Command {
    pub(crate) fn run(&self, invocation: &Invocation) -> Result<()> {
        match self {
            Self::Learn(arguments) => learn::run(arguments, invocation),
            Self::Merge(arguments) => merge::run(arguments, invocation),
            Self::Divergence(arguments) => divergence::run(arguments, invocation),
            Self::Pairwise(arguments) => pairwise::run(arguments, invocation),
            Self::Geometry(arguments) => geometry::run(arguments, invocation),
            Self::Distance(arguments) => distance::run(arguments, invocation),
            Self::Geodesic(arguments) => geodesic::run(arguments, invocation),
            Self::Flow(arguments) => flow::run(arguments, invocation),
            Self::Cusp(arguments) => cusp::run(arguments, invocation),
            Self::Verify(arguments) => verify::run(arguments, invocation),
            Self::Simulate(arguments) => simulate::run(arguments, invocation),
            Self::Realise(arguments) => realise::run(arguments, invocation),
            Self::Completions(arguments) => completions::run(arguments, invocation),
        }
    }
}
