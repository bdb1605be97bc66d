//! Covariance ellipses of tracks, in their first two coordinates.

use kuva::prelude::{LegendShape, Plot};
use mutua::densities::{Distribution, MultivariateNormal};
use mutua::learning::Side;
use mutua::wrap_angle;

use super::{MAIN_SIDES, colour, key, rows_name, some_rows, with_legend};
use crate::failure::Result;
use crate::plot::{self, GREY, Panel};
use crate::study::answer::Answer;
use crate::study::scale::Scale;

/// More rows than this are drawn as dots.
const MOST_ELLIPSES: usize = 30;
const MOST_DOTS: usize = 3000;
const MOST_LABELS: usize = 12;
const SEGMENTS: usize = 96;

pub(super) fn ellipses(answer: &Answer) -> Result<Panel> {
    let mode = |side| answer.side(side).mode.as_ref()?.downcast_ref::<MultivariateNormal>();
    let scales = [0, 1].map(|axis| Scale::of(answer, axis));
    // An angle is drawn at the turn that is nearest the answer.
    let place = |track: &MultivariateNormal, point: [f64; 2]| {
        let [x, y] = [0, 1].map(|axis| {
            match mode(Side::Consensus).filter(|_| answer.study.meaning.angles.contains(&axis)) {
                Some(mode) => {
                    let (origin, mean) = (mode.mean()[axis], track.mean()[axis]);
                    let offset = wrap_angle(mean - origin) + (point[axis] - mean);
                    scales[axis].apply(origin)
                        + if scales[axis] == Scale::Degrees { offset.to_degrees() } else { offset }
                }
                None => point[axis],
            }
        });
        (x, y)
    };
    let centre = |track: &MultivariateNormal| place(track, [track.mean()[0], track.mean()[1]]);
    let outline = |track: &MultivariateNormal, colour| -> Result<_> {
        Ok(plot::line(
            track.ellipse([0, 1], 0.95, SEGMENTS)?.into_iter().map(|point| place(track, point)),
            colour,
        ))
    };

    let rows = some_rows(answer, MOST_DOTS)?;
    let rows: Vec<_> =
        rows.iter().filter_map(Distribution::downcast_ref::<MultivariateNormal>).collect();
    let (mut plots, mut legend): (Vec<Plot>, _) = (Vec::new(), Vec::new());
    if !rows.is_empty() {
        let mut dots = plot::dots(rows.iter().map(|row| centre(row)), GREY);
        if rows.len() <= MOST_LABELS {
            dots = dots
                .with_labels((0..rows.len()).map(|row| plot::label(&answer.label(row))))
                .with_repel_labels();
        }
        if rows.len() <= MOST_ELLIPSES {
            for row in &rows {
                plots.push(outline(row, GREY)?.with_stroke_width(1.0).into());
            }
        } else {
            dots = dots.with_size(1.5).with_marker_opacity(0.5);
        }
        plots.push(dots.into());
        legend.push(key(rows_name(answer, rows.len()), GREY, LegendShape::Circle));
    }
    for side in MAIN_SIDES {
        let Some(mode) = mode(side) else { continue };
        plots.extend([
            outline(mode, colour(side))?.into(),
            plot::dots([centre(mode)], colour(side)).into(),
        ]);
        legend.push(key(format!("{side} mode"), colour(side), LegendShape::Line));
    }
    let [x, y] = [0, 1].map(|axis| {
        format!(
            "mean_{}{}",
            axis + 1,
            if scales[axis] == Scale::Degrees { " in degrees" } else { "" }
        )
    });
    Ok(Panel::new("Ellipses that hold 95%", [&x, &y], plots)
        .with_layout(|layout| with_legend(layout, legend)))
}
