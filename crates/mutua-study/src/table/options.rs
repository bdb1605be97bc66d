//! The options that say how to read a table.

use serde::{Deserialize, Serialize};

use super::number::Mark;
use crate::failure::{Failure, Result};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The rows' family, such as normal, categorical or gamma [default: the one that fits the columns]
    pub family: Option<String>,
    /// Read a column under another name, as in `--column mean=effect`
    pub column: Vec<(String, String)>,
    /// Leave these columns out
    pub ignore: Vec<String>,
    /// Leave out the rows that have a missing value, and list them
    pub skip_missing: bool,
    /// The decimal mark [default: the one that the numbers need]
    pub decimal: Option<Mark>,
    /// The sheet of a workbook [default: the only one that holds a table]
    pub sheet: Option<String>,
    /// Estimates: the confidence level of the columns `lower` and `upper` [default: 0.95]
    pub level: Option<f64>,
    /// Estimates: pool ratios on the log scale, and report them as ratios
    pub log: Option<Option<Log>>,
    /// Estimates: what the column `sd` describes, when the table also has `n`
    pub sd_of: Option<SdOf>,
    /// Soft labels: each row is votes, and is turned into its shares
    pub counts: bool,
    /// Soft labels: each row is logits
    pub logits: bool,
    /// Soft labels: add this to every class of every row, so that no zero vetoes a class
    pub smooth: Option<f64>,
    /// Soft labels: the classes, in order [default: every column of numbers]
    pub classes: Vec<String>,
    /// Angles: their unit
    pub unit: Option<Unit>,
    /// Bearings: the fixed concentration κ of every row [default: estimated from the angles]
    pub concentration: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Log {
    /// The table holds ratios; a standard error is that of the ratio's logarithm
    Ratios,
    /// The table already holds natural logarithms
    Logs,
    /// Pool the numbers as they are, although their limits look like those of ratios
    Off,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SdOf {
    /// The estimate: it is the standard error
    Estimate,
    /// A sample of n values: the standard error is sd/√n
    Sample,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Degrees,
    Radians,
}

impl Unit {
    /// The size of the unit, in radians.
    pub fn size(self) -> f64 {
        match self {
            Self::Degrees => 1_f64.to_radians(),
            Self::Radians => 1.0,
        }
    }

    /// Whole turns of degrees come off first, since that is exact.
    pub fn to_radians(self, angle: f64) -> f64 {
        match self {
            Self::Degrees => (angle % 360.0).to_radians(),
            Self::Radians => angle,
        }
    }
}

impl Options {
    /// The family, if it is named or an option implies it.
    pub fn stated_family(&self) -> Option<&str> {
        let implies_classes = self.counts || self.logits || !self.classes.is_empty();
        self.family.as_deref().or(implies_classes.then_some("categorical"))
    }

    pub fn stated_unit(&self) -> Result<Unit> {
        self.unit.ok_or_else(|| {
            Failure::BadInput("say what the angles are in: --unit degrees or --unit radians".into())
        })
    }

    /// An option that was given, and that says how to read columns.
    pub fn for_tables_only(&self) -> Option<&'static str> {
        let options = [
            ("--column", !self.column.is_empty()),
            ("--level", self.level.is_some()),
            ("--log", self.log.is_some_and(|log| log != Some(Log::Logs))),
            ("--sd-of", self.sd_of.is_some()),
            ("--counts", self.counts),
            ("--logits", self.logits),
            ("--unit degrees", self.unit == Some(Unit::Degrees)),
            ("--concentration", self.concentration.is_some()),
        ];
        options.into_iter().find_map(|(option, is_given)| is_given.then_some(option))
    }

    /// Refuses an option that would do nothing to rows of `family`.
    pub fn check_fit(&self, family: &str) -> Result<()> {
        let uses = [
            ("--level", self.level.is_some(), &["normal"][..]),
            ("--log", self.log.is_some(), &["normal"]),
            ("--sd-of", self.sd_of.is_some(), &["normal"]),
            ("--counts", self.counts, &["categorical"]),
            ("--logits", self.logits, &["categorical"]),
            ("--smooth", self.smooth.is_some(), &["categorical"]),
            ("--classes", !self.classes.is_empty(), &["categorical"]),
            ("--unit", self.unit.is_some(), &["von_mises", "multivariate_normal"]),
            ("--concentration", self.concentration.is_some(), &["von_mises"]),
        ];
        match uses.iter().find(|(_, is_given, families)| *is_given && !families.contains(&family)) {
            Some((option, _, families)) => Err(Failure::BadInput(format!(
                "{option} is for {} rows, but these are {family}",
                families[0]
            ))),
            None => Ok(()),
        }
    }
}
