//! The greatest ratio of two densities.

use mutua_core::{Estimate, Method, Result};
use mutua_numerics::{Real, Scalar, Tracked, Wide};

use super::layout::Layout;
use super::scan::{Probe, scan_all};
use super::{Node, unsettled};
use crate::View;

/// How many points are tried between two stops of a scan.
const STEPS: u32 = 4;

/// `ln sup p/q` for univariate `p` and `q`, where the caller has made sure that it is finite.
///
/// # Errors
/// The ratio is still rising where the digits of extended precision run out.
pub fn ln_supremum(p: View<'_>, q: View<'_>) -> Result<Estimate> {
    let layout = Layout::new(p, Some(q), None)?;
    layout.check_work::<Wide>()?;
    let probe = Probe::<Tracked<Wide>>::new(&layout);
    // Far out, two equal tails leave only rounding in their difference.
    let ratio = |node: Node<Tracked<Wide>>| match node.ln_p - node.ln_q {
        ratio if ratio.error.less(ratio.value.abs() * 1e-20 + 1e-45) => ratio.value,
        _ => Wide::from(f64::NEG_INFINITY),
    };
    let mut best = Wide::zero();
    for scan in scan_all(&layout, &probe, &|_| Tracked::zero()).0 {
        let at = |v: f64| ratio(probe.at(scan.piece, scan.ray.site(v)));
        let between = scan.stops.windows(2).flat_map(|pair| {
            (0..STEPS)
                .map(|k| pair[0].v + (pair[1].v - pair[0].v) * f64::from(k) / f64::from(STEPS))
        });
        let points: Vec<_> =
            between.chain(scan.stops.last().map(|stop| stop.v)).map(|v| (v, at(v))).collect();
        for (index, &(_, height)) in points.iter().enumerate().filter(|point| point.1.1.is_finite())
        {
            let [before, after] =
                [index.saturating_sub(1), (index + 1).min(points.len() - 1)].map(|i| points[i]);
            let lowest = before.1.min(after.1);
            best = best.max(height);
            if !height.less(before.1.max(after.1))
                && (height.abs() * 1e-17 + 1e-45).less(height - lowest)
            {
                if scan.is_open && index + 1 == points.len() && best.equal(height) {
                    return Err(unsettled());
                }
                best = best.max(golden_section(at, before.0, after.0));
            }
        }
    }
    match best.to_f64() {
        f64::INFINITY => Err(mutua_core::Error::Overflow("the ratio of the densities".into())),
        value => Ok(Estimate { value, error: 1e-15 * value + 1e-45, method: Method::Solved }),
    }
}

/// The greatest value of a function that has one peak between `low` and `high`.
fn golden_section(function: impl Fn(f64) -> Wide, mut low: f64, mut high: f64) -> Wide {
    const SHORTER: f64 = 0.381_966_011_250_105;
    let mut inner = low + SHORTER * (high - low);
    let mut best = function(inner);
    for _ in 0..80 {
        let tried = inner + SHORTER * (high - inner);
        let value = function(tried);
        if best.less(value) {
            (low, inner, best) = (inner, tried, value);
        } else {
            (low, high) = (tried, low);
        }
    }
    best
}
