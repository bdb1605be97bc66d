//! Any integrand, by cubature in few dimensions and by sampling in more.

use std::borrow::Cow;

use mutua_core::{Error, Estimate, Field, Method, Points, Result, Space, Tolerance};
use mutua_densities::{AnyMember, Family, MultivariateNormal, Parameter, Prepared, Role, View};
use mutua_numerics::{Formula, Numbers, Real, add_in_logarithms, max_or_nan};
use mutua_quadrature::{Cubature, UnitCube};

use super::sampling::Sampler;
use crate::integrand::{Integrand, custom_share};

/// The parts of both distributions.
pub(super) struct Parts<'a> {
    pub(super) space: Space,
    pub(super) members: Vec<View<'a>>,
    densities: Vec<Prepared<'a>>,
    /// The weight of each part in `p`, in `q`, and in the mixture from which points are taken.
    pub(super) weights: Vec<[f64; 3]>,
}

pub(super) fn integrate(
    p: View<'_>,
    q: View<'_>,
    integrand: Integrand<'_>,
    tolerance: Tolerance,
) -> Result<Estimate> {
    let (of_p, of_q) = (p.parts::<f64>(), q.parts::<f64>());
    // Half of the points follow the weights, and half are spread evenly, since a rare part may be far.
    let even = 0.5 / (of_p.len() + of_q.len()) as f64;
    let weights = of_p
        .iter()
        .map(|&(w, _)| [w, 0.0, 0.25 * w + even])
        .chain(of_q.iter().map(|&(w, _)| [0.0, w, 0.25 * w + even]));
    let members: Vec<View<'_>> = of_p.iter().chain(&of_q).map(|&(_, part)| part).collect();
    let centred = centred(&members)?;
    let members: Vec<View<'_>> = centred.iter().map(AnyMember::view).collect();
    let densities = members.iter().map(|&member| Prepared::new(member, 1.0)).collect();
    let parts = Parts { space: p.support(), members, densities, weights: weights.collect() };
    match integrand {
        Integrand::LnOverlap(order) => parts.ln_overlap(order, tolerance),
        Integrand::Power(order) if order > 1.0 => {
            // The mass of pᵅ q¹⁻ᵅ may lie far from both, where only a search for its own peaks finds it.
            let Estimate { value, error, method } = parts.ln_overlap(order, tolerance)?;
            let factor = (order * (order - 1.0)).recip();
            let far = Estimate {
                value: value.exp_m1() * factor,
                error: error * value.exp() * factor,
                method,
            };
            if !far.error.is_finite() {
                return Err(Error::Overflow("the divergence".into()));
            }
            let agrees = |near: &Estimate| {
                near.error < far.error && (near.value - far.value).abs() <= far.error
            };
            let near = (value < 0.5).then(|| parts.mean(integrand, tolerance).ok());
            Ok(near.flatten().filter(agrees).unwrap_or(far))
        }
        _ => parts.mean(integrand, tolerance),
    }
}

/// The members, with normals of any kind as full ones, and moved to the origin if they are far from
/// it, where points would have lost their digits.
fn centred<'a>(members: &[View<'a>]) -> Result<Vec<AnyMember<'a>>> {
    let full = |&member: &View<'a>| match member.as_normal() {
        Some(Cow::Owned(normal)) => normal.view().to_owned(),
        _ => member.into(),
    };
    let members: Vec<AnyMember<'a>> = members.iter().map(full).collect();
    let location = |member: &AnyMember<'_>| match member.view().signature().first() {
        Some(Parameter { role: Role::Location, space, .. }) => {
            Numbers::from_slice(&member.view().parameters()[..space.width()])
        }
        _ => Numbers::new(),
    };
    let locations: Vec<Numbers> = members.iter().map(location).collect();
    // Within a factor of 2 the subtraction is exact.
    let shared = |(axis, &x): (usize, &f64)| {
        let is_near =
            |other: &Numbers| other.get(axis).is_some_and(|y| (0.5..=2.0).contains(&(y / x)));
        if locations.iter().all(is_near) { x } else { 0.0 }
    };
    let origin: Numbers = locations[0].iter().enumerate().map(shared).collect();
    if origin.iter().all(|&x| x == 0.0)
        || !members.iter().all(|it| it.view().facts().metric.is_some())
    {
        return Ok(members);
    }
    let moved = |member: &AnyMember<'_>| {
        let mut parameters = member.view().parameters();
        parameters.iter_mut().zip(&origin).for_each(|(x, origin)| *x -= origin);
        member.view().with_parameters(&parameters)
    };
    members.iter().map(moved).collect()
}

/// The best estimate, even if it missed the tolerance.
fn best(found: Result<Estimate>, method: Method) -> Result<Estimate> {
    match found {
        Err(Error::ToleranceMissed { value, error }) => Ok(Estimate { value, error, method }),
        found => found,
    }
}

impl Parts<'_> {
    /// The logarithms of `p`, of `q` and of the mixture that is sampled, one after another.
    pub(super) fn logarithms(&self, points: Points<'_>) -> Vec<f64> {
        self.sum_parts(points.count(), &|part, values| {
            self.densities[part].ln_at_points(points, values)
        })
    }

    /// The [`logarithms`](Self::logarithms), from a function that writes those of one part.
    pub(super) fn sum_parts(&self, count: usize, ln_part: &dyn Fn(usize, &mut [f64])) -> Vec<f64> {
        let (mut sums, mut terms) = (vec![f64::NEG_INFINITY; 3 * count], vec![0.0; count]);
        for (part, weights) in self.weights.iter().enumerate() {
            ln_part(part, &mut terms);
            for (sums, &weight) in sums.chunks_mut(count).zip(weights).filter(|own| *own.1 > 0.0) {
                add_in_logarithms(sums, weight, &terms);
            }
        }
        sums
    }

    /// The relative error that sampling aims at by default: what about a tenth of a second buys, at
    /// a cost for each point that grows with the parts and the square of the width.
    fn modest_tolerance(&self) -> f64 {
        let are_normal =
            self.members.iter().all(|member| member.downcast_ref::<MultivariateNormal>().is_some());
        match self.space.width().pow(2) * self.members.len() {
            // Other families are drawn at random, and gain less from more points.
            ..=4096 if !are_normal => 4e-3,
            ..=64 => 1e-4,
            65..=4096 => 1e-3,
            _ => 1e-2,
        }
    }

    /// How far rounding may move a log-density, and so `ln(p/q)`.
    fn noise(&self) -> f64 {
        // A few parts show the size of a log-density, and each costs a pass over all of them.
        let starts = Sampler::starts(self).into_iter().step_by(self.members.len().div_ceil(8));
        let sizes = starts.map(|start| self.logarithms(Points::new(&start, 1))[2].abs());
        let size = sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
        let of_factors = self
            .members
            .iter()
            .filter_map(|member| member.downcast_ref())
            .map(MultivariateNormal::cholesky_error);
        f64::EPSILON * (size + self.space.width() as f64) + of_factors.fold(0.0, f64::max)
    }

    fn cubature<'a>(&'a self, field: &'a dyn Field, relative: f64) -> Result<Cubature<'a>> {
        let cubature = Cubature::new(&self.space, field)
            .with_tolerance(Tolerance::new(relative.clamp(1e-15, 0.5))?);
        Ok(Sampler::starts(self).iter().fold(cubature, |cubature, start| cubature.start(start)))
    }

    /// The relative error that a rule is asked for, or `None` if no rule suits. By default it is no
    /// less than what a lattice reaches in about a second.
    fn rule_tolerance(&self, is_smooth: bool, tolerance: Tolerance) -> Option<f64> {
        // Each part of a mixture takes a lattice of its own, which must resolve the others.
        let is_mixed = self.members.len() > 2;
        // So its work grows as the square of their number, and sampling is quicker where it will do.
        let is_crowded = match tolerance.is_given() {
            true => self.members.len() > 12 && tolerance.relative() >= 1e-4,
            false => self.members.len() > 40,
        };
        let within_reach = match (self.space.dimension(), is_smooth) {
            _ if is_crowded => return None,
            (..=1, _) | (2, true) => 0.0,
            (2, false) => 1e-6,
            (3, true) if !is_mixed => 0.0,
            (4, true) if !is_mixed => 1e-6,
            (3..=5, true) if tolerance.is_given() && tolerance.relative() < 1e-4 => 0.0,
            _ => return None,
        };
        Some(tolerance.relative().max(if tolerance.is_given() { 0.0 } else { within_reach }))
    }

    /// The integral as a mean under the sampled mixture.
    fn mean(&self, integrand: Integrand<'_>, tolerance: Tolerance) -> Result<Estimate> {
        let sampler = Sampler::new(self);
        let sampled = |relative: f64| {
            let cube = UnitCube::new(sampler.dimension())
                .with_tolerance(Tolerance::new(relative.clamp(1e-15, 0.5))?);
            let found = cube.integrate(1, |cube, values| {
                ratios(integrand, &sampler.logarithms(cube), values);
            });
            let method = sampler.method();
            best(found.map(|found| Estimate { method, ..found[0] }), method)
        };
        let is_smooth = !matches!(integrand, Integrand::TotalVariation | Integrand::Custom(_));
        let noise = self.noise();
        let rounding =
            |value: f64| noise * if is_smooth { (2.0 * value.abs()).sqrt() + noise } else { 1.0 };

        // A rough value tells how much of the tolerance rounding leaves within reach.
        let rough = sampled(0.5);
        let floor = rough
            .as_ref()
            .map_or(0.0, |rough| rounding(rough.value) / rough.value.abs().max(f64::MIN_POSITIVE));
        let by_rule = self.rule_tolerance(is_smooth, tolerance).map(|relative| {
            let field = Combined { parts: self, exponents: [0.0, 0.0, 1.0] };
            let cubature = self.cubature(&field, (0.9 * relative).max(floor))?;
            let mut found = cubature.expectations(1, |points, values| {
                ratios(integrand, &self.logarithms(points), values);
            })?;
            // The field's mass is 1, so a rule that finds another has missed something.
            let mean = best(found.means.swap_remove(0), found.ln_mass.method)?;
            Ok(Estimate {
                error: max_or_nan(mean.error, found.ln_mass.value.abs() * mean.value.abs()),
                ..mean
            })
        });
        // A thousand times the points of the rough value cannot gain more than a factor of about that.
        let within_reach = rough
            .as_ref()
            .is_ok_and(|rough| rough.error < 1e4 * tolerance.allowed_error(rough.value));
        let plausible = |found: &Estimate| {
            rough.as_ref().map_or(true, |rough| {
                (found.value - rough.value).abs() <= 8.0 * (found.error + rough.error)
            })
        };
        let found = match by_rule.and_then(Result::<Estimate>::ok).filter(plausible) {
            Some(found)
                if found.error <= self.modest_tolerance().max(floor) * found.value.abs() =>
            {
                found
            }
            _ if tolerance.is_given() && within_reach => {
                sampled((0.9 * tolerance.relative()).max(floor))?
            }
            _ if tolerance.is_given() => sampled(0.01)?,
            _ => sampled(self.modest_tolerance().max(tolerance.relative()).max(floor))?,
        };
        if found.method >= Method::QuasiMonteCarlo {
            sampler.check_masses()?;
        }
        Ok(Estimate { error: found.error + rounding(found.value), ..found })
    }

    /// `ln ∫ pᵅ q¹⁻ᵅ`.
    fn ln_overlap(&self, order: f64, tolerance: Tolerance) -> Result<Estimate> {
        let field = Combined { parts: self, exponents: [order, 1.0 - order, 0.0] };
        let sampled = if tolerance.is_given() {
            tolerance.relative()
        } else {
            self.modest_tolerance().max(1e-3)
        };
        let relative = self.rule_tolerance(true, tolerance).unwrap_or(sampled);
        let found =
            best(self.cubature(&field, 0.5 * relative)?.ln_mass(), Method::QuasiMonteCarlo)?;
        Ok(Estimate {
            error: found.error + self.noise() * order.max(1.0) * (1.0 + found.value.abs()),
            ..found
        })
    }
}

/// The integrand over the sampled mixture's density, from the [logarithms](Parts::logarithms).
fn ratios(integrand: Integrand<'_>, logarithms: &[f64], values: &mut [f64]) {
    let count = logarithms.len() / 3;
    let Integrand::Custom(f) = integrand else {
        return Points::new(logarithms, count).evaluate(&Ratio(integrand), values);
    };
    for (index, value) in values[..count].iter_mut().enumerate() {
        let [ln_p, ln_q, ln_sampled] = [0, 1, 2].map(|which| logarithms[which * count + index]);
        *value = (max_or_nan(ln_p, ln_q) - ln_sampled).exp() * custom_share(f, ln_p - ln_q, 0.0)[0];
    }
}

/// A product of powers of `p`, `q` and the sampled mixture.
struct Combined<'a> {
    parts: &'a Parts<'a>,
    exponents: [f64; 3],
}

impl Field for Combined<'_> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        values.fill(0.0);
        let logarithms = self.parts.logarithms(points);
        for (logarithms, exponent) in logarithms
            .chunks(points.count().max(1))
            .zip(self.exponents)
            .filter(|(_, it)| *it != 0.0)
        {
            values.iter_mut().zip(logarithms).for_each(|(value, ln)| *value += exponent * ln);
        }
    }
}

struct Ratio<'a>(Integrand<'a>);

impl Formula for Ratio<'_> {
    #[inline(always)]
    fn evaluate<R: Real>(&self, logarithms: &[R]) -> R {
        self.0.weighted(logarithms[0], logarithms[1], -logarithms[2])
    }
}
