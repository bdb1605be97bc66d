//! The Laplace log-likelihood from running sums, since it has a kink at every point and so is
//! evaluated between each two of them.

use crate::any_family::data::Weighted;

/// The sums of `w` and of `w x` over the points up to each one.
pub(super) struct Deviations(Vec<[f64; 2]>);

impl Deviations {
    pub(super) fn new(points: &Weighted) -> Self {
        let mut sums = vec![[0.0; 2]];
        for (x, weight) in points.items().coordinate(0).iter().zip(&points.weights) {
            let [weights, moments] = sums[sums.len() - 1];
            sums.push([weights + weight, moments + weight * x]);
        }
        Self(sums)
    }

    /// `−Σ w (|x − location| / scale + ln 2 scale)`.
    pub(super) fn ln_likelihood(&self, points: &Weighted, location: f64, scale: f64) -> f64 {
        let below = self.0[points.items().coordinate(0).partition_point(|&x| x < location)];
        let all = self.0[points.len()];
        let deviation = (2.0 * below[0] - all[0]) * location + (all[1] - 2.0 * below[1]);
        -deviation / scale - all[0] * (2.0 * scale).ln()
    }
}
