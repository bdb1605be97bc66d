//! Judging an answer against an independent one.

use mutua_core::{Error, Estimate, Method, Result};

pub(crate) struct Outcome {
    /// The row of the report that it counts in.
    pub(crate) kind: &'static str,
    pub(crate) verdict: Verdict,
}

pub(crate) enum Verdict {
    Right,
    Unchecked,
    Refused(String),
    Wrong(String),
}

/// The independent answer. It is infinite if it is beyond `f64`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reference {
    pub(crate) value: f64,
    pub(crate) error: f64,
}

impl From<Estimate> for Reference {
    fn from(Estimate { value, error, .. }: Estimate) -> Self {
        Self { value, error }
    }
}

/// An answer is right if the two errors together cover its distance from the `reference`.
pub(crate) fn judge(
    found: &Result<Estimate>,
    reference: Option<Reference>,
    describe: impl Fn() -> String,
) -> Verdict {
    let wrong = || Verdict::Wrong(format!("{} gives {found:?}, not {reference:?}", describe()));
    match (found, reference) {
        (Ok(found), _) if found.value.is_nan() || found.error.is_nan() => wrong(),
        (Err(Error::Overflow(_)), Some(right)) if right.value.abs() > 1e300 => Verdict::Right,
        (Err(error), _) => Verdict::Refused(format!("{}: {error}", describe())),
        (Ok(_), None) => Verdict::Unchecked,
        (Ok(found), Some(right)) => {
            // A sampled error is four standard errors, which a million cases would exceed by chance.
            let reach = if found.method >= Method::QuasiMonteCarlo { 2.0 } else { 1.0 };
            let slack = reach * found.error + right.error + 2.0 * f64::EPSILON * right.value.abs();
            let gap = (found.value - right.value).abs();
            let agrees = found.value == right.value || gap <= slack && gap.is_finite();
            if agrees { Verdict::Right } else { wrong() }
        }
    }
}
