//! `cargo xtask track`: compare this tree with a git revision, in one run.

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::bench::{Build, ROUNDS, Record, Selection};

/// Instruction counts have no noise, so a small rise is already a change in the code.
const INSTRUCTION_LIMIT: &str = "--callgrind-limits=ir=5%";

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// The git revision to compare with
    base: String,
    #[command(flatten)]
    selection: Selection,
}

pub(crate) fn run(shell: &Shell, arguments: &Arguments) -> anyhow::Result<()> {
    cmd!(shell, "valgrind --version")
        .read()
        .context("valgrind is missing: apt-get install valgrind")?;
    let build = Build::new(shell)?;
    let base_shell = check_out(shell, &arguments.base, &build)?;
    let base_build = Build::new(&base_shell)?;

    let (mut record, mut base_record) = (Record::new(shell)?, Record::new(&base_shell)?);
    for _ in 0..ROUNDS {
        base_record.add(base_build.measure(&base_shell, &arguments.selection)?);
        record.add(build.measure(shell, &arguments.selection)?);
    }
    let instructions = compare_instructions(shell, &base_shell, &build);
    record.compare_with(&base_record).and(instructions)
}

/// A shell in a clone at `revision`. The clone stays, so that the next run builds little.
fn check_out(shell: &Shell, revision: &str, build: &Build) -> anyhow::Result<Shell> {
    let (checkout, clone) = (shell.current_dir(), build.target.join("track"));
    let revision = format!("{revision}^{{commit}}");
    let commit = cmd!(shell, "git rev-parse --verify {revision}").read()?;
    let base = Shell::new()?;
    cmd!(base, "git init --quiet {clone}").run()?;
    base.set_var("CARGO_TARGET_DIR", clone.join("target"));
    base.change_dir(clone);
    cmd!(base, "git fetch --quiet {checkout} {commit}").run()?;
    cmd!(base, "git checkout --quiet --force --detach {commit}").run()?;
    Ok(base)
}

fn compare_instructions(shell: &Shell, base: &Shell, build: &Build) -> anyhow::Result<()> {
    // The runner must be the very version of the library.
    let (tools, package) =
        (build.target.join("tools"), cmd!(shell, "cargo pkgid gungraun").read()?);
    let version = package.rsplit('@').next().unwrap_or_default();
    cmd!(shell, "cargo install --quiet --locked --debug gungraun-runner@{version} --root {tools}")
        .run()?;

    let home = tempfile::tempdir()?;
    let count = |shell: &Shell, options: &[&str]| {
        cmd!(shell, "cargo bench --quiet --locked --package mutua-cli --package mutua-benches --bench instructions -- {options...}")
            .env("GUNGRAUN_RUNNER", tools.join("bin/gungraun-runner"))
            .env("GUNGRAUN_HOME", home.path())
            .arg("--callgrind-args=--cache-sim=no")
            .run()
    };
    count(base, &["--save-baseline=base"])?;
    count(shell, &["--baseline=base", INSTRUCTION_LIMIT])
        .context("a kernel takes more instructions than before")
}
