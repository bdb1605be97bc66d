//! Breadth-first search over the tiles of a lattice, outward from its peak until the terms vanish.

use mutua_core::{Error, parallel};
use rustc_hash::FxHashSet;

use super::tile::{Address, Lattice, Sums, TILE};
use super::totals::Job;
use super::{Cubature, MAX_AXES};

/// The tiles in one task: about ten microseconds of a cheap field.
const CHUNK: usize = 32;
/// By dimension, the most points before a fallback takes over.
const BUDGETS: [usize; MAX_AXES] = [
    1 << 14,
    1 << 22,
    Cubature::MAX_EVALUATIONS / 2,
    Cubature::MAX_EVALUATIONS,
    Cubature::MAX_EVALUATIONS,
];

/// What lasts from one lattice to the next.
pub(super) struct Frontier {
    /// How many more tiles may be evaluated.
    pub(super) budget: usize,
    /// The factor on the share below which a tile is left out.
    pub(super) depth: f64,
    /// Why each integrand was given up.
    pub(super) failures: Vec<Option<Error>>,
}

pub(super) struct Coverage {
    pub(super) sums: Vec<Sums>,
    pub(super) tiles: usize,
    /// A bound on what lies outside the tiles, as a share of each integrand's magnitude.
    pub(super) cut_off: f64,
    /// Whether the search came to its end within the budget.
    pub(super) is_whole: bool,
    /// The terms of the density, each with its place along the first axis, if they are wanted.
    pub(super) layers: Vec<(i32, f64)>,
}

/// A tile not yet evaluated, and the share of the integrals that its neighbour's face suggests it leads to.
type Lead = (Address, f64);

impl Frontier {
    pub(super) fn new(job: &Job<'_>, dimension: usize) -> Self {
        Self {
            budget: job.budget.map_or(BUDGETS[dimension - 1], |points| {
                points.saturating_mul(4).min(BUDGETS[dimension - 1])
            }) / TILE,
            depth: 1.0,
            failures: vec![None; 1 + job.count],
        }
    }

    /// Evaluates tiles in rounds, each of the tiles beside a face that still had mass.
    pub(super) fn cover(
        &mut self,
        lattice: &mut Lattice<'_>,
        periods: [Option<i32>; MAX_AXES],
    ) -> Coverage {
        let dimension = lattice.shape.sides.len();
        let wrapped = |address: Address| -> Address {
            std::array::from_fn(|axis| {
                periods[axis].map_or(address[axis], |tiles| address[axis].rem_euclid(tiles))
            })
        };
        let mut seen = FxHashSet::with_capacity_and_hasher(256, Default::default());
        let mut middle = [0; MAX_AXES];
        for (axis, &side) in lattice.shape.sides.iter().enumerate() {
            middle[axis] = (lattice.frame.peak_place(axis) / (lattice.steps[axis] * side as f64))
                .round() as i32;
        }
        let corner =
            |bits: i32| wrapped(std::array::from_fn(|axis| middle[axis] - (bits >> axis & 1)));
        let corners = (0..1 << dimension).map(corner);
        let mut round: Vec<Address> = corners.filter(|&address| seen.insert(address)).collect();
        let mut sums = vec![Sums::ZERO; self.failures.len()];
        let mut history: Vec<f64> = Vec::new();
        let (mut passed_over, mut layers) = (Vec::<Lead>::new(), Vec::new());
        while !round.is_empty() && round.len() <= self.budget && self.failures[0].is_none() {
            self.budget -= round.len();
            lattice.prepare(&round);
            let lattice = &*lattice;
            let importance = |(sums, failure): (&Sums, &Option<Error>)| match failure {
                None => sums.magnitude.recip().min(1e100),
                Some(_) => 0.0,
            };
            let importances: Vec<f64> = sums.iter().zip(&self.failures).map(importance).collect();
            let task = |chunk: usize| {
                let tiles = &round[chunk * CHUNK..round.len().min((chunk + 1) * CHUNK)];
                evaluate(lattice, tiles, &importances, |address| {
                    Some(wrapped(address)).filter(|next| !seen.contains(next))
                })
            };
            let chunks = round.len().div_ceil(CHUNK);
            // Waking the other threads costs as much as a few chunks.
            let results = if chunks > 3 {
                parallel::map_indices(chunks, task)
            } else {
                (0..chunks).map(task).collect()
            };

            let surface = (seen.len() as f64 + 16.0).powf(1.0 - 1.0 / dimension as f64);
            let threshold = self.depth * lattice.job.tolerance / (1.5 * dimension as f64 * surface);
            round.clear();
            for Chunk { sums: chunk_sums, leads, layers: chunk_layers } in results {
                layers.extend(chunk_layers);
                sums.iter_mut().zip(&chunk_sums).for_each(|(total, sums)| total.absorb(sums));
                for (address, share) in leads {
                    if share <= threshold {
                        passed_over.push((address, share));
                    } else if seen.insert(address) {
                        round.push(address);
                    }
                }
            }
            history.extend(sums.iter().map(|sums| sums.magnitude));
            self.give_up_blocked(&mut sums, &history, lattice.job.tolerance);
        }
        let unseen = passed_over.iter().filter(|(address, _)| !seen.contains(address));
        Coverage {
            sums,
            tiles: seen.len(),
            cut_off: unseen.map(|(_, share)| share).sum(),
            is_whole: round.is_empty(),
            layers,
        }
    }

    /// Gives up each integrand that has mass where its terms cannot be had. `history` holds the
    /// magnitudes after each round.
    fn give_up_blocked(&mut self, sums: &mut [Sums], history: &[f64], tolerance: f64) {
        let (count, rounds) = (sums.len(), history.len() / sums.len());
        for (index, (own, failure)) in sums.iter_mut().zip(&mut self.failures).enumerate() {
            let earlier = |back: usize| {
                rounds.checked_sub(back + 1).map_or(0.0, |round| history[round * count + index])
            };
            if std::mem::take(&mut own.lost_a_tile) {
                // What led to that tile is somewhere in the round before.
                own.blocked += if rounds == 1 { own.magnitude } else { earlier(1) - earlier(2) };
            }
            if failure.is_none() && 256.0 * own.blocked > tolerance * own.magnitude {
                // The last round is cut short, so the two spans before it are compared.
                let before = |spans: usize| earlier(1 + spans * (rounds / 4).max(1));
                *failure = Some(if rounds < 3 {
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
