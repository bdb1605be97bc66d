//! A sheet of an Excel workbook, with each cell's type.

mod markup;

use std::collections::HashSet;
use std::io::{Cursor, Read};

use calamine::{DataRef, Reader as _, SheetType, SheetVisible, Style, Xlsx};
use mutua_study::table::{
    Cell, Header, HiddenRows, Options, Origin, Reader, Rows, listed, names, quoted,
};

use self::markup::Markup;
use super::opening::{Opening, Record, text_cell};
use super::refuse;
use crate::failure::{Failure, Result};

/// A workbook is held in memory, and a small archive can unpack to a vast one.
const MAX_BYTES: usize = 1 << 30;
/// Rows in a block: enough to be worth a thread's while.
const BLOCK_ROWS: usize = 4096;
const UNCALCULATED: &str = "holds a formula that was never calculated; open the workbook in a spreadsheet, recalculate it and save it";

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) struct Sheet {
    name: String,
    pub(super) records: Vec<Record>,
    /// The lines of the rows that hold something and were left out.
    hidden: Vec<u64>,
}

fn unreadable(cause: impl std::fmt::Display) -> Failure {
    Failure::BadInput(format!("this is not a readable .xlsx workbook ({cause})"))
}

pub(super) fn read(input: impl Read, origin: &Origin, reader: &mut Reader) -> Result<()> {
    let Sheet { records, hidden, .. } = sheet(input, reader.options)?;
    if !hidden.is_empty() {
        reader.note(
            origin,
            format!("skipped the hidden rows {}", listed(hidden.iter().map(u64::to_string))),
        );
    }
    let mut sample = records[..records.len().min(Header::SAMPLE_ROWS)].to_vec();
    // A column may have cells and no heading.
    let width = records.iter().map(|record| record.cells.len()).max().unwrap_or(0);
    sample.iter_mut().for_each(|record| record.cells.resize(width, Cell::Missing));
    let opening =
        Opening { delimiter: None, is_whole: sample.len() == records.len(), records: sample };
    let (header, top) = opening.into_header(origin, reader)?;
    let below = &records[records.partition_point(|record| record.line <= top.line)..];
    reader.table(header, origin, below.chunks(BLOCK_ROWS).map(Ok), |block, rows: &mut Rows| {
        for record in *block {
            if record.is_comment {
                rows.comment(record.line);
                continue;
            }
            (0..width).for_each(|column| {
                rows.cell(column, record.cells.get(column).unwrap_or(&Cell::Missing))
            });
            rows.end(record.line)?;
        }
        Ok(())
    })
}

/// The sheet that `--sheet` names, or else the only visible one that holds a table.
pub(super) fn sheet(input: impl Read, options: &Options) -> Result<Sheet> {
    let mut bytes = Vec::new();
    input.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    let mut markup = Markup::new(&bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(&bytes[..])).map_err(unreadable)?;
    let (all, wanted, mut sheets) =
        (workbook.sheets_metadata().to_vec(), options.sheet.as_deref(), Vec::new());
    for sheet in all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let is_named = |wanted: &str| wanted.to_lowercase() == sheet.name.to_lowercase();
        if wanted.map_or(sheet.visible == SheetVisible::Visible, is_named) {
            let records = records(&mut workbook, &sheet.name, markup.awaits_calculation)?;
            sheets.push(Sheet { name: sheet.name.clone(), records, hidden: Vec::new() });
        }
    }
    if let (Some(wanted), true) = (wanted, sheets.is_empty()) {
        let names = listed(all.iter().map(|sheet| &sheet.name));
        return refuse(format!("no sheet is called {}; it has {names}", quoted(wanted)));
    }
    let any_has_table = sheets.iter().any(Sheet::has_table);
    sheets.retain(|sheet| !sheet.records.is_empty() && sheet.has_table() == any_has_table);
    if sheets.len() > 1 {
        let names = listed(sheets.iter().map(|sheet| &sheet.name));
        return refuse(format!("the sheets {names} hold data; choose with --sheet"));
    }
    let Some(mut sheet) = sheets.pop() else { return refuse("it is empty") };
    if options.hidden_rows != Some(HiddenRows::Keep) {
        let hidden = markup.hidden_rows(&sheet.name)?;
        sheet.hidden = sheet
            .records
            .extract_if(.., |row| hidden.contains(&row.line))
            .map(|row| row.line)
            .collect();
    }
    if options.hidden_rows.is_none() && !sheet.hidden.is_empty() {
        return refuse(format!(
            "the rows {} are hidden or filtered out; give --hidden-rows skip to leave them out, or --hidden-rows keep to read them",
            listed(sheet.hidden.iter().map(u64::to_string))
        ));
    }
    Ok(sheet)
}

impl Sheet {
    /// Whether it has numbers, even as text, or a header that names two known columns.
    fn has_table(&self) -> bool {
        let known = |row: &Record| {
            row.cells.iter().filter(|cell| names::is_known(&names::key(&cell.text()))).count()
        };
        self.records.iter().any(|row| row.cells.iter().any(Cell::is_number))
            || self.records.iter().take(Header::SAMPLE_ROWS).any(|row| known(row) > 1)
    }
}

fn records(workbook: &mut Workbook, name: &str, awaits_calculation: bool) -> Result<Vec<Record>> {
    let uncalculated = uncalculated(workbook, name, awaits_calculation)?;
    let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let are_percentages: Vec<_> = cells.styles().iter().map(is_percentage).collect();
    let (mut records, mut last, mut size) = (Vec::<Record>::new(), None, 0);
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(unreadable)? {
        let (row, column) = cell.get_position();
        let typed = match typed(cell.get_value()) {
            _ if uncalculated.contains(&(row, column)) => Cell::Unknown(UNCALCULATED),
            Cell::Missing => continue,
            Cell::Number(number) if are_percentages.get(style) == Some(&true) => {
                Cell::Percent(number)
            }
            typed => typed,
        };
        let line = u64::from(row) + 1;
        if records.last().is_none_or(|record| record.line != line) {
            let is_comment = column == 0 && typed.text().starts_with("# ");
            records.push(Record { line, is_comment, ..Record::default() });
        }
        let own = &mut records.last_mut().expect("the row was just added").cells;
        size += (column as usize + 1).saturating_sub(own.len()) * size_of::<Cell>();
        size += if let Cell::Text(text) = &typed { text.len() } else { 0 };
        if last.replace((row, column)) >= last || size > MAX_BYTES {
            return refuse(format!(
                "the sheet {} is damaged, or larger than the limit of 1 GiB",
                quoted(name)
            ));
        }
        own.resize(column as usize, Cell::Missing);
        own.push(typed);
    }
    Ok(records)
}

/// The cells whose formulas have no result. Programs that write formulas store nothing, or else
/// store 0 and ask for a calculation when the workbook is opened.
fn uncalculated(
    workbook: &mut Workbook,
    name: &str,
    awaits_calculation: bool,
) -> Result<HashSet<(u32, u32)>> {
    let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let (mut empty, mut zeros, mut calculated_columns) =
        (HashSet::new(), Vec::new(), HashSet::new());
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)? {
        match cell.value {
            _ if cell.formula.is_none() => {}
            DataRef::Empty => drop(empty.insert(cell.pos)),
            DataRef::Float(0.0) | DataRef::Int(0) if awaits_calculation => zeros.push(cell.pos),
            _ => drop(calculated_columns.insert(cell.pos.1)),
        }
    }
    empty.extend(zeros.into_iter().filter(|(_, column)| !calculated_columns.contains(column)));
    Ok(empty)
}

/// A `%` in quotes or after a backslash is only printed, and does not scale the number.
fn is_percentage(style: &Style) -> bool {
    let code = style.number_format.as_ref().map(|format| format.format_code.replace("\\%", ""));
    code.is_some_and(|code| code.split('"').step_by(2).any(|unquoted| unquoted.contains('%')))
}

fn typed(cell: &DataRef) -> Cell {
    match cell {
        DataRef::Empty => Cell::Missing,
        DataRef::Int(number) => Cell::Number(*number as f64),
        DataRef::Float(number) => Cell::Number(*number),
        DataRef::Bool(truth) => Cell::Text(truth.to_string()),
        DataRef::Error(error) => Cell::Text(error.to_string()),
        DataRef::SharedString(text) => text_cell(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text_cell(text)
        }
        // As text, so that a number which Excel has turned into a date is refused.
        DataRef::DateTime(date) => {
            let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
            let text =
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}");
            Cell::Text(text.trim_end_matches(".000").trim_end_matches(" 00:00:00").into())
        }
    }
}
