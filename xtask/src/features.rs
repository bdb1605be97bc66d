//! `cargo xtask features`: each crate is usable alone, and pulls in only what its job needs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{bail, ensure};
use xshell::{Shell, cmd};

use crate::metadata::Workspace;

const ARCHITECTURE: &str = "docs/architecture.md";
const WASM: &str = "wasm32-unknown-unknown";
/// What no library crate pulls in unless a feature asks for it.
const NOT_BY_DEFAULT: [&str; 6] = ["clap", "csv", "getrandom", "kuva", "rayon", "serde"];

pub(crate) fn run(shell: &Shell) -> anyhow::Result<()> {
    let workspace = Workspace::read(shell)?;
    check_arrows(&workspace, &shell.read_file(ARCHITECTURE)?)?;

    let wasm_library = cmd!(shell, "rustc --print target-libdir --target {WASM}").read()?;
    let has_wasm = Path::new(&wasm_library).exists();
    for package in workspace.libraries() {
        let alone = ["--locked", "--package", &package.name, "--no-default-features"];
        let tree =
            cmd!(shell, "cargo tree {alone...} --edges normal --prefix none --target {WASM}")
                .read()?;
        // Tables, JSON and threads are the study crate's very job.
        let is_lean = package.name != "mutua-study";
        if let Some(name) =
            tree.split_whitespace().find(|name| is_lean && NOT_BY_DEFAULT.contains(name))
        {
            bail!("{} pulls in {name} with no feature on", package.name);
        }
        cmd!(shell, "cargo clippy --quiet {alone...} -- --deny warnings").run()?;
        for feature in package.features.keys().filter(|feature| *feature != "default") {
            cmd!(shell, "cargo clippy --quiet {alone...} --features {feature} -- --deny warnings")
                .run()?;
        }
        if has_wasm && is_lean {
            let features = package
                .features
                .keys()
                .filter(|feature| !["default", "parallel"].contains(&feature.as_str()));
            let features = features.cloned().collect::<Vec<_>>().join(",");
            cmd!(shell, "cargo build --quiet {alone...} --features={features} --target {WASM}")
                .run()?;
        }
    }
    if !has_wasm {
        eprintln!(
            "NOT BUILT for {WASM}, only its dependencies checked: run `rustup target add {WASM}` first"
        );
    }
    Ok(())
}

/// The crates that each crate may use, from the last column of the architecture's table.
fn arrows(architecture: &str) -> BTreeMap<&str, Vec<&str>> {
    fn crates(cell: &str) -> Vec<&str> {
        cell.split('`').filter(|word| word.starts_with("mutua")).collect()
    }
    let rows = architecture.lines().filter_map(|line| line.strip_prefix('|')?.strip_suffix('|'));
    rows.filter_map(|row| {
        Some((*crates(row.split_once('|')?.0).first()?, crates(row.rsplit_once('|')?.1)))
    })
    .collect()
}

fn reaches(arrows: &BTreeMap<&str, Vec<&str>>, from: &str, to: &str, steps: usize) -> bool {
    let next = arrows.get(from).into_iter().flatten();
    steps > 0 && next.into_iter().any(|&next| next == to || reaches(arrows, next, to, steps - 1))
}

fn check_arrows(workspace: &Workspace, architecture: &str) -> anyhow::Result<()> {
    let arrows = arrows(architecture);
    for package in workspace.published() {
        let name = package.name.as_str();
        ensure!(arrows.contains_key(name), "{ARCHITECTURE} has no row for {name}");
        ensure!(
            !reaches(&arrows, name, name, arrows.len()),
            "the arrows of {ARCHITECTURE} lead from {name} back to it"
        );
        for used in package.uses().filter(|used| used.starts_with("mutua")) {
            ensure!(
                reaches(&arrows, name, used, arrows.len()),
                "{name} uses {used}, which {ARCHITECTURE} does not allow"
            );
        }
    }
    Ok(())
}

#[test]
fn a_crate_may_use_what_its_arrows_lead_to_and_nothing_else() {
    let arrows = arrows(
        "| crate | may use |\n| `mutua-a` | |\n| `mutua-b` | `mutua-a` |\n| `mutua-c` | `mutua-b` |",
    );
    assert!(reaches(&arrows, "mutua-c", "mutua-a", 3));
    assert!(!reaches(&arrows, "mutua-a", "mutua-b", 3));
}
