//! The summary of multivariate normal rows: tracks with full or diagonal covariances. It is
//! the information filter for the consensus, and Welford's update for the population.

mod block;
mod packed;

use std::f64::consts::{PI, TAU};

use mutua_core::{Error, Result, wrap_angle};
use mutua_numerics::Numbers;

pub(crate) use self::packed::Packing;
use super::NEGLIGIBLE_WEIGHT;
use super::function::{Peak, normal_entropy, rounding};
use super::total::{Total, clear_residue};

/// Its matrices are [packed](Packing).
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tracks {
    weight: Total,
    /// The mean of the means, weighted by `w Σ⁻¹`.
    fused: Vec<Total>,
    /// `Σ w Σ⁻¹`.
    information: Vec<Total>,
    /// `Σ w (μ − fused)ᵀ Σ⁻¹ (μ − fused)`.
    q: Total,
    /// The mean of the means, weighted by `w`.
    mean: Vec<Total>,
    /// `Σ w (μ − mean)(μ − mean)ᵀ`.
    between: Vec<Total>,
    /// `Σ w Σ`.
    within: Vec<Total>,
    /// `Σ w H(row)`.
    entropy: Total,
    angles: Vec<Angle>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    is_diagonal: bool,
}

/// A coordinate that wraps, and the range of its values once they are unwrapped.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Angle {
    coordinate: usize,
    low: f64,
    high: f64,
}

impl Tracks {
    pub(crate) fn new(packing: Packing, angles: impl Iterator<Item = usize>) -> Self {
        let zero = Total::default();
        let (vector, matrix) = (vec![zero; packing.dimension], vec![zero; packing.len()]);
        Self {
            weight: zero,
            fused: vector.clone(),
            information: matrix.clone(),
            q: zero,
            mean: vector,
            between: matrix.clone(),
            within: matrix,
            entropy: zero,
            angles: angles.map(|coordinate| Angle { coordinate, low: 0.0, high: 0.0 }).collect(),
            is_diagonal: packing.is_diagonal,
        }
    }

    pub(crate) fn packing(&self) -> Packing {
        Packing { dimension: self.mean.len(), is_diagonal: self.is_diagonal }
    }

    /// The coordinates that wrap.
    pub(crate) fn angles(&self) -> impl Iterator<Item = usize> {
        self.angles.iter().map(|angle| angle.coordinate)
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        let (own, added) = (self.weight.value(), other.weight.value());
        if added.abs() < NEGLIGIBLE_WEIGHT {
            return;
        }
        if own < NEGLIGIBLE_WEIGHT {
            return self.clone_from(other);
        }
        let (mut other_fused, mut other_mean) = (other.fused.clone(), other.mean.clone());
        for (angle, theirs) in self.angles.iter_mut().zip(&other.angles) {
            let at = angle.coordinate;
            let turns = TAU * ((self.mean[at] - other.mean[at]).value() / TAU).round();
            other_fused[at] += turns;
            other_mean[at] += turns;
            angle.low = angle.low.min(theirs.low + turns);
            angle.high = angle.high.max(theirs.high + turns);
        }

        let (packing, gap) = (self.packing(), differences(&other_fused, &self.fused));
        let (own_information, added_information) = (self.information(), other.information());
        add(&mut self.information, &other.information);
        let covariance = self.covariance();
        let from_own = packing.product(&covariance, &packing.product(&added_information, &gap));
        let to_other = packing.product(&covariance, &packing.product(&own_information, &gap));
        self.q += other.q
            + packing.quadratic(&own_information, &from_own)
            + packing.quadratic(&added_information, &to_other);

        self.weight += other.weight;
        let (total, gap) = (self.weight.value(), differences(&other_mean, &self.mean));
        for (i, &along) in gap.iter().enumerate() {
            self.fused[i] = self.fused[i].between(from_own[i], to_other[i], other_fused[i]);
            let (forward, back) = (along * (added / total), along * (own / total));
            self.mean[i] = self.mean[i].between(forward, back, other_mean[i]);
        }
        for (at, (i, j)) in packing.entries().enumerate() {
            self.between[at] += other.between[at] + own * (gap[i] * (added / total)) * gap[j];
        }
        add(&mut self.within, &other.within);
        self.entropy += other.entropy;
    }

    pub(crate) fn reweigh(&mut self, factor: f64) {
        let matrices = self.information.iter_mut().chain(&mut self.between).chain(&mut self.within);
        for total in matrices.chain([&mut self.weight, &mut self.q, &mut self.entropy]) {
            *total = total.scaled(factor);
        }
    }

    pub(crate) fn clear_residues(&mut self, before: &Self) {
        clear_residue(&mut self.q, before.q);
        for index in self.diagonal() {
            clear_residue(&mut self.between[index], before.between[index]);
        }
    }

    pub(crate) fn sizes(&self) -> Vec<f64> {
        let mut sizes = vec![self.q() + self.weight.value()];
        for matrix in [self.information(), values(&self.within), self.spread()] {
            sizes.extend(self.packing().inverse(matrix).1);
        }
        sizes
    }

    pub(crate) fn is_valid(&self, packing: Packing) -> bool {
        self.has_consensus(packing) && self.is_sum(&self.between) && self.is_sum(&self.within)
    }

    /// Whether the sums of the consensus are valid. Those of the population may have overflowed, as
    /// they do when a vast variance marks an axis that a sensor does not see.
    pub(crate) fn has_consensus(&self, packing: Packing) -> bool {
        let d = packing.dimension;
        self.packing() == packing
            && self.fused.len() == d
            && self.fused.iter().chain(&self.mean).all(|total| total.is_finite())
            && self.is_sum(&self.information)
            && self.weight.is_size()
            && self.q.is_size()
            && self.entropy.is_finite()
            && (self.weight() < NEGLIGIBLE_WEIGHT || !self.covariance()[packing.len() - 1].is_nan())
            && self.angles.iter().all(|angle| angle.coordinate < d && angle.low <= angle.high)
    }

    fn is_sum(&self, matrix: &[Total]) -> bool {
        matrix.len() == self.packing().len()
            && matrix.iter().all(|total| total.is_finite())
            && self.diagonal().all(|index| matrix[index].is_size())
    }

    pub(crate) fn weight(&self) -> f64 {
        self.weight.value()
    }

    pub(crate) fn q(&self) -> f64 {
        self.q.value()
    }

    pub(crate) fn information(&self) -> Vec<f64> {
        values(&self.information)
    }

    /// That of the fused mean, if the rows' errors are independent.
    pub(crate) fn covariance(&self) -> Vec<f64> {
        self.packing().inverse(self.information()).0
    }

    /// The parameters of the fused mean's posterior.
    pub(crate) fn fusion(&self) -> Result<Numbers> {
        self.member(&self.fused, &self.covariance())
    }

    /// One `coordinate` of a row's `mean` less the fused mean, by the shorter way round an angle.
    pub(crate) fn gap(&self, coordinate: usize, mean: f64) -> f64 {
        let gap = -self.fused[coordinate].offset_from(mean);
        if self.angles().any(|at| at == coordinate) { wrap_angle(gap) } else { gap }
    }

    /// For each coordinate, the mean variance within the rows, the variance between their means, and
    /// that of the covariance intersection. One that has overflowed is infinite.
    pub(crate) fn variances(&self) -> impl Iterator<Item = [f64; 3]> {
        let (weight, covariance) = (self.weight(), self.covariance());
        self.diagonal().map(move |at| {
            [
                self.within[at].value() / weight,
                self.between[at].value() / weight,
                covariance[at] * weight,
            ]
            .map(|variance| if variance.is_nan() { f64::INFINITY } else { variance })
        })
    }

    /// The same rows, each shrunk to its mean.
    pub(crate) fn coarse_grained(&self) -> Self {
        let zero = Total::default();
        Self { within: vec![zero; self.within.len()], entropy: zero, ..self.clone() }
    }

    pub(crate) fn consensus(&self) -> Result<Peak> {
        let covariance = self.packing().inverse(self.per_weight(self.information())).0;
        self.peak(&self.fused, covariance, |entropy| {
            [entropy, -self.entropy.value(), -0.5 * self.q()]
        })
    }

    pub(crate) fn population(&self) -> Result<Peak> {
        let covariance = self.per_weight(self.spread());
        self.peak(&self.mean, covariance, |entropy| [self.entropy.value(), -entropy, 0.0])
    }

    /// The peak at a normal distribution. `terms` gives its height from its entropy times the weight.
    fn peak(
        &self,
        mean: &[Total],
        covariance: Vec<f64>,
        terms: impl Fn(f64) -> [f64; 3],
    ) -> Result<Peak> {
        /// Beyond this ratio of a variance to its conditional variance, the latter is mostly rounding.
        const SINGULAR: f64 = 1e14;
        let (d, mode) = (mean.len(), self.member(mean, &covariance)?);
        let pivots = self.packing().inverse(covariance.clone()).1;
        let conditioning: f64 =
            self.diagonal().zip(&pivots).map(|(at, pivot)| covariance[at] / pivot).sum();
        if conditioning.is_nan() || conditioning > SINGULAR {
            return Err(Error::Undefined(format!(
                "the spread fills fewer than {d} dimensions, to within rounding"
            )));
        }
        let entropy =
            self.weight() * normal_entropy(d, pivots.iter().map(|pivot| pivot.ln()).sum());
        let peak = Peak::new(mode, self.weight(), &terms(entropy));
        Ok(Peak { error: peak.error + rounding(&[self.weight() * conditioning]), ..peak })
    }

    /// The parameters of the member with this mean and covariance.
    fn member(&self, mean: &[Total], covariance: &[f64]) -> Result<Numbers> {
        self.check_angles()?;
        if let Some(at) = self.diagonal().position(|at| !covariance[at].is_finite()) {
            return Err(Error::Undefined(format!(
                "the variance of coordinate {} is beyond what a 64-bit number holds",
                at + 1
            )));
        }
        let parameter = |&entry: &f64| if self.is_diagonal { entry.sqrt() } else { entry };
        let mut member: Numbers =
            values(mean).into_iter().chain(covariance.iter().map(parameter)).collect();
        self.angles().for_each(|at| member[at] = wrap_angle(member[at]));
        Ok(member)
    }

    /// Angles within half a turn unwrap in one way only. Others do if they cluster about their mean.
    fn check_angles(&self) -> Result<()> {
        for &Angle { coordinate, low, high } in &self.angles {
            let mean = self.mean[coordinate].value();
            let variance =
                self.between[self.packing().diagonal(coordinate)].value() / self.weight();
            let clustered = variance <= 1.0 && mean - low < PI && high - mean < PI;
            if high - low >= PI - 1e-12 && !clustered {
                return Err(Error::Undefined(format!(
                    "the angles in coordinate {} spread round the circle, so they have no one mean",
                    coordinate + 1
                )));
            }
        }
        Ok(())
    }

    fn spread(&self) -> Vec<f64> {
        self.within.iter().zip(&self.between).map(|(&a, &b)| (a + b).value()).collect()
    }

    fn per_weight(&self, sum: Vec<f64>) -> Vec<f64> {
        sum.into_iter().map(|entry| entry / self.weight()).collect()
    }

    /// Where the diagonal entries of a matrix are.
    fn diagonal(&self) -> impl Iterator<Item = usize> + use<> {
        let packing = self.packing();
        (0..packing.dimension).map(move |i| packing.diagonal(i))
    }
}

fn values(totals: &[Total]) -> Vec<f64> {
    totals.iter().map(|total| total.value()).collect()
}

fn differences(to: &[Total], from: &[Total]) -> Vec<f64> {
    to.iter().zip(from).map(|(&to, &from)| (to - from).value()).collect()
}

fn add(totals: &mut [Total], others: &[Total]) {
    totals.iter_mut().zip(others).for_each(|(total, &other)| *total += other);
}
