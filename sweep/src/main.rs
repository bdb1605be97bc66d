//! Runs a sweep, prints its counts, and exits with 1 if any number was wrong.

use std::process::ExitCode;

use clap::Parser;
use mutua_numerics::InstructionSet;

/// Seeded random divergences and distances, each against an independent route
#[derive(Parser)]
struct Arguments {
    /// How many cases
    #[arg(default_value_t = 100_000)]
    count: u64,
    /// Which sequence of cases
    #[arg(default_value_t = 1)]
    seed: u64,
    /// The number of the first case, to run one again
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Use no SIMD
    #[arg(long)]
    portable: bool,
    /// List the refusals too
    #[arg(long)]
    refusals: bool,
}

fn main() -> ExitCode {
    let Arguments { count, seed, first, portable, refusals } = Arguments::parse();
    if portable {
        InstructionSet::set_limit(InstructionSet::Portable);
    }
    let report = mutua_sweep::sweep(seed, first..first.saturating_add(count));
    report.refused.iter().filter(|_| refusals).for_each(|line| println!("refused: {line}"));
    report.wrong.iter().for_each(|line| println!("WRONG: {line}"));
    print!("{report}");
    ExitCode::from(u8::from(!report.wrong.is_empty()))
}
