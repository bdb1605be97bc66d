//! Locations and scales, which change no geometry.

use std::ops::Range;

use mutua_core::Space;
use mutua_densities::{Role, View};
use mutua_numerics::Real;

/// The shifts and stretches of the data that act on a family's parameters, and keep its geometry.
#[derive(Debug, Clone, Default)]
pub(crate) struct Symmetries {
    /// The entries of its one location.
    pub(crate) location: Range<usize>,
    /// The entry of its one scale.
    pub(crate) scale: Option<usize>,
}

impl Symmetries {
    pub(crate) fn of(member: View<'_>) -> Self {
        let (mut locations, mut scales, mut entry) = (Vec::new(), Vec::new(), 0);
        for parameter in member.signature() {
            let entries = entry..entry + parameter.space.width();
            entry = entries.end;
            match parameter.role {
                Role::Location => locations.push((entries, parameter.space)),
                Role::Scale => scales.push((entries.start, parameter.space)),
                Role::Shape | Role::Fixed => {}
            }
        }
        let support = member.support();
        let location = match locations.as_slice() {
            [] => 0..0,
            [(entries, space)] if !matches!(space, Space::Sphere { .. }) => entries.clone(),
            _ => return Self::default(),
        };
        let scale = match scales.as_slice() {
            [(entry, Space::POSITIVE)] if [Space::LINE, Space::POSITIVE].contains(&support) => {
                Some(*entry)
            }
            _ => None,
        };
        Self { location, scale }
    }

    /// The places among these `entries` of those that are neither the location nor the scale.
    pub(crate) fn shapes(&self, entries: &[usize]) -> Vec<usize> {
        let is_shape = |entry: usize| !self.location.contains(&entry) && Some(entry) != self.scale;
        (0..entries.len()).filter(|&place| is_shape(entries[place])).collect()
    }

    /// Applies the map of the data that takes the member at `base` to location 0 and scale 1.
    pub(crate) fn standardise<R: Real>(&self, base: &[f64], point: &mut [R]) {
        let unit = self.scale.map_or(1.0, |entry| base[entry]);
        for entry in self.location.clone() {
            point[entry] = (point[entry] - base[entry]) / unit;
        }
        if let Some(entry) = self.scale {
            point[entry] = point[entry] / unit;
        }
    }
}
