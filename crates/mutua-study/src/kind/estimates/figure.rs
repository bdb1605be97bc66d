//! The pictures of a meta-analysis, drawn line by line as journals print them.

mod canvas;
mod forest;
mod scatter;

use super::analysis::Analysis;
use crate::FigureKind;
use crate::failure::Result;
use crate::plot::Figure;

pub(super) fn of(analysis: &Analysis, kind: Option<FigureKind>) -> Result<Figure> {
    match kind {
        Some(FigureKind::Funnel) => scatter::funnel(analysis),
        Some(FigureKind::Moderator) => scatter::moderator(analysis),
        _ => forest::forest(analysis),
    }
}

/// What is estimated, as a heading.
fn title(analysis: &Analysis) -> String {
    match analysis.kind.noun {
        "mean" => "Estimate".into(),
        noun => noun[..1].to_uppercase() + &noun[1..],
    }
}

/// The least range that holds these values.
fn hull(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| {
        [low.min(value), high.max(value)]
    })
}
