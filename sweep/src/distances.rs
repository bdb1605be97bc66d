//! Fisher–Rao distances.

use mutua_densities::Exponential;
use mutua_manifold::FisherRao;

use crate::random::Random;
use crate::verdict::{Outcome, Reference, judge};

pub(crate) fn case(random: &mut Random) -> Outcome {
    let rates = [random.decades(-8.0, 8.0), random.decades(-8.0, 8.0)];
    let [p, q] = rates.map(|rate| Exponential::new(rate).expect("the rate is positive"));
    let value = (rates[0] / rates[1]).ln().abs();
    let reference = Reference { value, error: f64::EPSILON * (1.0 + value) };
    let found = FisherRao::new(&p).and_then(|metric| metric.distance(&p, &q));
    Outcome { kind: "distance", verdict: judge(&found, Some(reference), || format!("{p} {q}")) }
}
