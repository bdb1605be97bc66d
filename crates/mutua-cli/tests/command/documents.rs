//! Every `console` block of the README and of the manual prints what it shows.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::root;

/// Copies a folder, and gathers its pages.
fn copy(from: &Path, to: &Path, pages: &mut Vec<PathBuf>) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let path = entry.unwrap().path();
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() {
            copy(&path, &target, pages);
        } else {
            fs::copy(&path, target).unwrap();
            pages.extend(
                path.extension().is_some_and(|extension| extension == "md").then_some(path),
            );
        }
    }
}

/// `TRYCMD=overwrite` brings the pages up to date.
#[test]
fn the_documents_show_what_the_commands_print() {
    // The commands run beside a copy of docs/, so that the files they write do not litter the
    // repository. Every other test names its own working folder.
    let scratch = tempfile::tempdir().unwrap();
    let mut pages = Vec::from_iter(Some(root().join("README.md")).filter(|page| page.exists()));
    copy(&root().join("docs"), &scratch.path().join("docs"), &mut pages);
    std::env::set_current_dir(scratch.path()).unwrap();
    let cases = trycmd::TestCases::new();
    cases.register_bin("mutua", Path::new(env!("CARGO_BIN_EXE_mutua")));
    for page in pages {
        cases.case(page);
    }
    cases.run();
    std::env::set_current_dir(root()).unwrap();
}
