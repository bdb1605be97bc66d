//! Each label of estimates or tracks across the groups, as JSON, in words and as a table.

use std::cmp::Reverse;
use std::ops::Range;

use mutua_learning::groups::{self, Calibration};
use serde_json::json;

use super::all_groups;
use crate::failure::Result;
use crate::format::Sheet;
use crate::format::page::{Page, cells, name, some_of};
use crate::format::rounding::{percent, rounded};
use crate::format::scale::{NONE, Scale};
use crate::group::Context;
use crate::kind::Reliability;
use crate::report::text::TOP_OUTLIERS;

const TOP_SOURCES: usize = 10;
/// With fewer rows for each label than this, a table on the screen would show only noise.
const MIN_SHOWN_ROWS: usize = 5;

type Source<'a> = (&'a str, groups::Reliability);

/// `None` unless the rows are grouped, and their labels recur.
pub(in crate::kind) fn reliability(context: &Context) -> Result<Option<Reliability>> {
    let study = context.study;
    let kept = study.kept().filter(|kept| study.groups() > 1 && kept.has_labels());
    let Some((kept, all)) = kept.zip(all_groups(study)) else { return Ok(None) };
    let Some((labels, numbers)) = kept.recurring_labels() else { return Ok(None) };
    let sources: Vec<Source> = (0..)
        .map(|number| labels.name(number))
        .take(labels.len())
        .zip(all.reliability(&numbers)?)
        .collect();

    let ends =
        |span: &Range<usize>| [span.start, span.end - 1].map(|group| study.names.name(group));
    let entry = |(label, own): &Source| {
        let failures: Vec<_> = own
            .failures
            .iter()
            .map(|span| json!({"first": ends(span)[0], "last": ends(span)[1]}))
            .collect();
        json!({"label": label, "rows": own.rows, "stands_out": own.stands_out, "failures": failures, "coordinates": own.coordinates})
    };
    let json = [("sources".into(), sources.iter().map(entry).collect())].into_iter().collect();

    let (mut sheet, listed) =
        (Sheet::default(), sources.iter().map(Ok::<_, ()>).collect::<Vec<_>>());
    let (mut columns, dimension) = (sheet.of(&listed), sources[0].1.coordinates.len());
    columns
        .text("label", |(label, _)| label)
        .number("rows", |(_, own)| own.rows as f64)
        .number("stands_out", |(_, own)| own.stands_out as f64)
        .text("failures", |(_, own)| {
            own.failures.iter().map(|span| ends(span).join(" to ")).collect::<Vec<_>>().join("; ")
        });
    for i in 0..dimension {
        let suffix = if dimension > 1 { format!("_{}", i + 1) } else { String::new() };
        columns
            .number(format!("bias{suffix}"), |(_, own)| own.coordinates[i].map(|found| found.bias))
            .number(format!("bias{suffix}_sd"), |(_, own)| {
                own.coordinates[i].map(|found| found.bias_sd)
            })
            .number(format!("error_ratio{suffix}"), |(_, own)| {
                own.coordinates[i].map(|found| found.error_ratio)
            })
            .number(format!("error_ratio{suffix}_sd"), |(_, own)| {
                own.coordinates[i].map(|found| found.error_ratio_sd)
            });
    }
    let page = if numbers.len() >= MIN_SHOWN_ROWS * sources.len() {
        describe(context, &sources)
    } else {
        Page::default()
    };
    Ok(Some(Reliability { json, page, sheet }))
}

/// The coordinate in which `size` is largest.
fn worst(
    own: &groups::Reliability,
    size: impl Fn(Calibration) -> f64,
) -> Option<(usize, Calibration)> {
    let known = own.coordinates.iter().enumerate().filter_map(|(i, &found)| Some((i, found?)));
    known.max_by(|a, b| size(a.1).total_cmp(&size(b.1)))
}

fn describe(context: &Context, sources: &[Source]) -> Page {
    let (study, mut page, mut ranked) =
        (context.study, Page::default(), sources.iter().collect::<Vec<_>>());
    ranked.sort_by_key(|(_, own)| Reverse((!own.failures.is_empty(), own.stands_out)));
    for (label, own) in ranked.iter().take(TOP_OUTLIERS).filter(|(_, own)| !own.failures.is_empty())
    {
        let [by, label] = [study.by().unwrap_or_default(), label].map(name);
        let spans = own.failures.iter().map(|span| {
            [span.start, span.end - 1].map(|group| name(study.names.name(group))).join(" to ")
        });
        page.say(format!("Failing: {label}, at {by} {}.", some_of(spans, TOP_OUTLIERS)));
    }
    let has_coordinates = sources[0].1.coordinates.len() > 1;
    page.say(format!(
        "Each label against the others{}:",
        if has_coordinates { ", in its worst coordinate" } else { "" }
    ));
    let place =
        |i: usize| if has_coordinates { format!(" (mean_{})", i + 1) } else { String::new() };
    let lines = ranked.iter().take(TOP_SOURCES).map(|(label, own)| {
        let bias = worst(own, |found| found.bias.abs() / found.bias_sd).map(|(i, found)| {
            let scale = Scale::of(study, i);
            format!(
                "{} ± {}{}",
                rounded(scale.stretched(found.bias), scale.stretched(found.bias_sd)),
                scale.width(found.bias_sd),
                place(i)
            )
        });
        let ratio = worst(own, |found| found.error_ratio.ln().abs())
            .map(|(i, found)| rounded(found.error_ratio, 10.0 * found.error_ratio_sd) + &place(i));
        let [bias, ratio] = [bias, ratio].map(|cell| cell.unwrap_or(NONE.into()));
        cells([
            &name(label),
            &own.rows.to_string(),
            &percent(own.stands_out as f64 / own.rows as f64),
            &bias,
            &ratio,
        ])
    });
    page.table(
        [cells(["label", "rows", "stands out", "bias", "real / claimed sd"])]
            .into_iter()
            .chain(lines),
    );
    if sources.len() > TOP_SOURCES {
        page.say(format!(
            "These {TOP_SOURCES} stand out most often; the JSON and --reliability have all."
        ));
    }
    page
}
