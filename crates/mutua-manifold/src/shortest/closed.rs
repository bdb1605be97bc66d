//! Families that are a product of hyperbolic planes, a line, or part of a sphere.
//!
//! No formula here cancels, so the same ones serve with rounding bounds and on plain lanes.

use std::f64::consts::{EULER_GAMMA, PI};

use mutua_core::{Estimate, Result};
use mutua_numerics::special::ln_ratio;
use mutua_numerics::{Real, Scalar, Wide, formula, inlined, outlined};

use super::{DISTANCE, Ends, Path, Shortest};

/// Products and squares of parameters up to this size, or down to its inverse, stay within `f64`.
pub(crate) const MAX_MAGNITUDE: f64 = 1e50;

/// The metric `(a dμ² + 2b dμ dσ + c dσ²) / σ²` of a location-scale family: a hyperbolic plane.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Plane {
    pub(crate) location: f64,
    pub(crate) cross: f64,
    pub(crate) scale: f64,
}

impl Plane {
    pub(crate) const NORMAL: Self = Self { location: 1.0, cross: 0.0, scale: 2.0 };
    /// Minus the logarithm of a Weibull variate is Gumbel, at `−ln scale` with scale `1/shape`.
    pub(crate) const GUMBEL: Self = Self {
        location: 1.0,
        cross: EULER_GAMMA - 1.0,
        scale: (1.0 - EULER_GAMMA) * (1.0 - EULER_GAMMA) + PI * PI / 6.0,
    };

    #[inline(always)]
    pub(crate) fn determinant(self) -> f64 {
        self.location * self.scale - self.cross * self.cross
    }

    /// The factor by which lengths exceed those at curvature −1.
    #[inline(always)]
    pub(crate) fn radius(self) -> f64 {
        (self.determinant() / self.location).sqrt()
    }

    /// The step in the X for which the metric is a multiple of `(dX² + dσ²)/σ²`.
    #[inline(always)]
    pub(crate) fn sideways<R: Real>(self, shift: R, growth: R) -> R {
        (shift * self.location + growth * self.cross) * self.determinant().sqrt().recip()
    }

    /// The length between two points `[location, scale]`.
    pub(crate) fn length<R: Real>(self, p: [R; 2], q: [R; 2]) -> R {
        Step::new(p, q).unit_length(self) * self.radius()
    }
}

/// `asinh z`, for `z ≥ 0`.
#[inline(always)]
pub(super) fn asinh<R: Real>(z: R) -> R {
    (z + z.square() / ((z.square() + 1.0).sqrt() + 1.0)).ln_1p()
}

/// A step in a location-scale family.
#[derive(Clone, Copy)]
struct Step<R> {
    shift: R,
    growth: R,
    scales: [R; 2],
}

impl<R: Real> Step<R> {
    #[inline(always)]
    fn new(p: [R; 2], q: [R; 2]) -> Self {
        Self { shift: q[0] - p[0], growth: q[1] - p[1], scales: [p[1], q[1]] }
    }

    /// The length at curvature −1.
    #[inline(always)]
    fn unit_length(self, plane: Plane) -> R {
        inlined!(R, {
            let square = plane.sideways(self.shift, self.growth).square() + self.growth.square();
            asinh((square / (self.scales[0] * self.scales[1])).sqrt() * 0.5) * 2.0
        })
    }
}

impl<R: Scalar> Step<R> {
    /// At fraction `t` of a geodesic of this unit `length`: which end is nearer in location, the
    /// shift from that end, and the scale. A shift from the other end would lose digits.
    fn at(self, plane: Plane, length: R, t: f64) -> (usize, R, R) {
        let sinh = |share: f64| match length.is_zero() {
            true => R::constant(share),
            false => (length * share).exp_m1() - (length * -share).exp_m1(),
        };
        let weights = [sinh(1.0 - t) / self.scales[0], sinh(t) / self.scales[1]];
        let (sum, slant) = (weights[0] + weights[1], plane.cross / plane.location);
        let (scale, end) = (sinh(1.0) / sum, usize::from(weights[0].less(weights[1])));
        let share = if end == 0 { weights[1] / sum } else { -weights[0] / sum };
        let scale = if length.is_zero() { self.scales[0] } else { scale };
        (
            end,
            (self.shift + self.growth * slant) * share - (scale - self.scales[end]) * slant,
            scale,
        )
    }
}

/// A function of a family's one parameter that measures length, up to a factor.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ArcLength {
    /// `x`, for a location.
    Identity,
    /// `ln x`, for a scale or a rate.
    Ln,
    /// `√x`, for a Poisson rate.
    Root,
    /// `2 artanh √(1 − x)`, for a geometric probability.
    Artanh,
}

impl ArcLength {
    #[inline(always)]
    fn gap<R: Real>(self, from: R, to: R) -> R {
        match self {
            Self::Identity => to - from,
            Self::Ln => ln_ratio(to, from),
            Self::Root => (to - from) / (to.sqrt() + from.sqrt()),
            Self::Artanh => {
                let (start, end) = (from.complement().sqrt(), to.complement().sqrt());
                ((from - to) / (start + end) / (start + 1.0)).ln_1p() * 2.0 - ln_ratio(to, from)
            }
        }
    }

    /// The parameter that lies `gap` beyond `from`.
    fn advanced<R: Real>(self, from: R, gap: R) -> R {
        match self {
            Self::Identity => from + gap,
            Self::Ln => from * gap.exp(),
            Self::Root => (from.sqrt() + gap).square(),
            Self::Artanh => {
                let power = (from.complement().sqrt() + 1.0).square() / from * gap.exp();
                ((power - 1.0).square() / (power * 4.0) + 1.0).recip()
            }
        }
    }
}

/// A metric whose distance is a formula of the parameters.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ClosedForm {
    /// The parameters are every location and then every scale, or the scales first.
    Planes {
        plane: Plane,
        scales_first: bool,
    },
    Weibull,
    Line {
        arc: ArcLength,
        factor: f64,
    },
}

impl ClosedForm {
    pub(crate) fn length<R: Real>(self, p: &[R], q: &[R]) -> R {
        outlined!(R, {
            if let Self::Line { arc, factor } = self {
                return arc.gap(p[0], q[0]).abs() * factor;
            }
            let (mut last, mut squares) = (R::zero(), R::zero());
            for axis in 0..p.len() / 2 {
                let (plane, step) = self.step(p, q, axis);
                // A rounding bound on the root of zero is infinite.
                let is_still = step.shift.is_zero() & step.growth.is_zero();
                last = R::select(is_still, R::zero(), step.unit_length(plane) * plane.radius());
                squares += last.square();
            }
            if p.len() == 2 { last } else { squares.sqrt() }
        })
    }

    #[inline(always)]
    fn step<R: Real>(self, p: &[R], q: &[R], axis: usize) -> (Plane, Step<R>) {
        let Self::Planes { plane, .. } = self else {
            let (growth, scales) = ((p[0] - q[0]) / p[0] / q[0], [p[0].recip(), q[0].recip()]);
            return (Plane::GUMBEL, Step { shift: ln_ratio(p[1], q[1]), growth, scales });
        };
        let [location, scale] = self.entries(p.len(), axis);
        (plane, Step::new([p[location], p[scale]], [q[location], q[scale]]))
    }

    /// Where the location and the scale of one plane are, among `width` parameters.
    #[inline(always)]
    pub(crate) fn entries(self, width: usize, axis: usize) -> [usize; 2] {
        match self {
            Self::Planes { scales_first: false, .. } => [axis, width / 2 + axis],
            _ => [width / 2 + axis, axis],
        }
    }

    pub(crate) fn shortest(self, ends: Ends<'_>) -> Result<Shortest> {
        let (form, both) =
            (self, ends.from.iter().chain(ends.to).copied().collect::<mutua_numerics::Numbers>());
        let formula =
            formula!([form: ClosedForm] |x| form.length(&x[..x.len() / 2], &x[x.len() / 2..]));
        let mut length = Estimate::closed_form(DISTANCE, &formula, &both, ends.tolerance)?;
        // The constants of the metric are rounded too.
        length.error += 2.0 * f64::EPSILON * length.value;
        let is_moderate =
            |x: &f64| *x == 0.0 || (MAX_MAGNITUDE.recip()..MAX_MAGNITUDE).contains(&x.abs());
        let path = || match both.iter().all(is_moderate) {
            true => self.path::<f64>(ends),
            false => self.path::<Wide>(ends),
        };
        Ok(Shortest { deviation: 8.0 * length.error, ..ends.exact(length, path) })
    }

    fn path<R: Scalar>(self, ends: Ends<'_>) -> Path {
        let ends: [Vec<R>; 2] = [ends.from, ends.to].map(crate::vectors::constants);
        let [p, q] = &ends;
        if let Self::Line { arc, .. } = self {
            let gap = arc.gap(p[0], q[0]);
            return Box::new(move |t| {
                let (end, share) = if t < 0.5 { (0, t) } else { (1, t - 1.0) };
                Ok(vec![arc.advanced(ends[end][0], gap * share).to_f64()])
            });
        }
        let steps = (0..p.len() / 2).map(|axis| self.step(p, q, axis));
        let steps: Vec<_> =
            steps.map(|(plane, step)| (plane, step, step.unit_length(plane))).collect();
        Box::new(move |t| {
            let mut point = vec![0.0; ends[0].len()];
            for (axis, &(plane, step, length)) in steps.iter().enumerate() {
                let ((end, shift, own), [location, scale]) =
                    (step.at(plane, length, t), self.entries(point.len(), axis));
                let found = match self {
                    Self::Weibull => [ends[end][location] * (-shift).exp(), own.recip()],
                    _ => [ends[end][location] + shift, own],
                };
                [point[location], point[scale]] = found.map(Scalar::to_f64);
            }
            Ok(point)
        })
    }
}

/// The distance between the roots of two probability vectors.
pub(crate) fn chord_of_roots<R: Real>(p: &[R], q: &[R]) -> R {
    let squared_gap = |(&p, &q): (&R, &R)| {
        R::select((p + q).is_zero(), R::zero(), ((p - q) / (p.sqrt() + q.sqrt())).square())
    };
    crate::vectors::total(p.iter().zip(q).map(squared_gap)).sqrt()
}

/// The same for `[p, 1 − p]` and `[q, 1 − q]`, which differ, with no difference of the complements.
pub(crate) fn chord_of_trial<R: Real>(p: R, q: R) -> R {
    let of_class = |a: R, b: R| ((p - q) / (a.sqrt() + b.sqrt())).square();
    (of_class(p, q) + of_class(p.complement(), q.complement())).sqrt()
}

/// The length over this `chord` of the unit sphere, on one of this `radius`. The textbook arccos
/// of `Σ √(pq)` has no digits left for close vectors.
pub(crate) fn arc_length(chord: Estimate, radius: f64) -> Estimate {
    let value = 2.0 * radius * (0.5 * chord.value).asin();
    // A chord between probability vectors is at most √2, where the arc grows √2 times as fast.
    Estimate { value, error: 1.5 * radius * chord.error + 2.0 * f64::EPSILON * value, ..chord }
}

/// Probability vectors, whose roots lie on a sphere. The first `fixed` parameters are none of them.
pub(crate) fn sphere(chord: Estimate, radius: f64, fixed: usize, ends: Ends<'_>) -> Shortest {
    let length = arc_length(chord, radius);
    ends.exact(length, || {
        let (angle, from, to) = (length.value / radius, ends.from.to_vec(), ends.to.to_vec());
        Box::new(move |t: f64| {
            let weight =
                |share: f64| if angle > 1e-8 { (share * angle).sin() / angle.sin() } else { share };
            let (of_start, of_end, mut point) = (weight(1.0 - t), weight(t), from.clone());
            for (own, other) in point.iter_mut().zip(&to).skip(fixed) {
                *own = (of_start * own.sqrt() + of_end * other.sqrt()).square().clamp(0.0, 1.0);
            }
            Ok(point)
        })
    })
}
