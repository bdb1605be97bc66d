//! Any table that an analyst holds, as rows of distributions.
//!
//! A [`Source`] is cut into blocks. Its [`Header`] settles a [`Layout`], and by that each block
//! becomes a [`Batch`], in parallel. Nothing ambiguous is guessed: the refusal names an option.

mod array;
mod blocks;
mod delimited;
mod distributions;
mod fields;
mod json_lines;
mod matrix;
mod opening;
mod options;
mod source;
mod workbook;

use std::io::Read;
use std::path::Path;

pub(crate) use mutua_study::table::{
    Batch, Data, Meaning, Reading, Request, Texts, Unit, Weights, listed, quoted,
};
use mutua_study::table::{batch, form, header, layout, names, number, votes};

use self::delimited::Delimited;
pub(crate) use self::distributions::distributions;
use self::form::Form;
use self::json_lines::JsonLines;
use self::layout::Layout;
pub(crate) use self::matrix::{Matrix, matrix};
use self::opening::Opening;
pub(crate) use self::options::{Options, positive};
use self::source::Source;
use crate::failure::{Failure, Result};
use crate::{files, progress};

/// Reads the table at `path`. `work` runs on batches that are not empty, in parallel, and `take`
/// gets its results in the table's order.
pub(crate) fn read<T: Send>(
    path: &Path,
    options: &Options,
    request: &Request,
    work: impl Fn(Batch) -> Result<T> + Sync,
    take: impl FnMut(T) -> Result<()>,
) -> Result<Reading> {
    let options = &options.plain();
    let size = path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
    let bar = progress::bar(size);
    let input = bar.wrap_read(files::open_text(path)?);
    let reading = read_from(input, options, request, work, take);
    bar.finish_and_clear();
    reading.map_err(|failure| failure.at(files::name(path)))
}

fn read_from<T: Send>(
    input: impl Read + Send + 'static,
    options: &options::Plain,
    request: &Request,
    work: impl Fn(Batch) -> Result<T> + Sync,
    take: impl FnMut(T) -> Result<()>,
) -> Result<Reading> {
    let mut reading = Reading::new(options, request);
    match Source::new(input, options)? {
        Source::JsonLines(mut blocks) => {
            let lines = JsonLines::new(&mut blocks, options, request)?;
            reading.notes.extend(lines.ignored.clone());
            reading.follow(blocks, |block| lines.batch(&block), work, take)?;
        }
        Source::Array(array) => {
            let layout = array.layout(options, request)?;
            reading.describe(&layout);
            reading.follow(array, |slab| slab.batch(&layout, options), work, take)?;
        }
        Source::Delimited(mut blocks) => {
            let (layout, delimiter) = open(&mut blocks, options, request, &mut reading)?;
            reading.describe(&layout);
            let rows = Delimited {
                layout: &layout,
                delimiter,
                options,
                keeps_labels: request.keeps_labels,
            };
            if let Form::Votes { .. } = layout.form {
                let mut batches = Vec::new();
                mutua_study::table::reading::in_order(
                    blocks,
                    |block| rows.batch(&block),
                    |batch| {
                        batches.push(batch);
                        Ok(())
                    },
                )?;
                reading.meaning.classes = votes::count(&mut batches, options)?;
                reading.follow(batches.into_iter().map(Ok), Ok, work, take)?;
            } else {
                reading.follow(blocks, |block| rows.batch(&block), work, take)?;
            }
        }
    }
    reading.finish(request)
}

/// The layout and the delimiter of a delimited text. `blocks` is left at its first row.
fn open(
    blocks: &mut blocks::Blocks,
    options: &options::Plain,
    request: &Request,
    reading: &mut Reading,
) -> Result<(Layout, u8)> {
    let given = options
        .column
        .iter()
        .map(|(_, column)| column)
        .chain(&options.classes)
        .chain(&options.ignore);
    let given: Vec<_> = given.map(String::as_str).chain(request.by).map(names::key).collect();
    let is_known = |key: &str| names::is_known(key) || given.iter().any(|given| given == key);
    let opening = Opening::read(blocks, &is_known)?;
    let Some(index) = opening.header(&is_known) else {
        let line = opening.records[0].line;
        return Err(Failure::BadInput(format!(
            "line {line} holds numbers, but a header that names the columns must come first"
        )));
    };
    if opening.is_whole && opening.records.len() == index + 1 {
        return Err(Failure::BadInput("it has a header, but no rows of data".into()));
    }
    if index > 0 {
        reading.notes.push(format!(
            "skipped what is above the header on line {}",
            opening.records[index].line
        ));
    }
    opening.skip_header(Some(index), blocks);
    let delimiter = opening.delimiter;
    Ok((Layout::new(opening.into_header(index), options, request)?, delimiter))
}
