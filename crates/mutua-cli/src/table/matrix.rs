//! A plain matrix of numbers, with or without names for its rows and columns.

use std::io::Read;
use std::path::Path;

use super::blocks::Blocks;
use super::fields::Cursor;
use super::names::quoted;
use super::number::{Fault, Notation, is_text};
use super::opening::Opening;
use super::options::Plain as Options;
use super::source::Source;
use crate::failure::{Failure, Result};
use crate::files;

const MOST_ENTRIES: usize = 25_000_000;

#[derive(Debug)]
pub(crate) struct Matrix {
    /// The names of the rows, or else those of the columns.
    pub(crate) labels: Option<Vec<String>>,
    /// All of one length. An entry may be infinite.
    pub(crate) rows: Vec<Vec<f64>>,
}

pub(crate) fn matrix(path: &Path) -> Result<Matrix> {
    let input = files::open_text(path)?;
    read(input).map_err(|failure| failure.at(files::name(path)))
}

fn read(input: impl Read + Send + 'static) -> Result<Matrix> {
    match Source::new(input, &Options::default())? {
        Source::Delimited(blocks) => from_text(blocks),
        Source::JsonLines(_) => Err(Failure::BadInput("a matrix must be a table, not JSON".into())),
        Source::Array(array) => {
            let (width, mut rows) = (array.width, Vec::new());
            for slab in array {
                rows.extend(slab?.numbers.chunks(width).map(<[f64]>::to_vec));
                check_size(rows.len() * width)?;
            }
            Ok(Matrix { labels: None, rows })
        }
    }
}

fn check_size(entries: usize) -> Result<()> {
    Ok(mutua::Error::check_limit("the number of entries read so far", entries, MOST_ENTRIES)?)
}

fn from_text(mut blocks: Blocks) -> Result<Matrix> {
    let opening = Opening::read(&mut blocks, &|_| false)?;
    let records = &opening.records;
    // `0,1,2` may be the first row. It is a header under a blank corner, or above a square.
    let header = opening.header(&|_| false).filter(|&index| {
        let cells = &records[index].cells;
        !records[index].is_numbering()
            || cells[0].is_empty()
            || records.len() - index - 1 == cells.len()
    });
    let sample = &records[header.map_or(0, |index| index + 1)..];
    let filled = |column: &usize| {
        sample.iter().any(|row| row.cells.get(*column).is_some_and(|cell| !cell.is_empty()))
    };
    let width = sample.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let mut columns: Vec<_> = (0..width).filter(filled).collect();
    let heading = |column: usize| {
        header.map(|index| records[index].cells.get(column).cloned().unwrap_or_default())
    };
    let holds_names = |&column: &usize| {
        heading(column).is_some_and(|name| name.is_empty())
            || sample.iter().all(|row| row.cells.get(column).is_some_and(|cell| is_text(cell)))
    };
    let names = columns.first().copied().filter(holds_names);
    columns.retain(|&column| Some(column) != names);
    let notation =
        Notation::new(None, sample.iter().flat_map(|row| &row.cells).map(String::as_str));
    opening.skip_header(header, &mut blocks);

    let (mut labels, mut rows) = (Vec::new(), Vec::new());
    for block in blocks {
        let block = block?;
        let mut cursor = Cursor::new(&block.text, opening.delimiter, block.line);
        while !cursor.rest().is_empty() {
            let (line, fields) = (cursor.line(), cursor.record()?);
            let Some(last) = fields.iter().rposition(|field| !field.is_empty()) else { continue };
            if columns.last().is_none_or(|&widest| last > widest) {
                return Err(Failure::BadInput(format!(
                    "line {line} is not as long as the rows of numbers above it"
                )));
            }
            let cell = |column: usize| {
                String::from_utf8_lossy(fields.get(column).map_or(&[], |field| field))
            };
            let entry = |&column: &usize| {
                notation.extended(&cell(column)).map(|number| number.value).map_err(|fault| {
                    let cause = if fault == Fault::Missing {
                        "is missing"
                    } else {
                        "is not a number, or not written like the others"
                    };
                    Failure::BadInput(format!(
                        "line {line}, column {}: {} {cause}",
                        column + 1,
                        quoted(&cell(column))
                    ))
                })
            };
            rows.push(columns.iter().map(entry).collect::<Result<_>>()?);
            labels.extend(names.map(|column| cell(column).into_owned()));
            check_size(rows.len() * columns.len())?;
        }
    }
    let labels =
        if names.is_some() { Some(labels) } else { columns.into_iter().map(heading).collect() };
    Ok(Matrix { labels, rows })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_decimal_commas_are_told_from_entries() {
        let plain = ["0,2\n1.5,0\n", "0;2\n1,5;0\n", "0,1\n0,2\n1.5,0\n", ",0,1\n0,0,2\n1,1.5,0\n"];
        let named = ["a,b\n0,2\n1.5,0\n", "a,0,2\nb,1.5,0\n", "KL,a,b\na,0,2\nb,1.5,0\n"];
        for text in plain.into_iter().chain(named) {
            let matrix = read(text.as_bytes()).unwrap();
            assert_eq!(matrix.rows, [[0.0, 2.0], [1.5, 0.0]], "{text}");
            assert_eq!(matrix.labels == Some(vec!["a".into(), "b".into()]), named.contains(&text));
        }
        assert_eq!(read(&b"0,1\n2,0\n"[..]).unwrap().rows, [[0.0, 1.0], [2.0, 0.0]]);
        assert_eq!(read(&b"0,3\n2,0\n"[..]).unwrap().rows, [[0.0, 3.0], [2.0, 0.0]]);
    }
}
