//! Numbers on the scale on which people read them.

use std::f64::consts::TAU;

use mutua_densities::Family;
use mutua_learning::Marginal;
use mutua_learning::synthesis::Measure;

use super::rounding::{plus_minus, rounded, significant};
use crate::Study;
use crate::table::Unit;

/// What stands in a table for a number that does not exist.
pub(crate) const NONE: &str = "none";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    Plain,
    /// Logarithms, shown as ratios.
    Ratio,
    /// Fisher's z or logits, shown as correlations or proportions.
    Bounded(Measure),
    /// Radians, shown in degrees from 0 or in radians about 0. Those of `axial` data are doubled.
    Angle {
        unit: Unit,
        axial: bool,
    },
}

/// The least uncertainty whose second digit is no finer than the numerical `error`.
fn coarsened(uncertainty: f64, error: f64) -> f64 {
    uncertainty.max(100.0 * error)
}

impl Scale {
    /// The scale of one entry of the rows' parameters.
    pub(crate) fn of(study: &Study, entry: usize) -> Self {
        let meaning = &study.meaning;
        let is_direction =
            entry == 0 && study.empty.like().signature()[0].space == mutua_core::Space::Circle;
        match meaning.measure {
            _ if is_direction || meaning.angles.contains(&entry) => {
                Self::Angle { unit: meaning.unit.unwrap_or(Unit::Radians), axial: meaning.axial }
            }
            _ if entry > 0 => Self::Plain,
            Some(measure @ (Measure::Correlation | Measure::Proportion)) => Self::Bounded(measure),
            measure if meaning.holds_ratios || measure.is_some_and(Measure::is_ratio) => {
                Self::Ratio
            }
            _ => Self::Plain,
        }
    }

    /// A pooled value as JSON and tables report it. Angles stay in radians.
    pub(crate) fn reported(self, value: f64) -> f64 {
        match self {
            Self::Ratio => value.exp(),
            Self::Bounded(measure) => measure.reported(value),
            Self::Angle { axial: true, .. } => 0.5 * value,
            Self::Plain | Self::Angle { .. } => value,
        }
    }

    /// A pooled value as the screen and figures show it.
    pub(crate) fn shown(self, value: f64) -> f64 {
        match self {
            Self::Angle { unit: Unit::Degrees, .. } => self.stretched(value.rem_euclid(TAU)),
            _ => self.reported(value),
        }
    }

    /// A difference of pooled values, in the unit that is shown. Only angles change.
    pub(crate) fn stretched(self, difference: f64) -> f64 {
        match self {
            Self::Angle { unit, .. } => self.reported(difference) / unit.size(),
            _ => difference,
        }
    }

    pub(crate) fn is_in_degrees(self) -> bool {
        matches!(self, Self::Angle { unit: Unit::Degrees, .. })
    }

    fn symbol(self) -> &'static str {
        if self.is_in_degrees() { "°" } else { "" }
    }

    /// A value, rounded to its `uncertainty` on the pooled scale.
    pub(crate) fn value(self, value: f64, uncertainty: f64) -> String {
        let (shown, step) = (self.shown(value), uncertainty.min(0.5));
        match self {
            Self::Ratio if !shown.is_normal() => format!("exp({})", rounded(value, uncertainty)),
            Self::Ratio => rounded(shown, shown * step),
            Self::Bounded(_) => {
                rounded(shown, 0.5 * (self.shown(value + step) - self.shown(value - step)))
            }
            Self::Plain | Self::Angle { .. } => {
                rounded(shown, self.stretched(uncertainty)) + self.symbol()
            }
        }
    }

    /// A spread, which for ratios is that of their logarithms.
    pub(crate) fn width(self, width: f64) -> String {
        significant(self.stretched(width), 2) + self.symbol()
    }

    /// Whether an sd means the same on both sides of a value.
    fn is_linear(self) -> bool {
        matches!(self, Self::Plain | Self::Angle { .. })
    }

    /// `-0.430 ± 0.040`; or the value alone, if it has no sd on this scale.
    pub(crate) fn estimate(
        self,
        value: f64,
        sd: Option<f64>,
        interval: Option<[f64; 2]>,
    ) -> String {
        match (self, sd) {
            (Self::Plain, Some(sd)) => plus_minus(value, sd),
            (Self::Angle { .. }, Some(sd)) => {
                format!("{} ± {}", self.value(value, sd), self.width(sd))
            }
            _ => self.value(value, precision(sd, interval)),
        }
    }

    pub(crate) fn interval(self, interval: [f64; 2], sd: Option<f64>) -> String {
        self.interval_within(interval, sd, [0.0; 2])
    }

    fn interval_within(self, interval: [f64; 2], sd: Option<f64>, errors: [f64; 2]) -> String {
        let precision = precision(sd, Some(interval));
        [0, 1].map(|end| self.value(interval[end], coarsened(precision, errors[end]))).join(" to ")
    }

    /// The mean with its sd; where the tails are too heavy for those, or the mean lies outside the
    /// interval, the median.
    pub(crate) fn centre(self, marginal: Option<&Marginal>) -> String {
        let Some(marginal @ &Marginal { mean, sd, median, interval, errors, .. }) = marginal else {
            return NONE.into();
        };
        let errors = errors.unwrap_or_default();
        let is_inside = |&(mean, _): &(f64, f64)| {
            interval.is_none_or(|[lower, upper]| lower > upper || (lower..=upper).contains(&mean))
        };
        match (mean.zip(sd).filter(is_inside), median) {
            (Some((mean, sd)), _) if self.is_linear() => {
                let spread = rounded(self.stretched(sd), self.stretched(coarsened(sd, errors.sd)));
                format!(
                    "{} ± {spread}{}",
                    self.value(mean, coarsened(sd, errors.mean)),
                    self.symbol()
                )
            }
            (_, Some(_)) => self.median(marginal) + if self.is_linear() { " (median)" } else { "" },
            _ => NONE.into(),
        }
    }

    pub(crate) fn median(
        self,
        &Marginal { sd, median, interval, errors, .. }: &Marginal,
    ) -> String {
        let precision = coarsened(precision(sd, interval), errors.unwrap_or_default().median);
        median.map_or(NONE.into(), |median| self.value(median, precision))
    }

    pub(crate) fn range(self, marginal: Option<&Marginal>) -> String {
        let Some(&Marginal { interval: Some(interval), sd, errors, .. }) = marginal else {
            return String::new();
        };
        self.interval_within(interval, sd, errors.unwrap_or_default().interval)
    }
}

/// The uncertainty to round to: the sd, unless heavy tails make it larger than the 95% interval implies.
fn precision(sd: Option<f64>, interval: Option<[f64; 2]>) -> f64 {
    // A normal law's interval is 3.92 sds wide. That of an angle may run across a full turn.
    let implied = interval
        .map(|[lower, upper]| (upper - lower + if lower > upper { TAU } else { 0.0 }) / 3.6);
    sd.into_iter().chain(implied).fold(f64::INFINITY, f64::min)
}
