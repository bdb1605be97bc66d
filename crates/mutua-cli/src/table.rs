//! Files as tables: delimited text, workbooks, arrays and JSON Lines.
//!
//! This module turns bytes into cells. What the cells mean is for [`mutua_study::table`] to say.

mod array;
mod blocks;
mod collection;
mod delimited;
mod fields;
mod json_lines;
mod matrix;
mod opening;
mod options;
mod workbook;

use std::io::Read;
use std::path::{Path, PathBuf};

pub(crate) use mutua_study::table::Weights;
use mutua_study::table::{Origin, Reader, Source};

use self::blocks::Blocks;

pub(crate) use self::collection::{Collection, collection, save};
pub(crate) use self::matrix::{Matrix, matrix};
pub(crate) use self::options::{Options, choice};
use crate::failure::{Failure, Result};
use crate::{files, progress};

/// Files that are read as one table.
pub(crate) struct Files<'a>(&'a [PathBuf]);

impl<'a> Files<'a> {
    pub(crate) fn new(paths: &'a [PathBuf]) -> Self {
        Self(paths)
    }
}

impl Source for Files<'_> {
    fn read(&self, reader: &mut Reader) -> Result<()> {
        let size = |path: &PathBuf| Some(path.metadata().ok().filter(|file| file.is_file())?.len());
        let bar = progress::bar(self.0.iter().map(size).sum());
        let stems: Vec<_> = self.0.iter().map(|path| stem(path)).collect();
        let are_distinct =
            stems.iter().collect::<std::collections::HashSet<_>>().len() == stems.len();
        let outcome = self.0.iter().zip(stems).enumerate().try_for_each(|(index, (path, stem))| {
            let name = files::name(path);
            let label = (self.0.len() > 1).then(|| if are_distinct { stem } else { name.clone() });
            let origin = Origin { name, label, counts_from_zero: false };
            if self.0[..index].contains(path) {
                reader.note(&origin, "it is given again, so its rows count again".into());
            }
            let input = bar.wrap_read(files::open(path)?);
            read(input, &origin, reader).map_err(|failure| failure.at(&origin.name))
        });
        bar.finish_and_clear();
        outcome
    }
}

/// A file's name without its folder, its extension and `.gz`.
fn stem(path: &Path) -> String {
    let unpacked =
        if files::extension(path) == "gz" { path.with_extension("") } else { path.into() };
    unpacked.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn read(input: impl Read + Send + 'static, origin: &Origin, reader: &mut Reader) -> Result<()> {
    let (format, blocks) = Format::of(input)?;
    if format != Format::Workbook
        && (reader.options.sheet.is_some() || reader.options.hidden_rows.is_some())
    {
        return refuse("--sheet and --hidden-rows are for .xlsx workbooks, and this is not one");
    }
    match format {
        Format::Delimited => delimited::read(blocks, origin, reader),
        Format::JsonLines => json_lines::read(blocks, origin, reader),
        Format::Array => array::read(blocks.into_reader(), origin, reader),
        Format::Workbook => workbook::read(blocks.into_reader(), origin, reader),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Format {
    Delimited,
    JsonLines,
    Array,
    Workbook,
}

impl Format {
    /// The first bytes tell the format, so standard input can have any.
    fn of(input: impl Read + Send + 'static) -> Result<(Self, Blocks)> {
        let mut blocks = Blocks::new(files::decoded(input)?);
        blocks.read_ahead()?;
        let start = blocks.ahead();
        let format = match start.trim_ascii_start() {
            [b'P', b'K', 3, 4, ..] => Self::Workbook,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Array,
            _ if start.iter().take(16).any(|&byte| byte == 0) => {
                return refuse(
                    "it is not UTF-8 text, UTF-16 with a byte-order mark, gzip, .xlsx or .npy; unpack it, or save it as one of those",
                );
            }
            _ if json_lines::opens_with_object(start) => Self::JsonLines,
            [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'{' | b'[', ..]) => {
                return refuse(
                    "it is a JSON array; write one distribution on each line, as `jq -c '.[]'` does",
                );
            }
            _ => Self::Delimited,
        };
        Ok((format, blocks))
    }
}

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Failure::BadInput(cause.into()))
}
