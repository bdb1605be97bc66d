//! The summary of multivariate normal rows: tracks with covariances.

mod block;

use std::f64::consts::{PI, TAU};

use mutua_core::{Error, Result, wrap_angle};
use mutua_numerics::{Matrix, Numbers, dot};

use super::NEGLIGIBLE_WEIGHT;
use super::function::{Peak, normal_entropy, rounding};
use super::total::{Total, clear_residue};

/// Above this dimension, matrices of lanes would no longer fit the cache.
pub(crate) const MOST_ON_LANES: usize = 128;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tracks {
    weight: Total,
    /// The mean of the means, weighted by `w Σ⁻¹`.
    fused: Vec<Total>,
    /// The upper triangle of `Σ w Σ⁻¹`.
    information: Vec<Total>,
    /// `Σ w (μ − fused)ᵀ Σ⁻¹ (μ − fused)`.
    q: Total,
    /// The mean of the means, weighted by `w`.
    mean: Vec<Total>,
    /// The upper triangle of `Σ w (μ − mean)(μ − mean)ᵀ`.
    between: Vec<Total>,
    /// The upper triangle of `Σ w Σ`.
    within: Vec<Total>,
    /// `Σ w H(row)`.
    entropy: Total,
    angles: Vec<Angle>,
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
    pub(crate) fn new(dimension: usize, angles: &[usize]) -> Self {
        let zero = Total::default();
        let (vector, triangle) = (vec![zero; dimension], vec![zero; triangle_size(dimension)]);
        Self {
            weight: zero,
            fused: vector.clone(),
            information: triangle.clone(),
            q: zero,
            mean: vector,
            between: triangle.clone(),
            within: triangle,
            entropy: zero,
            angles: angles
                .iter()
                .map(|&at| Angle { coordinate: at, low: 0.0, high: 0.0 })
                .collect(),
        }
    }

    pub(crate) fn dimension(&self) -> usize {
        self.mean.len()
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

        let (own_information, added_information) = (self.information(), other.information());
        add(&mut self.information, &other.information);
        let covariance = self.information().positive_definite_inverse();
        let gap = differences(&other_fused, &self.fused);
        let from_own = applied(&covariance, &applied(&added_information, &gap));
        let to_other = applied(&covariance, &applied(&own_information, &gap));
        self.q += other.q
            + dot(&from_own, &applied(&own_information, &from_own))
            + dot(&to_other, &applied(&added_information, &to_other));

        self.weight += other.weight;
        let (total, gap) = (self.weight.value(), differences(&other_mean, &self.mean));
        let mut between = self.between.iter_mut().zip(&other.between);
        for (i, &along) in gap.iter().enumerate() {
            self.fused[i] = self.fused[i].between(from_own[i], to_other[i], other_fused[i]);
            let (forward, back) = (along * (added / total), along * (own / total));
            self.mean[i] = self.mean[i].between(forward, back, other_mean[i]);
            for (&across, (sum, &theirs)) in gap[i..].iter().zip(&mut between) {
                *sum += theirs + own * forward * across;
            }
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
        for index in diagonal_indices(self.dimension()) {
            clear_residue(&mut self.between[index], before.between[index]);
        }
    }

    pub(crate) fn sizes(&self) -> Vec<f64> {
        let mut sizes = vec![self.q() + self.weight.value()];
        for matrix in [self.information(), self.matrix(&self.within), self.spread()] {
            let factor = matrix.cholesky();
            sizes.extend((0..self.dimension()).map(|i| factor[(i, i)].powi(2)));
        }
        sizes
    }

    pub(crate) fn is_valid(&self, dimension: usize) -> bool {
        let holds = |totals: &[Total], count| {
            totals.len() == count && totals.iter().all(|total| total.is_finite())
        };
        [&self.fused, &self.mean].iter().all(|vector| holds(vector, dimension))
            && [&self.information, &self.between, &self.within].iter().all(|matrix| {
                holds(matrix, triangle_size(dimension))
                    && diagonal_indices(dimension).all(|index| matrix[index].is_size())
            })
            && self.weight.is_size()
            && self.q.is_size()
            && self.entropy.is_finite()
            && (self.weight() < NEGLIGIBLE_WEIGHT
                || self.information().cholesky().ln_diagonal_product().is_finite())
            && self
                .angles
                .iter()
                .all(|angle| angle.coordinate < dimension && angle.low <= angle.high)
    }

    pub(crate) fn weight(&self) -> f64 {
        self.weight.value()
    }

    pub(crate) fn q(&self) -> f64 {
        self.q.value()
    }

    pub(crate) fn information(&self) -> Matrix {
        self.matrix(&self.information)
    }

    /// One `coordinate` of a row's `mean` less the fused mean, by the shorter way round an angle.
    pub(crate) fn gap(&self, coordinate: usize, mean: f64) -> f64 {
        let gap = -self.fused[coordinate].offset_from(mean);
        if self.angles().any(|at| at == coordinate) { wrap_angle(gap) } else { gap }
    }

    /// The mean variance within the rows and the variance between their means, for each coordinate.
    pub(crate) fn variances(&self) -> impl Iterator<Item = [f64; 2]> {
        diagonal_indices(self.dimension()).map(|index| {
            [self.within[index], self.between[index]].map(|sum| sum.value() / self.weight())
        })
    }

    /// The same rows, each shrunk to its mean.
    pub(crate) fn coarse_grained(&self) -> Self {
        let zero = Total::default();
        Self { within: vec![zero; self.within.len()], entropy: zero, ..self.clone() }
    }

    pub(crate) fn consensus(&self) -> Result<Peak> {
        let covariance = self.per_weight(&self.information()).positive_definite_inverse();
        self.peak(&self.fused, &covariance, |entropy| {
            [entropy, -self.entropy.value(), -0.5 * self.q()]
        })
    }

    pub(crate) fn population(&self) -> Result<Peak> {
        let covariance = self.per_weight(&self.spread());
        self.peak(&self.mean, &covariance, |entropy| [self.entropy.value(), -entropy, 0.0])
    }

    /// The peak at a normal distribution. `terms` gives its height from its entropy times the weight.
    fn peak(
        &self,
        mean: &[Total],
        covariance: &Matrix,
        terms: impl Fn(f64) -> [f64; 3],
    ) -> Result<Peak> {
        /// Beyond this ratio of a variance to what the other coordinates leave of it, what they
        /// leave is mostly rounding.
        const SINGULAR: f64 = 1e14;
        self.check_angles()?;
        let (d, factor) = (self.dimension(), covariance.cholesky());
        let conditioning: f64 = (0..d).map(|i| covariance[(i, i)] / factor[(i, i)].powi(2)).sum();
        if conditioning.is_nan() || conditioning > SINGULAR {
            return Err(Error::Undefined(format!(
                "the spread fills fewer than {d} dimensions, to within rounding"
            )));
        }
        let mut mode: Numbers =
            values(mean).into_iter().chain(covariance.upper_triangle()).collect();
        self.angles().for_each(|at| mode[at] = wrap_angle(mode[at]));
        let entropy = self.weight() * normal_entropy(d, 2.0 * factor.ln_diagonal_product());
        let peak = Peak::new(mode, self.weight(), &terms(entropy));
        Ok(Peak { error: peak.error + rounding(&[self.weight() * conditioning]), ..peak })
    }

    /// Angles within half a turn unwrap in one way only. Others do if they cluster about their mean.
    fn check_angles(&self) -> Result<()> {
        for &Angle { coordinate, low, high } in &self.angles {
            let mean = self.mean[coordinate].value();
            let variance = self.matrix(&self.between)[(coordinate, coordinate)] / self.weight();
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

    fn spread(&self) -> Matrix {
        let mut spread = self.within.clone();
        add(&mut spread, &self.between);
        self.matrix(&spread)
    }

    fn per_weight(&self, sum: &Matrix) -> Matrix {
        Matrix::from_fn(sum.rows(), sum.rows(), |i, j| sum[(i, j)] / self.weight())
    }

    fn matrix(&self, triangle: &[Total]) -> Matrix {
        Matrix::from_upper_triangle(self.dimension(), &values(triangle))
    }
}

fn triangle_size(dimension: usize) -> usize {
    dimension * (dimension + 1) / 2
}

fn diagonal_indices(dimension: usize) -> impl Iterator<Item = usize> {
    (0..dimension).map(move |i| triangle_size(dimension) - triangle_size(dimension - i))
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

pub(crate) fn applied(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    (0..matrix.rows()).map(|i| dot(matrix.row(i), vector)).collect()
}
