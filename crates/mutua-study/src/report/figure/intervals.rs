//! Plain forest plots: one line for each group, or for each row and posterior of one parameter.

use kuva::prelude::{ForestPlot, ForestRow};
use mutua_core::wrap_angle;
use mutua_densities::Family;

use super::colour;
use crate::failure::{Failure, Result};
use crate::format::scale::Scale;
use crate::kind::Mark;
use crate::plot::{self, BLUE, Figure, GREY, Panel};
use crate::pooled::Pooled;
use crate::report::Report;
use crate::report::text::shown_sides;

/// As many as fit on a page that can still be read.
const MAX_LINES: usize = 200;
const LINE_HEIGHT: f64 = 20.0;

fn line(label: &str, scale: Scale, centre: f64, interval: [f64; 2], colour: &str) -> ForestRow {
    let shown = scale.shown(centre);
    let [lower, upper] = interval.map(|end| match scale {
        // The ends of an arc stay on either side of its middle, even across a full turn.
        Scale::Angle { .. } => shown + scale.stretched(wrap_angle(end - centre)),
        _ => scale.shown(end),
    });
    ForestRow {
        color: Some(colour.into()),
        ..ForestRow::new(plot::label(label), shown, lower, upper)
    }
}

fn forest(title: &str, axis: &str, scale: Scale, lines: Vec<ForestRow>) -> Result<Figure> {
    let height = (lines.len() as f64 * LINE_HEIGHT + 120.0).max(420.0);
    let lowest = lines.iter().map(|line| line.ci_lower).fold(1.0, f64::min);
    let highest = lines.iter().map(|line| line.ci_upper).fold(1.0, f64::max);
    let is_ratio = scale == Scale::Ratio;
    let forest = ForestPlot { rows: lines, ..ForestPlot::new() }
        .with_marker_size(4.0)
        .with_whisker_width(2.0);
    // kuva widens the axis to hold the null value, whether or not it draws the line.
    let forest =
        ForestPlot { null_value: is_ratio.then_some(1.0), ..forest.with_show_null_line(is_ratio) };
    let unit = if scale.is_in_degrees() { " in degrees" } else { "" };
    let panel = Panel::new(
        title,
        [&format!("{axis}{unit}, with its 95% interval"), ""],
        vec![forest.into()],
    );
    Figure::of(vec![panel.with_layout(|layout| match layout.with_height(height) {
        // A narrower range of ratios would hold too few ticks of a logarithmic axis.
        layout if is_ratio && lowest > 0.0 && highest / lowest > 5.0 => {
            layout.with_log_x().with_x_axis_min(lowest / 1.1).with_x_axis_max(highest * 1.1)
        }
        layout => layout,
    })])
}

/// The parameter at `entry` of the first rows, and its posteriors.
pub(crate) fn forest_of_parameter(pooled: &Pooled, entry: usize, name: &str) -> Result<Figure> {
    let (scale, mut lines) = (Scale::of(pooled.study(), entry), Vec::new());
    if let Some(rows) = pooled.rows() {
        for row in 0..rows.len().min(MAX_LINES) {
            let value = rows.row(row)?.parameters()[entry];
            lines.push(line(&pooled.group.label(row), scale, value, [value; 2], GREY));
        }
    }
    let title = match (lines.len() as u64, pooled.summary().rows()) {
        (0, rows) => format!("The posteriors of {rows} rows"),
        (shown, rows) if shown < rows => {
            format!("The first {shown} of {rows} rows, and the posteriors")
        }
        _ => "The rows and their posteriors".into(),
    };
    lines.extend(shown_sides(pooled).iter().filter_map(|&side| {
        let marginal = pooled.side(side).parameter(name)?;
        Some(line(side.name(), scale, marginal.median?, marginal.interval?, colour(side)))
    }));
    forest(&title, name, scale, lines)
}

pub(super) fn forest_of_groups(report: &Report) -> Result<Figure> {
    let headlines = report.headlines(MAX_LINES).into_iter();
    let marks: Vec<_> = headlines
        .filter_map(|(group, headline)| Some((group.name(), headline.ok()?.mark?)))
        .collect();
    let Some((_, first)) = marks.first() else {
        return Err(Failure::NoAnswer("no group has an interval to draw".into()));
    };
    let lines = marks.iter().map(|(group, Mark { note, scale, estimate, interval, .. })| {
        let label =
            note.as_ref().map_or_else(|| group.to_string(), |note| format!("{group}: {note}"));
        line(&label, *scale, *estimate, *interval, BLUE)
    });
    let title =
        format!("The answers of {} of {} groups", marks.len(), report.context.study.groups());
    forest(&title, &first.axis, first.scale, lines.collect())
}
