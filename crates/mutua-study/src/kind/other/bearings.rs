//! Bearings that share a concentration, as a table and in words.

use std::ops::Range;

use mutua_core::Route;
use mutua_learning::Concentration;
use mutua_learning::groups::{self, BearingAnswer};

use super::{Answers, Entry, answer};
use crate::failure::Failure;
use crate::format::Sheet;
use crate::format::page::{Page, cells, counted};
use crate::format::rounding::significant;
use crate::format::scale::Scale;
use crate::group::Context;
use crate::pooled::Pooled;
use crate::report::text::{chance, shown_sides};
use crate::table::Data;

pub(super) fn answers(context: &Context, groups: Range<usize>) -> Answers {
    let (study, options) = (context.study, &context.learning);
    let is_plain =
        context.is_of_rows_alone() && study.second.is_none() && options.route == Route::Auto;
    let together = study.kept().filter(|_| is_plain).and_then(|kept| {
        let Data::Bearings { angles, concentration } = &kept.data else { return None };
        groups::bearings(
            angles,
            *concentration,
            kept.weights(0..angles.len()),
            &kept.ends,
            groups.clone(),
            options,
        )
        .ok()
    });
    let found = context.each(groups.clone(), |group| {
        if let Some(together) = &together {
            return Ok(together.answers[group.index - groups.start].clone()?);
        }
        let summary = group.summary()?;
        let (Entry { estimate, marginal, .. }, found) =
            (answer(context, &summary)?.swap_remove(0), summary.diagnostics()?);
        let rayleigh =
            found.rayleigh.ok_or_else(|| Failure::BadInput("the rows are no bearings".into()))?;
        Ok(BearingAnswer {
            estimate,
            interval: marginal.interval,
            rayleigh,
            disagree: found.disagree,
        })
    });
    let (mut sheet, scale) = (Sheet::default(), Scale::of(study, 0));
    (sheet.of(&found).number("estimate", |own| own.estimate.map(|angle| scale.reported(angle))))
        .interval("", |own| own.interval.map(|ends| ends.map(|end| scale.reported(end))))
        .number("resultant_length", |own| own.rayleigh.resultant_length)
        .number("rayleigh_p_value", |own| own.rayleigh.p_value);
    Answers::new(sheet, &found, |own| own.disagree)
}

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
    } else if pooled.diagnostics.disagree && pooled.diagnostics.heterogeneity.is_none() {
        page.say(format!("The mean {way} of the {subject} is {direction}."));
        page.say(format!("They prefer it, but scatter widely: R is below a half ({evidence})."));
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
