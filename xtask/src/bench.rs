//! `cargo xtask bench`: run the criterion benchmarks, and save or compare their results.

mod build;
mod record;

use anyhow::Context;
use xshell::Shell;

pub(crate) use build::Build;
pub(crate) use record::Record;

/// How often a benchmark is run when results are compared: their spread is its noise.
pub(crate) const ROUNDS: usize = 3;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Store the results as target/bench/NAME.json
    #[arg(long, value_name = "NAME")]
    save: Option<String>,
    /// Compare with stored results, and fail on a regression beyond the noise
    #[arg(long, value_name = "NAME")]
    against: Option<String>,
}

/// Which benchmarks to run, and for how long.
#[derive(Debug, clap::Args)]
pub(crate) struct Selection {
    /// Run only the benchmarks whose names match this regular expression
    filter: Option<String>,
    /// Measure briefly
    #[arg(long)]
    quick: bool,
}

pub(crate) fn run(shell: &Shell, arguments: &Arguments) -> anyhow::Result<()> {
    let build = Build::new(shell)?;
    let file = |name: &str| build.target.join("bench").join(format!("{name}.json"));
    let read = |name: &String| -> anyhow::Result<Record> {
        let text = shell
            .read_file(file(name))
            .with_context(|| format!("run `cargo xtask bench --save {name}` first"))?;
        Ok(serde_json::from_str(&text)?)
    };
    let stored = arguments.against.as_ref().map(read).transpose()?;

    let mut record = Record::new(shell)?;
    let rounds = if stored.is_some() || arguments.save.is_some() { ROUNDS } else { 1 };
    for _ in 0..rounds {
        record.add(build.measure(shell, &arguments.selection)?);
    }
    record.print_speedups();
    if let Some(name) = &arguments.save {
        record.save(&file(name))?;
    }
    stored.map_or(Ok(()), |stored| record.compare_with(&stored))
}
