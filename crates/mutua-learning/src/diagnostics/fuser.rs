//! Generalised least squares for the mean that some tracks share, with a group in each SIMD lane.

use std::ops::Range;

use mutua_numerics::{Lanes, Mask, add_multiple, dot};

use crate::summary::tracks::Packing;

/// Tracks in information form, which can be fused under any weights with no allocation.
pub(crate) struct Fuser<L> {
    pub(crate) packing: Packing,
    /// Each track's mean, and then its precision.
    tracks: Vec<L>,
    pub(crate) weights: Vec<L>,
    /// Of the latest fusion.
    pub(crate) mean: Vec<L>,
    pub(crate) covariance: Vec<L>,
    scratch: Vec<L>,
}

impl<L: Lanes> Fuser<L> {
    #[inline(always)]
    pub(crate) fn new(packing: Packing) -> Self {
        let d = packing.dimension;
        let (mean, covariance) = (vec![L::zero(); d], vec![L::zero(); packing.len()]);
        let (tracks, weights, scratch) = (Vec::new(), Vec::new(), vec![L::zero(); 3 * d]);
        Self { packing, tracks, weights, mean, covariance, scratch }
    }

    /// Takes a group of `rows` of parameters into each lane. Shorter groups are
    /// padded with rows of no weight, and spare lanes repeat the last group.
    #[inline(always)]
    pub(crate) fn load(&mut self, rows: &[f64], weights: Option<&[f64]>, groups: &[Range<usize>]) {
        let (packing, width) = (self.packing, self.packing.width());
        let slots = groups.iter().map(Range::len).max().unwrap_or(0);
        self.tracks.resize(slots * width, L::zero());
        self.weights.clear();
        for (slot, track) in self.tracks.chunks_exact_mut(width).enumerate() {
            let (mut starts, mut lanes) = ([0; 8], [0.0; 8]);
            for lane in 0..L::LEN {
                let group = &groups[lane.min(groups.len() - 1)];
                let row = (group.start + slot).min(group.end.max(1) - 1);
                starts[lane] = row * width;
                lanes[lane] = f64::from(slot < group.len()) * weights.map_or(1.0, |all| all[row]);
            }
            self.weights.push(L::load(&lanes));
            for (at, entry) in track.iter_mut().enumerate() {
                (0..L::LEN).for_each(|lane| lanes[lane] = rows[starts[lane] + at]);
                let parameter = L::load(&lanes);
                *entry =
                    if at < packing.dimension { parameter } else { packing.covariance(parameter) };
            }
            packing.invert(&mut track[packing.dimension..], &mut self.scratch);
        }
    }

    /// Fuses the tracks under their weights, and returns Cochran's Q.
    #[inline(always)]
    pub(crate) fn fuse(&mut self) -> L {
        let (packing, d, mut q) = (self.packing, self.packing.dimension, L::zero());
        self.covariance.fill(L::zero());
        for (track, &weight) in self.tracks.chunks_exact(packing.width()).zip(&self.weights) {
            if !weight.is_zero().all() {
                add_multiple(&mut self.covariance, weight, &track[d..]);
            }
        }
        packing.invert(&mut self.covariance, &mut self.scratch);
        self.mean.fill(L::zero());
        // The second round is iterative refinement, which a distant origin calls for.
        for _ in 0..2 {
            let (gap, rest) = self.scratch.split_at_mut(d);
            let (pulled, pull) = rest.split_at_mut(d);
            pull.fill(L::zero());
            q = L::zero();
            for (track, &weight) in self.tracks.chunks_exact(packing.width()).zip(&self.weights) {
                if weight.is_zero().all() {
                    continue;
                }
                for i in 0..d {
                    (gap[i], pulled[i]) = (track[i] - self.mean[i], L::zero());
                }
                packing.add_product(&track[d..], gap, pulled);
                add_multiple(pull, weight, pulled);
                q += L::select(weight.is_zero(), L::zero(), weight * dot(gap, pulled));
            }
            packing.add_product(&self.covariance, pull, &mut self.mean);
            q -= packing.quadratic(&self.covariance, pull);
        }
        L::select(q.below(0.0), L::zero(), q)
    }

    /// The squared Mahalanobis distance of one track from the latest fusion, by its own covariance.
    #[inline(always)]
    pub(crate) fn distance(&mut self, slot: usize) -> L {
        let (d, track) = (self.packing.dimension, &self.tracks[slot * self.packing.width()..]);
        for ((gap, &own), &mean) in self.scratch.iter_mut().zip(&track[..d]).zip(&self.mean) {
            *gap = own - mean;
        }
        self.packing.quadratic(&track[d..], &self.scratch)
    }
}
