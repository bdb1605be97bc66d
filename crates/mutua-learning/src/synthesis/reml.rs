//! The global maximum of the restricted likelihood (REML) of τ².
//!
//! It may have several maxima, and Fisher scoring may cycle. So its slope is scanned over the whole
//! range that can hold a maximum, and each change of sign is closed in on within a bracket.

use mutua_numerics::bracketed_root;

/// The slope of the likelihood at one τ², as the difference of two positive sums.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slope {
    pub(crate) up: f64,
    pub(crate) down: f64,
}

impl Slope {
    /// About the logarithm of the two sums' ratio. It has the sign of the slope.
    fn imbalance(self) -> f64 {
        2.0 * (self.up - self.down) / (self.up + self.down)
    }
}

/// What bounds the range of the scan.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extent {
    /// The least and the largest variance of a row.
    pub(crate) variances: [f64; 2],
    pub(crate) weight: f64,
    /// `Σ w (y − c)²`, about any one value `c`.
    pub(crate) squares: f64,
    pub(crate) coefficients: f64,
}

/// The maximum between a τ² where the likelihood rises and a larger one where it falls.
fn between(
    slope: &dyn Fn(f64) -> Slope,
    ends: [(f64, f64); 2],
    least_variance: f64,
) -> Option<f64> {
    let at = |x: f64| {
        ends.iter().find(|end| end.0 == x).map_or_else(|| slope(x).imbalance(), |end| end.1)
    };
    let tolerance = 1e-13 * (ends[0].0 + least_variance.min(ends[1].0));
    Some(bracketed_root(at, ends[0].0, ends[1].0, tolerance)?.value)
}

/// Every local maximum, or `None` if a sum overflows.
pub(crate) fn maxima(slope: &dyn Fn(f64) -> Slope, extent: Extent) -> Option<Vec<f64>> {
    // In the logarithm of the least variance plus τ².
    const LONGEST_STRIDE: f64 = 0.7;
    const SHORTEST_STRIDE: f64 = 1e-3;
    let at = |tau_squared: f64| (tau_squared, slope(tau_squared).imbalance());
    let mut point = at(0.0);
    let mut maxima = if point.1 <= 0.0 { vec![0.0] } else { Vec::new() };
    loop {
        // Twice the slope is below `squares/low² + coefficients/low − W/high`, which stays negative.
        let [low, high] = extent.variances.map(|variance| variance + point.0);
        if point.1 <= 0.0
            && extent.squares / low + extent.coefficients < extent.weight * (low / high)
        {
            return Some(maxima);
        }
        // The imbalance has a curvature of about 2 at most in `ln low`, so within a stride that
        // passes this test it cannot cross zero and come back.
        let mut stride = LONGEST_STRIDE;
        let next = loop {
            let next = at(low * stride.exp() - extent.variances[0]);
            let safe = point.1.abs().sqrt() + next.1.abs().sqrt();
            if !(stride > safe.max(SHORTEST_STRIDE) && safe.is_finite()) {
                break next;
            }
            stride *= 0.4;
        };
        if !next.1.is_finite() {
            return None;
        }
        if point.1 > 0.0 && next.1 <= 0.0 {
            maxima.push(between(slope, [point, next], extent.variances[0])?);
        }
        point = next;
    }
}

/// The maximum nearest uphill from a close `guess`.
pub(crate) fn maximum_near(
    slope: &dyn Fn(f64) -> Slope,
    guess: f64,
    least_variance: f64,
) -> Option<f64> {
    let at = |tau_squared: f64| (tau_squared, slope(tau_squared).imbalance());
    let mut point = at(guess);
    let mut step = 2.0 * point.1 * (guess + least_variance);
    loop {
        if point.1 == 0.0 || point.1 < 0.0 && point.0 == 0.0 {
            return Some(point.0);
        }
        let next = at((point.0 + step).max(0.0));
        match (point.1 > 0.0, next.1 > 0.0) {
            _ if !next.1.is_finite() => return None,
            (true, false) => return between(slope, [point, next], least_variance),
            (false, true) => return between(slope, [next, point], least_variance),
            _ => (point, step) = (next, 4.0 * step),
        }
    }
}

/// The highest of the `maxima`, and the first of those that tie to rounding.
pub(crate) fn highest(maxima: &[f64], ln_likelihood: impl Fn(f64) -> f64) -> Option<f64> {
    if let [only] = maxima {
        return Some(*only);
    }
    let points = maxima.iter().map(|&tau_squared| (tau_squared, ln_likelihood(tau_squared)));
    points
        .reduce(|best, point| if point.1 > best.1 + 1e-11 { point } else { best })
        .map(|best| best.0)
}
