//! A plain matrix of numbers, with or without names for its rows and columns.

use std::io::Read;
use std::path::Path;

use mutua_study::table::{Cell, Notation, Options, quoted};

use super::array::Npy;
use super::fields::Cursor;
use super::opening::{Opening, Record};
use super::{Format, refuse, workbook};
use crate::failure::Result;
use crate::files;

/// 200 MB of numbers, or a square of 5000 rows.
const MAX_ENTRIES: usize = 25_000_000;

#[derive(Debug, Default)]
pub(crate) struct Matrix {
    /// The names of the rows, or else those of the columns.
    pub(crate) labels: Option<Vec<String>>,
    /// All of one length. An entry may be infinite.
    pub(crate) rows: Vec<Vec<f64>>,
}

pub(crate) fn matrix(path: &Path) -> Result<Matrix> {
    read(files::open(path)?).map_err(|failure| failure.at(files::name(path)))
}

fn read(input: impl Read + Send + 'static) -> Result<Matrix> {
    let (format, mut blocks) = Format::of(input)?;
    match format {
        Format::JsonLines => refuse("a matrix must be a table, not JSON"),
        Format::Array => {
            let mut array = Npy::new(blocks.into_reader())?;
            let [height @ (1..), width @ (1..)] = array.shape[..] else {
                return refuse(format!(
                    "a matrix has two axes, but this array has the shape {:?}",
                    array.shape
                ));
            };
            check_size(height.saturating_mul(width))?;
            let (read, mut rows) = (array.load(0..height * width)?, vec![vec![0.0; width]; height]);
            rows.iter_mut().enumerate().for_each(|(index, row)| read(index * width, row));
            Ok(Matrix { labels: None, rows })
        }
        Format::Workbook => {
            let records = workbook::sheet(blocks.into_reader(), &Options::default())?.records;
            let opening = Opening { delimiter: None, records, is_whole: true };
            let (grid, mut matrix) = Grid::new(&opening);
            opening.records[grid.first_row..]
                .iter()
                .try_for_each(|record| grid.push(record, &mut matrix))?;
            Ok(matrix)
        }
        Format::Delimited => {
            let opening = Opening::read(&mut blocks, &|_| false)?;
            let ((grid, mut matrix), delimiter) =
                (Grid::new(&opening), opening.delimiter.unwrap_or(b','));
            blocks.start_records(
                opening.records[..grid.first_row].last().map_or(0, |top| top.end),
                delimiter,
            );
            for block in blocks {
                let block = block?;
                let mut cursor = Cursor::new(&block.text, delimiter, block.line);
                while !cursor.rest().is_empty() {
                    Record::read(&mut cursor)?
                        .map_or(Ok(()), |record| grid.push(&record, &mut matrix))?;
                }
            }
            Ok(matrix)
        }
    }
}

fn check_size(entries: usize) -> Result<()> {
    Ok(mutua::Error::check_limit("the number of entries read so far", entries, MAX_ENTRIES)?)
}

/// Where a matrix stands among records.
struct Grid {
    first_row: usize,
    names: Option<usize>,
    columns: Vec<usize>,
    notation: Notation,
}

impl Grid {
    /// The grid, and its matrix with no rows yet.
    fn new(opening: &Opening) -> (Self, Matrix) {
        let records = &opening.records;
        // `0,1,2` may be the first row. It is a header under a blank corner, or above a square.
        let header = opening.header(&|_| false).filter(|&index| {
            let top = &records[index];
            let is_named = !top.is_numbering()
                || top.cells[0] == Cell::Missing
                || records.len() - index - 1 == top.cells.len();
            is_named && !top.is_comment
        });
        let first_row = header.map_or(0, |index| index + 1);
        let sample = records[first_row..].iter().filter(|row| !row.is_comment);
        let cells = |column: usize| {
            sample.clone().map(move |row| row.cells.get(column).unwrap_or(&Cell::Missing))
        };
        let width = sample.clone().map(|row| row.cells.len()).max().unwrap_or(0);
        let mut columns: Vec<_> =
            (0..width).filter(|&column| cells(column).any(|cell| *cell != Cell::Missing)).collect();
        let heading = |&column: &usize| {
            header.map(|index| {
                records[index].cells.get(column).map_or(String::new(), |cell| cell.text().into())
            })
        };
        let holds_names = |column: &usize| {
            heading(column).is_some_and(|name| name.is_empty())
                || cells(*column).all(Cell::is_words)
        };
        let names = columns.first().copied().filter(holds_names);
        columns.retain(|&column| Some(column) != names);
        let notation = Notation::new(None, &mut sample.clone().flat_map(|row| &row.cells));
        let labels =
            if names.is_some() { Some(Vec::new()) } else { columns.iter().map(heading).collect() };
        (Self { first_row, names, columns, notation }, Matrix { labels, rows: Vec::new() })
    }

    fn push(&self, record: &Record, matrix: &mut Matrix) -> Result<()> {
        let (line, last) =
            (record.line, record.cells.iter().rposition(|cell| *cell != Cell::Missing));
        if record.is_comment {
            return Ok(());
        }
        if last > self.columns.last().copied() {
            return refuse(format!("line {line} is not as long as the rows of numbers above it"));
        }
        let cell = |column: usize| record.cells.get(column).unwrap_or(&Cell::Missing);
        let entry = |&column: &usize| {
            let cell = cell(column);
            self.notation.value(cell).map_or_else(
                || {
                    let cause = match cell {
                        Cell::Unknown(cause) => cause,
                        _ if cell.is_words() || cell.is_number() => {
                            "is not a number, or not written like the others"
                        }
                        _ => "is missing",
                    };
                    refuse(format!(
                        "line {line}, column {}: {} {cause}",
                        column + 1,
                        quoted(&cell.text())
                    ))
                },
                Ok,
            )
        };
        matrix.rows.push(self.columns.iter().map(entry).collect::<Result<_>>()?);
        if let Some((labels, column)) = matrix.labels.as_mut().zip(self.names) {
            labels.push(cell(column).text().into());
        }
        check_size(matrix.rows.len() * self.columns.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_decimal_commas_are_told_from_entries() {
        let plain = [
            "0 2\n1.5 0\n",
            "0,2\n1.5,0\n",
            "0;2\n1,5;0\n",
            "0,1\n0,2\n1.5,0\n",
            ",0,1\n0,0,2\n1,1.5,0\n",
        ];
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
