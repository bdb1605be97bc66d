//! The options that say how to read a table.

use clap::builder::{PossibleValuesParser, TypedValueParser};
pub(super) use mutua_study::table::Options as Plain;
use mutua_study::table::options::{Log, SdOf, Unit};
use serde::de::DeserializeOwned;

use super::number::Mark;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading the table")]
#[group(id = "table")]
pub(crate) struct Options {
    /// The rows' family, such as normal, categorical or gamma [default: the one that fits the columns]
    #[arg(long)]
    family: Option<String>,
    /// Read a column under another name, as in `--column mean=effect`
    #[arg(long, value_name = "NAME=COLUMN", value_parser = renaming)]
    column: Vec<(String, String)>,
    /// Leave these columns out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Leave out the rows that have a missing value, and list them
    #[arg(long)]
    skip_missing: bool,
    /// The decimal mark [default: the one that the numbers need]
    #[arg(long, value_parser = choice::<Mark>(&["point", "comma"]), value_name = "MARK")]
    decimal: Option<Mark>,
    /// The sheet of a workbook [default: the only one that holds a table]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Estimates: the confidence level of the columns `lower` and `upper` [default: 0.95]
    #[arg(long, value_parser = level)]
    level: Option<f64>,
    /// Estimates: pool ratios on the log scale, and report them as ratios
    #[arg(long, value_parser = choice::<Log>(&["ratios", "logs", "off"]), value_name = "GIVEN", require_equals = true)]
    log: Option<Option<Log>>,
    /// Estimates: what the column `sd` describes, when the table also has `n`
    #[arg(long, value_parser = choice::<SdOf>(&["estimate", "sample"]), value_name = "WHAT")]
    sd_of: Option<SdOf>,
    /// Soft labels: each row is votes, and is turned into its shares
    #[arg(long)]
    counts: bool,
    /// Soft labels: each row is logits
    #[arg(long, conflicts_with = "counts")]
    logits: bool,
    /// Soft labels: add this to every class of every row, so that no zero vetoes a class
    #[arg(long, value_name = "COUNT", value_parser = positive)]
    smooth: Option<f64>,
    /// Soft labels: the classes, in order [default: every column of numbers]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    classes: Vec<String>,
    /// Angles: their unit
    #[arg(long, value_parser = choice::<Unit>(&["degrees", "radians"]))]
    unit: Option<Unit>,
    /// Bearings: the fixed concentration κ of every row [default: estimated from the angles]
    #[arg(long, value_name = "K", value_parser = positive)]
    concentration: Option<f64>,
}

impl Options {
    pub(crate) fn plain(&self) -> Plain {
        let Self {
            family,
            column,
            ignore,
            skip_missing,
            decimal,
            sheet,
            level,
            log,
            sd_of,
            counts,
            logits,
            smooth,
            classes,
            unit,
            concentration,
        } = self.clone();
        Plain {
            family,
            column,
            ignore,
            skip_missing,
            decimal,
            sheet,
            level,
            log,
            sd_of,
            counts,
            logits,
            smooth,
            classes,
            unit,
            concentration,
        }
    }
}

/// Parses one of `names` as the variant that serde knows by that name.
pub(crate) fn choice<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let (name, column) = text.split_once('=').ok_or("write it as in mean=effect")?;
    Ok((name.trim().into(), column.trim().into()))
}

pub(crate) fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| *number > 0.0 && number.is_finite());
    number.ok_or("it must be a positive number")
}

fn level(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse() {
        Ok(fraction @ 0.5..1.0) => Ok(fraction),
        Ok(percent @ 50.0..100.0) => Ok(percent / 100.0),
        _ => Err("it must be at least 0.5 and below 1, as in 0.9 or 90%"),
    }
}
