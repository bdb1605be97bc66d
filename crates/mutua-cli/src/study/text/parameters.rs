//! Tracks, and rows of any other family, parameter by parameter.

use mutua::densities::{Distribution, Family};
use mutua::learning::parameter_names;

use super::page::{Page, cells, name, some_of};
use super::{Scale, open};
use crate::rounding::{percent, significant};
use crate::study::answer::{Answer, SIDES};
use crate::study::report::Report;

const TOP_PARAMETERS: usize = 8;
/// So many numbers fit in a sentence.
const IN_SENTENCE: usize = 4;

/// How many leading parameters are of interest: a track's covariance is in the JSON.
fn shown(answer: &Answer) -> usize {
    match answer.like() {
        Distribution::MultivariateNormal(track) => track.dimension(),
        _ if answer.diagnostics.rayleigh.is_some() => 1,
        other => other.parameters().len(),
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
            let sd = answer.learned.consensus.parameter(&name).and_then(|marginal| marginal.sd);
            let value = Scale::of(answer, entry).value(numbers[entry], sd.unwrap_or(f64::INFINITY));
            if is_named { format!("{name} = {value}") } else { value }
        });
    let entries = some_of(entries, IN_SENTENCE);
    if is_named || shown(answer) == 1 { entries } else { format!("({entries})") }
}

pub(super) fn describe(page: &mut Page, report: &Report, answer: &Answer) {
    let found = &answer.diagnostics;
    let is_track = !found.spread.is_empty();
    let [consensus, population, _] =
        answer.sides().map(|side| side.mode.as_ref().map(|mode| brief(answer, mode)));
    let finding = match (consensus, population) {
        (_, Some(population)) if answer.leading_side() == 1 => {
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
    let heading = if !intersection.is_empty() {
        cells(["± uncertainty", SIDES[0], "if correlated", SIDES[1], SIDES[2]])
    } else {
        cells(["± uncertainty", SIDES[0], SIDES[1], SIDES[2]])
    };
    let names = parameter_names(answer.like());
    let modes = answer.sides().map(|side| side.mode.as_ref().map(Family::parameters));
    let rows =
        names.iter().take(shown(answer).min(TOP_PARAMETERS)).enumerate().map(|(entry, name)| {
            let scale = Scale::of(answer, entry);
            let precision =
                answer.learned.consensus.parameter(name).and_then(|marginal| marginal.sd);
            let cell = |side: usize| match (answer.sides()[side].parameter(name), &modes[side]) {
                (None, Some(mode)) => {
                    scale.value(mode[entry], precision.unwrap_or(f64::INFINITY)) + " (mode)"
                }
                (marginal, _) => scale.centre(marginal),
            };
            let correlated = intersection
                .get(entry)
                .map(|spread| format!("± {}", scale.width(spread.intersection_sd)));
            [name.clone(), cell(0)]
                .into_iter()
                .chain(correlated)
                .chain([cell(1), cell(2)])
                .collect()
        });
    page.table([heading].into_iter().chain(rows));
    if shown(answer) > TOP_PARAMETERS {
        page.say(format!(
            "These are the first {TOP_PARAMETERS} of {}; --output FILE.csv writes them all.",
            shown(answer)
        ));
    }
    if is_track {
        let part = |sd: fn(&mutua::learning::Spread) -> f64| {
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
