//! Tracks, and rows of any other family, parameter by parameter.

use mutua::densities::{Distribution, Family};
use mutua::learning::{Side, Spread, parameter_names};

use super::page::{Page, cells, name, some_of};
use super::{Scale, open};
use crate::rounding::{percent, significant};
use crate::study::answer::Answer;
use crate::study::report::Report;

const TOP_PARAMETERS: usize = 8;
/// So many numbers fit in a sentence.
const IN_SENTENCE: usize = 4;

/// Beside the consensus, whose uncertainty it replaces.
const CORRELATED_COLUMN: usize = 2;

/// How many leading parameters are of interest: a track's covariance is in the JSON.
fn shown(answer: &Answer) -> usize {
    match answer.like() {
        Distribution::MultivariateNormal(track) => track.dimension(),
        _ if answer.diagnostics.rayleigh.is_some() => 1,
        other => other.parameters().len(),
    }
}

fn rounded_as_consensus(answer: &Answer, entry: usize, name: &str, value: f64) -> String {
    let sd = answer.learned.consensus.parameter(name).and_then(|marginal| marginal.sd);
    Scale::of(answer, entry).value(value, sd.unwrap_or(f64::INFINITY))
}

/// One side's marginal of a parameter, or else its value at the mode.
fn cell(answer: &Answer, side: Side, entry: usize, name: &str) -> String {
    match (answer.side(side).parameter(name), &answer.side(side).mode) {
        (None, Some(mode)) => {
            rounded_as_consensus(answer, entry, name, mode.parameters()[entry]) + " (mode)"
        }
        (marginal, _) => Scale::of(answer, entry).centre(marginal),
    }
}

/// A mode in a few words, as precise as the consensus is.
pub(super) fn brief(answer: &Answer, mode: &Distribution) -> String {
    if let Some(leader) = answer.leader_of(mode) {
        return format!("{} ({})", name(&leader.name), percent(leader.share));
    }
    let numbers = mode.parameters();
    let is_named = !matches!(mode, Distribution::MultivariateNormal(_))
        && answer.diagnostics.rayleigh.is_none();
    let entries =
        parameter_names(mode).into_iter().take(shown(answer)).enumerate().map(|(entry, name)| {
            let value = rounded_as_consensus(answer, entry, &name, numbers[entry]);
            if is_named { format!("{name} = {value}") } else { value }
        });
    let entries = some_of(entries, IN_SENTENCE);
    if is_named || shown(answer) == 1 { entries } else { format!("({entries})") }
}

pub(super) fn describe(page: &mut Page, report: &Report, answer: &Answer) {
    let found = &answer.diagnostics;
    let is_track = !found.spread.is_empty();
    let [consensus, population] = [Side::Consensus, Side::Population]
        .map(|side| answer.side(side).mode.as_ref().map(|mode| brief(answer, mode)));
    let finding = match (consensus, population) {
        (_, Some(population)) if answer.leading_side() == Side::Population => {
            let link = if is_track { "is centred on" } else { "has" };
            format!("The population, which allows for that, {link} {population}.")
        }
        (Some(consensus), _) => {
            format!("The consensus {} {consensus}.", if is_track { "is at" } else { "has" })
        }
        (None, _) => "Neither posterior has a mode.".into(),
    };
    open(
        page,
        answer,
        &if is_track { "track".into() } else { format!("{} row", answer.like().name()) },
        finding,
    );

    let intersection = if report.is_of_rows_alone() { &found.spread[..] } else { &[] };
    let mut heading = cells(["± uncertainty", "consensus", "population", "conventional"]);
    if !intersection.is_empty() {
        heading.insert(CORRELATED_COLUMN, "if correlated".into());
    }
    let names = parameter_names(answer.like());
    let rows =
        names.iter().take(shown(answer).min(TOP_PARAMETERS)).enumerate().map(|(entry, name)| {
            let mut row = vec![name.clone()];
            row.extend(Side::ALL.map(|side| cell(answer, side, entry, name)));
            if let Some(spread) = intersection.get(entry) {
                let width = Scale::of(answer, entry).width(spread.intersection_sd);
                row.insert(CORRELATED_COLUMN, format!("± {width}"));
            }
            row
        });
    page.table([heading].into_iter().chain(rows));
    if shown(answer) > TOP_PARAMETERS {
        page.say(format!(
            "These are the first {TOP_PARAMETERS} of {}; --output FILE.csv writes them all.",
            shown(answer)
        ));
    }
    if is_track {
        let part = |sd: fn(&Spread) -> f64| {
            let widths = found
                .spread
                .iter()
                .enumerate()
                .map(|(entry, spread)| Scale::of(answer, entry).width(sd(spread)));
            some_of(widths, IN_SENTENCE)
        };
        let (within, between) = (part(|spread| spread.within_sd), part(|spread| spread.between_sd));
        page.say(format!(
            "Spread of the population: ({within}) within rows, and ({between}) between them."
        ));
    } else if let Some(nats) = found.population_divergence {
        page.say(format!(
            "On average the rows lie {} nats from the population's mode.",
            significant(nats, 2)
        ));
    }
}
