//! Residuals, the points at which to take them, and checks of input.

use std::ops::Range;

use mutua_core::{Error, Result};
use mutua_numerics::max_or_nan;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// How far two lists of numbers are from equal: their largest difference, divided by their largest
/// entry where that exceeds 1. An identity that holds gives a few times 1e-16.
///
/// # Errors
/// The lengths differ, or an entry is not finite.
pub fn residual(left: &[f64], right: &[f64]) -> Result<f64> {
    check_dimension(left.len(), right.len())?;
    if !left.iter().chain(right).all(|entry| entry.is_finite()) {
        return Err(Error::NotFinite("a side of the comparison".into()));
    }
    let scale = largest(left).max(largest(right)).max(1.0);
    Ok(left.iter().zip(right).fold(0.0, |most, (a, b)| (a / scale - b / scale).abs().max(most)))
}

/// `count` points, each coordinate uniform in its range. One seed always gives the same points.
pub fn random_points(ranges: &[Range<f64>], count: usize, seed: u64) -> Vec<Vec<f64>> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut draw =
        |range: &Range<f64>| range.start + (range.end - range.start) * rng.random::<f64>();
    (0..count).map(|_| ranges.iter().map(&mut draw).collect()).collect()
}

/// The largest absolute value, or NaN if one is.
pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| max_or_nan(most, value.abs()))
}

pub(crate) fn largest_over(
    points: &[Vec<f64>],
    measure: &dyn Fn(&[f64]) -> Result<f64>,
) -> Result<f64> {
    if points.is_empty() {
        return Err(Error::InvalidInput("a check needs at least one point".into()));
    }
    points.iter().try_fold(0.0, |most, point| match measure(point)? {
        value if value.is_finite() => Ok(value.max(most)),
        _ => Err(Error::NotFinite(format!("the residual at {point:?}"))),
    })
}

pub(crate) fn check_dimension(found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::InvalidInput(format!("the dimension is {found} where {expected} is needed")))
}

pub(crate) fn check_point(point: &[f64], dimension: usize) -> Result<()> {
    check_dimension(point.len(), dimension)?;
    check_finite("point", point)
}

pub(crate) fn check_finite(name: &str, values: &[f64]) -> Result<()> {
    match values.iter().find(|value| !value.is_finite()) {
        Some(&value) => Err(Error::invalid_parameter(name, "finite", value)),
        None => Ok(()),
    }
}

pub(crate) fn check_positive(name: &str, values: &[f64]) -> Result<()> {
    match values.iter().find(|&&value| !(value.is_finite() && value > 0.0)) {
        Some(&value) => Err(Error::invalid_parameter(name, "positive and finite", value)),
        None => Ok(()),
    }
}
