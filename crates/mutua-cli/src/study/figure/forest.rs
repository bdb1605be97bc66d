//! Forest plots: one line for each row or group, with its 95% interval.

use kuva::prelude::{ForestPlot, ForestRow, LegendShape};
use mutua::densities::{Distribution, Family};
use mutua::learning::{Marginal, Side, parameter_names};

use super::{colour, key, with_legend};
use crate::failure::Result;
use crate::plot::{self, GREY, PURPLE, Panel};
use crate::study::answer::{Answer, Leader, central_interval};
use crate::study::report::Answers;
use crate::study::scale::Scale;

const MOST_ROWS: usize = 40;
const LINE_HEIGHT: f64 = 20.0;

fn line(
    label: &str,
    scale: Scale,
    centre: f64,
    [lower, upper]: [f64; 2],
    colour: &str,
) -> ForestRow {
    let shown = scale.apply(centre);
    // The ends of an arc stay on either side of its middle, even across a full turn.
    let end = |end: f64| match scale {
        Scale::Degrees => shown + mutua::wrap_angle(end - centre).to_degrees(),
        _ if lower > upper => shown + mutua::wrap_angle(end - centre),
        _ => scale.apply(end),
    };
    ForestRow {
        color: Some(colour.into()),
        ..ForestRow::new(plot::label(label), shown, end(lower), end(upper))
    }
}

fn posterior(
    label: &str,
    scale: Scale,
    marginal: Option<&Marginal>,
    colour: &str,
) -> Option<ForestRow> {
    Some(line(label, scale, marginal?.median?, marginal?.interval?, colour))
}

fn panel(title: &str, axis: &str, scale: Scale, mut lines: Vec<ForestRow>) -> Panel {
    let height = (lines.len() as f64 * LINE_HEIGHT + 120.0).max(420.0);
    // A posterior's marker is small, so as not to hide a narrow interval.
    let heaviest = lines.iter().filter_map(|line| line.weight).fold(0.0, f64::max);
    for line in lines.iter_mut().filter(|_| heaviest > 0.0) {
        line.weight.get_or_insert(0.3 * heaviest);
    }
    let lowest = lines.iter().map(|line| line.ci_lower).fold(1.0, f64::min);
    let highest = lines.iter().map(|line| line.ci_upper).fold(1.0, f64::max);
    let is_ratio = scale == Scale::Ratio;
    let forest = ForestPlot { rows: lines, ..ForestPlot::new() }
        .with_marker_size(5.0)
        .with_whisker_width(2.0);
    let forest = forest.with_null_value(1.0).with_show_null_line(is_ratio);
    let axis = match scale {
        Scale::Plain => axis.into(),
        Scale::Ratio => "ratio".into(),
        Scale::Degrees => format!("{axis} in degrees"),
    };
    let panel =
        Panel::new(title, [&format!("{axis}, with its 95% interval"), ""], vec![forest.into()]);
    panel.with_layout(|layout| match layout.with_height(height) {
        // A narrower range of ratios would hold too few ticks of a logarithmic axis.
        layout if is_ratio && lowest > 0.0 && highest / lowest > 5.0 => {
            layout.with_log_x().with_x_axis_min(lowest / 1.1).with_x_axis_max(highest * 1.1)
        }
        layout => layout,
    })
}

/// The first parameter that is learned, and its place.
fn first_parameter(answer: &Answer) -> (usize, String) {
    let mut names = parameter_names(answer.like());
    let is_learned = |name: &String| answer.marginals(name).iter().any(Option::is_some);
    let entry = names.iter().position(is_learned).unwrap_or(0);
    (entry, names.swap_remove(entry))
}

pub(super) fn of_rows(answer: &Answer) -> Result<Panel> {
    let (entry, name) = first_parameter(answer);
    let scale = Scale::of(answer, entry);
    let mut lines = Vec::new();
    if let (Some(rows), Some(sources)) = (&answer.rows, answer.sources()?) {
        let mut largest = sources.largest_shares(MOST_ROWS)?;
        largest.sort_by_key(|source| source.index);
        for source in largest {
            let row = rows.row(source.index)?;
            let centre = row.parameters()[entry];
            let interval = match &row {
                Distribution::Normal(estimate) => central_interval(estimate)?,
                _ => [centre; 2],
            };
            lines.push(ForestRow {
                weight: Some(source.share),
                ..line(&answer.label(source.index), scale, centre, interval, GREY)
            });
        }
    }
    let title = match (lines.len(), answer.summary().rows()) {
        (0, rows) => format!("The posteriors of {rows} rows"),
        (shown, rows) if (shown as u64) < rows => {
            format!("The {shown} largest shares of {rows} rows")
        }
        _ => "The rows and their posteriors".into(),
    };
    let sides = Side::ALL.into_iter().zip(answer.marginals(&name));
    lines.extend(
        sides.filter_map(|(side, marginal)| posterior(side.name(), scale, marginal, colour(side))),
    );
    if let Some(fit) = answer.diagnostics.random_effects {
        lines.push(line("random effects", scale, fit.mean, fit.interval, PURPLE));
        lines.push(line("a new row's true mean", scale, fit.mean, fit.prediction_interval, PURPLE));
    }
    Ok(panel(&title, &name, scale, lines))
}

pub(super) fn of_groups(answers: &Answers) -> Panel {
    let answered =
        answers.first.iter().filter_map(|(group, answer)| Some((*group, answer.as_ref().ok()?)));
    let (mut axis, mut scale, mut lines, mut legend) =
        (String::new(), Scale::Plain, Vec::new(), Vec::new());
    for (group, answer) in answered {
        let side = answer.leading_side();
        let (entry, name) = first_parameter(answer);
        scale = Scale::of(answer, entry);
        let leader = answer.leader(side);
        let (line, kind) = match (&leader, answer.diagnostics.random_effects) {
            (None, Some(fit)) if side == Side::Population => (
                Some(line(group, scale, fit.mean, fit.interval, PURPLE)),
                ("random effects", PURPLE),
            ),
            _ => {
                let (label, marginal) = match &leader {
                    Some(Leader { class, name, .. }) => {
                        (format!("{group}: {name}"), answer.side(side).parameters.get(*class))
                    }
                    None => (group.into(), answer.side(side).parameter(&name)),
                };
                (posterior(&label, scale, marginal, colour(side)), (side.name(), colour(side)))
            }
        };
        axis = if leader.is_some() { "probability of the leading class".into() } else { name };
        lines.extend(line);
        if !legend.contains(&kind) {
            legend.push(kind);
        }
    }
    let title = format!("{} of {} groups", lines.len(), answers.report.study.groups.len());
    let legend =
        legend.into_iter().map(|(kind, colour)| key(kind, colour, LegendShape::Rect)).collect();
    panel(&title, &axis, scale, lines).with_layout(|layout| with_legend(layout, legend))
}
