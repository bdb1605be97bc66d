//! The report as a picture, and the pictures that kinds of rows share.

mod contours;
mod intervals;

use kuva::prelude::{Layout, LegendEntry, LegendPosition, LegendShape};
use mutua_densities::Distribution;
use mutua_learning::Side;

pub(crate) use self::contours::contours;
pub(crate) use self::intervals::forest_of_parameter;
use super::Report;
use crate::FigureKind;
use crate::failure::Result;
use crate::options::refuse;
use crate::plot::{BLUE, Figure, GREEN, VERMILION};
use crate::pooled::Pooled;

/// The sides that are drawn where a third would crowd the picture.
pub(crate) const MAIN_SIDES: [Side; 2] = [Side::Consensus, Side::Population];

impl Report<'_> {
    /// The picture that [`figure`](crate::Options::figure) names, or else the one that suits the rows.
    /// Of groups, it has the answers of the first 200.
    ///
    /// # Errors
    /// That picture does not suit the rows, or they have no answer.
    pub fn figure(&self) -> Result<Figure> {
        self.of_only(|pooled| self.kind.figure(pooled)).unwrap_or_else(|| {
            let is_other =
                self.context.options.figure.is_some_and(|kind| kind != FigureKind::Forest);
            refuse(is_other, "that --figure shows one group; of groups there is only the forest")?;
            intervals::forest_of_groups(self)
        })
    }
}

pub(crate) fn colour(side: Side) -> &'static str {
    match side {
        Side::Consensus => BLUE,
        Side::Population => VERMILION,
        Side::Conventional => GREEN,
    }
}

/// At most `most` of the kept rows, evenly spaced through the table.
pub(crate) fn some_rows(pooled: &Pooled, most: usize) -> Result<Vec<Distribution>> {
    let Some(rows) = pooled.rows() else { return Ok(Vec::new()) };
    let indices = (0..rows.len()).step_by(rows.len().div_ceil(most));
    Ok(indices.map(|index| rows.row(index)).collect::<Result<_, _>>()?)
}

/// How a legend names the `shown` rows.
pub(crate) fn rows_name(pooled: &Pooled, shown: usize) -> String {
    let rows = pooled.summary().rows();
    if shown as u64 == rows { "rows".into() } else { format!("{shown} of {rows} rows") }
}

pub(crate) fn key(label: impl Into<String>, colour: &str, shape: LegendShape) -> LegendEntry {
    LegendEntry { label: label.into(), color: colour.into(), shape, dasharray: None }
}

pub(crate) fn with_legend(layout: Layout, entries: Vec<LegendEntry>) -> Layout {
    layout
        .with_legend_entries(entries)
        .with_legend_position(LegendPosition::OutsideRightTop)
        .with_legend_box(false)
}
