//! Soft labels and votes. Their answer is the population, or what the annotators' reliability makes
//! of an item's votes.

mod annotators;
#[cfg(feature = "plots")]
mod bars;
mod text;

use std::borrow::Cow;
use std::ops::Range;

use mutua_core::Route;
use mutua_densities::{Distribution, Family, Pooling};
use mutua_learning::crowd::Crowd;
use mutua_learning::groups::{self, Groups, LabelAnswer};
use mutua_learning::{Diagnostics, Learned, Posterior, Side};
use serde::Serialize;

use super::{Answers, Headline, Kind, Mark, Reliability};
use crate::failure::{Failure, Result};
use crate::format::json::Json;
use crate::format::page::{Page, name};
use crate::format::rounding::{percent, significant};
use crate::format::scale::Scale;
use crate::format::{Cells, Sheet};
use crate::group::{Context, Group};
#[cfg(feature = "plots")]
use crate::plot::Figure;
use crate::pooled::{Pooled, learning};
use crate::report::json::GroupJson;
use crate::report::sources;
use crate::table::Data;

/// The JSON names so many of the rows that veto a class.
const TOP_VETOERS: usize = 5;

struct Labels {
    /// Where the items teach anything of their annotators. It fails only past its limits.
    crowd: Option<mutua_core::Result<Crowd>>,
}

pub(super) fn kind(context: &Context) -> Result<Box<dyn Kind>> {
    Ok(Box::new(Labels { crowd: annotators::learn(context) }))
}

/// Stretches each interval of soft labels to hold the mode and the mean that are printed beside it.
/// Near 0 and 1, a central interval does not.
pub(crate) fn stretch(learned: &mut Learned<Distribution>) {
    for side in [&mut learned.consensus, &mut learned.population, &mut learned.conventional] {
        let Some(mode) =
            side.mode.as_ref().filter(|mode| mode.facts().pooling == Pooling::Categorical)
        else {
            continue;
        };
        for (marginal, mode) in side.parameters.iter_mut().zip(mode.parameters()) {
            let mean = marginal.mean.unwrap_or(mode);
            marginal.interval = marginal
                .interval
                .map(|[low, high]| [low.min(mode).min(mean), high.max(mode).max(mean)]);
        }
    }
}

/// One group's answer.
#[derive(Clone)]
struct Answer<'a> {
    probabilities: Cow<'a, [f64]>,
    /// Its interval is the population's.
    found: LabelAnswer,
}

impl Answer<'_> {
    fn of(population: &Posterior<Distribution>, diagnostics: &Diagnostics) -> Result<Self> {
        let missing = || {
            Failure::NoAnswer(format!(
                "for the population: {}",
                population.reason.as_deref().unwrap_or_default()
            ))
        };
        let probabilities = population.mode.as_ref().ok_or_else(missing)?.parameters().into_vec();
        let class = LabelAnswer::leading_class(&probabilities);
        let [low, high] = population
            .parameters
            .get(class)
            .and_then(|marginal| marginal.interval)
            .ok_or_else(missing)?;
        let (estimate, &Diagnostics { g_test, disagree, .. }) = (probabilities[class], diagnostics);
        let (interval, mutual_information) = (
            [low.min(estimate), high.max(estimate)],
            diagnostics.mutual_information.unwrap_or(0.0),
        );
        let found = LabelAnswer { class, estimate, interval, mutual_information, g_test, disagree };
        Ok(Self { probabilities: probabilities.into(), found })
    }

    /// The leading class, and then any that tie with it.
    fn leaders(&self) -> impl Iterator<Item = usize> {
        let least = self.found.estimate * (1.0 - 1e-12);
        (self.found.class..self.probabilities.len())
            .filter(move |&class| self.probabilities[class] >= least)
    }
}

#[derive(Serialize)]
struct Own<'a> {
    answer: AnswerJson<'a>,
}

#[derive(Serialize)]
struct AnswerJson<'a> {
    from: &'static str,
    class: Cow<'a, str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tied_with: Vec<Cow<'a, str>>,
    estimate: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    interval: Option<[f64; 2]>,
    probabilities: Cow<'a, [f64]>,
}

#[derive(Serialize)]
struct DiagnosticsJson<'a> {
    #[serde(flatten)]
    others: Diagnostics,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    vetoes: Vec<VetoJson<'a>>,
}

#[derive(Serialize)]
struct VetoJson<'a> {
    class: Cow<'a, str>,
    rows: u64,
    first_labels: Vec<Cow<'a, str>>,
}

impl Labels {
    fn crowd(&self) -> Option<&Crowd> {
        self.crowd.as_ref()?.as_ref().ok()
    }

    /// The population's `answer` for one `group`, or the annotators' in its place.
    fn weighed<'a>(&'a self, group: usize, answer: Answer<'a>) -> Answer<'a> {
        let Some(probabilities) = self.crowd().map(|crowd| crowd.probabilities(group)) else {
            return answer;
        };
        let class = LabelAnswer::leading_class(probabilities);
        Answer {
            probabilities: probabilities.into(),
            found: LabelAnswer { class, estimate: probabilities[class], ..answer.found },
        }
    }

    /// What `show` makes of the answers of these `groups`.
    fn with_answers<T>(
        &self,
        context: &Context,
        groups: Range<usize>,
        show: impl FnOnce(&[Result<Answer>]) -> T,
    ) -> T {
        let together = together(context, groups.clone());
        show(&context.each(groups.clone(), |group| {
            let answer = if let Some(together) = &together {
                let at = group.index - groups.start;
                Answer {
                    found: together.answers[at].clone()?,
                    probabilities: together.numbers(at).into(),
                }
            } else {
                let summary = group.summary()?;
                let prior = context.prior(&summary)?;
                let population = learning(context, &summary, prior.as_ref())
                    .side(Side::Population, &context.learning)?;
                Answer::of(&population, &summary.diagnostics()?)?
            };
            Ok(self.weighed(group.index, answer))
        }))
    }
}

/// The populations of many groups at once, where they rest on the kept rows alone.
fn together(context: &Context, groups: Range<usize>) -> Option<groups::Answers<LabelAnswer>> {
    let (study, options) = (context.study, &context.learning);
    let is_plain =
        context.is_of_rows_alone() && study.second.is_none() && options.route == Route::Auto;
    let kept = study.kept().filter(|_| is_plain)?;
    let [weights, totals] =
        [&kept.weights, &kept.totals].map(|column| (!column.is_empty()).then_some(&column[..]));
    match &kept.data {
        Data::Members(members) => Groups::new(members, weights, &kept.ends)
            .ok()?
            .with_totals(totals)
            .labels(groups, options)
            .ok(),
        Data::Votes(votes) => {
            groups::votes(votes, study.meaning.classes.len(), weights, &kept.ends, groups, options)
                .ok()
        }
        Data::Bearings { .. } => None,
    }
}

impl Kind for Labels {
    fn answers(&self, context: &Context, groups: Range<usize>) -> Answers {
        let study = context.study;
        self.with_answers(context, groups, |answers| {
            let mut sheet = Sheet::default();
            let mut columns = sheet.of(answers);
            columns
                .text("class", |answer| study.class(answer.found.class))
                .number("estimate", |answer| answer.found.estimate);
            if self.crowd().is_none() {
                columns.interval("", |answer| answer.found.interval);
            }
            columns.number("mutual_information", |answer| answer.found.mutual_information);
            if study.meaning.holds_counts {
                columns.number("g_test_p_value", |answer| {
                    answer.found.g_test.map(|test| test.p_value)
                });
            }
            for class in 0..study.empty.like().parameters().len() {
                columns.number(["probability_", &study.class(class)].concat(), |answer| {
                    answer.probabilities[class]
                });
            }
            Answers::new(sheet, answers, |answer| answer.found.disagree)
        })
    }

    fn headline(&self, group: Group) -> Result<Headline> {
        self.with_answers(group.context, group.index..group.index + 1, |answers| {
            let answer = answers[0].as_ref().map_err(Clone::clone)?;
            let LabelAnswer { class, estimate, interval, mutual_information, .. } = answer.found;
            let (probability, axis, interval) = match self.crowd() {
                Some(_) => (
                    ("probability", percent(estimate)),
                    "the probability of the leading class",
                    [estimate; 2],
                ),
                None => (
                    ("share (95% interval)", text::share(estimate, interval)),
                    "the share of the leading class",
                    interval,
                ),
            };
            let cells = vec![
                ("class", text::leaders(group.study(), answer)),
                probability,
                ("score (nats)", significant(mutual_information, 2)),
            ];
            let note = Some(name(&group.study().class(class)));
            Ok(Headline {
                cells,
                mark: Some(Mark {
                    axis: axis.into(),
                    note,
                    scale: Scale::Plain,
                    estimate,
                    interval,
                }),
            })
        })
    }

    fn json<'a>(&'a self, pooled: &'a Pooled) -> Result<Box<dyn Json + 'a>> {
        let (study, mut others) = (pooled.study(), pooled.diagnostics.clone());
        let answer =
            self.weighed(pooled.group.index, Answer::of(&pooled.learned.population, &others)?);
        let answer = AnswerJson {
            from: if self.crowd().is_some() { "annotators" } else { Side::Population.name() },
            class: study.class(answer.found.class),
            tied_with: answer.leaders().skip(1).map(|class| study.class(class)).collect(),
            estimate: answer.found.estimate,
            interval: self.crowd().is_none().then_some(answer.found.interval),
            probabilities: answer.probabilities,
        };
        let vetoes = std::mem::take(&mut others.vetoes).into_iter().map(|veto| {
            let rows = pooled.rows().into_iter().flat_map(|rows| rows.vetoes(veto.class));
            let first_labels = rows
                .take(TOP_VETOERS.min(veto.rows as usize))
                .map(|row| pooled.group.label(row))
                .collect();
            VetoJson { class: study.class(veto.class), rows: veto.rows, first_labels }
        });
        let diagnostics = DiagnosticsJson { vetoes: vetoes.collect(), others };
        Ok(Box::new(GroupJson::new(pooled, Own { answer }, diagnostics, sources::json(pooled)?)))
    }

    fn describe(&self, page: &mut Page, pooled: &Pooled) -> Result<()> {
        text::describe(page, pooled, &Answer::of(&pooled.learned.population, &pooled.diagnostics)?)
    }

    #[cfg(feature = "plots")]
    fn figure(&self, pooled: &Pooled) -> Result<Figure> {
        use crate::FigureKind;
        use crate::report::figure;
        match pooled.context().options.figure {
            Some(FigureKind::Contours) => figure::contours(pooled),
            Some(_) => figure::forest_of_parameter(pooled, 0, "probabilities_1"),
            None => Figure::of(vec![bars::bars(pooled)]),
        }
    }

    fn sources(&self, pooled: &Pooled, emit: &mut dyn FnMut(Sheet) -> Result<()>) -> Result<()> {
        let (Some(rows), mut start) = (pooled.rows(), 0) else { return Ok(()) };
        let vetoed = |row: usize| {
            let logarithms =
                rows.members().get(row).view().as_categorical().map(|row| row.ln_probabilities());
            let classes = pooled.diagnostics.vetoes.iter().map(|veto| veto.class);
            let zeros = classes.filter(|&class| {
                logarithms.as_ref().is_some_and(|all| all[class] == f64::NEG_INFINITY)
            });
            zeros.map(|class| pooled.study().class(class)).collect::<Vec<_>>().join("; ")
        };
        sources::emit_sheets(pooled, &mut |mut sheet| {
            let run = start..start + sheet.rows();
            start = run.end;
            sheet.push("vetoes", Cells::texts(run.map(vetoed)));
            emit(sheet)
        })
    }

    fn reliability(&self, context: &Context) -> Result<Option<Reliability>> {
        Ok(self
            .crowd
            .as_ref()
            .zip(context.study.kept())
            .map(|(crowd, kept)| annotators::reliability(crowd, kept)))
    }
}

/// The classes, from the most probable in the population down.
fn ranked_classes(pooled: &Pooled) -> Vec<usize> {
    let shares = pooled.learned.population.mode.as_ref().unwrap_or(pooled.like()).parameters();
    let mut classes: Vec<_> = (0..shares.len()).collect();
    classes.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    classes
}
