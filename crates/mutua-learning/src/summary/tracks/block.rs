//! Summarising a block of tracks, with a row in each SIMD lane.

use std::f64::consts::TAU;

use mutua_core::wrap_angle;
use mutua_numerics::{Kernel, Lanes, add_multiple, dot};

use super::{Angle, Packing, Tracks, values};
use crate::summary::NEGLIGIBLE_WEIGHT;
use crate::summary::batch::{Batch, lane_weights};
use crate::summary::function::normal_entropy;
use crate::summary::scatter::{MAX_CANCELLED, MAX_RECENTRINGS};
use crate::summary::total::Total;

impl Tracks {
    /// The summary of `block` alone, whose rows are laid out like those of `self`.
    pub(crate) fn of(&self, block: &Batch<'_>) -> Self {
        let (angles, columns): (Vec<_>, Vec<_>) =
            self.angles().map(|coordinate| unwrapped(block, coordinate)).unzip();
        let mut block = block.clone();
        for (coordinate, column) in self.angles().zip(&columns) {
            block.columns[coordinate] = column;
        }
        let (packing, weight) = (self.packing(), block.total_weight());
        let d = packing.dimension;
        let mut mean: Vec<f64> = block.columns[..d].iter().map(|column| column[0]).collect();
        let mut fused = mean.clone();
        let mut recentrings = 0..MAX_RECENTRINGS;
        loop {
            let sums = AboutCentres { packing, block: &block, fused: &fused, mean: &mean };
            let ([information, pull, first, second, within], q, ln_determinants) =
                packing.run(block.len(), sums);
            let (step, offset) = if weight >= NEGLIGIBLE_WEIGHT {
                let step = packing.product(&packing.inverse(information.clone()).0, &pull);
                (step, first.iter().map(|first| first / weight).collect())
            } else {
                (vec![0.0; d], vec![0.0; d])
            };
            let explained = dot(&step, &pull);
            let cancels = explained > MAX_CANCELLED * q
                || (0..d)
                    .any(|i| first[i] * offset[i] > MAX_CANCELLED * second[packing.diagonal(i)]);
            let (new_fused, new_mean) = (moved(&fused, &step), moved(&mean, &offset));
            let settled = values(&new_fused) == fused && values(&new_mean) == mean;
            if cancels && !settled && recentrings.next().is_some() {
                (fused, mean) = (values(&new_fused), values(&new_mean));
                continue;
            }
            let between = packing.entries().zip(second).map(|((i, j), second)| {
                let entry = second - first[i] * offset[j];
                Total::from(if i == j && entry < 0.0 { 0.0 } else { entry })
            });
            return Self {
                weight: weight.into(),
                fused: new_fused,
                information: information.into_iter().map(Total::from).collect(),
                q: if q < explained { 0.0 } else { q - explained }.into(),
                mean: new_mean,
                between: between.collect(),
                within: within.into_iter().map(Total::from).collect(),
                entropy: (0.5 * ln_determinants + weight * normal_entropy(d, 0.0)).into(),
                angles,
                is_diagonal: self.is_diagonal,
            };
        }
    }
}

/// Weighted sums over a block, taken about trial centres.
struct AboutCentres<'a> {
    packing: Packing,
    block: &'a Batch<'a>,
    fused: &'a [f64],
    mean: &'a [f64],
}

impl Kernel for AboutCentres<'_> {
    /// The sums of `Σ⁻¹`, `Σ⁻¹ (μ − fused)`, `μ − mean`, its outer square and `Σ`; then Q about
    /// `fused`, and the sum of `ln |Σ|`.
    type Output = ([Vec<f64>; 5], f64, f64);

    #[inline(always)]
    fn run<L: Lanes>(self) -> Self::Output {
        let Self { packing, block, fused, mean } = self;
        let (d, entries) = (packing.dimension, packing.len());
        let mut sums = [entries, d, d, entries, entries].map(|count| vec![L::zero(); count]);
        let [mut matrix, mut pivots, mut gap, mut pulled] =
            [entries, 2 * d, d, d].map(|count| vec![L::zero(); count]);
        let (mut q, mut ln_determinants) = (L::zero(), L::zero());
        let [information, pull, first, second, within] = &mut sums;
        for start in (0..block.len()).step_by(L::LEN) {
            let weight = lane_weights::<L>(block.weights, start, block.len());
            for (entry, column) in matrix.iter_mut().zip(&block.columns[d..]) {
                *entry = packing.covariance(L::load_padded(&column[start..]));
            }
            add_multiple(within, weight, &matrix);
            packing.invert(&mut matrix, &mut pivots);
            add_multiple(information, weight, &matrix);
            for i in 0..d {
                ln_determinants += weight * pivots[i].ln();
                (gap[i], pulled[i]) =
                    (L::load_padded(&block.columns[i][start..]) - fused[i], L::zero());
            }
            packing.add_product(&matrix, &gap, &mut pulled);
            add_multiple(pull, weight, &pulled);
            q += weight * dot(&gap, &pulled);
            for i in (0..d).rev() {
                gap[i] = L::load_padded(&block.columns[i][start..]) - mean[i];
                first[i] += weight * gap[i];
                let row = &mut second[packing.diagonal(i)..packing.diagonal(i + 1)];
                add_multiple(row, weight * gap[i], &gap[i..]);
            }
        }
        let totals = sums.map(|lanes| lanes.iter().map(|lanes| lanes.sum()).collect());
        (totals, q.sum(), ln_determinants.sum())
    }
}

/// One column of angles, each moved by whole turns to within half a turn of their mean direction.
fn unwrapped(block: &Batch<'_>, coordinate: usize) -> (Angle, Vec<f64>) {
    let (mut column, mut sines, mut cosines) = (block.columns[coordinate].to_vec(), 0.0, 0.0);
    for (index, angle) in column.iter().enumerate() {
        sines += block.weight(index) * angle.sin();
        cosines += block.weight(index) * angle.cos();
    }
    let direction = sines.atan2(cosines);
    let mut range = Angle { coordinate, low: direction, high: direction };
    for (index, angle) in column.iter_mut().enumerate() {
        *angle = wrap_angle(*angle);
        *angle += TAU * ((direction - *angle) / TAU).round();
        if block.weight(index) > 0.0 {
            (range.low, range.high) = (range.low.min(*angle), range.high.max(*angle));
        }
    }
    (range, column)
}

fn moved(origin: &[f64], offset: &[f64]) -> Vec<Total> {
    origin.iter().zip(offset).map(|(&origin, &offset)| Total::from(origin) + offset).collect()
}
