//! Random pairs of univariate distributions.

use mutua_densities::{Distribution, FamilyName, Mixture};

use super::Pair;
use super::textbook::Law;
use crate::random::Random;

const LINE: &[&str] =
    &["normal", "cauchy", "student_t", "laplace", "logistic", "gumbel", "split_normal"];
const POSITIVE: &[&str] =
    &["gamma", "inverse_gamma", "log_normal", "weibull", "exponential", "rayleigh"];
const OTHER: &[&str] = &["beta", "uniform", "pareto"];
const COUNTS: &[&str] = &["bernoulli", "binomial", "poisson", "geometric"];

/// A weight, a family and its parameters.
pub(super) type Part = (f64, &'static str, Vec<f64>);

/// Where the parts of a pair lie, and how much they differ.
struct Setting {
    centre: f64,
    scale: f64,
    /// The decades by which a scale may differ from the common one.
    decades: f64,
    /// The range of a shape, in decades.
    shapes: [f64; 2],
}

pub(super) fn pair(random: &mut Random) -> Pair {
    let families = match random.below(20) {
        0..7 => LINE.to_vec(),
        7..11 => POSITIVE.to_vec(),
        11 => vec!["beta"],
        12..16 => [LINE, POSITIVE, OTHER, OTHER].concat(),
        16..19 => COUNTS.to_vec(),
        _ => vec!["von_mises"],
    };
    let scale = if random.chance(0.5) { 1.0 } else { random.decades(-8.0, 8.0) };
    let centre =
        if random.chance(0.7) { 0.0 } else { random.sign() * scale * random.decades(0.0, 8.0) };
    let decades = random.pick(&[0.5, 0.5, 0.5, 1.0, 3.0, 8.0]);
    // A tail too slow for `f64` takes extended precision, as do near-equal densities: they are rare.
    let shapes = if random.chance(0.7) {
        [-0.3, 1.5]
    } else if random.chance(0.97) {
        [-0.7, 4.0]
    } else {
        [-2.0, 0.0]
    };
    let setting = Setting { centre, scale, decades, shapes };
    let side = |random: &mut Random| -> Vec<Part> {
        let count = if random.chance(0.85) { 1 } else { 2 + random.below(3) };
        let (shared, least) =
            (random.chance(0.5).then(|| random.pick(&families)), random.pick(&[-1.0, -1.0, -12.0]));
        let part = |_| {
            let name = shared.unwrap_or_else(|| random.pick(&families));
            (random.decades(least, 0.0), name, setting.parameters(name, random))
        };
        (0..count).map(part).collect()
    };
    loop {
        let p = side(random);
        let q = if random.chance(if p.len() == 1 { 0.015 } else { 0.003 }) {
            nudged(&p, random)
        } else {
            side(random)
        };
        if let (Some(first), Some(second)) = (member(&p), member(&q)) {
            return Pair { members: [first, second], laws: [Law::new(&p), Law::new(&q)] };
        }
    }
}

/// Nearly the same parts. A number of trials stays as it is.
fn nudged(parts: &[Part], random: &mut Random) -> Vec<Part> {
    let mut parts = parts.to_vec();
    let size = random.decades(-9.0, -1.0);
    for (_, name, parameters) in &mut parts {
        let free = &mut parameters[usize::from(*name == "binomial")..];
        free.iter_mut().for_each(|it| *it *= 1.0 + size * random.uniform(-1.0, 1.0));
    }
    parts
}

fn member(parts: &[Part]) -> Option<Distribution> {
    let build =
        |(_, name, parameters): &Part| FamilyName::find(name).ok()?.from_numbers(parameters).ok();
    let members: Vec<Distribution> = parts.iter().map(build).collect::<Option<_>>()?;
    mixed(&parts.iter().map(|part| part.0).collect::<Vec<_>>(), members)
}

/// The only member, or the mixture of several.
pub(super) fn mixed(weights: &[f64], mut members: Vec<Distribution>) -> Option<Distribution> {
    if members.len() == 1 {
        return members.pop();
    }
    Mixture::new(weights, members).ok().map(Into::into)
}

impl Setting {
    fn parameters(&self, name: &str, random: &mut Random) -> Vec<f64> {
        let [scale, other] =
            [(); 2].map(|()| self.scale * random.decades(-self.decades, self.decades));
        // Within a few of its own scales of the centre, or just beside it, or as far as the common scale.
        let reach =
            random.pick(&[scale, scale * 1e-3, scale * 30.0, self.scale, self.scale, self.scale]);
        let location = self.centre + reach * random.uniform(-3.0, 3.0);
        let [shape, second] = [(); 2].map(|()| match random.chance(0.1) {
            true => random.pick(&[0.5, 1.0, 2.0]),
            false => random.decades(self.shapes[0], self.shapes[1]),
        });
        let probability = probability(random);
        match name {
            "student_t" => vec![location, scale, shape],
            "split_normal" => vec![location, scale, other],
            "gamma" => vec![shape, shape / scale],
            "inverse_gamma" => vec![shape, shape * scale],
            "log_normal" => vec![scale.ln(), shape.sqrt().recip()],
            "weibull" => vec![shape.sqrt(), scale],
            "exponential" => vec![scale.recip()],
            "rayleigh" => vec![scale],
            "beta" => vec![shape, second],
            "uniform" => {
                random.pick(&[[0.0, 1.0], [0.0, scale], [location, location + scale]]).into()
            }
            "pareto" => vec![scale, shape],
            "bernoulli" => vec![probability],
            "binomial" => {
                vec![random.pick(&[1.0, 10.0, shape.ceil(), (shape * shape).ceil()]), probability]
            }
            "poisson" => vec![random.pick(&[shape, shape, shape, shape, scale, 0.0])],
            "geometric" => {
                vec![if probability < 1e-3 && random.chance(0.9) { 0.1 } else { probability }]
            }
            "von_mises" => vec![
                random.uniform(-4.0, 4.0),
                if random.chance(0.02) { 0.0 } else { random.pick(&[shape, shape, shape, scale]) },
            ],
            _ => vec![location, scale],
        }
    }
}

/// Often at or near an end of its range.
pub(super) fn probability(random: &mut Random) -> f64 {
    match random.below(20) {
        0 => random.pick(&[0.0, 1.0]),
        1..4 => random.decades(-16.0, -1.0),
        4..8 => 1.0 - random.decades(-15.9, -1.0),
        _ => random.uniform(0.0, 1.0),
    }
}

#[test]
fn every_family_is_drawn() {
    let drawn =
        [LINE, POSITIVE, OTHER, COUNTS, &["von_mises", "mixture"], super::multivariate::FAMILIES]
            .concat();
    for family in Distribution::families() {
        assert!(drawn.contains(&family.name), "the sweep lacks `{}`", family.name);
    }
}
