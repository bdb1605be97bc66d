//! Numbers on the scale on which the user gave them.

use mutua::densities::Distribution;
use mutua::learning::Marginal;

use super::answer::Answer;
use crate::rounding::{plus_minus, rounded, significant};
use crate::table::Unit;

/// What stands in a table for a number that does not exist.
pub(super) const NONE: &str = "none";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Plain,
    /// Logarithms, shown as ratios.
    Ratio,
    /// Radians, shown in degrees from 0 to 360.
    Degrees,
}

impl Scale {
    /// The scale of one entry of the rows' parameters.
    pub(super) fn of(answer: &Answer, entry: usize) -> Self {
        let meaning = &answer.study.meaning;
        let is_angle = match answer.like() {
            Distribution::VonMises(_) => entry == 0,
            _ => meaning.angles.contains(&entry),
        };
        match meaning.unit {
            Some(Unit::Degrees) if is_angle => Self::Degrees,
            _ if meaning.holds_ratios && entry == 0 => Self::Ratio,
            _ => Self::Plain,
        }
    }

    pub(super) fn apply(self, value: f64) -> f64 {
        match self {
            Self::Plain => value,
            Self::Ratio => value.exp(),
            Self::Degrees => value.to_degrees().rem_euclid(360.0),
        }
    }

    /// A value, rounded to its `uncertainty` before scaling.
    pub(super) fn value(self, value: f64, uncertainty: f64) -> String {
        let shown = self.apply(value);
        match self {
            Self::Plain => rounded(shown, uncertainty),
            Self::Ratio if !shown.is_normal() => format!("exp({})", rounded(value, uncertainty)),
            Self::Ratio => rounded(shown, shown * uncertainty.min(0.5)),
            Self::Degrees => rounded(shown, uncertainty.to_degrees()) + "°",
        }
    }

    /// A spread, which for ratios is that of their logarithms.
    pub(super) fn width(self, width: f64) -> String {
        match self {
            Self::Degrees => significant(width.to_degrees(), 2) + "°",
            _ => significant(width, 2),
        }
    }

    /// `-0.430 ± 0.040`; or the value alone, if it is a ratio or has no sd.
    pub(super) fn estimate(
        self,
        value: f64,
        sd: Option<f64>,
        interval: Option<[f64; 2]>,
    ) -> String {
        match (self, sd) {
            (Self::Plain, Some(sd)) => plus_minus(value, sd),
            (Self::Degrees, Some(sd)) => format!("{} ± {}", self.value(value, sd), self.width(sd)),
            _ => self.value(
                value,
                sd.or(interval.map(|interval| self.precision(interval))).unwrap_or(f64::INFINITY),
            ),
        }
    }

    /// About the sd that an interval implies.
    fn precision(self, [lower, upper]: [f64; 2]) -> f64 {
        let turn = if lower > upper { std::f64::consts::TAU } else { 0.0 };
        (upper - lower + turn) / 4.0
    }

    pub(super) fn interval(self, interval: [f64; 2], sd: Option<f64>) -> String {
        let precision = sd.unwrap_or(f64::INFINITY).min(self.precision(interval) * 1.1);
        interval.map(|end| self.value(end, precision)).join(" to ")
    }

    /// The mean with its sd; where the tails are too heavy for those, the median.
    pub(super) fn centre(self, marginal: Option<&Marginal>) -> String {
        match marginal {
            Some(&Marginal { mean: Some(mean), sd: Some(sd), .. }) => {
                self.estimate(mean, Some(sd), None)
            }
            Some(&Marginal { median: Some(median), interval, .. }) => {
                let note = if self == Self::Ratio { "" } else { " (median)" };
                self.estimate(median, None, interval) + note
            }
            _ => NONE.into(),
        }
    }

    pub(super) fn range(self, marginal: Option<&Marginal>) -> String {
        marginal
            .and_then(|marginal| Some(self.interval(marginal.interval?, marginal.sd)))
            .unwrap_or_default()
    }
}
