//! `mutua completions`.

use clap::CommandFactory;

use crate::Cli;
use crate::failure::Result;
use crate::invocation::Invocation;

/// Print a script that completes mutua's commands and options in a shell
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  mutua completions bash > ~/.local/share/bash-completion/completions/mutua"
)]
pub(crate) struct Arguments {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    // Into memory first, because the generator panics when a write fails.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "mutua", &mut script);
    invocation.print(|output| output.write_all(&script))
}
