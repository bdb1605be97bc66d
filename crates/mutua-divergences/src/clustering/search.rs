//! Lloyd's algorithm, with centres that are grown by splitting and then moved as in Fritzke's
//! breathing k-means: add a few where the loss is large, and take away as many that are least missed.

use mutua_core::parallel::{checkpoint, map_indices};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{Clustering, Partition};
use crate::centroid::Weighted;

/// The rows that a start sees for each cluster, and in all. A centroid of 64 rows is within about an
/// eighth of their spread, which is enough to tell where centres belong.
const SAMPLE_PER_CLUSTER: usize = 64;
const MIN_SAMPLE: usize = 2048;
/// The rounds after centres are added or removed. Most of the gain is in the first few.
const QUICK_ROUNDS: usize = 3;
/// A move of centres counts as a success if it lowers the loss by this share; plain rounds gain less.
const MIN_GAIN: f64 = 1e-3;

/// The KL between rows and centres, which are lists of numbers in a form of its own.
pub(super) trait Costs: Sync {
    /// The centroid of these `rows`, if they have one.
    fn centre(&self, rows: &[Weighted]) -> Option<Vec<f64>>;

    /// Finds the nearest centre to each of the `rows`.
    fn assign(&self, rows: &[Weighted], centres: &[Vec<f64>], found: &mut [Assigned]);
}

/// A row's nearest centre, the cost there, and that at the next nearest.
#[derive(Debug, Clone, Copy)]
pub(super) struct Assigned {
    pub(super) centre: usize,
    pub(super) cost: f64,
    pub(super) runner_up: f64,
}

impl Assigned {
    pub(super) const NONE: Self = Self { centre: 0, cost: f64::INFINITY, runner_up: f64::INFINITY };

    pub(super) fn offer(&mut self, centre: usize, cost: f64) {
        let leads = cost < self.cost;
        let loser = if leads { self.cost } else { cost };
        self.runner_up = if loser < self.runner_up { loser } else { self.runner_up };
        (self.centre, self.cost) = if leads { (centre, cost) } else { (self.centre, self.cost) };
    }
}

pub(super) struct Search<'a> {
    pub(super) costs: &'a dyn Costs,
    pub(super) options: &'a Clustering,
    pub(super) progress: &'a (dyn Fn() + Sync),
}

/// Centres, and how the rows fall among them.
#[derive(Clone)]
struct State<'a> {
    rows: &'a [Weighted],
    centres: Vec<Vec<f64>>,
    assigned: Vec<Assigned>,
    /// The rows of which each centre is the centroid.
    clusters: Vec<Vec<Weighted>>,
    loss: f64,
}

impl State<'_> {
    /// The sum of `term` times the weight over the rows of each centre.
    fn totals(&self, term: fn(&Assigned) -> f64) -> Vec<f64> {
        let mut totals = vec![0.0; self.centres.len()];
        self.rows
            .iter()
            .zip(&self.assigned)
            .for_each(|(row, own)| totals[own.centre] += row.1 * term(own));
        totals
    }

    fn groups(&self) -> Vec<Vec<Weighted>> {
        let mut groups = vec![Vec::new(); self.centres.len()];
        self.rows.iter().zip(&self.assigned).for_each(|(&row, own)| groups[own.centre].push(row));
        groups
    }
}

impl Search<'_> {
    /// The best partition of `rows`, and about its loss. `None` if a centroid does not exist.
    pub(super) fn run(&self, rows: &[Weighted]) -> Option<(Partition, f64)> {
        let whole = self.state(rows, vec![self.costs.centre(rows)?]);
        let start = |index: usize| {
            let rng = &mut StdRng::seed_from_u64(self.options.seed.rotate_left(32) ^ index as u64);
            let sample =
                sample(&whole, MIN_SAMPLE.max(SAMPLE_PER_CLUSTER * self.options.clusters), rng);
            let centres = self.breathe(self.state(&sample, whole.centres.clone()), rng)?.centres;
            let mut state = self.state(rows, centres);
            self.lloyd(&mut state, 1, 0.0)?;
            Some((state.loss, state.centres))
        };
        let starts = map_indices(self.options.starts, start).into_iter().flatten();
        let mut best = self.state(rows, starts.min_by(|a, b| a.0.total_cmp(&b.0))?.1);
        let (mut iterations, rng) = (0, &mut StdRng::seed_from_u64(self.options.seed));
        let converged = loop {
            // A sample may have too few rows that differ, and a round may empty a cluster.
            self.grow(&mut best, rng)?;
            let (before, count) = (best.loss, best.centres.len());
            self.lloyd(&mut best, 1, 0.0)?;
            iterations += 1;
            let has_settled = before - best.loss <= self.options.tolerance * best.loss
                && count == best.centres.len();
            if has_settled || iterations == self.options.max_iterations {
                break has_settled;
            }
        };
        let clusters = best.groups().into_iter().filter(|rows| !rows.is_empty()).collect();
        Some((Partition { clusters, iterations, converged }, best.loss))
    }

    fn state<'a>(&self, rows: &'a [Weighted], centres: Vec<Vec<f64>>) -> State<'a> {
        let (assigned, clusters) =
            (vec![Assigned::NONE; rows.len()], vec![Vec::new(); centres.len()]);
        let mut state = State { rows, centres, assigned, clusters, loss: 0.0 };
        self.assign(&mut state);
        state
    }

    fn assign(&self, state: &mut State<'_>) {
        checkpoint();
        self.costs.assign(state.rows, &state.centres, &mut state.assigned);
        state.loss = state.totals(|own| own.cost).iter().sum();
        (self.progress)();
    }

    /// Rounds of Lloyd's algorithm, until one gains no more than `tolerance`. Empty clusters are dropped.
    fn lloyd(&self, state: &mut State<'_>, rounds: usize, tolerance: f64) -> Option<()> {
        for _ in 0..rounds {
            let (before, mut groups) = (state.loss, state.groups());
            let centre = |k: usize| match &groups[k] {
                rows if rows.is_empty() => Some(Vec::new()),
                rows if *rows == state.clusters[k] => Some(state.centres[k].clone()),
                rows => self.costs.centre(rows),
            };
            state.centres = map_indices(groups.len(), centre).into_iter().collect::<Option<_>>()?;
            state.centres.retain(|centre| !centre.is_empty());
            groups.retain(|rows| !rows.is_empty());
            state.clusters = groups;
            self.assign(state);
            if before - state.loss <= tolerance * state.loss {
                break;
            }
        }
        Some(())
    }

    /// Adds up to `count` centres, in clusters of large loss. Each is the centroid of a cluster and a
    /// far row of it, at equal weights: the row alone may be too sharp to be near any other.
    fn split(&self, state: &mut State<'_>, count: usize, rng: &mut StdRng) -> Option<()> {
        // The least of exponential variates, each over its row's loss, draws a row in proportion to that.
        let mut drawn = vec![(f64::INFINITY, 0); state.centres.len()];
        for (&(row, weight), own) in
            state.rows.iter().zip(&state.assigned).filter(|(_, own)| own.cost > 0.0)
        {
            let key = -(1.0 - rng.random::<f64>()).ln() / (weight * own.cost);
            if key < drawn[own.centre].0 {
                drawn[own.centre] = (key, row);
            }
        }
        // Chance lets the search look past a cluster that is wide but whole.
        let priorities: Vec<f64> = state
            .totals(|own| own.cost)
            .iter()
            .map(|loss| loss * rng.random_range(0.3..1.0))
            .collect();
        let (mut order, mut groups): (Vec<usize>, _) = ((0..drawn.len()).collect(), state.groups());
        order.retain(|&k| groups[k].len() > 1 && drawn[k].0.is_finite());
        order.sort_by(|&a, &b| priorities[b].total_cmp(&priorities[a]));
        for &k in order.iter().take(count) {
            let weight = groups[k].iter().map(|row| row.1).sum();
            groups[k].push((drawn[k].1, weight));
            state.centres.push(self.costs.centre(&groups[k])?);
            state.clusters.push(Vec::new());
        }
        self.assign(state);
        self.lloyd(state, QUICK_ROUNDS, MIN_GAIN)
    }

    /// Splits clusters until there are enough, or their rows no longer differ.
    fn grow(&self, state: &mut State<'_>, rng: &mut StdRng) -> Option<()> {
        /// A split can leave an older centre empty, but hardly so many times in a row.
        const PATIENCE: usize = 8;
        let (mut most, mut idle) = (state.centres.len(), 0);
        while state.centres.len() < self.options.clusters && idle < PATIENCE {
            let count = state.centres.len();
            self.split(state, count.div_ceil(2).min(self.options.clusters - count), rng)?;
            idle = if state.centres.len() > most { 0 } else { idle + 1 };
            most = most.max(state.centres.len());
        }
        Some(())
    }

    fn breathe<'a>(&self, mut best: State<'a>, rng: &mut StdRng) -> Option<State<'a>> {
        /// The centres that are moved at first. It is one fewer after each failure.
        const DEPTH: usize = 5;
        /// Each success gains at least [`MIN_GAIN`], and a dozen are usual.
        const MAX_MOVES: usize = 60;
        self.grow(&mut best, rng)?;
        let mut depth = if self.options.clusters > 1 { DEPTH } else { 0 };
        for _ in 0..MAX_MOVES {
            if depth == 0 {
                break;
            }
            let mut state = best.clone();
            self.split(&mut state, depth, rng)?;
            // One at a time, since each of two close centres makes the other seem needless.
            while state.centres.len() > self.options.clusters {
                let missed = state.totals(|own| own.runner_up - own.cost);
                let least = (0..missed.len()).min_by(|&a, &b| missed[a].total_cmp(&missed[b]))?;
                state.centres.swap_remove(least);
                state.clusters.swap_remove(least);
                self.assign(&mut state);
            }
            self.lloyd(&mut state, 2 * QUICK_ROUNDS, MIN_GAIN)?;
            depth -= usize::from(state.loss >= best.loss * (1.0 - MIN_GAIN));
            if state.loss < best.loss {
                best = state;
            }
        }
        Some(best)
    }
}

/// About `count` rows whose weighted loss stands for that of all: a lightweight coreset (Bachem, Lucic
/// and Krause 2018). Half are drawn by their cost from the one centre of `whole`, so that a small far
/// cluster is not missed.
fn sample(whole: &State<'_>, count: usize, rng: &mut StdRng) -> Vec<Weighted> {
    if whole.rows.len() <= count || whole.loss <= 0.0 {
        return whole.rows.to_vec();
    }
    let draw = |(&(row, weight), own): (&Weighted, &Assigned)| {
        let chance = 0.5 * count as f64 * weight * (1.0 + own.cost.max(0.0) / whole.loss);
        (rng.random::<f64>() < chance).then(|| (row, weight / chance.min(1.0)))
    };
    whole.rows.iter().zip(&whole.assigned).filter_map(draw).collect()
}
