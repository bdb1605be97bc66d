//! The options that say how to read a table.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mutua::learning::synthesis::Measure;
use mutua_study::table::{HiddenRows, Log, Mark, Options as Plain, SdOf, Unit};
use serde::de::DeserializeOwned;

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
    /// One more spelling of a missing value, such as 999
    #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Leave out the rows that have a missing value, and list them
    #[arg(long)]
    skip_missing: bool,
    /// The decimal mark [default: the one that the numbers need]
    #[arg(long, value_parser = choice::<Mark>(&["point", "comma"]), value_name = "MARK")]
    decimal: Option<Mark>,
    /// The sheet of a workbook [default: the only one that holds a table]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// What to do with the hidden rows of a workbook
    #[arg(long, value_parser = choice::<HiddenRows>(&["keep", "skip"]), value_name = "WHAT")]
    hidden_rows: Option<HiddenRows>,
    /// In an array of three axes, the one that holds the items, from 0; each item is a group
    #[arg(long, value_name = "N")]
    items_axis: Option<usize>,
    /// Estimates: the level of the columns `lower` and `upper` [default: that of their headings, or 0.95]
    #[arg(long, value_parser = level)]
    level: Option<f64>,
    /// Estimates: pool ratios on the log scale, and report them as ratios; say if the table holds ratios or logs
    #[arg(long, value_parser = choice::<Log>(&["auto", "ratios", "logs", "off"]), value_name = "GIVEN", require_equals = true, num_args = 0..=1, default_missing_value = "auto")]
    log: Option<Log>,
    /// Estimates: what the column `sd` describes, when the table also has `n`
    #[arg(long, value_parser = choice::<SdOf>(&["estimate", "sample"]), value_name = "WHAT")]
    sd_of: Option<SdOf>,
    /// Estimates from raw data: risk_ratio, odds_ratio, risk_difference, mean_difference, hedges_g, correlation or proportion
    #[arg(long)]
    measure: Option<Measure>,
    /// Estimates: the columns on which they may depend; one of text gives subgroups
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    moderators: Vec<String>,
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
    #[arg(long, value_name = "NAMES", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Vec<String>,
    /// Votes: the columns that each hold the classes that one annotator chose
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    annotators: Vec<String>,
    /// Angles: their unit [default: that of their heading]
    #[arg(long, value_parser = choice::<Unit>(&["degrees", "radians"]))]
    unit: Option<Unit>,
    /// Bearings: they are lines, so that θ and θ + 180° are one
    #[arg(long)]
    axial: bool,
    /// Bearings: the fixed concentration κ of every row [default: estimated from the angles]
    #[arg(long, value_name = "K", value_parser = positive)]
    concentration: Option<f64>,
}

impl Options {
    /// The same options, as the study crate takes them.
    pub(crate) fn plain(&self) -> Plain {
        macro_rules! copy {
            ($($field:ident)+) => {{
                let Self { $($field),+ } = self.clone();
                Plain { $($field),+ }
            }};
        }
        copy! {
            family column ignore missing skip_missing decimal sheet hidden_rows items_axis level log
            sd_of measure moderators counts logits smooth classes annotators unit axial concentration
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

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| *number > 0.0 && number.is_finite());
    number.ok_or("it must be a positive number")
}

fn level(text: &str) -> Result<f64, &'static str> {
    positive(text.trim_end_matches('%'))
}
