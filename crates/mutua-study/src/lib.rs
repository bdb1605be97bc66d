//! From named columns and plain options to answers.

mod failure;
#[allow(missing_docs, clippy::missing_errors_doc)]
pub mod table;

pub use self::failure::{Failure, Result};
