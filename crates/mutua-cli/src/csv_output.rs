//! CSV files.

use std::io;
use std::path::Path;

pub(crate) use mutua_study::format::csv::CsvWriter;

use crate::failure::Result;
use crate::files;

/// Replaces `path`, atomically, with the rows that `fill` writes.
pub(crate) fn save(path: &Path, fill: impl FnOnce(&mut CsvWriter) -> io::Result<()>) -> Result<()> {
    files::write_atomically(path, |output| Ok(CsvWriter::write(output, fill)?))
}
