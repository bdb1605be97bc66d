//! The summary of normal rows: estimates with error bars.

use std::ops::Deref;

use mutua_core::{Error, Result};
use mutua_numerics::{Kernel, Lanes, Numbers};
use smallvec::smallvec;

use super::batch::{Batch, lane_weights, run_on_rows};
use super::function::{Peak, normal_entropy};
use super::scatter::Scatter;
use super::total::{Total, clear_residue};
use crate::synthesis::digest::Digest;

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Estimates {
    /// The power of two in which means and sds are measured, so that their squares stay in range.
    pub(crate) unit: f64,
    /// The means, weighted by `w / sd²`. Its squares are Cochran's Q.
    pub(crate) by_precision: Scatter,
    /// The means, weighted by `w`.
    pub(crate) by_weight: Scatter,
    /// `Σ w sd²`.
    pub(crate) within: Total,
    /// `Σ w H(row)`.
    entropy: Total,
}

impl Default for Estimates {
    fn default() -> Self {
        let (scatter, zero) = (Scatter::default(), Total::default());
        Self { unit: 1.0, by_precision: scatter, by_weight: scatter, within: zero, entropy: zero }
    }
}

struct Summarise<'a>(&'a Batch<'a>);

impl Kernel for Summarise<'_> {
    type Output = Estimates;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Estimates {
        let (means, sds, weights) = (self.0.columns[0], self.0.columns[1], self.0.weights);
        let unit = unit_for(sds[0]);
        let scale = unit.recip();
        let mut precisions: Numbers = smallvec![0.0; sds.len()];
        let (mut within, mut ln_sds) = (L::zero(), L::zero());
        for (block, precisions) in precisions.chunks_mut(L::LEN).enumerate() {
            let weight = lane_weights::<L>(weights, block * L::LEN, sds.len());
            let sd = L::load_padded(&sds[block * L::LEN..]);
            let variance = (sd * scale).square();
            (weight / variance).store_truncated(precisions);
            within = weight.mul_add(variance, within);
            ln_sds = weight.mul_add(sd.ln(), ln_sds);
        }
        let by_weight = Scatter::of::<L>(means, scale, weights);
        Estimates {
            unit,
            by_precision: Scatter::of::<L>(means, scale, Some(&precisions)),
            by_weight,
            within: within.sum().into(),
            entropy: by_weight.weight.scaled(normal_entropy(1, 0.0)) + ln_sds.sum(),
        }
    }
}

fn unit_for(sd: f64) -> f64 {
    if (1e-30..1e30).contains(&sd) { 1.0 } else { sd.log2().floor().clamp(-1000.0, 1000.0).exp2() }
}

impl Estimates {
    pub(crate) fn of(block: &Batch<'_>) -> Self {
        run_on_rows(block.len(), Summarise(block))
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if other.weight() == 0.0 {
            return;
        }
        if self.weight() == 0.0 {
            *self = *other;
            return;
        }
        let mut other = *other;
        if other.unit != self.unit {
            let factor = other.unit / self.unit;
            other.by_weight.stretch(factor);
            other.by_precision.mean = other.by_precision.mean.scaled(factor);
            other.by_precision.weight = other.by_precision.weight.scaled(factor.powi(-2));
            other.within = other.within.scaled(factor * factor);
        }
        self.by_precision.merge(&other.by_precision);
        self.by_weight.merge(&other.by_weight);
        self.within += other.within;
        self.entropy += other.entropy;
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.by_precision.reweigh(factor);
        self.by_weight.reweigh(factor);
        self.within = self.within.scaled(factor);
        self.entropy = self.entropy.scaled(factor);
    }

    pub(crate) fn clear_residues(&mut self, before: &Self) {
        clear_residue(&mut self.by_precision.squares, before.by_precision.squares);
        clear_residue(&mut self.by_weight.squares, before.by_weight.squares);
    }

    pub(crate) fn sizes(&self) -> Vec<f64> {
        let within = self.within.value();
        let squares = [self.q() + self.weight(), self.by_weight.squares.value() + within];
        [[self.by_precision.weight.value(), within], squares].concat()
    }

    pub(crate) fn is_valid(&self) -> bool {
        // A power of two has no fraction.
        self.unit >= f64::MIN_POSITIVE
            && self.unit.is_finite()
            && self.unit.to_bits() << 12 == 0
            && self.by_precision.is_valid()
            && self.by_weight.is_valid()
            && self.within.is_size()
            && self.entropy.is_finite()
    }

    pub(crate) fn weight(&self) -> f64 {
        self.by_weight.weight.value()
    }

    pub(crate) fn q(&self) -> f64 {
        self.by_precision.squares.value()
    }

    /// The same rows, each shrunk to its mean.
    pub(crate) fn coarse_grained(&self) -> Self {
        Self { within: Total::default(), entropy: Total::default(), ..*self }
    }

    pub(crate) fn consensus(&self) -> Peak {
        let (mode, entropy) =
            self.member(&self.by_precision, self.weight() / self.by_precision.weight.value());
        Peak::new(mode, self.weight(), &[entropy, -self.entropy.value(), -0.5 * self.q()])
    }

    pub(crate) fn population(&self) -> Result<Peak> {
        let variance = (self.by_weight.squares + self.within).value() / self.weight();
        if variance == 0.0 {
            return Err(Error::Undefined(
                "the means are all equal, so as points they have no spread".into(),
            ));
        }
        let (mode, entropy) = self.member(&self.by_weight, variance);
        Ok(Peak::new(mode, self.weight(), &[self.entropy.value(), -entropy]))
    }

    /// The parameters of a normal distribution, and its entropy times the weight.
    fn member(&self, means: &Scatter, variance: f64) -> (Numbers, f64) {
        let sd = variance.sqrt() * self.unit;
        let entropy = self.weight() * normal_entropy(1, 2.0 * sd.ln());
        (smallvec![means.mean.value() * self.unit, sd], entropy)
    }
}

/// The sums, with the digest from which the random-effects posterior follows.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Digested {
    #[cfg_attr(feature = "serde", serde(flatten))]
    sums: Estimates,
    /// Missing if any of the rows came from a summary that was saved in version 1.
    pub(crate) digest: Option<Digest>,
}

impl Default for Digested {
    fn default() -> Self {
        Self { sums: Estimates::default(), digest: Some(Digest::default()) }
    }
}

impl Deref for Digested {
    type Target = Estimates;

    fn deref(&self) -> &Estimates {
        &self.sums
    }
}

impl Digested {
    pub(crate) fn of(block: &Batch<'_>) -> Self {
        let (sums, [means, sds]) = (Estimates::of(block), [block.columns[0], block.columns[1]]);
        let digest =
            || Digest::of(means, sds, block.weights, sums.by_precision.mean.value(), sums.unit);
        Self { sums, digest: Some(if sums.is_valid() { digest() } else { Digest::default() }) }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if self.weight() == 0.0 {
            self.clone_from(other);
        } else if other.weight() != 0.0 {
            self.sums.merge(other);
            let (unit, consensus) = (self.unit, self.by_precision.mean.value());
            match (&mut self.digest, &other.digest) {
                (Some(own), Some(theirs)) => own.merge(theirs, other.unit / unit, unit, consensus),
                (own, _) => *own = None,
            }
        }
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        self.sums.reweigh(factor);
        self.digest.iter_mut().for_each(|digest| digest.reweigh(factor));
    }

    pub(crate) fn clear_residues(&mut self, before: &Self) {
        self.sums.clear_residues(before);
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.sums.is_valid()
            && self.digest.as_ref().is_none_or(|digest| digest.is_valid(self.weight()))
    }

    pub(crate) fn coarse_grained(&self) -> Self {
        Self { sums: self.sums.coarse_grained(), digest: None }
    }
}
