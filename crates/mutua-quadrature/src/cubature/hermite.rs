//! Products of Gauss–Hermite rules, for a peak that is nearly normal, as most are after much data.
//!
//! Such a peak takes a third of the points of a lattice along each axis. Rules of rising order are
//! compared, and the error of one is taken from its difference to the one before.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use mutua_core::{Method, Points};
use mutua_numerics::{Kernel, Lanes, add_multiple, dispatch};

use super::MOST_AXES;
use super::climb::Peak;
use super::factor::Axis;
use super::piece::Piece;
use super::tally::{Job, Part, Tally};
use crate::rules::{Rule, gauss_hermite};

/// The fewest and the most nodes along each axis. Errors often alternate with the parity of their
/// number, so it is always even.
const FEWEST: usize = 6;
const MOST: usize = 22;
/// The tails are probed beyond the nodes: how many sds out, and by how much the logarithm may have
/// fallen there. A normal one falls by 24.5 and 72. The far probe finds a faint, wide part.
const PROBES: [(f64, RangeInclusive<f64>); 2] = [(7.0, 17.0..=45.0), (12.0, 40.0..=f64::INFINITY)];
/// The error is this many times the difference between two rules, which may be small by chance.
const CAUTION: f64 = 2.0;
/// The most points that are evaluated at once.
const BATCH: usize = 512;

/// The integrals, if the density is so nearly normal that these rules meet the tolerance.
pub(super) fn integrate(job: &Job<'_>, piece: &Piece<'_>, peak: &Peak) -> Option<Tally> {
    let suits = job.is_smooth && !job.keeps_profiles && !piece.axes().contains(&Axis::Angle);
    let rules = (suits && has_normal_tails(piece, peak)).then_some(Product { job, piece, peak })?;
    let (mut coarser, mut coarser_order, mut order) = (rules.sums(FEWEST)?, FEWEST, FEWEST + 2);
    // The error of an earlier rule, and its order.
    let mut known = (1.0, 0);
    while order <= MOST {
        let mut parts = rules.sums(order)?;
        // One integral's difference may vanish by chance, but hardly all of them.
        let shares = parts.iter().zip(&coarser).map(|(own, other)| {
            (own.value - other.value).abs() / own.magnitude.max(f64::MIN_POSITIVE)
        });
        let change = CAUTION * shares.fold(0.0, f64::max);
        if change <= job.tolerance {
            parts.iter_mut().for_each(|part| part.error = change * part.magnitude);
            let ln_volume = peak.basis.determinant().abs().ln();
            return ln_volume
                .is_finite()
                .then(|| Tally::new(peak.ln_value + ln_volume, parts, Method::Quadrature));
        }
        // The change is the coarser rule's error, which falls about geometrically with the order.
        let fall_per_node = (known.0 / change).ln() / (coarser_order - known.1) as f64;
        let enough = coarser_order as f64 + (change / job.tolerance).ln() / fall_per_node;
        if !(fall_per_node > 0.0 && enough < (MOST - 2) as f64) {
            return None;
        }
        known = (change, coarser_order);
        (coarser, coarser_order, order) =
            (parts, order, (order + 2).max((enough as usize + 1) & !1));
    }
    None
}

fn has_normal_tails(piece: &Piece<'_>, peak: &Peak) -> bool {
    let offset = |point: usize, axis| {
        peak.basis[(axis, point / 4)] * PROBES[point % 2].0 * [1.0, -1.0][point / 2 % 2]
    };
    let rises = peak.rises(piece, 4 * peak.free.len(), offset);
    rises.iter().zip(PROBES.iter().cycle()).all(|(rise, (_, falls))| falls.contains(&-rise))
}

struct Product<'a> {
    job: &'a Job<'a>,
    piece: &'a Piece<'a>,
    peak: &'a Peak,
}

impl Product<'_> {
    /// The sums of the rule of this order, unless a term is not finite.
    fn sums(&self, order: usize) -> Option<Vec<Part>> {
        static RULES: [OnceLock<Rule>; MOST / 2] = [const { OnceLock::new() }; _];
        let rule = RULES[order / 2 - 1].get_or_init(|| gauss_hermite(order));
        // A batch is a whole grid in the first axes, at one node of each of the others. Points
        // without weight fill up the last lanes.
        let size = self.peak.free.len();
        let inner = (BATCH.ilog(order) as usize).min(size);
        let count = order.pow(inner as u32).next_multiple_of(8);
        let mut room = vec![0.0; (2 * size + 3 + self.job.count) * count];
        let (grid, room) = room.split_at_mut((size + 1) * count);
        let (free, room) = room.split_at_mut(size * count);
        let (ln_jacobians, room) = room.split_at_mut(count);
        let (ln_field, functions) = room.split_at_mut(count);
        self.write_grid(rule, inner, grid);
        let (grid, weights) = grid.split_at(size * count);

        let mut points = self.piece.blank_points(count);
        let mut parts = vec![Part::default(); 1 + self.job.count];
        for batch in 0..order.pow((size - inner) as u32) {
            let (mut shift, mut factor) = ([0.0; MOST_AXES], 1.0);
            shift[..size].copy_from_slice(self.peak.free.as_slice());
            for axis in inner..size {
                let node = batch / order.pow((axis - inner) as u32) % order;
                add_multiple(&mut shift, rule.nodes[node], self.column(axis));
                factor *= rule.weights[node];
            }
            for ((free, grid), shift) in free.chunks_mut(count).zip(grid.chunks(count)).zip(shift) {
                free.iter_mut().zip(grid).for_each(|(free, grid)| *free = grid + shift);
            }
            ln_jacobians.fill(0.0);
            self.piece.evaluate(Points::new(free, count), &mut points, ln_field, ln_jacobians);
            (self.job.functions)(Points::new(&points, count), functions);
            let (level, parts) = (self.peak.ln_value, &mut parts[..]);
            dispatch(Adding { level, ln_field, ln_jacobians, weights, factor, functions, parts });
        }
        parts.iter().all(|part| part.magnitude.is_finite()).then_some(parts)
    }

    fn column(&self, axis: usize) -> &[f64] {
        let size = self.peak.free.len();
        &self.peak.basis.as_slice()[axis * size..][..size]
    }

    /// Writes over zeros each coordinate of the grid along the first `axes` of the basis, and then
    /// its weights.
    fn write_grid(&self, rule: &Rule, axes: usize, grid: &mut [f64]) {
        let size = self.peak.free.len();
        let count = grid.len() / (size + 1);
        grid[size * count] = 1.0;
        for (row, values) in grid.chunks_mut(count).enumerate() {
            let mut length = 1;
            for axis in 0..axes {
                let at_node = |node: usize| match self.column(axis).get(row) {
                    Some(entry) => [1.0, rule.nodes[node] * entry],
                    None => [rule.weights[node], 0.0],
                };
                // The grid so far is repeated for each node, and is itself changed last.
                let (so_far, rest) = values[..length * rule.nodes.len()].split_at_mut(length);
                for (node, copy) in (1..).zip(rest.chunks_exact_mut(length)) {
                    let [factor, step] = at_node(node);
                    copy.iter_mut()
                        .zip(&*so_far)
                        .for_each(|(copy, value)| *copy = value * factor + step);
                }
                let [factor, step] = at_node(0);
                so_far.iter_mut().for_each(|value| *value = *value * factor + step);
                length *= rule.nodes.len();
            }
        }
    }
}

/// Adds a batch to the integrals. Its weights are all multiplied by `factor`.
struct Adding<'a> {
    level: f64,
    ln_field: &'a mut [f64],
    ln_jacobians: &'a [f64],
    weights: &'a [f64],
    factor: f64,
    functions: &'a [f64],
    parts: &'a mut [Part],
}

impl Kernel for Adding<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { level, ln_field: masses, ln_jacobians, weights, factor, functions, parts } =
            self;
        let mut total = L::zero();
        for at in (0..masses.len()).step_by(L::LEN) {
            let ln_density = (L::load(&masses[at..]) - level) + L::load(&ln_jacobians[at..]);
            let mass = ln_density.exp() * L::load(&weights[at..]);
            mass.store(&mut masses[at..]);
            total += mass;
        }
        parts[0].value += factor * total.sum();
        parts[0].magnitude = parts[0].value;
        for (part, values) in parts[1..].iter_mut().zip(functions.chunks(masses.len())) {
            let (mut sum, mut magnitude) = (L::zero(), L::zero());
            for (values, masses) in values.chunks_exact(L::LEN).zip(masses.chunks_exact(L::LEN)) {
                let term = L::load(values) * L::load(masses);
                (sum, magnitude) = (sum + term, magnitude + term.abs());
            }
            part.value += factor * sum.sum();
            part.magnitude += factor * magnitude.sum();
        }
    }
}
