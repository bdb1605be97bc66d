//! Numbers and lines as mutua's JSON writes them.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

/// A number that round-trips, with infinity as the string `"inf"`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Number(pub f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_infinite() {
            serializer.collect_str(&self.0)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

/// Writes `value` on one line.
///
/// # Errors
/// The output fails.
pub fn write_line(output: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *output, value)?;
    output.write_all(b"\n")
}

/// A value that has been worked out, and is yet to be formatted.
pub(crate) trait Json {
    fn write(&self, bytes: &mut Vec<u8>) -> io::Result<()>;
}

impl<T: Serialize> Json for T {
    fn write(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        Ok(serde_json::to_writer(bytes, self)?)
    }
}
