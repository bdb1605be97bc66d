//! Effect sizes from raw data, with their large-sample standard errors.

use std::fmt;
use std::str::FromStr;

use mutua_core::{Error, Result};
use mutua_numerics::special::ln_gamma_half_step;

use super::shape::{Row, Shape, cells, finite, positive, require};

/// What is estimated from each study's raw data. The rows are those of metafor's `escalc`.
///
/// ```
/// use mutua_learning::synthesis::Measure;
///
/// let measure: Measure = "risk_ratio".parse()?;
/// let row = measure.row(&[10.0, 100.0, 20.0, 100.0])?.expect("the study has events");
/// assert!((measure.reported(row.mean) - 0.5).abs() < 1e-15);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Measure {
    /// The first arm's risk over the second's, pooled as its logarithm.
    RiskRatio,
    /// The first arm's odds over the second's, pooled as its logarithm.
    OddsRatio,
    /// The first arm's risk less the second's.
    RiskDifference,
    /// The first arm's mean less the second's.
    MeanDifference,
    /// That difference in pooled sds, without its small-sample bias.
    HedgesG,
    /// Pearson's r, pooled as Fisher's z.
    Correlation,
    /// The share of subjects with an event, pooled as its logit.
    Proportion,
}

/// One column of a [`Measure`]'s raw data. Names are in lower case, with `_` between words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RawColumn {
    /// Our name, then those of metafor, RevMan and R's meta.
    pub names: &'static [&'static str],
    /// For a total, the names of a column of non-events that may stand in for it. The total is then
    /// that column plus the events, which are the measure's previous column.
    pub non_events: &'static [&'static str],
}

const fn column(names: &'static [&'static str]) -> RawColumn {
    RawColumn { names, non_events: &[] }
}

const TABLE: [RawColumn; 4] = [
    column(&["events_1", "ai", "experimental_cases", "experimental_events", "event_e", "tpos"]),
    RawColumn {
        names: &["total_1", "n_1", "n1i", "experimental_n", "experimental_total", "n_e"],
        non_events: &["non_events_1", "bi", "tneg"],
    },
    column(&["events_2", "ci", "control_cases", "control_events", "event_c", "cpos"]),
    RawColumn {
        names: &["total_2", "n_2", "n2i", "control_n", "control_total", "n_c"],
        non_events: &["non_events_2", "di", "cneg"],
    },
];
const MEANS: [RawColumn; 6] = [
    column(&["mean_1", "m1i", "experimental_mean", "mean_e"]),
    column(&["sd_1", "sd1i", "experimental_sd", "sd_e"]),
    column(&["n_1", "total_1", "n1i", "experimental_n", "experimental_total", "n_e"]),
    column(&["mean_2", "m2i", "control_mean", "mean_c"]),
    column(&["sd_2", "sd2i", "control_sd", "sd_c"]),
    column(&["n_2", "total_2", "n2i", "control_n", "control_total", "n_c"]),
];
const CORRELATION: [RawColumn; 2] = [column(&["r", "ri", "cor"]), column(&["n", "ni"])];
const PROPORTION: [RawColumn; 2] = [
    column(&["events", "xi", "event"]),
    RawColumn { names: &["total", "ni", "n"], non_events: &["non_events", "mi"] },
];

impl Measure {
    /// Every measure.
    pub const ALL: [Self; 7] = [
        Self::RiskRatio,
        Self::OddsRatio,
        Self::RiskDifference,
        Self::MeanDifference,
        Self::HedgesG,
        Self::Correlation,
        Self::Proportion,
    ];

    /// Our name, metafor's, and the words for a reader.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::RiskRatio => ["risk_ratio", "RR", "risk ratio"],
            Self::OddsRatio => ["odds_ratio", "OR", "odds ratio"],
            Self::RiskDifference => ["risk_difference", "RD", "risk difference"],
            Self::MeanDifference => ["mean_difference", "MD", "mean difference"],
            Self::HedgesG => ["hedges_g", "SMD", "Hedges' g"],
            Self::Correlation => ["correlation", "ZCOR", "correlation"],
            Self::Proportion => ["proportion", "PLO", "proportion"],
        }
    }

    /// Its name, such as `risk_ratio`. Parsing also takes metafor's, such as `RR`.
    pub fn name(self) -> &'static str {
        self.words()[0]
    }

    /// Its name in prose, such as "risk ratio".
    pub fn title(self) -> &'static str {
        self.words()[2]
    }

    /// The columns of its raw data, in the order that [`row`](Self::row) takes them.
    pub fn columns(self) -> &'static [RawColumn] {
        match self {
            Self::RiskRatio | Self::OddsRatio | Self::RiskDifference => &TABLE,
            Self::MeanDifference | Self::HedgesG => &MEANS,
            Self::Correlation => &CORRELATION,
            Self::Proportion => &PROPORTION,
        }
    }

    /// Whether it is pooled as a logarithm.
    pub fn is_ratio(self) -> bool {
        matches!(self, Self::RiskRatio | Self::OddsRatio)
    }

    /// A value on the pooled scale, as people read it: a ratio, a correlation or a proportion.
    pub fn reported(self, pooled: f64) -> f64 {
        match self {
            Self::RiskRatio | Self::OddsRatio => pooled.exp(),
            Self::Correlation => pooled.tanh(),
            Self::Proportion => (1.0 + (-pooled).exp()).recip(),
            _ => pooled,
        }
    }

    /// The inverse of [`reported`](Self::reported).
    pub fn pooled(self, reported: f64) -> f64 {
        match self {
            Self::RiskRatio | Self::OddsRatio => reported.ln(),
            Self::Correlation => reported.atanh(),
            Self::Proportion => (reported / (1.0 - reported)).ln(),
            _ => reported,
        }
    }

    /// The row of one study, from a number for each of the [`columns`](Self::columns).
    ///
    /// It is `None` for a study that says nothing of a ratio: one with no events, or only events.
    /// Where a count is zero, the mean and sd have ½ added to every count, and the shape has not.
    ///
    /// # Errors
    /// The data are impossible, such as more events than subjects. The error names the column.
    pub fn row(self, raw: &[f64]) -> Result<Option<Row>> {
        let (mean, sd, shape) = match (self, raw) {
            (Self::RiskRatio | Self::OddsRatio | Self::RiskDifference, &[a, n1, c, n2]) => {
                let [a, b] = cells(["events_1", "total_1"], a, n1)?;
                let [c, d] = cells(["events_2", "total_2"], c, n2)?;
                if self.is_ratio() && (a + c == 0.0 || b + d == 0.0) {
                    return Ok(None);
                }
                // Counts that were divided by a design effect have no exact likelihood.
                let is_exact = self == Self::OddsRatio && raw.iter().all(|x| x.fract() == 0.0);
                let exact = Shape::Table { events: [a, c], totals: [n1, n2] };
                let (mean, variance) = self.of_table(without_zeros([a, b, c, d]));
                (mean, variance.sqrt(), if is_exact { exact } else { Shape::Normal })
            }
            (Self::MeanDifference | Self::HedgesG, &[mean_1, sd_1, n_1, mean_2, sd_2, n_2]) => {
                let gap = finite("mean_1", mean_1)? - finite("mean_2", mean_2)?;
                let (mean, sd) = self.of_means(gap, [sd_1, sd_2], [n_1, n_2])?;
                (mean, sd, Shape::Normal)
            }
            (Self::Correlation, &[r, n]) => {
                require("r", r, r.abs() < 1.0, "strictly between -1 and 1")?;
                require("n", n, n > 3.0 && n.is_finite(), "above 3")?;
                (r.atanh(), (n - 3.0).sqrt().recip(), Shape::Normal)
            }
            (Self::Proportion, &[events, total]) => {
                let [a, b] = without_zeros(cells(["events", "total"], events, total)?);
                ((a / b).ln(), (1.0 / a + 1.0 / b).sqrt(), Shape::Binomial { events, total })
            }
            _ => {
                let (needed, found) = (self.columns().len(), raw.len());
                return Err(Error::InvalidInput(format!(
                    "a row for {self} has {needed} numbers, but this one has {found}"
                )));
            }
        };
        Ok(Some(Row { shape, ..Row::normal(mean, sd)? }))
    }

    /// The estimate and its variance, from the events and non-events of each arm.
    fn of_table(self, [a, b, c, d]: [f64; 4]) -> (f64, f64) {
        let (n1, n2) = (a + b, c + d);
        match self {
            Self::RiskRatio => (((a / n1) / (c / n2)).ln(), b / n1 / a + d / n2 / c),
            Self::OddsRatio => (((a / b) / (c / d)).ln(), 1.0 / a + 1.0 / b + 1.0 / c + 1.0 / d),
            _ => (a / n1 - c / n2, a * b / n1.powi(3) + c * d / n2.powi(3)),
        }
    }

    /// The estimate and its sd, from the difference of two arms' means.
    fn of_means(
        self,
        gap: f64,
        [sd_1, sd_2]: [f64; 2],
        [n_1, n_2]: [f64; 2],
    ) -> Result<(f64, f64)> {
        for (name, n) in [("n_1", n_1), ("n_2", n_2)] {
            require(name, n, n >= 1.0 && n.is_finite(), "at least 1")?;
        }
        for (name, sd) in [("sd_1", sd_1), ("sd_2", sd_2)] {
            require(name, sd, sd >= 0.0 && sd.is_finite(), "finite and not negative")?;
        }
        require("sd_1", sd_1, sd_1 + sd_2 > 0.0, "positive where `sd_2` is 0")?;
        if self == Self::MeanDifference {
            return Ok((gap, (sd_1 / n_1.sqrt()).hypot(sd_2 / n_2.sqrt())));
        }
        let df = require("n_1 + n_2", n_1 + n_2, n_1 + n_2 > 3.0, "above 3")? - 2.0;
        let pooled_sd = (sd_1 * ((n_1 - 1.0) / df).sqrt()).hypot(sd_2 * ((n_2 - 1.0) / df).sqrt());
        let g = hedges_correction(df) * gap / positive("the pooled sd", pooled_sd)?;
        Ok((g, (1.0 / n_1 + 1.0 / n_2 + g * g / (2.0 * (n_1 + n_2))).sqrt()))
    }
}

/// `Γ(df/2) / (√(df/2) Γ((df − 1)/2))`.
fn hedges_correction(df: f64) -> f64 {
    (-ln_gamma_half_step(0.5 * (df - 1.0))).exp() * (1.0 - df.recip()).sqrt()
}

fn without_zeros<const N: usize>(cells: [f64; N]) -> [f64; N] {
    if cells.contains(&0.0) { cells.map(|cell| cell + 0.5) } else { cells }
}

impl fmt::Display for Measure {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        output.write_str(self.name())
    }
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().replace(['-', ' '], "_");
        let is_named = |measure: &Self| {
            measure.words()[..2].iter().any(|known| known.eq_ignore_ascii_case(&name))
        };
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::InvalidInput(format!("`{text}` is not a measure; the measures are {names}"))
        })
    }
}
