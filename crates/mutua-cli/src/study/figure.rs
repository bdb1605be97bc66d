//! The answer as a picture.

mod classes;
mod contours;
mod ellipses;
mod forest;
mod rose;

use kuva::prelude::{Layout, LegendEntry, LegendPosition, LegendShape};
use mutua::densities::Distribution;
use mutua::learning::Side;

use super::answer::Answer;
use super::report::Answers;
use crate::failure::Result;
use crate::plot::{BLUE, GREEN, Panel, VERMILION};

/// The sides that are drawn where a third would crowd the picture.
const MAIN_SIDES: [Side; 2] = [Side::Consensus, Side::Population];

fn colour(side: Side) -> &'static str {
    match side {
        Side::Consensus => BLUE,
        Side::Population => VERMILION,
        Side::Conventional => GREEN,
    }
}

pub(super) fn panels(answers: &Answers) -> Result<Vec<Panel>> {
    let Some(answer) = answers.only() else { return Ok(vec![forest::of_groups(answers)]) };
    Ok(match answer.like() {
        Distribution::Categorical(_) => vec![classes::bars(answer)],
        Distribution::VonMises(_) => vec![rose::rose(answer)?],
        Distribution::MultivariateNormal(track) if track.dimension() > 1 => {
            vec![ellipses::ellipses(answer)?]
        }
        _ => [forest::of_rows(answer)?]
            .into_iter()
            .chain(contours::contours(answers.report, answer)?)
            .collect(),
    })
}

/// At most `most` of the kept rows, evenly spaced through the table.
fn some_rows(answer: &Answer, most: usize) -> Result<Vec<Distribution>> {
    let Some(rows) = &answer.rows else { return Ok(Vec::new()) };
    let indices = (0..rows.len()).step_by(rows.len().div_ceil(most));
    Ok(indices.map(|index| rows.row(index)).collect::<Result<_, _>>()?)
}

/// How a legend names the `shown` rows.
fn rows_name(answer: &Answer, shown: usize) -> String {
    let rows = answer.summary().rows();
    if shown as u64 == rows { "rows".into() } else { format!("{shown} of {rows} rows") }
}

fn key(label: impl Into<String>, colour: &str, shape: LegendShape) -> LegendEntry {
    LegendEntry { label: label.into(), color: colour.into(), shape, dasharray: None }
}

fn with_legend(layout: Layout, entries: Vec<LegendEntry>) -> Layout {
    layout
        .with_legend_entries(entries)
        .with_legend_position(LegendPosition::OutsideRightTop)
        .with_legend_box(false)
}
