//! Summarising a block of tracks, several rows at a time.

use std::f64::consts::TAU;

use mutua_core::wrap_angle;
use mutua_numerics::{Kernel, Lanes, Matrix, dot};

use super::{Angle, MOST_ON_LANES, Tracks, applied, values};
use crate::summary::NEGLIGIBLE_WEIGHT;
use crate::summary::batch::{Batch, lane_weights, run_on_rows};
use crate::summary::function::normal_entropy;
use crate::summary::scatter::{MOST_CANCELLED, MOST_RECENTRINGS};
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
        let (d, weight) = (self.dimension(), block.total_weight());
        let mut mean = block.row(0)[..d].to_vec();
        let mut fused = mean.clone();
        let mut recentrings = 0..MOST_RECENTRINGS;
        loop {
            let sums = AboutCentres { block: &block, fused: &fused, mean: &mean };
            let raw =
                if d <= MOST_ON_LANES { run_on_rows(block.len(), sums) } else { sums.run::<f64>() };
            let (step, offset) = if weight >= NEGLIGIBLE_WEIGHT {
                let step = applied(&raw.information.positive_definite_inverse(), &raw.pull);
                (step, raw.first.iter().map(|first| first / weight).collect())
            } else {
                (vec![0.0; d], vec![0.0; d])
            };
            let explained = dot(&step, &raw.pull);
            let cancels = explained > MOST_CANCELLED * raw.q
                || (0..d).any(|i| raw.first[i] * offset[i] > MOST_CANCELLED * raw.second[(i, i)]);
            let (new_fused, new_mean) = (moved(&fused, &step), moved(&mean, &offset));
            let settled = values(&new_fused) == fused && values(&new_mean) == mean;
            if cancels && !settled && recentrings.next().is_some() {
                (fused, mean) = (values(&new_fused), values(&new_mean));
                continue;
            }
            let between = Matrix::from_fn(d, d, |i, j| {
                let entry = raw.second[(i, j)] - raw.first[i] * offset[j];
                if i == j && entry < 0.0 { 0.0 } else { entry }
            });
            return Self {
                weight: weight.into(),
                fused: new_fused,
                information: raw.information.upper_triangle().map(Total::from).collect(),
                q: if raw.q < explained { 0.0 } else { raw.q - explained }.into(),
                mean: new_mean,
                between: between.upper_triangle().map(Total::from).collect(),
                within: raw.within.into_iter().map(Total::from).collect(),
                entropy: (0.5 * raw.ln_determinants + weight * normal_entropy(d, 0.0)).into(),
                angles,
            };
        }
    }
}

/// Sums over a block, taken about trial centres.
struct AboutCentres<'a> {
    block: &'a Batch<'a>,
    fused: &'a [f64],
    mean: &'a [f64],
}

struct RawSums {
    information: Matrix,
    pull: Vec<f64>,
    q: f64,
    first: Vec<f64>,
    second: Matrix,
    within: Vec<f64>,
    ln_determinants: f64,
}

impl Kernel for AboutCentres<'_> {
    type Output = RawSums;

    #[inline(always)]
    fn run<L: Lanes>(self) -> RawSums {
        let (d, rows) = (self.mean.len(), self.block.len());
        let zeros = |count| vec![L::zero(); count];
        let (mut information, mut second) = (Matrix::<L>::zeros(d, d), Matrix::<L>::zeros(d, d));
        let (mut row, mut pull, mut first) = (zeros(self.block.columns.len()), zeros(d), zeros(d));
        let (mut within, mut q, mut ln_sds) = (zeros(row.len() - d), L::zero(), L::zero());
        for start in (0..rows).step_by(L::LEN) {
            let weight = lane_weights::<L>(self.block.weights, start, rows);
            for (entry, column) in row.iter_mut().zip(&self.block.columns) {
                *entry = L::load_padded(&column[start..]);
            }
            let factor = Matrix::from_upper_triangle(d, &row[d..]).cholesky();
            ln_sds = weight.mul_add(factor.ln_diagonal_product(), ln_sds);
            let whitening = factor.solve_lower(Matrix::identity(d));
            for k in 0..d {
                let (mut white, gap) = (L::zero(), weight * (row[k] - self.mean[k]));
                for i in 0..k + 1 {
                    white = whitening[(k, i)].mul_add(row[i] - self.fused[i], white);
                    second[(i, k)] = gap.mul_add(row[i] - self.mean[i], second[(i, k)]);
                }
                first[k] += gap;
                q = (weight * white).mul_add(white, q);
                for i in 0..k + 1 {
                    let weighted = weight * whitening[(k, i)];
                    pull[i] = weighted.mul_add(white, pull[i]);
                    for j in i..k + 1 {
                        information[(i, j)] =
                            weighted.mul_add(whitening[(k, j)], information[(i, j)]);
                    }
                }
            }
            for (sum, &entry) in within.iter_mut().zip(&row[d..]) {
                *sum = weight.mul_add(entry, *sum);
            }
        }
        let sums = |lanes: &[L]| lanes.iter().map(|lanes| lanes.sum()).collect();
        let symmetric =
            |upper: &Matrix<L>| Matrix::from_fn(d, d, |i, j| upper[(i.min(j), i.max(j))].sum());
        RawSums {
            information: symmetric(&information),
            pull: sums(&pull),
            q: q.sum(),
            first: sums(&first),
            second: symmetric(&second),
            within: sums(&within),
            ln_determinants: 2.0 * ln_sds.sum(),
        }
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
