//! Numerical checks of the statements of A. Mori's *Double Contingency of Communications in Bayesian
//! Learning* (D) and *Global Geometry of Bayesian Statistics* (G), at seeded random points.
//!
//! Each check computes two sides by different routes, and gives their
//! [`residual`](mutua_symplectic::residual). Where a paper has a misprint, the corrected form must
//! hold and the printed one must fail.
//!
//! ```
//! let outcomes = mutua::verify::verify(1..=1, 0)?;
//! assert!(outcomes.iter().all(|outcome| outcome.is_as_expected()));
//! # Ok::<(), mutua::Error>(())
//! ```

mod across;
mod cholesky;
mod contact;
mod correspondences;
mod learning;
mod leaves;
mod trial;

use std::ops::RangeInclusive;

use mutua_core::{Error, Result, parallel};

use trial::Trial;

/// The largest dimension. The volume forms have a number of terms exponential in it.
pub const MAX_DIMENSIONS: usize = 6;

/// A statement holds when its residual is below this.
pub const HOLDS_BELOW: f64 = 1e-9;

/// A statement fails when its residual is above this.
pub const FAILS_ABOVE: f64 = 1e-6;

/// What one check found.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    /// The paper and the place in it, such as `"G Theorem 1"`.
    pub statement: &'static str,
    /// What is compared.
    pub claim: &'static str,
    /// Whether the claim is a misprinted form, which should fail.
    pub misprint: bool,
    /// The number of variables of the normals, or one less than the number of classes.
    pub dimension: usize,
    /// The largest residual over the points tried.
    pub residual: f64,
}

impl Outcome {
    /// Whether a true statement holds, or a misprint fails.
    pub fn is_as_expected(&self) -> bool {
        if self.misprint { self.residual > FAILS_ABOVE } else { self.residual < HOLDS_BELOW }
    }
}

#[derive(Clone, Copy)]
struct Check {
    statement: &'static str,
    claim: &'static str,
    misprint: bool,
    /// The dimensions in which it says something.
    applies: fn(usize) -> bool,
    run: fn(&Trial) -> Result<f64>,
}

impl Check {
    const fn holds(
        statement: &'static str,
        claim: &'static str,
        run: fn(&Trial) -> Result<f64>,
    ) -> Self {
        Self { statement, claim, misprint: false, applies: |_| true, run }
    }

    const fn fails(
        statement: &'static str,
        claim: &'static str,
        run: fn(&Trial) -> Result<f64>,
    ) -> Self {
        Self { misprint: true, ..Self::holds(statement, claim, run) }
    }

    const fn when(self, applies: fn(usize) -> bool) -> Self {
        Self { applies, ..self }
    }
}

const CHECKS: [&[Check]; 6] = [
    learning::CHECKS,
    cholesky::CHECKS,
    leaves::CHECKS,
    correspondences::CHECKS,
    contact::CHECKS,
    across::CHECKS,
];

/// Runs each check, in the order of the papers, in those of these dimensions where it says something.
///
/// # Errors
/// A dimension is not from 1 to [`MAX_DIMENSIONS`], or a side could not be computed.
pub fn verify(dimensions: RangeInclusive<usize>, seed: u64) -> Result<Vec<Outcome>> {
    verify_perturbed(dimensions, seed, 0.0)
}

/// The same, after a structure in each check of a true statement has been bent by about `size`.
/// That shows that the checks can fail.
///
/// # Errors
/// As for [`verify`]; or `size` is not from 0 to 0.1.
pub fn verify_perturbed(
    dimensions: RangeInclusive<usize>,
    seed: u64,
    size: f64,
) -> Result<Vec<Outcome>> {
    Error::check_limit("the dimension", *dimensions.end(), MAX_DIMENSIONS)?;
    if dimensions.is_empty() || dimensions.contains(&0) {
        return Err(Error::InvalidInput("the dimension must be at least 1".into()));
    } else if !(0.0..=0.1).contains(&size) {
        return Err(Error::invalid_parameter("size", "from 0 to 0.1", size));
    }
    let runs = |check: Check| {
        dimensions.clone().filter(move |&n| (check.applies)(n)).map(move |n| (check, n))
    };
    let checks: Vec<_> = CHECKS.concat().into_iter().flat_map(runs).collect();
    let outcome = |index: usize| {
        let (Check { statement, claim, misprint, run, .. }, dimension) = checks[index];
        let residual = run(&Trial::new(dimension, seed, size)).map_err(|error| {
            Error::Undefined(format!("{statement} ({claim}) could not be checked: {error}"))
        })?;
        Ok(Outcome { statement, claim, misprint, dimension, residual })
    };
    parallel::map_indices(checks.len(), outcome).into_iter().collect()
}

/// The largest of several residuals.
fn worst(residuals: impl IntoIterator<Item = Result<f64>>) -> Result<f64> {
    residuals
        .into_iter()
        .try_fold(0.0, |most, residual| Ok(mutua_numerics::max_or_nan(most, residual?)))
}
