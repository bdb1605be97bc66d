//! Estimates with error bars, in the forms that papers print them.

use mutua_learning::normal_from_limits;

use super::{Fit, Flaw, Form, Lack};
use crate::failure::{Failure, Result};
use crate::table::header::Header;
use crate::table::names::{self, LOWER, MEAN, SD, SE, SIZE, UPPER, VARIANCE};
use crate::table::options::{Log, Options, SdOf};

/// Limits are lopsided when their two arms differ by more than this part of their width.
const LOPSIDED: f64 = 0.1;

#[derive(Debug, Clone, Copy)]
enum Spread {
    Sd(usize),
    Variance(usize),
    Limits { lower: usize, upper: usize, sd_per_width: f64 },
}

#[derive(Debug)]
pub struct Estimates {
    mean: usize,
    spread: Spread,
    /// The size of the sample whose spread is given.
    size: Option<usize>,
    log: Log,
}

pub(super) fn fit(header: &Header, options: &Options) -> Result<Fit, Lack> {
    let mean = header.find(MEAN).ok_or("`mean`")?;
    let limit = |keys, short| header.find(keys).or_else(|| header.find(&[short]));
    let limits = limit(LOWER, "low").zip(limit(UPPER, "high"));
    let chosen = [SE, VARIANCE, SD].into_iter().find(|keys| header.renamed_to(keys).is_some());
    let wants_limits = options.level.is_some() || header.renamed_to(&["lower", "upper"]).is_some();
    let keys =
        chosen.or_else(|| [SE, VARIANCE, SD].into_iter().find(|keys| header.find(keys).is_some()));
    let spread = keys.and_then(|keys| Some((keys, header.find(keys)?)));

    let (columns, form) = match (spread, limits) {
        (Some((keys, column)), _) if !wants_limits => {
            let form = with_sd(mean, (keys, column), header, options);
            let size = form.as_ref().ok().and_then(|form| form.size);
            ([mean, column].into_iter().chain(size).collect(), form)
        }
        (_, Some((lower, upper))) => {
            (vec![mean, lower, upper], with_limits([mean, lower, upper], header, options))
        }
        _ if wants_limits => return Err("`lower` and `upper`".into()),
        _ => return Err("`sd`, `se`, `variance`, or `lower` and `upper`".into()),
    };
    let rival = MEAN.iter().filter_map(|&key| header.find(&[key])).find(|&rival| rival != mean);
    let form = match rival.filter(|_| header.is_free(mean)) {
        Some(rival) => Err(rivalry("estimate", "mean", [mean, rival], header)),
        None => form.map(Form::Estimates),
    };
    Ok(Fit { family: "normal", columns, form })
}

fn rivalry(role: &str, key: &str, [column, rival]: [usize; 2], header: &Header) -> Failure {
    Failure::BadInput(format!(
        "both {} and {} could be the {role}; choose with --column {key}={}, or --ignore one",
        header.shown(column),
        header.shown(rival),
        header.names[column]
    ))
}

fn with_sd(
    mean: usize,
    (keys, column): (&[&str], usize),
    header: &Header,
    options: &Options,
) -> Result<Estimates> {
    let refuse = |cause| Err(Failure::BadInput(cause));
    let name = header.shown(column);
    // metafor's `vi` and `sei` both describe the estimate.
    let is_metafor =
        |column: usize| ["vi", "sei"].contains(&names::key(&header.names[column]).as_str());
    let mut rivals = [SE, VARIANCE, SD].into_iter().filter_map(|keys| header.find(keys));
    let rival = rivals.find(|&rival| rival != column && !(is_metafor(rival) && is_metafor(column)));
    if let (Some(rival), true) = (rival, header.is_free(column)) {
        return Err(rivalry("error bar", keys[0], [column, rival], header));
    }
    let could_be_sample = keys != SE && !is_metafor(column);
    let size = match (header.find(SIZE).filter(|_| could_be_sample), options.sd_of) {
        (Some(size), None) => {
            return refuse(format!(
                "{name} stands beside {}; give --sd-of sample if it is the spread of a sample of that size, or --sd-of estimate if it is the estimate's own error",
                header.shown(size)
            ));
        }
        (None, Some(SdOf::Sample)) => {
            return refuse("--sd-of sample needs the columns `sd` and `n`".into());
        }
        (size, Some(SdOf::Sample)) => size,
        _ => None,
    };
    let log = match options.log {
        None => Log::Off,
        Some(Some(log)) => log,
        Some(None) if is_metafor(column) || has_negative(&[mean], header, options) => Log::Logs,
        Some(None) => {
            return refuse(format!(
                "give --log=logs if {} holds logarithms already, or --log=ratios if it holds ratios and {name} belongs to their logarithms",
                header.shown(mean)
            ));
        }
    };
    let spread = if keys == VARIANCE { Spread::Variance(column) } else { Spread::Sd(column) };
    Ok(Estimates { mean, spread, size, log })
}

fn has_negative(columns: &[usize], header: &Header, options: &Options) -> bool {
    header.numbers(columns, options).iter().flatten().any(|&number| number < 0.0)
}

fn with_limits(columns: [usize; 3], header: &Header, options: &Options) -> Result<Estimates> {
    let refuse = |cause| Err(Failure::BadInput(cause));
    let [mean, lower, upper] = columns;
    let named_level =
        ["68", "80", "90", "99"].into_iter().find(|level| header.names[lower].contains(level));
    if let (Some(level), None) = (named_level, options.level) {
        return refuse(format!(
            "{} is not a 95% limit by its name; give --level {level}",
            header.shown(lower)
        ));
    }
    if options.sd_of.is_some() {
        return refuse("--sd-of needs the columns `sd` and `n`".into());
    }
    let log = match options.log {
        None if are_ratios(&header.numbers(&columns, options)) => {
            return refuse(
                "the limits are lopsided, as those of ratios are; give --log to pool them as ratios, or --log=off to pool them as they are".into(),
            );
        }
        None => Log::Off,
        Some(log) => log.unwrap_or(Log::Ratios),
    };
    let sd_per_width = normal_from_limits(0.0, 1.0, options.level.unwrap_or(0.95))?.sd();
    Ok(Estimates { mean, spread: Spread::Limits { lower, upper, sd_per_width }, size: None, log })
}

/// Whether rows of mean, lower and upper are lopsided as they are, and far less so in logarithms.
fn are_ratios(rows: &[Vec<f64>]) -> bool {
    let lopsidedness = |scale: fn(f64) -> f64| {
        let arms =
            rows.iter().map(|row| (scale(row[0]) - scale(row[1]), scale(row[2]) - scale(row[0])));
        arms.map(|(left, right)| (right - left) / (right + left)).sum::<f64>() / rows.len() as f64
    };
    let plain = lopsidedness(|number| number);
    plain > LOPSIDED && lopsidedness(f64::ln).abs() < plain / 3.0
}

impl Estimates {
    pub fn holds_ratios(&self) -> bool {
        self.log != Log::Off
    }

    #[inline(always)]
    pub fn mean_and_sd(&self, row: &[f64]) -> Result<(f64, f64), Flaw> {
        let positive = |column: usize, requirement| match row[column] {
            value if value > 0.0 => Ok(value),
            value => Err(Flaw::out_of_range(column, value, requirement)),
        };
        let scaled = |column: usize| match self.log {
            Log::Ratios => {
                positive(column, "positive, as a ratio is (for logarithms give --log=logs)")
                    .map(f64::ln)
            }
            Log::Logs | Log::Off => Ok(row[column]),
        };
        let mut sd = match self.spread {
            Spread::Sd(column) => positive(column, "positive")?,
            Spread::Variance(column) => positive(column, "positive")?.sqrt(),
            Spread::Limits { lower, upper, sd_per_width } => {
                if row[lower] >= row[upper] {
                    return Err(Flaw::out_of_range(upper, row[upper], "above the lower limit"));
                }
                if !(row[lower]..=row[upper]).contains(&row[self.mean]) {
                    return Err(Flaw::out_of_range(
                        self.mean,
                        row[self.mean],
                        "between its limits",
                    ));
                }
                (scaled(upper)? - scaled(lower)?) * sd_per_width
            }
        };
        if let Some(size) = self.size {
            sd /= positive(size, "positive")?.sqrt();
        }
        if !(sd > 0.0 && sd.is_finite()) {
            return Err(
                mutua_core::Error::invalid_parameter("sd", "positive and finite", sd).into()
            );
        }
        Ok((scaled(self.mean)?, sd))
    }
}
