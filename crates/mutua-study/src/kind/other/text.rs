//! Rows of any family, in words.

use mutua_densities::{Distribution, Family};
use mutua_learning::Side;

use super::Entry;
use crate::format::page::{Page, cells, counted, some_of};
use crate::format::rounding::significant;
use crate::pooled::Pooled;
use crate::report::text::shown_sides;

const TOP_PARAMETERS: usize = 8;
/// So many numbers fit in a sentence.
const IN_SENTENCE: usize = 3;

fn rounded_as_consensus(pooled: &Pooled, entry: &Entry, mode: &Distribution) -> String {
    let sd = pooled.learned.consensus.parameter(&entry.name).and_then(|marginal| marginal.sd);
    entry.scale.value(mode.parameters()[entry.at], sd.unwrap_or(f64::INFINITY))
}

/// A mode in a few words, as precise as the consensus is.
pub(super) fn brief(pooled: &Pooled, entries: &[Entry], mode: &Distribution) -> String {
    let named = entries.iter().map(|entry| match rounded_as_consensus(pooled, entry, mode) {
        value if entries.len() == 1 => value,
        value => format!("{} = {value}", entry.name),
    });
    some_of(named, IN_SENTENCE)
}

pub(super) fn describe(page: &mut Page, pooled: &Pooled, entries: &[Entry]) {
    let (found, rows) = (&pooled.diagnostics, pooled.summary().rows());
    let subject = counted(rows, &format!("{} row", pooled.like().name()));
    let answers = entries.iter().enumerate().map(|(index, entry)| {
        format!("{} = {}", entry.name, entry.words(if index == 0 { "95% interval " } else { "" }))
    });
    page.say(format!("The population of the {subject} has {}.", some_of(answers, IN_SENTENCE)));
    match found.consensus_divergence.map(|nats| significant(nats, 2)) {
        _ if rows == 1 => {}
        None => page.say("They disagree, and have no consensus."),
        Some(nats) if found.disagree => page.say(format!(
            "They disagree: on average they lie {nats} nats from their consensus, which therefore claims too much."
        )),
        Some(nats) => page.say(format!("They broadly agree: on average they lie {nats} nats from their consensus.")),
    }

    let sides = shown_sides(pooled);
    let mut heading = cells(["median (95% interval)"]);
    heading.extend(sides.iter().map(Side::to_string));
    let columns: Vec<_> =
        sides.iter().map(|&side| super::entries(pooled.study(), pooled.side(side))).collect();
    let lines = entries.iter().take(TOP_PARAMETERS).enumerate().map(|(index, entry)| {
        [entry.name.clone()]
            .into_iter()
            .chain(columns.iter().map(|side| side[index].words("")))
            .collect()
    });
    page.table([heading].into_iter().chain(lines));
    if entries.len() > TOP_PARAMETERS {
        page.say(format!("These are the first {TOP_PARAMETERS} of {} parameters; the JSON and the table have all.", entries.len()));
    }
    page.say("The population would give draws like those of all the rows. The consensus is the one distribution that agrees with every row.");
}
