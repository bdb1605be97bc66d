//! The mean direction of each group of bearings.

use std::ops::Range;

use mutua_core::{Error, Result};

use super::{Answers, check_layout, in_tasks, rows_of, weight_of};
use crate::options::tail_outside;
use crate::posterior::bearings::interval;
use crate::summary::bearings::{Bearings, check_concentration, fisher_information};
use crate::{Options, Rayleigh};

/// What the population of one group of bearings says. Angles are in (−π, π].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BearingAnswer {
    /// The mean direction, unless the bearings balance.
    pub estimate: Option<f64>,
    /// Its central interval, which runs anticlockwise from its first end.
    pub interval: Option<[f64; 2]>,
    /// The test that there is a preferred direction.
    pub rayleigh: Rayleigh,
    /// As in [`Diagnostics`](crate::Diagnostics::disagree).
    pub disagree: bool,
}

/// The answers of some `groups` of `angles`, in radians. Each group's `concentration` is estimated
/// unless it is given, as in [`Summary::of_bearings`](crate::Summary::of_bearings).
///
/// # Errors
/// An angle is not finite, or the concentration, the groups, the weights or the options are invalid.
pub fn bearings(
    angles: &[f64],
    concentration: Option<f64>,
    weights: Option<&[f64]>,
    ends: &[usize],
    groups: Range<usize>,
    options: &Options,
) -> Result<Answers<BearingAnswer>> {
    check_layout(angles.len(), &[weights], ends, groups.clone())?;
    check_concentration(concentration)?;
    if let Some(&angle) =
        angles[rows_of(ends, groups.clone())].iter().find(|angle| !angle.is_finite())
    {
        return Err(Error::invalid_parameter("angle", "finite", angle));
    }
    let (empty, tail) = (Bearings::new(concentration), tail_outside(options.level)?);
    let answer = |group: usize| {
        let rows = rows_of(ends, group..group + 1);
        let weight = weight_of(weights, rows.clone())?;
        let sums = empty.of(&angles[rows.clone()], weights.map(|weights| &weights[rows]));
        let length = sums.resultant_length();
        let precision = weight * length * fisher_information(sums.shared_concentration()?.value());
        let estimate = (precision > 0.0).then(|| sums.direction());
        let interval = estimate.map(|mean| interval(mean, precision, tail)).transpose()?;
        Ok(BearingAnswer {
            estimate,
            interval,
            rayleigh: Rayleigh::new(length, weight),
            disagree: sums.verdict().1,
        })
    };
    Ok(in_tasks(groups, |groups| Answers {
        answers: groups.map(answer).collect(),
        all_numbers: Vec::new(),
    }))
}
