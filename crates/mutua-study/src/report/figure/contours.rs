//! The consensus and the population on the plane of a family's two parameters.

use kuva::prelude::{ContourPlot, LegendShape, Plot};
use mutua_core::{Estimate, parallel};
use mutua_densities::{Distribution, Family};
use mutua_learning::{Posterior, Side, parameter_names};

use super::{MAIN_SIDES, colour, key, rows_name, some_rows, with_legend};
use crate::failure::{Failure, Result};
use crate::format::scale::Scale;
use crate::plot::{self, Figure, GREY, Panel};
use crate::pooled::Pooled;

const GRID: usize = 64;
const MAX_DOTS: usize = 1000;
/// The heights of the contours, as parts of the peak.
const LEVELS: [f64; 2] = [0.05, 0.5];

pub(crate) fn contours(pooled: &Pooled) -> Result<Figure> {
    let [x, y] = &parameter_names(pooled.like())[..] else {
        return Err(Failure::BadInput(
            "--figure contours needs a family with two parameters".into(),
        ));
    };
    let point = |member: &Distribution| (member.parameters()[0], member.parameters()[1]);
    let rows = some_rows(pooled, MAX_DOTS)?;
    let (mut plots, mut legend): (Vec<Plot>, _) = (Vec::new(), Vec::new());
    if !rows.is_empty() {
        let size = if rows.len() > 100 { 1.5 } else { 3.0 };
        plots.push(
            plot::dots(rows.iter().map(point), GREY)
                .with_size(size)
                .with_marker_opacity(0.6)
                .into(),
        );
        legend.push(key(rows_name(pooled, rows.len()), GREY, LegendShape::Circle));
    }
    for side in MAIN_SIDES {
        let Some(mode) = &pooled.side(side).mode else { continue };
        let mut summary = pooled.summary_of(side).clone();
        if let Some(prior) = pooled.context().prior(pooled.summary())? {
            summary.merge(&prior)?;
        }
        let ln_height = |at: &Distribution| {
            if side == Side::Consensus {
                summary.ln_consensus(at)
            } else {
                summary.ln_population(at)
            }
        };
        plots.extend(
            outlines(pooled.side(side), mode, &ln_height)
                .map(|contours| contours.with_line_color(colour(side)).into()),
        );
        plots.push(plot::dots([point(mode)], colour(side)).into());
        legend.push(key(side.name(), colour(side), LegendShape::Line));
    }
    let x = match Scale::of(pooled.study(), 0) {
        Scale::Ratio => "logarithm of the ratio",
        Scale::Bounded(_) => "mean, on the pooled scale",
        _ => x,
    };
    let panel = Panel::new("Modes, and 50% and 5% of their height", [x, y], plots);
    Figure::of(vec![panel.with_layout(|layout| with_legend(layout, legend))])
}

/// The contours of a function around its `mode`, on a grid that its intervals suggest.
fn outlines(
    side: &Posterior<Distribution>,
    mode: &Distribution,
    ln_height: &(dyn Fn(&Distribution) -> mutua_core::Result<Estimate> + Sync),
) -> Option<ContourPlot> {
    let (centre, peak) = (mode.parameters(), ln_height(mode).ok()?.value);
    let height = |x: f64, y: f64| {
        let ln_height = mode.with_parameters(&[x, y]).and_then(|at| ln_height(&at));
        ln_height.map_or(0.0, |ln_height| (ln_height.value - peak).exp())
    };
    let axis = |entry: usize| {
        let [lower, upper] = side.parameters.get(entry)?.interval?;
        let ends = [lower.min(centre[entry]), upper.max(centre[entry])];
        let [lower, upper] = ends.map(|end| end + (end - centre[entry]));
        Some(steps(lower, upper))
    };
    let sample = |xs: &[f64], ys: &[f64]| {
        parallel::map_indices(GRID, |row| {
            xs.iter().map(|&x| height(x, ys[row])).collect::<Vec<_>>()
        })
    };
    // The intervals of heavy tails reach far beyond the contours, so a second grid closes in on them.
    let (xs, ys) = (axis(0)?, axis(1)?);
    let rough = sample(&xs, &ys);
    let is_inside = |&height: &f64| height >= LEVELS[0];
    let xs = narrowed(&xs, |column| rough.iter().any(|row| is_inside(&row[column])))?;
    let ys = narrowed(&ys, |row| rough[row].iter().any(is_inside))?;
    Some(
        ContourPlot::new()
            .with_grid(sample(&xs, &ys), xs, ys)
            .with_levels(&LEVELS)
            .with_line_width(2.0),
    )
}

/// A grid over the steps of `axis` that are inside, and one more on either side.
fn narrowed(axis: &[f64], is_inside: impl Fn(usize) -> bool) -> Option<Vec<f64>> {
    let lower = axis[(0..GRID).find(|&step| is_inside(step))?.saturating_sub(1)];
    let upper = axis[((0..GRID).rfind(|&step| is_inside(step))? + 1).min(GRID - 1)];
    Some(steps(lower, upper))
}

fn steps(lower: f64, upper: f64) -> Vec<f64> {
    (0..GRID).map(|step| lower + (upper - lower) * step as f64 / (GRID - 1) as f64).collect()
}
