//! The opening of a delimited text: which delimiter it uses, and where its header is.

use std::cmp::Reverse;

use super::blocks::{self, Blocks, LONGEST_LINE};
use super::fields::{self, Cursor};
use super::header::Header;
use super::names;
use super::number::is_number;
use crate::failure::{Failure, Result};

/// Commas are tried last, since they also turn up in labels and as decimal marks.
const DELIMITERS: [u8; 3] = *b"\t;,";
/// The header must be among this many records.
const OPENING_RECORDS: usize = 100;
/// What the columns hold is judged from at most this many rows.
const SAMPLE_RECORDS: usize = 1000;
/// Wide rows are read ahead until there are this many.
const FEWEST_LINES: u64 = 20;
const MOST_COLUMNS: usize = 1 << 20;

/// A record that is not blank.
#[derive(Debug)]
pub(super) struct Record {
    pub(super) line: u64,
    pub(super) cells: Vec<String>,
    pub(super) starts_quoted: bool,
    /// How many bytes of the text lie before its end.
    end: usize,
}

impl Record {
    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn numbers(&self) -> usize {
        self.filled().filter(|cell| is_number(cell)).count()
    }

    /// A title may hold a year, but a row of data holds two numbers or nothing else.
    fn is_like_data(&self) -> bool {
        self.numbers() >= self.filled().count().min(2)
    }

    /// Whether its numbers count up by one, as the names of classes or of columns may.
    pub(super) fn is_numbering(&self) -> bool {
        let numbers = self.filled().filter(|cell| is_number(cell)).map(|cell| cell.parse().ok());
        let numbers: Option<Vec<i32>> = numbers.collect();
        numbers.is_some_and(|numbers| {
            numbers.len() > 1
                && numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]))
        })
    }
}

/// The first records of a text.
pub(super) struct Opening {
    pub(super) delimiter: u8,
    pub(super) records: Vec<Record>,
    /// Whether there are no other records.
    pub(super) is_whole: bool,
}

impl Opening {
    /// `is_known` says which column keys to expect in the header.
    pub(super) fn read(blocks: &mut Blocks, is_known: &dyn Fn(&str) -> bool) -> Result<Self> {
        while !blocks.is_exhausted()
            && fields::count_lines(blocks.ahead()) < FEWEST_LINES
            && blocks.ahead().len() < LONGEST_LINE
        {
            blocks.read_ahead()?;
        }
        if !blocks.is_exhausted() && fields::count_lines(blocks.ahead()) == 0 {
            return Err(blocks::too_long(1));
        }
        let merit = |&delimiter: &u8| {
            let (opening, _) = Self::split(blocks, delimiter, OPENING_RECORDS);
            let header = opening.header(is_known).map(|index| &opening.records[index]);
            let (known, filled) = header.map_or((0, 0), |header| header_merit(header, is_known));
            // Only a known name makes a table of one column likely: `0,5` is otherwise two numbers.
            let is_row = |record: &&Record| {
                if known > 0 { record.is_like_data() } else { record.numbers() > 1 }
            };
            // Under `,angle` the row `1,8` is an index and an angle, and not the angle 1.8.
            let has_unnamed = known > 0 && header.is_some_and(|header| header.cells.len() > filled);
            Reverse((known, has_unnamed, opening.records.iter().filter(is_row).count(), filled > 1))
        };
        let delimiter = DELIMITERS.into_iter().min_by_key(merit).unwrap_or(b',');
        match Self::split(blocks, delimiter, SAMPLE_RECORDS) {
            // A fault below the first rows is met again, in its turn, when the rows are read.
            (opening, Some(fault)) if opening.records.len() < 2 => Err(fault),
            (opening, _) if opening.records.is_empty() => {
                Err(Failure::BadInput("it is empty, or starts with blank lines only".into()))
            }
            (opening, _) => Ok(opening),
        }
    }

    /// The first `most` records, or those before a fault.
    fn split(blocks: &Blocks, delimiter: u8, most: usize) -> (Self, Option<Failure>) {
        let mut text = blocks.ahead();
        if !blocks.is_exhausted() {
            text = &text[..fields::whole_records(text, Some(delimiter))];
        }
        let mut cursor = Cursor::new(text, delimiter, 1);
        let (mut records, mut fault) = (Vec::new(), None);
        while !cursor.rest().is_empty() && records.len() < most && fault.is_none() {
            let (line, starts_quoted) = (cursor.line(), cursor.rest().starts_with(b"\""));
            match cells(&mut cursor) {
                Ok(cells) if cells.iter().all(String::is_empty) => {}
                Ok(cells) => {
                    let end = text.len() - cursor.rest().len();
                    records.push(Record { line, cells, starts_quoted, end });
                }
                Err(failure) => fault = Some(failure),
            }
        }
        let is_whole = blocks.is_exhausted() && cursor.rest().is_empty();
        (Self { delimiter, records, is_whole }, fault)
    }

    /// The likeliest header among the records above the first that looks like data.
    pub(super) fn header(&self, is_known: &dyn Fn(&str) -> bool) -> Option<usize> {
        let opening = &self.records[..self.records.len().min(OPENING_RECORDS)];
        let first_data = opening.iter().position(Record::is_like_data);
        let above = &opening[..first_data.unwrap_or(opening.len())];
        let best =
            (0..above.len()).min_by_key(|&index| Reverse(header_merit(&above[index], is_known)));
        let Some(first_data) = first_data else { return best };

        // Classes may be called by numbers, and then the header itself looks like data.
        let (candidate, best_merit) =
            (&opening[first_data], best.map(|index| header_merit(&above[index], is_known)));
        let is_too_narrow =
            best_merit.is_none_or(|(known, filled)| known < 2 && filled < candidate.numbers());
        let has_names = candidate.is_numbering() || header_merit(candidate, is_known).0 > 0;
        if is_too_narrow && has_names && best_merit.is_none_or(|(known, _)| known == 0) {
            Some(first_data)
        } else {
            best
        }
    }

    /// The record at `index` as the header, and those below it as the sample.
    pub(super) fn into_header(mut self, index: usize) -> Header {
        let sample = self.records.split_off(index + 1);
        let mut names = self.records.swap_remove(index).cells;
        // R's write.table gives its row names no heading. Where commas part the fields, only the
        // quotes tell that from a stray comma in every row.
        let has_row_name = |row: &Record| {
            row.cells.len() == names.len() + 1
                && row.cells.last().is_some_and(|cell| !cell.is_empty())
                && (row.starts_quoted || self.delimiter != b',')
        };
        if !sample.is_empty() && sample.iter().all(has_row_name) {
            names.insert(0, String::new());
        }
        let sample = sample.into_iter().map(|row| row.cells).collect();
        let mut header = Header::named(names);
        (header.sample, header.is_sample_whole) = (sample, self.is_whole);
        header
    }

    /// Moves `blocks` past the record at `header`, if there is one.
    pub(super) fn skip_header(&self, header: Option<usize>, blocks: &mut Blocks) {
        blocks.start_records(header.map_or(0, |index| self.records[index].end), self.delimiter);
    }
}

/// How many names of the record are known, and how many it has.
fn header_merit(record: &Record, is_known: &dyn Fn(&str) -> bool) -> (usize, usize) {
    let known = record.filled().filter(|cell| is_known(&names::key(cell))).count();
    (known, record.filled().count())
}

fn cells(cursor: &mut Cursor) -> Result<Vec<String>> {
    let (line, mut cells) = (cursor.line(), Vec::new());
    while cells.is_empty() || cursor.is_inside_record() {
        if cells.len() == MOST_COLUMNS {
            let cause = format!("line {line} has more than the limit of {MOST_COLUMNS} columns");
            return Err(Failure::BadInput(cause));
        }
        cells.push(String::from_utf8_lossy(&cursor.field()?).trim().to_owned());
    }
    Ok(cells)
}
