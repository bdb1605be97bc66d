//! The subcommands. Each module has its `Arguments`, whose doc comment is its help, and `run`.

mod cluster;
mod collection;
mod completions;
mod cusp;
mod distance;
mod divergence;
mod flow;
mod geodesic;
mod geometry;
mod learn;
mod mean;
mod merge;
mod pairwise;
mod realise;
mod reduce;
mod simulate;
mod verify;

use crate::failure::Result;
use crate::invocation::Invocation;

macro_rules! commands {
    ($($name:ident $module:ident),+) => {
        #[derive(Debug, clap::Subcommand)]
        pub(crate) enum Command {
            $($name(Box<$module::Arguments>)),+
        }

        impl Command {
            pub(crate) fn run(&self, invocation: &Invocation) -> Result<()> {
                match self {
                    $(Self::$name(arguments) => $module::run(arguments, invocation)),+
                }
            }
        }
    };
}

commands! {
    Learn learn, Merge merge, Divergence divergence, Pairwise pairwise,
    Cluster cluster, Reduce reduce, Mean mean,
    Geometry geometry, Distance distance, Geodesic geodesic, Flow flow, Cusp cusp, Verify verify,
    Simulate simulate, Realise realise, Completions completions
}
