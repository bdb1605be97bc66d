//! The optimised programs of one source tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

use super::Selection;
use crate::metadata::Workspace;

#[derive(Debug)]
pub(crate) struct Build {
    pub(crate) target: PathBuf,
    programs: BTreeMap<String, PathBuf>,
}

impl Build {
    /// Builds the command and the benchmarks of the shell's directory, with no special flags.
    pub(crate) fn new(shell: &Shell) -> anyhow::Result<Self> {
        let packages =
            ["--package", "mutua-cli", "--package", "mutua-benches", "--bins", "--benches"];
        let build = cmd!(
            shell,
            "cargo build --locked --release {packages...} --message-format json-render-diagnostics"
        );
        let program = |line: &str| {
            let message: Value = serde_json::from_str(line).ok()?;
            Some((
                message["target"]["name"].as_str()?.into(),
                message["executable"].as_str()?.into(),
            ))
        };
        let programs = build.read()?.lines().filter_map(program).collect();
        Ok(Self { target: Workspace::read(shell)?.target_directory, programs })
    }

    fn program(&self, name: &str) -> anyhow::Result<&Path> {
        self.programs
            .get(name)
            .map(PathBuf::as_path)
            .with_context(|| format!("this revision has no program `{name}`"))
    }

    /// One of the benchmark programs, told where the command and its own scratch space are.
    pub(crate) fn command<'a>(&self, shell: &'a Shell, name: &str) -> anyhow::Result<Cmd<'a>> {
        Ok(shell
            .cmd(self.program(name)?)
            .env("MUTUA_COMMAND", self.program("mutua")?)
            .env("MUTUA_TARGET", &self.target))
    }

    /// Runs criterion once, and returns each benchmark's median time in seconds.
    pub(crate) fn measure(
        &self,
        shell: &Shell,
        selection: &Selection,
    ) -> anyhow::Result<BTreeMap<String, f64>> {
        let home = tempfile::tempdir()?;
        let (warm_up, measurement) = if selection.quick { ("0.05", "0.2") } else { ("0.3", "1.5") };
        let times = ["--warm-up-time", warm_up, "--measurement-time", measurement];
        let criterion = self.command(shell, "times")?.env("CRITERION_HOME", home.path());
        criterion
            .args(["--bench", "--quiet", "--noplot"])
            .args(times)
            .args(&selection.filter)
            .quiet()
            .run()?;

        let mut medians = BTreeMap::new();
        collect_medians(shell, home.path(), &mut medians)?;
        ensure!(!medians.is_empty(), "no benchmark matches the filter");
        Ok(medians)
    }
}

fn collect_medians(
    shell: &Shell,
    directory: &Path,
    medians: &mut BTreeMap<String, f64>,
) -> anyhow::Result<()> {
    let read = |name: &str| {
        anyhow::Ok(serde_json::from_str::<Value>(
            &shell.read_file(directory.join("new").join(name))?,
        )?)
    };
    if directory.join("new").exists() {
        let name =
            read("benchmark.json")?["full_id"].as_str().context("criterion gave no name")?.into();
        let median = read("estimates.json")?["median"]["point_estimate"]
            .as_f64()
            .context("criterion gave no median")?;
        medians.insert(name, median * 1e-9);
    }
    for child in shell.read_dir(directory)?.iter().filter(|child| child.is_dir()) {
        collect_medians(shell, child, medians)?;
    }
    Ok(())
}
