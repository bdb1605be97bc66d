//! The first records of a text or a sheet: which is the header.

mod delimiter;

use std::cmp::Reverse;

use mutua_study::table::{Cell, Header, Origin, Reader, names};

use super::blocks::Blocks;
use super::fields::{self, Cursor};
use super::refuse;
use crate::failure::{Failure, Result};

/// The header must be among this many records.
const OPENING_RECORDS: usize = 100;
const MAX_COLUMNS: usize = 1 << 20;

/// A record that is not blank.
#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    pub(super) line: u64,
    pub(super) cells: Vec<Cell>,
    pub(super) is_comment: bool,
    pub(super) starts_quoted: bool,
    /// How many bytes of the text lie before its end.
    pub(super) end: usize,
}

impl Record {
    /// The next record of a text, which is `None` if it is blank. A comment is cut into cells too,
    /// since NumPy writes the header as one.
    pub(super) fn read(cursor: &mut Cursor) -> Result<Option<Self>> {
        let (line, starts_quoted, comment) =
            (cursor.line(), cursor.rest().starts_with(b"\""), cursor.comment());
        let is_comment = comment.is_some();
        let mut unquoted = comment.map(|text| Cursor::new(text, cursor.delimiter(), line));
        let (cursor, mut cells) = (unquoted.as_mut().unwrap_or(cursor), Vec::new());
        while cells.is_empty() || cursor.is_inside_record() {
            if cells.len() == MAX_COLUMNS {
                return refuse(format!(
                    "line {line} has more than the limit of {MAX_COLUMNS} columns"
                ));
            }
            match cursor.field().map(|field| text_cell(&String::from_utf8_lossy(&field))) {
                Err(_) if is_comment => break,
                cell => cells.push(cell?),
            }
        }
        let record = Self { line, cells, is_comment, starts_quoted, end: 0 };
        Ok(Some(record).filter(|record| record.filled().next().is_some()))
    }

    fn filled(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| **cell != Cell::Missing)
    }

    fn numbers(&self) -> usize {
        self.filled().filter(|cell| cell.is_number()).count()
    }

    /// A title may hold a year, but a row of data holds two numbers or nothing else.
    fn is_like_data(&self) -> bool {
        !self.is_comment && self.numbers() >= self.filled().count().min(2)
    }

    /// Whether its numbers count up by one, as the names of classes or of columns may.
    pub(super) fn is_numbering(&self) -> bool {
        counts_up(self.filled().filter(|cell| cell.is_number())) && self.numbers() > 1
    }

    /// As a header: how many of its names are known, and how many it has. An empty corner, above an
    /// index, counts as one.
    fn merit(&self, is_known: IsKnown) -> (usize, usize) {
        let known = self.filled().filter(|cell| is_known(&names::key(&cell.text()))).count();
        (known, self.filled().count() + usize::from(self.cells.first() == Some(&Cell::Missing)))
    }
}

pub(super) fn text_cell(text: &str) -> Cell {
    match text.trim() {
        "" => Cell::Missing,
        text => Cell::Text(text.into()),
    }
}

fn counts_up<'a>(cells: impl Iterator<Item = &'a Cell>) -> bool {
    let numbers: Option<Vec<i32>> = cells.map(|cell| cell.text().parse().ok()).collect();
    numbers.is_some_and(|all| all.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])))
}

/// Says which keys to expect in a header.
type IsKnown<'a> = &'a dyn Fn(&str) -> bool;

/// The keys that any table may have, and those that the options name.
pub(super) fn expected_keys(reader: &Reader) -> impl Fn(&str) -> bool + use<> {
    let options = reader.options;
    let lists = [&options.classes, &options.ignore, &options.moderators, &options.annotators];
    let given = options.column.iter().map(|(_, column)| column).chain(lists.into_iter().flatten());
    let given: std::collections::HashSet<_> =
        given.map(String::as_str).chain(reader.request.by).map(names::key).collect();
    move |key| given.contains(key) || names::is_known(key)
}

/// The first records of a table.
pub(super) struct Opening {
    /// It is `None` in a sheet.
    pub(super) delimiter: Option<u8>,
    pub(super) records: Vec<Record>,
    /// Whether there are no other records.
    pub(super) is_whole: bool,
}

impl Opening {
    pub(super) fn read(blocks: &mut Blocks, is_known: IsKnown) -> Result<Self> {
        blocks.read_opening()?;
        let delimiter = delimiter::choose(blocks, is_known);
        match Self::split(blocks, delimiter, Header::SAMPLE_ROWS) {
            // A fault below the first rows is met again, in its turn, when the rows are read.
            (opening, Some(fault)) if opening.records.len() < 2 => Err(fault),
            (opening, _) if opening.records.is_empty() => {
                refuse("it is empty, or starts with blank lines only")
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
        let (mut records, mut fault, mut rows) = (Vec::new(), None, 0);
        while !cursor.rest().is_empty() && rows < most && fault.is_none() {
            match Record::read(&mut cursor) {
                Ok(None) => {}
                Ok(Some(record)) => {
                    rows += usize::from(!record.is_comment);
                    records.push(Record { end: text.len() - cursor.rest().len(), ..record });
                }
                Err(failure) => fault = Some(failure),
            }
        }
        let is_whole = blocks.is_exhausted() && cursor.rest().is_empty();
        (Self { delimiter: Some(delimiter), records, is_whole }, fault)
    }

    /// The likeliest header among the records above the first that looks like data.
    pub(super) fn header(&self, is_known: IsKnown) -> Option<usize> {
        let records = &self.records;
        let rows = (0..records.len()).filter(|&index| !records[index].is_comment);
        let limit = rows.into_iter().nth(OPENING_RECORDS).unwrap_or(records.len());
        let first_data = records[..limit].iter().position(Record::is_like_data);
        let merit = |index: usize| records[index].merit(is_known);
        // A comment is the header only where no other record names a known column.
        let rank = |&index: &usize| {
            let ((known, filled), is_comment) = (merit(index), records[index].is_comment);
            Reverse((known > usize::from(is_comment), !is_comment, known, filled))
        };
        let best = (0..first_data.unwrap_or(limit)).min_by_key(rank);
        let Some(first_data) = first_data else { return best };

        // Classes may be called by numbers, and then the header itself looks like data.
        let candidate = &records[first_data];
        let is_too_narrow = best
            .map(merit)
            .is_none_or(|(known, filled)| known == 0 && filled < candidate.numbers());
        let has_names = candidate.is_numbering() || merit(first_data).0 > 0;
        if is_too_narrow && has_names { Some(first_data) } else { best }
    }

    /// The table's header, with the rows below it as its sample, and the record that it was.
    pub(super) fn into_header(
        mut self,
        origin: &Origin,
        reader: &mut Reader,
    ) -> Result<(Header, Record)> {
        let Some(index) = self.header(&expected_keys(reader)) else {
            let line = self.records.first().map_or(1, |record| record.line);
            return refuse(format!(
                "line {line} holds numbers, but a header that names the columns must come first"
            ));
        };
        let mut sample = self.records.split_off(index + 1);
        let top = self.records.swap_remove(index);
        if self.is_whole && sample.is_empty() {
            return refuse("it has a header, but no rows of data");
        }
        if index > 0 {
            reader.note(origin, format!("skipped what is above the header on line {}", top.line));
        }
        sample.retain(|record| !record.is_comment);
        let mut names: Vec<String> = top.cells.iter().map(|cell| cell.text().into()).collect();
        if self.delimiter.is_some_and(|delimiter| has_row_names(&names, &sample, delimiter)) {
            names.insert(0, String::new());
        }
        let sample = sample.into_iter().map(|row| row.cells).collect();
        Ok((Header::new(names, sample, self.is_whole), top))
    }
}

/// Whether each row starts with a name that has no heading, as R's `write.table` leaves it. One
/// field too many may as well be an unheaded last column, so the first cells must show it.
fn has_row_names(headings: &[String], rows: &[Record], delimiter: u8) -> bool {
    let is_longer = |row: &Record| {
        row.cells.len() == headings.len() + 1 && row.cells.last() != Some(&Cell::Missing)
    };
    if rows.is_empty() || !rows.iter().all(is_longer) {
        return false;
    }
    let column = |index: usize| rows.iter().map(move |row| &row.cells[index]);
    let are_quoted = rows.iter().all(|row| row.starts_quoted);
    let numeric: Vec<_> = (0..headings.len())
        .filter(|&at| names::holds_numbers(&names::key(&headings[at])))
        .collect();
    let misfits =
        |shift: usize| numeric.iter().filter(|&&at| column(at + shift).all(Cell::is_words)).count();
    let could_be_label = names::is_label(&headings[0]);
    let is_shown = if column(0).all(Cell::is_words) {
        misfits(1) < misfits(0) || (numeric.is_empty() && !could_be_label)
    } else {
        let starts_low = matches!(&*rows[0].cells[0].text(), "0" | "1");
        are_quoted
            || misfits(1) < misfits(0)
            || (starts_low && counts_up(column(0)) && !could_be_label)
    };
    // Where commas part the fields, only the quotes tell it from a stray comma in every row.
    is_shown && (are_quoted || delimiter != b',')
}
