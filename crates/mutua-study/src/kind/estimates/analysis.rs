//! Which model answers for one group, and all that is worked out under it.

use mutua_core::Error;
use mutua_densities::Distribution;
use mutua_learning::synthesis::{
    Consensus, Fit, Influences, LikelihoodRatio, MAX_EXACT_ROWS, Measure, MetaRegression,
    Moderator, Quantiles, Settings, SmallStudy, Studies, Synthesis, Tau, Values,
};
use mutua_learning::{Heterogeneity, RandomEffects, Side, Summary};

use super::Estimates;
use crate::failure::{Failure, Result};
use crate::format::rounding::rounded;
use crate::format::scale::Scale;
use crate::group::Group;
pub(super) use crate::kind::Z;
use crate::pooled::Pooled;
use crate::table::{self, Data};

/// The one thing to act on, on the scale that is pooled.
#[derive(Clone, Copy)]
pub(super) struct Answer {
    pub(super) mean: Quantiles,
    /// For a new row's true value. The consensus has none.
    pub(super) prediction: Option<[f64; 2]>,
}

impl Answer {
    pub(super) fn origin(&self) -> &'static str {
        if self.prediction.is_some() { "random_effects" } else { Side::Consensus.name() }
    }
}

/// What a table of many groups says of one.
#[derive(Clone, Copy)]
pub(super) struct Brief {
    pub(super) answer: Answer,
    /// With the prior.
    pub(super) consensus: Consensus,
    pub(super) test: Option<Heterogeneity>,
    /// Of Cochran's Q, or of the likelihood ratio if the rows have exact shapes.
    pub(super) p_value: Option<f64>,
}

impl Brief {
    pub(super) fn disagree(&self) -> bool {
        self.p_value.is_some_and(|p_value| p_value < mutua_learning::SIGNIFICANCE)
    }
}

/// A group's rows as they are, and with every shape taken as normal.
struct Rows<'a> {
    exact: Studies<'a>,
    normal: Studies<'a>,
    consensus: Consensus,
}

/// One group in full.
pub(super) struct Analysis<'a> {
    pub(super) kind: &'a Estimates,
    pub(super) pooled: &'a Pooled<'a>,
    pub(super) studies: Option<&'a Studies<'a>>,
    pub(super) brief: Brief,
    /// The random-effects posterior, or why there is none.
    pub(super) random: Result<Synthesis, String>,
    /// The rows under the answer's model, unless they are not kept or their weights are optimal.
    pub(super) fit: Option<Fit<'a>>,
    /// The moderators' coefficients and subgroups under that model.
    pub(super) effects: Option<Synthesis>,
    pub(super) regression: Option<MetaRegression>,
    pub(super) likelihood_ratio: Option<LikelihoodRatio>,
}

/// A failure of the posterior, with the option that gets round a limit.
pub(super) fn explained(error: Error) -> Failure {
    match error {
        Error::LimitExceeded { limit: MAX_EXACT_ROWS, .. } => {
            Failure::BadInput(format!("{error}; pool fewer with --by, or give --model common"))
        }
        _ if error.is_bad_input() => error.into(),
        _ => Failure::from(error).at("for the random effects"),
    }
}

/// A `summary` of the same rows saves passes over them.
fn with_rows<T>(
    group: Group,
    summary: Option<&Summary<Distribution>>,
    answer: impl FnOnce(Option<&Rows>) -> Result<T>,
) -> Result<T> {
    let Some((kept, range)) = group.kept() else { return answer(None) };
    let (Data::Members(members), mut scratch) = (&kept.data, Vec::new()) else {
        return answer(None);
    };
    let columns = members.columns(range.clone(), &mut scratch);
    let moderator = |(name, values): (&String, &table::Moderator)| match values {
        table::Moderator::Numbers(numbers) => Moderator::numbers(name, &numbers[range.clone()]),
        table::Moderator::Levels(levels) => {
            Moderator::levels(name, range.clone().map(|row| levels.get(row)))
        }
    };
    let moderators = group.study().meaning.moderators.iter().zip(&kept.moderators).map(moderator);
    let mut normal = Studies::new(columns[0], columns[1])?.with_moderators(moderators.collect());
    if let Some(weights) = kept.weights(range.clone()) {
        normal = normal.with_weights(weights)?;
    }
    normal = summary.into_iter().fold(normal, Studies::with_summary);
    let exact = normal.clone().with_shapes(kept.shapes.get(range).unwrap_or_default())?;
    let consensus = summary.map_or_else(|| normal.consensus(), Summary::consensus_of_estimates)?;
    answer(Some(&Rows { exact, normal, consensus }))
}

impl Estimates {
    /// Whether rows of this total weight have a random-effects posterior.
    pub(super) fn is_enough(&self, weight: f64) -> bool {
        self.settings.tau != Tau::Jeffreys || weight >= 2.0 - 1e-9
    }

    pub(super) fn normal(&self, Consensus { mean, sd, .. }: Consensus) -> Quantiles {
        Quantiles { median: mean, interval: [mean - Z * sd, mean + Z * sd], error: 0.0 }
    }

    /// With the consensus of the rows and the prior as the answer.
    pub(super) fn brief_of(&self, rows: Consensus) -> Brief {
        let (consensus, test) =
            (self.settings.prior.iter().fold(rows, Consensus::given), rows.heterogeneity());
        let answer = Answer { mean: self.normal(consensus), prediction: None };
        Brief { answer, consensus, test, p_value: test.map(|test| test.p_value) }
    }

    fn common(&self) -> Settings {
        Settings { tau: Tau::Zero, ..self.settings }
    }

    /// As [`brief_of`](Self::brief_of), for any group.
    fn start(&self, group: Group, rows: Option<&Rows>) -> Result<(Brief, Option<LikelihoodRatio>)> {
        let mut brief = self.brief_of(match rows {
            Some(rows) => rows.consensus,
            None => group.summary()?.consensus_of_estimates()?,
        });
        if group.context.options.criterion().is_some() {
            let optimal = self.brief_of(Pooled::new(group)?.summary().consensus_of_estimates()?);
            brief = Brief { test: brief.test, p_value: brief.p_value, ..optimal };
        }
        // Too many exact rows are refused by their posterior, which the consensus does not need.
        let ratio = rows.and_then(|rows| rows.exact.likelihood_ratio().ok()?);
        Ok((Brief { p_value: ratio.map(|test| test.p_value).or(brief.p_value), ..brief }, ratio))
    }

    /// The random-effects posterior, or why the answer is the consensus instead.
    fn random<'a>(&self, group: Group, rows: Option<&'a Rows>) -> Result<Result<Fit<'a>, String>> {
        let has_moderators = rows.is_some_and(|rows| !rows.exact.moderators().is_empty());
        Ok(match rows {
            _ if group.context.options.criterion().is_some() => {
                Err("optimal weights add up to one row, which says nothing of how true values vary".into())
            }
            _ if !self.is_enough(group.study().weight(group.index)) && !has_moderators => {
                Err("less than two rows' weight says nothing of how true values vary; --tau-scale gives a prior for that".into())
            }
            Some(rows) => match rows.exact.fit(&self.settings) {
                // The weight is enough, so it is counts that leave the mean unbounded.
                Err(Error::Undefined(why)) if !has_moderators => {
                    return Err(Failure::NoAnswer(format!("{why}; bound it with --prior, such as 'normal(0, 2.5)'")));
                }
                fit => Ok(fit.map_err(explained)?),
            },
            None => match group.summary()?.random_effects(&self.settings) {
                Err(Error::Undefined(why)) => Err(why),
                fit => Ok(fit.map_err(explained)?),
            },
        })
    }

    pub(super) fn brief(&self, group: Group) -> Result<Brief> {
        with_rows(group, None, |rows| {
            let mut brief = self.start(group, rows)?.0;
            if !self.is_common {
                if let Ok(fit) = self.random(group, rows)? {
                    let (mean, prediction) = fit.brief().map_err(explained)?;
                    brief.answer = Answer { mean, prediction: Some(prediction) };
                }
            } else if let Some(rows) = rows.filter(|rows| !rows.normal.moderators().is_empty()) {
                brief.answer.mean = rows.normal.fit(&self.common())?.brief()?.0;
            }
            Ok(brief)
        })
    }

    pub(super) fn analyse<T>(
        &self,
        pooled: &Pooled,
        show: &mut dyn FnMut(&Analysis) -> Result<T>,
    ) -> Result<T> {
        let group = pooled.group;
        with_rows(group, pooled.given.as_ref().map(|given| given.summary()), |rows| {
            let (mut brief, likelihood_ratio) = self.start(group, rows)?;
            let found = self.random(group, rows).and_then(|fit| match fit {
                Ok(fit) => Ok(Ok((fit.synthesis().map_err(explained)?, fit))),
                Err(why) => Ok(Err(why)),
            });
            // Beside the consensus it is only for comparison.
            let found = if self.is_common {
                found.unwrap_or_else(|failure| Err(failure.to_string()))
            } else {
                found?
            };
            let (random, mut fit) =
                found.map_or_else(|why| (Err(why), None), |(found, fit)| (Ok(found), Some(fit)));
            let moderated = rows.filter(|rows| !rows.normal.moderators().is_empty());
            let effects = if let (Ok(found), false) = (&random, self.is_common) {
                brief.answer = Answer {
                    mean: found.mean.quantiles,
                    prediction: Some(found.new.quantiles.interval),
                };
                fit = fit.filter(|_| rows.is_some());
                moderated.map(|_| found.clone())
            } else {
                let rows = rows.filter(|_| group.context.options.criterion().is_none());
                fit = rows.map(|rows| rows.normal.fit(&self.common())).transpose()?;
                let effects = moderated.and(fit.as_ref()).map(Fit::synthesis).transpose()?;
                effects.inspect(|found| brief.answer.mean = found.mean.quantiles)
            };
            let regression = moderated
                .map(|rows| rows.normal.meta_regression(self.settings.level))
                .transpose()?;
            let studies = rows.map(|rows| &rows.exact);
            show(&Analysis {
                kind: self,
                pooled,
                studies,
                brief,
                random,
                fit,
                effects,
                regression,
                likelihood_ratio,
            })
        })
    }

    /// `0.49 (0.33 to 0.72)`, with `lead` before the interval.
    pub(super) fn words(&self, quantiles: Quantiles, lead: &str) -> String {
        let [median, interval] = rounded_alike(self.scale, quantiles);
        format!("{median} ({lead}{interval})")
    }
}

/// The median and the interval as they are read, with the same decimals unless they span many
/// powers of ten, and with no digit beyond their error.
pub(super) fn rounded_alike(
    scale: Scale,
    Quantiles { median, interval, error }: Quantiles,
) -> [String; 2] {
    // A normal law's interval is 3.92 sds wide, and two digits of an sd are shown.
    let sd = (interval[1] - interval[0]) / 3.6;
    // Heavy tails must not round the median away.
    let precision = if scale == Scale::Plain { sd.min(median.abs()).max(0.1 * sd) } else { sd };
    let precision = precision.max(100.0 * error);
    let [low, high] = interval.map(|end| scale.shown(end));
    let room = match scale {
        Scale::Ratio => low,
        Scale::Bounded(Measure::Proportion) => low.min(1.0 - high),
        Scale::Bounded(_) => 1.0 - high.max(-low),
        _ => 0.0,
    };
    let is_alike = room > 1e-3 * (high - low) && error < 0.01 * precision;
    let [median, low, high] = [median, interval[0], interval[1]].map(|value| match is_alike {
        true => rounded(scale.shown(value), room.min((high - low) / 3.6)),
        false => scale.value(value, precision),
    });
    [median, format!("{low} to {high}")]
}

impl Analysis<'_> {
    /// The classical fit, at the moderators' averages if there are any.
    pub(super) fn reml(&self) -> Option<RandomEffects> {
        let Some(MetaRegression { tau_squared, average, .. }) = &self.regression else {
            return self.pooled.diagnostics.random_effects;
        };
        let around = |sd: f64| [average.mean - Z * sd, average.mean + Z * sd];
        Some(RandomEffects {
            tau_squared: *tau_squared,
            mean: average.mean,
            sd: average.sd,
            interval: around(average.sd),
            prediction_interval: around(average.sd.hypot(tau_squared.sqrt())),
            knapp_hartung: average.knapp_hartung,
        })
    }

    pub(super) fn small_study(&self) -> Option<SmallStudy> {
        self.studies?.small_study()
    }

    pub(super) fn influences(&self) -> Result<Option<Influences<'_>>> {
        Ok(self.fit.as_ref().map(Fit::influences).transpose()?)
    }

    /// Whether counts had too few studies without a zero for the default prior of τ.
    pub(super) fn has_default_tau_scale(&self) -> bool {
        self.random.as_ref().is_ok_and(|found| found.tau_prior != self.kind.settings.tau)
    }

    /// The names of a subgroup's moderator and of its value.
    pub(super) fn subgroup_name(&self, moderator: usize, level: usize) -> [&str; 2] {
        match self.studies.map(|studies| &studies.moderators()[moderator]) {
            Some(Moderator { name, values: Values::Levels { names, .. } }) => [name, &names[level]],
            _ => ["", ""],
        }
    }

    /// The rows of a subgroup.
    pub(super) fn subgroup_rows(&self, moderator: usize, level: usize) -> Vec<usize> {
        match self.studies.map(|studies| &studies.moderators()[moderator].values) {
            Some(Values::Levels { of_rows, .. }) => {
                (0..of_rows.len()).filter(|&row| of_rows[row] == level).collect()
            }
            _ => Vec::new(),
        }
    }
}
