//! The energy of a path in any geometry.

use mutua_core::{Estimate, Result, Tolerance};
use nalgebra::DVector;

use super::lagrangian::{Lagrangian, NodeTerms, Terms};
use super::{DETOUR, Grading, Problem};
use crate::Geometry;
use crate::connection::Connection;
use crate::grid::Curve;
use crate::shortest::{Ends, Goal, Path, Shortest, within_tolerance};
use crate::vectors::advanced;

/// Any geometry, in its free coordinates.
impl Lagrangian for Connection<'_> {
    fn first_logarithm(&self) -> usize {
        self.locations()
    }

    fn evaluate(&self, position: &[f64], velocity: &[f64], terms: &mut Terms) -> Result<()> {
        terms.fill(position, velocity, |position, velocity| {
            let (metric, force) = self.kinetic(position, velocity)?;
            let velocity = DVector::from_column_slice(velocity);
            let momentum = &metric * &velocity;
            let squared_speed = momentum.dot(&velocity);
            Ok(NodeTerms { squared_speed, momentum: momentum.data.into(), force, metric })
        })
    }
}

/// The shortest path between two points of `geometry`, in its free coordinates.
pub(crate) fn automatic_curve(
    geometry: &Geometry,
    [from, to]: [&[f64]; 2],
    goal: Goal,
    tolerance: Tolerance,
) -> Result<(Estimate, Curve)> {
    let connection = Connection::new(geometry, 0.0)?;
    let (start, gap) = (geometry.chart.free(from), geometry.chart.gap(from, to));
    let entries = geometry.coordinates();
    let may_branch = |&axis: &usize| {
        !geometry.has_unique_geodesics && geometry.chart.is_logarithmic(entries[axis])
    };
    let shapes = geometry.symmetries.shapes(&entries).into_iter();
    let detours: Vec<_> = shapes.filter(may_branch).map(|axis| (axis, DETOUR)).collect();
    let (length, curve) = Problem {
        lagrangian: &connection,
        grading: Grading::Even,
        softness: 1.0,
        start: &start,
        gap: &gap,
        detours: &detours,
    }
    .solve(goal, tolerance)?;
    let mut error = length.error + 0.5 * connection.interpolation_error() * length.value;
    for t in [0.0, 1.0] {
        let metric = connection.metric(&advanced(&start, t, &gap))?;
        let velocity = curve.grid.values_at(&curve.velocity, t);
        let extent: f64 = (0..gap.len()).map(|i| metric[(i, i)].sqrt() * velocity[i].abs()).sum();
        // Far from diagonal, a squared speed is a small difference of large terms.
        error += 0.25 * f64::EPSILON * extent.powi(2) / length.value;
    }
    Ok((within_tolerance(length.value, error, length.method, tolerance)?, curve))
}

pub(crate) fn automatic(geometry: &Geometry, ends: Ends<'_>) -> Result<Shortest> {
    let (length, curve) =
        automatic_curve(geometry, [ends.from, ends.to], ends.goal, ends.tolerance)?;
    let deviation = curve.deviation * length.value;
    let path = || -> Path { Box::new(geometry.chart.path(ends.from, curve)) };
    Ok(Shortest { deviation, ..ends.exact(length, path) })
}
