//! What the columns of a table mean.

pub mod batch;
pub mod form;
pub mod header;
pub mod layout;
pub mod names;
pub mod number;
pub mod options;
pub mod reading;
pub mod votes;
pub mod weights;

pub use self::batch::{Batch, Data, Texts};
pub use self::names::{listed, quoted, shortened};
pub use self::options::{Options, Unit};
pub use self::reading::{Meaning, Reading};

/// What a command wants of a table.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// The column that names each row's group.
    pub by: Option<&'a str>,
    /// The coordinates of a track that are angles, from 0.
    pub angles: &'a [usize],
    pub weights: Weights,
    pub keeps_labels: bool,
    pub mixes_families: bool,
}

/// What to do with a column of weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Weights {
    /// Read them, unless they look like a forest plot's.
    Checked,
    Trusted,
    Ignored,
}
