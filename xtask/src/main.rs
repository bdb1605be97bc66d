//! The repository's chores: `cargo xtask --help` lists them.

mod bench;
mod features;
mod install_check;
mod metadata;
mod processor;
mod python;
mod track;

use clap::Parser;
use xshell::{Shell, cmd};

/// The repository's chores.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check formatting, lints and docs, and run every test
    Test,
    /// Run only the Python package's part of that
    Python,
    /// Build each crate and each feature alone, and check which crate may use which
    Features,
    /// Install the command, and build programs on the packaged crates, outside the checkout
    InstallCheck,
    /// Check random divergences and distances against independent routes: `cargo xtask sweep [COUNT] [SEED]`
    Sweep {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run the criterion benchmarks, and save or compare their results
    Bench(bench::Arguments),
    /// Build a git revision and this tree, and fail if this one is slower
    Track(track::Arguments),
    /// Time mutua beside other libraries and programs; `cargo xtask peers --help` says more
    #[command(disable_help_flag = true)]
    Peers {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> anyhow::Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(std::fs::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?);
    match Task::parse() {
        Task::Test => test(&shell),
        Task::Features => features::run(&shell),
        Task::Python => python::test(&shell),
        Task::InstallCheck => {
            install_check::run(&shell).and_then(|()| python::install_check(&shell))
        }
        Task::Sweep { arguments } => {
            // A case that panics is reported, and the others go on.
            let _unwind = shell.push_env("CARGO_PROFILE_RELEASE_PANIC", "unwind");
            Ok(cmd!(shell, "cargo run --locked --release --package mutua-sweep -- {arguments...}")
                .run()?)
        }
        Task::Bench(arguments) => bench::run(&shell, &arguments),
        Task::Track(arguments) => track::run(&shell, &arguments),
        Task::Peers { arguments } => peers(&shell, &arguments),
    }
}

fn test(shell: &Shell) -> anyhow::Result<()> {
    // Incremental state only slows a run that checks everything once.
    let _cold = shell.push_env("CARGO_INCREMENTAL", "0");
    cmd!(shell, "cargo fmt --all --check").run()?;
    // A macro declares these modules, so cargo does not find them.
    let families = shell
        .read_dir("crates/mutua-densities/src/univariate")?
        .into_iter()
        .filter(|path| path.is_file());
    cmd!(shell, "rustfmt --edition 2024 --check {families...}").quiet().run()?;
    cmd!(
        shell,
        "cargo clippy --locked --workspace --all-targets --all-features -- --deny warnings"
    )
    .run()?;
    cmd!(shell, "cargo test --locked --workspace --exclude mutua-benches --all-features").run()?;
    // Only an optimised build inlines the SIMD code as it ships.
    cmd!(shell, "cargo test --locked --release --package mutua-sweep --test slice").run()?;
    // Building the tests has built the examples too.
    let examples = metadata::Workspace::read(shell)?.target_directory.join("debug/examples");
    for source in shell.read_dir("crates/mutua/examples")? {
        shell.cmd(examples.join(source.file_stem().unwrap_or_default())).ignore_stdout().run()?;
    }
    cmd!(shell, "cargo doc --locked --workspace --exclude xtask --all-features --no-deps")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    python::test(shell)
}

fn peers(shell: &Shell, arguments: &[String]) -> anyhow::Result<()> {
    let build = bench::Build::new(shell)?;
    Ok(build
        .command(shell, "peers")?
        .env("MUTUA_PROCESSOR", processor::name())
        .args(arguments)
        .run()?)
}
