//! Estimates with error bars. Their answer is the random-effects posterior of the mean, or the
//! consensus if they are to measure exactly one thing.

mod analysis;
#[cfg(feature = "plots")]
mod figure;
mod json;
mod sources;
mod text;

use std::ops::Range;

use mutua_densities::{Distribution, Normal};
use mutua_learning::synthesis::{Consensus, Pooler, Settings, Tau};

use self::analysis::{Answer, Brief};
use super::{Answers, Headline, Kind, Mark};
use crate::Model;
use crate::failure::Result;
use crate::format::Sheet;
use crate::format::json::Json;
use crate::format::page::Page;
use crate::format::scale::Scale;
use crate::group::{Context, Group};
#[cfg(feature = "plots")]
use crate::plot::Figure;
use crate::pooled::Pooled;
use crate::table::Data;

/// A longer group is binned, which the path for many small ones does not do.
const MAX_SMALL_GROUP: usize = 1 << 15;

struct Estimates {
    /// For the random-effects posterior.
    settings: Settings,
    scale: Scale,
    /// What is estimated, in a sentence: "mean", "risk ratio".
    noun: &'static str,
    is_common: bool,
}

pub(super) fn kind(context: &Context) -> Result<Box<dyn Kind>> {
    let (options, meaning) = (context.options, &context.study.meaning);
    let prior = match &options.prior {
        Some(Distribution::Normal(prior)) => {
            Some(Normal::new(prior.mean(), prior.sd() / options.prior_weight().sqrt())?)
        }
        _ => None,
    };
    let (level, tolerance) = (context.learning.level, context.learning.tolerance);
    let unmeasured = if meaning.holds_ratios { "ratio" } else { "mean" };
    Ok(Box::new(Estimates {
        settings: Settings {
            prior,
            tau: options.tau_scale.map_or(Tau::Jeffreys, Tau::HalfNormal),
            level,
            tolerance,
        },
        scale: Scale::of(context.study, 0),
        noun: meaning.measure.map_or(unmeasured, |measure| measure.title()),
        is_common: options.model == Some(Model::Common),
    }))
}

impl Estimates {
    /// A pooled value on the scale that is reported, unless that is beyond `f64`.
    fn reported(&self, value: f64) -> Option<f64> {
        Some(self.scale.reported(value))
            .filter(|shown| self.scale != Scale::Ratio || shown.is_normal())
    }

    fn reported_interval(&self, [lower, upper]: [f64; 2]) -> Option<[f64; 2]> {
        Some([self.reported(lower)?, self.reported(upper)?])
    }

    /// Normal rows without moderators are answered straight from the columns, and allocate nothing.
    fn briefs(&self, context: &Context, groups: Range<usize>) -> Vec<Result<Brief>> {
        let is_plain = context.options.criterion().is_none();
        let plain = context
            .study
            .kept()
            .filter(|kept| is_plain && kept.shapes.is_empty() && kept.moderators.is_empty());
        let (Some(kept), Ok(mut pooler)) = (plain, Pooler::new(&self.settings)) else {
            return context.each(groups, |group| self.brief(group));
        };
        let (Data::Members(members), mut scratch) = (&kept.data, Vec::new()) else {
            return Vec::new();
        };
        let first = kept.range(groups.start).start;
        let columns = members.columns(first..kept.ends[groups.end - 1], &mut scratch);
        let of_group = |index: usize| {
            let range = kept.range(context.group(index).checked()?.index);
            if range.len() > MAX_SMALL_GROUP {
                return self.brief(context.group(index));
            }
            let [means, sds] =
                [0, 1].map(|column| &columns[column][range.start - first..range.end - first]);
            let weights = kept.weights(range);
            let consensus = Consensus::of(means, sds, weights)?;
            let mut brief = self.brief_of(consensus);
            if !self.is_common && self.is_enough(consensus.weight) {
                let (mean, prediction) =
                    pooler.brief(means, sds, weights).map_err(analysis::explained)?;
                brief.answer = Answer { mean, prediction: Some(prediction) };
            }
            Ok(brief)
        };
        groups.map(of_group).collect()
    }
}

impl Kind for Estimates {
    fn reliability(&self, context: &Context) -> Result<Option<super::Reliability>> {
        super::tracks::reliability(context)
    }

    fn answers(&self, context: &Context, groups: Range<usize>) -> Answers {
        let (found, mut sheet) = (self.briefs(context, groups), Sheet::default());
        let mut columns = sheet.of(&found);
        columns
            .number("estimate", |brief| self.reported(brief.answer.mean.median))
            .number("lower", |brief| self.reported(brief.answer.mean.interval[0]))
            .number("upper", |brief| self.reported(brief.answer.mean.interval[1]));
        if !self.is_common {
            columns
                .interval("prediction_", |brief| self.reported_interval(brief.answer.prediction?))
                .text("from", |brief| brief.answer.origin())
                .number("consensus", |brief| self.reported(brief.consensus.mean));
        }
        columns
            .number("consensus_se", |brief| brief.consensus.sd)
            .number("consensus_no_effect_log10_p", |brief| brief.consensus.test()[1])
            .number("i_squared", |brief| brief.test.map(|test| test.i_squared))
            .number("heterogeneity_p_value", |brief| brief.p_value);
        Answers::new(sheet, &found, Brief::disagree)
    }

    fn headline(&self, group: Group) -> Result<Headline> {
        let Brief { answer, consensus, .. } = self.brief(group)?;
        let mut cells = vec![("answer (95% interval)", self.words(answer.mean, ""))];
        if !self.is_common {
            cells.push(("consensus", self.words(self.normal(consensus), "")));
        }
        let (estimate, interval) = (answer.mean.median, answer.mean.interval);
        Ok(Headline {
            cells,
            mark: Some(Mark {
                axis: self.noun.into(),
                note: None,
                scale: self.scale,
                estimate,
                interval,
            }),
        })
    }

    fn json<'a>(&'a self, pooled: &'a Pooled) -> Result<Box<dyn Json + 'a>> {
        self.analyse(pooled, &mut |analysis| json::of(analysis, pooled))
    }

    fn describe(&self, page: &mut Page, pooled: &Pooled) -> Result<()> {
        self.analyse(pooled, &mut |analysis| text::describe(page, analysis))
    }

    #[cfg(feature = "plots")]
    fn figure(&self, pooled: &Pooled) -> Result<Figure> {
        match pooled.context().options.figure {
            Some(crate::FigureKind::Contours) => crate::report::figure::contours(pooled),
            kind => self.analyse(pooled, &mut |analysis| figure::of(analysis, kind)),
        }
    }

    fn add_details(&self, sheet: &mut Sheet, context: &Context, groups: &[Result<Pooled>]) {
        let detail = |pooled: &Result<Pooled>| {
            self.analyse(pooled.as_ref().map_err(Clone::clone)?, &mut |analysis| {
                let random = analysis
                    .random
                    .as_ref()
                    .ok()
                    .map(|found| (found.tau.quantiles, found.probability_positive));
                let test = analysis.regression.as_ref().and_then(|found| found.test);
                Ok((analysis.brief, random, analysis.reml(), analysis.small_study(), test))
            })
        };
        let found: Vec<_> = groups.iter().map(detail).collect();
        let mut columns = sheet.of(&found);
        columns
            .number("tau", |found| found.1.map(|(tau, _)| tau.median))
            .interval("tau_", |found| found.1.map(|(tau, _)| tau.interval))
            .number("probability_positive", |found| found.1.map(|(_, probability)| probability))
            .number("q", |found| found.0.test.map(|test| test.q))
            .number("tau_squared", |found| found.2.map(|fit| fit.tau_squared))
            .number("random_effects_mean", |found| found.2.map(|fit| fit.mean))
            .number("random_effects_sd", |found| found.2.map(|fit| fit.sd))
            .interval("random_effects_", |found| found.2.map(|fit| fit.interval))
            .interval("knapp_hartung_", |found| Some(found.2?.knapp_hartung?.interval))
            .number("knapp_hartung_no_effect_p_value", |found| {
                Some(found.2?.knapp_hartung?.p_value)
            })
            .number("small_study_p_value", |found| found.3.map(|test| test.p_value));
        if !context.study.meaning.moderators.is_empty() {
            columns.number("moderators_p_value", |found| found.4.map(|[_, p_value]| p_value));
        }
        if self.scale == Scale::Ratio {
            columns
                .number("consensus_ratio", |found| self.reported(found.0.consensus.mean))
                .interval("consensus_ratio_", |found| {
                    self.reported_interval(self.normal(found.0.consensus).interval)
                })
                .number("random_effects_ratio", |found| self.reported(found.2?.mean))
                .interval("random_effects_ratio_", |found| {
                    self.reported_interval(found.2?.interval)
                });
        }
    }

    fn sources(&self, pooled: &Pooled, emit: &mut dyn FnMut(Sheet) -> Result<()>) -> Result<()> {
        self.analyse(pooled, &mut |analysis| sources::emit_sheets(analysis, emit))
    }
}
