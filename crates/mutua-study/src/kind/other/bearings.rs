//! Bearings that share a concentration, in words.

use mutua_learning::Concentration;

use super::Entry;
use crate::format::page::{Page, cells, counted};
use crate::format::rounding::significant;
use crate::pooled::Pooled;
use crate::report::text::{chance, shown_sides};

pub(super) fn describe(page: &mut Page, pooled: &Pooled, answer: &Entry) {
    let Some(test) = pooled.diagnostics.rayleigh else { return };
    let (noun, way) =
        if pooled.study().meaning.axial { ("line", "axis") } else { ("bearing", "direction") };
    let (scale, subject) = (answer.scale, counted(pooled.summary().rows(), noun));
    let evidence = format!(
        "Rayleigh test: R = {}, {}",
        significant(test.resultant_length, 2),
        chance(test.p_value)
    );
    let direction = answer.words("95% interval ");

    if answer.estimate.is_none() {
        page.say(format!("The {subject} balance, so they have no mean {way} ({evidence})."));
    } else if !test.finds_direction() {
        page.say(format!("The {subject} cannot be told from {noun}s at random ({evidence})."));
        page.say(format!("If they do share one {way}, it is {direction}."));
    } else if pooled.diagnostics.disagree {
        page.say(format!("The {subject} disagree: they scatter more than their concentration allows ({evidence})."));
        page.say(format!("Their mean {way} is {direction}, but that interval is too narrow; leave out --concentration to estimate it."));
    } else {
        page.say(format!("The mean {way} of the {subject} is {direction}."));
        page.say(format!("They do have a preferred {way} ({evidence})."));
    }

    let lines = shown_sides(pooled).iter().map(|&side| {
        let mean = pooled.side(side).parameter(&answer.name);
        cells([side.name(), &scale.centre(mean), &scale.range(mean)])
    });
    page.table(
        [cells(["", &format!("{way} ± its uncertainty"), "95% interval"])].into_iter().chain(lines),
    );
    match pooled.summary().concentration() {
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
