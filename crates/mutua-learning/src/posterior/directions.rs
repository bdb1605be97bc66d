//! The posteriors of von Mises–Fisher rows, by their conjugate structure.
//!
//! Given the concentration, the mean is von Mises–Fisher about the centroid's. So the concentration's
//! marginal is an integral in one dimension, and that of each entry of the mean is one in two.

use std::f64::consts::{LN_2, PI};

use mutua_core::{Field, Points, Result, Space, Tolerance, Volume, parallel};
use mutua_densities::View;
use mutua_numerics::special::{bessel_i, ln_gamma, versine};
use mutua_numerics::{Formula, Real};
use mutua_quadrature::{Cubature, Quantity, Tail};

use super::{Outcome, Setting};
use crate::Side;
use crate::any_family::{aim, judged, unnormalisable};
use crate::learned::names_of;

/// The density of the concentration; or of the angle between the mean and one axis, and the concentration.
#[derive(Clone, Copy)]
struct Reduced<'a> {
    family: View<'a>,
    volume: &'a Volume,
    centroid: &'a [f64],
    weight: f64,
    is_consensus: bool,
    /// The mean resultant length of the centroid.
    resultant: f64,
    /// The centroid's own angle from the axis, if there is one.
    angle: Option<f64>,
}

/// The integral, over the other directions, of the conditional density of the mean at unit height.
impl Formula for Reduced<'_> {
    #[inline(always)]
    fn evaluate<R: Real>(&self, x: &[R]) -> R {
        let (size, concentration) = (self.centroid.len() - 1, x[x.len() - 1]);
        let order = 0.5 * size as f64 - 1.0;
        let conditional = match self.is_consensus {
            true => bessel_i(order, concentration).ratio * (self.weight * self.centroid[size]),
            false => concentration * (self.weight * self.resultant),
        };
        let Some(angle) = self.angle else { return bessel_i(order, conditional).ln_scaled };
        let sine = x[0].sin_cos().0;
        bessel_i(order - 0.5, conditional * sine * angle.sin()).ln_scaled
            + sine.ln() * (2.0 * order)
            - conditional * versine(x[0] - angle)
    }
}

impl Field for Reduced<'_> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        let (count, mean) = (points.count(), &self.centroid[..self.centroid.len() - 1]);
        let mut numbers: Vec<f64> =
            mean.iter().flat_map(|&own| std::iter::repeat_n(own, count)).collect();
        numbers.extend(points.coordinate(points.width() - 1));
        let (members, centroid): (Vec<_>, Vec<_>) =
            (numbers.chunks(count).collect(), self.centroid.chunks(1).collect());
        let (p, q) = if self.is_consensus { (&members, &centroid) } else { (&centroid, &members) };
        let (mut kls, mut ln_volumes) = (vec![0.0; count], vec![0.0; count]);
        self.family.kls(p, q, &mut kls);
        self.volume.ln_values(Points::new(&numbers, count), &mut ln_volumes);
        points.evaluate(self, values);
        values
            .iter_mut()
            .zip(kls)
            .zip(ln_volumes)
            .for_each(|((value, kl), own)| *value += own - self.weight * kl);
    }
}

/// The posterior of `weight` rows at `centroid`, whose height is 1. They have at least three entries.
pub(super) fn posterior(
    family: View<'_>,
    (centroid, weight): (&[f64], f64),
    volume: &Volume,
    setting: Setting<'_>,
) -> Result<Outcome> {
    let (size, names, tolerance) =
        (centroid.len() - 1, names_of(&family.signature()), setting.options.tolerance);
    let (half, is_consensus) = (0.5 * size as f64, setting.side == Side::Consensus);
    let resultant = bessel_i(half - 1.0, centroid[size]).ratio;
    let whole = Reduced { family, volume, centroid, weight, is_consensus, resultant, angle: None };
    // Rows that balance have a concentration of 0, where there is no mass.
    let start = centroid[size].max(weight.sqrt().recip());
    let cubature = Cubature::new(&Space::POSITIVE, &whole)
        .start(&[start])
        .with_tolerance(Tolerance::new(aim(tolerance, 1))?);
    let tail = cubature.tails(Tail::MAX_REACH)?[0];
    if let Some(end) = tail.divergence() {
        return Err(unnormalisable(volume, &names[size], end));
    }
    let (mut ln_mass, of_concentration) =
        cubature.summaries(&[Quantity::new(0, tail.finite_moments())], setting.tail)?;
    ln_mass.value += LN_2 + half * PI.ln() - ln_gamma(half);
    let mut outcome = Outcome::proper(Vec::new(), judged(ln_mass, tolerance)?);
    let space = Space::Product(vec![Space::Interval { low: 0.0, high: PI }, Space::POSITIVE]);
    let of_entry = |entry: usize| {
        // The angle is taken from the nearer end of the axis, where it keeps its digits.
        let others = centroid[..entry].iter().chain(&centroid[entry + 1..size]);
        let angle = others.fold(0.0, |norm, own| own.hypot(norm)).atan2(centroid[entry].abs());
        let (field, transform) = (Reduced { angle: Some(angle), ..whole }, &|angle: f64| {
            angle.cos() * centroid[entry].signum()
        });
        let cubature = Cubature::new(&space, &field)
            .start(&[angle.max((1.0 + weight * start).sqrt().recip()), start]);
        let cubature = cubature.with_tolerance(Tolerance::new(aim(tolerance, 3))?);
        Ok(cubature
            .summaries(&[Quantity { entry: 0, transform, finite_moments: 2 }], setting.tail)?
            .1)
    };
    let summaries = parallel::map_indices(size, of_entry).into_iter().chain([Ok(of_concentration)]);
    for (summary, name) in summaries.zip(&names) {
        outcome.add_marginal(name, &summary?[0], 0.0, 1.0);
    }
    Ok(outcome)
}
