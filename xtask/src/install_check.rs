//! `cargo xtask install-check`: what users get works away from the checkout.

use std::path::Path;

use anyhow::ensure;
use xshell::{Shell, cmd};

use crate::metadata::Workspace;

/// The fixed-effect estimate for the BCG trials, from metafor 3.8-1.
const BCG_CONSENSUS: f64 = -0.430285;

/// Small programs, with the one crate that each depends on. Each checks its own answer.
const PROGRAMS: [(&str, &str); 2] = [
    ("mutua-divergences", include_str!("../programs/divergences.rs")),
    ("mutua", include_str!("../programs/facade.rs")),
];

pub(crate) fn run(shell: &Shell) -> anyhow::Result<()> {
    let workspace = Workspace::read(shell)?;
    let checkout = shell.current_dir();
    let excluded = ["xtask", "mutua-benches", "mutua-sweep", "mutua-python"]
        .map(|name| format!("--exclude={name}"));
    // The builds below verify the packages.
    cmd!(shell, "cargo package --locked --allow-dirty --no-verify --workspace {excluded...}")
        .run()?;

    let outside = tempfile::tempdir()?;
    let outside = outside.path();
    let _directory = shell.push_dir(outside);
    let _target = shell.push_env("CARGO_TARGET_DIR", outside.join("target"));
    shell.copy_file(checkout.join("docs/data/bcg.csv"), "bcg.csv")?;

    // The unpacked crates stand in for the registry's.
    let mut patches = String::from("[patch.crates-io]\n");
    for package in workspace.published() {
        let (name, archive) =
            (&package.name, format!("package/{}-{}.crate", package.name, package.version));
        let archive = workspace.target_directory.join(archive);
        shell.create_dir(name)?;
        cmd!(shell, "tar -xzf {archive} -C {name} --strip-components 1").run()?;
        if name != "mutua-cli" {
            patches += &format!("{name} = {{ path = \"{name}\" }}\n");
        }
    }
    shell
        .write_file("packaged/.cargo/config.toml", patches.replace("path = \"", "path = \"../"))?;
    let patched = ["--config".into(), outside.join("packaged/.cargo/config.toml")];
    let patched = patched.as_slice();

    for (dependency, source) in PROGRAMS {
        let manifest = format!(
            "[package]\nname = \"user\"\nedition = \"2024\"\n\n[dependencies]\n{dependency} = \"*\"\n"
        );
        shell.remove_path("user")?;
        shell.write_file("user/Cargo.toml", manifest)?;
        shell.write_file("user/src/main.rs", source)?;
        cmd!(shell, "cargo run --quiet {patched...} --manifest-path user/Cargo.toml").run()?;
    }

    // One unoptimised build and one optimised, so that both are known to work.
    cmd!(shell, "cargo install --quiet --debug {patched...} --path mutua-cli --root packaged")
        .run()?;
    check_main_job(shell, &outside.join("packaged"))?;
    cmd!(shell, "cargo install --quiet --locked --git file://{checkout} mutua-cli --root cloned")
        .run()?;
    check_main_job(shell, &outside.join("cloned"))
}

fn check_main_job(shell: &Shell, root: &Path) -> anyhow::Result<()> {
    let mutua = root.join("bin/mutua");
    let answer: serde_json::Value =
        serde_json::from_str(&cmd!(shell, "{mutua} learn bcg.csv --json").read()?)?;
    let mean = &answer["consensus"]["parameters"]["mean"]["mean"];
    ensure!(
        mean.as_f64().is_some_and(|mean| (mean - BCG_CONSENSUS).abs() < 1e-6),
        "the consensus mean is {mean}"
    );
    println!("{} pools the BCG trials to {mean}", mutua.display());
    Ok(())
}
