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

pub(crate) use divergence::RouteName;

use crate::failure::Result;
use crate::session::Session;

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
    pub(crate) fn run(&self, session: &Session) -> Result<()> {
        match self {
            Self::Learn(arguments) => learn::run(arguments, session),
            Self::Merge(arguments) => merge::run(arguments, session),
            Self::Divergence(arguments) => divergence::run(arguments, session),
            Self::Pairwise(arguments) => pairwise::run(arguments, session),
            Self::Geometry(arguments) => geometry::run(arguments, session),
            Self::Distance(arguments) => distance::run(arguments, session),
            Self::Geodesic(arguments) => geodesic::run(arguments, session),
            Self::Flow(arguments) => flow::run(arguments, session),
            Self::Cusp(arguments) => cusp::run(arguments, session),
            Self::Verify(arguments) => verify::run(arguments, session),
            Self::Simulate(arguments) => simulate::run(arguments, session),
            Self::Realise(arguments) => realise::run(arguments, session),
            Self::Completions(arguments) => completions::run(arguments, session),
        }
    }
}
