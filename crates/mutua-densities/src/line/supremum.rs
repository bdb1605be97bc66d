//! The greatest ratio of two densities.

use std::convert::Infallible;

use mutua_core::{Estimate, Method, Result};
use mutua_numerics::{Real, Scalar, Tracked, Wide, bracketed_maximum};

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
                let (ends, tolerance) = ([before.0, after.0], 2e-17 * (after.0 - before.0));
                let Ok(top) =
                    bracketed_maximum(|v| Ok::<_, Infallible>(at(v)), ends, &[], tolerance);
                best = best.max(top.value);
            }
        }
    }
    match best.to_f64() {
        f64::INFINITY => Err(mutua_core::Error::Overflow("the ratio of the densities".into())),
        value => Ok(Estimate { value, error: 1e-15 * value + 1e-45, method: Method::Solved }),
    }
}
