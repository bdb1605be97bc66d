//! The greatest ratio of two densities, by a scan of each ray and a search about each local maximum.

use std::cell::Cell;
use std::convert::Infallible;

use mutua_core::{Error, Estimate, Method, Result, Tolerance};
use mutua_numerics::{Tracked, Wide, bracketed_maximum};

use super::layout::Layout;
use super::ray::Chart;
use super::scan::{Peaks, Probe, Scan, scan_all};
use super::unsettled;
use crate::{Precision, View};

/// How many points are tried between two stops of a scan.
const STEPS: u32 = 4;
/// Below this, extended precision cannot tell a logarithm from zero.
const FLOOR: f64 = 1e-45;

/// `ln sup p/q` for univariate `p` and `q`, where the caller has made sure that it is finite.
///
/// # Errors
/// The ratio is still rising where the digits of extended precision run out.
pub fn ln_supremum(p: View<'_>, q: View<'_>, tolerance: Tolerance) -> Result<Estimate> {
    let layout = Layout::new(p, Some(q), None)?;
    let quick = layout.suits_f64().then(|| search::<Tracked<f64>>(&layout).ok()).flatten();
    if let Some(found) = quick.filter(|found| found.error <= tolerance.allowed_error(found.value)) {
        return Ok(found);
    }
    layout.check_work::<Wide>()?;
    search::<Tracked<Wide>>(&layout)
}

fn search<R: Precision>(layout: &Layout<'_>) -> Result<Estimate> {
    let (probe, nothing) = (Probe::<R>::new(layout.members), R::constant(f64::NEG_INFINITY));
    // The highest ratio seen, and the highest that rounding would allow.
    let (best, ceiling) = (Cell::new(R::zero()), Cell::new(0.0_f64));
    let is_mixed =
        layout.pieces.iter().any(|piece| piece.present.iter().any(|parts| parts.len() > 1));
    let peaks = if is_mixed { Peaks::AtCrossings } else { Peaks::Single };
    for scan in scan_all(layout, &probe, &|_, _| R::zero(), peaks).0 {
        let at = |v: f64| {
            let node = probe.at(scan.piece, scan.ray.site(v));
            let (ratio, found) = (node.ln_p - node.ln_q, (node.ln_p - node.ln_q).accurate());
            // Far out, two equal tails leave only rounding in their difference.
            let is_noise = R::EXTENDED && found.error > 1e-15 * found.value.abs() + FLOOR;
            if node.ln_p.equal(nothing) || ratio.equal(nothing) || is_noise {
                return nothing;
            }
            best.set(best.get().max(ratio));
            ceiling.set(mutua_numerics::max_or_nan(ceiling.get(), found.value + found.error));
            ratio.without_error()
        };
        let points: Vec<_> = places(&scan).into_iter().map(|v| (v, at(v))).collect();
        for (index, &(_, height)) in points.iter().enumerate().filter(|it| nothing.less(it.1.1)) {
            let [before, after] =
                [index.saturating_sub(1), (index + 1).min(points.len() - 1)].map(|i| points[i]);
            let flatness = height.abs() * f64::max(1e-17, 4.0 * R::EPSILON) + FLOOR;
            if height.less(before.1.max(after.1)) || !flatness.less(height - before.1.min(after.1))
            {
                continue;
            }
            let is_last = scan.is_open && index + 1 == points.len();
            if is_last && (!R::EXTENDED || best.get().equal(height)) {
                return Err(unsettled());
            }
            if scan.ray.chart == Chart::Counts {
                let ends = [before.0, after.0].map(|v| scan.ray.steps(v));
                bisect_slope(ends, |steps| at((steps / scan.ray.spread.abs()).asinh()));
            } else {
                // A smooth top loses the square of this, and a kink is at a feature.
                let width = R::EPSILON.sqrt().max(2e-17) * (after.0 - before.0) / 64.0;
                let Ok(_) = bracketed_maximum(
                    |v| Ok::<_, Infallible>(at(v)),
                    [before.0, after.0],
                    &[],
                    width,
                );
            }
        }
        if !R::EXTENDED && scan.is_open && scan.ray.chart != Chart::Counts && !has_fallen(&points) {
            return Err(unsettled());
        }
    }
    let value = best.get().to_f64();
    if value.is_infinite() {
        return Err(Error::Overflow("the ratio of the densities".into()));
    }
    let rounding = if R::EXTENDED { 0.0 } else { ceiling.get() - value };
    Ok(Estimate { value, error: rounding + 1e-15 * value + FLOOR, method: Method::Solved })
}

/// Whether the ratio ends far below 1, so that what lies beyond the range of `f64` cannot matter.
fn has_fallen<R: Precision>(points: &[(f64, R)]) -> bool {
    points.last().is_some_and(|last| last.1.below(-50.0))
}

/// Points between the stops of a scan; on the counts, no two at one count.
fn places<R>(scan: &Scan<'_, R>) -> Vec<f64> {
    let between = scan.stops.windows(2).flat_map(|pair| {
        (0..STEPS).map(|k| pair[0].v + (pair[1].v - pair[0].v) * f64::from(k) / f64::from(STEPS))
    });
    let mut places: Vec<f64> = between.chain(scan.stops.last().map(|stop| stop.v)).collect();
    if scan.ray.chart == Chart::Counts {
        places.dedup_by_key(|v| scan.ray.steps(*v));
    }
    places
}

/// Evaluates `at` the highest whole number between two, by bisection on the sign of the slope.
fn bisect_slope<R: Precision>([mut low, mut high]: [f64; 2], at: impl Fn(f64) -> R) {
    while high - low > 1.0 && high < 9e15 {
        let middle = low.midpoint(high).floor();
        if at(middle).less(at(middle + 1.0)) { low = middle + 1.0 } else { high = middle }
    }
    at(low);
}
