//! What every command shares: its common options, its clock and its standard output.

use std::io::{self, BufWriter, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use mutua::densities::Distribution;
use mutua::numerics::InstructionSet;
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::{files, json};

const MAX_THREADS: i64 = 1024;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct CommonOptions {
    /// Print one JSON value instead of text
    #[arg(long, global = true)]
    json: bool,
    /// How many threads to use; the results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    threads: Option<u16>,
    /// Print the seconds spent reading, computing and writing, on standard error
    #[arg(long, global = true)]
    timings: bool,
    /// The widest instructions to use, for benchmarks
    #[arg(long, global = true, hide = true, value_enum)]
    simd: Option<Simd>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Simd {
    Portable,
    Avx2,
}

/// What time is being spent on, for `--timings`.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Phase {
    Read,
    Compute,
    Write,
}

#[derive(Debug)]
pub(crate) struct Invocation {
    options: CommonOptions,
    spent: Mutex<[Duration; 3]>,
}

impl Invocation {
    pub(crate) fn new(options: CommonOptions) -> Self {
        match options.simd {
            Some(Simd::Portable) => InstructionSet::set_limit(InstructionSet::Portable),
            Some(Simd::Avx2) => InstructionSet::set_limit(InstructionSet::Avx2),
            None => {}
        }
        if options.json {
            files::claim_standard_output(files::Owner::Json);
        }
        Self { options, spent: Mutex::default() }
    }

    pub(crate) fn start_threads(&self) -> Result<()> {
        let Some(threads) = self.options.threads else { return Ok(()) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).use_current_thread();
        pool.build_global()
            .map_err(|error| Failure::BadInput(format!("cannot start {threads} threads: {error}")))
    }

    pub(crate) fn wants_json(&self) -> bool {
        self.options.json
    }

    /// Runs `work`, and counts its time toward `phase`. Calls must not nest.
    pub(crate) fn timed<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add_time(phase, start.elapsed());
        result
    }

    fn add_time(&self, phase: Phase, time: Duration) {
        if let Ok(mut spent) = self.spent.lock() {
            spent[phase as usize] += time;
        }
    }

    /// Moves `time` that was counted toward `phase` to the computing.
    pub(crate) fn count_as_computing(&self, phase: Phase, time: Duration) {
        if let Ok(mut spent) = self.spent.lock() {
            let time = time.min(spent[phase as usize]);
            spent[phase as usize] -= time;
            spent[Phase::Compute as usize] += time;
        }
    }

    /// Parses the argument called `name`, as part of the reading phase.
    pub(crate) fn read_distribution(&self, name: &str, text: &str) -> Result<Distribution> {
        let parsed = self.timed(Phase::Read, || text.parse());
        parsed.map_err(|error: mutua::Error| Failure::from(error).at(name))
    }

    /// Lets `write` fill standard output, as part of the writing phase.
    pub(crate) fn print(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.print_fallibly(|output| Ok(write(output)?))
    }

    /// The same, where `write` may fail in other ways too. Write every file first: a closed pipe
    /// ends the run here, and an output named `-` takes the place of what is printed.
    pub(crate) fn print_fallibly(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        if files::is_report_displaced() {
            return write(&mut io::sink());
        }
        self.timed(Phase::Write, || {
            let mut output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
            write(&mut output)?;
            Ok(output.flush()?)
        })
    }

    /// Prints `answer` as JSON under `--json`, and otherwise what `describe` writes.
    pub(crate) fn answer(
        &self,
        answer: &impl Serialize,
        describe: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.print(|output| {
            if self.options.json { json::write_line(output, answer) } else { describe(output) }
        })
    }

    pub(crate) fn report_timings(&self) {
        if let (true, Ok(spent)) = (self.options.timings, self.spent.lock()) {
            let [read, compute, write] = spent.map(|time| time.as_secs_f64());
            let _ = writeln!(
                io::stderr(),
                "{}",
                serde_json::json!({"read_s": read, "compute_s": compute, "write_s": write})
            );
        }
    }
}
