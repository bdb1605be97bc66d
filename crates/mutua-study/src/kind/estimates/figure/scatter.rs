//! The funnel plot, and the bubble plot of a moderator.

use kuva::render::render::TextAnchor::Start;
use mutua_learning::synthesis::{Studies, Values};

use super::canvas::{Axis, Canvas, MARGIN};
use super::{hull, title};
use crate::failure::{Failure, Result};
use crate::format::scale::Scale;
use crate::kind::estimates::analysis::{Analysis, Z};
use crate::kind::estimates::text::{has_null, moderators_test, pooled_scale};
use crate::plot::{BLUE, Figure, GREY, VERMILION, label};
use crate::report::text::chance;

/// More would hide each other.
const MAX_DOTS: usize = 5000;
const ACROSS: [f64; 2] = [96.0, 680.0];
/// From the bottom to the top.
const UP: [f64; 2] = [420.0, 24.0];
const PALE: &str = "#dceaf4";

fn studies<'a>(analysis: &Analysis<'a>) -> Result<(&'a Studies<'a>, Vec<usize>)> {
    let studies = analysis.studies.ok_or_else(|| {
        Failure::BadInput("that --figure needs the rows, which a summary does not keep".into())
    })?;
    Ok((studies, (0..studies.len()).step_by(studies.len().div_ceil(MAX_DOTS)).collect()))
}

fn finish(mut canvas: Canvas, axes: [(&Axis, &str); 2], notes: [Option<String>; 3]) -> Figure {
    canvas.axis_across(axes[0].0, UP[0], axes[0].1);
    canvas.axis_up(axes[1].0, ACROSS[0], axes[1].1);
    for (at, note) in notes.iter().flatten().enumerate() {
        canvas.text((MARGIN, UP[0] + 62.0 + 18.0 * at as f64), note, Start, false);
    }
    canvas.finish()
}

fn canvas() -> Canvas {
    Canvas::new(ACROSS[1] + 24.0, UP[0] + 116.0)
}

fn thinned(studies: &Studies, rows: &[usize]) -> Option<String> {
    (rows.len() < studies.len())
        .then(|| format!("These are {} of the {} studies.", rows.len(), studies.len()))
}

pub(super) fn funnel(analysis: &Analysis) -> Result<Figure> {
    let ((studies, rows), centre) = (studies(analysis)?, analysis.brief.answer.mean.median);
    let deepest = 1.05 * hull(rows.iter().map(|&row| studies.row(row).sd))[1];
    let base = [centre - Z * deepest, centre + Z * deepest];
    let across = Axis::new(
        hull(rows.iter().map(|&row| studies.row(row).mean).chain(base)),
        0.04,
        ACROSS,
        analysis.kind.scale,
    )?;
    let down = Axis::new([0.0, deepest], 0.0, [UP[1], UP[0]], Scale::Plain)?;
    let (mut canvas, point) = (canvas(), |value: f64, sd: f64| (across.at(value), down.at(sd)));
    canvas.polygon(
        [point(centre, 0.0), point(base[0], deepest), point(base[1], deepest)],
        PALE,
        PALE,
    );
    canvas.line([point(centre, 0.0), point(centre, deepest)], BLUE, 1.5, false);
    if has_null(analysis) && across.holds(0.0) {
        canvas.line([point(0.0, 0.0), point(0.0, deepest)], GREY, 1.0, true);
    }
    let egger = analysis.small_study().map(|test| {
        let line = (0..=100)
            .map(|step| deepest * f64::from(step) / 100.0)
            .map(|sd| (test.limit + test.slope * sd, sd));
        let inside: Vec<_> = line
            .filter(|&(value, _)| across.holds(value))
            .map(|(value, sd)| point(value, sd))
            .collect();
        canvas.line(inside.first().into_iter().chain(inside.last()).copied(), VERMILION, 1.5, true);
        format!(
            "Orange: Egger's regression, whose test for asymmetry has {}.",
            chance(test.p_value)
        )
    });
    for row in rows.iter().map(|&row| studies.row(row)) {
        canvas.bubble(point(row.mean, row.sd), if rows.len() > 300 { 1.5 } else { 4.0 }, "#333333");
    }
    let region = "Blue: the answer. Shaded: where 95% of studies would lie if that were the true value of each.";
    let upright = format!("Standard error{}", pooled_scale(analysis));
    Ok(finish(
        canvas,
        [(&across, &title(analysis)), (&down, &upright)],
        [Some(region.into()), egger, thinned(studies, &rows)],
    ))
}

pub(super) fn moderator(analysis: &Analysis) -> Result<Figure> {
    // The bands bend gently, and each point of them is a posterior of its own.
    const STEPS: u32 = 16;
    let (studies, rows) = studies(analysis)?;
    let numbers = studies.moderators().iter().enumerate().find_map(|(at, own)| match &own.values {
        Values::Numbers(numbers) => Some((at, &own.name, numbers)),
        Values::Levels { .. } => None,
    });
    let (Some((moderator, name, numbers)), Some(fit), Some(influences)) =
        (numbers, &analysis.fit, analysis.influences()?)
    else {
        return Err(Failure::BadInput("--figure moderator needs a column of numbers in --moderators; the forest shows subgroups".into()));
    };
    let across = Axis::new(hull(numbers.iter().copied()), 0.06, ACROSS, Scale::Plain)?;
    let at = |step: u32| {
        let x = across.range[0]
            + (across.range[1] - across.range[0]) * f64::from(step) / f64::from(STEPS);
        let (mean, prediction) = fit.mean_at(moderator, x)?;
        Ok((
            x,
            [
                mean.quantiles.median,
                mean.quantiles.interval[0],
                mean.quantiles.interval[1],
                prediction[0],
                prediction[1],
            ],
        ))
    };
    let curves = (0..=STEPS).map(at).collect::<Result<Vec<_>>>()?;
    let values = rows
        .iter()
        .map(|&row| studies.row(row).mean)
        .chain(curves.iter().flat_map(|(_, values)| *values));
    let up = Axis::new(hull(values), 0.05, UP, analysis.kind.scale)?;
    let (mut canvas, across, up) = (canvas(), &across, &up);
    let curve =
        |which: usize| curves.iter().map(move |(x, values)| (across.at(*x), up.at(values[which])));
    canvas.polygon(curve(1).chain(curve(2).rev()), PALE, PALE);
    if has_null(analysis) && up.holds(0.0) {
        canvas.line(ACROSS.map(|x| (x, up.at(0.0))), GREY, 1.0, true);
    }
    let predicts = analysis.brief.answer.prediction.is_some();
    (3..5).filter(|_| predicts).for_each(|which| canvas.line(curve(which), VERMILION, 1.2, true));
    let largest = rows.iter().map(|&row| influences.share(row)).fold(f64::MIN_POSITIVE, f64::max);
    let radius = (50.0 / (rows.len() as f64).sqrt()).clamp(2.0, 12.0);
    for &row in &rows {
        let size = (radius * (influences.share(row) / largest).sqrt()).max(1.5);
        canvas.bubble((across.at(numbers[row]), up.at(studies.row(row).mean)), size, "#555555");
    }
    canvas.line(curve(0), BLUE, 2.0, false);
    let key = format!(
        "Blue: the mean, in its 95% interval. {}Areas go by weight.",
        if predicts { "Orange: that of a new study. " } else { "" }
    );
    let others = if studies.moderators().len() > 1 {
        " The line holds the others at their averages."
    } else {
        ""
    };
    let test = moderators_test(analysis).map(|test| format!("Moderators: {test}.{others}"));
    Ok(finish(
        canvas,
        [(across, &label(name)), (up, &title(analysis))],
        [Some(key), test, thinned(studies, &rows)],
    ))
}
