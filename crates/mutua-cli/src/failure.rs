//! The ways a run ends without its answer, and their exit codes.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    /// Exit 1: a valid question with no trustworthy answer.
    #[error("{0}")]
    NoAnswer(String),
    /// Exit 2: bad input or usage.
    #[error("{0}")]
    BadInput(String),
    /// Whoever read the output has stopped, as `head` does. That is not a fault.
    #[error("the output was closed")]
    ClosedPipe,
}

impl Failure {
    /// The same failure, with the place where it happened in front.
    pub(crate) fn at(self, place: impl Display) -> Self {
        match self {
            Self::NoAnswer(cause) => Self::NoAnswer(format!("{place}: {cause}")),
            Self::BadInput(cause) => Self::BadInput(format!("{place}: {cause}")),
            Self::ClosedPipe => self,
        }
    }

    pub(crate) fn report(&self) -> ExitCode {
        let code = match self {
            Self::ClosedPipe => return ExitCode::SUCCESS,
            Self::NoAnswer(_) => 1,
            Self::BadInput(_) => 2,
        };
        // If standard error is closed too, the exit code is all that is left to say it with.
        let _ = writeln!(io::stderr(), "error: {self}");
        ExitCode::from(code)
    }
}

impl From<mutua::Error> for Failure {
    fn from(error: mutua::Error) -> Self {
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
