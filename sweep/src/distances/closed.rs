//! Closed forms, against the textbook's formulas in 74 digits.

use mutua_densities::{Categorical, DiagonalNormal, Distribution, Family};
use mutua_numerics::{Real, Scalar, Wide};

use super::{judge_pair, member};
use crate::random::Random;
use crate::verdict::{Outcome, Reference};

type Case = (mutua_core::Result<Distribution>, mutua_core::Result<Distribution>, Wide);

pub(super) fn case(random: &mut Random) -> Outcome {
    // One case in ten reaches for the ends of the range of `f64`.
    let decades = if random.chance(0.1) { 290.0 } else { 8.0 };
    let (kind, (p, q, length)) = match random.below(8) {
        0..4 => ("distance: location and scale", planes(random, decades)),
        4 | 5 => ("distance: one parameter", line(random, decades)),
        _ => ("distance: categorical", categoricals(random, decades)),
    };
    let [p, q] = [p, q].map(|member| member.expect("the parameters are in range"));
    // Where the textbook cancels to nothing, its root keeps half of the 74 digits.
    let reference = Reference { value: length.to_f64(), error: 1e-33 };
    Outcome { kind, verdict: judge_pair(random, [&p, &q], reference) }
}

/// For the metric `(a dμ² + 2b dμ dσ + c dσ²)/σ²`, between two points `[μ, σ]`.
pub(super) fn hyperbolic([a, b, c]: [Wide; 3], p: [Wide; 2], q: [Wide; 2]) -> Wide {
    let (shift, growth, square) = (q[0] - p[0], q[1] - p[1], c - b * b / a);
    let gap = a * shift.square() + b * shift * growth * 2.0 + c * growth.square();
    let cosh = gap / (square * p[1] * q[1] * 2.0) + 1.0;
    (cosh + (cosh.square() - 1.0).sqrt()).ln() * square.sqrt()
}

pub(super) fn normal_metric() -> [Wide; 3] {
    [1.0, 0.0, 2.0].map(Wide::from)
}

fn planes(random: &mut Random, decades: f64) -> Case {
    let (pi, gamma, zero) = (Wide::pi(), Wide::euler_gamma(), Wide::zero());
    let gumbel = [Wide::one(), gamma - 1.0, (gamma - 1.0).square() + pi.square() / 6.0];
    let choice = random.below(9);
    let (like, metric) = [
        ("normal(0, 1)", normal_metric()),
        ("log_normal(0, 1)", normal_metric()),
        ("cauchy(0, 1)", [0.5, 0.0, 0.5].map(Wide::from)),
        ("laplace(0, 1)", [1.0, 0.0, 1.0].map(Wide::from)),
        ("logistic(0, 1)", [Wide::one() / 3.0, zero, (pi.square() + 3.0) / 9.0]),
        ("gumbel(0, 1)", gumbel),
    ][choice % 6];
    let mut plane = |metric| {
        let scales = random.positive_pair(decades);
        let locations = random.location_pair(scales[0], 8.0);
        let [p, q] = [0, 1].map(|end| [locations[end], scales[end]]);
        (p, q, hyperbolic(metric, p.map(Wide::from), q.map(Wide::from)))
    };
    match choice {
        7 => {
            let (shapes, scales) = (random.positive_pair(decades), random.positive_pair(decades));
            let [p, q] =
                [0, 1].map(|end| [-Wide::from(scales[end]).ln(), Wide::from(shapes[end]).recip()]);
            let weibull = |end: usize| member("weibull(1, 1)", &[shapes[end], scales[end]]);
            (weibull(0), weibull(1), hyperbolic(gumbel, p, q))
        }
        8 => {
            let mut axes: Vec<_> = (0..8).map(|_| plane(normal_metric())).collect();
            axes.truncate(1 + random.below(8));
            let axes = axes.repeat(random.pick(&[1, 1, 1, 16]));
            let normal = |end: usize| {
                let entries =
                    |k: usize| axes.iter().map(|axis| [axis.0, axis.1][end][k]).collect::<Vec<_>>();
                DiagonalNormal::new(&entries(0), &entries(1)).map(Distribution::from)
            };
            (normal(0), normal(1), axes.iter().fold(zero, |sum, axis| sum + axis.2.square()).sqrt())
        }
        _ => {
            let (p, q, length) = plane(metric);
            (member(like, &p), member(like, &q), length)
        }
    }
}

/// `arccos`, for a cosine that is not negative.
fn angle(cosine: Wide) -> Wide {
    let sine = cosine.square().complement().abs().sqrt();
    let rough = Wide::from(sine.to_f64().atan2(cosine.to_f64()));
    rough + sine * rough.cos() - cosine * rough.sin()
}

fn line(random: &mut Random, decades: f64) -> Case {
    let (choice, mut ends) = (random.below(6), random.positive_pair(decades));
    if choice >= 3 {
        let is_high = random.chance(0.4);
        ends = ends.map(|odds| if is_high { 1.0 / (1.0 + odds) } else { odds / (1.0 + odds) });
        if random.chance(0.1) {
            ends[0] = if choice == 3 { 1.0 } else { random.pick(&[0.0, 1.0]) };
        }
    }
    let ([a, b], trials) = (ends.map(Wide::from), random.decades(0.0, 9.0).round());
    let artanh = |p: Wide| ((p.complement().sqrt() + 1.0).square() / p).ln();
    let turn = || angle((a * b).sqrt() + (a.complement() * b.complement()).sqrt()) * 2.0;
    let (like, length) = match choice {
        0 => ("exponential(1)", (a / b).ln()),
        1 => ("rayleigh(1)", (a / b).ln() * 2.0),
        2 => ("poisson(1)", (a.sqrt() - b.sqrt()) * 2.0),
        3 => ("geometric(0.5)", artanh(a) - artanh(b)),
        4 => ("bernoulli(0.5)", turn()),
        _ => {
            let [p, q] = ends.map(|p| format!("binomial({trials}, {p:?})").parse());
            // The trials magnify the reference's rounding too, which matters only if it is all there is.
            let length = turn() * Wide::from(trials).sqrt();
            return if length.below(1e-18) { line(random, decades) } else { (p, q, length) };
        }
    };
    (member(like, &ends[..1]), member(like, &ends[1..]), length.abs())
}

fn categoricals(random: &mut Random, decades: f64) -> Case {
    let (classes, spread) =
        (random.decades(0.31, 2.11) as usize, random.pick(&[0.5, decades / 2.0]));
    let (nudge, zeros) = (random.decades(-14.0, 0.0), random.pick(&[0.0, 0.3]));
    let (is_close, mut ends) = (random.chance(0.5), [Vec::new(), Vec::new()]);
    for class in 0..classes {
        let mut draw = || {
            if class > 0 && random.chance(zeros) { 0.0 } else { random.decades(-spread, spread) }
        };
        let (first, other) = (draw(), draw());
        ends[0].push(first);
        ends[1].push(if is_close {
            first * (1.0 + nudge * random.uniform(-0.5, 0.5))
        } else {
            other
        });
    }
    let [p, q] = ends.map(|weights| {
        let total: f64 = weights.iter().sum();
        Categorical::new(&weights.iter().map(|weight| weight / total).collect::<Vec<_>>())
    });
    let [a, b] = [&p, &q]
        .map(|member| member.as_ref().map(Family::precise_parameters::<Wide>).unwrap_or_default());
    let overlap = |a: &[Wide], b: &[Wide]| {
        a.iter().zip(b).fold(Wide::zero(), |sum, (&a, &b)| sum + (a * b).sqrt())
    };
    let cosine = overlap(&a, &b) / (overlap(&a, &a) * overlap(&b, &b)).sqrt();
    (p.map(Into::into), q.map(Into::into), angle(cosine) * 2.0)
}
