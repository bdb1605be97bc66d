//! Fisher–Rao distances, in every family that has one.

mod closed;
mod normals;
mod paths;

use mutua_core::{Estimate, Result};
use mutua_densities::{Distribution, Family, Members};
use mutua_manifold::{FisherRao, distance};

use crate::random::Random;
use crate::verdict::{Outcome, Reference, Verdict, judge};

/// Each kind is drawn about in inverse proportion to its cost.
pub(crate) fn case(random: &mut Random) -> Outcome {
    match random.below(1000) {
        0..600 => closed::case(random),
        600..700 => normals::structured(random),
        700..705 => normals::far(random),
        705..765 => paths::measured(random),
        _ => paths::reversed(random),
    }
}

/// The member of the family of `like` that has these `parameters`.
fn member(like: &str, parameters: &[f64]) -> Result<Distribution> {
    like.parse::<Distribution>()?.with_parameters(parameters)
}

/// Judges the distance of a single pair, or the one that the lanes find for a batch.
fn judge_pair(random: &mut Random, [p, q]: [&Distribution; 2], reference: Reference) -> Verdict {
    let in_batch = || {
        let (mut value, mut error) = ([0.0], [0.0]);
        let [rows, others] = [p, q].map(|member| Members::of(std::slice::from_ref(member)));
        let method = FisherRao::new(p)?
            .rowwise(&rows?, &others?, &mut value, &mut error)
            .map_err(|error| error.cause)?;
        Ok(Estimate { value: value[0], error: error[0], method })
    };
    let (found, how) =
        if random.chance(0.5) { (distance(p, q), "") } else { (in_batch(), " in a batch") };
    judge(&found, Some(reference), || format!("'{p}' '{q}'{how}"))
}

impl Random {
    /// Two positive numbers up to these `decades` from 1: equal, close, of one size, or unrelated.
    fn positive_pair(&mut self, decades: f64) -> [f64; 2] {
        let first = self.decades(-decades, decades);
        let second = match self.below(8) {
            0 => first,
            1 | 2 => first * (1.0 + self.sign() * self.decades(-15.0, -1.0)),
            3..6 => first * self.decades(-1.0, 1.0),
            _ => self.decades(-decades, decades),
        };
        [first, second]
    }

    /// Two locations at any offset, up to these `decades` of `unit` apart.
    fn location_pair(&mut self, unit: f64, decades: f64) -> [f64; 2] {
        let first = if self.chance(0.3) { 0.0 } else { self.sign() * self.decades(-8.0, 8.0) };
        let steps = if self.chance(0.1) { 0.0 } else { self.decades(-decades, decades) };
        [first, first + self.sign() * steps * unit]
    }
}
