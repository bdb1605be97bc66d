//! Tensor-product rules: one rule along each of some directions, summed over their grid.

use mutua_core::Points;
use mutua_numerics::{Kernel, Lanes, dispatch};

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
    /// Whether each direction is a logit of its own. Every entry of a point, and the Jacobian, is
    /// then a product of one factor for each, so the chart is evaluated along the axes alone.
    pub(super) is_separable: bool,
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

/// The map `x ↦ factor · x + step` by which one node of one axis changes one number of a point.
type Affine = [f64; 2];

impl Product<'_> {
    /// The sums of `rule`, unless a term is not finite. It works in `room`.
    pub(super) fn sums(&self, rule: &Rule, room: &mut Vec<f64>) -> Option<Vec<Part>> {
        // A batch is a whole grid in the first axes, at one node of each of the others. Points
        // without weight fill up the last lanes.
        let (size, order) = (self.centre.len(), rule.nodes.len());
        let inner = (BATCH.ilog(order) as usize).min(size);
        let count = order.pow(inner as u32).next_multiple_of(8);
        let (origin, maps) = self.maps(rule);
        room.resize((2 * origin.len() + 1 + self.job.count) * count, 0.0);
        let (grid, room) = room.split_at_mut(origin.len() * count);
        let (moved, room) = room.split_at_mut((origin.len() - 1) * count);
        let (ln_jacobians, room) = room.split_at_mut(count);
        let (ln_field, functions) = room.split_at_mut(count);

        let of_rows = || maps.chunks(size * order);
        for ((values, maps), &start) in grid.chunks_mut(count).zip(of_rows()).zip(&origin) {
            write_grid(start, maps.chunks(order).take(inner), values);
        }
        let (grid, weights) = grid.split_at_mut(moved.len());
        weights[order.pow(inner as u32)..].fill(0.0);

        let mut charted = self.piece.blank_points(count);
        let mut parts = vec![Part::default(); 1 + self.job.count];
        for batch in 0..order.pow((size - inner) as u32) {
            let mut outer = of_rows().map(|maps| {
                let places = (0..).map(|axis| batch / order.pow(axis) % order);
                let own = maps.chunks(order).skip(inner).zip(places).map(|(maps, at)| maps[at]);
                own.fold([1.0, 0.0], |[a, b], [factor, step]| [a * factor, b * factor + step])
            });
            for (moved, grid) in moved.chunks_mut(count).zip(grid.chunks(count)) {
                let [factor, step] = outer.next()?;
                moved.iter_mut().zip(grid).for_each(|(moved, grid)| *moved = grid * factor + step);
            }
            let mut points = Points::new(moved, count);
            if batch == 0 || !self.is_separable {
                ln_jacobians.fill(0.0);
            }
            if self.is_separable {
                self.piece.field.ln_values(points, ln_field);
            } else {
                self.piece.evaluate(points, &mut charted, ln_field, ln_jacobians);
                points = Points::new(&charted, count);
            }
            (self.job.functions)(points, functions);
            let (level, parts, factor) = (self.level, &mut parts[..], outer.next()?[0]);
            dispatch(Adding { level, ln_field, ln_jacobians, weights, factor, functions, parts });
        }
        parts.iter().all(|part| part.magnitude.is_finite()).then_some(parts)
    }

    /// The numbers at the centre, and their maps by number, axis and node. They are the free
    /// coordinates, or the entries of a separable point; and last the weight.
    fn maps(&self, rule: &Rule) -> (Vec<f64>, Vec<Affine>) {
        let (size, order) = (self.centre.len(), rule.nodes.len());
        let (nodes, count) = (size * order, size * order + 1);
        let mut maps = vec![[1.0, 0.0]; (size + 1) * nodes];
        for (axis, direction) in self.directions.chunks(size).enumerate() {
            for index in 0..order {
                let ([node, weight], k) =
                    (self.bends[axis].node(rule, index), axis * order + index);
                for (row, step) in direction.iter().enumerate() {
                    maps[row * nodes + k][1] = node * step;
                }
                maps[size * nodes + k][0] = weight;
            }
        }
        if !self.is_separable {
            return ([self.centre, &[1.0]].concat(), maps);
        }
        // The centre follows the nodes.
        let (mut free, weights) = (Vec::with_capacity(size * count), &maps[size * nodes..]);
        for (&centre, steps) in self.centre.iter().zip(maps.chunks(nodes)) {
            free.extend(steps.iter().map(|step| centre + step[1]).chain([centre]));
        }
        let (mut points, mut ln) = (self.piece.blank_points(count), vec![0.0; count]);
        self.piece.evaluate(Points::new(&free, count), &mut points, &mut ln.clone(), &mut ln);
        let ratios = points.chunks(count).flat_map(|values| {
            values[..nodes].iter().map(|&value| match values[nodes] {
                central if central == value => [1.0, 0.0],
                0.0 => [0.0, value],
                central => [value / central, 0.0],
            })
        });
        let weights = (0..nodes).map(|k| [weights[k][0] * (ln[k] - ln[nodes]).exp(), 0.0]);
        let origin = points.chunks(count).map(|values| values[nodes]).chain([ln[nodes].exp()]);
        (origin.collect(), ratios.chain(weights).collect())
    }
}

/// Writes one number of every point of a grid, from its `start` and the maps of each axis.
fn write_grid<'a>(start: f64, axes: impl Iterator<Item = &'a [Affine]>, values: &mut [f64]) {
    values.fill(start);
    let mut length = 1;
    for maps in axes {
        // The grid so far is repeated for each node, and is itself changed last.
        let (so_far, rest) = values[..length * maps.len()].split_at_mut(length);
        for (copy, [factor, step]) in rest.chunks_exact_mut(length).zip(&maps[1..]) {
            copy.iter_mut().zip(&*so_far).for_each(|(copy, value)| *copy = value * factor + step);
        }
        so_far.iter_mut().for_each(|value| *value = *value * maps[0][0] + maps[0][1]);
        length *= maps.len();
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
