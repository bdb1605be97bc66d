//! Bars for the probabilities of classes, with their intervals.

use kuva::prelude::{BarPlot, LegendShape};

use super::{MAIN_SIDES, colour, key, with_legend};
use crate::plot::{self, Panel};
use crate::study::answer::Answer;

const MOST_CLASSES: usize = 20;
const BAR_HEIGHT: f64 = 16.0;

pub(super) fn bars(answer: &Answer) -> Panel {
    let sides: Vec<_> =
        MAIN_SIDES.into_iter().filter(|&side| !answer.side(side).parameters.is_empty()).collect();
    let classes = answer.ranked_classes();
    let (mut bars, mut whiskers) = (BarPlot::new().with_horizontal(true), Vec::new());
    // Bars are stacked from the bottom up.
    for &class in classes.iter().take(MOST_CLASSES).rev() {
        let group = sides.iter().rev().map(|&side| {
            let marginal = &answer.side(side).parameters[class];
            let median = marginal.median.unwrap_or(0.0);
            let [lower, upper] = marginal.interval.unwrap_or([median; 2]);
            whiskers.push((median - lower, upper - median));
            (median, colour(side))
        });
        bars = bars.with_group(plot::label(&answer.study.class(class)), group.collect::<Vec<_>>());
    }
    let title = match classes.len() {
        all if all > MOST_CLASSES => format!("The {MOST_CLASSES} most probable of {all} classes"),
        _ => "The probability of each class".into(),
    };
    let height = (whiskers.len() as f64 * BAR_HEIGHT + 140.0).max(360.0);
    let legend =
        sides.iter().map(|&side| key(side.name(), colour(side), LegendShape::Rect)).collect();
    Panel::new(
        &title,
        ["posterior median, with its 95% interval", ""],
        vec![bars.with_asymmetric_error(whiskers).into()],
    )
    .with_layout(|layout| with_legend(layout.with_height(height), legend))
}
