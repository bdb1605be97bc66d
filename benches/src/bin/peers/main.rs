//! `cargo xtask peers`: time mutua beside other libraries and programs, on the same inputs.

mod command_contests;
mod job_contests;
mod library_contests;
mod outcome;
mod peer;
mod report;
mod server;

use anyhow::ensure;
use clap::Parser;
use mutua::numerics::InstructionSet;

use crate::outcome::Outcome;
use crate::peer::Peers;

/// Time mutua beside other libraries and programs. Fails if a peer is missing or a target is missed.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask peers")]
struct Arguments {
    /// Run only the workloads whose names contain this
    #[arg(default_value = "")]
    filter: String,
    /// The seed of the inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How often each side runs, in turn; its fastest run counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Keep mutua from using AVX-512
    #[arg(long)]
    no_avx512: bool,
    /// Rewrite the table and the chart of docs/performance.md
    #[arg(long, conflicts_with = "filter")]
    write_docs: bool,
}

fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    if arguments.no_avx512 {
        InstructionSet::set_limit(InstructionSet::Avx2);
    }
    let peers = Peers::new()?;
    println!("{}", report::HEADER);
    // These come first, because a child's peak memory is never less than its parent's so far.
    let commands = command_contests::run(&arguments, &peers)?;
    let mut outcomes = mutua_benches::on_threads(1, || library_contests::run(&arguments, &peers))?;
    outcomes.extend(commands);
    outcomes.extend(job_contests::run(&arguments, &peers)?);
    ensure!(!outcomes.is_empty(), "no workload matches the filter");
    println!("\n{}", report::conditions(&outcomes));

    let failures: Vec<_> = outcomes.iter().flat_map(Outcome::failures).collect();
    if arguments.write_docs {
        ensure!(
            outcomes.iter().all(|outcome| outcome.missing.is_empty()),
            "{}",
            failures.join("\n")
        );
        report::write_docs(&outcomes)?;
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}
