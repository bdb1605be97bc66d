//! The summary of categorical rows: soft labels.

use std::ops::Range;

use mutua_core::{Error, Result};
use mutua_numerics::{Kernel, Lanes, Numbers};

use super::batch::{Batch, Weighted, lane_weights, run_on_rows};
use super::counts::Counts;
use super::function::Peak;
use super::total::{Total, clear_residue};

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Labels {
    weight: Total,
    /// `Σ w H(row)`.
    entropy: Total,
    classes: Vec<Class>,
    /// The pseudo-count that the consensus adds to every class of every row.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "is_zero"))]
    pub(crate) smoothing: f64,
    /// Of the rows that came with their numbers of votes.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub(crate) counts: Option<Counts>,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Class {
    /// `Σ w p`.
    mass: Total,
    /// `Σ w ln p` over the rows where `p > 0`, after smoothing.
    ln_product: Total,
    /// How many rows have `p = 0`.
    vetoes: i64,
    /// The weight of the rows in which it is the likeliest, with ties shared.
    votes: Total,
}

#[cfg(feature = "serde")]
fn is_zero(number: &f64) -> bool {
    *number == 0.0
}

struct Summarise<'a> {
    block: &'a Batch<'a>,
    totals: Option<&'a [f64]>,
    smoothing: f64,
}

/// What is known of one row after a look at all its classes.
#[derive(Clone, Copy)]
struct RowFacts<L> {
    weight: L,
    total: L,
    largest: L,
    ties: L,
}

impl Kernel for Summarise<'_> {
    type Output = Labels;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Labels {
        let Self { block, totals, smoothing } = self;
        let rows = block.len();
        let mut facts = Vec::with_capacity(rows.div_ceil(L::LEN));
        for start in (0..rows).step_by(L::LEN) {
            let [weight, total] =
                [lane_weights::<L>(block.weights, start, rows), lane_weights(totals, start, rows)];
            facts.push(RowFacts { weight, total, largest: L::zero(), ties: L::zero() });
        }
        for column in &block.columns {
            for (row, entries) in facts.iter_mut().zip(column.chunks(L::LEN)) {
                let entry = L::load_padded(entries);
                let tied = L::select(entry.equal(row.largest), row.ties + 1.0, row.ties);
                row.ties = L::select(row.largest.less(entry), L::one(), tied);
                row.largest = row.largest.max(entry);
            }
        }
        let mut labels =
            Labels { weight: block.total_weight().into(), ..Labels::new(0, smoothing) };
        let mut counts = totals.map(|totals| Counts::of_sizes(totals, block.weights));
        let added = smoothing * block.columns.len() as f64;
        for column in &block.columns {
            let [mut mass, mut ln_product, mut vetoes, mut votes] = [L::zero(); 4];
            let [mut entropy, mut count, mut count_entropy] = [L::zero(); 3];
            for (row, entries) in facts.iter().zip(column.chunks(L::LEN)) {
                let p = L::load_padded(entries);
                let weighted_ln = row.weight * L::select(p.is_zero(), L::one(), p).ln();
                mass = row.weight.mul_add(p, mass);
                entropy -= p * weighted_ln;
                count += row.weight * row.total * p;
                count_entropy -= row.total * p * weighted_ln;
                votes += L::select(p.equal(row.largest), row.weight / row.ties, L::zero());
                if smoothing > 0.0 {
                    ln_product +=
                        row.weight * ((p * row.total + smoothing) / (row.total + added)).ln();
                } else {
                    ln_product += weighted_ln;
                    vetoes += L::select(p.is_zero() & row.weight.above(0.0), L::one(), L::zero());
                }
            }
            labels.entropy += entropy.sum();
            labels.classes.push(Class {
                mass: mass.sum().into(),
                ln_product: ln_product.sum().into(),
                vetoes: vetoes.sum() as i64,
                votes: votes.sum().into(),
            });
            if let Some(counts) = &mut counts {
                counts.push_class(count.sum(), count_entropy.sum());
            }
        }
        Labels { counts, ..labels }
    }
}

impl Labels {
    pub(crate) fn new(classes: usize, smoothing: f64) -> Self {
        let (zero, classes) = (Total::default(), vec![Class::default(); classes]);
        Self { weight: zero, entropy: zero, classes, smoothing, counts: None }
    }

    /// The summary of these `rows` of `all` alone, smoothed like `self`.
    pub(crate) fn of(&self, all: Weighted<'_>, rows: Range<usize>, scratch: &mut Vec<f64>) -> Self {
        let (block, smoothing) = (&all.batch(rows.clone(), scratch), self.smoothing);
        let totals = all.totals.map(|totals| &totals[rows.clone()]);
        let mut labels = run_on_rows(rows.len(), Summarise { block, totals, smoothing });
        // A probability that is too small for the columns is no veto, and keeps its digits.
        for row in rows.filter(|&row| smoothing == 0.0 && all.weight(row) > 0.0) {
            let exact = all.members.original(row).and_then(|row| row.as_categorical());
            let Some(exact) = exact.filter(|row| row.underflows()) else { continue };
            let both = exact.probabilities().iter().zip(exact.ln_probabilities());
            for (class, (&p, ln)) in labels.classes.iter_mut().zip(both) {
                if ln.is_finite() && p < f64::MIN_POSITIVE {
                    class.ln_product += all.weight(row) * (ln - if p > 0.0 { p.ln() } else { 0.0 });
                    class.vetoes -= i64::from(p == 0.0);
                }
            }
        }
        labels
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        self.entropy += other.entropy;
        for (class, theirs) in self.classes.iter_mut().zip(&other.classes) {
            class.mass += theirs.mass;
            class.ln_product += theirs.ln_product;
            class.vetoes = class.vetoes.saturating_add(theirs.vetoes);
            class.votes += theirs.votes;
        }
        if let Some(counts) = &other.counts {
            self.counts.get_or_insert_default().merge(counts);
        }
    }

    /// A veto outlasts any positive factor, as `0ʷ = 0`.
    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.weight = self.weight.scaled(factor);
        self.entropy = self.entropy.scaled(factor);
        self.counts.iter_mut().for_each(|counts| counts.reweigh(factor));
        for class in &mut self.classes {
            for total in [&mut class.mass, &mut class.ln_product, &mut class.votes] {
                *total = total.scaled(factor);
            }
            class.vetoes *= i64::from(factor > 0.0) - i64::from(factor < 0.0);
        }
    }

    pub(crate) fn clear_residues(&mut self, before: &Self) {
        for (class, before) in self.classes.iter_mut().zip(&before.classes) {
            clear_residue(&mut class.mass, before.mass);
            clear_residue(&mut class.votes, before.votes);
        }
    }

    pub(crate) fn sizes(&self) -> Vec<f64> {
        self.classes.iter().map(|class| self.weight() - class.ln_product.value()).collect()
    }

    pub(crate) fn is_valid(&self, classes: usize) -> bool {
        let adds_up = |part: fn(&Class) -> Total| {
            let total: f64 = self.classes.iter().map(|class| part(class).value()).sum();
            (total - self.weight()).abs() <= 1e-6 * self.weight() + f64::MIN_POSITIVE
                && self.classes.iter().all(|class| part(class).is_size())
        };
        self.classes.len() == classes
            && self.entropy.is_finite()
            && (0.0..f64::INFINITY).contains(&self.smoothing)
            && self.counts.as_ref().is_none_or(|counts| counts.is_valid(classes))
            && adds_up(|class| class.mass)
            && adds_up(|class| class.votes)
            && self.classes.iter().all(|class| class.ln_product.is_finite() && class.vetoes >= 0)
    }

    pub(crate) fn weight(&self) -> f64 {
        self.weight.value()
    }

    /// How many rows give each class probability 0.
    pub(crate) fn vetoes(&self) -> impl Iterator<Item = u64> {
        self.classes.iter().map(|class| class.vetoes.unsigned_abs())
    }

    /// The same rows, each shrunk to its likeliest class.
    pub(crate) fn coarse_grained(&self) -> Self {
        let classes = self.classes.iter().map(|class| Class { mass: class.votes, ..*class });
        Self { weight: self.weight, classes: classes.collect(), ..Self::new(0, self.smoothing) }
    }

    /// The peak at the normalised geometric mean, and the logarithms of that, which may underflow.
    pub(crate) fn consensus(&self) -> Result<(Peak, Vec<f64>)> {
        let ln_mean = |class: &Class| match class.vetoes {
            0 => class.ln_product.value() / self.weight(),
            _ => f64::NEG_INFINITY,
        };
        let mut ln_mode: Vec<f64> = self.classes.iter().map(ln_mean).collect();
        let largest = ln_mode.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if largest == f64::NEG_INFINITY {
            return Err(Error::Undefined(
                "every class has probability 0 in some row, so no distribution agrees with them all"
                    .into(),
            ));
        }
        let ln_sum = ln_mode.iter().map(|ln| (ln - largest).exp()).sum::<f64>().ln();
        ln_mode.iter_mut().for_each(|ln| *ln = *ln - largest - ln_sum);
        let terms = [largest, ln_sum].map(|term| term * self.weight());
        Ok((Peak::new(ln_mode.iter().map(|ln| ln.exp()).collect(), self.weight(), &terms), ln_mode))
    }

    pub(crate) fn population(&self) -> Peak {
        let mode: Numbers =
            self.classes.iter().map(|class| class.mass.value() / self.weight()).collect();
        let entropy: f64 = mode.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum();
        Peak::new(mode, self.weight(), &[self.entropy.value(), -self.weight() * entropy])
    }
}
