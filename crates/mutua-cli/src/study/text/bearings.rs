//! Bearings that share a concentration, in words.

use mutua::learning::{Concentration, Side};

use super::page::{Page, cells, counted};
use super::{Scale, chance};
use crate::rounding::significant;
use crate::study::answer::Answer;

pub(super) fn describe(page: &mut Page, answer: &Answer) {
    let Some(test) = answer.diagnostics.rayleigh else { return };
    let (scale, subject) = (Scale::of(answer, 0), counted(answer.summary().rows(), "bearing"));
    let directions = answer.marginals("mean");
    let evidence = format!(
        "Rayleigh test: R = {}, {}",
        significant(test.resultant_length, 2),
        chance(test.p_value)
    );
    let direction =
        format!("{} (95% interval {})", scale.centre(directions[0]), scale.range(directions[0]));

    if answer.learned.consensus.mode.is_none() {
        page.say(format!("The {subject} balance, so they have no mean direction ({evidence})."));
    } else if !test.finds_direction() {
        page.say(format!("The {subject} cannot be told from directions at random ({evidence})."));
        page.say(format!("If they do share a direction, it is {direction}."));
    } else if answer.diagnostics.disagree {
        page.say(format!("The {subject} disagree: they scatter more than their concentration allows ({evidence})."));
        page.say(format!("They point to {direction}, but that interval is too narrow; leave out --concentration to estimate it."));
    } else {
        page.say(format!("The {subject} point to {direction}."));
        page.say(format!("They do have a preferred direction ({evidence})."));
    }

    let rows = Side::ALL
        .into_iter()
        .zip(directions)
        .map(|(side, mean)| cells([side.name(), &scale.centre(mean), &scale.range(mean)]));
    page.table(
        [cells(["", "direction ± its uncertainty", "95% interval"])].into_iter().chain(rows),
    );
    match answer.summary().concentration() {
        Some(Concentration::Estimated(kappa)) => {
            page.say(format!(
                "The concentration κ = {} is estimated from the angles.",
                significant(kappa, 3)
            ));
        }
        Some(Concentration::Fixed(kappa)) => {
            page.say(format!("The concentration is fixed at κ = {kappa}."))
        }
        None => {}
    }
}
