//! One group of estimates in words: the answer, what holds if the rows measure one thing, and then
//! whatever should make a reader doubt either.

use mutua_learning::Side;
use mutua_learning::synthesis::{Law, Measure, Quantiles, SmallStudy, Tau};

use super::analysis::{Analysis, Z, rounded_alike};
use super::json::predictive_interval;
use super::sources::{Part, parts};
use crate::failure::Result;
use crate::format::page::{Page, cells, counted, name, some_of};
use crate::format::rounding::{percent, rounded, significant};
use crate::format::scale::Scale;
use crate::report::text::{TOP_OUTLIERS, chance, close, heterogeneity, row_name};

/// Egger's test has little power, and is by custom read at this level.
const SMALL_STUDY_LEVEL: f64 = 0.1;
/// Above this I², a test that finds no disagreement must not read as agreement.
const NOTABLE_I_SQUARED: f64 = 0.25;

pub(super) fn describe(page: &mut Page, analysis: &Analysis) -> Result<()> {
    lead(page, analysis);
    page.table(intervals(analysis));
    if let Ok(found) = &analysis.random {
        let [tau, interval] = rounded_alike(Scale::Plain, found.tau.quantiles);
        let reml = analysis
            .reml()
            .map(|fit| format!("; REML gives τ² = {}", significant(fit.tau_squared, 3)));
        let what = if analysis.regression.is_some() { "Beyond the moderators, the" } else { "The" };
        let (scale, reml) = (pooled_scale(analysis), reml.unwrap_or_default());
        page.say(format!(
            "{what} true values vary with an sd of τ = {tau} ({interval}){scale}{reml}."
        ));
    }
    moderators(page, analysis);
    sources(page, analysis)?;
    if let Some(test) = suspect_small_studies(analysis) {
        page.say(format!(
            "The less precise rows give {} values (Egger's test, {}), through publication bias or otherwise. See --figure funnel.",
            if test.slope > 0.0 { "higher" } else { "lower" },
            chance(test.p_value)
        ));
    }
    if analysis.studies.is_some_and(|studies| studies.is_exact())
        && analysis.brief.answer.prediction.is_some()
    {
        page.say("The answer uses each row's exact likelihood; the other intervals take the rows as normal.");
    }
    match analysis.random.as_ref().map(|found| found.tau_prior) {
        _ if analysis.has_default_tau_scale() => {
            page.say("Too few rows have no zero count to bound τ, so its prior is half-normal with scale 1 (--tau-scale).");
        }
        Ok(Tau::HalfNormal(scale)) => {
            page.say(format!("The prior of τ is half-normal with scale {scale}."))
        }
        _ => {}
    }
    close(page, analysis.pooled);
    Ok(())
}

/// What a program that reads the numbers should also know.
pub(super) fn warnings(analysis: &Analysis) -> Vec<String> {
    let warnings = [
        (
            analysis.brief.disagree(),
            "the rows disagree, so the consensus claims more than they support",
        ),
        (
            suspect_small_studies(analysis).is_some(),
            "the less precise rows differ from the more precise, as with publication bias",
        ),
        (
            analysis.has_default_tau_scale(),
            "too few rows have no zero count to bound tau, so --tau-scale is 1",
        ),
    ];
    warnings.into_iter().filter(|(holds, _)| *holds).map(|(_, warning)| warning.into()).collect()
}

fn suspect_small_studies(analysis: &Analysis) -> Option<SmallStudy> {
    analysis.small_study().filter(|test| test.p_value < SMALL_STUDY_LEVEL)
}

/// Says what scale τ and slopes are on, if it is not the one that is read.
pub(super) fn pooled_scale(analysis: &Analysis) -> &'static str {
    match analysis.kind.scale {
        Scale::Ratio => " in logarithms",
        Scale::Bounded(Measure::Correlation) => " in Fisher's z",
        Scale::Bounded(_) => " in logits",
        _ => "",
    }
}

/// The test of agreement: `Q = 152.2 on 12 df, p = 2.0e-26, I² = 92%`.
pub(super) fn agreement(analysis: &Analysis) -> Option<String> {
    let test = analysis.brief.test?;
    Some(match analysis.likelihood_ratio {
        None => heterogeneity(&test),
        Some(ratio) => {
            let (statistic, df) =
                (significant(ratio.statistic, 3), rounded((ratio.df * 100.0).round() / 100.0, 0.0));
            format!(
                "likelihood ratio χ² = {statistic} on {df} df, {}, I² = {}",
                chance(ratio.p_value),
                percent(test.i_squared)
            )
        }
    })
}

fn lead(page: &mut Page, analysis: &Analysis) {
    let (kind, brief) = (analysis.kind, analysis.brief);
    let (noun, rows) = (kind.noun, counted(analysis.pooled.summary().rows(), "row"));
    let answer = kind.words(brief.answer.mean, "95% interval ");
    let averaged = if analysis.regression.is_some() { ", at the moderators' averages" } else { "" };
    let is_notable = brief.test.is_some_and(|test| test.i_squared > NOTABLE_I_SQUARED);
    let verdict = agreement(analysis).map(|test| match (brief.disagree(), is_notable) {
        (true, _) => format!("But they disagree: {test}."),
        (false, true) => {
            format!("They may well not, though their scatter could be chance: {test}.")
        }
        (false, false) => format!("They scatter about as much as their errors explain: {test}."),
    });
    let verdict = verdict.map(|verdict| format!(" {verdict}")).unwrap_or_default();
    if let Some(prediction) = brief.answer.prediction {
        let average = if noun == "mean" { "" } else { "average " };
        page.say(format!("From {rows}, the {average}{noun} is {answer}{averaged}."));
        page.say(format!(
            "In a new study, the true value would lie from {}.",
            rounded_alike(kind.scale, Quantiles { interval: prediction, ..brief.answer.mean })[1]
        ));
        let consensus = kind.words(kind.normal(brief.consensus), "");
        page.say(format!("If the rows measure exactly one thing, it is {consensus}.{verdict}"));
        return;
    }
    page.say(format!("From {rows}, the {noun} is {answer}{averaged}."));
    let assumed = match analysis.regression {
        Some(_) => "That holds if the moderators explain all that differs between the rows.".into(),
        None => format!("That holds if the rows measure exactly one thing.{verdict}"),
    };
    if brief.test.is_some() && analysis.pooled.context().options.criterion().is_none() {
        page.say(assumed);
    } else {
        agreement(analysis)
            .into_iter()
            .for_each(|test| page.say(format!("As independent rows they have {test}.")));
    }
    match &analysis.random {
        Ok(found) => page.say(format!(
            "If their true values may vary, the average is {}.",
            kind.words(found.mean.quantiles, "")
        )),
        Err(reason) if !kind.is_common => {
            page.say(format!("This is the consensus, since {reason}."))
        }
        Err(_) => {}
    }
}

fn intervals(analysis: &Analysis) -> Vec<Vec<String>> {
    let (kind, pooled, scale) = (analysis.kind, analysis.pooled, analysis.kind.scale);
    let line = |name: &str, quantiles: Quantiles, meaning: &str| {
        let [median, interval] = rounded_alike(scale, quantiles);
        cells([name, &median, &interval, meaning])
    };
    let about = |median, interval| Quantiles { median, interval, error: 0.0 };
    let side = |side: Side, meaning: &str| {
        let mean = pooled.side(side).parameter("mean")?;
        Some(line(side.name(), about(mean.median?, mean.interval?), meaning))
    };
    let (reml, consensus) = (analysis.reml(), analysis.brief.consensus);
    let mut lines = vec![
        Some(cells(["", "estimate", "95% interval", "what it is"])),
        analysis.random.as_ref().ok().map(|found| {
            line("random effects", found.mean.quantiles, "the mean of true values that vary")
        }),
        Some(line("consensus", kind.normal(consensus), "one value for all (fixed effect)")),
        side(Side::Population, "the mean, ignoring precision"),
        reml.and_then(|fit| {
            let found = fit.knapp_hartung?;
            let test = if has_null(analysis) {
                format!(": {}", chance(found.p_value))
            } else {
                String::new()
            };
            Some(line(
                "Knapp–Hartung",
                about(fit.mean, found.interval),
                &format!("REML, for journals{test}"),
            ))
        }),
    ];
    if pooled.context().options.all {
        let reach = pooled
            .diagnostics
            .spread
            .first()
            .map(|spread| Z * spread.intersection_sd)
            .filter(|_| pooled.context().is_of_rows_alone());
        lines.extend([
            reml.map(|fit| {
                line("REML", about(fit.mean, fit.interval), "takes τ as known: too narrow")
            }),
            reach.map(|reach| {
                let mean = consensus.mean;
                line(
                    "intersection",
                    about(mean, [mean - reach, mean + reach]),
                    "one value, errors correlated",
                )
            }),
            side(Side::Conventional, "the estimates without their errors"),
            predictive_interval(pooled).map(|ends| {
                cells(["one more draw", "", &scale.interval(ends, None), "from the population"])
            }),
        ]);
    }
    lines.into_iter().flatten().collect()
}

/// Whether 0 on the pooled scale can mean no effect.
pub(super) fn has_null(analysis: &Analysis) -> bool {
    analysis.kind.scale != Scale::Bounded(Measure::Proportion)
}

/// `F = 4.96 on 2 and 10 df, p = 0.032`.
pub(super) fn moderators_test(analysis: &Analysis) -> Option<String> {
    let found = analysis.regression.as_ref()?;
    let ([f, p_value], [above, below]) =
        (found.test?, found.df.map(|df| (df * 100.0).round() / 100.0));
    Some(format!("F = {} on {above} and {below} df, {}", significant(f, 3), chance(p_value)))
}

fn moderators(page: &mut Page, analysis: &Analysis) {
    let Some(effects) = &analysis.effects else { return };
    let mut lines = vec![cells(["moderator", "estimate", "95% interval", "what it is"])];
    let mut add = |label: String, scale: Scale, quantiles: Quantiles, meaning: String| {
        let [median, interval] = rounded_alike(scale, quantiles);
        lines.push(vec![name(&label), median, interval, meaning]);
    };
    let is_slope =
        |name: &str| analysis.pooled.study().meaning.moderators.iter().any(|own| own == name);
    for (label, law) in effects.coefficients.iter().skip(1).filter(|(name, _)| is_slope(name)) {
        match analysis.kind.scale {
            Scale::Ratio => {
                add(label.clone(), Scale::Ratio, law.quantiles, "the factor for each unit".into())
            }
            _ => add(
                label.clone(),
                Scale::Plain,
                law.quantiles,
                format!("the slope{}", pooled_scale(analysis)),
            ),
        }
    }
    for subgroup in &effects.subgroups {
        let rows =
            counted(analysis.subgroup_rows(subgroup.moderator, subgroup.level).len() as u64, "row");
        let label = analysis.subgroup_name(subgroup.moderator, subgroup.level).join(": ");
        add(label, analysis.kind.scale, subgroup.mean.quantiles, format!("the mean of {rows}"));
    }
    page.table(lines);
    if let Some(test) = moderators_test(analysis) {
        page.say(format!("Knapp and Hartung's test that the moderators explain nothing: {test}."));
    }
}

fn sources(page: &mut Page, analysis: &Analysis) -> Result<()> {
    let (kind, group) = (analysis.kind, analysis.pooled.group);
    let Some(influences) = analysis.influences()?.filter(|_| group.len() > 1) else {
        return Ok(());
    };
    let without = |part: &Part| {
        let words =
            |law: Law| format!("; without it the answer is {}", kind.words(law.quantiles, ""));
        part.influence.without.map(words).unwrap_or_default()
    };
    for part in parts(analysis, &influences, &influences.heaviest(1))? {
        // Under random effects the shares are often nearly even, and the largest is then no news.
        if part.share * group.len() as f64 > 1.5 {
            page.say(format!(
                "Largest share: {}, with {}{}.",
                row_name(group, part.row),
                percent(part.share),
                without(&part)
            ));
        }
    }
    if analysis.brief.answer.prediction.is_none() {
        if let outliers @ [_, ..] = influences.outliers() {
            let named = some_of(outliers.iter().map(|&row| row_name(group, row)), TOP_OUTLIERS);
            let (rest, value) = (
                group.len() - outliers.len() as u64,
                kind.words(influences.without_outliers()?, ""),
            );
            page.say(format!("Without {named}, the other {rest} rows agree, on {value}."));
        }
        return Ok(());
    }
    let mut far = parts(analysis, &influences, &influences.farthest(TOP_OUTLIERS + 1))?;
    far.retain(|part| part.influence.stands_out);
    let named = |part: &Part| {
        let residual = part
            .influence
            .residual
            .map(|residual| format!(" ({} sd from the rest)", significant(residual, 2)));
        row_name(group, part.row) + &residual.unwrap_or_default()
    };
    match &far[..] {
        [] => {}
        [only] => page.say(format!("Standing out: {}{}.", named(only), without(only))),
        _ => page.say(format!("Standing out: {}.", some_of(far.iter().map(named), TOP_OUTLIERS))),
    }
    Ok(())
}
