//! The three models of a crowd. Each gives every item's probability of every class.
//!
//! Each starts near the majority and takes a fixed number of rounds. Run to convergence, they drift
//! towards whatever explains the votes best, which need not be the truth.

use mutua_core::parallel;
use mutua_numerics::add_multiple;

use super::PRIOR_VOTES;
use super::ballots::{Ballots, Expected, LANES, normalise};

const ROUNDS: usize = 30;

/// Bayesian weighted average: an item is the mean of its votes, each weighted by the reciprocal of
/// its annotator's mean squared error. It never trusts a few annotators to the exclusion of the rest.
pub(super) fn weighted_average(ballots: &Ballots<'_>) -> Vec<f64> {
    /// The prior on each precision is worth so many votes, as its authors have it.
    const STRENGTH: f64 = 15.0;
    let (classes, mut estimates) = (ballots.classes, ballots.shares.clone());
    let squared_errors = |estimates: &[f64]| {
        let mut errors = vec![0.0; ballots.activity.len()];
        for ((_, votes), estimate) in ballots.items().zip(estimates.chunks(classes)) {
            let size: f64 = estimate.iter().map(|p| p * p).sum();
            for (pair, weight) in votes {
                let (who, class) = ballots.pairs[pair];
                errors[who] += weight * (1.0 + size - 2.0 * estimate[class]);
            }
        }
        errors
    };
    // The shares fit their own votes too well, so the prior's error is theirs scaled up, to that of
    // a vote that is always wrong when the votes are random. Its floor is for unanimous crowds.
    let disagreement = squared_errors(&estimates).iter().sum::<f64>() / ballots.weight;
    let prior_error = (4.0 * (1.0 - 1.0 / classes as f64) * disagreement).max(1e-3);
    // It settles in half the rounds of the others.
    for _ in 0..ROUNDS / 2 {
        parallel::checkpoint();
        let (mut precisions, mean) = (squared_errors(&estimates), ballots.class_means(&estimates));
        for (own, votes) in precisions.iter_mut().zip(&ballots.activity) {
            *own = classes as f64 * (STRENGTH + votes) / (STRENGTH * prior_error + *own);
        }
        for ((_, votes), estimate) in ballots.items().zip(estimates.chunks_mut(classes)) {
            estimate.copy_from_slice(&mean);
            for (pair, weight) in votes {
                estimate[ballots.pairs[pair].1] += weight * precisions[ballots.pairs[pair].0];
            }
            normalise(estimate);
        }
    }
    // An average is a share, not a posterior: the chance that two draws from it agree on a class,
    // given that they agree, is sharp enough to weigh against the other models.
    estimates.iter_mut().for_each(|p| *p *= *p);
    estimates.chunks_mut(classes).for_each(normalise);
    estimates
}

/// An annotator takes care at their own rate, and then errs as all careful annotators do. Otherwise
/// they guess, with their own frequencies. `None` if its tables would not fit in memory.
pub(super) fn care_or_guessing(ballots: &Ballots<'_>) -> Option<Vec<f64>> {
    /// A low start lets the guesses explain an annotator who always says the same.
    const FIRST_CARE: f64 = 0.25;
    /// Careful votes are right nine times in ten, by a prior worth five votes for each class.
    const CAREFUL: [f64; 2] = [0.9, 5.0];
    let (classes, pairs, states) =
        (ballots.classes, &ballots.pairs, ballots.classes.next_multiple_of(LANES));
    if pairs.len() * states > super::MAX_PROBABILITIES {
        return None;
    }
    let mut likelihoods = vec![1.0; pairs.len() * states];
    let mut sums =
        Expected { counts: likelihoods.clone(), totals: ballots.class_means(&ballots.shares) };
    sums.totals.iter_mut().for_each(|share| *share *= (ballots.shares.len() / classes) as f64);
    sums.totals.resize(states, 0.0);
    // The careful votes of each pair, and of each class said for each true class.
    let mut careful: Vec<f64> =
        ballots.pair_weights.iter().map(|weight| FIRST_CARE * weight).collect();
    let (mut tallies, mut probabilities) = (vec![0.0; classes * classes], Vec::new());
    for round in 1..=ROUNDS {
        let prior_of = |is_right| {
            if is_right { CAREFUL[0] } else { (1.0 - CAREFUL[0]) / (classes - 1) as f64 }
        };
        let confusion = columns_normalised(&mut tallies, classes, |is_right| {
            CAREFUL[1] * classes as f64 * prior_of(is_right)
        });
        let mean_care =
            (careful.iter().sum::<f64>() + 0.7 * PRIOR_VOTES) / (ballots.weight + PRIOR_VOTES);
        let guessed = |pair: usize| (ballots.pair_weights[pair] - careful[pair]).max(0.0);
        let mut guesses = vec![1.0; classes];
        (0..pairs.len()).for_each(|pair| guesses[pairs[pair].1] += guessed(pair));
        normalise(&mut guesses);

        // For each pair, the chances of taking care, and of guessing its class.
        let mut chances = Vec::with_capacity(pairs.len());
        for (who, own) in ballots.annotators() {
            let all_guessed: f64 = own.clone().map(guessed).sum();
            let rate = 1.0
                - (all_guessed + PRIOR_VOTES * (1.0 - mean_care))
                    / (ballots.activity[who] + PRIOR_VOTES);
            let favour = |pair| {
                (guessed(pair) + PRIOR_VOTES * guesses[pairs[pair].1]) / (all_guessed + PRIOR_VOTES)
            };
            chances.extend(own.map(|pair| [rate, (1.0 - rate) * favour(pair)]));
        }
        for (pair, row) in likelihoods.chunks_mut(states).enumerate() {
            let ([rate, guess], said) = (chances[pair], &confusion[pairs[pair].1 * classes..]);
            (0..states)
                .for_each(|k| row[k] = if k < classes { rate * said[k] + guess } else { 1.0 });
        }
        let prior: Vec<f64> = (0..states)
            .map(|k| f64::from(k < classes) * (sums.totals[k] + classes as f64))
            .collect();
        ballots.expect(&mut likelihoods, &prior, &mut sums, &mut |item| {
            probabilities.extend_from_slice(&item[..if round == ROUNDS { classes } else { 0 }]);
        });
        for (pair, counts) in sums.counts.chunks(states).enumerate() {
            let ([rate, guess], start) = (chances[pair], pairs[pair].1 * classes);
            careful[pair] = 0.0;
            for k in 0..classes {
                let count =
                    counts[k] * rate * confusion[start + k] / (rate * confusion[start + k] + guess);
                careful[pair] += count;
                tallies[start + k] += count;
            }
        }
    }
    Some(probabilities)
}

/// Each class is a mixture of subtypes, and each annotator has a confusion for each subtype, so those
/// who err on the same items are not independent witnesses. `None` if the votes are too few for so
/// many parameters.
pub(super) fn subtypes(ballots: &Ballots<'_>) -> Option<Vec<f64>> {
    /// A confusion's prior, which is its annotator's accuracy with the crowd's pattern of errors, is
    /// worth so many votes. A prior that knew more would take a shared error for a class.
    const STRENGTH: f64 = 6.0;
    /// A sparse prior on a class's subtypes lets those that are not needed die out.
    const SUBTYPE_PRIOR: f64 = 0.1;
    let (classes, pairs, states) = (ballots.classes, &ballots.pairs, ballots.classes * LANES);
    if (pairs.len() * states) as f64 > 4e6 + 8.0 * ballots.weight.min(1e7) {
        return None;
    }
    let (mut sums, mut likelihoods) = (first_subtypes(ballots), vec![0.0; pairs.len() * states]);
    // The classes keep the frequencies of the votes, or one could swallow the rest.
    let frequencies = ballots.class_means(&ballots.shares);
    let (mut tallies, mut totals, mut probabilities) =
        (vec![0.0; classes * classes], vec![0.0; states], Vec::new());
    for round in 1..=ROUNDS {
        let mut right = vec![0.0; ballots.activity.len()];
        for (&(who, said), counts) in pairs.iter().zip(sums.counts.chunks(states)) {
            for (k, count) in
                counts.chunks(LANES).map(|subtypes| subtypes.iter().sum::<f64>()).enumerate()
            {
                *if k == said { &mut right[who] } else { &mut tallies[said * classes + k] } +=
                    count;
            }
        }
        let errors = columns_normalised(&mut tallies, classes, |is_right| {
            f64::from(!is_right) * (classes + 1) as f64
        });
        let mean_accuracy = (right.iter().sum::<f64>() + 2.0) / (ballots.weight + 3.0);
        for (who, own) in ballots.annotators() {
            let accuracy =
                (right[who] + PRIOR_VOTES * mean_accuracy) / (ballots.activity[who] + PRIOR_VOTES);
            let counts = |pair: usize| &sums.counts[pair * states..][..states];
            totals.fill(STRENGTH);
            own.clone().for_each(|pair| add_multiple(&mut totals, 1.0, counts(pair)));
            for pair in own {
                let (said, row) = (pairs[pair].1, &mut likelihoods[pair * states..][..states]);
                for (k, row) in row.chunks_exact_mut(LANES).enumerate() {
                    let prior = STRENGTH
                        * if k == said {
                            accuracy
                        } else {
                            (1.0 - accuracy).max(1e-12) * errors[said * classes + k]
                        };
                    let parts = counts(pair)[k * LANES..].iter().zip(&totals[k * LANES..]);
                    row.iter_mut()
                        .zip(parts)
                        .for_each(|(chance, (count, total))| *chance = (count + prior) / total);
                }
            }
        }
        let mut prior: Vec<f64> = sums.totals.iter().map(|total| total + SUBTYPE_PRIOR).collect();
        for (subtypes, frequency) in prior.chunks_mut(LANES).zip(&frequencies) {
            normalise(subtypes);
            subtypes.iter_mut().for_each(|share| *share *= frequency);
        }
        ballots.expect(&mut likelihoods, &prior, &mut sums, &mut |item| {
            if round == ROUNDS {
                probabilities
                    .extend(item.chunks(LANES).map(|subtypes| subtypes.iter().sum::<f64>()));
            }
        });
    }
    Some(probabilities)
}

/// The items' shares, each split unevenly among its subtypes so that they can grow apart. The split is
/// a hash of the counts that describe the item's votes, and so owes nothing to names or to order.
fn first_subtypes(ballots: &Ballots<'_>) -> Expected {
    // SplitMix64's finaliser.
    let mix = |x: u64| {
        let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    };
    // Single precision drops the rounding of a sum, which depends on its order.
    let hash = |a: f64, b: f64| {
        mix(u64::from((a as f32).to_bits()) << 32 | u64::from((b as f32).to_bits()))
    };
    let (classes, states) = (ballots.classes, ballots.classes * LANES);
    let mut sums =
        Expected { counts: vec![0.0; ballots.pairs.len() * states], totals: vec![0.0; states] };
    for ((_, votes), shares) in ballots.items().zip(ballots.shares.chunks(classes)) {
        let of_vote = |(pair, _): (usize, f64)| {
            hash(ballots.pair_weights[pair], ballots.activity[ballots.pairs[pair].0])
        };
        let key = votes.clone().map(of_vote).fold(0, u64::wrapping_add);
        for (k, &share) in shares.iter().enumerate().filter(|(_, share)| **share > 0.0) {
            // Exponential draws, normalised, are uniform on the simplex.
            let bytes = mix(key ^ hash(share, 0.0)).to_le_bytes();
            let mut split = bytes.map(|byte| -((f64::from(byte) + 0.5) / 256.0).ln());
            normalise(&mut split);
            add_multiple(&mut sums.totals[k * LANES..], share, &split);
            for (pair, weight) in votes.clone() {
                add_multiple(&mut sums.counts[pair * states + k * LANES..], weight * share, &split);
            }
        }
    }
    sums
}

/// From `tallies` of each class said for each true class, which it empties, the chance of each class
/// said. `prior` gives the pseudo-count of a right vote, or of each wrong one.
fn columns_normalised(
    tallies: &mut [f64],
    classes: usize,
    prior: impl Fn(bool) -> f64,
) -> Vec<f64> {
    let with_prior =
        |(at, tally): (usize, &mut f64)| std::mem::take(tally) + prior(at % (classes + 1) == 0);
    let (mut chances, mut totals): (Vec<f64>, _) =
        (tallies.iter_mut().enumerate().map(with_prior).collect(), vec![0.0; classes]);
    chances.chunks(classes).for_each(|said| add_multiple(&mut totals, 1.0, said));
    chances.iter_mut().zip(totals.iter().cycle()).for_each(|(chance, total)| *chance /= total);
    chances
}
