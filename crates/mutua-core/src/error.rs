//! Every way in which mutua declines to answer.

/// The result of anything in mutua that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no answer: the [input is bad](Error::is_bad_input), or no number can be trusted.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its range.
    #[error("`{name}` must be {requirement}, but is {value:?}")]
    InvalidParameter {
        /// The parameter's name.
        name: String,
        /// What it must be, such as "positive and finite".
        requirement: String,
        /// What it is.
        value: f64,
    },
    /// The input is malformed, or its parts do not fit together.
    #[error("{0}")]
    InvalidInput(String),
    /// The input is past a stated limit of size.
    #[error("{what} is {found}, but the limit is {limit}")]
    LimitExceeded {
        /// What was counted, such as "the dimension".
        what: &'static str,
        /// Its size in the input.
        found: usize,
        /// The largest size accepted.
        limit: usize,
    },
    /// The work allowed ran out before the error estimate met the tolerance.
    #[error(
        "the tolerance was missed: the best value is {value:e} with an estimated error of {error:.1e}"
    )]
    ToleranceMissed {
        /// The best value found.
        value: f64,
        /// Its estimated absolute error.
        error: f64,
    },
    /// An integral or a sum has no finite value.
    #[error("{0} diverges")]
    Divergent(String),
    /// A function gave NaN, or infinity where it must be finite.
    #[error("{0} is not a finite number")]
    NotFinite(String),
    /// The answer is finite, but too large for `f64`.
    #[error("{0} is finite, but too large for a 64-bit number")]
    Overflow(String),
    /// An iteration, such as a search for a mode or a geodesic, did not settle.
    #[error("{0} did not converge")]
    NotConverged(String),
    /// The quantity does not exist for this input; the message says why.
    #[error("{0}")]
    Undefined(String),
    /// The work was stopped by an [`Interrupt`](crate::parallel::Interrupt).
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// An [`Error::InvalidParameter`].
    pub fn invalid_parameter(
        name: impl Into<String>,
        requirement: impl Into<String>,
        value: f64,
    ) -> Self {
        Self::InvalidParameter { name: name.into(), requirement: requirement.into(), value }
    }

    /// Passes when `found` is at most `limit`.
    ///
    /// # Errors
    /// [`Error::LimitExceeded`] otherwise.
    pub fn check_limit(what: &'static str, found: usize, limit: usize) -> Result<()> {
        if found <= limit { Ok(()) } else { Err(Self::LimitExceeded { what, found, limit }) }
    }

    /// Whether the caller must change the input, as opposed to a valid question with no answer.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::InvalidParameter { .. } | Self::InvalidInput(_) | Self::LimitExceeded { .. }
        )
    }
}
