//! A geometry, for reading.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};

use super::Report;
use mutua_study::format::rounding;

/// The most coordinates for which the metric is shown, and for which the symbols are.
const MAX_FOR_METRIC: usize = 8;
const MAX_FOR_SYMBOLS: usize = 5;

pub(super) fn describe(report: &Report, output: &mut dyn Write) -> io::Result<()> {
    let Report { coordinates: names, alpha, method, .. } = report;
    if let Some(curvature) = report.scalar_curvature {
        writeln!(output, "Scalar curvature at α = {alpha}: {} ({method})", shown(curvature))?;
    } else if let Some(reason) = &report.reason {
        writeln!(output, "No scalar curvature: {reason}")?;
    }
    if names.len() <= MAX_FOR_METRIC {
        let rows = names.iter().cloned().zip(report.metric.iter().cloned());
        writeln!(output, "\n{}", table("Fisher metric", names, rows))?;
    }
    if names.len() <= MAX_FOR_SYMBOLS {
        writeln!(output, "\n{}", symbols(report))?;
        writeln!(output, "\nThe others are zero, or follow by exchanging i and j.")
    } else {
        writeln!(output, "\nThere are {} coordinates; --json prints every component.", names.len())
    }
}

/// The components of the connection and of the cubic tensor, where either is not zero.
fn symbols(Report { coordinates: names, alpha, christoffel, cubic, .. }: &Report) -> String {
    let size = names.len();
    let indices =
        (0..size).flat_map(|i| (i..size).flat_map(move |j| (0..size).map(move |k| (i, j, k))));
    let row = |(i, j, k): (usize, usize, usize)| {
        let name = format!("{}, {}; {}", names[i], names[j], names[k]);
        (name, vec![christoffel[i][j][k], cubic[i][j][k]])
    };
    let rows = indices.map(row).filter(|(_, values)| values.iter().any(|&value| value != 0.0));
    table("i, j; k", &[format!("Christoffel symbol (α = {alpha})"), "cubic tensor".into()], rows)
}

fn shown(value: f64) -> String {
    rounding::significant(value, 6)
}

fn table(
    corner: &str,
    columns: &[String],
    rows: impl Iterator<Item = (String, Vec<f64>)>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(std::iter::once(corner).chain(columns.iter().map(String::as_str)));
    table.add_rows(
        rows.map(|(name, values)| std::iter::once(name).chain(values.into_iter().map(shown))),
    );
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
