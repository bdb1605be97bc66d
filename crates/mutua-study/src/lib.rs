#![doc = include_str!("../README.md")]

mod dictionary;
mod failure;
pub mod format;
mod gather;
mod group;
mod kept;
mod kind;
mod options;
#[cfg(feature = "plots")]
pub mod plot;
mod pooled;
mod report;
mod saved;
mod study;
pub mod table;
mod timer;

pub use self::failure::{Failure, Result};
pub use self::format::{Cells, Sheet};
pub use self::options::{FigureKind, Method, Model, Options, Weights};
pub use self::report::Report;
pub use self::study::{Needs, Study};
pub use self::table::Columns;
