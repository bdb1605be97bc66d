//! Answering for one pair of distributions, or for each pair in a file.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use mutua::Estimate;
use mutua::densities::Distribution;
use mutua::parallel::map_indices;
use mutua_study::format::json::write_line;
use mutua_study::format::rounding;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::failure::{Failure, Result};
use crate::invocation::{Invocation, Phase};
use crate::{files, progress};

/// About how many bytes of a file are read, answered and written at a time.
const BLOCK: usize = 1 << 20;
/// The longest line, in bytes: room for two covariances of the largest size.
const MAX_LINE: usize = 1 << 28;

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
        invocation.answer(&found, |output| {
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

/// An estimate, or why there is none.
#[derive(Clone, Serialize)]
struct Answer<'a> {
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    found: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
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
            found: None,
            failure: Some(format!("line {number}, column {column}: {cause}")),
        }
    })
}

/// Fills `block` with whole lines.
fn read_block(input: &mut impl BufRead, block: &mut Vec<u8>) -> io::Result<()> {
    block.clear();
    input.take(BLOCK as u64).read_to_end(block)?;
    if input.take(MAX_LINE as u64).read_until(b'\n', block)? == MAX_LINE {
        return Err(io::Error::other(format!("a line is longer than {MAX_LINE} bytes")));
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
        let numbered = block.split_inclusive(|&byte| byte == b'\n').map(|line| {
            lines_read += 1;
            (lines_read, line.trim_ascii_end())
        });
        let lines: Vec<_> = invocation
            .timed(Phase::Read, || numbered.filter(|(_, line)| !line.is_empty()).collect());
        // A task should cost more than its scheduling, but a few slow pairs must still be shared out.
        let runs: Vec<_> = lines.chunks((lines.len() / 64).clamp(1, 64)).collect();
        let questions: Vec<Vec<_>> = invocation.timed(Phase::Read, || {
            map_indices(runs.len(), |run| {
                runs[run].iter().map(|&(number, line)| read_line(number, line)).collect()
            })
        });
        let answers: Vec<Vec<_>> = invocation.timed(Phase::Compute, || {
            map_indices(runs.len(), |run| {
                let answers = questions[run].iter().map(|it| answer(it, measure)).collect();
                bar.inc(runs[run].len() as u64);
                answers
            })
        });
        let texts = invocation
            .timed(Phase::Write, || map_indices(runs.len(), |run| write_lines(&answers[run])));
        let texts = texts.into_iter().collect::<io::Result<Vec<_>>>()?;
        bar.suspend(|| {
            invocation.print(|output| texts.iter().try_for_each(|text| output.write_all(text)))
        })?;
        answered += lines.len();
        failed += answers.iter().flatten().filter(|answer| answer.failure.is_some()).count();
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::NoAnswer(format!(
            "{failed} of {answered} pairs failed; their lines say why"
        ))),
    }
}

fn answer<'a>(question: &Result<Question<'a>, Answer<'a>>, measure: Measure<'_>) -> Answer<'a> {
    match question.as_ref().map(|Question { id, p, q }| (*id, measure(p, q))) {
        Ok((id, Ok(found))) => Answer { id, found: Some(found), failure: None },
        Ok((id, Err(error))) => Answer { id, found: None, failure: Some(error.to_string()) },
        Err(unread) => unread.clone(),
    }
}

fn write_lines(answers: &[Answer<'_>]) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(96 * answers.len());
    answers.iter().try_for_each(|answer| write_line(&mut text, answer))?;
    Ok(text)
}
