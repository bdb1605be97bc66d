//! The ways a run ends without its answer.

use std::fmt::Display;
use std::io;

/// The result of anything in a study that can fail.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a study gives no answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Failure {
    /// A valid question with no trustworthy answer.
    #[error("{0}")]
    NoAnswer(String),
    /// Bad input or usage.
    #[error("{0}")]
    BadInput(String),
    /// Whoever read the output has stopped, as `head` does. That is not a fault.
    #[error("the output was closed")]
    ClosedPipe,
}

impl Failure {
    /// The same failure, with the place where it happened in front.
    pub fn at(self, place: impl Display) -> Self {
        match self {
            Self::NoAnswer(cause) => Self::NoAnswer(format!("{place}: {cause}")),
            Self::BadInput(cause) => Self::BadInput(format!("{place}: {cause}")),
            Self::ClosedPipe => self,
        }
    }
}

impl From<mutua_core::Error> for Failure {
    fn from(error: mutua_core::Error) -> Self {
        if error.is_bad_input() {
            Self::BadInput(error.to_string())
        } else {
            Self::NoAnswer(error.to_string())
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::ClosedPipe
        } else {
            Self::BadInput(error.to_string())
        }
    }
}
