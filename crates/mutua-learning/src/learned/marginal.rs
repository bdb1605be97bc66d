//! The marginal posterior of one parameter, and how accurately it is known.

use std::fmt;

/// The posterior of one number. What is infinite or does not exist is `None`.
///
/// For an angle, `mean` is the circular mean, `sd` is `√(−2 ln R)`, and `interval` runs
/// anticlockwise from its first end.
#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Marginal {
    /// Its name among the [`parameter_names`](crate::parameter_names).
    #[cfg_attr(feature = "serde", serde(skip))]
    pub name: String,
    /// The posterior mean.
    pub mean: Option<f64>,
    /// The posterior standard deviation.
    pub sd: Option<f64>,
    /// The posterior median.
    pub median: Option<f64>,
    /// The central interval, at the [level](crate::Options::level) that was asked for.
    pub interval: Option<[f64; 2]>,
    /// The errors of those numbers, if they were integrated. Closed forms have only their rounding.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub errors: Option<MarginalErrors>,
}

/// An estimate of the absolute error of each number of a [`Marginal`]. It is 0 for one that is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct MarginalErrors {
    /// Of the mean.
    pub mean: f64,
    /// Of the standard deviation.
    pub sd: f64,
    /// Of the median.
    pub median: f64,
    /// Of each end of the interval.
    pub interval: [f64; 2],
}

/// The name, the mean ± the sd, and the interval. The median stands in for a mean that does not
/// exist. A precision applies to every number, but no digit is shown beyond that number's error.
///
/// ```
/// use mutua_learning::{densities::Normal, learn};
///
/// let learned = learn(&[Normal::new(9.0, 3.0)?, Normal::new(14.0, 4.0)?])?;
/// let mean = &learned.consensus.parameters[0];
/// assert_eq!(format!("{mean:.1}"), "mean = 10.8 ± 2.4 (6.1 to 15.5)");
/// # Ok::<(), mutua_learning::Error>(())
/// ```
impl fmt::Display for Marginal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (precision, errors) = (formatter.precision(), self.errors.unwrap_or_default());
        let shown = |number: Option<f64>, error| number.map(|x| rounded(x, error, precision));
        formatter.write_str(&self.name)?;
        let (mean, median) = (shown(self.mean, errors.mean), shown(self.median, errors.median));
        match (mean, shown(self.sd, errors.sd), median) {
            (Some(mean), Some(sd), _) => write!(formatter, " = {mean} ± {sd}"),
            (Some(mean), None, _) => write!(formatter, " = {mean}"),
            (None, _, Some(median)) => write!(formatter, " has the median {median}"),
            (None, _, None) => write!(formatter, " has no estimate"),
        }?;
        let Some(ends) = self.interval else { return Ok(()) };
        let [low, high] = [0, 1].map(|end| rounded(ends[end], errors.interval[end], precision));
        write!(formatter, " ({low} to {high})")
    }
}

/// `number` with `precision` decimals, or with fewer if its last would be smaller than `error`.
fn rounded(number: f64, error: f64, precision: Option<usize>) -> String {
    let trusted = -error.log10().ceil();
    match precision {
        Some(decimals) if decimals as f64 <= trusted => format!("{number:.decimals$}"),
        _ if error <= f64::EPSILON * number.abs() => format!("{number:?}"),
        _ if trusted >= 0.0 && (precision.is_some() || number.abs() >= 1e-4) => {
            format!("{number:.*}", trusted as usize)
        }
        _ => format!("{number:.*e}", (number.abs().log10().floor() + trusted) as usize),
    }
}
