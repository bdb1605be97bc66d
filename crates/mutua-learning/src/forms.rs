//! Rows from the forms in which people hold them.

use mutua_core::{Error, Result};
use mutua_densities::Normal;

use crate::options::normal_half_width;

/// The normal distribution whose central interval at this `level` runs from `lower` to `upper`.
///
/// # Errors
/// The limits are not finite and in order, or the level is not a probability.
pub fn normal_from_limits(lower: f64, upper: f64, level: f64) -> Result<Normal> {
    if !lower.is_finite() {
        return Err(Error::invalid_parameter("lower", "finite", lower));
    }
    if !(upper > lower && upper.is_finite()) {
        return Err(Error::invalid_parameter("upper", "finite and above `lower`", upper));
    }
    Normal::new(lower.midpoint(upper), (0.5 * upper - 0.5 * lower) / normal_half_width(level)?)
}

/// Turns `K` counts or probabilities `x` into the shares `(x + a) / (Σ x + K a)`, for a
/// `pseudo_count` `a`. If that is positive, the row vetoes no class.
///
/// # Errors
/// A number is negative or not finite, or all are 0. Then nothing is changed.
pub fn smoothed_shares(counts: &mut [f64], pseudo_count: f64) -> Result<()> {
    let check = |name: &str, value: f64| match (0.0..f64::INFINITY).contains(&value) {
        true => Ok(value),
        false => Err(Error::invalid_parameter(name, "finite and not negative", value)),
    };
    let mut total = check("pseudo-count", pseudo_count)? * counts.len() as f64;
    for &count in counts.iter() {
        total += check("count", count)?;
    }
    if !(total > 0.0 && total.is_finite()) {
        return Err(Error::invalid_parameter(
            "the sum of the counts",
            "positive and finite",
            total,
        ));
    }
    counts.iter_mut().for_each(|count| *count = (*count + pseudo_count) / total);
    Ok(())
}

/// The `weights` of a stream of rows after each row has multiplied those before it by `factor`, as
/// [`Summary::forget`](crate::Summary::forget) does when it is called before each.
pub fn faded_weights(weights: impl ExactSizeIterator<Item = f64>, factor: f64) -> Vec<f64> {
    let rows_after = (0..weights.len()).rev();
    weights.zip(rows_after).map(|(weight, after)| weight * factor.powf(after as f64)).collect()
}
