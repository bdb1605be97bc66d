//! A row as the likelihood of its own true value.

use mutua_core::{Error, Result};

/// One study: an estimate with its standard error, and the shape that those two approximate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    /// The estimate, on the scale that is pooled.
    pub mean: f64,
    /// Its standard error.
    pub sd: f64,
    /// Its exact likelihood.
    pub shape: Shape,
}

/// The exact likelihood of a [`Row`].
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Shape {
    /// The row's mean and sd say all.
    #[default]
    Normal,
    /// The binomial likelihood of a logit.
    Binomial {
        /// How many subjects had the event.
        events: f64,
        /// How many there were.
        total: f64,
    },
    /// Fisher's noncentral hypergeometric likelihood of a log odds ratio, for a 2 × 2 table.
    Table {
        /// The whole number of events in each arm.
        events: [f64; 2],
        /// The whole number of subjects in each arm.
        totals: [f64; 2],
    },
    /// Student's t about the row's mean, with its sd as the scale.
    StudentT {
        /// The degrees of freedom.
        df: f64,
    },
    /// Two halves of normal curves that meet at the row's mean.
    SplitNormal {
        /// The error below.
        minus: f64,
        /// The error above.
        plus: f64,
    },
}

impl Shape {
    /// Passes if some study could have it.
    pub(super) fn check(&self) -> Result<()> {
        match *self {
            Self::Normal => Ok(()),
            Self::Binomial { events, total } => cells(["events", "total"], events, total).map(drop),
            Self::Table { events, totals } => {
                let [a, b] = cells(["events_1", "total_1"], events[0], totals[0])?;
                let [c, d] = cells(["events_2", "total_2"], events[1], totals[1])?;
                let fraction = [a, b, c, d].map(f64::fract).iter().sum();
                require("the fraction of a count", fraction, fraction == 0.0, "0")?;
                positive("the fewer of the events and the non-events", (a + c).min(b + d)).map(drop)
            }
            Self::StudentT { df } => positive("df", df).map(drop),
            Self::SplitNormal { minus, plus } => Row::split_normal(0.0, minus, plus).map(drop),
        }
    }
}

impl Row {
    /// An estimate with a normal error.
    ///
    /// # Errors
    /// The mean is not finite, or the sd is not positive and finite.
    pub fn normal(mean: f64, sd: f64) -> Result<Self> {
        Ok(Self { mean: finite("mean", mean)?, sd: positive("sd", sd)?, shape: Shape::Normal })
    }

    /// An estimate whose standard error has `df` degrees of freedom, which may be infinite.
    ///
    /// # Errors
    /// As for [`normal`](Self::normal), or `df` is not positive.
    pub fn student_t(mean: f64, se: f64, df: f64) -> Result<Self> {
        let shape = match df {
            f64::INFINITY => Shape::Normal,
            _ => Shape::StudentT { df: positive("df", df)? },
        };
        Ok(Self { shape, ..Self::normal(mean, positive("se", se)?)? })
    }

    /// An estimate with unequal errors below and above. Its sd is their mean.
    ///
    /// # Errors
    /// The mean is not finite, or an error is not positive and finite.
    pub fn split_normal(mean: f64, minus: f64, plus: f64) -> Result<Self> {
        let sd = positive("minus", minus)?.midpoint(positive("plus", plus)?);
        Ok(Self { shape: Shape::SplitNormal { minus, plus }, ..Self::normal(mean, sd)? })
    }
}

/// The `value`, if it `holds` to the `requirement`.
pub(super) fn require(name: &str, value: f64, holds: bool, requirement: &str) -> Result<f64> {
    if holds { Ok(value) } else { Err(Error::invalid_parameter(name, requirement, value)) }
}

pub(super) fn finite(name: &str, value: f64) -> Result<f64> {
    require(name, value, value.is_finite(), "finite")
}

pub(super) fn positive(name: &str, value: f64) -> Result<f64> {
    require(name, value, value > 0.0 && value.is_finite(), "positive and finite")
}

/// The events and the non-events.
pub(super) fn cells(names: [&str; 2], events: f64, total: f64) -> Result<[f64; 2]> {
    positive(names[1], total)?;
    if !(0.0..=total).contains(&events) {
        let range = format!("between 0 and `{}` ({total})", names[1]);
        return Err(Error::invalid_parameter(names[0], range, events));
    }
    Ok([events, total - events])
}
