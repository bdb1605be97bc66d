//! Votes as a sparse matrix, and the expectation step that the latent-class models share.

use std::ops::Range;

use mutua_core::{Result, parallel};
use mutua_numerics::{Kernel, Lanes, add_multiple, dispatch};

use super::PRIOR_VOTES;
use crate::groups::rows_of;
use crate::summary::check_total_weight;

/// A model's latent states are padded to a multiple of this, to fill the SIMD lanes.
pub(super) const LANES: usize = 8;

pub(super) struct Ballots<'a> {
    pub(super) classes: usize,
    /// Each annotator and class that occur together, in order. A model's tables have a row for each
    /// such pair, so they grow with the votes.
    pub(super) pairs: Vec<(usize, usize)>,
    /// Each item's shares of the votes, which are equal if it has none.
    pub(super) shares: Vec<f64>,
    /// The weight of the votes: of each pair, of each annotator, and of all.
    pub(super) pair_weights: Vec<f64>,
    pub(super) activity: Vec<f64>,
    pub(super) weight: f64,
    /// Each vote's pair and weight.
    votes: Vec<(usize, f64)>,
    ends: &'a [usize],
}

/// The sums of the items' posteriors over a model's latent states.
pub(super) struct Expected {
    /// For each pair, over its votes.
    pub(super) counts: Vec<f64>,
    /// Over all items.
    pub(super) totals: Vec<f64>,
}

impl<'a> Ballots<'a> {
    pub(super) fn new(
        votes: &[u32],
        classes: usize,
        annotators: &[u32],
        weights: Option<&[f64]>,
        ends: &'a [usize],
    ) -> Result<Self> {
        let key = |vote: usize| (u64::from(annotators[vote]) << 32 | u64::from(votes[vote]), vote);
        let mut order: Vec<_> = (0..votes.len()).map(key).collect();
        order.sort_unstable_by_key(|entry| entry.0);
        let (mut pairs, mut all) = (Vec::new(), vec![(0, 0.0); votes.len()]);
        for same in order.chunk_by(|a, b| a.0 == b.0) {
            same.iter().for_each(|&(_, vote)| {
                all[vote] = (pairs.len(), weights.map_or(1.0, |all| all[vote]))
            });
            pairs.push((annotators[same[0].1] as usize, votes[same[0].1] as usize));
        }
        let (mut pair_weights, mut activity) =
            (vec![0.0; pairs.len()], vec![0.0; pairs[pairs.len() - 1].0 + 1]);
        let mut shares = vec![0.0; ends.len() * classes];
        for (item, shares) in shares.chunks_mut(classes).enumerate() {
            for &(pair, weight) in &all[rows_of(ends, item..item + 1)] {
                pair_weights[pair] += weight;
                activity[pairs[pair].0] += weight;
                shares[pairs[pair].1] += weight;
            }
            normalise(shares);
        }
        let weight = activity.iter().sum();
        check_total_weight(weight)?;
        Ok(Self { classes, pairs, shares, pair_weights, activity, weight, votes: all, ends })
    }

    /// Each item, with the pair and the weight of each of its votes.
    #[inline(always)]
    pub(super) fn items(
        &self,
    ) -> impl Iterator<Item = (usize, impl Iterator<Item = (usize, f64)> + Clone)> {
        (0..self.ends.len())
            .map(|item| (item, self.votes[rows_of(self.ends, item..item + 1)].iter().copied()))
    }

    /// Each annotator who has voted, with the places of their pairs.
    pub(super) fn annotators(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.pairs.chunk_by(|a, b| a.0 == b.0).scan(0, |end, same| {
            *end += same.len();
            Some((same[0].0, *end - same.len()..*end))
        })
    }

    /// The mean over the items of each class's `probabilities`.
    pub(super) fn class_means(&self, probabilities: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.classes];
        probabilities.chunks(self.classes).for_each(|item| add_multiple(&mut sums, 1.0, item));
        normalise(&mut sums);
        sums
    }

    /// For each item, from 0 towards 1: how well its voters are known from the other items on which
    /// they met another annotator.
    pub(super) fn familiarity(&self) -> Vec<f64> {
        let is_shared = |item: usize| {
            let votes =
                self.votes[rows_of(self.ends, item..item + 1)].iter().filter(|vote| vote.1 > 0.0);
            let mut voters = votes.map(|vote| self.pairs[vote.0].0);
            voters.next().is_some_and(|first| voters.any(|other| other != first))
        };
        // How many such items each annotator has, and the latest of them.
        let mut met = vec![(0.0, usize::MAX); self.activity.len()];
        for (item, votes) in self.items().filter(|(item, _)| is_shared(*item)) {
            for (pair, _) in votes.filter(|vote| vote.1 > 0.0) {
                let own = &mut met[self.pairs[pair].0];
                *own = (own.0 + f64::from(own.1 != item), item);
            }
        }
        let of_item = self.items().map(|(item, votes)| {
            let (this, mut known, mut total) = (f64::from(is_shared(item)), 0.0, 0.0);
            for (pair, weight) in votes {
                let others = f64::max(met[self.pairs[pair].0].0 - this, 0.0);
                known += weight * others / (others + PRIOR_VOTES);
                total += weight;
            }
            if total > 0.0 { known / total } else { 0.0 }
        });
        of_item.collect()
    }

    /// The expectation step. `likelihoods` has, for each pair and state, the chance that its annotator
    /// says its class; it is left holding their logarithms. `take` sees each item's posterior.
    pub(super) fn expect(
        &self,
        likelihoods: &mut [f64],
        prior: &[f64],
        sums: &mut Expected,
        take: &mut dyn FnMut(&[f64]),
    ) {
        parallel::checkpoint();
        sums.counts.fill(0.0);
        sums.totals.fill(0.0);
        dispatch(Expectation { ballots: self, likelihoods, prior, sums, take });
    }
}

/// Scales `sizes` to add up to 1. If all are 0 they become equal.
pub(super) fn normalise(sizes: &mut [f64]) {
    let (total, equal) = (sizes.iter().sum::<f64>(), 1.0 / sizes.len() as f64);
    sizes.iter_mut().for_each(|size| *size = if total > 0.0 { *size / total } else { equal });
}

struct Expectation<'a> {
    ballots: &'a Ballots<'a>,
    likelihoods: &'a mut [f64],
    prior: &'a [f64],
    sums: &'a mut Expected,
    take: &'a mut dyn FnMut(&[f64]),
}

impl Kernel for Expectation<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { ballots, likelihoods, prior, sums, take } = self;
        for lanes in likelihoods.chunks_exact_mut(L::LEN) {
            L::load(lanes).ln().store(lanes);
        }
        let ln_prior: Vec<f64> =
            prior.iter().map(|&p| if p > 0.0 { p.ln() } else { f64::MIN }).collect();
        let (states, mut posterior, mut lanes) = (prior.len(), prior.to_vec(), [0.0; LANES]);
        for (_, votes) in ballots.items() {
            let mut highest = L::constant(f64::MIN);
            for at in (0..states).step_by(L::LEN) {
                let mut score = L::load(&ln_prior[at..]);
                for (pair, weight) in votes.clone() {
                    score = L::load(&likelihoods[pair * states + at..])
                        .mul_add(L::constant(weight), score);
                }
                score.store(&mut posterior[at..]);
                highest = highest.max(score);
            }
            highest.store(&mut lanes);
            let highest =
                lanes[..L::LEN].iter().fold(f64::MIN, |most, &x| if x > most { x } else { most });
            let mut total = L::zero();
            for lanes in posterior.chunks_exact_mut(L::LEN) {
                // The floor keeps subnormal numbers, which are slow, out of the sums.
                let odds = (L::load(lanes) - highest).max(L::constant(-200.0)).exp();
                odds.store(lanes);
                total += odds;
            }
            let scale = total.sum().recip();
            for at in (0..states).step_by(L::LEN) {
                let share = L::load(&posterior[at..]) * scale;
                share.store(&mut posterior[at..]);
                (L::load(&sums.totals[at..]) + share).store(&mut sums.totals[at..]);
                for (pair, weight) in votes.clone() {
                    let count = &mut sums.counts[pair * states + at..];
                    share.mul_add(L::constant(weight), L::load(count)).store(count);
                }
            }
            take(&posterior);
        }
    }
}
