//! Checks of vector parameters.

use mutua_core::{Error, Result};
use mutua_numerics::{DoubleDouble, Matrix};

use crate::Family;
use crate::univariate::definition::wrong_count;

/// The most classes of a categorical or a Dirichlet distribution.
pub const MAX_CLASSES: usize = 1_000_000;
/// The most entries of a mean vector, and the most rows of a matrix parameter. A factorisation of
/// this size takes about a second.
pub const MAX_DIMENSIONS: usize = 2048;

/// How far a sum or a length may be from 1 and still be renormalised. The excess over 0.02 lets
/// 0.49 + 0.49 pass, however it rounds.
pub(crate) const UNIT_SLACK: f64 = 0.02 + 1e-12;

/// Checks each entry, which a message names `name_1`, `name_2`, and so on.
pub(crate) fn each(
    name: &str,
    entries: &[f64],
    requirement: &str,
    holds: impl Fn(f64) -> bool,
) -> Result<()> {
    match entries.iter().position(|&entry| !holds(entry)) {
        None => Ok(()),
        Some(i) => {
            Err(Error::invalid_parameter(format!("{name}_{}", i + 1), requirement, entries[i]))
        }
    }
}

/// Checks that `name` has from `least` to [`MAX_CLASSES`] entries.
pub(crate) fn classes(name: &str, count: usize, least: usize) -> Result<()> {
    at_least(name, count, least)?;
    Error::check_limit("the number of classes", count, MAX_CLASSES)
}

/// Checks that `name` has from `least` to [`MAX_DIMENSIONS`] entries or rows.
pub(crate) fn dimension(name: &str, count: usize, least: usize) -> Result<()> {
    at_least(name, count, least)?;
    Error::check_limit("the dimension", count, MAX_DIMENSIONS)
}

fn at_least(name: &str, count: usize, least: usize) -> Result<()> {
    if count >= least {
        return Ok(());
    }
    Err(Error::InvalidInput(format!("`{name}` must have {least} or more entries, but has {count}")))
}

/// Checks that a `size`, which `requirement` describes, is near enough to 1 to be renormalised.
pub(crate) fn near_one(name: &str, requirement: &str, size: f64) -> Result<()> {
    if (size - 1.0).abs() <= UNIT_SLACK {
        return Ok(());
    }
    // Twelve digits show the sum that was typed, and not its rounding error.
    let size: f64 = format!("{size:.11e}").parse().unwrap_or(size);
    Err(Error::InvalidInput(format!("`{name}` must {requirement} 1 (within 0.02), not {size:?}")))
}

/// The sum of numbers that must be non-negative. It is NaN if it overflows.
pub(crate) fn total(name: &str, entries: &[f64]) -> Result<DoubleDouble> {
    each(name, entries, "non-negative and finite", |entry| (0.0..f64::INFINITY).contains(&entry))?;
    // The roundings are gathered apart, so that each step waits for one addition only.
    let (high, low) = entries.iter().fold((0.0, 0.0), |(high, low), &entry| {
        let sum = DoubleDouble::sum(high, entry);
        (sum.high, low + sum.low)
    });
    Ok(DoubleDouble::sum(high, low))
}

/// The same for numbers whose sum must be positive and finite.
pub(crate) fn positive_total(name: &str, entries: &[f64]) -> Result<f64> {
    match total(name, entries)?.value() {
        total if total > 0.0 && total.is_finite() => Ok(total),
        total => {
            let total = if total.is_nan() { f64::INFINITY } else { total };
            Err(Error::invalid_parameter(name, "positive and finite in sum", total))
        }
    }
}

/// The same for numbers that must sum to 1 within 0.02.
pub(crate) fn total_of_shares(name: &str, shares: &[f64]) -> Result<DoubleDouble> {
    let total = total(name, shares)?;
    near_one(name, "sum to", if total.high.is_nan() { f64::INFINITY } else { total.high })?;
    Ok(total)
}

/// Whether a sum or a length is 1 to within rounding, so that renormalising twice changes nothing.
#[inline(always)]
pub(crate) fn is_one(size: f64) -> bool {
    (size - 1.0).abs() <= 2.0 * f64::EPSILON
}

/// `entries / size`, unless that [is 1](is_one).
pub(crate) fn renormalised(entries: &[f64], size: f64) -> Option<Vec<f64>> {
    (!is_one(size)).then(|| entries.iter().map(|entry| entry / size).collect())
}

/// The first `width` entries of `point`, for a random point to be written to.
pub(crate) fn room(point: &mut [f64], width: usize) -> Result<&mut [f64]> {
    let found = point.len();
    point.get_mut(..width).ok_or_else(|| {
        Error::InvalidInput(format!("a point holds {width} numbers, but there is room for {found}"))
    })
}

/// Checks that there are as many `parameters` as `like` has.
pub(crate) fn count(like: &impl Family, parameters: &[f64], expected: usize) -> Result<()> {
    if parameters.len() == expected { Ok(()) } else { Err(wrong_count(like, parameters.len())) }
}

/// The covariance matrix with these entries, unless it is too large to hold or an entry overflows.
pub(crate) fn covariances(size: usize, entry: impl FnMut(usize, usize) -> f64) -> Result<Matrix> {
    Error::check_limit("the size of the covariance matrix", size, 4 * MAX_DIMENSIONS)?;
    let matrix = Matrix::from_fn(size, size, entry);
    representable("a covariance", matrix.entries()).map(|()| matrix)
}

/// Checks that numbers which are finite in truth have not overflowed.
pub(crate) fn representable(what: &str, numbers: &[f64]) -> Result<()> {
    if numbers.iter().all(|number| number.is_finite()) {
        Ok(())
    } else {
        Err(Error::Overflow(what.into()))
    }
}
