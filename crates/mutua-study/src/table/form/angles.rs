//! Angles: their unit, the points of the compass, and lines without a direction.

use std::f64::consts::TAU;

use mutua_densities::FamilyName;

use super::{Fit, Flaw, Form, Lack, lack, parameters};
use crate::failure::Result;
use crate::table::header::Header;
use crate::table::layout::Role;
use crate::table::options::{Options, Unit};
use crate::table::{heading, names, refuse};

/// A column of angles.
#[derive(Debug, Clone, Copy)]
pub(in crate::table) struct Angle {
    pub(super) column: usize,
    pub(super) unit: Unit,
    /// Whether it is doubled, which makes θ and θ + 180° one.
    is_axial: bool,
}

/// The degrees, clockwise from north, of a point of the compass such as `NNW` or `south-west`.
pub(in crate::table) fn compass(text: &str) -> Option<f64> {
    let mut point = text.to_lowercase().replace([' ', '-'], "");
    for word in ["north", "east", "south", "west"] {
        point = point.replace(word, &word[..1]);
    }
    let mut points = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw".split(' ');
    points.position(|known| known == point).map(|index| 22.5 * index as f64)
}

fn is_compass(header: &Header, column: usize) -> bool {
    header.cells(column).any(|cell| compass(&cell.text()).is_some())
}

pub(super) fn fit(
    family: &'static FamilyName,
    header: &Header,
    options: &Options,
) -> Result<Fit, Lack> {
    // A `direction` of words, such as the signs of effects, holds no angles.
    let holds_angles = |&column: &usize| !header.has_text(column) || is_compass(header, column);
    let angle = header.all(names::ANGLE.first.split(' ')).find(holds_angles);
    match (angle, header.keyed("concentration")) {
        (Some(column), None) => {
            let angle = Angle::new(column, header, options);
            let form = angle.map(|angle| Form::Bearings(angle, options.concentration));
            Ok(Fit::new(family.name, &[column], Role::Angle, form))
        }
        _ => parameters::fit(family, header, options, &[]).map_err(|_| lack("`angle`", &[])),
    }
}

impl Angle {
    /// The angles in `column`, in the unit that the options or the table give.
    pub(super) fn new(column: usize, header: &Header, options: &Options) -> Result<Self> {
        let headed = heading::unit(&header.names[column]).and_then(|unit| {
            match unit.to_lowercase().as_str() {
                "°" | "deg" | "degree" | "degrees" => Some(Unit::Degrees),
                "rad" | "radian" | "radians" => Some(Unit::Radians),
                _ => None,
            }
        });
        let has_sign = header.cells(column).any(|cell| cell.text().ends_with('°'));
        let only_points = is_compass(header, column) && !header.has_numbers(column);
        let shown = headed.or((has_sign || only_points).then_some(Unit::Degrees));
        match (options.unit, shown) {
            (Some(stated), Some(shown)) if stated != shown => refuse(format!(
                "the column {} shows another unit than --unit gives",
                header.shown(column)
            )),
            (Some(unit), _) | (_, Some(unit)) => Ok(Self { column, unit, is_axial: options.axial }),
            _ => refuse("say what the angles are in: --unit degrees or --unit radians"),
        }
    }

    /// A family's own parameter, which is in radians by definition.
    pub(super) fn parameter(column: usize, options: &Options) -> Self {
        Self { column, unit: Unit::Radians, is_axial: options.axial }
    }

    #[inline]
    pub(super) fn radians(&self, row: &[f64]) -> Result<f64, Flaw> {
        let (angle, turn) = (row[self.column], TAU / self.unit.size());
        if angle.abs() > 2.0 * turn {
            let advice = if self.unit == Unit::Radians {
                ", or --unit degrees if it is not in radians"
            } else {
                ""
            };
            let cause = format!(
                "{angle} is beyond two turns; give --missing {angle} if it stands for a missing value{advice}"
            );
            return Err(Flaw { column: Some(self.column), cause });
        }
        let angle = if self.is_axial { 2.0 * angle } else { angle };
        Ok(match self.unit {
            // Whole turns come off first, since that is exact.
            Unit::Degrees => (angle % 360.0).to_radians(),
            Unit::Radians => angle,
        })
    }
}
