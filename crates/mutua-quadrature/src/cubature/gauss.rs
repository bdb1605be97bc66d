//! Products of Gauss rules, for the two kinds of smooth peak that need far fewer points than a
//! lattice has: a nearly normal one, as after much data, and a wide one on a bounded space.
//!
//! Rules of rising order are compared, and the error of one is taken from its difference to the
//! one before.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use mutua_core::Method;
use nalgebra::DMatrix;

use super::MAX_AXES;
use super::factor::Axis;
use super::newton::Peak;
use super::piece::Piece;
use super::product::{Bend, Product};
use super::totals::{Job, Part, Totals};
use crate::rules::{Rule, gauss_hermite, gauss_logit};

/// The most nodes along an axis, in either kind of rule.
const MAX_NODES: usize = 40;
/// The error is this many times the difference between two rules, which may be small by chance.
const CAUTION: f64 = 2.0;

/// The integrals, if either kind of rule suits the density and meets the tolerance.
pub(super) fn integrate(job: &Job<'_>, piece: &Piece<'_>, peak: &Peak) -> Option<Totals> {
    if !job.is_smooth || job.keeps_profiles || piece.axes().contains(&Axis::Angle) {
        return None;
    }
    let (parts, ln_volume) = match nearly_normal(job, piece, peak) {
        Some(parts) => (parts, peak.basis.determinant().abs().ln()),
        None => (wide_and_bounded(job, piece, peak)?, 0.0),
    };
    ln_volume.is_finite().then(|| Totals::new(peak.ln_value + ln_volume, parts, Method::Quadrature))
}

/// Gauss–Hermite rules along the whitened basis, each bent to the skewness along it.
fn nearly_normal(job: &Job<'_>, piece: &Piece<'_>, peak: &Peak) -> Option<Vec<Part>> {
    /// How many sds out the tails are probed, beyond the nodes.
    const PROBES: [f64; 2] = [7.0, 16.0];
    /// How far the logarithm may fall at the first, where a normal one falls by 24.5.
    const FALLS: RangeInclusive<f64> = 11.0..=60.0;
    /// At the second it must be this far below the tolerance, or there may be a faint, wide part.
    const MARGIN: f64 = 9.0;
    static RULES: Rules = Rules::new(gauss_hermite);

    let offset = |point: usize, axis| {
        peak.basis[(axis, point / 4)] * PROBES[point % 2] * [1.0, -1.0][point / 2 % 2]
    };
    let rises = peak.rises(piece, 4 * peak.free.len(), offset);
    let falls =
        |rises: &[f64]| FALLS.contains(&-rises[0]) && rises[1] < job.tolerance.ln() - MARGIN;
    if !rises.chunks(2).all(falls) {
        return None;
    }
    let mut bends = [Bend::NONE; MAX_AXES];
    for (bend, rises) in bends.iter_mut().zip(rises.chunks(4)) {
        // Each near probe goes to where a normal density has fallen as far.
        *bend = Bend::reaching(PROBES[0], [rises[0], rises[2]].map(|rise| (-2.0 * rise).sqrt()));
    }
    let (centre, directions) = (peak.free.as_slice(), peak.basis.as_slice());
    RULES.converge(
        &Product {
            job,
            piece,
            level: peak.ln_value,
            centre,
            directions,
            bends,
            is_separable: false,
        },
        6..=22,
        2,
    )
}

/// Gauss–Legendre rules across each interval, or each break of a simplex's stick.
fn wide_and_bounded(job: &Job<'_>, piece: &Piece<'_>, peak: &Peak) -> Option<Vec<Part>> {
    /// Two logits so near an end that the density follows a power there.
    const PROBES: [f64; 2] = [12.0, 16.0];
    /// A density that is infinite at an end, and so falls more slowly than this, spoils the rules.
    const LEAST_SLOPE: f64 = 0.99;
    /// At a tolerance of 1e-8, a rule needs about this many nodes over the peak's sd in the logit.
    const NODES_BY_SD: f64 = 16.0;
    static RULES: Rules = Rules::new(gauss_logit);

    let (centre, size) = (piece.logit_origins()?, peak.free.len());
    let whitening = peak.basis.clone().try_inverse()?;
    let sharpness = whitening.column_iter().fold(0.0, |most, column| column.norm().max(most));
    let nodes = NODES_BY_SD * sharpness * (job.tolerance.ln() / 1e-8_f64.ln()).max(0.5);
    let offset = |point: usize, axis| {
        f64::from(axis == point / 4) * PROBES[point % 2] * [1.0, -1.0][point / 2 % 2]
    };
    let rises = peak.rises(piece, 4 * size, offset);
    let falls = |rises: &[f64]| rises[0] - rises[1] > LEAST_SLOPE * (PROBES[1] - PROBES[0]);
    if !(nodes < (MAX_NODES - 8) as f64 && rises.chunks(2).all(falls)) {
        return None;
    }
    let (centre, identity) = (&centre, DMatrix::identity(size, size));
    let product = Product {
        job,
        piece,
        level: peak.ln_value,
        centre,
        directions: identity.as_slice(),
        bends: [Bend::NONE; MAX_AXES],
        is_separable: true,
    };
    // Their error may fall only as a power of the order, so that it takes a longer step to show it.
    RULES.converge(&product, (nodes as usize).max(12).next_multiple_of(2)..=MAX_NODES, 4)
}

/// One kind of rule at each order. Errors often alternate with the parity, so orders are even.
struct Rules {
    make: fn(usize) -> Rule,
    made: [OnceLock<Rule>; MAX_NODES / 2],
}

impl Rules {
    const fn new(make: fn(usize) -> Rule) -> Self {
        Self { make, made: [const { OnceLock::new() }; _] }
    }

    /// Raises the order by at least `step` at a time, until two rules agree or are not likely to.
    fn converge(
        &self,
        product: &Product<'_>,
        orders: RangeInclusive<usize>,
        step: usize,
    ) -> Option<Vec<Part>> {
        let mut room = Vec::new();
        let mut sums = |order: usize| {
            product.sums(self.made[order / 2 - 1].get_or_init(|| (self.make)(order)), &mut room)
        };
        let ((mut coarser_order, most), tolerance) = (orders.into_inner(), product.job.tolerance);
        let (mut coarser, mut order) = (sums(coarser_order)?, coarser_order + step);
        // The error of an earlier rule, and its order.
        let mut known = (1.0, 0);
        while order <= most {
            let mut parts = sums(order)?;
            // One integral's difference may vanish by chance, but hardly all of them.
            let shares = parts.iter().zip(&coarser).map(|(own, other)| {
                (own.value - other.value).abs() / own.magnitude.max(f64::MIN_POSITIVE)
            });
            let change = CAUTION * shares.fold(0.0, f64::max);
            if change <= tolerance {
                parts.iter_mut().for_each(|part| part.error = change * part.magnitude);
                return Some(parts);
            }
            // The change is the coarser rule's error, which falls about geometrically with the order.
            let fall_per_node = (known.0 / change).ln() / (coarser_order - known.1) as f64;
            let enough = coarser_order as f64 + (change / tolerance).ln() / fall_per_node;
            if !(fall_per_node > 0.0 && enough < (most - step) as f64) {
                return None;
            }
            known = (change, coarser_order);
            (coarser, coarser_order) = (parts, order);
            order = (order + step).max((enough as usize).next_multiple_of(2));
        }
        None
    }
}
