//! Cutting delimited text into records and fields.
//!
//! The `csv` crate would copy every field before its number is parsed, and lets a stray quotation
//! mark swallow the rows below it. This cursor parses numbers in place, and refuses such a mark.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr2};

use crate::failure::{Failure, Result};

/// As a delimiter, this stands for any run of spaces and tabs.
pub(super) const SPACES: u8 = b' ';

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// How many lines end in `text`, with LF, CRLF or CR.
pub(super) fn count_lines(text: &[u8]) -> u64 {
    let bare_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + bare_returns.count()) as u64
}

/// Where the quotation that opens at `open` closes. A doubled mark stands for one.
fn closing_quote(text: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let at = from + memchr(b'"', &text[from..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        from = at + 2;
    }
}

/// The length of the whole records at the start of `text`, which more text will follow.
/// With no delimiter, records are plain lines.
pub(super) fn whole_records(text: &[u8], delimiter: Option<u8>) -> usize {
    // A CR at the very end may be half of a CRLF.
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let opens_field = |at: usize| {
        if delimiter == Some(SPACES) && at > 0 && is_blank(text[at - 1]) {
            return true;
        }
        let before = text[..at].iter().rfind(|&&byte| byte != b' ');
        before.is_none_or(|&byte| Some(byte) == delimiter || is_line_end(byte))
    };
    let (mut length, mut from) = (0, 0);
    loop {
        let open = delimiter.and_then(|_| {
            memchr_iter(b'"', &text[from..]).map(|at| from + at).find(|&at| opens_field(at))
        });
        let unquoted = &text[from..open.unwrap_or(text.len())];
        if let Some(end) = unquoted.iter().rposition(|&byte| is_line_end(byte)) {
            length = from + end + 1;
        }
        match open.and_then(|open| closing_quote(text, open)) {
            Some(close) => from = close + 1,
            None => return length,
        }
    }
}

/// A place in delimited text, at the start of a field.
#[derive(Debug, Clone)]
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    delimiter: u8,
    line: u64,
    is_inside_record: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a [u8], delimiter: u8, line: u64) -> Self {
        Self { rest: text, delimiter, line, is_inside_record: false }
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub(super) fn line(&self) -> u64 {
        self.line
    }

    pub(super) fn delimiter(&self) -> u8 {
        self.delimiter
    }

    /// Whether the last field read is followed by another in its record.
    pub(super) fn is_inside_record(&self) -> bool {
        self.is_inside_record
    }

    /// Steps over a field of `length` bytes and what ends it, if it does end there.
    #[inline(always)]
    fn finish(&mut self, length: usize) -> bool {
        (self.rest, self.is_inside_record) = match &self.rest[length..] {
            [byte, rest @ ..] if *byte == self.delimiter && *byte != SPACES => (rest, true),
            [b' ' | b'\t', ..] if self.delimiter == SPACES => return self.finish_spaces(length),
            [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] | [b'\r', rest @ ..] | rest @ [] => {
                self.line += 1;
                (rest, false)
            }
            _ => return false,
        };
        true
    }

    fn finish_spaces(&mut self, length: usize) -> bool {
        let end = length + self.rest[length..].iter().take_while(|&&byte| is_blank(byte)).count();
        if self.rest.get(end).is_none_or(|&byte| is_line_end(byte)) {
            return self.finish(end);
        }
        (self.rest, self.is_inside_record) = (&self.rest[end..], true);
        true
    }

    /// Takes the rest of the line, whatever quotes it holds.
    fn take_line(&mut self) -> &'a [u8] {
        let line = &self.rest[..memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len())];
        self.finish(line.len());
        line
    }

    /// Takes the next line if it is a `# comment`, and gives its words.
    pub(super) fn comment(&mut self) -> Option<&'a [u8]> {
        let indent = self.rest.iter().take_while(|&&byte| byte == b' ').count();
        let is_comment = match self.rest[indent..] {
            [b'#', b'\t', ..] => self.delimiter != b'\t',
            [b'#'] | [b'#', b' ' | b'#' | b'\n' | b'\r', ..] => true,
            _ => false,
        };
        let line = is_comment.then(|| self.take_line())?;
        Some(line[line.iter().take_while(|byte| b"# ".contains(byte)).count()..].trim_ascii())
    }

    /// Takes the next line if all its fields are empty, or it is the fence of a code block.
    pub(super) fn skip_blank(&mut self) -> bool {
        let is_padding =
            |&byte: &u8| is_blank(byte) || byte == self.delimiter || b"\"\xc2\xa0".contains(&byte);
        let length = self.rest.iter().take_while(|byte| is_padding(byte)).count();
        let has_open_quote = || memchr_iter(b'"', &self.rest[..length]).count() % 2 == 1;
        let is_empty =
            self.rest.get(length).is_none_or(|&byte| is_line_end(byte)) && !has_open_quote();
        (is_empty || self.rest.starts_with(b"```")).then(|| self.take_line()).is_some()
    }

    /// Takes the next field if it is a finite number and nothing else.
    #[inline(always)]
    pub(super) fn plain_number(&mut self) -> Option<f64> {
        let (number, length) = fast_float2::parse_partial::<f64, _>(self.rest).ok()?;
        (number.is_finite() && self.finish(length)).then_some(number)
    }

    /// Takes the next field if it is short, and has no quotes or padding.
    #[inline(always)]
    pub(super) fn plain_field(&mut self) -> Option<&'a [u8]> {
        const ONES: u128 = u128::MAX / 255;
        // A byte's top bit is set in this if the byte is below `bound`. Only the first such byte
        // counts, since its borrow may set those after it.
        let below = |bytes: u128, bound: u8| bytes.wrapping_sub(ONES * u128::from(bound)) & !bytes;
        let (text, bytes) = (self.rest, u128::from_le_bytes(*self.rest.first_chunk()?));
        let ends = (below(bytes, b' ') | below(bytes ^ (ONES * u128::from(self.delimiter)), 1))
            & (ONES << 7);
        let field = &text[..ends.trailing_zeros() as usize / 8];
        let is_bare = *field.first()? > b'"' && *field.last()? != b' ';
        (is_bare && self.finish(field.len())).then_some(field)
    }

    /// Takes the next field, without its quotes or padding.
    pub(super) fn field(&mut self) -> Result<Cow<'a, [u8]>> {
        let text = self.rest;
        let is_spaced = self.delimiter == SPACES;
        let start =
            text.iter().take_while(|&&byte| byte == b' ' || (is_spaced && byte == b'\t')).count();
        let mut from = start;
        if text.get(start) == Some(&b'"') {
            let stray = |line| {
                Failure::BadInput(format!("line {line}: a quotation mark opens and does not close"))
            };
            let close = closing_quote(text, start).ok_or_else(|| stray(self.line))?;
            let (inside, padding) = (&text[start + 1..close], &text[close + 1..]);
            from =
                close + 1 + padding.iter().take_while(|&&byte| byte == b' ' && !is_spaced).count();
            let lines =
                if inside.iter().any(|&byte| is_line_end(byte)) { count_lines(inside) } else { 0 };
            if self.finish(from) {
                self.line += lines;
                return Ok(undoubled(inside.trim_ascii()));
            }
            // Within one line, the marks are part of a text such as `"Big" trial`.
            if lines > 0 {
                return Err(stray(self.line));
            }
        }
        let other = if is_spaced { b'\t' } else { self.delimiter };
        let is_inside =
            |&&byte: &&u8| byte != self.delimiter && byte != other && !is_line_end(byte);
        let end = from + text[from..].iter().take_while(is_inside).count();
        self.finish(end);
        Ok(text[..end].trim_ascii().into())
    }

    /// Takes all the fields of the next record.
    pub(super) fn record(&mut self) -> Result<Vec<Cow<'a, [u8]>>> {
        let mut fields = vec![self.field()?];
        while self.is_inside_record {
            fields.push(self.field()?);
        }
        Ok(fields)
    }
}

fn undoubled(quoted: &[u8]) -> Cow<'_, [u8]> {
    if !quoted.contains(&b'"') {
        return quoted.into();
    }
    let mut follows_mark = false;
    let is_kept = |&byte: &u8| {
        follows_mark = byte == b'"' && !follows_mark;
        byte != b'"' || follows_mark
    };
    quoted.iter().copied().filter(is_kept).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Record<'a> = Vec<Cow<'a, [u8]>>;

    fn records(text: &[u8], line: u64) -> Vec<(u64, Result<Record<'_>>)> {
        let mut cursor = Cursor::new(text, b',', line);
        let mut records: Vec<(u64, Result<_>)> = Vec::new();
        while !cursor.rest().is_empty() && records.last().is_none_or(|(_, last)| last.is_ok()) {
            records.push((cursor.line(), cursor.record()));
        }
        records
    }

    #[test]
    fn quotes_hold_delimiters_line_ends_and_quotes() {
        let read = records(b" \"a,\r\n\"\"b\" , \"5\" nail,c\rd", 1);
        let first = [&b"a,\r\n\"b"[..], b"\"5\" nail", b"c"].map(Cow::from).to_vec();
        assert_eq!(read, [(1, Ok(first)), (3, Ok(vec![Cow::from(&b"d"[..])]))]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default()
        })]

        #[test]
        fn a_plain_field_is_the_field(
            symbols in prop::collection::vec(prop::sample::select(&b"aaaaaaaa\xc3-, \t\"\n\r"[..]), 16..24),
            delimiter in prop::sample::select(&b", \t"[..]),
        ) {
            let [mut quick, mut general] = [0; 2].map(|_| Cursor::new(&symbols, delimiter, 1));
            if let Some(field) = quick.plain_field() {
                prop_assert_eq!(general.field(), Ok(field.into()));
            }
            prop_assert_eq!((quick.rest, quick.line), (general.rest, general.line));
        }

        #[test]
        fn cutting_a_block_changes_no_record_and_no_line_number(
            symbols in prop::collection::vec(prop::sample::select(&b"aa,, \"\n\r"[..]), 0..24),
            read in 0..24_usize,
        ) {
            let cut = whole_records(&symbols[..read.min(symbols.len())], Some(b','));
            let (head, tail) = symbols.split_at(cut);
            let mut pieces = records(head, 1);
            if pieces.last().is_none_or(|(_, last)| last.is_ok()) {
                pieces.extend(records(tail, 1 + count_lines(head)));
            }
            prop_assert_eq!(pieces, records(&symbols, 1));
        }
    }
}
