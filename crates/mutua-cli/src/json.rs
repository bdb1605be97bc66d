//! Numbers and lines as the command's JSON writes them.

use std::io::{self, Write};

use mutua::{Estimate, Method};
use serde::{Serialize, Serializer};

/// A number that round-trips, with infinity as the string `"inf"`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Number(pub(crate) f64);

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
pub(crate) fn write_line(
    output: &mut (impl Write + ?Sized),
    value: &impl Serialize,
) -> io::Result<()> {
    serde_json::to_writer(&mut *output, value)?;
    output.write_all(b"\n")
}

/// `{"value":…,"error":…,"method":…}`.
#[derive(Debug, Serialize)]
pub(crate) struct EstimateJson {
    value: Number,
    error: Number,
    method: Method,
}

impl From<Estimate> for EstimateJson {
    fn from(Estimate { value, error, method }: Estimate) -> Self {
        Self { value: Number(value), error: Number(error), method }
    }
}
