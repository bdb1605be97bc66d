//! Tracks with full or diagonal covariances. Their answer is their fusion: the consensus of their mean.

#[cfg(feature = "plots")]
mod ellipses;
mod sensors;
mod text;

use std::borrow::Cow;
use std::ops::Range;

use mutua_densities::{Distribution, Family, Pooling};
use mutua_learning::groups::{Groups, TrackAnswer};
use mutua_learning::{Rows, Side, Summary, parameter_names};
use serde::Serialize;

pub(super) use self::sensors::reliability;
use super::{Answers, Headline, Kind, Mark, Reliability, Z};
use crate::Study;
use crate::failure::Result;
use crate::format::Sheet;
use crate::format::json::Json;
use crate::format::page::{Page, some_of};
use crate::format::scale::Scale;
use crate::group::{Context, Group};
#[cfg(feature = "plots")]
use crate::plot::Figure;
use crate::pooled::Pooled;
use crate::report::json::GroupJson;
use crate::report::sources;
use crate::report::text::row_name;
use crate::table::Data;

#[derive(Clone, Copy)]
struct Tracks {
    dimension: usize,
    is_diagonal: bool,
}

pub(super) fn kind(context: &Context) -> Result<Box<dyn Kind>> {
    let like = context.study.empty.like();
    Ok(Box::new(Tracks {
        dimension: like.support().width(),
        is_diagonal: like.facts().pooling == Pooling::DiagonalNormal,
    }))
}

/// One group's answer.
struct Answer<'a> {
    /// The parameters of the fusion.
    fused: Cow<'a, [f64]>,
    /// The same without the outliers. In a table it is only the mean.
    rest: Cow<'a, [f64]>,
    verdict: TrackAnswer,
}

impl Answer<'_> {
    /// From the rows as they were `given` if they are kept, and their `summary`.
    fn of(
        context: &Context,
        given: Option<&Rows<Distribution>>,
        summary: &Summary<Distribution>,
    ) -> Result<Self> {
        let fuse = |summary: &Summary<_>| -> Result<Vec<f64>> {
            let mut both = context.prior(summary)?.unwrap_or_else(|| summary.emptied());
            both.merge(summary)?;
            Ok(both.fusion()?.parameters().into_vec())
        };
        let fuse_rows = |rows: &Rows<_>| match context.options.criterion() {
            Some(criterion) => fuse(rows.reweighted(&rows.optimal_weights(criterion)?)?.summary()),
            None => fuse(rows.summary()),
        };
        let mut verdict = TrackAnswer {
            heterogeneity: summary.diagnostics()?.heterogeneity,
            outliers: Default::default(),
        };
        let (fused, mut rest) = (given.map_or_else(|| fuse(summary), fuse_rows)?, Vec::new());
        if let Some(rows) = given.filter(|_| disagree(&verdict)) {
            verdict.outliers = rows.sources()?.outliers().into();
            let mut weights = rows.weights().map_or_else(|| vec![1.0; rows.len()], <[f64]>::to_vec);
            verdict.outliers.iter().for_each(|&row| weights[row] = 0.0);
            rest = fuse_rows(&rows.reweighted(&weights)?)?;
        }
        Ok(Self { fused: fused.into(), rest: rest.into(), verdict })
    }

    fn of_pooled(pooled: &Pooled) -> Result<Self> {
        let given = pooled.given.as_ref();
        Self::of(pooled.context(), given, given.map_or(pooled.summary(), Rows::summary))
    }

    fn rest(&self) -> Option<&[f64]> {
        (!self.verdict.outliers.is_empty()).then_some(&self.rest)
    }
}

fn disagree(verdict: &TrackAnswer) -> bool {
    verdict.heterogeneity.is_some_and(|test| test.is_significant())
}

/// The study's rows, if they are kept and are members of a family.
fn all_groups(study: &Study) -> Option<Groups<'_>> {
    let kept = study.kept()?;
    let Data::Members(members) = &kept.data else { return None };
    Some(
        Groups::new(members, kept.weights(0..members.len()), &kept.ends)
            .ok()?
            .with_angles(&study.meaning.angles),
    )
}

#[derive(Serialize)]
struct Own<'a> {
    answer: AnswerJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    without_outliers: Option<WithoutJson<'a>>,
}

#[derive(Serialize)]
struct AnswerJson {
    from: &'static str,
    estimate: Vec<f64>,
    sd: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covariance: Option<Vec<Vec<f64>>>,
}

#[derive(Serialize)]
struct WithoutJson<'a> {
    outliers: Vec<Cow<'a, str>>,
    #[serde(flatten)]
    answer: AnswerJson,
}

impl Tracks {
    /// Entry `(i, j)` of the full covariance among these `parameters`.
    fn covariance(self, parameters: &[f64], i: usize, j: usize) -> f64 {
        let (d, i, j) = (self.dimension, i.min(j), i.max(j));
        parameters[d + i * (2 * d - 1 - i) / 2 + j]
    }

    fn sd(self, parameters: &[f64], i: usize) -> f64 {
        if self.is_diagonal {
            parameters[self.dimension + i]
        } else {
            self.covariance(parameters, i, i).sqrt()
        }
    }

    /// `(1202.9 ± 1.4, 420.0 ± 1.1)`, for at most so many coordinates.
    fn words(self, study: &Study, parameters: &[f64], most: usize) -> String {
        let coordinate =
            |i| Scale::of(study, i).estimate(parameters[i], Some(self.sd(parameters, i)), None);
        format!("({})", some_of((0..self.dimension).map(coordinate), most))
    }

    fn answer_json(self, parameters: &[f64]) -> AnswerJson {
        let row = |i| (0..self.dimension).map(|j| self.covariance(parameters, i, j)).collect();
        AnswerJson {
            from: Side::Consensus.name(),
            estimate: parameters[..self.dimension].to_vec(),
            sd: (0..self.dimension).map(|i| self.sd(parameters, i)).collect(),
            covariance: (!self.is_diagonal).then(|| (0..self.dimension).map(row).collect()),
        }
    }

    /// What `show` makes of the answers of these `groups`, each with its group.
    fn with_answers<T>(
        self,
        context: &Context,
        groups: Range<usize>,
        show: impl FnOnce(&[Result<(Group, Answer)>]) -> T,
    ) -> T {
        let all = all_groups(context.study).filter(|_| context.is_of_rows_alone());
        let together = all.and_then(|all| all.tracks(groups.clone()).ok());
        show(&context.each(groups.clone(), |group| {
            let at = group.index - groups.start;
            let answer = if let Some(together) = &together
                && let Ok(verdict) = &together.answers[at]
            {
                let (fused, rest) =
                    together.numbers(at).split_at(together.numbers(at).len() - self.dimension);
                Answer { fused: fused.into(), rest: rest.into(), verdict: verdict.clone() }
            } else if let Some(rows) = group.rows()? {
                Answer::of(context, Some(&rows), rows.summary())?
            } else {
                Answer::of(context, None, &*group.summary()?)?
            };
            Ok((group, answer))
        }))
    }
}

impl Kind for Tracks {
    fn answers(&self, context: &Context, groups: Range<usize>) -> Answers {
        self.with_answers(context, groups, |answers| {
            let (mut sheet, names) =
                (Sheet::default(), parameter_names(context.study.empty.like()));
            let mut columns = sheet.of(answers);
            for (at, name) in names.iter().enumerate() {
                columns.number(name, |(_, answer)| answer.fused[at]);
            }
            columns
                .number("q", |(_, answer)| answer.verdict.heterogeneity.map(|test| test.q))
                .number("equal_means_p_value", |(_, answer)| {
                    answer.verdict.heterogeneity.map(|test| test.p_value)
                })
                .text("outliers", |(group, answer)| {
                    answer
                        .verdict
                        .outliers
                        .iter()
                        .map(|&row| group.label(row))
                        .collect::<Vec<_>>()
                        .join("; ")
                });
            for (at, name) in names[..self.dimension].iter().enumerate() {
                columns.number(format!("without_outliers_{name}"), |(_, answer)| {
                    answer.rest().map(|rest| rest[at])
                });
            }
            Answers::new(sheet, answers, |(_, answer)| disagree(&answer.verdict))
        })
    }

    fn headline(&self, group: Group) -> Result<Headline> {
        self.with_answers(group.context, group.index..group.index + 1, |answers| {
            let (_, Answer { fused, verdict, .. }) = answers[0].as_ref().map_err(Clone::clone)?;
            let outliers = some_of(verdict.outliers.iter().map(|&row| row_name(group, row)), 1);
            let interval = [-Z, Z].map(|sds| fused[0] + sds * self.sd(fused, 0));
            let mark = Mark {
                axis: "mean_1".into(),
                note: None,
                scale: Scale::of(group.study(), 0),
                estimate: fused[0],
                interval,
            };
            Ok(Headline {
                cells: vec![("fused", self.words(group.study(), fused, 2)), ("outliers", outliers)],
                mark: Some(mark),
            })
        })
    }

    fn json<'a>(&'a self, pooled: &'a Pooled) -> Result<Box<dyn Json + 'a>> {
        let found = Answer::of_pooled(pooled)?;
        let outliers = found.verdict.outliers.iter().map(|&row| pooled.group.label(row)).collect();
        let without_outliers =
            found.rest().map(|rest| WithoutJson { outliers, answer: self.answer_json(rest) });
        let own = Own { answer: self.answer_json(&found.fused), without_outliers };
        Ok(Box::new(GroupJson::new(pooled, own, &pooled.diagnostics, sources::json(pooled)?)))
    }

    fn describe(&self, page: &mut Page, pooled: &Pooled) -> Result<()> {
        self.describe_answer(page, pooled, &Answer::of_pooled(pooled)?)
    }

    #[cfg(feature = "plots")]
    fn figure(&self, pooled: &Pooled) -> Result<Figure> {
        use crate::FigureKind;
        use crate::report::figure;
        match pooled.context().options.figure {
            Some(FigureKind::Contours) => figure::contours(pooled),
            None if self.dimension > 1 => {
                Figure::of(vec![self.ellipses(pooled, &Answer::of_pooled(pooled)?)?])
            }
            _ => figure::forest_of_parameter(pooled, 0, "mean_1"),
        }
    }

    fn reliability(&self, context: &Context) -> Result<Option<Reliability>> {
        reliability(context)
    }
}
