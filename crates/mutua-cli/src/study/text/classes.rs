//! Soft labels, in words.

use mutua::densities::Family;

use super::page::{Page, cells, counted, name, some_of};
use super::parameters::brief;
use super::scale::NONE;
use super::{Scale, open, row_name};
use crate::rounding::rounded;
use crate::study::answer::{Answer, SIDES};

const TOP_CLASSES: usize = 10;
const TOP_VETOES: usize = 3;

pub(super) fn describe(page: &mut Page, answer: &Answer) {
    let classes = answer.like().parameters().len();
    let leader = |side: usize| match &answer.sides()[side].mode {
        Some(mode) => format!("the {} favours {}", SIDES[side], brief(answer, mode)),
        None => format!("there is no {}", SIDES[side]),
    };
    let has_consensus = answer.learned.consensus.mode.is_some();
    let first = answer.leading_side();
    let finding = if has_consensus {
        format!("Pooled, {}, and {}.", leader(first), leader(1 - first))
    } else {
        format!("Pooled, {}.", leader(1))
    };
    open(page, answer, "soft label", finding);

    let sides = if has_consensus { &[0, 1, 2][..] } else { &[1, 2] };
    let modes = answer.sides().map(|side| side.mode.as_ref().map(Family::parameters));
    let cell = |side: usize, class: usize| {
        let Some(share) = modes[side].as_ref().map(|mode| mode[class]) else { return NONE.into() };
        match answer.sides()[side]
            .parameters
            .get(class)
            .filter(|marginal| marginal.sd.is_some_and(|sd| sd > 0.0))
        {
            Some(marginal) => format!(
                "{} ({})",
                rounded(share, marginal.sd.unwrap_or(0.0)),
                Scale::Plain.range(Some(marginal))
            ),
            None if side == 0 && share == 0.0 => "vetoed".into(),
            None => rounded(share, 0.01),
        }
    };
    let ranked = answer.ranked_classes();
    let heading = cells(["mode (95% interval)"])
        .into_iter()
        .chain(sides.iter().map(|&side| SIDES[side].into()));
    let rows = ranked.iter().take(TOP_CLASSES).map(|&class| {
        [name(&answer.study.class(class))]
            .into_iter()
            .chain(sides.iter().map(|&side| cell(side, class)))
            .collect()
    });
    page.table([heading.collect()].into_iter().chain(rows));
    if classes > TOP_CLASSES {
        page.say(format!("These are the first {TOP_CLASSES} of {classes} classes; --output FILE.csv writes them all."));
    }
    describe_vetoes(page, answer, classes);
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
