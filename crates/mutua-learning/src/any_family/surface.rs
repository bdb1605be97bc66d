//! An objective in coordinates without a boundary, out to where `f64` cannot hold the parameters.

use mutua_core::{Field, Points, Volume};
use mutua_numerics::{Numbers, Real, Tracked, Wide};

use super::objective::Objective;
use crate::bayes::unrolled::{Axis, Unrolled};
use crate::formulas::{Formulas, FormulasIn, Vast};

/// The most rows and points for which far values are checked, and redone in extended precision.
pub(super) const MOST_CHECKED: usize = 12;
/// How far a logarithm may be from the start before a formula's rounding is checked.
const NEAR: f64 = 12.0;
/// The logarithms within which a volume form is evaluated, and `f64` holds squares.
const VOLUME_REACH: f64 = 100.0;
const SQUARE_REACH: f64 = 350.0;
/// The same where a logarithm tends to a boundary that is not zero.
const BOUNDARY_REACH: f64 = 16.0;
/// The largest logit that 74 digits can hold.
const WIDE_REACH: f64 = 140.0;
/// Beyond this logarithm a volume form and the Jacobian cancel to rounding.
const LAST_REACH: f64 = 1e10;

/// `power` times the objective, on the coordinates of `chart`.
#[derive(Clone, Copy)]
pub(super) struct Surface<'a> {
    pub(super) family: &'a dyn Formulas,
    pub(super) objective: &'a Objective<'a>,
    pub(super) chart: &'a Unrolled,
    pub(super) start: &'a [f64],
    pub(super) power: f64,
}

/// A function on the coordinates of `chart`, times a volume form and the Jacobian.
pub(super) struct Measure<'a> {
    pub(super) function: &'a dyn Field,
    pub(super) chart: &'a Unrolled,
    pub(super) volume: &'a Volume,
}

/// The range of each coordinate in which a point keeps its digits, up to `reach`.
fn plain_ranges(chart: &Unrolled, reach: f64) -> Numbers<[f64; 2]> {
    let range = |axis: Axis| match axis {
        Axis::Logarithmic { ends: [low, high] } => {
            let length =
                if (low + high).is_finite() { (high - low).abs().max(low.min(high)) } else { 1.0 };
            let room = |end: f64| {
                if end > 0.0 && end.is_finite() {
                    BOUNDARY_REACH + (length / end).ln()
                } else {
                    reach
                }
            };
            [-room(low), room(high)]
        }
        _ => [f64::NEG_INFINITY, f64::INFINITY],
    };
    chart.axes().into_iter().map(range).collect()
}

/// The points of a batch that have a coordinate outside its range.
fn outside(coordinates: Points<'_>, ranges: &[[f64; 2]]) -> Vec<usize> {
    let mut found = Vec::new();
    for (axis, &[low, high]) in ranges.iter().enumerate() {
        let own = coordinates.coordinate(axis).iter().enumerate();
        found.extend(own.filter(|&(_, &x)| x < low || x > high).map(|(index, _)| index));
    }
    found.sort_unstable();
    found.dedup();
    found
}

impl Surface<'_> {
    fn value_in<R: Real>(&self, family: &dyn FormulasIn<R>, at: &[f64]) -> R {
        let coordinates: Numbers<R> = at.iter().map(|&x| R::constant(x)).collect();
        let mut point = Numbers::from_elem(R::zero(), self.chart.width());
        self.chart.point_at(&coordinates, &mut point);
        self.objective.value_in(family, &point)
    }

    /// The value at a point far from the start, where `f64` gave `plain`. It is NaN where a formula
    /// cancels to nothing.
    fn far_value(&self, at: &[f64], point: &[f64], plain: f64, ranges: &[[f64; 2]]) -> f64 {
        let is_inside = at.iter().zip(ranges).all(|(x, [low, high])| low <= x && x <= high);
        // A probability near 1 needs more digits. They are slow, but one number needs few values.
        if !is_inside && at.len() == 1 && ranges[0][1] < SQUARE_REACH {
            return if at[0] > WIDE_REACH {
                f64::NAN
            } else {
                self.value_in::<Wide>(self.family, at).into()
            };
        }
        if !is_inside || plain.is_nan() {
            return self.value_in::<Vast>(self.family, at).rounded();
        }
        let point: Numbers<_> = point.iter().map(|&entry| Tracked::exact(entry)).collect();
        let Tracked { value, error } = self.objective.value_in::<Tracked>(self.family, &point);
        if error > 1e-6 * (self.objective.data.weight() + value.abs()) && error.is_finite() {
            f64::NAN
        } else {
            plain
        }
    }
}

impl Field for Surface<'_> {
    fn ln_values(&self, coordinates: Points<'_>, values: &mut [f64]) {
        let (points, _) = self.chart.place(coordinates);
        let points = Points::new(&points, coordinates.count());
        self.objective.ln_values(points, values);
        if self.objective.is_closed() && self.objective.data.len() <= MOST_CHECKED {
            let plain = plain_ranges(self.chart, SQUARE_REACH);
            let near = |(&[low, high], start): (&[f64; 2], &f64)| match high {
                f64::INFINITY => [low, high],
                _ => [low.max(start - NEAR), high.min(start + NEAR)],
            };
            let ranges: Numbers<_> = plain.iter().zip(self.start).map(near).collect();
            for index in outside(coordinates, &ranges) {
                let value = self.far_value(
                    &coordinates.point(index),
                    &points.point(index),
                    values[index],
                    &plain,
                );
                let has_crossed = value.is_nan() && self.family.support_moves();
                values[index] = if has_crossed { f64::NEG_INFINITY } else { value };
            }
        }
        values.iter_mut().for_each(|value| *value *= self.power);
    }
}

impl Measure<'_> {
    /// Far out, a volume form is a power of the parameters, so its logarithm is continued in a line.
    fn far_ln_volume(&self, at: &[f64], ranges: &[[f64; 2]]) -> f64 {
        const STEP: f64 = 4.0;
        let edge: Numbers =
            at.iter().zip(ranges).map(|(x, &[low, high])| x.max(low).min(high)).collect();
        let excess = at.iter().zip(&edge).fold(0.0, |most, (x, edge)| (x - edge).abs().max(most));
        let both =
            edge.iter().zip(at).flat_map(|(&edge, x)| [edge, edge + STEP * (x - edge) / excess]);
        let (points, _) = self.chart.place(Points::new(&both.collect::<Vec<_>>(), 2));
        let mut ln_volumes = [0.0; 2];
        self.volume.ln_values(Points::new(&points, 2), &mut ln_volumes);
        if excess > LAST_REACH {
            return f64::NAN;
        }
        ln_volumes[0] + (ln_volumes[1] - ln_volumes[0]) / STEP * excess
    }
}

impl Field for Measure<'_> {
    fn ln_values(&self, coordinates: Points<'_>, values: &mut [f64]) {
        self.function.ln_values(coordinates, values);
        let (points, ln_jacobians) = self.chart.place(coordinates);
        let mut ln_volumes = vec![0.0; coordinates.count()];
        self.volume.ln_values(Points::new(&points, coordinates.count()), &mut ln_volumes);
        let ranges = plain_ranges(self.chart, VOLUME_REACH);
        for index in outside(coordinates, &ranges) {
            if values[index].is_finite() {
                ln_volumes[index] = self.far_ln_volume(&coordinates.point(index), &ranges);
            }
        }
        for ((value, ln_volume), ln_jacobian) in values.iter_mut().zip(ln_volumes).zip(ln_jacobians)
        {
            if *value != f64::NEG_INFINITY {
                *value += ln_volume + ln_jacobian;
            }
        }
    }
}

/// A function that is unknown where a logarithm is far from the start. An integral for KL costs the
/// more, the more scales it spans, and a search in three dimensions would ask for thousands.
pub(super) struct Near<'a> {
    pub(super) function: &'a dyn Field,
    pub(super) axes: Vec<Axis>,
    pub(super) start: &'a [f64],
}

impl Field for Near<'_> {
    fn ln_values(&self, coordinates: Points<'_>, values: &mut [f64]) {
        for (index, value) in values[..coordinates.count()].iter_mut().enumerate() {
            let at = coordinates.point(index);
            let is_near = |axis: usize| {
                self.axes[axis] == Axis::Linear || (at[axis] - self.start[axis]).abs() < 2.0 * NEAR
            };
            *value =
                if (0..at.len()).all(is_near) { self.function.ln_value(&at) } else { f64::NAN };
        }
    }
}
