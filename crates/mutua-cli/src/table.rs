//! Any table that an analyst holds, as rows of distributions.
//!
//! A [`Source`] is cut into blocks. Its [`Header`] settles a [`Layout`], and by that each block
//! becomes a [`Batch`], in parallel. Nothing ambiguous is guessed: the refusal names an option.

mod array;
mod batch;
mod blocks;
mod delimited;
mod fields;
mod form;
mod header;
mod json_lines;
mod layout;
mod matrix;
mod names;
mod number;
mod opening;
mod options;
mod reading;
mod source;
mod votes;
mod weights;
mod workbook;

use std::io::{self, Read, Write};
use std::path::Path;

use mutua::densities::Distribution;

pub(crate) use self::batch::{Batch, Data, Texts};
use self::delimited::Delimited;
use self::form::Form;
use self::header::Header;
use self::json_lines::JsonLines;
use self::layout::Layout;

pub(crate) use self::matrix::{Matrix, matrix};
pub(crate) use self::names::{listed, quoted};
use self::opening::Opening;
pub(crate) use self::options::{Options, Unit, positive};
pub(crate) use self::reading::{Meaning, Reading};
use self::source::Source;
use crate::failure::{Failure, Result};
use crate::{files, progress};

/// What a command wants of a table.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Request<'a> {
    /// The column that names each row's group.
    pub(crate) by: Option<&'a str>,
    /// The coordinates of a track that are angles, from 0.
    pub(crate) angles: &'a [usize],
    pub(crate) weights: Weights,
    pub(crate) keeps_labels: bool,
    pub(crate) mixes_families: bool,
}

/// What to do with a column of weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Weights {
    /// Read them, unless they look like a forest plot's.
    Checked,
    Trusted,
    Ignored,
}

/// Reads the table at `path`. `work` runs on batches that are not empty, in parallel, and `take`
/// gets its results in the table's order.
pub(crate) fn read<T: Send>(
    path: &Path,
    options: &Options,
    request: &Request,
    work: impl Fn(Batch) -> Result<T> + Sync,
    take: impl FnMut(T) -> Result<()>,
) -> Result<Reading> {
    let size = path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
    let bar = progress::bar(size);
    let input = bar.wrap_read(files::open_text(path)?);
    let reading = read_from(input, options, request, work, take);
    bar.finish_and_clear();
    reading.map_err(|failure| failure.at(files::name(path)))
}

fn read_from<T: Send>(
    input: impl Read + Send + 'static,
    options: &Options,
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
                blocks::in_order(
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
    options: &Options,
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
    Ok((Layout::new(Header::new(opening, index), options, request)?, delimiter))
}

/// A table's rows, held whole.
#[derive(Debug, Default)]
pub(crate) struct Distributions {
    /// A row with no label of its own is labelled by its number.
    pub(crate) labels: Vec<String>,
    pub(crate) members: Vec<Distribution>,
}

/// All the rows at `path`. What was skipped or ignored is noted on standard error.
pub(crate) fn distributions(path: &Path, options: &Options) -> Result<Distributions> {
    let request = Request {
        by: None,
        angles: &[],
        weights: Weights::Ignored,
        keeps_labels: true,
        mixes_families: true,
    };
    let members = |batch: Batch| match batch.data {
        Data::Members(members) => Ok((members, batch.labels)),
        data => {
            let members = (0..data.len()).map(|index| Ok(data.member(index)?.into_owned()));
            Ok((members.collect::<Result<_>>()?, batch.labels))
        }
    };
    let (mut all, mut all_labels) = (Vec::new(), Texts::default());
    let reading = read(path, options, &request, members, |(members, labels): (Vec<_>, Texts)| {
        labels.iter().for_each(|label| all_labels.push(label));
        all.extend(members);
        Ok(())
    })?;
    for note in &reading.notes {
        writeln!(io::stderr(), "note: {}: {note}", files::name(path))?;
    }
    let labels = (0..all.len()).map(|index| all_labels.label(index).into()).collect();
    Ok(Distributions { labels, members: all })
}
