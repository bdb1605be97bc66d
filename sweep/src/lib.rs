//! Seeded random divergences and distances, each against an independent route.
//!
//! A case follows from the seed and its number alone, so any one can be run again.

mod distances;
mod divergences;
mod integrals;
mod random;
mod verdict;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use mutua_core::parallel::map_indices;

use random::Random;
use verdict::{Outcome, Verdict};

/// The cases in one task.
const BLOCK: usize = 64;

/// How the cases of one kind came out.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    /// Answers within their stated error of the independent one.
    pub right: u64,
    /// Errors in place of an answer.
    pub refused: u64,
    /// Answers that the independent route could not check.
    pub unchecked: u64,
    /// Answers farther from the independent one than their stated error, and panics.
    pub wrong: u64,
    /// The time taken by both routes.
    pub time: Duration,
}

/// What a sweep found.
#[derive(Debug, Default)]
pub struct Report {
    /// The counts of each kind.
    pub kinds: BTreeMap<&'static str, Counts>,
    /// A line for each wrong answer.
    pub wrong: Vec<String>,
    /// A line for each refusal.
    pub refused: Vec<String>,
}

/// Runs the cases of this `seed` that have these `numbers`.
pub fn sweep(seed: u64, numbers: Range<u64>) -> Report {
    let numbers: Vec<u64> = numbers.collect();
    let blocks: Vec<&[u64]> = numbers.chunks(BLOCK).collect();
    let run_block = |block: usize| blocks[block].iter().map(|&number| run(seed, number)).collect();
    let outcomes: Vec<Vec<_>> = map_indices(blocks.len(), run_block);
    let mut report = Report::default();
    for (number, (Outcome { kind, verdict }, time)) in
        numbers.iter().zip(outcomes.into_iter().flatten())
    {
        let counts = report.kinds.entry(kind).or_default();
        counts.time += time;
        match verdict {
            Verdict::Right => counts.right += 1,
            Verdict::Unchecked => counts.unchecked += 1,
            Verdict::Refused(why) => {
                counts.refused += 1;
                report.refused.push(format!("case {number}, {kind}: {why}"));
            }
            Verdict::Wrong(why) => {
                counts.wrong += 1;
                report.wrong.push(format!("case {number}, {kind}: {why}"));
            }
        }
    }
    report
}

fn run(seed: u64, number: u64) -> (Outcome, Duration) {
    let case = match number % 32 {
        0 | 8 | 16 | 24 => distances::case,
        1 => integrals::case,
        _ => divergences::case,
    };
    let start = Instant::now();
    let outcome = catch_unwind(|| case(&mut Random::new(seed, number)));
    let panicked = |_| Outcome { kind: "panic", verdict: Verdict::Wrong("see above".into()) };
    (outcome.unwrap_or_else(panicked), start.elapsed())
}

/// A Markdown table of the counts.
impl fmt::Display for Report {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(to, "| {:40} |   right | refused | unchecked | wrong | seconds |", "kind")?;
        writeln!(to, "|{:-<42}|--------:|--------:|----------:|------:|--------:|", "")?;
        for (kind, Counts { right, refused, unchecked, wrong, time }) in &self.kinds {
            let seconds = time.as_secs_f64();
            writeln!(
                to,
                "| {kind:40} | {right:7} | {refused:7} | {unchecked:9} | {wrong:5} | {seconds:7.1} |"
            )?;
        }
        Ok(())
    }
}
