//! A rose of bearings, with the posteriors of their direction around it.

use std::f64::consts::{PI, TAU};

use kuva::prelude::{LegendShape, PolarMode, PolarPlot};
use mutua_densities::Family;

use crate::failure::Result;
use crate::plot::{GREY, Panel};
use crate::pooled::Pooled;
use crate::report::figure::{colour, key, with_legend};
use crate::report::text::shown_sides;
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

pub(super) fn rose(pooled: &Pooled) -> Result<Panel> {
    let is_compass = pooled.study().meaning.unit == Some(Unit::Degrees);
    let mut plot = PolarPlot::new()
        .with_r_max(1.32)
        .with_r_labels(false)
        .with_r_grid_lines(1)
        .with_legend(false);
    if !is_compass {
        plot = plot.with_theta_start(90.0).with_clockwise(false);
    }
    let mut legend = Vec::new();
    // The angles of lines are doubled, and each stands for two opposite directions.
    let (shrink, turns) =
        if pooled.study().meaning.axial { (0.5, &[0.0, PI][..]) } else { (1.0, &[0.0][..]) };
    if let Some(rows) = pooled.rows() {
        let (width, mut weights) = (TAU / PETALS as f64, [0.0; PETALS]);
        for row in 0..rows.len() {
            // Petals are centred on round angles, which is where recorded bearings heap.
            let angle = shrink * rows.row(row)?.parameters()[0];
            for turn in turns {
                weights[((angle + turn) / width).round().rem_euclid(PETALS as f64) as usize] +=
                    rows.weight(row)?;
            }
        }
        let heaviest = weights.into_iter().fold(0.0, f64::max);
        let petal = |(petal, weight): (usize, f64)| {
            let edge = arc((weight / heaviest).sqrt(), (petal as f64 - 0.5) * width, width);
            [(0.0, 0.0)].into_iter().chain(edge).chain([(0.0, 0.0)])
        };
        plot = draw(plot, weights.into_iter().enumerate().flat_map(petal), PolarMode::Line, GREY);
        legend.push(key(format!("{} rows, by area", rows.len()), GREY, LegendShape::Line));
    }
    for (&side, radius) in shown_sides(pooled).iter().zip(ARCS) {
        let direction =
            pooled.side(side).parameter("mean").and_then(|mean| mean.mean.zip(mean.interval));
        let Some((mean, [start, end])) = direction else { continue };
        for turn in turns {
            let interval =
                arc(radius, shrink * start + turn, shrink * (end - start).rem_euclid(TAU));
            plot = draw(plot, interval, PolarMode::Line, colour(side));
            plot = draw(
                plot,
                [(radius, (shrink * mean + turn).to_degrees())],
                PolarMode::Scatter,
                colour(side),
            );
        }
        legend.push(key(side.name(), colour(side), LegendShape::Line));
    }
    let panel =
        Panel::new("Bearings, and 95% intervals of their direction", ["", ""], vec![plot.into()]);
    Ok(panel.with_layout(|layout| with_legend(layout, legend)))
}
