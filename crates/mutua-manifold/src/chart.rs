//! Coordinates on a family's parameters: the parameters themselves, or free coordinates.

use std::f64::consts::PI;
use std::ops::Range;

use mutua_core::{Error, Result, Space, wrap_angle};
use mutua_densities::{Parameter, Role};
use mutua_numerics::special::ln_ratio;
use mutua_numerics::{Dual, Real, Scalar, Wide};
use nalgebra::{DMatrix, DVector};

use crate::grid::Curve;
use crate::vectors::{advanced, constants, difference, norm};

/// The factors of a space of parameters that are not held fixed.
#[derive(Debug, Clone)]
pub(crate) struct Chart {
    /// Each with the entries that it takes in a point.
    factors: Vec<(Space, Range<usize>)>,
    width: usize,
}

impl Chart {
    pub(crate) fn of_signature(signature: &[Parameter]) -> Result<Self> {
        let mut chart = Self { factors: Vec::new(), width: 0 };
        for parameter in signature {
            match parameter.role {
                Role::Fixed => chart.width += parameter.space.width(),
                _ => chart.push(&parameter.space)?,
            }
        }
        Ok(chart)
    }

    pub(crate) fn of_space(space: &Space) -> Result<Self> {
        let mut chart = Self::of_signature(&[])?;
        chart.push(space)?;
        Ok(chart)
    }

    pub(crate) fn push(&mut self, space: &Space) -> Result<()> {
        if let Space::Product(factors) = space {
            return factors.iter().try_for_each(|factor| self.push(factor));
        }
        if !space.has_chart() {
            return Err(Error::Undefined(format!("there is no smooth geometry on {space}")));
        }
        self.factors.push((space.clone(), self.width..self.width + space.width()));
        self.width += space.width();
        Ok(())
    }

    pub(crate) fn dimension(&self) -> usize {
        self.factors.iter().map(|(space, _)| space.dimension()).sum()
    }

    pub(crate) fn is_circle(&self) -> bool {
        matches!(self.factors[..], [(Space::Circle, _)])
    }

    /// Passes when `point` is inside the space, and off its boundary.
    pub(crate) fn check(&self, point: &[f64]) -> Result<()> {
        if point.len() != self.width {
            let (found, width) = (point.len(), self.width);
            return Err(Error::InvalidInput(format!("the point has {found} entries, not {width}")));
        }
        for (space, entries) in &self.factors {
            let own = &point[entries.clone()];
            let is_unit = |size: f64| (size - 1.0).abs() < 1e-12;
            let is_inside = space.free_coordinates(own).iter().all(|free| free.is_finite());
            let is_inside = match space {
                Space::Sphere { .. } => is_unit(norm(own).powi(2)),
                Space::Simplex { .. } => is_inside && is_unit(own.iter().sum()),
                _ => is_inside,
            };
            if !is_inside {
                let shown = if let [number] = own { number.to_string() } else { "a point".into() };
                return Err(Error::Undefined(format!(
                    "there is no finite metric at {shown}, which is not strictly inside {space}"
                )));
            }
        }
        Ok(())
    }

    /// The entry of a simplex or a sphere that follows from the others at `point`.
    fn dependent(space: &Space, entries: &Range<usize>, point: &[f64]) -> Option<usize> {
        match space {
            Space::Simplex { .. } => Some(entries.end - 1),
            Space::Sphere { .. } => {
                entries.clone().max_by(|&i, &j| point[i].abs().total_cmp(&point[j].abs()))
            }
            _ => None,
        }
    }

    /// The entries that are coordinates at `point`.
    pub(crate) fn independent(&self, point: &[f64]) -> Vec<usize> {
        let of_factor = |(space, entries): &(Space, Range<usize>)| {
            let dependent = Self::dependent(space, entries, point);
            entries.clone().filter(move |&entry| Some(entry) != dependent)
        };
        self.factors.iter().flat_map(of_factor).collect()
    }

    /// The logarithm of the volume in the independent entries, per unit of the space's own volume.
    /// They differ on a sphere, whose volume is its area.
    pub(crate) fn ln_tilt(&self, point: &[f64]) -> f64 {
        let spheres =
            self.factors.iter().filter(|(space, _)| matches!(space, Space::Sphere { .. }));
        let dependents =
            spheres.filter_map(|(space, entries)| Self::dependent(space, entries, point));
        dependents.map(|entry| point[entry].abs().ln()).sum()
    }

    /// `point`, with `step` added to its [`independent`](Self::independent) entries.
    pub(crate) fn stepped<R: Real>(&self, point: &[f64], step: &[R]) -> Vec<R> {
        let mut moved: Vec<R> = constants(point);
        let mut step = step.iter();
        for (space, entries) in &self.factors {
            let dependent = Self::dependent(space, entries, point);
            let is_sphere = matches!(space, Space::Sphere { .. });
            let mut taken = R::zero();
            for (entry, &step) in entries.clone().filter(|&i| Some(i) != dependent).zip(&mut step) {
                taken += if is_sphere { step * (step + 2.0 * point[entry]) } else { step };
                moved[entry] += step;
            }
            // Going by the change keeps the digits of a last probability that is tiny.
            if let Some(entry) = dependent {
                let own = moved[entry];
                moved[entry] = match is_sphere {
                    true => (taken / own.square()).complement().sqrt() * own,
                    false => own - taken,
                };
            }
        }
        moved
    }

    /// The [free coordinates](Space::point_at) of `point`.
    pub(crate) fn free(&self, point: &[f64]) -> Vec<f64> {
        let of_factor = |(space, entries): &(Space, Range<usize>)| {
            space.free_coordinates(&point[entries.clone()])
        };
        self.factors.iter().flat_map(of_factor).collect()
    }

    /// The point with these free coordinates, and the fixed entries of `like`.
    pub(crate) fn point<R: Real>(&self, like: &[f64], mut free: &[R]) -> Vec<R> {
        let mut point: Vec<R> = constants(like);
        for (space, entries) in &self.factors {
            let own;
            (own, free) = free.split_at(space.dimension());
            space.point_at(own, &mut point[entries.clone()]);
        }
        point
    }

    /// As [`point`](Self::point), with angles in (−π, π].
    pub(crate) fn wrapped_point(&self, like: &[f64], free: &[f64]) -> Vec<f64> {
        let mut point = self.point(like, free);
        for (_, entries) in self.factors.iter().filter(|(space, _)| *space == Space::Circle) {
            point[entries.start] = wrap_angle(point[entries.start]);
        }
        point
    }

    /// The derivatives of the independent entries of `point`, by row, in its `free` coordinates.
    pub(crate) fn jacobian(&self, point: &[f64], free: &[f64]) -> DMatrix<f64> {
        let independent = self.independent(point);
        let column = |k: usize| {
            let moving = |(i, &value)| Dual::line(value, f64::from(i == k));
            let moved = self.point(point, &free.iter().enumerate().map(moving).collect::<Vec<_>>());
            independent.iter().map(move |&entry| moved[entry].derivative(1))
        };
        DMatrix::from_iterator(free.len(), free.len(), (0..free.len()).flat_map(column))
    }

    /// The points of a `curve` in the free coordinates that starts at `from`.
    pub(crate) fn path(
        &self,
        from: &[f64],
        curve: Curve,
    ) -> impl Fn(f64) -> Result<Vec<f64>> + use<> {
        let (chart, from, start) = (self.clone(), from.to_vec(), self.free(from));
        move |t| Ok(chart.wrapped_point(&from, &advanced(&start, 1.0, &curve.offset(t))))
    }

    /// The change in the free coordinates, with its digits kept for points that are close. Angles
    /// go the short way round.
    pub(crate) fn gap(&self, from: &[f64], to: &[f64]) -> Vec<f64> {
        let of_factor = |(space, entries): &(Space, Range<usize>)| {
            let (from, to) = (&from[entries.clone()], &to[entries.clone()]);
            match *space {
                Space::Circle => vec![angle_gap(from[0], to[0])],
                Space::Interval { low, high } if *space != Space::LINE => {
                    let away = |end: f64| match end.is_finite() {
                        true => ln_ratio(
                            (Wide::from(to[0]) - end).abs(),
                            (Wide::from(from[0]) - end).abs(),
                        ),
                        false => Wide::zero(),
                    };
                    vec![(away(low) - away(high)).to_f64()]
                }
                Space::Simplex { classes } => {
                    let growth = |class: usize| ln_ratio(to[class], from[class]);
                    (0..classes - 1).map(|class| growth(class) - growth(classes - 1)).collect()
                }
                Space::Sphere { .. } | Space::PositiveDefinite { .. } => {
                    let gap = difference(&precise_free(space, to), &precise_free(space, from));
                    gap.into_iter().map(Scalar::to_f64).collect()
                }
                _ => difference(&space.free_coordinates(to), &space.free_coordinates(from)),
            }
        };
        self.factors.iter().flat_map(of_factor).collect()
    }

    /// Whether this entry of a point is a number whose free coordinate is a logarithm or a logit.
    pub(crate) fn is_logarithmic(&self, entry: usize) -> bool {
        self.factors.iter().any(|(space, entries)| {
            entries.start == entry
                && matches!(space, Space::Interval { .. })
                && *space != Space::LINE
        })
    }

    /// Whether this entry of a point is its own free coordinate.
    pub(crate) fn is_straight(&self, entry: usize) -> bool {
        self.factors.iter().any(|(space, entries)| {
            entries.start == entry && [Space::LINE, Space::Circle].contains(space)
        })
    }
}

/// The free coordinates of a point to twice the digits of `f64`, by one step of Newton's method.
fn precise_free(space: &Space, point: &[f64]) -> Vec<Wide> {
    let chart = Chart { factors: vec![(space.clone(), 0..point.len())], width: point.len() };
    let rough = chart.free(point);
    let (free, wanted) = (constants::<Wide>(&rough), constants::<Wide>(point));
    let unit = if matches!(space, Space::Sphere { .. }) { norm(&wanted) } else { Wide::one() };
    let reached = chart.point(point, &free);
    let miss = |entry: usize| (wanted[entry] / unit - reached[entry]).to_f64();
    let misses = DVector::from_iterator(free.len(), chart.independent(point).into_iter().map(miss));
    match chart.jacobian(point, &rough).lu().solve(&misses) {
        Some(step) => advanced(&free, 1.0, &constants(step.as_slice())),
        None => free,
    }
}

/// The turn from one angle to another, in [−π, π].
pub(crate) fn angle_gap(from: f64, to: f64) -> f64 {
    if (to - from).abs() <= PI {
        return to - from;
    }
    // Angles on either side of the cut may be close, and the rounding of `to − from` is not small.
    let (sine, cosine) = (Wide::from(to) - from).sin_cos();
    sine.to_f64().atan2(cosine.to_f64())
}
