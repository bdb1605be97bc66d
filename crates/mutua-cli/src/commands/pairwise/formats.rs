//! The result as JSON, CSV and NumPy's `.npy`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use mutua::parallel::map_indices;
use npyz::WriterBuilder;
use serde::Serialize;
use serde_json::json;

use super::{Answer, Entries};
use mutua_study::format::csv::CsvWriter;
use mutua_study::format::json::Number;

pub(super) type Format = fn(&Answer<'_>, &mut dyn Write) -> io::Result<()>;

/// Formats runs of rows on all threads, since that takes far longer than computing them.
fn in_parallel(
    answer: &Answer<'_>,
    output: &mut dyn Write,
    format: impl Fn(&[usize], &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let (rows, run): (Vec<usize>, _) =
        ((0..answer.height()).collect(), (16_384 / answer.width().max(1)).max(1));
    for batch in rows.chunks(run).collect::<Vec<_>>().chunks(8 * rayon::current_num_threads()) {
        let of_run = |run: usize| {
            let mut text = Vec::new();
            format(batch[run], &mut text).map(|()| text)
        };
        map_indices(batch.len(), of_run)
            .into_iter()
            .try_for_each(|text| output.write_all(&text?))?;
    }
    Ok(())
}

/// What `--json` prints when the entries have gone to a file.
pub(super) fn receipt(answer: &Answer<'_>, path: &Path) -> impl Serialize {
    let accuracy = answer.accuracy();
    json!({
        "output": path.to_string_lossy(),
        "shape": answer.shape(),
        "relative_error": Number(accuracy.relative_error),
        "method": accuracy.method,
    })
}

pub(super) fn json(answer: &Answer<'_>, output: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct NeighbourJson<'a> {
        index: usize,
        label: &'a str,
        value: Number,
    }

    let accuracy = answer.accuracy();
    let (rows, columns, error, method) = (
        json!(answer.rows),
        json!(answer.columns),
        json!(Number(accuracy.relative_error)),
        json!(accuracy.method),
    );
    let key = if matches!(answer.entries, Entries::Nearest(_)) { "nearest" } else { "values" };
    write!(
        output,
        r#"{{"rows":{rows},"columns":{columns},"relative_error":{error},"method":{method},"{key}":["#
    )?;
    in_parallel(answer, output, |rows, text| {
        for &row in rows {
            text.extend((row > 0).then_some(b','));
            match &answer.entries {
                Entries::All(matrix) => serde_json::to_writer(
                    &mut *text,
                    &matrix.row(row).iter().copied().map(Number).collect::<Vec<_>>(),
                )?,
                Entries::Rowwise(found) => {
                    serde_json::to_writer(&mut *text, &Number(found.values[row]))?
                }
                Entries::Nearest(nearest) => {
                    let neighbours = nearest.row(row).iter().map(|it| NeighbourJson {
                        index: it.column,
                        label: &answer.columns[it.column],
                        value: Number(it.value),
                    });
                    serde_json::to_writer(&mut *text, &neighbours.collect::<Vec<_>>())?;
                }
            }
        }
        Ok(())
    })?;
    write!(output, "]")?;
    if let Entries::Rowwise(found) = &answer.entries {
        write!(output, r#","errors":"#)?;
        output.write_all(&serde_json::to_vec(&found.errors)?)?;
    }
    writeln!(output, "}}")
}

/// A matrix has the labels in its first row and column; neighbours and pairs take one line each.
pub(super) fn csv(answer: &Answer<'_>, output: &mut dyn Write) -> io::Result<()> {
    CsvWriter::write(output, |csv| match answer.entries {
        Entries::All(_) => {
            csv.header(["label"].into_iter().chain(answer.columns.iter().map(String::as_str)))
        }
        Entries::Nearest(_) => csv.header(["label", "rank", "neighbour", "value"]),
        Entries::Rowwise(_) => csv.header(["label", "other", "value", "error"]),
    })?;
    let write_row = |csv: &mut CsvWriter<'_>, row: usize| match &answer.entries {
        Entries::All(matrix) => {
            csv.text(&answer.rows[row])?;
            matrix.row(row).iter().try_for_each(|&value| csv.number(value))?;
            csv.end_row()
        }
        Entries::Rowwise(found) => {
            answer.labels(row).iter().try_for_each(|label| csv.text(label))?;
            csv.number(found.values[row])?;
            csv.number(found.errors[row])?;
            csv.end_row()
        }
        Entries::Nearest(nearest) => {
            (1_u32..).zip(nearest.row(row)).try_for_each(|(rank, neighbour)| {
                csv.text(&answer.rows[row])?;
                csv.number(f64::from(rank))?;
                csv.text(&answer.columns[neighbour.column])?;
                csv.number(neighbour.value)?;
                csv.end_row()
            })
        }
    };
    in_parallel(answer, output, |rows, text| {
        CsvWriter::write(text, |csv| rows.iter().try_for_each(|&row| write_row(csv, row)))
    })
}

/// Entries are an array of floats; neighbours are an array of records with an `index` and a `value`.
pub(super) fn npy(answer: &Answer<'_>, output: &mut dyn Write) -> io::Result<()> {
    fn write<T: npyz::AutoSerialize>(
        shape: &[u64],
        items: impl Iterator<Item = T>,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        // A buffer of a known type lets each number's write be inlined.
        let output = BufWriter::with_capacity(1 << 18, output);
        let mut writer =
            npyz::WriteOptions::new().default_dtype().shape(shape).writer(output).begin_nd()?;
        writer.extend(items)?;
        writer.finish()
    }

    let shape: Vec<u64> = answer.shape().into_iter().map(|axis| axis as u64).collect();
    match &answer.entries {
        Entries::All(matrix) => write(&shape, matrix.entries().iter().copied(), output),
        Entries::Rowwise(found) => write(&shape, found.values.iter().copied(), output),
        Entries::Nearest(nearest) => {
            let neighbours = (0..nearest.rows()).flat_map(|row| nearest.row(row));
            write(
                &shape,
                neighbours.map(|it| Record { index: it.column as i64, value: it.value }),
                output,
            )
        }
    }
}

#[derive(npyz::Serialize, npyz::AutoSerialize)]
struct Record {
    index: i64,
    value: f64,
}
