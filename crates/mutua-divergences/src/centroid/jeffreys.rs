//! The search for the Jeffreys centroid: conjugate gradients in the natural parameters, preconditioned
//! by the Fisher metric. In extended precision a difference quotient is as good as a derivative.

use mutua_core::{Error, Result};
use mutua_densities::Family;
use mutua_numerics::{Numbers, Real, Wide, dot};

type Vector = Numbers<Wide>;

const MOST_STEPS: usize = 2000;
/// The step of a difference quotient.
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
pub(super) fn minimise(like: &impl Family, left: &[Wide], right: &[Wide]) -> Result<Vector> {
    // Probabilities and unit vectors must be normalised to this precision, or no gradient vanishes.
    let normalised =
        |parameters| like.parameters_from_natural(&like.natural_parameters(parameters)?);
    let (left, right) = &normalised(left).zip(normalised(right)).ok_or_else(unsettled)?;
    let cost = |natural: &[Wide]| {
        let at = like.parameters_from_natural(natural)?;
        Some(like.kl_formula(&at, left)? + like.kl_formula(right, &at)?)
            .filter(|cost| cost.is_finite())
    };
    let ends = like
        .natural_parameters(left)
        .zip(like.natural_parameters(right))
        .zip(like.expectation_parameters(right));
    let ((of_left, of_right), moments) = ends.ok_or_else(unsettled)?;
    let to_expectation =
        |natural: &[Wide]| like.expectation_parameters(&like.parameters_from_natural(natural)?);
    let to_natural = |expectation: &[Wide]| {
        like.natural_parameters(&like.parameters_from_expectation(expectation)?)
    };
    // With the metric F, the gradient is F (θ − θ_left) + (η − η_right); then F⁻¹ times it.
    let gradients = |natural: &[Wide]| {
        let (expectation, nudge) = (to_expectation(natural)?, Wide::constant(NUDGE));
        let (from_left, from_right) = (minus(natural, &of_left), minus(&expectation, &moments));
        let pushed = minus(&to_expectation(&plus(natural, nudge, &from_left))?, &expectation);
        let pulled = minus(
            &to_natural(&plus(&expectation, nudge, &from_right))?,
            &to_natural(&expectation)?,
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
    for _ in 0..MOST_STEPS {
        let (gradient, steepest) = gradients(&natural).ok_or_else(unsettled)?;
        let square = dot(&gradient, &steepest);
        if !square.above(FLAT) {
            return like.parameters_from_natural(&natural).ok_or_else(unsettled);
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
        (length, least) = line_minimum(along, least, length).ok_or_else(unsettled)?;
        natural = plus(&natural, -length, &direction);
        last = Some((gradient, square, direction));
    }
    Err(unsettled())
}

fn unsettled() -> Error {
    Error::NotConverged("the search for the Jeffreys centroid".into())
}

/// A positive length near the least of `cost`, which is `start` at 0, and the cost there.
fn line_minimum(
    cost: impl Fn(Wide) -> Option<Wide>,
    start: Wide,
    guess: Wide,
) -> Option<(Wide, Wide)> {
    let at = |length: Wide| (length, cost(length).unwrap_or(Wide::constant(f64::INFINITY)));
    let mut best = (0..400)
        .map(|halvings| at(guess * 0.5_f64.powi(halvings)))
        .find(|tried| tried.1.less(start))?;
    let (mut low, mut high) = ((Wide::zero(), start), at(best.0 * 2.0));
    while high.1.less(best.1) {
        (low, best, high) = (best, high, at(high.0 * 2.0));
    }
    // The vertex of the parabola through the bracket, or a bisection where the family ends inside it.
    for _ in 0..40 {
        let (below, above) =
            ((best.0 - low.0) * (high.1 - best.1), (high.0 - best.0) * (low.1 - best.1));
        let vertex =
            best.0 + ((high.0 - best.0) * above - (best.0 - low.0) * below) / (below + above) * 0.5;
        let (is_inside, is_last) =
            (high.1.is_finite(), (vertex - best.0).abs().less(best.0 * 0.01));
        let tried = at(if is_inside { vertex } else { (best.0 + high.0) * 0.5 });
        match (tried.1.less(best.1), tried.0.less(best.0)) {
            (true, true) => (high, best) = (best, tried),
            (true, false) => (low, best) = (best, tried),
            (false, true) => low = tried,
            (false, false) => high = tried,
        }
        if is_inside && is_last {
            break;
        }
    }
    Some(best)
}
