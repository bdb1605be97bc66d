//! Bars for the probabilities of classes, with their intervals.

use kuva::prelude::{BarPlot, LegendShape};
use mutua_densities::Family;
use mutua_learning::Side;

use super::ranked_classes;
use crate::plot::{self, Panel};
use crate::pooled::Pooled;
use crate::report::figure::{colour, key, with_legend};

const MAX_CLASSES: usize = 20;
const BAR_HEIGHT: f64 = 16.0;

pub(super) fn bars(pooled: &Pooled) -> Panel {
    let named = [(Side::Population, "population (the answer)"), (Side::Consensus, "consensus")];
    let with_mode =
        |(side, name)| Some((side, name, pooled.side(side).mode.as_ref()?.parameters()));
    let (sides, classes): (Vec<_>, _) =
        (named.into_iter().filter_map(with_mode).collect(), ranked_classes(pooled));
    let (mut bars, mut whiskers) = (BarPlot::new().with_horizontal(true), Vec::new());
    // Bars are stacked from the bottom up.
    for &class in classes.iter().take(MAX_CLASSES).rev() {
        let group = sides.iter().rev().map(|(side, _, mode)| {
            let interval =
                pooled.side(*side).parameters.get(class).and_then(|marginal| marginal.interval);
            let [lower, upper] = interval.unwrap_or([mode[class]; 2]);
            whiskers.push((mode[class] - lower, upper - mode[class]));
            (mode[class], colour(*side))
        });
        bars =
            bars.with_group(plot::label(&pooled.study().class(class)), group.collect::<Vec<_>>());
    }
    let title = match classes.len() {
        all if all > MAX_CLASSES => format!("The {MAX_CLASSES} most probable of {all} classes"),
        _ => "The probability of each class".into(),
    };
    let height = (whiskers.len() as f64 * BAR_HEIGHT + 140.0).max(360.0);
    let legend =
        sides.iter().map(|&(side, name, _)| key(name, colour(side), LegendShape::Rect)).collect();
    Panel::new(
        &title,
        ["probability, with its 95% interval", ""],
        vec![bars.with_asymmetric_error(whiskers).into()],
    )
    .with_layout(|layout| with_legend(layout.with_height(height), legend))
}
