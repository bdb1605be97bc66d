//! Divergences in several dimensions, centroids, and pairwise matrices.

mod centroids;
mod closed;
mod numeric;
mod pairwise;
mod rowwise;

use mutua_divergences::densities::{Distribution, MultivariateNormal};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn parse(text: &str) -> Distribution {
    text.parse().unwrap()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!(
        found == expected || (found - expected).abs() <= relative * expected.abs(),
        "{found:e} is not {expected:e}"
    );
}

struct Random(StdRng);

impl Random {
    fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    /// Uniform between `−reach` and `reach`.
    fn around(&mut self, reach: f64) -> f64 {
        self.0.random_range(-1.0..1.0) * reach
    }

    fn vector(&mut self, length: usize, reach: f64) -> Vec<f64> {
        (0..length).map(|_| self.around(reach)).collect()
    }

    /// A normal whose covariance is that of `size + spare` random vectors.
    fn normal(&mut self, size: usize, spare: usize) -> MultivariateNormal {
        let root: Vec<Vec<f64>> =
            (0..size).map(|_| self.vector(size + spare, (size as f64).sqrt().recip())).collect();
        let row =
            |a: &Vec<f64>| root.iter().map(|b| a.iter().zip(b).map(|(a, b)| a * b).sum()).collect();
        MultivariateNormal::new(
            &self.vector(size, 1.0),
            &root.iter().map(row).collect::<Vec<Vec<f64>>>(),
        )
        .unwrap()
    }

    /// `member` with each parameter changed by up to this fraction.
    fn nudged<F: mutua_divergences::densities::Family>(&mut self, member: &F, fraction: f64) -> F {
        let parameters: Vec<f64> =
            member.parameters().iter().map(|x| x * (1.0 + self.around(fraction))).collect();
        member.with_parameters(&parameters).unwrap()
    }
}
