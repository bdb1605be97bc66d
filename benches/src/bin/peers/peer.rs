//! The peers: how each is built, started and installed.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

const SOURCES: &str = "benches/peers";
/// The program of every whole job, from `SOURCES`.
const JOBS: &str = "../jobs/main.py";
/// The first release, against which slow families are timed.
const RELEASE: &str = "06ec346";

/// Another library or program, at one way of using it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Peer {
    pub(crate) name: &'static str,
    /// Its program in `benches/peers`.
    file: &'static str,
    /// What that program calls this way of using it.
    pub(crate) variant: &'static str,
    /// The Debian or Python packages that it needs.
    packages: &'static str,
}

const fn peer(
    name: &'static str,
    file: &'static str,
    variant: &'static str,
    packages: &'static str,
) -> Peer {
    Peer { name, file, variant, packages }
}

pub(crate) const SINH_SINH: Peer =
    peer("Boost sinh_sinh", "boost.cpp", "sinh_sinh", "libboost-math-dev");
pub(crate) const KRONROD: Peer =
    peer("Boost gauss_kronrod", "boost.cpp", "gauss_kronrod", "libboost-math-dev");
pub(crate) const SUM: Peer = peer("a sum in C++", "boost.cpp", "sum", "libboost-math-dev");
pub(crate) const QAG: Peer = peer("GSL qag", "gsl.cpp", "qag", "libgsl-dev");
pub(crate) const QUAD: Peer = peer("SciPy quad", "quad.py", "quad", "numpy scipy");
pub(crate) const PCUBATURE: Peer =
    peer("pcubature", "cubature.cpp", "pcubature", "libcubature-dev");
pub(crate) const BY_HAND: Peer = peer("NumPy by hand", "pairwise.py", "by_hand", "numpy scipy");
pub(crate) const JAX: Peer = peer("JAX", "pairwise.py", "jax", "jax");
pub(crate) const PYTORCH: Peer = peer("PyTorch", "pairwise.py", "pytorch", "numpy torch");
pub(crate) const GEOMSTATS: Peer = peer("geomstats", "distance.py", "geomstats", "geomstats");
pub(crate) const PANDAS: Peer = peer("pandas", "learn.py", "pandas", "pandas");
pub(crate) const PANDAS_REML: Peer = peer("pandas with REML", "learn.py", "pandas_reml", "pandas");
pub(crate) const POLARS: Peer = peer("Polars", "learn.py", "polars", "polars");
pub(crate) const METAFOR: Peer = peer("metafor", "learn.R", "metafor", "r-cran-metafor");
pub(crate) const SCIPY: Peer = peer("NumPy and SciPy by hand", JOBS, "", "scipy");
pub(crate) const PLINK: Peer = peer("PLINK", JOBS, "", "scipy");
pub(crate) const CROWD_KIT: Peer = peer("crowd-kit", JOBS, "", "scipy crowd-kit");
pub(crate) const PYRIEMANN: Peer = peer("pyriemann", JOBS, "", "pyriemann");
pub(crate) const FAISS: Peer = peer("faiss in float32", JOBS, "", "scipy faiss-cpu");
pub(crate) const SCIKIT_LEARN: Peer = peer("scikit-learn on √p", JOBS, "", "scikit-learn");
pub(crate) const RELEASED: Peer = peer("mutua 0.1.0", JOBS, "", "scipy");
pub(crate) const DISTRIBUTIONS: Peer = peer("PyTorch", JOBS, "", "torch mutua");
pub(crate) const STATSMODELS: Peer = peer("statsmodels", JOBS, "", "statsmodels mutua");

/// Where the peers' programs, inputs and Python environment are kept.
#[derive(Debug)]
pub(crate) struct Peers {
    pub(crate) home: PathBuf,
    /// The C++ programs, which each run compiles afresh.
    programs: tempfile::TempDir,
}

impl Peers {
    pub(crate) fn new() -> anyhow::Result<Self> {
        let target =
            std::env::var_os("MUTUA_TARGET").context("run this through `cargo xtask peers`")?;
        Ok(Self {
            home: Shell::new()?.create_dir(PathBuf::from(target).join("peers"))?,
            programs: tempfile::tempdir()?,
        })
    }

    /// The command that starts `peer`, or an error that says how to install it.
    pub(crate) fn command(&self, peer: Peer) -> anyhow::Result<Command> {
        let (shell, source) = (Shell::new()?, PathBuf::from(SOURCES).join(peer.file));
        let Peer { name, variant, packages, .. } = peer;
        let from_debian = || format!("{name} is missing: apt-get install {packages}");
        let command = match peer.file.rsplit('.').next() {
            Some("cpp") => {
                let program = self.programs.path().join(peer.file).with_extension("");
                let libraries: &[&str] = match packages {
                    "libgsl-dev" => &["-lgsl", "-lgslcblas"],
                    "libcubature-dev" => &["-lcubature"],
                    _ => &[],
                };
                let compile = cmd!(
                    shell,
                    "c++ -O3 -march=native -std=c++17 {source} -o {program} {libraries...}"
                );
                if !program.exists() {
                    compile.quiet().run().with_context(from_debian)?;
                }
                cmd!(shell, "{program} {variant}")
            }
            Some("py") => {
                let environment = self.home.join("venv");
                let (python, names) = (environment.join("bin/python"), packages.split(' '));
                let find = "import importlib.metadata, sys; [importlib.metadata.version(name) for name in sys.argv[1:]]";
                cmd!(shell, "{python} -c {find} {names...}").ignore_stderr().read().with_context(|| {
                    let path = environment.display();
                    let packages = packages.replace("mutua", "crates/mutua-python");
                    format!("{name} is missing: python3 -m venv {path} && {path}/bin/pip install {packages}")
                })?;
                let released = self.home.join("bin/mutua");
                if name == RELEASED.name {
                    let (checkout, home) = (shell.current_dir(), self.home.display());
                    let install = format!(
                        "cargo install --locked --git file://{} --rev {RELEASE} --root {home} mutua-cli",
                        checkout.display()
                    );
                    ensure!(released.exists(), "{name} is missing: {install}");
                }
                if [PLINK.name, RELEASED.name].contains(&name) {
                    let programs = ["/usr/bin/time"]
                        .into_iter()
                        .chain((name == PLINK.name).then_some("plink1.9"));
                    let found = cmd!(shell, "which {programs...}").read();
                    found.with_context(|| {
                        format!("{name} cannot be timed: apt-get install time plink1.9")
                    })?;
                }
                let variant = variant.split_whitespace();
                cmd!(shell, "{python} {source} {variant...}")
                    .env("MUTUA_RELEASED", released)
                    .env("PYTHONPYCACHEPREFIX", self.home.join("bytecode"))
            }
            _ => {
                cmd!(shell, "Rscript -e 'library(metafor)'")
                    .ignore_stderr()
                    .read()
                    .with_context(from_debian)?;
                cmd!(shell, "Rscript {source}")
            }
        };
        Ok(command.into())
    }
}
