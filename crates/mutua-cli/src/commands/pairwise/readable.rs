//! The result for a reader.

use std::io::{self, Write};
use std::path::Path;

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};

use super::{Answer, Entries};
use mutua_study::format::rounding::significant;
use mutua_study::table::shortened;

const MAX_ROWS: usize = 30;
const MAX_COLUMNS: usize = 8;
const MAX_NEIGHBOURS: usize = 5;

pub(super) fn table(answer: &Answer<'_>, title: &str, output: &mut dyn Write) -> io::Result<()> {
    let rows = answer.height().min(MAX_ROWS);
    let mut table = Table::new();
    table.load_style(NOTHING);
    let columns = match &answer.entries {
        Entries::All(matrix) => {
            writeln!(output, "{title}, with P down the side and Q across the top\n")?;
            let columns = matrix.columns().min(MAX_COLUMNS);
            let heading = answer.columns[..columns].iter().map(|label| shortened(label, 10));
            add_row(&mut table, "", heading);
            for (row, label) in answer.rows[..rows].iter().enumerate() {
                let entries = matrix.row(row)[..columns].iter();
                add_row(&mut table, label, entries.map(|&value| significant(value, 4)));
            }
            for column in table.column_iter_mut().skip(1) {
                column.set_cell_alignment(CellAlignment::Right);
            }
            columns
        }
        Entries::Rowwise(found) => {
            writeln!(output, "{title}, row by row\n")?;
            table.add_row(["P", "Q", "value"]);
            for (row, &value) in found.values[..rows].iter().enumerate() {
                let [p, q] = answer.labels(row);
                add_row(&mut table, p, [shortened(q, 20), significant(value, 4)].into_iter());
            }
            1
        }
        Entries::Nearest(nearest) => {
            writeln!(output, "{title}: for each P, the nearest Q first\n")?;
            let columns = nearest.count().min(MAX_NEIGHBOURS);
            for (row, label) in answer.rows[..rows].iter().enumerate() {
                let cells = nearest.row(row)[..columns].iter().map(|neighbour| {
                    let name = shortened(&answer.columns[neighbour.column], 16);
                    format!("{name} ({})", significant(neighbour.value, 4))
                });
                add_row(&mut table, label, cells);
            }
            columns
        }
    };
    writeln!(output, "{}\n", table.trim_fmt())?;
    if (rows, columns) != (answer.height(), answer.width()) {
        writeln!(
            output,
            "This is the first {rows} × {columns} of {} × {}; --output or --json gives them all.",
            answer.height(),
            answer.width()
        )?;
    }
    accuracy(answer, output)
}

fn add_row(table: &mut Table, label: &str, cells: impl Iterator<Item = String>) {
    table.add_row([shortened(label, 20)].into_iter().chain(cells));
}

/// Says where the entries have gone.
pub(super) fn receipt(
    answer: &Answer<'_>,
    title: &str,
    path: &Path,
    output: &mut dyn Write,
) -> io::Result<()> {
    let what = if matches!(answer.entries, Entries::Nearest(_)) { "neighbours" } else { "entries" };
    let shape: Vec<String> = answer.shape().iter().map(usize::to_string).collect();
    writeln!(output, "{title}: wrote {} {what} to {}", shape.join(" × "), path.display())?;
    accuracy(answer, output)
}

fn accuracy(answer: &Answer<'_>, output: &mut dyn Write) -> io::Result<()> {
    let accuracy = answer.accuracy();
    writeln!(
        output,
        "Largest relative error: {:.1e} ({}).",
        accuracy.relative_error, accuracy.method
    )
}
