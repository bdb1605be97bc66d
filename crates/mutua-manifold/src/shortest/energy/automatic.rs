//! The energy of a path in any geometry.

use mutua_core::{Estimate, Result, Tolerance};
use nalgebra::{DMatrix, DVector};

use super::lagrangian::{Lagrangian, NodeTerms, Terms};
use super::{Pace, Problem};
use crate::geometry::{Geometry, MOST_FOR_CURVATURE, Quantity};
use crate::grid::Curve;
use crate::shortest::{Ends, Goal, Shortest, judged};
use crate::vectors::advanced;

/// Any geometry, in its free coordinates.
impl Lagrangian for Geometry {
    fn first_logarithm(&self) -> usize {
        self.dimension()
    }

    fn evaluate(&self, position: &[f64], velocity: &[f64], terms: &mut Terms) -> Result<()> {
        let n = self.dimension();
        terms.fill(position, velocity, |position, velocity| {
            let mut entries = self.at_free(position, Quantity::Kinetic(velocity))?;
            let force = entries.split_off(n * n);
            let (metric, velocity) =
                (DMatrix::from_vec(n, n, entries), DVector::from_column_slice(velocity));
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
    geometry.check_dimension(MOST_FOR_CURVATURE)?;
    let (start, gap) = (geometry.chart.free(from), geometry.chart.gap(from, to));
    let (length, curve) =
        Problem { lagrangian: geometry, pace: Pace::Even, start: &start, gap: &gap }
            .solve(goal, tolerance)?;
    let mut error = length.error;
    for t in [0.0, 1.0] {
        let position = advanced(&start, t, &gap);
        let (metric, velocity) =
            (geometry.free_metric(&position)?, curve.grid.values_at(&curve.velocity, t));
        let extent = |vector: &[f64]| -> f64 {
            (0..gap.len()).map(|i| metric[(i, i)].sqrt() * vector[i].abs()).sum()
        };
        // Far from diagonal, a squared speed is a small difference of large terms.
        error += 0.25 * f64::EPSILON * extent(&velocity).powi(2) / length.value;
        if geometry.chart.has_rounded_gaps() {
            let moved =
                position.iter().zip(&gap).map(|(&x, &gap)| if gap == 0.0 { 0.0 } else { x });
            error += f64::EPSILON * extent(&moved.collect::<Vec<_>>());
        }
    }
    Ok((judged(length.value, error, length.method, tolerance)?, curve))
}

pub(crate) fn automatic(geometry: &Geometry, ends: Ends<'_>) -> Result<Shortest> {
    let (length, curve) =
        automatic_curve(geometry, [ends.from, ends.to], ends.goal, ends.tolerance)?;
    let deviation = curve.deviation * length.value;
    let path = || geometry.chart.path(ends.from, curve);
    Ok(Shortest { deviation, ..ends.exact(length, path) })
}
