//! The forest plot: each study with its interval and weight, and the answer below them.

use kuva::render::render::TextAnchor::{End, Start};
use mutua_densities::{Family, SplitNormal, StudentT};
use mutua_learning::synthesis::{Measure, Quantiles, Row, Shape};

use super::canvas::{Axis, Canvas, INK, MARGIN, width_of};
use super::{hull, title};
use crate::failure::Result;
use crate::format::rounding::{rounded, significant};
use crate::format::scale::Scale;
use crate::kind::estimates::analysis::{Analysis, Z};
use crate::kind::estimates::text::{agreement, has_null, moderators_test, pooled_scale};
use crate::plot::{BLUE, Figure, GREY, VERMILION, label};

/// As many as fit on a page that can still be read.
const MAX_STUDIES: usize = 200;
const LINE_HEIGHT: f64 = 20.0;
const PLOT_WIDTH: f64 = 340.0;
const GAP: f64 = 18.0;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    /// With its share.
    Study(f64),
    Answer,
    /// A subgroup's mean, or the other model's.
    Summary,
    Prediction,
    Heading,
}

struct Line {
    mark: Mark,
    label: String,
    raw: Vec<String>,
    at: Quantiles,
}

impl Line {
    fn new(mark: Mark, label: impl Into<String>, at: Quantiles) -> Self {
        Self { mark, label: label.into(), raw: Vec::new(), at }
    }
}

fn interval(Row { mean, sd, shape }: Row) -> Result<[f64; 2]> {
    fn central(law: impl Family) -> Result<[f64; 2]> {
        Ok([law.quantile(0.025)?, law.upper_quantile(0.025)?])
    }
    match shape {
        Shape::StudentT { df } => central(StudentT::new(mean, sd, df)?),
        Shape::SplitNormal { minus, plus } => central(SplitNormal::new(mean, minus, plus)?),
        _ => Ok([mean - Z * sd, mean + Z * sd]),
    }
}

/// The headings and the cells of a study's counts or sizes.
fn raw_cells(measure: Option<Measure>, raw: &[f64]) -> Vec<(&'static str, String)> {
    match (measure, raw) {
        (_, [a, n1, c, n2]) => vec![("Arm 1", format!("{a}/{n1}")), ("Arm 2", format!("{c}/{n2}"))],
        (_, [_, _, n1, _, _, n2]) => vec![("n 1", n1.to_string()), ("n 2", n2.to_string())],
        (Some(Measure::Proportion), [events, total]) => {
            vec![("Events", format!("{events}/{total}"))]
        }
        (_, [_, n]) => vec![("n", n.to_string())],
        _ => Vec::new(),
    }
}

/// The studies, under their subgroups if there are any, and the headings of their raw columns.
fn studies(analysis: &Analysis) -> Result<(Vec<Line>, Vec<&'static str>)> {
    let group = analysis.pooled.group;
    let (Some(studies), Some((kept, range))) = (analysis.studies, group.kept()) else {
        return Ok(Default::default());
    };
    let (influences, measure) = (analysis.influences()?, group.study().meaning.measure);
    let mut shown = influences.as_ref().map_or_else(
        || (0..studies.len().min(MAX_STUDIES)).collect(),
        |all| all.heaviest(MAX_STUDIES),
    );
    shown.sort_unstable();
    let width = measure.map_or(0, |measure| measure.columns().len());
    let raw = |row: usize| {
        raw_cells(
            measure,
            kept.raw
                .get((range.start + row) * width..(range.start + row + 1) * width)
                .unwrap_or_default(),
        )
    };
    let line = |&row: &usize| -> Result<Line> {
        let optimal = || analysis.pooled.rows().map_or(Ok(0.0), |rows| rows.weight(row));
        let share = influences.as_ref().map_or_else(optimal, |all| Ok(all.share(row)))?;
        let at = Quantiles {
            median: studies.row(row).mean,
            interval: interval(studies.row(row))?,
            error: 0.0,
        };
        let raw = raw(row).into_iter().map(|(_, cell)| cell).collect();
        Ok(Line { raw, ..Line::new(Mark::Study(share), label(&group.label(row)), at) })
    };
    let subgroups = analysis.effects.as_ref().map_or(&[][..], |effects| &effects.subgroups);
    let mut lines = if subgroups.is_empty() {
        shown.iter().map(line).collect::<Result<_>>()?
    } else {
        Vec::new()
    };
    for subgroup in subgroups.iter().filter(|own| own.moderator == subgroups[0].moderator) {
        let name = analysis.subgroup_name(subgroup.moderator, subgroup.level).join(": ");
        lines.push(Line::new(Mark::Heading, label(&name), subgroup.mean.quantiles));
        for row in analysis
            .subgroup_rows(subgroup.moderator, subgroup.level)
            .iter()
            .filter(|row| shown.binary_search(row).is_ok())
        {
            lines.push(line(row)?);
        }
        lines.push(Line::new(Mark::Summary, "Subgroup mean", subgroup.mean.quantiles));
    }
    Ok((lines, raw(0).into_iter().map(|(heading, _)| heading).collect()))
}

fn summaries(analysis: &Analysis) -> Vec<Line> {
    let answer = analysis.brief.answer;
    let Some(interval) = answer.prediction else {
        let random = analysis
            .random
            .iter()
            .map(|found| Line::new(Mark::Summary, "Random effects", found.mean.quantiles));
        return [Line::new(Mark::Answer, "Fixed effect", answer.mean)]
            .into_iter()
            .chain(random)
            .collect();
    };
    vec![
        Line::new(Mark::Answer, "Random effects", answer.mean),
        Line::new(
            Mark::Prediction,
            "Prediction for a new study",
            Quantiles { interval, ..answer.mean },
        ),
        Line::new(
            Mark::Summary,
            "Consensus (fixed effect)",
            analysis.kind.normal(analysis.brief.consensus),
        ),
    ]
}

fn notes(analysis: &Analysis, shown: usize) -> Vec<String> {
    let tau = analysis.random.as_ref().ok().map(|found| {
        let ([low, high], median) = (
            found.tau.quantiles.interval.map(|end| significant(end, 2)),
            found.tau.quantiles.median,
        );
        format!("; τ = {} ({low} to {high}){}", significant(median, 2), pooled_scale(analysis))
    });
    let rows = analysis.pooled.summary().rows();
    let notes = [
        agreement(analysis).map(|test| format!("Heterogeneity: {test}{}", tau.unwrap_or_default())),
        moderators_test(analysis)
            .map(|test| format!("Moderators: {test}. Only the consensus, Q and I² ignore them.")),
        (shown > 0 && (shown as u64) < rows)
            .then(|| format!("These are the {shown} studies of most weight, among {rows}.")),
    ];
    notes.into_iter().flatten().collect()
}

/// Holds every estimate and the answer. A few very wide intervals are cut off, not to squeeze the rest.
fn range(analysis: &Analysis, lines: &[&Line], reach: f64) -> [f64; 2] {
    let [low, high] =
        hull(lines.iter().map(|line| line.at.median).chain(analysis.brief.answer.mean.interval));
    let spare = (0.75 * (high - low)).max(2.0 * reach);
    let ends = lines
        .iter()
        .flat_map(|line| line.at.interval)
        .map(|end| end.clamp(low - spare, high + spare));
    let is_contrast = analysis.kind.noun != "mean" && has_null(analysis);
    hull(ends.chain([low, high]).chain(is_contrast.then_some(0.0)))
}

/// With the same decimals all down a column, where the scale allows. `reach` is a typical error.
fn number(scale: Scale, value: f64, reach: f64) -> String {
    let shown = scale.shown(value);
    match scale {
        Scale::Plain => rounded(value, reach),
        _ if reach > 0.05
            && (0.0095..1000.0).contains(&shown.abs())
            && (scale == Scale::Ratio || shown.abs() < 0.99) =>
        {
            format!("{shown:.2}")
        }
        Scale::Bounded(_) if reach > 0.05 && (0.99..0.9995).contains(&shown.abs()) => {
            format!("{shown:.3}")
        }
        _ => scale.value(value, reach),
    }
}

pub(super) fn forest(analysis: &Analysis) -> Result<Figure> {
    let ((studies, raw_headings), summaries, scale) =
        (studies(analysis)?, summaries(analysis), analysis.kind.scale);
    let all: Vec<&Line> = studies.iter().chain(&summaries).collect();
    let share = |line: &Line| if let Mark::Study(share) = line.mark { Some(share) } else { None };
    let notes = notes(analysis, studies.iter().filter_map(share).count());
    let mut reaches: Vec<f64> =
        all.iter().map(|line| 0.5 * (line.at.interval[1] - line.at.interval[0])).collect();
    reaches.sort_by(f64::total_cmp);
    let reach = reaches[reaches.len() / 2];
    let digits = reach.min(
        5.0 * (analysis.brief.answer.mean.interval[1] - analysis.brief.answer.mean.interval[0]),
    );

    // The columns: the label, the raw data, the estimate, its interval and the weight.
    let cells = |line: &Line| -> Vec<String> {
        let [median, low, high] = [line.at.median, line.at.interval[0], line.at.interval[1]]
            .map(|value| number(scale, value, digits));
        let numbers = match line.mark {
            Mark::Heading => Default::default(),
            Mark::Prediction => [String::new(), format!("[{low}, {high}]")],
            _ => [median, format!("[{low}, {high}]")],
        };
        let weight = share(line).map(|share| format!("{:.1}%", 100.0 * share)).unwrap_or_default();
        let raw = (0..raw_headings.len()).map(|at| line.raw.get(at).cloned().unwrap_or_default());
        [line.label.clone()].into_iter().chain(raw).chain(numbers).chain([weight]).collect()
    };
    let title = title(analysis);
    let headings = ["Study"]
        .iter()
        .chain(&raw_headings)
        .chain(&[&*title, "95% interval", "Weight"])
        .map(|text| text.to_string())
        .collect();
    let table: Vec<Vec<String>> =
        [headings].into_iter().chain(all.iter().map(|line| cells(line))).collect();
    let (mut edges, mut right, mut plot) = (Vec::new(), MARGIN - GAP, 0.0);
    for column in 0..table[0].len() {
        if column == 1 + raw_headings.len() {
            (plot, right) = (right + GAP, right + GAP + PLOT_WIDTH);
        }
        // Bold text is about an eighth wider.
        right += GAP + table.iter().map(|row| 1.12 * width_of(&row[column])).fold(0.0, f64::max);
        edges.push(if column == 0 { MARGIN } else { right });
    }
    let right = notes.iter().map(|note| MARGIN + width_of(note)).fold(right, f64::max);
    let axis = Axis::new(range(analysis, &all, reach), 0.03, [plot, plot + PLOT_WIDTH], scale)?;

    let top = MARGIN + LINE_HEIGHT;
    let mut bottom = top;
    let place = |(at, line): (usize, &&Line)| {
        bottom += LINE_HEIGHT
            * if at == studies.len() || at > 0 && line.mark == Mark::Heading { 1.6 } else { 1.0 };
        bottom - 0.3 * LINE_HEIGHT
    };
    let heights: Vec<f64> = all.iter().enumerate().map(place).collect();
    let floor = bottom + 0.6 * LINE_HEIGHT;
    let mut canvas =
        Canvas::new(right + MARGIN, floor + 50.0 + LINE_HEIGHT * notes.len() as f64 + MARGIN);
    let bold = [true]
        .into_iter()
        .chain(all.iter().map(|line| matches!(line.mark, Mark::Answer | Mark::Heading)));
    for ((row, y), is_bold) in
        table.iter().zip([top - 0.6 * LINE_HEIGHT].iter().chain(&heights)).zip(bold)
    {
        for (column, (cell, &x)) in row.iter().zip(&edges).enumerate() {
            canvas.text((x, *y), cell, if column == 0 { Start } else { End }, is_bold);
        }
    }
    let rules = [top]
        .into_iter()
        .chain((!studies.is_empty()).then(|| heights[studies.len()] - 0.8 * LINE_HEIGHT));
    rules.for_each(|y| canvas.line([(MARGIN, y), (right, y)], INK, 0.8, false));
    if has_null(analysis) && axis.holds(0.0) {
        canvas.line([top, floor].map(|y| (axis.at(0.0), y)), GREY, 1.0, true);
    }
    let largest = studies.iter().filter_map(share).fold(f64::MIN_POSITIVE, f64::max);
    all.iter().zip(heights).for_each(|(line, y)| draw(&mut canvas, &axis, line, y, largest));
    canvas.axis_across(
        &axis,
        floor,
        &(title + if scale == Scale::Ratio { " (logarithmic scale)" } else { "" }),
    );
    for (at, note) in notes.iter().enumerate() {
        canvas.text((MARGIN, floor + 60.0 + LINE_HEIGHT * at as f64), note, Start, false);
    }
    Ok(canvas.finish())
}

fn draw(canvas: &mut Canvas, axis: &Axis, line: &Line, y: f64, largest_share: f64) {
    let ([left, right], centre) =
        (line.at.interval.map(|end| axis.at(end)), axis.at(line.at.median));
    let diamond = [(left, y), (centre, y - 7.0), (right, y), (centre, y + 7.0)];
    let colour = match line.mark {
        Mark::Heading => return,
        Mark::Study(share) => {
            // Its area goes by its share.
            let half = (6.0 * (share / largest_share).sqrt()).max(1.0);
            canvas.rectangle([centre - half, centre + half], [y - half, y + half], GREY);
            canvas.line([(left, y), (right, y)], INK, 1.0, false);
            canvas.line([(centre, y - 2.5), (centre, y + 2.5)], INK, 1.0, false);
            INK
        }
        Mark::Prediction => {
            canvas.rectangle([left, right], [y - 1.5, y + 1.5], VERMILION);
            VERMILION
        }
        Mark::Answer | Mark::Summary => {
            canvas.polygon(diamond, if line.mark == Mark::Answer { BLUE } else { "#ffffff" }, BLUE);
            BLUE
        }
    };
    for ((end, x), outward) in line.at.interval.into_iter().zip([left, right]).zip([-7.0, 7.0]) {
        if !axis.holds(end) {
            canvas.polygon([(x + outward, y), (x, y - 3.5), (x, y + 3.5)], colour, colour);
        }
    }
}
