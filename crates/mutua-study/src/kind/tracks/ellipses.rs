//! Ellipses of tracks and of their fusion, in the first two coordinates.

use kuva::prelude::{LegendShape, Plot};
use mutua_core::wrap_angle;
use mutua_densities::{Family, MultivariateNormal};
use mutua_learning::Side;

use super::{Answer, Tracks};
use crate::failure::Result;
use crate::format::scale::Scale;
use crate::plot::{self, GREEN, GREY, Panel};
use crate::pooled::Pooled;
use crate::report::figure::{colour, key, rows_name, some_rows, with_legend};

/// More rows than this are drawn as dots.
const MAX_ELLIPSES: usize = 30;
const MAX_DOTS: usize = 3000;
const MAX_LABELS: usize = 12;
const SEGMENTS: usize = 96;
/// An ellipse this many times as long as the fusion's would shrink the rest to a dot.
const MAX_RATIO: f64 = 1e3;

impl Tracks {
    pub(super) fn ellipses(self, pooled: &Pooled, answer: &Answer) -> Result<Panel> {
        let scales = [0, 1].map(|axis| Scale::of(pooled.study(), axis));
        // An angle is drawn at the turn that is nearest the answer.
        let place = |track: &[f64], offset: [f64; 2]| {
            let along = |axis: usize| match (scales[axis], answer.fused[axis]) {
                (scale @ Scale::Angle { .. }, origin) => {
                    scale.shown(origin)
                        + scale.stretched(wrap_angle(track[axis] - origin) + offset[axis])
                }
                _ => track[axis] + offset[axis],
            };
            (along(0), along(1))
        };
        let outline = |track: &[f64], colour| {
            let [x, y] = [0, 1].map(|axis| self.sd(track, axis));
            let correlation =
                if self.is_diagonal { 0.0 } else { self.covariance(track, 0, 1) / x / y };
            let unit = MultivariateNormal::from_upper_triangle(&[0.0; 2], &[1.0, correlation, 1.0]);
            let points =
                unit.and_then(|unit| unit.ellipse([0, 1], 0.95, SEGMENTS)).ok()?.into_iter();
            let fits = x / self.sd(&answer.fused, 0) < MAX_RATIO
                && y / self.sd(&answer.fused, 1) < MAX_RATIO;
            fits.then(|| plot::line(points.map(|[a, b]| place(track, [x * a, y * b])), colour))
        };

        let rows: Vec<_> = some_rows(pooled, MAX_DOTS)?.iter().map(Family::parameters).collect();
        let (mut plots, mut legend): (Vec<Plot>, _) = (Vec::new(), Vec::new());
        if !rows.is_empty() {
            let mut dots = plot::dots(rows.iter().map(|row| place(row, [0.0; 2])), GREY);
            if rows.len() <= MAX_LABELS {
                dots = dots
                    .with_labels((0..rows.len()).map(|row| plot::label(&pooled.group.label(row))))
                    .with_repel_labels();
            }
            if rows.len() <= MAX_ELLIPSES {
                plots.extend(
                    rows.iter()
                        .filter_map(|row| Some(outline(row, GREY)?.with_stroke_width(1.0).into())),
                );
                legend.push(key("the target, by each track", GREY, LegendShape::Line));
            } else {
                dots = dots.with_size(1.5).with_marker_opacity(0.5);
                legend.push(key(rows_name(pooled, rows.len()), GREY, LegendShape::Circle));
            }
            plots.push(dots.into());
        }
        let population = pooled.learned.population.mode.as_ref().map(Family::parameters);
        let regions = [
            (Some(&answer.fused[..]), "the target, by the fusion", colour(Side::Consensus)),
            (answer.rest(), "the same without outliers", GREEN),
            (population.as_deref(), "a draw from any track", colour(Side::Population)),
        ];
        for (track, name, colour) in regions {
            if let Some((track, line)) =
                track.and_then(|track| Some((track, outline(track, colour)?)))
            {
                plots.extend([line.into(), plot::dots([place(track, [0.0; 2])], colour).into()]);
                legend.push(key(name, colour, LegendShape::Line));
            }
        }
        let [x, y] = [0, 1].map(|axis| {
            format!(
                "mean_{}{}",
                axis + 1,
                if scales[axis].is_in_degrees() { " in degrees" } else { "" }
            )
        });
        Ok(Panel::new("Regions of 95% probability", [&x, &y], plots)
            .with_layout(|layout| with_legend(layout, legend)))
    }
}
