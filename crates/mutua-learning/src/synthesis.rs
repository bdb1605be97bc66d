//! Evidence synthesis: random effects for rows of any shape, raw data and moderators.

mod measure;
mod shape;

pub use measure::{Measure, RawColumn};
pub use shape::{Row, Shape};
