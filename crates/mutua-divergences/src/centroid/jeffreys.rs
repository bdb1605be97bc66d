//! The search for the Jeffreys centroid: conjugate gradients in the natural parameters, preconditioned
//! by the Fisher metric. In extended precision a difference quotient is as good as a derivative.

use std::convert::Infallible;

use mutua_core::{Error, Result};
use mutua_densities::{Precision, View};
use mutua_numerics::{Real, Tracked, Wide, bracketed_maximum, dot};

type Vector = Vec<Wide>;

/// Members many decades apart have taken a few hundred steps.
const MAX_STEPS: usize = 2000;
/// The step of a difference quotient: a third of the 74 digits.
const NUDGE: f64 = 1e-26;
/// The squared length, in the Fisher metric, of a gradient that ends the search.
const FLAT: f64 = 1e-28;

/// `a + factor · b`.
fn plus(a: &[Wide], factor: Wide, b: &[Wide]) -> Vector {
    a.iter().zip(b).map(|(&a, &b)| a + factor * b).collect()
}

/// `a − b`, which is 0 where they are equal, as for a class that no member allows.
fn minus(a: &[Wide], b: &[Wide]) -> Vector {
    a.iter().zip(b).map(|(&a, &b)| if a.equal(b) { Wide::zero() } else { a - b }).collect()
}

/// The parameters that minimise `KL(c ‖ left) + KL(right ‖ c)`.
pub(super) fn minimise(like: View<'_>, left: &[Wide], right: &[Wide]) -> Result<Vector> {
    let like = Tracked::<Wide>::formulas(like);
    let exact =
        |values: &[Wide]| values.iter().map(|&value| Tracked::exact(value)).collect::<Vec<_>>();
    let plain =
        |values: &[Tracked<Wide>]| values.iter().map(|entry| entry.value).collect::<Vector>();
    let member = |natural: &[Wide]| like.with_natural(&exact(natural));
    // Probabilities and unit vectors must be normalised to this precision, or no gradient vanishes.
    let normalised = |parameters| like.with_natural(&like.at(&exact(parameters)).natural()?);
    let (left, right) = &normalised(left).zip(normalised(right)).ok_or_else(no_convergence)?;
    let cost = |natural: &[Wide]| {
        let at = member(natural)?;
        Some(at.kl(left)?.value + right.kl(&at)?.value).filter(|cost| cost.is_finite())
    };
    let ends = [left.natural(), right.natural(), right.expectation()].map(|all| Some(plain(&all?)));
    let [Some(of_left), Some(of_right), Some(moments)] = ends else { return Err(no_convergence()) };
    let to_expectation = |natural: &[Wide]| Some(plain(&member(natural)?.expectation()?));
    let to_natural =
        |expectation: &[Wide]| Some(plain(&like.with_expectation(&exact(expectation))?.natural()?));
    // With the metric F, the gradient is F (θ − θ_left) + (η − η_right); then F⁻¹ times it.
    let gradients = |natural: &[Wide]| {
        let (expectation, nudge) = (to_expectation(natural)?, Wide::constant(NUDGE));
        let (from_left, from_right) = (minus(natural, &of_left), minus(&expectation, &moments));
        let pushed = minus(&to_expectation(&plus(natural, nudge, &from_left))?, &expectation);
        let pulled = minus(
            &to_natural(&plus(&expectation, nudge, &from_right))?,
            &plain(&member(natural)?.natural()?),
        );
        Some((plus(&from_right, nudge.recip(), &pushed), plus(&from_left, nudge.recip(), &pulled)))
    };

    let Some(least) = cost(&of_right) else {
        return Err(Error::Undefined(
            "there is no Jeffreys centroid, since the members' supports differ".into(),
        ));
    };
    let (mut natural, mut least, mut length) = (of_right.clone(), least, Wide::constant(0.5));
    let mut last: Option<(Vector, Wide, Vector)> = None;
    for _ in 0..MAX_STEPS {
        let (gradient, steepest) = gradients(&natural).ok_or_else(no_convergence)?;
        let square = dot(&gradient, &steepest);
        mutua_core::parallel::checkpoint();
        if square.below(FLAT) {
            return member(&natural)
                .map(|found| plain(found.parameters()))
                .ok_or_else(no_convergence);
        }
        // Polak and Ribière's direction, or the steepest where that does not descend.
        let conjugate = last.map(|(before, before_square, direction)| {
            plus(
                &steepest,
                (dot(&minus(&gradient, &before), &steepest) / before_square).max(Wide::zero()),
                &direction,
            )
        });
        let direction = conjugate
            .filter(|direction| (square * 0.1).less(dot(&gradient, direction)))
            .unwrap_or(steepest);
        let along = |length: Wide| cost(&plus(&natural, -length, &direction));
        let slope = dot(&gradient, &direction);
        (length, least) = line_minimum(along, [least, slope], length).ok_or_else(no_convergence)?;
        natural = plus(&natural, -length, &direction);
        last = Some((gradient, square, direction));
    }
    Err(no_convergence())
}

fn no_convergence() -> Error {
    Error::NotConverged("the search for the Jeffreys centroid".into())
}

/// A positive length near the least of `cost`, which is `start` at 0 and falls at the rate
/// `slope`; and the cost there.
fn line_minimum(
    cost: impl Fn(Wide) -> Option<Wide>,
    [start, slope]: [Wide; 2],
    guess: Wide,
) -> Option<(Wide, Wide)> {
    let at = |length: Wide| (length, cost(length).unwrap_or(Wide::constant(f64::INFINITY)));
    let mut best = (0..400)
        .map(|halvings| at(guess * 0.5_f64.powi(halvings)))
        .find(|tried| tried.1.less(start))?;
    // Near the minimum the cost is a parabola, whose vertex then gains what it promises.
    let fall = slope * best.0;
    let vertex = at(best.0 * fall / ((best.1 - start + fall) * 2.0).max(fall * 0.25));
    if ((start - vertex.1) / (slope * vertex.0) - 0.5).abs().below(0.005) {
        return Some(vertex);
    }
    let (mut low, mut high) = ((Wide::zero(), start), at(best.0 * 2.0));
    while high.1.less(best.1) {
        (low, best, high) = (best, high, at(high.0 * 2.0));
    }
    let [low, guess, high] = [low.0, best.0, high.0].map(f64::from);
    let gain = |length: f64| Ok::<_, Infallible>(-at(length.into()).1);
    let Ok(top) = bracketed_maximum(gain, [low, high], &[guess], 0.02 * guess);
    Some((top.point.into(), -top.value))
}
