//! The trapezoid rule on a lattice, spread outward from a peak until its terms vanish.
//!
//! For a smooth density the error falls exponentially with the number of points along each axis.
//! The sub-lattices of every other point differ by the error of twice the step, along each axis and
//! each diagonal. That difference is reported as the error, and says which steps to shorten.

use std::f64::consts::TAU;

use mutua_core::{Error, Method, parallel};
use rustc_hash::FxHashSet;

use super::factor::Axis;
use super::frame::Frame;
use super::piece::Piece;
use super::profile::Profile;
use super::tally::{Job, Part, Tally};
use super::tile::{Address, Lattice, Shape, Sums, TILE};
use super::{Cubature, MOST_AXES};

/// The tiles in one task.
const CHUNK: usize = 32;
/// By dimension, the most points before a fallback takes over.
const BUDGETS: [usize; MOST_AXES] = [
    1 << 14,
    1 << 22,
    Cubature::MOST_EVALUATIONS / 2,
    Cubature::MOST_EVALUATIONS,
    Cubature::MOST_EVALUATIONS,
];

pub(super) fn integrate(job: &Job<'_>, piece: &Piece<'_>, frame: Frame<'_>) -> Tally {
    let shape = Shape::of(frame.axes.len());
    let dimension = shape.sides.len();
    // A normal density needs π / √(2 ln(2 / tolerance)); most densities are a little harder.
    let first_step = 2.5 / (2.0 * (8.0 / job.tolerance).ln()).sqrt();
    let mut steps = [if dimension == 1 { 0.5 * first_step } else { first_step }; MOST_AXES];
    let mut flood = Flood {
        budget: BUDGETS[dimension - 1] / TILE,
        depth: 1.0,
        failures: vec![None; 1 + job.count],
    };
    let mut best: Option<Vec<Part>> = None;
    loop {
        let mut lattice = Lattice { job, piece, frame: &frame, shape, steps };
        let periods = close_circles(&mut lattice);
        let budget = flood.budget;
        let Spread { sums, cut_off, is_whole, layers } = flood.spread(&lattice, periods);
        let mut shortening = [1.0_f64; MOST_AXES];
        let mut parts = Vec::with_capacity(sums.len());
        for (sums, failure) in sums.iter().zip(&flood.failures) {
            let waves = parity_waves(shape, sums);
            let aliasing: f64 = waves[1..1 << dimension].iter().map(|wave| wave.abs()).sum();
            let lost = if is_whole {
                cut_off * sums.magnitude + 64.0 * sums.blocked
            } else {
                f64::INFINITY
            };
            let error = (aliasing + lost).min(f64::MAX);
            let part = Part {
                value: waves[0],
                error,
                magnitude: sums.magnitude,
                failure: failure.clone(),
            };
            if !part.is_settled(job.tolerance) {
                shorten(&mut shortening[..dimension], &waves, sums.magnitude, job.tolerance);
            }
            parts.push(part);
        }
        let is_done =
            parts[0].failure.is_some() || parts.iter().all(|part| part.is_settled(job.tolerance));
        let next_cost = (budget - flood.budget) as f64 / shortening.iter().product::<f64>();
        if is_done || !is_whole || next_cost > flood.budget as f64 {
            let parts = best.filter(|_| !is_whole && !is_done).unwrap_or(parts);
            let mut tally = Tally::new(frame.level + frame.ln_volume(), parts, Method::Quadrature);
            tally.profiles.extend(
                job.keeps_profiles.then(|| Profile::new(&frame, lattice.steps[0], &layers)),
            );
            return tally;
        }
        best = Some(parts);
        if cut_off > 0.25 * job.tolerance || shortening == [1.0; MOST_AXES] {
            flood.depth *= 0.02;
        }
        steps.iter_mut().zip(shortening).for_each(|(step, factor)| *step *= factor);
    }
}

/// Makes each circle a whole number of tiles, and returns those numbers.
fn close_circles(lattice: &mut Lattice<'_>) -> [Option<i32>; MOST_AXES] {
    std::array::from_fn(|axis| {
        (lattice.frame.axes.get(axis) == Some(&Axis::Angle)).then(|| {
            let side = lattice.shape.sides[axis] as f64;
            let tiles = (TAU / (0.5 * lattice.steps[axis] * side)).ceil();
            lattice.steps[axis] = TAU / (tiles * side);
            tiles as i32
        })
    })
}

/// Entry `k` is the sum of the terms, with signs that alternate along the axes whose bits `k` has.
fn parity_waves(shape: &Shape, sums: &Sums) -> [f64; 1 << MOST_AXES] {
    let dimension = shape.sides.len();
    let mut waves = [0.0; 1 << MOST_AXES];
    for (point, term) in sums.terms.iter().enumerate() {
        let parities =
            (0..dimension).map(|axis| usize::from(shape.places[axis][point] & 1) << axis);
        waves[parities.sum::<usize>()] += term;
    }
    for bit in (0..dimension).map(|axis| 1 << axis) {
        for even in (0..1 << dimension).filter(|index| index & bit == 0) {
            (waves[even], waves[even | bit]) =
                (waves[even] + waves[even | bit], waves[even] - waves[even | bit]);
        }
    }
    waves
}

/// Lowers the factor for each step to what would bring the waves along it within the tolerance, if
/// their logarithms are inversely proportional to the step.
fn shorten(factors: &mut [f64], waves: &[f64], magnitude: f64, tolerance: f64) {
    let allowed = 0.25 * tolerance / factors.len() as f64;
    for (bits, wave) in waves.iter().enumerate().take(1 << factors.len()).skip(1) {
        let share = wave.abs() / magnitude;
        if share > allowed || share > 0.5 * tolerance / (1 << factors.len()) as f64 {
            let needed = (share.ln() / allowed.ln()).clamp(0.35, 0.9);
            for (axis, factor) in factors.iter_mut().enumerate() {
                if bits >> axis & 1 == 1 {
                    *factor = factor.min(needed);
                }
            }
        }
    }
}

/// What lasts from one lattice to the next.
struct Flood {
    /// How many more tiles may be evaluated.
    budget: usize,
    /// How much further than usual the terms must fall.
    depth: f64,
    /// Why each integrand was given up.
    failures: Vec<Option<Error>>,
}

struct Spread {
    sums: Vec<Sums>,
    /// A bound on what lies outside the tiles, as a share of each integrand's magnitude.
    cut_off: f64,
    /// Whether the spread came to its end within the budget.
    is_whole: bool,
    /// The terms of the density, each with its place along the first axis, if they are wanted.
    layers: Vec<(i32, f64)>,
}

/// A tile not yet evaluated, and the share of the integrals that its neighbour's face suggests it leads to.
type Lead = (Address, f64);

impl Flood {
    /// Evaluates tiles in waves, each of the tiles beside a face that still had mass.
    fn spread(&mut self, lattice: &Lattice<'_>, periods: [Option<i32>; MOST_AXES]) -> Spread {
        let dimension = lattice.shape.sides.len();
        let wrapped = |address: Address| -> Address {
            std::array::from_fn(|axis| {
                periods[axis].map_or(address[axis], |tiles| address[axis].rem_euclid(tiles))
            })
        };
        let mut seen = FxHashSet::with_capacity_and_hasher(256, Default::default());
        let corners = (0..1 << dimension)
            .map(|bits: i32| wrapped(std::array::from_fn(|axis| -(bits >> axis & 1))));
        let mut wave: Vec<Address> = corners.filter(|&address| seen.insert(address)).collect();
        let mut sums = vec![Sums::ZERO; self.failures.len()];
        let mut history: Vec<f64> = Vec::new();
        let (mut passed_over, mut layers) = (Vec::<Lead>::new(), Vec::new());
        while !wave.is_empty() && wave.len() <= self.budget && self.failures[0].is_none() {
            self.budget -= wave.len();
            let importance = |(sums, failure): (&Sums, &Option<Error>)| match failure {
                None => sums.magnitude.recip().min(1e100),
                Some(_) => 0.0,
            };
            let importances: Vec<f64> = sums.iter().zip(&self.failures).map(importance).collect();
            let task = |chunk: usize| {
                let tiles = &wave[chunk * CHUNK..wave.len().min((chunk + 1) * CHUNK)];
                evaluate(lattice, tiles, &importances, |address| {
                    Some(wrapped(address)).filter(|next| !seen.contains(next))
                })
            };
            let chunks = wave.len().div_ceil(CHUNK);
            // Waking the other threads costs as much as a few chunks.
            let results = if chunks > 3 {
                parallel::map_indices(chunks, task)
            } else {
                (0..chunks).map(task).collect()
            };

            let surface = (seen.len() as f64 + 16.0).powf(1.0 - 1.0 / dimension as f64);
            let threshold = self.depth * lattice.job.tolerance / (4.0 * dimension as f64 * surface);
            wave.clear();
            for Chunk { sums: chunk_sums, leads, layers: chunk_layers } in results {
                layers.extend(chunk_layers);
                sums.iter_mut().zip(&chunk_sums).for_each(|(total, sums)| total.absorb(sums));
                for (address, share) in leads {
                    if share <= threshold {
                        passed_over.push((address, share));
                    } else if seen.insert(address) {
                        wave.push(address);
                    }
                }
            }
            history.extend(sums.iter().map(|sums| sums.magnitude));
            self.give_up_blocked(&sums, &history, lattice.job.tolerance);
        }
        let unseen = passed_over.iter().filter(|(address, _)| !seen.contains(address));
        Spread {
            sums,
            cut_off: unseen.map(|(_, share)| share).sum(),
            is_whole: wave.is_empty(),
            layers,
        }
    }

    /// Gives up each integrand that has mass where its terms cannot be had. `history` holds the
    /// magnitudes after each wave.
    fn give_up_blocked(&mut self, sums: &[Sums], history: &[f64], tolerance: f64) {
        let waves = history.len() / sums.len();
        for (index, (own, failure)) in sums.iter().zip(&mut self.failures).enumerate() {
            if failure.is_none() && 256.0 * own.blocked > tolerance * own.magnitude {
                // The last wave is cut short, so the two spans before it are compared.
                let span = (waves / 4).max(1);
                let before =
                    |spans: usize| history[(waves - 2 - spans * span) * sums.len() + index];
                *failure = Some(if waves < 4 {
                    Error::NotFinite("the integrand, near its peak,".into())
                } else if before(0) - before(1) >= 0.9 * (before(1) - before(2)) {
                    Error::Divergent("the integral".into())
                } else {
                    Error::NotFinite("the integrand, in a tail that still has mass,".into())
                });
            }
        }
    }
}

struct Chunk {
    sums: Vec<Sums>,
    leads: Vec<Lead>,
    layers: Vec<(i32, f64)>,
}

/// Sums some tiles, and weighs each of their faces that `unseen` says has a new tile beyond it.
fn evaluate(
    lattice: &Lattice<'_>,
    tiles: &[Address],
    importances: &[f64],
    unseen: impl Fn(Address) -> Option<Address>,
) -> Chunk {
    let dimension = lattice.shape.sides.len();
    let mut room = lattice.workspace();
    let mut sums = vec![Sums::ZERO; importances.len()];
    let mut leads = Vec::with_capacity(tiles.len() * (dimension + 1));
    let mut layers = Vec::new();
    for &address in tiles {
        lattice.add_tile(address, importances, &mut room, &mut sums);
        if lattice.job.keeps_profiles {
            let side = lattice.shape.sides[0];
            layers.extend((0..side).map(|place| {
                let terms =
                    room.weights[place..].iter().step_by(side).filter(|term| term.is_finite());
                (address[0] * side as i32 + place as i32, terms.sum::<f64>())
            }));
        }
        for (axis, way) in (0..dimension).flat_map(|axis| [(axis, -1), (axis, 1)]) {
            let mut next = address;
            next[axis] += way;
            if let Some(next) = unseen(next) {
                // A tail like 1/z² holds 4 / step times as much as its first layer.
                let reach = 4.0 / lattice.steps[axis];
                leads.push((next, reach * lattice.shape.face_sum(&room.sizes, axis, way > 0)));
            }
        }
    }
    Chunk { sums, leads, layers }
}
