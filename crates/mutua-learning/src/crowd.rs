//! Truth inference: each item's class and each annotator's reliability, learned from each other.
//!
//! No one model of annotators suits every crowd, and votes alone cannot tell which does: the model
//! that fits them best may have mistaken a shared error for the truth. So three models that fail in
//! different ways are averaged.
//!
//! | model | what it allows for | after |
//! |---|---|---|
//! | a weighted average | one precision for each annotator | BWA: Li, Rubinstein and Cohn (2019) |
//! | care or guessing | a rate of care and favourite guesses for each, and confusions that all share | MACE: Hovy et al. (2013) |
//! | subtypes of each class | a confusion matrix for each, and errors that go together | EBCC: Li, Rubinstein and Cohn (2019) |
//!
//! That average is then mixed with the item's shares of the votes, as far as its voters are unknown.
//! Nothing is random, and the order of the votes and the names change nothing but rounding.
//!
//! ```
//! use mutua_learning::crowd::Crowd;
//!
//! // Three annotators vote on forty items, and the third always says 0.
//! let votes: Vec<u32> = (0..40).flat_map(|item| [item % 2, item % 2, 0]).collect();
//! let annotators: Vec<u32> = (0..120).map(|vote| vote % 3).collect();
//! let ends: Vec<usize> = (1..=40).map(|item| 3 * item).collect();
//! let crowd = Crowd::learn(&votes, 2, &annotators, None, &ends)?;
//! assert!(crowd.probabilities(1)[1] > 0.9 && crowd.annotators[2].kappa < 0.1);
//! # Ok::<(), mutua_learning::Error>(())
//! ```

mod ballots;
mod models;

use mutua_core::{Error, Result, parallel};

use self::ballots::Ballots;
use crate::groups::check_layout;

/// The most classes, since the confusions that all annotators share are a square table.
pub const MAX_CLASSES: usize = 4096;
/// The most probabilities, which is items times classes: each model holds that many.
pub const MAX_PROBABILITIES: usize = 1 << 27;

/// The crowd's average counts as so many of an annotator's own votes.
const PRIOR_VOTES: f64 = 4.0;

/// What the votes on many items say of those items, and of the annotators.
#[derive(Debug, Clone, PartialEq)]
pub struct Crowd {
    /// Each annotator's reliability.
    pub annotators: Vec<Annotator>,
    /// Whether any annotator can be compared with others on two items. If not, every item has its
    /// shares of the votes.
    pub is_learned: bool,
    classes: usize,
    probabilities: Vec<f64>,
}

/// How far one annotator can be trusted.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Annotator {
    /// The total weight of their votes.
    pub votes: f64,
    /// The posterior mean of the chance that their vote is right.
    pub accuracy: f64,
    /// Its posterior sd.
    pub accuracy_sd: f64,
    /// Cohen's κ: 1 if they are always right, and 0 if they do no better than by guessing with their
    /// own frequencies, as one does who always names the commonest class.
    pub kappa: f64,
}

impl Crowd {
    /// Learns from `votes`, each for one of so many `classes` and by one of the `annotators`, both
    /// counted from 0. Item `i` has the votes `ends[i − 1]..ends[i]`. The `weights` are 1 by default.
    ///
    /// # Errors
    /// The columns do not fit each other, or pass [`MAX_CLASSES`] or [`MAX_PROBABILITIES`].
    pub fn learn(
        votes: &[u32],
        classes: usize,
        annotators: &[u32],
        weights: Option<&[f64]>,
        ends: &[usize],
    ) -> Result<Self> {
        check_layout(votes.len(), &[weights], ends, 0..ends.len())?;
        Error::check_limit("the number of classes", classes, MAX_CLASSES)?;
        Error::check_limit(
            "the number of items times that of classes",
            ends.len() * classes,
            MAX_PROBABILITIES,
        )?;
        let fits = ends.last() == Some(&votes.len()) && annotators.len() == votes.len();
        let is_known =
            |(&vote, &who): (&u32, &u32)| (vote as usize) < classes && (who as usize) < votes.len();
        if votes.is_empty() || !(fits && votes.iter().zip(annotators).all(is_known)) {
            return Err(Error::InvalidInput(
                "there must be votes, each with an item, a class, and an annotator numbered below the number of votes".into(),
            ));
        }
        let ballots = Ballots::new(votes, classes, annotators, weights, ends)?;
        let known = ballots.familiarity();
        let is_learned = classes > 1 && known.iter().any(|&known| known > 0.0);
        let mut probabilities = ballots.shares.clone();
        if is_learned {
            let (subtypes, (care, average)) = parallel::join(
                || models::subtypes(&ballots),
                || {
                    parallel::join(
                        || models::care_or_guessing(&ballots),
                        || Some(models::weighted_average(&ballots)),
                    )
                },
            );
            let models: Vec<Vec<f64>> = [subtypes, care, average].into_iter().flatten().collect();
            for (at, share) in probabilities.iter_mut().enumerate() {
                let mean = models.iter().map(|model| model[at]).sum::<f64>() / models.len() as f64;
                *share += known[at / classes] * (mean - *share);
            }
        }
        Ok(Self { annotators: rate(&ballots, &probabilities), is_learned, classes, probabilities })
    }

    /// The posterior probability of each class for one `item`, which must exist.
    pub fn probabilities(&self, item: usize) -> &[f64] {
        &self.probabilities[item * self.classes..][..self.classes]
    }
}

/// Each annotator against the items' `probabilities`.
fn rate(ballots: &Ballots<'_>, probabilities: &[f64]) -> Vec<Annotator> {
    let frequencies = ballots.class_means(probabilities);
    let mut sums = vec![[0.0; 2]; ballots.activity.len()];
    for (item, votes) in ballots.items() {
        for (pair, weight) in votes {
            let (who, class) = ballots.pairs[pair];
            sums[who][0] += weight * probabilities[item * ballots.classes + class];
            sums[who][1] += weight * frequencies[class];
        }
    }
    let [right, chance] =
        [0, 1].map(|at| sums.iter().map(|own| own[at]).sum::<f64>() / ballots.weight);
    let annotator = |(own, &votes): (&[f64; 2], &f64)| {
        let shrunk =
            |sum: f64, mean: f64| ((sum + PRIOR_VOTES * mean) / (votes + PRIOR_VOTES)).min(1.0);
        let (accuracy, chance) = (shrunk(own[0], right), shrunk(own[1], chance));
        let accuracy_sd = (accuracy * (1.0 - accuracy) / (votes + PRIOR_VOTES + 1.0)).sqrt();
        let kappa = if chance < 1.0 { (accuracy - chance) / (1.0 - chance) } else { 0.0 };
        Annotator { votes, accuracy, accuracy_sd, kappa }
    };
    sums.iter().zip(&ballots.activity).map(annotator).collect()
}
