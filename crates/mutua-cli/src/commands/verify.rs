//! `mutua verify`.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use mutua::numerics::{max_or_nan, min_or_nan};
use mutua::verify::{HOLDS_BELOW, Outcome, verify};
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};

const USUAL_DIMENSIONS: RangeInclusive<usize> = 1..=5;

/// Check the statements of both papers at random points, and print each with its residual
///
/// D is Mori's "Double Contingency of Communications in Bayesian Learning", and G is Mori's "Global
/// Geometry of Bayesian Statistics". A statement holds if its residual is below 1e-9. Misprinted
/// forms are checked too, and must fail. The exit code is 1 if any check turns out otherwise.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  mutua verify --dimension 3 --seed 7")]
pub(crate) struct Arguments {
    /// The number of variables, from 1 to 6 [default: each of 1 to 5]
    #[arg(long, value_name = "N")]
    dimension: Option<usize>,
    /// Chooses the random points
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
}

#[derive(Serialize)]
struct Answer {
    seed: u64,
    passed: bool,
    checks: Vec<CheckJson>,
}

#[derive(Serialize)]
struct CheckJson {
    statement: &'static str,
    claim: &'static str,
    misprint: bool,
    dimension: usize,
    residual: f64,
    passed: bool,
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let (dimensions, seed) =
        (arguments.dimension.map_or(USUAL_DIMENSIONS, |n| n..=n), arguments.seed);
    let outcomes = invocation.timed(Phase::Compute, || verify(dimensions, seed))?;
    let surprises = outcomes.iter().filter(|outcome| !outcome.is_as_expected()).count();
    let check = |outcome: &Outcome| {
        let Outcome { statement, claim, misprint, dimension, residual } = *outcome;
        CheckJson {
            statement,
            claim,
            misprint,
            dimension,
            residual,
            passed: outcome.is_as_expected(),
        }
    };
    let answer =
        Answer { seed, passed: surprises == 0, checks: outcomes.iter().map(check).collect() };
    invocation.answer(&answer, |output| {
        if surprises == 0 {
            writeln!(
                output,
                "Every statement holds to {HOLDS_BELOW:e}, and every misprinted form fails."
            )?;
        }
        describe(&outcomes, output)
    })?;
    match surprises {
        0 => Ok(()),
        _ => Err(Failure::NoAnswer(format!(
            "{surprises} of the checks did not turn out as they should"
        ))),
    }
}

/// One line for each check, with its least convincing residual over the dimensions.
fn describe(outcomes: &[Outcome], output: &mut dyn Write) -> io::Result<()> {
    let width = outcomes.iter().map(|outcome| outcome.statement.chars().count()).max().unwrap_or(0);
    for (misprint, heading) in [(false, "statement"), (true, "misprint")] {
        writeln!(output, "\n{heading:width$}  residual  {:9}  claim", "n")?;
        let checks = outcomes.chunk_by(|a, b| (a.statement, a.claim) == (b.statement, b.claim));
        for runs in checks.filter(|runs| runs[0].misprint == misprint) {
            let Outcome { statement, claim, residual, .. } = runs[0];
            let residual = runs
                .iter()
                .map(|run| run.residual)
                .fold(residual, if misprint { min_or_nan } else { max_or_nan });
            let dimensions: Vec<_> = runs.iter().map(|run| run.dimension.to_string()).collect();
            let flag = if runs.iter().all(Outcome::is_as_expected) { "" } else { "UNEXPECTED: " };
            writeln!(
                output,
                "{statement:width$}  {residual:8.1e}  {:9}  {flag}{claim}",
                dimensions.join(",")
            )?;
        }
    }
    Ok(())
}
