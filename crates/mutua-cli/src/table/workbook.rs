//! A sheet of an Excel workbook, as tab-separated text with one line for each of its rows.

use std::io::{Cursor, Read, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::names::listed;
use crate::failure::{Failure, Result};

/// A sheet is held in memory, and a small archive can unpack to a vast one.
const LARGEST_SHEET: usize = 1 << 30;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

struct Sheet {
    name: String,
    text: Vec<u8>,
    has_numbers: bool,
}

fn unreadable(error: XlsxError) -> Failure {
    Failure::BadInput(format!("this is not a readable .xlsx workbook ({error})"))
}

/// The sheet called `wanted`, or else the only one that holds a table.
pub(super) fn sheet_as_text(input: impl Read, wanted: Option<&str>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(LARGEST_SHEET as u64).read_to_end(&mut bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let all = workbook.sheets_metadata().to_vec();
    let mut sheets = Vec::new();
    for sheet in all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let is_named = |wanted: &str| wanted.to_lowercase() == sheet.name.to_lowercase();
        if wanted.map_or(sheet.visible == SheetVisible::Visible, is_named) {
            sheets.push(read(&mut workbook, &sheet.name)?);
        }
    }
    if let (Some(wanted), true) = (wanted, sheets.is_empty()) {
        let names = listed(all.iter().map(|sheet| &sheet.name));
        return Err(Failure::BadInput(format!("no sheet is called `{wanted}`; it has {names}")));
    }
    let any_has_numbers = sheets.iter().any(|sheet| sheet.has_numbers);
    sheets.retain(|sheet| !sheet.text.is_empty() && sheet.has_numbers == any_has_numbers);
    if sheets.len() > 1 {
        let names = listed(sheets.iter().map(|sheet| &sheet.name));
        return Err(Failure::BadInput(format!(
            "the sheets {names} hold data; choose with --sheet"
        )));
    }
    Ok(sheets.pop().map(|sheet| sheet.text).unwrap_or_default())
}

fn read(workbook: &mut Workbook, name: &str) -> Result<Sheet> {
    let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let mut sheet = Sheet { name: name.into(), text: Vec::new(), has_numbers: false };
    let mut last = None;
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        let (row, column) = cell.get_position();
        let (last_row, last_column) = last.unwrap_or((0, 0));
        let lines = row.saturating_sub(last_row) as usize;
        let tabs = column.saturating_sub(if lines == 0 { last_column } else { 0 }) as usize;
        if last.replace((row, column)) >= last || sheet.text.len() + lines + tabs > LARGEST_SHEET {
            return Err(Failure::BadInput(format!(
                "the sheet `{name}` is damaged, or larger than the limit of 1 GiB"
            )));
        }
        sheet
            .text
            .extend(std::iter::repeat_n(b'\n', lines).chain(std::iter::repeat_n(b'\t', tabs)));
        sheet.push(cell.get_value())?;
    }
    Ok(sheet)
}

impl Sheet {
    fn push(&mut self, cell: &DataRef) -> std::io::Result<()> {
        self.has_numbers |= matches!(cell, DataRef::Int(_) | DataRef::Float(_));
        let quoted = |text: &str| text.replace('"', "\"\"").replace(['\r', '\n'], " ");
        match cell {
            DataRef::Int(number) => write!(self.text, "{number}"),
            DataRef::Float(number) => write!(self.text, "{number}"),
            DataRef::Bool(truth) => write!(self.text, "{truth}"),
            DataRef::Error(error) => write!(self.text, "{error}"),
            DataRef::SharedString(text) => write!(self.text, "\"{}\"", quoted(text)),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                write!(self.text, "\"{}\"", quoted(text))
            }
            // As text, so that a number which Excel has turned into a date is refused.
            DataRef::DateTime(date) => {
                let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
                write!(self.text, "{year}-{month:02}-{day:02}")?;
                match (hour, minute, second) {
                    (0, 0, 0) => Ok(()),
                    _ => write!(self.text, " {hour:02}:{minute:02}:{second:02}"),
                }
            }
            DataRef::Empty => Ok(()),
        }
    }
}
