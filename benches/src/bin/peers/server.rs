//! A peer library, kept running so that only its computation is timed.
//!
//! Its arguments are the workload, a file of input rows, a file for its answers, and the number of
//! rows; both files are plain `f64`. It prints its version. Then, for each tolerance that it reads,
//! it solves every row, writes the answers, and prints the seconds that solving took.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::Context;
use tempfile::TempDir;

#[derive(Debug)]
pub(crate) struct Server {
    pub(crate) version: String,
    process: Child,
    requests: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    files: TempDir,
}

impl Server {
    pub(crate) fn start(
        mut command: Command,
        workload: &str,
        rows: &[Vec<f64>],
    ) -> anyhow::Result<Self> {
        let files = tempfile::tempdir()?;
        let (input, output) = (files.path().join("rows"), files.path().join("answers"));
        fs::write(
            &input,
            rows.iter().flatten().flat_map(|number| number.to_ne_bytes()).collect::<Vec<_>>(),
        )?;
        command.arg(workload).args([input, output]).arg(rows.len().to_string());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let requests = process.stdin.take().context("no pipe to the peer")?;
        let mut replies =
            BufReader::new(process.stdout.take().context("no pipe from the peer")?).lines();
        let version = replies.next().context("the peer did not start")??;
        Ok(Self { version, process, requests, replies, files })
    }

    /// The seconds that the peer takes for all its rows.
    pub(crate) fn time(&mut self, tolerance: f64) -> anyhow::Result<f64> {
        writeln!(self.requests, "{tolerance:e}")?;
        Ok(self.replies.next().context("the peer stopped")??.parse()?)
    }

    /// The answers of its last run.
    pub(crate) fn answers(&self) -> anyhow::Result<Vec<f64>> {
        let bytes = fs::read(self.files.path().join("answers"))?;
        Ok(bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Either fails only if the peer has already gone.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
