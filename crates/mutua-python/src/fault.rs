//! The library's errors as Python's exceptions.

use mutua::Error;
use mutua::densities::RowError;
use mutua_study::table::as_keywords;
use mutua_study::{Failure, Options};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::import_exception!(mutua._errors, NoAnswerError);

pub(crate) type Result<T> = std::result::Result<T, Fault>;

/// An exception to which `?` converts every error. Making one does not need the GIL.
pub(crate) struct Fault(PyErr);

impl Fault {
    pub(crate) fn bad_input(message: impl Into<String>) -> Self {
        Self(PyValueError::new_err(message.into()))
    }

    /// An error whose row is a place in a batch of this `shape`, which the message gives as NumPy would.
    pub(crate) fn in_batch(RowError { row, cause }: RowError, shape: &[usize]) -> Self {
        let Some(mut rest) = row.filter(|_| !shape.is_empty()) else { return cause.into() };
        let mut index = vec![String::new(); shape.len()];
        for (place, &length) in index.iter_mut().zip(shape).rev() {
            *place = (rest % length.max(1)).to_string();
            rest /= length.max(1);
        }
        let index = index.join(", ");
        let index = if shape.len() == 1 { index } else { format!("({index})") };
        Failure::from(cause).at(format_args!("at index {index}")).into()
    }

    /// The same, for a row that is counted from the place `first`.
    pub(crate) fn in_run(error: RowError, first: usize, shape: &[usize]) -> Self {
        Self::in_batch(RowError { row: error.row.map(|row| first + row), ..error }, shape)
    }
}

/// A message of the study, with its options spelt as keywords.
pub(crate) fn respelt(message: &str) -> String {
    as_keywords::<Options>(message)
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        let message = respelt(&failure.to_string());
        match failure {
            Failure::NoAnswer(_) => Self(NoAnswerError::new_err(message)),
            _ => Self::bad_input(message),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Failure::from(error).into()
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::bad_input(error.to_string())
    }
}

impl From<arrow_schema::ArrowError> for Fault {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::bad_input(format!("the frame cannot be read: {error}"))
    }
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        fault.0
    }
}

impl From<numpy::AsSliceError> for Fault {
    fn from(error: numpy::AsSliceError) -> Self {
        Self(error.into())
    }
}
