//! Which kind of file an input is. Its first bytes tell, so standard input can be any of them.

use std::io::{self, Read};

use super::array::Array;
use super::blocks::Blocks;
use super::options::Plain as Options;
use super::{json_lines, workbook};
use crate::failure::{Failure, Result};

pub(super) enum Source {
    Delimited(Blocks),
    JsonLines(Blocks),
    Array(Array),
}

impl Source {
    pub(super) fn new(input: impl Read + Send + 'static, options: &Options) -> Result<Self> {
        let refuse = |cause: &str| Err(Failure::BadInput(cause.into()));
        let mut blocks = Blocks::new(input);
        blocks.read_ahead()?;
        let start = blocks.ahead();
        if start.starts_with(b"PK\x03\x04") {
            let text = workbook::sheet_as_text(blocks.into_reader(), options.sheet.as_deref())?;
            let mut blocks = Blocks::new(io::Cursor::new(text));
            blocks.read_ahead()?;
            return Ok(Self::Delimited(blocks));
        }
        if options.sheet.is_some() {
            return refuse("--sheet is for .xlsx workbooks, and this is not one");
        }
        if start.starts_with(b"\x93NUMPY") {
            return Array::new(blocks.into_reader()).map(Self::Array);
        }
        if start.iter().take(16).any(|&byte| byte == 0) {
            return refuse(
                "it is not UTF-8 text, UTF-16 with a byte-order mark, .xlsx or .npy; unpack it, or save it as one of those",
            );
        }
        match start.trim_ascii_start() {
            _ if json_lines::opens_with_object(start) => Ok(Self::JsonLines(blocks)),
            [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'{' | b'[', ..]) => refuse(
                "it is a JSON array; write one distribution on each line, as `jq -c '.[]'` does",
            ),
            _ => Ok(Self::Delimited(blocks)),
        }
    }
}
