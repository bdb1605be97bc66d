//! Answering for one pair of distributions, or for each pair in a file.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use mutua::Estimate;
use mutua::densities::Distribution;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};
use crate::json::{EstimateJson, write_line};
use crate::{files, progress, rounding};

/// About how many bytes of a file are read, answered and written at a time.
const BLOCK: usize = 1 << 20;
/// The longest line, in bytes: room for two covariances of the largest size.
const LONGEST_LINE: usize = 1 << 28;

#[derive(Debug, clap::Args)]
pub(crate) struct Pairs {
    /// The first distribution, such as 'normal(0, 1)' or '{"family":"normal","mean":0,"sd":1}'
    #[arg(required_unless_present = "file")]
    p: Option<String>,
    /// The second distribution
    #[arg(required_unless_present = "file")]
    q: Option<String>,
    /// Read JSON Lines {"id":…,"p":…,"q":…}, and print one JSON line for each; - is standard input
    #[arg(long = "pairs", value_name = "FILE", conflicts_with_all = ["p", "q"])]
    file: Option<PathBuf>,
}

type Measure<'a> = &'a (dyn Fn(&Distribution, &Distribution) -> mutua::Result<Estimate> + Sync);

impl Pairs {
    /// Prints `measure`, which is called `title`, of the pair or of each pair.
    pub(crate) fn run(
        &self,
        invocation: &Invocation,
        title: &str,
        measure: impl Fn(&Distribution, &Distribution) -> mutua::Result<Estimate> + Sync,
    ) -> Result<()> {
        if let Some(path) = &self.file {
            return run_file(path, invocation, &measure);
        }
        let p = invocation.read_distribution("P", self.p.as_deref().unwrap_or_default())?;
        let q = invocation.read_distribution("Q", self.q.as_deref().unwrap_or_default())?;
        let found = invocation.timed(Phase::Compute, || measure(&p, &q))?;
        invocation.answer(&EstimateJson::from(found), |output| {
            let Estimate { value, error, method } = found;
            if value.is_infinite() {
                return writeln!(output, "{title}: {value} (exact)");
            }
            let value = rounding::rounded(value, 10.0 * error);
            writeln!(output, "{title}: {value} ({method}, error {error:.0e})")
        })
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object such as {\"id\":1,\"p\":\"normal(0, 1)\",\"q\":\"normal(1, 2)\"}")]
struct Question<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    p: Distribution,
    q: Distribution,
}

#[derive(Clone)]
struct Answer<'a> {
    id: Option<&'a RawValue>,
    outcome: Result<Estimate, String>,
}

/// An answer as it is printed.
#[derive(Serialize)]
struct Line<'a> {
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    found: Option<EstimateJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<&'a String>,
}

/// A line's question, or the answer that says what is wrong with it.
fn read_line(number: usize, line: &[u8]) -> Result<Question<'_>, Answer<'_>> {
    #[derive(Deserialize)]
    struct Labelled<'a> {
        #[serde(borrow)]
        id: Option<&'a RawValue>,
    }
    serde_json::from_slice(line).map_err(|error| {
        let (message, column) = (error.to_string(), error.column());
        let cause = message.trim_end_matches(&format!(" at line {} column {column}", error.line()));
        Answer {
            id: serde_json::from_slice(line).ok().and_then(|labelled: Labelled<'_>| labelled.id),
            outcome: Err(format!("line {number}, column {column}: {cause}")),
        }
    })
}

/// Fills `block` with whole lines.
fn read_block(input: &mut impl BufRead, block: &mut Vec<u8>) -> io::Result<()> {
    block.clear();
    input.take(BLOCK as u64).read_to_end(block)?;
    if input.take(LONGEST_LINE as u64).read_until(b'\n', block)? == LONGEST_LINE {
        return Err(io::Error::other(format!("a line is longer than {LONGEST_LINE} bytes")));
    }
    Ok(())
}

fn run_file(path: &Path, invocation: &Invocation, measure: Measure<'_>) -> Result<()> {
    let (mut input, mut block) = (BufReader::new(files::open_text(path)?), Vec::new());
    let (mut lines_read, mut answered, mut failed) = (0, 0, 0);
    let bar = progress::bar(None);
    loop {
        let read = invocation.timed(Phase::Read, || read_block(&mut input, &mut block));
        read.map_err(|error| Failure::from(error).at(files::name(path)))?;
        if block.is_empty() {
            break;
        }
        let questions: Vec<_> = invocation.timed(Phase::Read, || {
            let numbered = block.split_inclusive(|&byte| byte == b'\n').map(|line| {
                lines_read += 1;
                (lines_read, line.trim_ascii_end())
            });
            let lines: Vec<_> = numbered.filter(|(_, line)| !line.is_empty()).collect();
            lines.into_par_iter().map(|(number, line)| read_line(number, line)).collect()
        });
        let answers = invocation.timed(Phase::Compute, || answer_all(&questions, measure, &bar));
        let texts = invocation.timed(Phase::Write, || {
            let outcomes = answers.par_chunks(256);
            outcomes.map(write_lines).collect::<io::Result<Vec<_>>>()
        })?;
        bar.suspend(|| {
            invocation.print(|output| texts.iter().try_for_each(|text| output.write_all(text)))
        })?;
        answered += answers.len();
        failed += answers.iter().filter(|answer| answer.outcome.is_err()).count();
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::NoAnswer(format!(
            "{failed} of {answered} pairs failed; their lines say why"
        ))),
    }
}

fn answer_all<'a>(
    questions: &[Result<Question<'a>, Answer<'a>>],
    measure: Measure<'_>,
    bar: &indicatif::ProgressBar,
) -> Vec<Answer<'a>> {
    let answer = |(index, question): (usize, &Result<Question<'a>, Answer<'a>>)| {
        // Counting every pair would cost as much as a closed form.
        if index % 64 == 63 {
            bar.inc(64);
        }
        let Question { id, p, q } = match question {
            Ok(question) => question,
            Err(answer) => return answer.clone(),
        };
        Answer { id: *id, outcome: measure(p, q).map_err(|error| error.to_string()) }
    };
    questions.par_iter().enumerate().map(answer).collect()
}

fn write_lines(answers: &[Answer<'_>]) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(96 * answers.len());
    for Answer { id, outcome } in answers {
        let found = outcome.as_ref().ok().map(|&found| found.into());
        write_line(&mut text, &Line { id: *id, found, failure: outcome.as_ref().err() })?;
    }
    Ok(text)
}
