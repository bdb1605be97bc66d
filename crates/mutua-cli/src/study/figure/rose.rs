//! A rose of bearings, with the posteriors of their direction around it.

use std::f64::consts::TAU;

use kuva::prelude::{LegendShape, PolarMode, PolarPlot};
use mutua::densities::Family;

use super::{colour, key, with_legend};
use crate::failure::Result;
use crate::plot::{GREY, Panel};
use crate::study::answer::Answer;
use crate::table::Unit;

const PETALS: usize = 24;
/// Where each posterior's arc lies; the longest petal reaches 1.
const ARCS: [f64; 3] = [1.08, 1.16, 1.24];

/// Points along the arc from `start`, at `radius`, in degrees.
fn arc(radius: f64, start: f64, sweep: f64) -> impl Iterator<Item = (f64, f64)> {
    let steps = (sweep.to_degrees() / 2.0).ceil().max(1.0) as usize;
    (0..=steps).map(move |step| (radius, (start + sweep * step as f64 / steps as f64).to_degrees()))
}

fn draw(
    plot: PolarPlot,
    points: impl IntoIterator<Item = (f64, f64)>,
    mode: PolarMode,
    colour: &str,
) -> PolarPlot {
    let (radii, angles): (Vec<f64>, Vec<f64>) = points.into_iter().unzip();
    plot.with_series_labeled(radii, angles, "", mode).with_color(colour)
}

pub(super) fn rose(answer: &Answer) -> Result<Panel> {
    let is_compass = answer.study.meaning.unit == Some(Unit::Degrees);
    let mut plot = PolarPlot::new()
        .with_r_max(1.32)
        .with_r_labels(false)
        .with_r_grid_lines(1)
        .with_legend(false);
    if !is_compass {
        plot = plot.with_theta_start(90.0).with_clockwise(false);
    }
    let mut legend = Vec::new();
    if let Some(rows) = &answer.rows {
        let (width, mut weights) = (TAU / PETALS as f64, [0.0; PETALS]);
        for row in 0..rows.len() {
            // Petals are centred on round angles, which is where recorded bearings heap.
            let petal = (rows.row(row)?.parameters()[0] / width).round().rem_euclid(PETALS as f64);
            weights[petal as usize] += rows.weight(row)?;
        }
        let heaviest = weights.into_iter().fold(0.0, f64::max);
        let petal = |(petal, weight): (usize, f64)| {
            let edge = arc((weight / heaviest).sqrt(), (petal as f64 - 0.5) * width, width);
            [(0.0, 0.0)].into_iter().chain(edge).chain([(0.0, 0.0)])
        };
        plot = draw(plot, weights.into_iter().enumerate().flat_map(petal), PolarMode::Line, GREY);
        legend.push(key(format!("{} rows, by area", rows.len()), GREY, LegendShape::Line));
    }
    for ((side, posterior), radius) in answer.learned.sides().into_iter().zip(ARCS) {
        let direction = posterior.parameter("mean").and_then(|mean| mean.mean.zip(mean.interval));
        let Some((mean, [start, end])) = direction else { continue };
        plot = draw(
            plot,
            arc(radius, start, (end - start).rem_euclid(TAU)),
            PolarMode::Line,
            colour(side),
        );
        plot = draw(plot, [(radius, mean.to_degrees())], PolarMode::Scatter, colour(side));
        legend.push(key(side.name(), colour(side), LegendShape::Line));
    }
    let panel =
        Panel::new("Bearings, and 95% intervals of their direction", ["", ""], vec![plot.into()]);
    Ok(panel.with_layout(|layout| with_legend(layout, legend)))
}
