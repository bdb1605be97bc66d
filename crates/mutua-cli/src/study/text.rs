//! The answer in plain words, on one screen.

mod bearings;
mod classes;
mod estimates;
mod groups;
mod page;
mod parameters;

use std::io::Write;

use indexmap::IndexMap;
use mutua::Method;
use mutua::densities::Distribution;
use mutua::learning::{Criterion, Heterogeneity, Side, Source, Sources, VolumeKind};

use self::page::{Page, counted, name, some_of};
use super::answer::{Answer, Without};
use super::report::{Answers, Report};
use super::scale::Scale;
use crate::failure::Result;
use crate::rounding::{percent, significant};

/// So many of the rows that stand out are named.
const OUTLIERS: usize = 3;

pub(super) fn write(answers: &Answers, output: &mut dyn Write) -> Result<()> {
    let (report, mut page) = (answers.report, Page::default());
    match answers.only() {
        Some(answer) => answers.computing(|| describe(&mut page, report, answer))?,
        None => groups::describe(&mut page, answers),
    }
    for note in &report.study.notes {
        page.say(format!("Note: {note}."));
    }
    Ok(output.write_all(page.text().as_bytes())?)
}

fn describe(page: &mut Page, report: &Report, answer: &Answer) -> Result<()> {
    match answer.like() {
        Distribution::Normal(_) => estimates::describe(page, report, answer),
        Distribution::Categorical(_) => classes::describe(page, answer),
        _ if answer.diagnostics.rayleigh.is_some() => bearings::describe(page, answer),
        _ => parameters::describe(page, report, answer),
    }
    if let Some(sources) = answer.sources()?.filter(|_| answer.summary().rows() > 1) {
        describe_sources(page, answer, &sources)?;
    }
    // Weights that add up to 1 leave these gaps by design.
    if report.extras.criterion.is_none() {
        describe_gaps(page, answer);
    }
    page.say(basis(report, answer));
    Ok(())
}

/// `Q = 152.2 on 12 df, p = 2.0e-26, I² = 92%`.
fn heterogeneity(test: &Heterogeneity) -> String {
    let df = if test.df.fract() == 0.0 { test.df.to_string() } else { significant(test.df, 3) };
    let q = significant(test.q, if test.q < 100.0 { 3 } else { 4 });
    format!("Q = {q} on {df} df, {}, I² = {}", chance(test.p_value), percent(test.i_squared))
}

fn chance(p_value: f64) -> String {
    if p_value < 1e-300 { "p < 1e-300".into() } else { format!("p = {}", significant(p_value, 2)) }
}

/// The first lines. Disagreement comes before the `finding`, since it says how to read that.
fn open(page: &mut Page, answer: &Answer, noun: &str, finding: String) {
    let mut lines = [finding, verdict(answer, noun)];
    if answer.diagnostics.disagree {
        lines.reverse();
    }
    lines.into_iter().for_each(|line| page.say(line));
    if answer.diagnostics.disagree && answer.learned.consensus.mode.is_some() {
        page.say("The consensus assumes that they agree, so it claims too much.");
    }
}

/// Whether the rows, which are each a `noun`, agree.
fn verdict(answer: &Answer, noun: &str) -> String {
    let (found, rows) = (&answer.diagnostics, answer.summary().rows());
    let subject = counted(rows, noun);
    match (found.heterogeneity, found.consensus_divergence) {
        _ if rows == 1 => format!("There is only {subject}, so nothing can disagree with it."),
        (Some(test), _) if found.disagree => {
            format!("The {subject} disagree: {}.", heterogeneity(&test))
        }
        (Some(test), _) => format!("The {subject} show no disagreement: {}.", heterogeneity(&test)),
        _ if !found.spread.is_empty() => {
            format!("The {subject} weigh too little to test whether they agree.")
        }
        (None, None) => format!("The {subject} disagree, and have no consensus."),
        (None, Some(nats)) => {
            let finding = if found.disagree { "disagree" } else { "broadly agree" };
            format!(
                "The {subject} {finding}: on average they lie {} nats from their consensus.",
                significant(nats, 2)
            )
        }
    }
}

fn describe_sources(
    page: &mut Page,
    answer: &Answer,
    sources: &Sources<Distribution>,
) -> Result<()> {
    let is_unequal = |source: &Source| source.share * answer.summary().rows() as f64 > 1.0 + 1e-9;
    let largest = sources.largest_shares(1)?.into_iter().find(is_unequal);
    let mut outliers = sources.farthest(OUTLIERS + 1)?;
    outliers.retain(|source| source.stands_out);
    let without = |source: &Source| -> Result<String> {
        let rest = answer.without(sources, source, 1)?.map(|without| match without {
            Without::Mean(law) => Scale::of(answer, 0).estimate(law.mean(), Some(law.sd()), None),
            Without::Mode(mode) => parameters::brief(answer, &mode),
        });
        Ok(rest.map(|rest| format!("; without it the consensus is {rest}")).unwrap_or_default())
    };
    if let Some(source) = largest {
        let (row, share) = (row_name(answer, source.index), percent(source.share));
        page.say(format!("Largest share: {row}, with {share}{}.", without(&source)?));
    }
    if let Some(farthest) = outliers.first() {
        let named = outliers.iter().map(|source| {
            format!("{} ({} sd)", row_name(answer, source.index), significant(source.residual, 2))
        });
        let effect = if largest.is_none() { without(farthest)? } else { String::new() };
        let effect = if outliers.len() > 1 {
            effect.replace("without it", "without the first")
        } else {
            effect
        };
        page.say(format!("Standing out: {}{effect}.", some_of(named, OUTLIERS)));
    }
    Ok(())
}

fn row_name(answer: &Answer, row: usize) -> String {
    let label = answer.label(row);
    if label.bytes().all(|byte| byte.is_ascii_digit()) {
        format!("row {}", name(&label))
    } else {
        name(&label)
    }
}

/// Why a posterior, or a part of one, is missing. Vetoes have been explained already.
fn describe_gaps(page: &mut Page, answer: &Answer) {
    let mut gaps: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for (side, posterior) in answer.learned.sides() {
        let is_explained = side == Side::Consensus && !answer.diagnostics.vetoes.is_empty();
        if let (Some(reason), false) = (&posterior.reason, is_explained) {
            let name =
                if side == Side::Conventional { "conventional posterior" } else { side.name() };
            gaps.entry(reason).or_default().push(name);
        }
    }
    for (reason, sides) in gaps {
        let subject = match sides[..] {
            [_, _, _] => "three posteriors".into(),
            _ => sides.join(" and the "),
        };
        page.say(format!("For the {subject}: {reason}."));
    }
}

/// The assumptions that the posteriors rest on.
fn basis(report: &Report, answer: &Answer) -> String {
    let prior = match &report.options.prior {
        Some(prior) => format!(
            "The prior is {}, with weight {},",
            crate::labels::shortened(&prior.to_string(), 60),
            report.options.prior_weight
        ),
        None => "The prior is flat".into(),
    };
    let volume = match answer.learned.volume {
        VolumeKind::FisherRao => "Fisher–Rao",
        VolumeKind::Coordinate => "coordinate",
        VolumeKind::Perks => "Perks",
    };
    let mut basis = format!("{prior} in the {volume} volume.");
    let integrated = Side::ALL
        .into_iter()
        .map(|side| answer.side(side))
        .filter(|side| side.method != Method::ClosedForm);
    if let Some(side) = integrated.max_by(|a, b| a.error.total_cmp(&b.error)) {
        // An error too small to reach the digits shown is left to the JSON.
        let error =
            if side.error > 1e-6 { format!(", to {:.0e}", side.error) } else { String::new() };
        basis += &format!(" Integrals are by {}{error}.", side.method);
    }
    if let Some(criterion) = report.extras.criterion {
        let size = if criterion == Criterion::Trace { "trace" } else { "determinant" };
        basis += &format!(
            " The weights add up to 1 and minimise the {size}, so the consensus holds however the rows are correlated."
        );
    }
    if let Some(second) = report.extras.second {
        let rows = counted(second.summary().rows(), "row");
        basis += &format!(
            " The population and the conventional posterior are from the {rows} of --second."
        );
    }
    basis
}
