//! The summary of categorical rows: soft labels.

use mutua_core::{Error, Result};
use mutua_numerics::{Kernel, Lanes, Mask, Numbers};

use super::batch::{Batch, lane_weights, run_on_rows};
use super::function::Peak;
use super::total::{Total, clear_residue};

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Labels {
    weight: Total,
    /// `Σ w H(row)`.
    entropy: Total,
    classes: Vec<Class>,
}

#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Class {
    /// `Σ w p`.
    mass: Total,
    /// `Σ w ln p` over the rows where `p > 0`.
    ln_product: Total,
    /// How many rows have `p = 0`.
    vetoes: i64,
    /// The weight of the rows in which it is the likeliest, with ties shared.
    votes: Total,
}

struct Summarise<'a>(&'a Batch<'a>);

/// What is known of one row after a look at all its classes.
#[derive(Clone, Copy)]
struct RowFacts<L> {
    weight: L,
    sum: L,
    largest: L,
    ties: L,
}

impl Kernel for Summarise<'_> {
    type Output = (Labels, bool);

    #[inline(always)]
    fn run<L: Lanes>(self) -> (Labels, bool) {
        let (block, rows) = (self.0, self.0.len());
        let mut facts = Vec::with_capacity(rows.div_ceil(L::LEN));
        for start in (0..rows).step_by(L::LEN) {
            let weight = lane_weights::<L>(block.weights, start, rows);
            facts.push(RowFacts { weight, sum: L::zero(), largest: L::zero(), ties: L::zero() });
        }
        let mut least = L::zero();
        for column in &block.columns {
            for (row, entries) in facts.iter_mut().zip(column.chunks(L::LEN)) {
                let entry = L::load_padded(entries);
                let tied = L::select(entry.equal(row.largest), row.ties + 1.0, row.ties);
                row.ties = L::select(row.largest.less(entry), L::one(), tied);
                row.largest = row.largest.max(entry);
                row.sum += entry;
                least = least.min(entry);
            }
        }
        let mut plainly_valid = !least.below(0.0).any();
        let mut reciprocals = Vec::with_capacity(facts.len());
        for row in &facts {
            plainly_valid &= (row.sum - 1.0).abs().below(0.019).all();
            reciprocals.push((row.sum.recip(), row.weight / row.ties));
        }

        let mut labels = Labels { weight: block.total_weight().into(), ..Labels::new(0) };
        for column in &block.columns {
            let [mut mass, mut ln_product, mut vetoes, mut votes, mut entropy] = [L::zero(); 5];
            for (index, entries) in column.chunks(L::LEN).enumerate() {
                let (row, (scale, vote)) = (facts[index], reciprocals[index]);
                let entry = L::load_padded(entries);
                let (p, is_zero) = (entry * scale, entry.is_zero());
                let weighted_ln = row.weight * L::select(is_zero, L::one(), p).ln();
                mass = row.weight.mul_add(p, mass);
                ln_product += weighted_ln;
                entropy -= p * weighted_ln;
                vetoes += L::select(is_zero & row.weight.above(0.0), L::one(), L::zero());
                votes += L::select(entry.equal(row.largest), vote, L::zero());
            }
            labels.entropy += entropy.sum();
            labels.classes.push(Class {
                mass: mass.sum().into(),
                ln_product: ln_product.sum().into(),
                vetoes: vetoes.sum() as i64,
                votes: votes.sum().into(),
            });
        }
        (labels, plainly_valid)
    }
}

impl Labels {
    pub(crate) fn new(classes: usize) -> Self {
        let zero = Total::default();
        Self { weight: zero, entropy: zero, classes: vec![Class::default(); classes] }
    }

    /// The summary, and whether every row is a list of probabilities beyond doubt.
    pub(crate) fn of(block: &Batch<'_>) -> (Self, bool) {
        run_on_rows(block.len(), Summarise(block))
    }

    /// In the summary of one row, restores the probabilities that were too small for `f64`.
    pub(crate) fn restore_underflow(&mut self, ln_probabilities: &[f64]) {
        for (class, &ln) in self.classes.iter_mut().zip(ln_probabilities) {
            if underflows(ln) {
                (class.ln_product, class.vetoes) = (self.weight.scaled(ln), 0);
            }
        }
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
    }

    /// A veto outlasts any positive factor, as `0ʷ = 0`.
    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.weight = self.weight.scaled(factor);
        self.entropy = self.entropy.scaled(factor);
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
        Self { weight: self.weight, entropy: Total::default(), classes: classes.collect() }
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

/// Whether a positive probability with this logarithm loses digits as an `f64`.
fn underflows(ln_probability: f64) -> bool {
    ln_probability.is_finite() && ln_probability < -708.0
}
