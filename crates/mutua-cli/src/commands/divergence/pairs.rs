//! Answering for one pair of distributions, or for each pair in a file.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use memchr::memchr_iter;
use mutua::Estimate;
use mutua::densities::Distribution;
use mutua::parallel::map_chunks_mut;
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
#[derive(Default, Serialize)]
struct Answer<'a> {
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    found: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
}

/// A line of the file, on its way from text to answer.
#[derive(Default)]
struct Line<'a> {
    number: usize,
    text: &'a [u8],
    pair: Option<[Distribution; 2]>,
    answer: Answer<'a>,
}

impl Line<'_> {
    fn read(&mut self) {
        #[derive(Deserialize)]
        struct Labelled<'a> {
            #[serde(borrow)]
            id: Option<&'a RawValue>,
        }
        match serde_json::from_slice(self.text) {
            Ok(Question { id, p, q }) => (self.answer.id, self.pair) = (id, Some([p, q])),
            Err(error) => {
                let (number, message, column) = (self.number, error.to_string(), error.column());
                let cause =
                    message.trim_end_matches(&format!(" at line {} column {column}", error.line()));
                self.answer.id =
                    serde_json::from_slice(self.text).ok().and_then(|it: Labelled<'_>| it.id);
                self.answer.failure = Some(format!("line {number}, column {column}: {cause}"));
            }
        }
    }

    fn measure(&mut self, measure: Measure<'_>) {
        match self.pair.as_ref().map(|[p, q]| measure(p, q)) {
            Some(Ok(found)) => self.answer.found = Some(found),
            Some(Err(error)) => self.answer.failure = Some(error.to_string()),
            None => {}
        }
    }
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
        let mut lines = invocation.timed(Phase::Read, || split(&block, &mut lines_read));
        // A task should cost more than its scheduling, but a few slow pairs must still be shared out.
        let run = (lines.len() / 64).clamp(1, 64);
        invocation.timed(Phase::Read, || {
            map_chunks_mut(&mut lines, run, |_, lines| lines.iter_mut().for_each(Line::read))
        });
        invocation.timed(Phase::Compute, || {
            map_chunks_mut(&mut lines, run, |_, lines| {
                lines.iter_mut().for_each(|line| line.measure(measure));
                bar.inc(lines.len() as u64);
            })
        });
        let texts = invocation.timed(Phase::Write, || {
            map_chunks_mut(&mut lines, run, |_, lines| write_answers(lines))
        });
        let texts = texts.into_iter().collect::<io::Result<Vec<_>>>()?;
        bar.suspend(|| {
            invocation.print(|output| texts.iter().try_for_each(|text| output.write_all(text)))
        })?;
        answered += lines.len();
        failed += lines.iter().filter(|line| line.answer.failure.is_some()).count();
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::NoAnswer(format!(
            "{failed} of {answered} pairs failed; their lines say why"
        ))),
    }
}

/// The lines of `block` that are not empty, numbered on from `count`.
fn split<'a>(block: &'a [u8], count: &mut usize) -> Vec<Line<'a>> {
    let ends = memchr_iter(b'\n', block).chain((!block.ends_with(b"\n")).then_some(block.len()));
    let mut start = 0;
    let lines = ends.filter_map(|end| {
        let text = block[start..end].trim_ascii_end();
        (start, *count) = (end + 1, *count + 1);
        (!text.is_empty()).then(|| Line { number: *count, text, ..Line::default() })
    });
    lines.collect()
}

fn write_answers(lines: &[Line<'_>]) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(96 * lines.len());
    lines.iter().try_for_each(|line| write_line(&mut text, &line.answer))?;
    Ok(text)
}
