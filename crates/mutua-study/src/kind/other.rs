//! Bearings, and rows of any other family. Their answer is the population, parameter by parameter.

mod bearings;
#[cfg(feature = "plots")]
mod rose;
mod text;

use std::ops::Range;

use mutua_densities::{Distribution, Family, Role};
use mutua_learning::{Marginal, Posterior, Side, Status, Summary, parameter_names};
use serde::Serialize;

use super::{Answers, Headline, Kind, Mark};
use crate::Study;
use crate::failure::{Failure, Result};
use crate::format::Sheet;
use crate::format::json::Json;
use crate::format::page::{Page, some_of};
use crate::format::scale::{NONE, Scale};
use crate::group::{Context, Group};
#[cfg(feature = "plots")]
use crate::plot::Figure;
use crate::pooled::{Pooled, learning};
use crate::report::json::GroupJson;
use crate::report::{self, sources};

pub(super) struct Other;

/// What a posterior says of one parameter, on the pooled scale.
struct Entry {
    /// Its place among the parameters.
    at: usize,
    name: String,
    scale: Scale,
    /// The median; for an angle, the circular mean; and the mode where there is no probability.
    estimate: Option<f64>,
    marginal: Marginal,
}

/// A value for a family with one parameter, and otherwise a list.
#[derive(Serialize)]
#[serde(untagged)]
enum Each<T> {
    One(T),
    Several(Vec<T>),
}

#[derive(Serialize)]
struct Own {
    answer: AnswerJson,
}

#[derive(Serialize)]
struct AnswerJson {
    from: &'static str,
    parameter: Each<String>,
    estimate: Each<Option<f64>>,
    interval: Each<Option<[f64; 2]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

/// The places and the names of the parameters that are learned.
fn learned_parameters(study: &Study) -> Vec<(usize, String)> {
    let (like, count) = (study.empty.like(), if study.has_bearings() { 1 } else { usize::MAX });
    let signature = like.signature();
    let is_fixed =
        |name: &str| signature.iter().any(|own| own.name == name && own.role == Role::Fixed);
    parameter_names(like)
        .into_iter()
        .enumerate()
        .filter(|(_, name)| !is_fixed(name))
        .take(count)
        .collect()
}

fn entries(study: &Study, posterior: &Posterior<Distribution>) -> Vec<Entry> {
    let mode = posterior.mode.as_ref().map(Family::parameters);
    let entry = |(at, name): (usize, String)| {
        let (scale, marginal) =
            (Scale::of(study, at), posterior.parameter(&name).cloned().unwrap_or_default());
        let centre = if let Scale::Angle { .. } = scale { marginal.mean } else { marginal.median };
        Entry { at, name, scale, estimate: centre.or(mode.as_ref().map(|mode| mode[at])), marginal }
    };
    learned_parameters(study).into_iter().map(entry).collect()
}

impl Entry {
    fn reported(&self) -> Option<f64> {
        self.estimate.map(|estimate| self.scale.reported(estimate))
    }

    fn reported_interval(&self) -> Option<[f64; 2]> {
        self.marginal.interval.map(|ends| ends.map(|end| self.scale.reported(end)))
    }

    /// The estimate, with its interval after `lead` if it has one.
    fn words(&self, lead: &str) -> String {
        match (self.estimate, self.marginal.interval) {
            (Some(_), Some(_)) => {
                let centre =
                    self.scale.median(&Marginal { median: self.estimate, ..self.marginal.clone() });
                format!("{centre} ({lead}{})", self.scale.range(Some(&self.marginal)))
            }
            (Some(mode), None) => self.scale.value(mode, f64::INFINITY) + " (mode)",
            (None, _) => NONE.into(),
        }
    }
}

/// A group's answer, without the work of the other two posteriors.
fn answer(context: &Context, summary: &Summary<Distribution>) -> Result<Vec<Entry>> {
    let prior = context.prior(summary)?;
    let population =
        learning(context, summary, prior.as_ref()).side(Side::Population, &context.learning)?;
    if population.status == Status::Failed {
        return Err(Failure::NoAnswer(format!(
            "for the population: {}",
            population.reason.unwrap_or_default()
        )));
    }
    Ok(entries(context.study, &population))
}

impl Kind for Other {
    fn answers(&self, context: &Context, groups: Range<usize>) -> Answers {
        if context.study.has_bearings() {
            return bearings::answers(context, groups);
        }
        let found = context.each(groups, |group| {
            let summary = group.summary()?;
            Ok((answer(context, &summary)?, summary.diagnostics()?))
        });
        let (mut sheet, names) = (Sheet::default(), learned_parameters(context.study));
        let mut columns = sheet.of(&found);
        for (at, (_, name)) in names.iter().enumerate() {
            let prefix = if names.len() == 1 { String::new() } else { format!("{name}_") };
            columns
                .number(format!("{prefix}estimate"), |(entries, _)| entries[at].reported())
                .interval(&prefix, |(entries, _)| entries[at].reported_interval());
        }
        Answers::new(sheet, &found, |(_, diagnostics)| diagnostics.disagree)
    }

    fn headline(&self, group: Group) -> Result<Headline> {
        let entries = answer(group.context, &*group.summary()?)?;
        let cell = match &entries[..] {
            [only] => only.words(""),
            _ => some_of(
                entries.iter().map(|entry| format!("{} = {}", entry.name, entry.words(""))),
                2,
            ),
        };
        let Entry { name, scale, estimate, marginal, .. } = &entries[0];
        let mark = |(estimate, interval)| Mark {
            axis: name.clone(),
            note: None,
            scale: *scale,
            estimate,
            interval,
        };
        let mark = estimate.zip(marginal.interval).map(mark);
        Ok(Headline { cells: vec![("answer (95% interval)", cell)], mark })
    }

    fn json<'a>(&'a self, pooled: &'a Pooled) -> Result<Box<dyn Json + 'a>> {
        fn each<T>(entries: &[Entry], value: impl Fn(&Entry) -> T) -> Each<T> {
            if let [only] = entries {
                Each::One(value(only))
            } else {
                Each::Several(entries.iter().map(value).collect())
            }
        }
        let population = &pooled.learned.population;
        let entries = entries(pooled.study(), population);
        let is_whole = entries.iter().all(|entry| entry.marginal.interval.is_some());
        let answer = AnswerJson {
            from: Side::Population.name(),
            parameter: each(&entries, |entry| entry.name.clone()),
            estimate: each(&entries, Entry::reported),
            interval: each(&entries, Entry::reported_interval),
            reason: population.reason.clone().filter(|_| !is_whole),
        };
        Ok(Box::new(GroupJson::new(
            pooled,
            Own { answer },
            &pooled.diagnostics,
            sources::json(pooled)?,
        )))
    }

    fn describe(&self, page: &mut Page, pooled: &Pooled) -> Result<()> {
        let entries = entries(pooled.study(), &pooled.learned.population);
        if pooled.study().has_bearings() {
            bearings::describe(page, pooled, &entries[0]);
        } else {
            text::describe(page, pooled, &entries);
        }
        report::text::describe_sources(page, pooled, &|mode| text::brief(pooled, &entries, mode))?;
        report::text::close(page, pooled);
        Ok(())
    }

    #[cfg(feature = "plots")]
    fn figure(&self, pooled: &Pooled) -> Result<Figure> {
        let first = entries(pooled.study(), &pooled.learned.population).swap_remove(0);
        match (pooled.context().options.figure, first.scale) {
            (Some(crate::FigureKind::Contours), _) => report::figure::contours(pooled),
            (None, Scale::Angle { .. }) => Figure::of(vec![rose::rose(pooled)?]),
            _ => report::figure::forest_of_parameter(pooled, first.at, &first.name),
        }
    }
}
