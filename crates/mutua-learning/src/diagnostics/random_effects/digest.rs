//! A few rows that have nearly the restricted likelihood of very many.

use std::collections::BTreeMap;

use mutua_core::parallel;

use super::Frame;
use crate::summary::batch::Batch;

/// Sds that differ only in this many low bits agree to 1.6%.
const DROPPED_BITS: u32 = 46;

/// The rows whose sds nearly agree become two, with their weight, mean and scatter.
pub(super) struct Digest {
    /// The means and the sds, in the frame.
    columns: [Vec<f64>; 2],
    weights: Vec<f64>,
    /// The least and the largest sd of the rows themselves.
    pub(super) extremes: [f64; 2],
}

impl Digest {
    pub(super) fn new(runs: &[Batch<'_>], frame: Frame) -> Self {
        let bin_of = |sd: f64| sd.to_bits() >> DROPPED_BITS;
        let of_run = |index: usize| {
            let (run, range) = (&runs[index], extremes(&runs[index..=index]));
            let [first, last] = range.map(bin_of);
            let mut bins = vec![[0.0; 4]; (last - first) as usize + 1];
            for (row, (&mean, &sd)) in run.columns[0].iter().zip(run.columns[1]).enumerate() {
                let (weight, y) = (run.weight(row), mean * frame.scale - frame.origin);
                let bin = &mut bins[(bin_of(sd) - first) as usize];
                for (sum, term) in bin.iter_mut().zip([1.0, y, y * y, sd * frame.scale]) {
                    *sum += weight * term;
                }
            }
            ((first..).zip(bins).filter(|(_, bin)| bin[0] > 0.0).collect::<Vec<_>>(), range)
        };
        let (mut bins, mut range) = (BTreeMap::new(), [f64::INFINITY, 0.0]);
        for (filled, [least, most]) in parallel::map_indices(runs.len(), of_run) {
            range = [least.min(range[0]), most.max(range[1])];
            for (key, bin) in filled {
                let sums: &mut [f64; 4] = bins.entry(key).or_default();
                sums.iter_mut().zip(bin).for_each(|(sum, term)| *sum += term);
            }
        }
        let [mut means, mut sds, mut weights] = [Vec::new(), Vec::new(), Vec::new()];
        for [weight, first, second, sd] in bins.into_values() {
            let mean = first / weight;
            let scatter = (second / weight - mean * mean).max(0.0).sqrt();
            means.extend([mean - scatter, mean + scatter]);
            sds.extend([sd / weight; 2]);
            weights.extend([0.5 * weight; 2]);
        }
        Self { columns: [means, sds], weights, extremes: range }
    }

    pub(super) fn batch(&self) -> Batch<'_> {
        Batch::trusted(&self.columns, Some(&self.weights))
    }
}

/// The least and the largest sd. Positive numbers are ordered as their bits are, which vectorises.
pub(super) fn extremes(runs: &[Batch<'_>]) -> [f64; 2] {
    let sds = runs.iter().flat_map(|run| run.columns[1]).map(|sd| sd.to_bits());
    sds.fold([u64::MAX, 0], |[least, most], sd| [least.min(sd), most.max(sd)]).map(f64::from_bits)
}
