//! From named columns and plain options to answers.

mod failure;
pub mod table;

pub use self::failure::{Failure, Result};
