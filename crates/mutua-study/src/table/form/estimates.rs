//! Estimates with error bars, in the forms that papers and programs print them.

mod scales;

use mutua_learning::synthesis::Row;

use super::limits::{self, Scales};
use super::{Fit, Flaw, Form, Lack, lack};
use crate::failure::Result;
use crate::table::header::Header;
use crate::table::layout::Role;
use crate::table::names::{
    self, DF, LOG_RATIO, LOG_SE, LOWER, MEAN, MINUS, Name, PLUS, RATIO, SD, SE, SIZE, UPPER,
    VARIANCE,
};
use crate::table::options::{Options, SdOf};
use crate::table::{Request, heading, refuse};

const ERROR_BARS: [Name; 4] = [SE, VARIANCE, SD, LOG_SE];

#[derive(Debug, Clone, Copy)]
struct ErrorBar {
    column: usize,
    is_se: bool,
    is_variance: bool,
    /// How many standard errors it holds.
    coverage: f64,
    /// The size of the sample whose spread it is.
    size: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
enum Spread {
    Bar(ErrorBar),
    Limits([usize; 2]),
    /// The errors below and above.
    Split([usize; 2]),
}

#[derive(Debug)]
pub(in crate::table) struct Estimates {
    mean: usize,
    spread: Spread,
    /// An error bar and limits that stand side by side, and must agree.
    both: Option<(ErrorBar, [usize; 2])>,
    /// The most that printing rounded off the estimate, that error bar and those limits.
    max_rounding: [f64; 4],
    /// How many standard errors lie between the estimate and a limit.
    z: f64,
    df: Option<usize>,
    scales: Scales,
    /// Whether what is pooled is the logarithm of a ratio.
    is_logarithm: bool,
}

pub(super) fn fit(header: &Header, options: &Options, request: &Request) -> Result<Fit, Lack> {
    let is_chosen = |name: Name| header.find(name).is_some_and(|column| !header.is_free(column));
    let first_bar = ERROR_BARS.into_iter().find(|&name| is_chosen(name));
    let first_bar = first_bar.or(ERROR_BARS.into_iter().find(|&name| header.find(name).is_some()));
    let first_bar = first_bar.and_then(|name| Some((name, header.find(name)?)));
    let bar = first_bar
        .or(ERROR_BARS.into_iter().find_map(|name| Some((name, header.usual(name).next()?))));
    let first_limits = header.find(LOWER).zip(header.find(UPPER));
    let limit = |name| header.find(name).or(header.usual(name).next());
    let limits = limit(LOWER).zip(limit(UPPER)).map(<[usize; 2]>::from);
    let split = header.find(MINUS).zip(header.find(PLUS)).filter(|_| !request.mixes_families);

    let mut means: Vec<_> = header.all(MEAN.first.split(' ')).collect();
    let has_first_mean = !means.is_empty();
    let is_fallback =
        !has_first_mean || (first_bar.is_none() && first_limits.is_none() && split.is_none());
    for name in [MEAN, LOG_RATIO, RATIO] {
        if means.is_empty() {
            means.extend(header.usual(name));
        }
    }
    let Some(&mean) = means.first() else {
        return Err(lack("`mean`", &Vec::from_iter(bar.map(|(_, column)| column))));
    };
    // An estimate and limits under our own names outrank an error bar under another's.
    let wants_limits = options.level.is_some()
        || is_chosen(LOWER)
        || is_chosen(UPPER)
        || (has_first_mean && first_bar.is_none() && first_limits.is_some());
    let bar = bar.map(|(name, column)| error_bar(name, column, header, options, wants_limits));
    let df = header.find(DF).filter(|&column| header.has_numbers(column));
    let spread = match (&bar, limits, split) {
        (_, Some(limits), _) if wants_limits || bar.is_none() => Ok(Spread::Limits(limits)),
        (Some(_), None, _) if options.level.is_some() => refuse(
            "--level gives the level of a table's limits, but this table has no `lower` and `upper`; drop it, since the intervals that are reported always hold 95%",
        ),
        (Some(bar), ..) => bar.clone().map(Spread::Bar),
        (_, _, Some(split)) => Ok(Spread::Split(split.into())),
        _ => return Err(lack("`sd`, `se`, `variance`, or `lower` and `upper`", &[mean])),
    };
    let form = spread.and_then(|spread| {
        check_alone("estimate", "mean", mean, means.iter().copied(), header)?;
        let z =
            limits.map(|limits| heading::limits_coverage(header, limits, options.fraction_level()));
        let (z, both) = (z.transpose()?.unwrap_or(0.0), bar.and_then(Result::ok).zip(limits));
        let has_se = matches!(spread, Spread::Bar(bar) if bar.is_se) && !request.mixes_families;
        let df = df.filter(|_| has_se);
        let rounding =
            |column| limits::fixed_rounding(header.cells(column)).unwrap_or(f64::INFINITY);
        let max_rounding = both.map_or([0.0; 4], |(bar, [lower, upper])| {
            [mean, bar.column, lower, upper].map(rounding)
        });
        Estimates {
            mean,
            spread,
            both,
            max_rounding,
            z,
            df,
            scales: Scales::Same,
            is_logarithm: false,
        }
        .settled(header, options)
    });
    let columns = form.as_ref().map_or(vec![(mean, Role::Number); 2], Estimates::columns);
    Ok(Fit { family: "normal", columns, form: form.map(Form::Estimates), is_fallback })
}

/// Refuses a `column` that has one of the `rivals` beside it, unless an option chose it.
fn check_alone(
    role: &str,
    key: &str,
    column: usize,
    mut rivals: impl Iterator<Item = usize>,
    header: &Header,
) -> Result<()> {
    let is_twin =
        |rival: usize| names::key(&header.names[rival]) == names::key(&header.names[column]);
    let Some(rival) = rivals.find(|&rival| !is_twin(rival)).filter(|_| header.is_free(column))
    else {
        return Ok(());
    };
    refuse(format!(
        "both {} and {} could be the {role}; choose with --column {}, or --ignore one",
        header.shown(column),
        header.shown(rival),
        names::argument(&format!("{key}={}", header.names[column]))
    ))
}

/// Whether the column is `vi` or `sei`, which in metafor both describe the estimate as it is pooled.
fn is_metafor(header: &Header, column: usize) -> bool {
    names::among("vi sei", &names::key(&header.names[column]))
}

fn error_bar(
    name: Name,
    column: usize,
    header: &Header,
    options: &Options,
    is_spare: bool,
) -> Result<ErrorBar> {
    let rivals = ERROR_BARS.into_iter().filter_map(|name| header.find(name));
    let rivals = rivals.filter(|&rival| !(is_metafor(header, rival) && is_metafor(header, column)));
    check_alone("error bar", name.own(), column, rivals, header)?;
    let could_be_sample = [SD, VARIANCE].contains(&name) && !is_metafor(header, column);
    let size = match (header.find(SIZE).filter(|_| could_be_sample), options.sd_of) {
        (Some(size), None) => {
            return refuse(format!(
                "{} stands beside {}; give --sd-of sample if it is the spread of a sample of that size, or --sd-of estimate if it is the estimate's own error",
                header.shown(column),
                header.shown(size)
            ));
        }
        (None, Some(SdOf::Sample)) if !is_spare => {
            return refuse("--sd-of sample needs the columns `sd` and `n`");
        }
        (size, Some(SdOf::Sample)) => size,
        _ => None,
    };
    Ok(ErrorBar {
        column,
        is_se: name == SE,
        is_variance: name == VARIANCE,
        coverage: heading::coverage(&header.names[column]).unwrap_or(1.0),
        size,
    })
}

impl ErrorBar {
    /// The standard error, given the number in its column.
    #[inline(always)]
    fn sd(&self, number: f64, size: f64) -> f64 {
        let sd = if self.is_variance { number.sqrt() } else { number };
        sd / (self.coverage * size.sqrt())
    }
}

impl Estimates {
    /// The columns of the spread.
    fn errors(&self) -> Vec<usize> {
        match self.spread {
            Spread::Bar(bar) => vec![bar.column],
            Spread::Limits(pair) | Spread::Split(pair) => pair.into(),
        }
    }

    /// The columns that must all carry `%`, or none.
    pub(in crate::table) fn on_one_scale(&self) -> Vec<usize> {
        [vec![self.mean], self.errors()].concat()
    }

    fn columns(&self) -> Vec<(usize, Role)> {
        let size = if let Spread::Bar(bar) = self.spread { bar.size } else { None };
        let needed: Vec<_> = self.on_one_scale().into_iter().chain(size).collect();
        let checks = self
            .both
            .iter()
            .flat_map(|(bar, limits)| limits.iter().copied().chain([bar.column]).chain(bar.size));
        let spare = checks.chain(self.df).filter(|column| !needed.contains(column));
        needed
            .iter()
            .map(|&column| (column, Role::Number))
            .chain(spare.map(|column| (column, Role::Optional)))
            .collect()
    }

    /// Whether rows may be other than normal.
    #[inline]
    pub(super) fn has_shapes(&self) -> bool {
        self.df.is_some() || matches!(self.spread, Spread::Split(_))
    }

    pub(super) fn holds_ratios(&self) -> bool {
        self.is_logarithm
    }

    /// The columns of the estimate and its error, and whether that is a variance, if a row is no more.
    pub(in crate::table) fn plain(&self) -> Option<([usize; 2], bool)> {
        let Spread::Bar(bar @ ErrorBar { coverage: 1.0, size: None, .. }) = self.spread else {
            return None;
        };
        let is_plain = self.scales == Scales::Same && self.both.is_none() && self.df.is_none();
        is_plain.then_some(([self.mean, bar.column], bar.is_variance))
    }

    pub(super) fn row(&self, row: &[f64]) -> Result<Row, Flaw> {
        let positive = |column: usize| Flaw::unless(row, column, row[column] > 0.0, "positive");
        let scaled = |column: usize, is_ratio: bool| match is_ratio {
            true => Flaw::unless(
                row,
                column,
                row[column] > 0.0,
                "positive, as a ratio is (for logarithms give --log=logs)",
            )
            .map(f64::ln),
            false => Ok(row[column]),
        };
        let mean = scaled(self.mean, self.scales.has_ratio_estimate())?;
        let sd = match self.spread {
            Spread::Bar(bar) => {
                let sd = bar.sd(positive(bar.column)?, bar.size.map_or(Ok(1.0), positive)?);
                if self.scales == Scales::RatioError { sd / row[self.mean] } else { sd }
            }
            Spread::Limits([lower, upper]) => {
                Flaw::unless(row, upper, row[lower] < row[upper], "above the lower limit")?;
                let are_ratios = self.scales != Scales::Same;
                let [low, high] = [scaled(lower, are_ratios)?, scaled(upper, are_ratios)?];
                Flaw::unless(row, self.mean, (low..=high).contains(&mean), "between its limits")?;
                (0.5 * high - 0.5 * low) / self.z
            }
            // Physicists write the error below with its sign.
            Spread::Split([minus, plus]) => {
                return Ok(Row::split_normal(mean, row[minus].abs(), row[plus])?);
            }
        };
        if self.both.is_some() && !self.agrees(row, self.scales, false) {
            return Err(self.disagreement(row));
        }
        match self.df.map(|column| row[column]).filter(|df| !df.is_nan()) {
            Some(df) => Ok(Row::student_t(mean, sd, df)?),
            None if sd > 0.0 && sd < f64::INFINITY => {
                Ok(Row { mean, sd, shape: Default::default() })
            }
            None => Ok(Row::normal(mean, sd)?),
        }
    }
}
