//! What the columns of a table mean.
//!
//! A [`Source`] hands over a [`Header`], which settles the use of each column, and then blocks of
//! cells. In parallel, each block becomes a [`Batch`] of valid rows. Nothing ambiguous is guessed:
//! the refusal names an option.
//!
//! ```
//! use mutua_study::table::{self, Columns, Options, Request};
//!
//! let columns = Columns::new().numbers("TE", &[0.2, 0.5]).numbers("seTE", &[0.1, 0.3]);
//! let batches = table::read_all(&columns, &Options::default(), &Request::default())?.0;
//! assert_eq!(batches[0].members()?.get(1), "normal(0.5, 0.3)".parse()?);
//! # Ok::<(), mutua_study::Failure>(())
//! ```

mod array;
mod batch;
mod cell;
mod columns;
mod form;
mod header;
mod heading;
mod keywords;
mod layout;
pub mod names;
mod options;
mod reading;
mod rows;
mod votes;
mod weights;

use std::any::Any;

pub use self::array::{Array, ReadNumbers};
pub use self::batch::{BadRow, Batch, Data, Moderator, Texts};
pub use self::cell::{Cell, Mark, Notation};
pub use self::columns::Columns;
pub use self::header::{Header, Origin};
pub use self::keywords::as_keywords;
pub use self::layout::Role;
pub use self::names::{listed, quoted, shortened};
pub use self::options::{HiddenRows, Log, Options, SdOf, Unit};
pub use self::reading::{Meaning, Reader, Reading};
pub use self::rows::Rows;
pub use self::weights::WeightProfile;
use crate::failure::{Failure, Result};

/// The cells of one block of a table in memory, whose numbers then fit a core's cache.
const BLOCK_CELLS: usize = 1 << 15;

/// What a caller wants of a table.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    /// The column that names each row's group.
    pub by: Option<&'a str>,
    /// The coordinates of a track that are angles, from 0.
    pub angles: &'a [usize],
    /// What to do with a column of weights.
    pub weights: Weights,
    /// Whether batches hold their rows' labels and raw data.
    pub keeps_labels: bool,
    /// Whether the rows are a collection, to be compared rather than pooled. They may then be of
    /// several families, and each is of the family that its columns write exactly.
    pub mixes_families: bool,
}

/// What to do with a column of weights.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Weights {
    /// Read them, unless they look like a forest plot's.
    #[default]
    Checked,
    /// Read them.
    Trusted,
    /// Count every row once.
    Ignored,
}

/// Where rows come from: files, or [`Columns`] or an [`Array`] in memory.
pub trait Source {
    /// Hands each of its tables to [`Reader::table`].
    ///
    /// # Errors
    /// A table cannot be read, or the reader refuses it.
    fn read(&self, reader: &mut Reader) -> Result<()>;
}

/// Reads `source`. `work` runs on its batches in parallel, and `take` gets the results in order.
///
/// # Errors
/// The table is ambiguous, has no good row, or has a bad one and is not grouped; or a closure fails.
pub fn read<T: Send + 'static>(
    source: &dyn Source,
    options: &Options,
    request: &Request,
    work: impl Fn(Batch) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()> + Send,
) -> Result<Reading> {
    // The results lose their type on the way, so that the reader is compiled only once.
    let work = |batch| Ok(Box::new(work(batch)?) as Box<dyn Any + Send>);
    let mut take = |result: Box<dyn Any + Send>| take(*result.downcast().expect("work made it"));
    Reader::run(source, options, request, &work, &mut take)
}

/// All the batches of `source`.
///
/// # Errors
/// As for [`read`].
pub fn read_all(
    source: &dyn Source,
    options: &Options,
    request: &Request,
) -> Result<(Vec<Batch>, Reading)> {
    let mut batches = Vec::new();
    let keep = |batch| {
        batches.push(batch);
        Ok(())
    };
    let reading = read(source, options, request, Ok, keep)?;
    Ok((batches, reading))
}

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Failure::BadInput(cause.into()))
}
