//! Maxima of a function of one variable.

use crate::Scalar;

/// The highest point found, and how far it may be from the true maximum.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Maximum<R = f64> {
    /// Where it is.
    pub point: f64,
    /// The function there.
    pub value: R,
    /// The width of the last bracket.
    pub width: f64,
}

/// The maximum between `low` and `high` of a `function` that rises and then falls, to within
/// `tolerance` or a few units in the last place. The `guesses` are tried first; the ends never are.
///
/// It goes to the top of the parabola through the three best points while that converges, and
/// otherwise takes golden sections, as Brent does. It takes at most 400 evaluations.
///
/// ```
/// use std::convert::Infallible;
///
/// let function = |x: f64| Ok::<_, Infallible>(x.ln() - x / 3.0);
/// let Ok(top) = mutua_numerics::bracketed_maximum(function, [0.0, 50.0], &[], 1e-6);
/// assert!((top.point - 3.0).abs() <= top.width && top.width <= 1e-6);
/// ```
///
/// # Errors
/// The first of `function`.
pub fn bracketed_maximum<R: Scalar, E>(
    mut function: impl FnMut(f64) -> Result<R, E>,
    [mut low, mut high]: [f64; 2],
    guesses: &[f64],
    tolerance: f64,
) -> Result<Maximum<R>, E> {
    const SHORTER: f64 = 0.381_966_011_250_105;
    const MAX_STEPS: usize = 399;
    let first = guesses.first().copied().unwrap_or(low + SHORTER * (high - low));
    let mut best = [(first, function(first)?); 3];
    // The lengths of the last two steps.
    let mut steps = [f64::INFINITY; 2];
    for index in 1..=MAX_STEPS {
        let (top, height) = best[0];
        let least = 0.25 * tolerance.max(8.0 * f64::EPSILON * top.abs());
        if high - low <= 4.0 * least {
            break;
        }
        let room = if high - top > top - low { high - top } else { low - top };
        let is_inside = |step: &f64| low + least < top + step && top + step < high - least;
        let guess = guesses.get(index).map(|guess| guess - top).filter(is_inside);
        let step = guess.unwrap_or_else(|| match to_vertex(best) {
            step if step.abs() < least && steps[0] > least => least.copysign(room),
            step if step.abs() < least => (2.0 * steps[1]).min(SHORTER * room.abs()).copysign(room),
            step if step.abs() < 0.5 * steps[0] && is_inside(&step) => step,
            _ => SHORTER * room,
        });
        steps = [steps[1], step.abs()];

        let tried = (top + step, function(top + step)?);
        let is_higher = height.less(tried.1);
        *(if is_higher == (step > 0.0) { &mut low } else { &mut high }) =
            if is_higher { top } else { tried.0 };
        if is_higher {
            best = [tried, best[0], best[1]];
        } else if best[1].0 == top || !tried.1.less(best[1].1) {
            best = [best[0], tried, best[1]];
        } else if best[2].0 == top || best[2].0 == best[1].0 || !tried.1.less(best[2].1) {
            best[2] = tried;
        }
    }
    Ok(Maximum { point: best[0].0, value: best[0].1, width: high - low })
}

/// The step from the first point to the top of the parabola through all three, or NaN if it has none.
fn to_vertex<R: Scalar>([(top, height), second, third]: [(f64, R); 3]) -> f64 {
    let [(a, slope_a), (b, slope_b)] =
        [second, third].map(|(x, y)| (x - top, (y - height).to_f64() / (x - top)));
    let bend = (slope_a - slope_b) / (a - b);
    if bend < 0.0 { 0.5 * (a - slope_a / bend) } else { f64::NAN }
}
