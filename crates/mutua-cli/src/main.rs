//! The `mutua` command: read, call, report, plot. It holds no mathematics.

mod commands;
mod csv_output;
mod failure;
mod files;
mod invocation;
mod json;
mod labels;
mod plot;
mod progress;
mod rounding;
mod route;
mod study;
mod table;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::invocation::{CommonOptions, Invocation};

/// Bayesian learning from data that are themselves distributions, and the geometry behind it.
#[derive(Debug, Parser)]
#[command(name = "mutua", version, after_help = "Example:\n  mutua learn trials.csv")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: CommonOptions,
}

fn main() -> ExitCode {
    let Cli { command, options } = Cli::parse();
    let invocation = Invocation::new(options);
    let outcome = invocation.start_threads().and_then(|()| command.run(&invocation));
    let code = outcome.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS);
    invocation.report_timings();
    code
}
