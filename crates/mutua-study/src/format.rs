//! Numbers, labels and tables as people and other programs read them.

pub mod csv;
pub mod json;
pub mod page;
pub mod rounding;
pub(crate) mod scale;
mod sheet;

pub use self::sheet::{Cells, Sheet};
