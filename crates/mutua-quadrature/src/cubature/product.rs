//! Tensor-product rules: one rule along each of some directions, summed over their grid.

use mutua_core::Points;
use mutua_numerics::{Kernel, Lanes, add_multiple, dispatch};

use super::MAX_AXES;
use super::piece::Piece;
use super::totals::{Job, Part};
use crate::rules::Rule;

/// The most points that are evaluated at once.
const BATCH: usize = 1024;

/// The points `centre + Σ nodeᵢ directionᵢ`, in the free coordinates of a piece.
pub(super) struct Product<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) piece: &'a Piece<'a>,
    /// The sums are in units of `e^level` times the volume that the directions span.
    pub(super) level: f64,
    pub(super) centre: &'a [f64],
    /// One after another.
    pub(super) directions: &'a [f64],
    /// How the nodes are moved along each.
    pub(super) bends: [Bend; MAX_AXES],
}

/// The increasing map `z + square · z² + cube · z³`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bend {
    square: f64,
    cube: f64,
}

impl Bend {
    pub(super) const NONE: Self = Self { square: 0.0, cube: 0.0 };

    /// The map that takes `ahead` to `reach` and `−behind` to `−reach`, as far as it can while increasing.
    pub(super) fn reaching(reach: f64, [ahead, behind]: [f64; 2]) -> Self {
        let (forward, backward) = ((reach / ahead - 1.0) / ahead, (1.0 - reach / behind) / behind);
        let cube = (forward - backward) / (ahead + behind);
        let square = forward - cube * ahead;
        Self { square, cube: cube.max(0.4 * square * square) }
    }

    /// One node of `rule` and its weight, after the map.
    fn node(self, rule: &Rule, index: usize) -> [f64; 2] {
        let (z, Self { square, cube }) = (rule.nodes[index], self);
        let slope = 1.0 + z * (2.0 * square + 3.0 * cube * z);
        [z + z * z * (square + cube * z), rule.weights[index] * slope]
    }
}

impl Product<'_> {
    /// The sums of `rule`, unless a term is not finite.
    pub(super) fn sums(&self, rule: &Rule) -> Option<Vec<Part>> {
        // A batch is a whole grid in the first axes, at one node of each of the others. Points
        // without weight fill up the last lanes.
        let (size, order) = (self.centre.len(), rule.nodes.len());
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
            let (mut shift, mut factor) = ([0.0; MAX_AXES], 1.0);
            shift[..size].copy_from_slice(self.centre);
            for axis in inner..size {
                let index = batch / order.pow((axis - inner) as u32) % order;
                let [node, weight] = self.bends[axis].node(rule, index);
                add_multiple(&mut shift, node, self.direction(axis));
                factor *= weight;
            }
            for ((free, grid), shift) in free.chunks_mut(count).zip(grid.chunks(count)).zip(shift) {
                free.iter_mut().zip(grid).for_each(|(free, grid)| *free = grid + shift);
            }
            ln_jacobians.fill(0.0);
            self.piece.evaluate(Points::new(free, count), &mut points, ln_field, ln_jacobians);
            (self.job.functions)(Points::new(&points, count), functions);
            let (level, parts) = (self.level, &mut parts[..]);
            dispatch(Adding { level, ln_field, ln_jacobians, weights, factor, functions, parts });
        }
        parts.iter().all(|part| part.magnitude.is_finite()).then_some(parts)
    }

    fn direction(&self, axis: usize) -> &[f64] {
        let size = self.centre.len();
        &self.directions[axis * size..][..size]
    }

    /// Writes over zeros each coordinate of the grid along the first `axes` directions, and then
    /// its weights.
    fn write_grid(&self, rule: &Rule, axes: usize, grid: &mut [f64]) {
        let size = self.centre.len();
        let count = grid.len() / (size + 1);
        grid[size * count] = 1.0;
        for (row, values) in grid.chunks_mut(count).enumerate() {
            let mut length = 1;
            for axis in 0..axes {
                let (bend, entry) = (self.bends[axis], self.direction(axis).get(row));
                let at_node = |index: usize| {
                    let [node, weight] = bend.node(rule, index);
                    entry.map_or([weight, 0.0], |entry| [1.0, node * entry])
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
