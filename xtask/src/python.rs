//! The Python package: its checks and tests, and that it installs.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::metadata::Workspace;

const CRATE: &str = "crates/mutua-python";
const JOBS: &str = "benches/jobs";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Runs ruff, mypy and pytest, in an environment of its own under `target`.
pub(crate) fn test(shell: &Shell) -> anyhow::Result<()> {
    if !has_python(shell, "ruff, mypy and pytest")? {
        return Ok(());
    }
    let (root, target) = (shell.current_dir(), Workspace::read(shell)?.target_directory);
    let python = environment(shell, &target.join("python"))?;
    cmd!(shell, "{python} -m pip install --quiet -r {CRATE}/tests/requirements.txt").run()?;

    // With the Rust tests' selection, every dependency has the features that it was built with.
    let selection =
        ["--workspace", "--exclude", "mutua-benches", "--all-features", "--lib", "--tests"];
    cmd!(shell, "cargo build --locked {selection...}").run()?;
    let name = if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" };
    let extension = root.join(CRATE).join("python/mutua").join(name);
    // Writing over it would crash a process that has it loaded.
    shell.remove_path(&extension)?;
    shell.copy_file(target.join(format!("debug/{DLL_PREFIX}_native{DLL_SUFFIX}")), extension)?;

    let jobs = &Vec::from_iter(shell.path_exists(JOBS).then(|| root.join(JOBS)));
    let _directory = shell.push_dir(CRATE);
    let _path = shell.push_env("PYTHONPATH", shell.current_dir().join("python"));
    let _ruff = shell.push_env("RUFF_NO_CACHE", "true");
    let _mypy = shell.push_env("MYPY_CACHE_DIR", target.join("python/mypy"));
    cmd!(shell, "{python} -m ruff format --check --config pyproject.toml . {jobs...}").run()?;
    cmd!(shell, "{python} -m ruff check --config pyproject.toml . {jobs...}").run()?;
    cmd!(shell, "{python} -m mypy python scripts {jobs...}").run()?;
    Ok(cmd!(shell, "{python} -m pytest --quiet -p no:cacheprovider").run()?)
}

/// Installs a wheel, and the last commit by its URL, into fresh environments outside the checkout.
/// Each must run the README's example and the command.
pub(crate) fn install_check(shell: &Shell) -> anyhow::Result<()> {
    if !has_python(shell, "the installing of the Python package")? {
        return Ok(());
    }
    let readme = shell.read_file("README.md")?;
    let example = readme.split("```python\n").nth(1).and_then(|rest| rest.split("```").next());
    let example = example.context("README.md has no Python example")?;

    let (checkout, outside) = (shell.current_dir(), tempfile::tempdir()?);
    let _directory = shell.push_dir(outside.path());
    let _target = shell.push_env("CARGO_TARGET_DIR", outside.path().join("target"));
    let _path = shell.push_env("PYTHONPATH", "");
    shell.copy_file(checkout.join("docs/data/bcg.csv"), "bcg.csv")?;

    let (builder, source) =
        (environment(shell, &outside.path().join("builder"))?, checkout.join(CRATE));
    cmd!(shell, "{builder} -m pip wheel --quiet --no-deps --wheel-dir wheels {source}").run()?;
    let wheel = shell.read_dir("wheels")?.pop().context("no wheel was built")?;
    let wheel = wheel.display().to_string();
    ensure!(wheel.contains("-abi3-"), "{wheel} is for one version of Python only");

    let url = format!("git+file://{}#subdirectory={CRATE}", checkout.display());
    for (name, package) in [("built", wheel), ("cloned", url)] {
        let python = environment(shell, &outside.path().join(name))?;
        cmd!(shell, "{python} -m pip install --quiet {package}").run()?;
        cmd!(shell, "{python} -c {example}").quiet().run()?;
        shell
            .cmd(python.with_file_name("mutua"))
            .args(["learn", "bcg.csv"])
            .ignore_stdout()
            .run()?;
        println!("{package} runs the README's example and the command");
    }
    Ok(())
}

/// Whether there is a Python that can make environments. If not, it says what is `left_out`.
fn has_python(shell: &Shell, left_out: &str) -> anyhow::Result<bool> {
    let probe = "import ensurepip, sys; assert sys.version_info >= (3, 10)";
    if cmd!(shell, "{PYTHON} -c {probe}").quiet().ignore_stderr().run().is_ok() {
        return Ok(true);
    }
    let cause = format!("`{PYTHON}` is missing, older than 3.10, or cannot make environments");
    ensure!(shell.var_os("CI").is_none(), "{cause}, and CI may not leave out {left_out}");
    eprintln!("LEFT OUT {left_out}: {cause}");
    Ok(false)
}

/// The interpreter of the virtual environment in this `folder`, which is made if need be.
fn environment(shell: &Shell, folder: &Path) -> anyhow::Result<PathBuf> {
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    if !python.exists() {
        cmd!(shell, "{PYTHON} -m venv --clear {folder}").run()?;
    }
    Ok(python)
}
