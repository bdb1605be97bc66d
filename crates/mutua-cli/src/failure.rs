//! The exit code of each way in which a run can fail.

use std::io::{self, Write};

pub(crate) use mutua_study::{Failure, Result};

/// Says what went wrong on standard error, and gives the exit code.
pub(crate) fn report(failure: &Failure) -> u8 {
    let code = match failure {
        Failure::ClosedPipe => return 0,
        Failure::NoAnswer(_) => 1,
        Failure::BadInput(_) => 2,
    };
    // If standard error is closed too, the exit code is all that is left to say it with.
    let _ = writeln!(io::stderr(), "error: {failure}");
    code
}
