//! Families that are a hyperbolic plane, a line, or part of a sphere.

use mutua_core::{Estimate, Result, Tolerance};
use mutua_numerics::special::ln_ratio;
use mutua_numerics::{Formula, Real, Scalar, Wide, formula};

use super::{DISTANCE, Ends, Shortest};
use crate::known::Plane;

/// `asinh z`, for `z ≥ 0`.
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
    fn of_location_scale(x: &[R]) -> Self {
        Self { shift: x[2] - x[0], growth: x[3] - x[1], scales: [x[1], x[3]] }
    }

    /// Minus the logarithm of a Weibull variate is Gumbel, at `−ln scale` with scale `1/shape`.
    fn of_weibull(x: &[R]) -> Self {
        let scales = [x[0].recip(), x[2].recip()];
        Self { shift: ln_ratio(x[1], x[3]), growth: (x[0] - x[2]) / x[0] / x[2], scales }
    }

    /// The step in the X for which the metric is a multiple of `(dX² + dσ²)/σ²`.
    fn sideways(self, plane: Plane) -> R {
        (self.shift * plane.location + self.growth * plane.cross) / plane.determinant().sqrt()
    }

    /// The length at curvature −1.
    fn unit_length(self, plane: Plane) -> R {
        let unit = self.scales[0].sqrt() * self.scales[1].sqrt() * 2.0;
        asinh(((self.sideways(plane) / unit).square() + (self.growth / unit).square()).sqrt()) * 2.0
    }

    fn length(self, plane: Plane) -> R {
        // The constants of the plane are rounded, and `ratio` lets a running bound know.
        self.unit_length(plane) * R::ratio(plane.determinant(), plane.location).sqrt()
    }

    /// The shift so far and the scale, at fraction `t` of the geodesic.
    fn at(self, plane: Plane, t: f64) -> (R, R) {
        let length = self.unit_length(plane);
        let sinh = |x: R| x.exp_m1() - (-x).exp_m1();
        let weight = |share: f64, scale: R| sinh(length * share) / sinh(length) / scale;
        let (of_start, of_end) = (weight(1.0 - t, self.scales[0]), weight(t, self.scales[1]));
        let scale = (of_start + of_end).recip();
        let slant = plane.cross / plane.location;
        let sheared = (self.shift + self.growth * slant) * of_end * scale;
        (sheared - (scale - self.scales[0]) * slant, scale)
    }
}

/// The length between `[location, scale, location, scale]`.
pub(crate) fn plane_length<R: Real>(plane: Plane, ends: &[R]) -> R {
    Step::of_location_scale(ends).length(plane)
}

/// Evaluates a length whose constants were rounded to `f64`.
fn closed_length(formula: &impl Formula, x: &[f64], tolerance: Tolerance) -> Result<Estimate> {
    let length = Estimate::closed_form(DISTANCE, formula, x, tolerance)?;
    Ok(Estimate { error: length.error.max(2.0 * f64::EPSILON * length.value), ..length })
}

/// `location` is the entry of the location, 0 or 1; the other is the scale.
pub(crate) fn half_plane(plane: Plane, location: usize, ends: Ends<'_>) -> Result<Shortest> {
    let Ends { from, to, .. } = ends;
    let x = [from[location], from[1 - location], to[location], to[1 - location]];
    let length = formula!([plane: Plane] |x| plane_length(*plane, x));
    Ok(ends.exact(closed_length(&length, &x, ends.tolerance)?, || {
        move |t| {
            let (shift, scale) = Step::of_location_scale(&x.map(Wide::from)).at(plane, t);
            let mut point = vec![scale.to_f64(); 2];
            point[location] = (shift + x[0]).to_f64();
            Ok(point)
        }
    }))
}

pub(crate) fn weibull(ends: Ends<'_>) -> Result<Shortest> {
    let x = [ends.from[0], ends.from[1], ends.to[0], ends.to[1]];
    let length = formula!(|x| Step::of_weibull(x).length(Plane::GUMBEL));
    Ok(ends.exact(closed_length(&length, &x, ends.tolerance)?, || {
        move |t| {
            let (shift, scale) = Step::of_weibull(&x.map(Wide::from)).at(Plane::GUMBEL, t);
            Ok(vec![scale.recip().to_f64(), ((-shift).exp() * x[1]).to_f64()])
        }
    }))
}

/// A function of a family's one parameter that measures length, up to a factor.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Straight {
    /// `x`, for a location.
    Identity,
    /// `ln x`, for a scale or a rate.
    Ln,
    /// `√x`, for a Poisson rate.
    Root,
    /// `2 artanh √(1 − x)`, for a geometric probability.
    Artanh,
}

impl Straight {
    fn of<R: Real>(self, x: R) -> R {
        match self {
            Self::Identity => x,
            Self::Ln => x.ln(),
            Self::Root => x.sqrt(),
            Self::Artanh => x.complement().sqrt().ln_1p() * 2.0 - x.ln(),
        }
    }

    fn gap<R: Real>(self, from: R, to: R) -> R {
        match self {
            Self::Ln => ln_ratio(to, from),
            Self::Root => (to - from) / (to.sqrt() + from.sqrt()),
            Self::Identity | Self::Artanh => self.of(to) - self.of(from),
        }
    }

    fn inverse(self, z: Wide) -> Wide {
        match self {
            Self::Identity => z,
            Self::Ln => z.exp(),
            Self::Root => z.square(),
            Self::Artanh => z.exp() * 4.0 / (z.exp() + 1.0).square(),
        }
    }
}

pub(crate) fn straight(measure: Straight, factor: f64, ends: Ends<'_>) -> Result<Shortest> {
    let x = [ends.from[0], ends.to[0], factor];
    let length = formula!([measure: Straight] |x| measure.gap(x[0], x[1]).abs() * x[2]);
    Ok(ends.exact(closed_length(&length, &x, ends.tolerance)?, || {
        let [from, to, _] = x.map(Wide::from);
        move |t| Ok(vec![measure.inverse(measure.of(from) + measure.gap(from, to) * t).to_f64()])
    }))
}

/// Probability vectors, whose roots lie on a sphere of radius `2√trials`. `chord` is the distance
/// between the roots.
pub(crate) fn sphere(
    chord: Estimate,
    trials: f64,
    ends: Ends<'_>,
    parameters: impl Fn(Vec<f64>) -> Vec<f64> + Send + Sync + 'static,
) -> Shortest {
    // The textbook arccos of Σ √(pq) has no digits left for close vectors.
    let angle = 2.0 * (0.5 * chord.value).asin();
    let radius = 2.0 * trials.sqrt();
    let error = radius * (1.5 * chord.error + 2.0 * f64::EPSILON * angle);
    ends.exact(Estimate { value: radius * angle, error, ..chord }, || {
        let roots = |point: &[f64]| point.iter().map(|p| p.sqrt()).collect::<Vec<_>>();
        let (from, to) = (roots(ends.from), roots(ends.to));
        move |t: f64| {
            let weight =
                |share: f64| if angle > 1e-8 { (share * angle).sin() / angle.sin() } else { share };
            let (of_start, of_end) = (weight(1.0 - t), weight(t));
            let mixed =
                from.iter().zip(&to).map(|(a, b)| (of_start * a + of_end * b).powi(2).min(1.0));
            Ok(parameters(mixed.collect()))
        }
    })
}
