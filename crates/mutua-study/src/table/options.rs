//! The options that say how to read a table.

use mutua_learning::synthesis::Measure;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::cell::Mark;
use super::refuse;
use crate::failure::Result;

/// How to read a table. The fields have the names of the command's flags, and are deserialized
/// under them. A list may be given as its one entry, and a name as a number.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The rows' family. By default, the one that fits the columns.
    pub family: Option<String>,
    /// Pairs of a name, such as `mean`, and the column to read under it. It may be given as a map.
    #[serde(deserialize_with = "pairs")]
    pub column: Vec<(String, String)>,
    /// Columns to leave out.
    #[serde(deserialize_with = "names")]
    pub ignore: Vec<String>,
    /// More spellings of a missing value.
    #[serde(deserialize_with = "names")]
    pub missing: Vec<String>,
    /// Whether to leave out the rows that have a missing value, and list them.
    pub skip_missing: bool,
    /// The decimal mark of numbers in text. By default, the one that they need.
    pub decimal: Option<Mark>,
    /// The sheet of a workbook. By default, the only one that holds a table.
    pub sheet: Option<String>,
    /// What to do with the hidden rows of a workbook.
    pub hidden_rows: Option<HiddenRows>,
    /// In an array of three axes, the one that holds the items, from 0. Each item is a group.
    pub items_axis: Option<usize>,
    /// The confidence level of limits, as a fraction or a percentage. By default that of their
    /// headings, or else 0.95.
    pub level: Option<f64>,
    /// Whether estimates are ratios, to be pooled as logarithms. `true` deserializes as [`Log::Auto`].
    #[serde(deserialize_with = "log")]
    pub log: Option<Log>,
    /// What the column `sd` describes, when the table also has `n`.
    pub sd_of: Option<SdOf>,
    /// What to estimate from each row's raw data.
    #[serde(deserialize_with = "measure")]
    pub measure: Option<Measure>,
    /// The columns on which estimates may depend.
    #[serde(deserialize_with = "names")]
    pub moderators: Vec<String>,
    /// Whether each row holds numbers of votes, to be turned into shares.
    pub counts: bool,
    /// Whether each row holds logits.
    pub logits: bool,
    /// The pseudo-count for [`Batch::smoothed`](super::Batch::smoothed). Reading does not apply it.
    pub smooth: Option<f64>,
    /// The classes, in order. By default, every column of numbers, or all that were voted for.
    #[serde(deserialize_with = "names")]
    pub classes: Vec<String>,
    /// The columns that each hold one annotator's votes.
    #[serde(deserialize_with = "names")]
    pub annotators: Vec<String>,
    /// The unit of angles. By default, that of their heading.
    pub unit: Option<Unit>,
    /// Whether bearings are lines, so that θ and θ + 180° are one.
    pub axial: bool,
    /// The fixed concentration κ of every bearing. By default it is to be estimated.
    pub concentration: Option<f64>,
}

/// What a table of ratios holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Log {
    /// Ratios or their logarithms, whichever the table shows.
    Auto,
    /// Ratios. A standard error is that of the ratio's logarithm.
    Ratios,
    /// Natural logarithms.
    Logs,
    /// Numbers to pool as they are, although they look like ratios.
    Off,
}

/// What an sd describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SdOf {
    /// The estimate: it is the standard error.
    Estimate,
    /// A sample of n values: the standard error is sd/√n.
    Sample,
}

/// What to do with rows that a workbook hides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HiddenRows {
    /// Read them like the others.
    Keep,
    /// Leave them out.
    Skip,
}

/// A unit of angles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// 360 to a turn.
    Degrees,
    /// 2π to a turn.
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
}

impl Options {
    /// The family, if it is named or an option implies it.
    pub(super) fn stated_family(&self) -> Option<&str> {
        let has_names = !(self.classes.is_empty() && self.annotators.is_empty());
        let classes = (self.counts || self.logits || has_names).then_some("categorical");
        self.family.as_deref().or(classes).or(self.measure.map(|_| "normal"))
    }

    /// The stated level, as a fraction.
    pub(super) fn fraction_level(&self) -> Option<f64> {
        self.level.map(|level| if level < 1.0 { level } else { level / 100.0 })
    }

    /// Whether an option says how columns write a distribution.
    pub fn describe_columns(&self) -> bool {
        !(self.column.is_empty() && self.annotators.is_empty() && self.missing.is_empty())
            || matches!(self.log, Some(Log::Auto | Log::Ratios))
            || self.level.or(self.concentration).is_some()
            || (self.sd_of.is_some() || self.measure.is_some() || self.unit == Some(Unit::Degrees))
            || (self.counts || self.logits || self.axial)
    }

    /// Refuses values out of range.
    pub(super) fn check(&self) -> Result<()> {
        for (option, value) in [("--smooth", self.smooth), ("--concentration", self.concentration)]
        {
            if value.is_some_and(|value| !(value > 0.0 && value.is_finite())) {
                return refuse(format!("{option} must be a positive number"));
            }
        }
        if self.fraction_level().is_some_and(|level| !(0.5..1.0).contains(&level)) {
            return refuse("--level must be at least 0.5 and below 1, as in 0.9 or 90");
        }
        if u8::from(self.counts) + u8::from(self.logits) + u8::from(!self.annotators.is_empty()) > 1
        {
            return refuse("give only one of --counts, --logits and --annotators");
        }
        Ok(())
    }

    /// Refuses an option that would do nothing to rows of `family`.
    pub(super) fn check_fit(&self, family: &str) -> Result<()> {
        let uses = [
            ("--level", self.level.is_some(), &["normal"][..]),
            ("--log", self.log.is_some(), &["normal"]),
            ("--sd-of", self.sd_of.is_some(), &["normal"]),
            ("--measure", self.measure.is_some(), &["normal"]),
            ("--moderators", !self.moderators.is_empty(), &["normal"]),
            ("--counts", self.counts, &["categorical"]),
            ("--logits", self.logits, &["categorical"]),
            ("--smooth", self.smooth.is_some(), &["categorical"]),
            ("--classes", !self.classes.is_empty(), &["categorical"]),
            ("--annotators", !self.annotators.is_empty(), &["categorical"]),
            ("--unit", self.unit.is_some(), &["von_mises", "multivariate_normal"]),
            ("--axial", self.axial, &["von_mises"]),
            ("--concentration", self.concentration.is_some(), &["von_mises"]),
        ];
        match uses.iter().find(|(_, is_given, families)| *is_given && !families.contains(&family)) {
            Some((option, _, families)) => {
                refuse(format!("{option} is for {} rows, but these are {family}", families[0]))
            }
            None => Ok(()),
        }
    }
}

fn name<E: Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(name) => Ok(name),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(E::custom(format_args!("{other} is not a name"))),
    }
}

fn names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(input)? {
        Value::Null => Ok(Vec::new()),
        Value::Array(all) => all.into_iter().map(name).collect(),
        one => Ok(vec![name(one)?]),
    }
}

fn pairs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<(String, String)>, D::Error> {
    match Value::deserialize(input)? {
        Value::Null => Ok(Vec::new()),
        Value::Object(map) => {
            map.into_iter().map(|(key, column)| Ok((key, name(column)?))).collect()
        }
        pairs => serde_json::from_value(pairs).map_err(D::Error::custom),
    }
}

fn log<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Log>, D::Error> {
    match Value::deserialize(input)? {
        Value::Bool(is_on) => Ok(is_on.then_some(Log::Auto)),
        other => serde_json::from_value(other).map_err(D::Error::custom),
    }
}

fn measure<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Measure>, D::Error> {
    let name = Option::<String>::deserialize(input)?;
    name.map(|name| name.parse().map_err(D::Error::custom)).transpose()
}
