//! How a density dies away, far beyond where an integral would stop looking.
//!
//! Let `u` be the logarithm of a coordinate's distance from the peak, or of its nearness to a
//! boundary. The marginal density of `u` is followed out to `u = 300`, doubling `u` at each rung. If it
//! falls as `exp(−p u)`, the moments of order below `p` exist. If it falls as a power of `u`, none
//! does, however steep the power: its slope halves at each rung, which shows long before a moment's
//! integrand turns upward.

mod laplace;

use std::f64::consts::LN_2;

use mutua_core::{Space, parallel};

use super::unrolled::{Axis, Factor, Unrolled};

/// The last `u`, at which squares still fit in `f64`.
const REACH: f64 = 300.0;
/// The nearest that the rungs come to a boundary, as a share of its size.
const NEAREST: f64 = 1e-11;
const RUNGS: i32 = 8;
/// How far a measured exponent may be from the true one.
const MARGIN: f64 = 0.02;

/// The exponent `p` at both ends of each coordinate. It is negative where the mass is infinite.
#[derive(Debug, Clone)]
pub(crate) struct Tails {
    chart: Unrolled,
    exponents: Vec<[f64; 2]>,
}

impl Tails {
    /// Tails that are known to be light.
    pub(crate) fn light(chart: Unrolled) -> Self {
        Self { exponents: vec![[f64::INFINITY; 2]; chart.axes().len()], chart }
    }

    /// From the exponent at the lower or the upper end of each axis, as [`follow`] finds it.
    pub(crate) fn new(chart: Unrolled, exponent: &(dyn Fn(usize, bool) -> f64 + Sync)) -> Self {
        let ends =
            parallel::map_indices(2 * chart.axes().len(), |end| exponent(end / 2, end % 2 == 1));
        Self { chart, exponents: ends.as_chunks().0.to_vec() }
    }

    /// An entry of a point along which the mass is infinite, and whether that is at its upper end.
    pub(crate) fn divergence(&self) -> Option<(usize, bool)> {
        self.chart.layout().find_map(|(factor, entry, axis)| {
            let own = &self.exponents[axis..][..factor.span()];
            let end = own.iter().flatten().position(|&exponent| exponent < 0.0)?;
            Some((entry + end / 2, end % 2 == 1))
        })
    }

    /// How many of the first two moments of this entry of a point are finite.
    pub(crate) fn finite_moments(&self, entry: usize) -> u32 {
        (1..=2).rfind(|&order| self.has_moment(entry, order)).unwrap_or(0)
    }

    fn has_moment(&self, entry: usize, order: u32) -> bool {
        let Some((factor, _, first)) = self.chart.layout().take_while(|at| at.1 <= entry).last()
        else {
            return true;
        };
        // A matrix is the square of its coordinates, and its entries share their tails.
        let power =
            if matches!(factor, Factor::Free(Space::PositiveDefinite { .. })) { 2 } else { 1 };
        let is_light = |exponent: f64| exponent > f64::from(order * power) + MARGIN;
        let axes = self.chart.axes();
        (first..first + factor.span()).all(|axis| match axes[axis] {
            Axis::Logarithmic { ends } => {
                (0..2).all(|end| ends[end].is_finite() || is_light(self.exponents[axis][end]))
            }
            _ => self.exponents[axis].into_iter().all(is_light),
        })
    }
}

/// The exponent at one end of an axis whose peak has this centre and width. `ln_slice(u, coordinate)`
/// is the logarithm of the marginal density, for as long as it can be had.
pub(crate) fn follow(
    axis: Axis,
    [centre, width]: [f64; 2],
    is_upper: bool,
    ln_slice: &mut dyn FnMut(f64, f64) -> Option<f64>,
) -> f64 {
    let sign = if is_upper { 1.0 } else { -1.0 };
    let reach = match axis {
        Axis::Kept => return f64::INFINITY,
        Axis::Linear => REACH,
        Axis::Logarithmic { ends: [low, high] } => {
            let end = if is_upper { high } else { low };
            let length = if (low + high).is_finite() { (high - low).abs().max(end) } else { 1.0 };
            let room = (length / (NEAREST * end)).ln() - sign * centre;
            if end.is_finite() { room.min(REACH) } else { REACH }
        }
    };
    // Each holds `u`, and the logarithm of its density.
    let mut rungs: Vec<[f64; 2]> = Vec::new();
    for u in (1 - RUNGS..=0).map(|power| reach * 2_f64.powi(power)).filter(|&u| u > 0.0) {
        let (step, ln_jacobian) =
            if axis == Axis::Linear { (width * u.exp(), u) } else { (u, 0.0) };
        let Some(height) = ln_slice(u, centre + sign * step).filter(|own| own.is_finite()) else {
            break;
        };
        rungs.push([u, height + ln_jacobian]);
        if let [.., a, b, c] = rungs[..]
            && slope(b, c) < 1e3 * slope(a, b).min(-1.0)
        {
            break;
        }
    }
    exponent(&rungs)
}

fn slope(near: [f64; 2], far: [f64; 2]) -> f64 {
    (far[1] - near[1]) / (far[0] - near[0])
}

/// The limit of minus the slope: 0 for a power of `u` that has a finite mass, and −1 for any infinite mass.
fn exponent(rungs: &[[f64; 2]]) -> f64 {
    let [.., a, b, c] = *rungs else { return f64::INFINITY };
    let (earlier, last) = (slope(a, b), slope(b, c));
    let holds_less = |near: [f64; 2], far: [f64; 2]| near[1] - far[1] > (1.0 + MARGIN) * LN_2;
    // A fall that is still steepening has met a wall, or is the core of a narrow peak.
    if last < 1.5 * earlier && holds_less(a, b) {
        return f64::INFINITY;
    }
    // The slope of −p u − q ln u is this far from −p.
    let limit = if earlier < last { 2.0 * last - earlier } else { last };
    if -limit > (0.4 * last.abs()).max(1e-4) {
        -limit
    } else if holds_less(b, c) {
        0.0
    } else if holds_less(a, b) && rungs.len() > 3 {
        // A turn at the last rung alone may be rounding.
        exponent(&rungs[..rungs.len() - 1]).min(if last < 0.0 { 0.0 } else { f64::INFINITY })
    } else {
        -1.0
    }
}
