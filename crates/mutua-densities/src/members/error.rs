//! An error that knows its row.

use std::fmt;

use mutua_core::Error;

/// Why many members could not be made or used, and the first row at fault, if one is.
#[derive(Debug, Clone, PartialEq)]
pub struct RowError {
    /// The row, counted from 0. The message counts it from 1.
    pub row: Option<usize>,
    /// What is wrong.
    pub cause: Error,
}

impl RowError {
    /// An error in this `row`.
    pub fn at(row: usize, cause: Error) -> Self {
        Self { row: Some(row), cause }
    }

    /// The same, with the row in the message.
    // A `From` would keep `?` from inferring the error of closures in existing programs.
    pub fn into_error(self) -> Error {
        match self.row {
            None => self.cause,
            Some(_) if self.cause.is_bad_input() => Error::InvalidInput(self.to_string()),
            Some(_) => Error::Undefined(self.to_string()),
        }
    }
}

impl From<Error> for RowError {
    fn from(cause: Error) -> Self {
        Self { row: None, cause }
    }
}

impl fmt::Display for RowError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.row.map_or(Ok(()), |row| write!(formatter, "row {}: ", row + 1))?;
        self.cause.fmt(formatter)
    }
}

impl std::error::Error for RowError {}

pub(super) fn invalid(message: String) -> RowError {
    Error::InvalidInput(message).into()
}
