//! `mutua._native`: arrays and frames in, the library's answers out. It holds no mathematics.
//!
//! Shapes, defaults and documentation are in the Python package beside it, which is its only caller.

mod arrays;
mod batch;
mod collections;
mod comparison;
mod families;
mod fault;
mod geometry;
mod study;
mod table;
mod threads;

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

/// Runs the command, and gives its exit code.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let code = py.detach(|| mutua_cli::run(arguments));
    // Rust's runtime does this at exit, and Python's does not.
    let _ = std::io::stdout().flush();
    code
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        batch::Batch,
        collections::{assign, cluster, mean, reduce, to_centres},
        comparison::Comparison,
        families::{families, find_family},
        geometry::{flow, geodesic, geometry},
        run_command,
        study::Study,
        table::Table,
        threads::{get_threads, set_threads},
    };

    #[pymodule_export]
    const MAX_ENTRIES: usize = mutua::divergences::MAX_ENTRIES;

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "the name is Python's")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
