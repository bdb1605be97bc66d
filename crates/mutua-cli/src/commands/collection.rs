//! What `cluster`, `reduce` and `mean` share: their table, and their progress.

use std::path::{Path, PathBuf};

use mutua::Estimate;
use mutua::densities::{Distribution, Members};
use mutua_study::format::rounding::significant;

use crate::failure::Result;
use crate::invocation::{Invocation, Phase};
use crate::table::{self, Collection, Weights};
use crate::{files, progress};

#[derive(Debug, clap::Args)]
pub(super) struct Input {
    /// A table, an array or JSON Lines, with one distribution in each row, and perhaps a `weight`
    file: PathBuf,
    #[command(flatten)]
    table: table::Options,
}

impl Input {
    /// Reads the rows, once it is known that none of the `outputs` would replace them.
    pub(super) fn read(
        &self,
        invocation: &Invocation,
        outputs: &[Option<&Path>],
    ) -> Result<Collection> {
        files::check_outputs([self.file.as_path()], outputs.iter().flatten().copied())?;
        invocation
            .timed(Phase::Read, || table::collection(&self.file, &self.table, Weights::Trusted))
    }
}

/// Runs a `search`, which is given a function to call after each of its rounds.
pub(super) fn search<T>(
    invocation: &Invocation,
    search: impl FnOnce(&(dyn Fn() + Sync)) -> mutua::Result<T>,
) -> Result<T> {
    let bar = progress::bar(None);
    Ok(invocation.timed(Phase::Compute, || search(&|| bar.inc(1)))?)
}

/// Writes `members` to `path`, if there is one, in a form that every command reads.
pub(super) fn save(
    invocation: &Invocation,
    path: Option<&Path>,
    members: &[Distribution],
    weights: &[f64],
    classes: &[String],
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    invocation.timed(Phase::Write, || table::save(path, &Members::of(members)?, weights, classes))
}

/// A number to at most four digits, and none that its error does not support.
pub(super) fn shown(Estimate { value, error, .. }: Estimate) -> String {
    match (value / error).log10().floor() {
        ..1.0 => format!("{} ± {}", significant(value, 1), significant(error, 1)),
        digits => significant(value, digits.min(4.0) as i32),
    }
}
