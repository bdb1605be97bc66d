//! Soft labels, in words.

use mutua::densities::Family;
use mutua::learning::Side;

use super::page::{Page, counted, name, some_of};
use super::parameters::brief;
use super::{Scale, open, row_name};
use crate::rounding::rounded;
use crate::study::answer::Answer;
use crate::study::scale::NONE;

const TOP_CLASSES: usize = 10;
const TOP_VETOES: usize = 3;

pub(super) fn describe(page: &mut Page, answer: &Answer) {
    let classes = answer.like().parameters().len();
    let leader = |side: Side| match &answer.side(side).mode {
        Some(mode) => format!("the {side} favours {}", brief(answer, mode)),
        None => format!("there is no {side}"),
    };
    let has_consensus = answer.learned.consensus.mode.is_some();
    let [consensus, population] = [Side::Consensus, Side::Population].map(leader);
    let finding = match answer.leading_side() {
        _ if !has_consensus => format!("Pooled, {population}."),
        Side::Consensus => format!("Pooled, {consensus}, and {population}."),
        _ => format!("Pooled, {population}, and {consensus}."),
    };
    open(page, answer, "soft label", finding);

    let sides = || Side::ALL.into_iter().filter(|&side| has_consensus || side != Side::Consensus);
    let heading =
        ["mode (95% interval)"].into_iter().chain(sides().map(Side::name)).map(String::from);
    let rows = answer.ranked_classes().into_iter().take(TOP_CLASSES).map(|class| {
        let cells = sides().map(|side| cell(answer, side, class));
        [name(&answer.study.class(class))].into_iter().chain(cells).collect()
    });
    page.table([heading.collect()].into_iter().chain(rows));
    if classes > TOP_CLASSES {
        page.say(format!("These are the first {TOP_CLASSES} of {classes} classes; --output FILE.csv writes them all."));
    }
    describe_vetoes(page, answer, classes);
}

/// The probability of a class at one side's mode, and its interval.
fn cell(answer: &Answer, side: Side, class: usize) -> String {
    let posterior = answer.side(side);
    let Some(mode) = &posterior.mode else { return NONE.into() };
    let (share, marginal) = (mode.parameters()[class], posterior.parameters.get(class));
    match marginal.and_then(|marginal| marginal.sd).filter(|&sd| sd > 0.0) {
        Some(sd) => format!("{} ({})", rounded(share, sd), Scale::Plain.range(marginal)),
        None if side == Side::Consensus && share == 0.0 => "vetoed".into(),
        None => rounded(share, 0.01),
    }
}

fn describe_vetoes(page: &mut Page, answer: &Answer, classes: usize) {
    let mut vetoes = answer.diagnostics.vetoes.clone();
    if vetoes.is_empty() {
        return;
    }
    // A class that few rows veto is the one whose loss is a surprise.
    vetoes.sort_by_key(|veto| veto.rows);
    let named = vetoes.iter().map(|veto| {
        let first = answer.rows.as_ref().and_then(|rows| rows.vetoes(veto.class).next());
        let by = match (first, veto.rows) {
            (Some(row), 1) => row_name(answer, row),
            (Some(row), rows) => {
                format!("{} and {}", row_name(answer, row), counted(rows - 1, "other"))
            }
            (None, rows) => counted(rows, "row"),
        };
        format!("{} (by {by})", name(&answer.study.class(veto.class)))
    });
    let extent = if vetoes.len() == classes {
        "every class".into()
    } else {
        format!("{} of the {classes} classes", vetoes.len())
    };
    page.say(format!(
        "Zeros veto {extent} in the consensus: {}. --smooth COUNT adds a pseudo-count to every class.",
        some_of(named, TOP_VETOES)
    ));
}
