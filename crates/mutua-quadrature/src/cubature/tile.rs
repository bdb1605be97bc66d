//! Blocks of 64 lattice points, evaluated and summed on SIMD lanes.

use mutua_core::Points;
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::MAX_AXES;
use super::factor::Axis;
use super::frame::Frame;
use super::piece::Piece;
use super::totals::Job;

pub(super) const TILE: usize = 64;
/// How many steps the lattice is offset from the peak. At 0 or ½, the two halves of the lattice
/// would agree by symmetry for every odd or every even integrand, and hide the error.
pub(super) const PHASE: f64 = 0.25;
/// A tail is followed for at most this many sds.
const FARTHEST: f64 = 1e40;

/// The place of a tile along each axis.
pub(super) type Address = [i32; MAX_AXES];

/// How the points of a tile are arranged. Every side is even, so a point's place in its tile tells
/// the parity of its place in the lattice.
pub(super) struct Shape {
    pub(super) sides: &'static [usize],
    /// For each axis, the place along it of each point.
    pub(super) places: [[u8; TILE]; MAX_AXES],
    /// For each point, a bit for each axis along which its place is odd.
    pub(super) parities: [u8; TILE],
    /// For each axis, 1 at the points of its lower and of its upper face, and 0 elsewhere.
    faces: [[[f64; TILE]; 2]; MAX_AXES],
}

impl Shape {
    pub(super) fn of(dimension: usize) -> &'static Self {
        static SHAPES: [Shape; MAX_AXES] = [
            Shape::new(&[64]),
            Shape::new(&[8, 8]),
            Shape::new(&[4, 4, 4]),
            Shape::new(&[4, 4, 2, 2]),
            Shape::new(&[4, 2, 2, 2, 2]),
        ];
        &SHAPES[dimension - 1]
    }

    const fn new(sides: &'static [usize]) -> Self {
        let (mut places, mut parities) = ([[0; TILE]; MAX_AXES], [0; TILE]);
        let mut faces = [[[0.0; TILE]; 2]; MAX_AXES];
        let (mut axis, mut stride) = (0, 1);
        while axis < sides.len() {
            let mut point = 0;
            while point < TILE {
                places[axis][point] = (point / stride % sides[axis]) as u8;
                parities[point] |= (places[axis][point] & 1) << axis;
                faces[axis][0][point] = (places[axis][point] == 0) as u8 as f64;
                faces[axis][1][point] =
                    (places[axis][point] as usize + 1 == sides[axis]) as u8 as f64;
                point += 1;
            }
            (axis, stride) = (axis + 1, stride * sides[axis]);
        }
        Self { sides, places, parities, faces }
    }

    /// The sum of `sizes` over the lower or upper face across an axis.
    pub(super) fn face_sum(&self, sizes: &[f64; TILE], axis: usize, is_upper: bool) -> f64 {
        let face = &self.faces[axis][usize::from(is_upper)];
        let mut sums = [0.0; 8];
        for (sizes, face) in sizes.as_chunks::<8>().0.iter().zip(face.as_chunks::<8>().0) {
            (0..8).for_each(|lane| sums[lane] += sizes[lane] * face[lane]);
        }
        ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
    }
}

/// What some tiles hold of one integrand.
#[derive(Debug, Clone)]
pub(super) struct Sums {
    /// By place in the tile.
    pub(super) terms: [f64; TILE],
    pub(super) magnitude: f64,
    /// The magnitude of the terms beside those that could not be had.
    pub(super) blocked: f64,
    /// Whether there was a tile of which no term could be had.
    pub(super) lost_a_tile: bool,
}

impl Sums {
    pub(super) const ZERO: Self =
        Self { terms: [0.0; TILE], magnitude: 0.0, blocked: 0.0, lost_a_tile: false };

    pub(super) fn absorb(&mut self, other: &Self) {
        self.terms.iter_mut().zip(&other.terms).for_each(|(sum, term)| *sum += term);
        self.magnitude += other.magnitude;
        self.blocked += other.blocked;
        self.lost_a_tile |= other.lost_a_tile;
    }
}

/// A lattice: a frame, and the step in `t` along each axis.
pub(super) struct Lattice<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) piece: &'a Piece<'a>,
    pub(super) frame: &'a Frame<'a>,
    pub(super) shape: &'static Shape,
    pub(super) steps: [f64; MAX_AXES],
    /// For each axis, the slabs at addresses 0, −1, 1, −2, and so on.
    pub(super) slabs: [Vec<Slab>; MAX_AXES],
}

/// What all the tiles at one address along an axis share: each point's `z`, and its factor of the
/// weight, which is NaN too far out.
pub(super) struct Slab {
    z: [f64; TILE],
    weights: [f64; TILE],
}

fn slab_index(address: i32) -> usize {
    (address << 1 ^ address >> 31) as usize
}

/// Room for one tile.
pub(super) struct Workspace {
    free: [f64; MAX_AXES * TILE],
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
    /// Makes the slabs that these tiles need.
    pub(super) fn prepare(&mut self, tiles: &[Address]) {
        for (axis, &side) in self.shape.sides.iter().enumerate() {
            let last = tiles.iter().map(|address| slab_index(address[axis])).max().unwrap_or(0);
            for index in self.slabs[axis].len() as i32..=last as i32 {
                let (address, step) = (index >> 1 ^ -(index & 1), self.steps[axis]);
                let (mut nodes, mut slopes) = ([0.0; TILE], [0.0; TILE]);
                let distinct = side.max(8);
                for (place, t) in nodes[..distinct].iter_mut().enumerate() {
                    *t = (f64::from(address) * side as f64 + PHASE + place as f64) * step;
                }
                self.frame.stretch(axis, &mut nodes[..distinct], &mut slopes[..distinct]);
                for (slope, z) in slopes[..side].iter_mut().zip(nodes) {
                    *slope = if z.abs() < FARTHEST { *slope * step } else { f64::NAN };
                }
                let spread = |own: &[f64; TILE]| {
                    self.shape.places[axis].map(|place| own[usize::from(place)])
                };
                self.slabs[axis].push(Slab { z: spread(&nodes), weights: spread(&slopes) });
            }
        }
    }

    pub(super) fn workspace(&self) -> Workspace {
        Workspace {
            free: [0.0; MAX_AXES * TILE],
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
        dispatch(Terms { shape: self.shape, level: self.frame.level, importances, room, sums });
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
        let Self { lattice: Lattice { frame, slabs, .. }, address, room } = self;
        room.weights.fill(1.0);
        room.ln_jacobians.fill(0.0);
        for (axis, z) in
            room.free.as_chunks_mut::<TILE>().0.iter_mut().enumerate().take(frame.axes.len())
        {
            let slab = &slabs[axis][slab_index(address[axis])];
            *z = slab.z;
            room.weights.iter_mut().zip(&slab.weights).for_each(|(weight, own)| *weight *= own);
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
    shape: &'a Shape,
    level: f64,
    importances: &'a [f64],
    room: &'a mut Workspace,
    sums: &'a mut [Sums],
}

impl Kernel for Terms<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { shape, level, importances, room, sums } = self;
        for at in (0..TILE).step_by(L::LEN) {
            let ln_density =
                (L::load(&room.ln_field[at..]) - level) + L::load(&room.ln_jacobians[at..]);
            (ln_density.exp() * L::load(&room.weights[at..])).store(&mut room.weights[at..]);
        }
        room.sizes.fill(0.0);
        let mut terms = [0.0; TILE];
        let factors = room.factors.as_chunks::<TILE>().0;
        for ((sums, factors), &importance) in sums.iter_mut().zip(factors).zip(importances) {
            let mut magnitude = L::zero();
            for at in (0..TILE).step_by(L::LEN) {
                let term = L::load(&factors[at..]) * L::load(&room.weights[at..]);
                magnitude += term.abs();
                term.store(&mut terms[at..]);
            }
            let mut magnitude = magnitude.sum();
            if !magnitude.is_finite() {
                magnitude = drop_unusable(shape, &mut terms, &room.weights, sums);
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
fn drop_unusable(
    shape: &Shape,
    terms: &mut [f64; TILE],
    weights: &[f64; TILE],
    sums: &mut Sums,
) -> f64 {
    // A function need have no value where the density is zero.
    let is_lost: [bool; TILE] =
        std::array::from_fn(|point| !terms[point].is_finite() && weights[point] != 0.0);
    terms.iter_mut().filter(|term| !term.is_finite()).for_each(|term| *term = 0.0);
    sums.lost_a_tile |= is_lost == [true; TILE];
    let mut stride = 1;
    for (&side, places) in shape.sides.iter().zip(&shape.places) {
        for point in (0..TILE).filter(|&point| usize::from(places[point]) + 1 < side) {
            if is_lost[point] != is_lost[point + stride] {
                sums.blocked += terms[point].abs() + terms[point + stride].abs();
            }
        }
        stride *= side;
    }
    terms.iter().map(|term| term.abs()).sum()
}
