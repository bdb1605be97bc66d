//! The average of each group of soft labels or votes, and their mutual information.

use std::ops::Range;

use mutua_core::{Error, Result};
use mutua_densities::Pooling;
use mutua_numerics::{Kernel, Lanes, add_multiple, dispatch, dot};

use super::{Answers, Groups, check_layout, in_tasks, rows_of, weight_of};
use crate::diagnostics::verdict::labels_disagree;
use crate::options::tail_outside;
use crate::posterior::labels::{Dirichlet, pseudo_count};
use crate::summary::batch::cut;
use crate::summary::counts::rounded;
use crate::{GTest, Options, VolumeKind};

/// So many numbers, and their logarithms, stay in the first-level cache.
const BLOCK: usize = 2048;
/// From so many groups on, a table of quantiles repays its making.
const MIN_TABULATED: usize = 256;

/// What the population of one group says. Its [numbers](Answers::numbers) are the rows' average.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LabelAnswer {
    /// The likeliest class, counted from 0: the first, if some tie.
    pub class: usize,
    /// Its average probability.
    pub estimate: f64,
    /// The central interval of that probability, stretched where it must be to hold the estimate.
    pub interval: [f64; 2],
    /// As in [`Diagnostics`](crate::Diagnostics::mutual_information).
    pub mutual_information: f64,
    /// For rows with their [totals](Groups::with_totals).
    pub g_test: Option<GTest>,
    /// As in [`Diagnostics`](crate::Diagnostics::disagree).
    pub disagree: bool,
}

impl LabelAnswer {
    /// The first class whose probability is the largest, to within rounding.
    pub fn leading_class(probabilities: &[f64]) -> usize {
        let largest = probabilities.iter().fold(0.0, |most, &p| if p > most { p } else { most });
        probabilities.iter().position(|&p| p >= largest * (1.0 - 1e-12)).unwrap_or(0)
    }
}

/// What turns the sums of a group into its answer.
struct Population<'a> {
    classes: usize,
    alpha: f64,
    tail: f64,
    weights: Option<&'a [f64]>,
    ends: &'a [usize],
}

impl<'a> Population<'a> {
    fn new(
        classes: usize,
        weights: Option<&'a [f64]>,
        ends: &'a [usize],
        options: &Options,
    ) -> Result<Self> {
        let alpha = pseudo_count(options.volume.unwrap_or(VolumeKind::Perks), classes);
        Ok(Self { classes, alpha, tail: tail_outside(options.level)?, weights, ends })
    }

    /// `sums` has each group's `Σ w p`, and `rest` gives its `Σ w H(row)` and its test.
    fn answers(
        &self,
        groups: Range<usize>,
        mut sums: Vec<f64>,
        rest: impl Fn(usize) -> (f64, Option<GTest>),
    ) -> Answers<LabelAnswer> {
        let mut logarithms = Vec::new();
        let answer = |(group, shares): (usize, &mut [f64])| {
            let weight = weight_of(self.weights, rows_of(self.ends, group..group + 1))?;
            shares.iter_mut().for_each(|sum| *sum /= weight);
            let ((entropy, g_test), mut pooled) = (rest(group), 0.0);
            dispatch(Entropies {
                rows: shares,
                width: self.classes,
                logarithms: &mut logarithms,
                take: |_, own| pooled = own,
            });
            let mutual_information = (pooled - entropy / weight).max(0.0);
            let class = LabelAnswer::leading_class(shares);
            let population = Dirichlet { shares, weight, alpha: self.alpha, tail: self.tail };
            // Small whole weights are few, and recur.
            let recurs =
                self.ends.len() >= MIN_TABULATED && weight <= 128.0 && weight.fract() == 0.0;
            let [low, high] = population.interval(class, recurs);
            let (estimate, disagree) = (shares[class], labels_disagree(mutual_information, g_test));
            let interval = [low.min(estimate), high.max(estimate)];
            Ok(LabelAnswer { class, estimate, interval, mutual_information, g_test, disagree })
        };
        Answers {
            answers: groups.zip(sums.chunks_mut(self.classes)).map(answer).collect(),
            all_numbers: sums,
        }
    }
}

impl Groups<'_> {
    /// The population's answer for some `groups` of soft labels.
    ///
    /// # Errors
    /// The rows are no soft labels, or the groups, the weights or the options are invalid.
    pub fn labels(&self, groups: Range<usize>, options: &Options) -> Result<Answers<LabelAnswer>> {
        let (members, classes) = (self.members(), self.members().width());
        if members.like().facts().pooling != Pooling::Categorical {
            return Err(Error::InvalidInput(format!(
                "{} rows are no soft labels",
                members.like().name()
            )));
        }
        let population = Population::new(classes, self.rows.weights, self.ends, options)?;
        self.in_tasks(groups, |groups| {
            let totals = self.rows.totals.unwrap_or_default();
            let mut sums = vec![0.0; groups.len() * classes];
            let mut counts = vec![0.0; if totals.is_empty() { 0 } else { sums.len() }];
            let (mut entropies, mut at) = (vec![[0.0; 2]; groups.len()], 0);
            let (mut scratch, mut logarithms) = (Vec::new(), Vec::new());
            for block in cut(rows_of(self.ends, groups.clone()), BLOCK.div_ceil(classes)) {
                let rows = members.rows(block.clone(), &mut scratch);
                let take = |offset: usize, entropy: f64| {
                    let (row, shares) =
                        (block.start + offset, &rows[offset * classes..][..classes]);
                    while self.ends[groups.start + at] <= row {
                        at += 1;
                    }
                    let weight = self.rows.weight(row);
                    add_multiple(&mut sums[at * classes..], weight, shares);
                    entropies[at][0] += weight * entropy;
                    if let Some(total) = totals.get(row) {
                        add_multiple(&mut counts[at * classes..], weight * total, shares);
                        entropies[at][1] += weight * total * entropy;
                    }
                };
                dispatch(Entropies { rows, width: classes, logarithms: &mut logarithms, take });
            }
            population.answers(groups.clone(), sums, |group| {
                let (at, rows) = (group - groups.start, rows_of(self.ends, group..group + 1));
                let sizes = rows.map(|row| [rounded(totals[row]), self.rows.weight(row)]);
                let counts = counts.get(at * classes..(at + 1) * classes);
                (
                    entropies[at][0],
                    counts.and_then(|counts| GTest::new(counts, entropies[at][1], sizes)),
                )
            })
        })
    }
}

/// [`Groups::labels`] for rows that are single `votes`, each for one of so many `classes`. To weigh
/// the votes by their annotators' reliability, use [`crowd`](crate::crowd).
///
/// # Errors
/// A vote is for no class, or the groups, the weights or the options are invalid.
pub fn votes(
    votes: &[u32],
    classes: usize,
    weights: Option<&[f64]>,
    ends: &[usize],
    groups: Range<usize>,
    options: &Options,
) -> Result<Answers<LabelAnswer>> {
    check_layout(votes.len(), &[weights], ends, groups.clone())?;
    if classes == 0
        || votes[rows_of(ends, groups.clone())].iter().any(|&vote| vote as usize >= classes)
    {
        return Err(Error::InvalidInput(format!("a vote is for none of the {classes} classes")));
    }
    let population = Population::new(classes, weights, ends, options)?;
    Ok(in_tasks(groups, |groups| {
        let mut sums = vec![0.0; groups.len() * classes];
        for (group, sums) in groups.clone().zip(sums.chunks_mut(classes)) {
            for row in rows_of(ends, group..group + 1) {
                sums[votes[row] as usize] += weights.map_or(1.0, |weights| weights[row]);
            }
        }
        population.answers(groups, sums, |_| (0.0, None))
    }))
}

/// Gives `take` the place and the entropy of each row. The logarithms are taken across rows, so that
/// few classes fill the lanes too.
struct Entropies<'a, T> {
    rows: &'a [f64],
    width: usize,
    logarithms: &'a mut Vec<f64>,
    take: T,
}

impl<T: FnMut(usize, f64)> Kernel for Entropies<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        self.logarithms.resize(self.rows.len().next_multiple_of(L::LEN), 0.0);
        for (shares, logarithms) in
            self.rows.chunks(L::LEN).zip(self.logarithms.chunks_exact_mut(L::LEN))
        {
            L::load_padded(shares).max(L::constant(f64::MIN_POSITIVE)).ln().store(logarithms);
        }
        for (row, shares) in self.rows.chunks_exact(self.width).enumerate() {
            (self.take)(row, 0.0 - dot(shares, &self.logarithms[row * self.width..]));
        }
    }
}
