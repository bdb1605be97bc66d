//! Benchmark results, and whether one set is slower than another.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use xshell::{Shell, cmd};

/// Code layout alone moves a time by about this much between builds.
const LEAST_NOISE: f64 = 0.05;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    commit: String,
    processor: String,
    /// Each benchmark's median time in each round.
    seconds: BTreeMap<String, Vec<f64>>,
}

impl Record {
    /// An empty record for the shell's directory.
    pub(crate) fn new(shell: &Shell) -> anyhow::Result<Self> {
        let commit = cmd!(shell, "git describe --always --dirty").read()?;
        Ok(Self { commit, processor: crate::processor::name(), seconds: BTreeMap::new() })
    }

    pub(crate) fn add(&mut self, round: BTreeMap<String, f64>) {
        for (name, seconds) in round {
            self.seconds.entry(name).or_default().push(seconds);
        }
    }

    pub(crate) fn save(&self, file: &Path) -> anyhow::Result<()> {
        let directory = file.parent().unwrap_or(file);
        std::fs::create_dir_all(directory)?;
        let draft = tempfile::NamedTempFile::new_in(directory)?;
        serde_json::to_writer_pretty(&draft, self)?;
        draft.persist(file)?;
        println!("saved {}", file.display());
        Ok(())
    }

    /// Prints what SIMD and threads gain, for the benchmarks that also ran without them.
    pub(crate) fn print_speedups(&self) {
        for (name, rounds) in &self.seconds {
            let Some((job, variant)) = name.rsplit_once('/') else { continue };
            let plain = match variant {
                "simd" => "scalar",
                _ if variant.starts_with("threads=") && variant != "threads=1" => "threads=1",
                _ => continue,
            };
            if let Some(plain_rounds) = self.seconds.get(&format!("{job}/{plain}")) {
                println!(
                    "{job}: {variant} is {:.2}× {plain}",
                    fastest(plain_rounds) / fastest(rounds)
                );
            }
        }
    }

    /// Prints each change, and fails if a benchmark is slower by more than its noise.
    pub(crate) fn compare_with(&self, base: &Self) -> anyhow::Result<()> {
        ensure!(
            self.processor == base.processor,
            "the stored results are from another processor, {}",
            base.processor
        );
        println!("{} against {}, on {}", self.commit, base.commit, self.processor);
        let (mut compared, mut slower) = (0, Vec::new());
        for (name, rounds) in &self.seconds {
            let Some(base_rounds) = base.seconds.get(name) else {
                println!("{name:<56} new");
                continue;
            };
            let Change { time, noise } = Change::between(base_rounds, rounds);
            println!("{name:<56} {:+6.1}%  (noise {:.0}%)", 100.0 * time, 100.0 * noise);
            compared += 1;
            if time > noise {
                slower.push(name.as_str());
            }
        }
        ensure!(compared > 0, "the two runs have no benchmark in common");
        ensure!(slower.is_empty(), "slower beyond the noise: {}", slower.join(", "));
        Ok(())
    }
}

/// Disturbances only ever add time, so the fastest round is the best estimate.
fn fastest(rounds: &[f64]) -> f64 {
    rounds.iter().copied().fold(f64::INFINITY, f64::min)
}

/// Fractions of the base's time.
struct Change {
    time: f64,
    noise: f64,
}

impl Change {
    fn between(base: &[f64], new: &[f64]) -> Self {
        let spread =
            |rounds: &[f64]| rounds.iter().copied().fold(0.0, f64::max) / fastest(rounds) - 1.0;
        Self {
            time: fastest(new) / fastest(base) - 1.0,
            noise: LEAST_NOISE + spread(base).max(spread(new)),
        }
    }
}

#[test]
fn only_a_slowdown_beyond_the_spread_of_the_rounds_is_a_regression() {
    let record = |rounds: [f64; 3]| Record {
        commit: String::new(),
        processor: String::new(),
        seconds: BTreeMap::from([("job".into(), rounds.into())]),
    };
    let base = record([1.0, 1.02, 1.01]);
    assert!(record([1.2, 1.21, 1.22]).compare_with(&base).is_err());
    assert!(record([1.04, 1.05, 1.04]).compare_with(&base).is_ok());
    assert!(record([1.2, 1.6, 1.3]).compare_with(&base).is_ok());
    assert!(record([0.5, 0.5, 0.5]).compare_with(&base).is_ok());
}
