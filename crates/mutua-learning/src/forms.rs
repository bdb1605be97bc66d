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

/// The `weights` of a stream of rows after each row has multiplied those before it by `factor`, as
/// [`Summary::forget`](crate::Summary::forget) does when it is called before each.
pub fn faded_weights(weights: impl ExactSizeIterator<Item = f64>, factor: f64) -> Vec<f64> {
    let rows_after = (0..weights.len()).rev();
    weights.zip(rows_after).map(|(weight, after)| weight * factor.powf(after as f64)).collect()
}
