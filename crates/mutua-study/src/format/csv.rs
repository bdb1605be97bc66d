//! CSV in which numbers round-trip and users' labels stay text.

use std::borrow::Cow;
use std::io::{self, Write};

/// Writes a row field by field; [`end_row`](Self::end_row) finishes it.
pub struct CsvWriter<'a>(csv::Writer<&'a mut dyn Write>);

#[expect(clippy::missing_errors_doc, reason = "each method fails only if the output does")]
impl<'a> CsvWriter<'a> {
    /// Lets `fill` write rows to `output`.
    pub fn write(
        output: &'a mut dyn Write,
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut writer = Self(csv::Writer::from_writer(output));
        fill(&mut writer)?;
        writer.0.flush()
    }

    /// Text that a spreadsheet would run as a formula gets a leading `'`.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        self.field(&inert(text))
    }

    /// A number that does not exist leaves its field empty.
    pub fn number(&mut self, number: impl Into<Option<f64>>) -> io::Result<()> {
        let mut digits = zmij::Buffer::new();
        let field = match number.into() {
            Some(number) if !number.is_nan() => digits.format(number),
            _ => "",
        };
        self.field(field.strip_suffix(".0").unwrap_or(field))
    }

    pub(crate) fn truth(&mut self, truth: Option<bool>) -> io::Result<()> {
        self.field(truth.map_or("", |truth| if truth { "true" } else { "false" }))
    }

    fn field(&mut self, field: &str) -> io::Result<()> {
        self.0.write_field(field).map_err(into_io)
    }

    /// Ends the row.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.0.write_record(None::<&[u8]>).map_err(into_io)
    }

    /// A whole row of text.
    pub fn header(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        names.into_iter().try_for_each(|name| self.text(name.as_ref()))?;
        self.end_row()
    }
}

/// `text` as a field that a spreadsheet will not run as a formula.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
    if is_formula && !text.parse().is_ok_and(f64::is_finite) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// Keeps the kind of the error, so that a closed pipe is still known for one.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_defused_and_numbers_are_not() {
        assert_eq!(["=1+1", "-a", "-1.5", "a=b"].map(inert), ["'=1+1", "'-a", "-1.5", "a=b"]);
    }
}
