//! Blocks of 64 lattice points, evaluated and summed on SIMD lanes.

use mutua_core::Points;
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::MOST_AXES;
use super::factor::Axis;
use super::frame::Frame;
use super::piece::Piece;
use super::tally::Job;

pub(super) const TILE: usize = 64;
/// How many steps the lattice is offset from the peak. At 0 or ½, the two halves of the lattice
/// would agree by symmetry for every odd or every even integrand, and hide the error.
pub(super) const PHASE: f64 = 0.25;
/// A tail is followed for at most this many sds.
const FARTHEST: f64 = 1e40;

/// The place of a tile along each axis.
pub(super) type Address = [i32; MOST_AXES];

/// How the points of a tile are arranged. Every side is even, so a point's place in its tile tells
/// the parity of its place in the lattice.
pub(super) struct Shape {
    pub(super) sides: &'static [usize],
    /// For each axis, the place along it of each point.
    pub(super) places: [[u8; TILE]; MOST_AXES],
}

impl Shape {
    pub(super) fn of(dimension: usize) -> &'static Self {
        static SHAPES: [Shape; MOST_AXES] = [
            Shape::new(&[64]),
            Shape::new(&[8, 8]),
            Shape::new(&[4, 4, 4]),
            Shape::new(&[4, 4, 2, 2]),
            Shape::new(&[4, 2, 2, 2, 2]),
        ];
        &SHAPES[dimension - 1]
    }

    const fn new(sides: &'static [usize]) -> Self {
        let mut places = [[0; TILE]; MOST_AXES];
        let (mut axis, mut stride) = (0, 1);
        while axis < sides.len() {
            let mut point = 0;
            while point < TILE {
                places[axis][point] = (point / stride % sides[axis]) as u8;
                point += 1;
            }
            (axis, stride) = (axis + 1, stride * sides[axis]);
        }
        Self { sides, places }
    }

    /// The sum of `sizes` over the lower or upper face across an axis.
    pub(super) fn face_sum(&self, sizes: &[f64; TILE], axis: usize, is_upper: bool) -> f64 {
        let (stride, side) = (self.sides[..axis].iter().product::<usize>(), self.sides[axis]);
        let first = if is_upper { stride * (side - 1) } else { 0 };
        sizes
            .chunks_exact(stride * side)
            .map(|slab| slab[first..][..stride].iter().sum::<f64>())
            .sum()
    }
}

/// What some tiles hold of one integrand.
#[derive(Debug, Clone)]
pub(super) struct Sums {
    /// By place in the tile.
    pub(super) terms: [f64; TILE],
    pub(super) magnitude: f64,
    /// The magnitude in tiles where some term could not be had; infinite if none of a tile's could.
    pub(super) blocked: f64,
}

impl Sums {
    pub(super) const ZERO: Self = Self { terms: [0.0; TILE], magnitude: 0.0, blocked: 0.0 };

    pub(super) fn absorb(&mut self, other: &Self) {
        self.terms.iter_mut().zip(&other.terms).for_each(|(sum, term)| *sum += term);
        self.magnitude += other.magnitude;
        self.blocked += other.blocked;
    }
}

/// A lattice: a frame, and the step in `t` along each axis.
pub(super) struct Lattice<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) piece: &'a Piece<'a>,
    pub(super) frame: &'a Frame<'a>,
    pub(super) shape: &'static Shape,
    pub(super) steps: [f64; MOST_AXES],
}

/// Room for one tile.
pub(super) struct Workspace {
    free: [f64; MOST_AXES * TILE],
    points: Vec<f64>,
    /// Each integrand's factor besides the density: first 1, then the functions.
    factors: Vec<f64>,
    /// The weights of the rule, and then the density's terms.
    pub(super) weights: [f64; TILE],
    ln_field: [f64; TILE],
    ln_jacobians: [f64; TILE],
    /// The largest term at each point, each integrand's being scaled by its importance.
    pub(super) sizes: [f64; TILE],
}

impl Lattice<'_> {
    pub(super) fn workspace(&self) -> Workspace {
        Workspace {
            free: [0.0; MOST_AXES * TILE],
            points: self.piece.blank_points(TILE),
            factors: vec![1.0; (1 + self.job.count) * TILE],
            weights: [0.0; TILE],
            ln_field: [0.0; TILE],
            ln_jacobians: [0.0; TILE],
            sizes: [0.0; TILE],
        }
    }

    /// Adds one tile's terms to `sums`, and leaves their sizes in the workspace.
    pub(super) fn add_tile(
        &self,
        address: Address,
        importances: &[f64],
        room: &mut Workspace,
        sums: &mut [Sums],
    ) {
        dispatch(Nodes { lattice: self, address, room });
        let free = Points::new(&room.free[..self.shape.sides.len() * TILE], TILE);
        self.frame.share_out(free, &mut room.weights);
        self.piece.evaluate(free, &mut room.points, &mut room.ln_field, &mut room.ln_jacobians);
        (self.job.functions)(Points::new(&room.points, TILE), &mut room.factors[TILE..]);
        dispatch(Terms { level: self.frame.level, importances, room, sums });
    }
}

/// Writes a tile's free coordinates and weights. Past the limits of the chart, a weight is NaN.
struct Nodes<'a> {
    lattice: &'a Lattice<'a>,
    address: Address,
    room: &'a mut Workspace,
}

impl Kernel for Nodes<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { lattice: Lattice { frame, shape, steps, .. }, address, room } = self;
        let coordinates = room.free.as_chunks_mut::<TILE>().0;
        room.weights.fill(1.0);
        room.ln_jacobians.fill(0.0);
        for (axis, &side) in shape.sides.iter().enumerate() {
            // The nodes of an axis are computed once each, in the room for later results.
            let (nodes, slopes) = (&mut room.ln_field, &mut room.sizes);
            let (first, distinct) = (f64::from(address[axis]) * side as f64 + PHASE, side.max(8));
            for (place, t) in nodes[..distinct].iter_mut().enumerate() {
                *t = (first + place as f64) * steps[axis];
            }
            frame.stretch::<L>(axis, &mut nodes[..distinct], &mut slopes[..distinct]);
            for (slope, z) in slopes[..side].iter_mut().zip(&*nodes) {
                *slope = if z.abs() < FARTHEST { *slope * steps[axis] } else { f64::NAN };
            }
            let points = coordinates[axis].iter_mut().zip(&mut room.weights);
            for ((z, weight), &place) in points.zip(&shape.places[axis]) {
                *z = nodes[usize::from(place) % TILE];
                *weight *= slopes[usize::from(place) % TILE];
            }
        }
        frame.place::<L>(TILE, &mut room.free);
        for (free, &axis) in room.free.chunks_exact(TILE).zip(frame.axes) {
            if axis == Axis::Logarithmic {
                for (free, weights) in
                    free.chunks_exact(L::LEN).zip(room.weights.chunks_exact_mut(L::LEN))
                {
                    let is_inside = L::load(free).abs().below(axis.limit());
                    L::select(is_inside, L::load(weights), L::constant(f64::NAN)).store(weights);
                }
            }
        }
    }
}

struct Terms<'a> {
    level: f64,
    importances: &'a [f64],
    room: &'a mut Workspace,
    sums: &'a mut [Sums],
}

impl Kernel for Terms<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { level, importances, room, sums } = self;
        for at in (0..TILE).step_by(L::LEN) {
            let ln_density =
                (L::load(&room.ln_field[at..]) - level) + L::load(&room.ln_jacobians[at..]);
            (ln_density.exp() * L::load(&room.weights[at..])).store(&mut room.weights[at..]);
        }
        room.sizes.fill(0.0);
        let factors = room.factors.as_chunks::<TILE>().0;
        for ((sums, factors), &importance) in sums.iter_mut().zip(factors).zip(importances) {
            let mut terms = [0.0; TILE];
            let mut magnitude = L::zero();
            for at in (0..TILE).step_by(L::LEN) {
                let term = L::load(&factors[at..]) * L::load(&room.weights[at..]);
                magnitude += term.abs();
                term.store(&mut terms[at..]);
            }
            let mut magnitude = magnitude.sum();
            if !magnitude.is_finite() {
                magnitude = drop_unusable(&mut terms, &room.weights, &mut sums.blocked);
            }
            sums.magnitude += magnitude;
            for at in (0..TILE).step_by(L::LEN) {
                let term = L::load(&terms[at..]);
                (L::load(&sums.terms[at..]) + term).store(&mut sums.terms[at..]);
                term.abs()
                    .mul_add(L::constant(importance), L::load(&room.sizes[at..]))
                    .store(&mut room.sizes[at..]);
            }
        }
    }
}

/// Zeroes the terms that are not finite, and returns the magnitude of the rest.
#[cold]
fn drop_unusable(terms: &mut [f64; TILE], weights: &[f64; TILE], blocked: &mut f64) -> f64 {
    let mut lost = 0;
    for (term, &weight) in terms.iter_mut().zip(weights) {
        if !(term.abs() < 1e300) {
            // A function need have no value where the density is zero.
            lost += usize::from(weight != 0.0);
            *term = 0.0;
        }
    }
    let magnitude = terms.iter().map(|term| term.abs()).sum();
    match lost {
        0 => {}
        TILE => *blocked = f64::INFINITY,
        _ => *blocked += magnitude,
    }
    magnitude
}
