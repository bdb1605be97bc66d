//! Reading text in blocks of whole records.
//!
//! Where a block ends depends on the bytes alone: not on the threads, nor on how a pipe delivers.

use std::io::Read;

use super::fields;
use crate::failure::{Failure, Result};

/// Small enough to stay in a core's cache between being read and being parsed.
const BLOCK_BYTES: usize = 1 << 18;
/// Room for a row of a million classes.
const MAX_LINE_BYTES: usize = 16 << 20;
/// Wide rows are read ahead until there are this many, to judge their columns by.
const MIN_OPENING_LINES: u64 = 20;

/// Whole records, and the number of the line on which they start.
pub(super) struct Block {
    pub(super) text: Vec<u8>,
    pub(super) line: u64,
}

/// An input, with the text that has been read from it but not yet handed out.
pub(super) struct Blocks {
    input: Box<dyn Read + Send>,
    ahead: Vec<u8>,
    is_exhausted: bool,
    line: u64,
    delimiter: Option<u8>,
}

impl Blocks {
    pub(super) fn new(input: Box<dyn Read + Send>) -> Self {
        // Untouched room costs nothing. Once it is freed, glibc keeps twice as much for reuse, and
        // stops giving each block's memory back to the system, which took a fifth of the time.
        Self {
            input,
            ahead: Vec::with_capacity(8 * BLOCK_BYTES),
            is_exhausted: false,
            line: 1,
            delimiter: None,
        }
    }

    /// What has been read ahead.
    pub(super) fn ahead(&self) -> &[u8] {
        &self.ahead
    }

    /// Whether [`ahead`](Self::ahead) is all that is left.
    pub(super) fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// Reads at least a block further. It doubles what is held, so a long line costs linear time.
    pub(super) fn read_ahead(&mut self) -> Result<()> {
        if !self.is_exhausted {
            let wanted = BLOCK_BYTES.max(self.ahead.len());
            self.ahead.reserve_exact(wanted);
            let read = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.ahead)?;
            self.is_exhausted = read < wanted;
        }
        Ok(())
    }

    /// Reads ahead far enough to find a header and some rows.
    pub(super) fn read_opening(&mut self) -> Result<()> {
        let lines = |blocks: &Self| fields::count_lines(blocks.ahead.trim_ascii_start());
        while !self.is_exhausted
            && lines(self) < MIN_OPENING_LINES
            && self.ahead.len() < MAX_LINE_BYTES
        {
            self.read_ahead()?;
        }
        if !self.is_exhausted && lines(self) == 0 { Err(too_long(1)) } else { Ok(()) }
    }

    /// Drops the first `length` bytes. From there on, `delimiter` parts fields, which may be quoted.
    pub(super) fn start_records(&mut self, length: usize, delimiter: u8) {
        self.line += fields::count_lines(&self.ahead[..length]);
        self.ahead.drain(..length);
        self.delimiter = Some(delimiter);
    }

    /// All the bytes that are left.
    pub(super) fn into_reader(self) -> impl Read + Send {
        let left = if self.is_exhausted { 0 } else { u64::MAX };
        std::io::Cursor::new(self.ahead).chain(self.input.take(left))
    }

    fn read_block(&mut self) -> Result<Option<Block>> {
        let length = loop {
            self.read_ahead()?;
            if self.is_exhausted {
                break self.ahead.len();
            }
            match fields::whole_records(&self.ahead, self.delimiter) {
                0 if self.ahead.len() >= MAX_LINE_BYTES => return Err(too_long(self.line)),
                0 => {}
                length => break length,
            }
        };
        let rest = self.ahead.split_off(length);
        let block = Block { text: std::mem::replace(&mut self.ahead, rest), line: self.line };
        self.line += fields::count_lines(&block.text);
        Ok((length > 0).then_some(block))
    }
}

fn too_long(line: u64) -> Failure {
    Failure::BadInput(format!(
        "line {line} is longer than the limit of {} MiB, or opens a quotation that does not close",
        MAX_LINE_BYTES >> 20
    ))
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        let block = self.read_block();
        if block.is_err() {
            (self.ahead, self.is_exhausted) = (Vec::new(), true);
        }
        block.transpose()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, self.is_exhausted.then_some(1))
    }
}
