//! The `mutua` command: read, call, report, plot. It holds no mathematics.

mod commands;
mod csv_output;
mod failure;
mod files;
mod invocation;
mod plot;
mod progress;
mod route;
mod table;

use std::ffi::OsString;

use clap::Parser;
use mutua_study::format::{json, rounding};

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

/// Runs the command, and gives its exit code. The first of `arguments` is the program's name.
///
/// Call it once in a process: `--threads` sets up the global pool of threads.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let Cli { command, options } = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        // Help and the version come this way too.
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    let invocation = Invocation::new(options);
    let outcome = invocation.start_threads().and_then(|()| command.run(&invocation));
    let code = outcome.map_or_else(|failure| failure::report(&failure), |()| 0);
    invocation.report_timings();
    code
}
