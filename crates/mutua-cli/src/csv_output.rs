//! CSV files in which numbers round-trip and users' labels stay text.

use std::io::{self, Write};
use std::path::Path;

use crate::failure::Result;
use crate::{files, labels};

/// Writes a row field by field; [`end_row`](Self::end_row) finishes it.
pub(crate) struct CsvWriter<'a>(csv::Writer<&'a mut dyn Write>);

impl<'a> CsvWriter<'a> {
    /// Lets `fill` write rows to `output`.
    pub(crate) fn write(
        output: &'a mut dyn Write,
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut writer = Self(csv::Writer::from_writer(output));
        fill(&mut writer)?;
        writer.0.flush()
    }

    pub(crate) fn text(&mut self, text: &str) -> io::Result<()> {
        self.0.write_field(labels::inert(text).as_bytes()).map_err(into_io)
    }

    /// A number that does not exist leaves its field empty.
    pub(crate) fn number(&mut self, number: impl Into<Option<f64>>) -> io::Result<()> {
        let mut digits = zmij::Buffer::new();
        let field = match number.into() {
            Some(number) if !number.is_nan() => digits.format(number),
            _ => "",
        };
        self.0.write_field(field.strip_suffix(".0").unwrap_or(field)).map_err(into_io)
    }

    pub(crate) fn end_row(&mut self) -> io::Result<()> {
        self.0.write_record(None::<&[u8]>).map_err(into_io)
    }

    /// A whole row of text.
    pub(crate) fn header(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        names.into_iter().try_for_each(|name| self.text(name.as_ref()))?;
        self.end_row()
    }
}

/// Replaces `path`, atomically, with the rows that `fill` writes.
pub(crate) fn save(path: &Path, fill: impl FnOnce(&mut CsvWriter) -> io::Result<()>) -> Result<()> {
    files::write_atomically(path, |output| Ok(CsvWriter::write(output, fill)?))
}

/// Keeps the kind of the error, so that a closed pipe is still known for one.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
