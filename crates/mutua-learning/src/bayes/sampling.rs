//! Random points from a probability.

use mutua_core::{Error, Result, Space};
use mutua_numerics::Numbers;
use mutua_quadrature::Cubature;
use rand::distr::Open01;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::MarginalLaw;

pub(super) const MAX_SAMPLES: usize = 1 << 20;
/// The most weighted points that are held at once.
const MAX_POOL: usize = 1 << 23;

pub(super) fn by_inversion(
    law: &MarginalLaw,
    count: usize,
    rng: &mut dyn Rng,
) -> Result<Vec<Numbers>> {
    (0..count).map(|_| Ok(Numbers::from_slice(&[law.invert(rng.sample(Open01))?]))).collect()
}

/// Draws isolated points with replacement, and the rest by rejection, so that none of those repeats.
pub(super) fn by_rejection(
    space: &Space,
    cubature: &Cubature<'_>,
    count: usize,
    rng: &mut dyn Rng,
) -> Result<Vec<Numbers>> {
    let (mut size, allowed) = ((8 * count).max(1024), 0.1 / (count as f64).sqrt());
    loop {
        let pool = cubature.clone().with_seed(rng.random()).weighted_points(size)?;
        let (atoms, spread): (Vec<_>, Vec<_>) =
            pool.into_iter().partition(|(point, _)| is_isolated(space, point));
        let sums = atoms.iter().scan(0.0, |sum, (_, weight)| {
            *sum += weight;
            Some(*sum)
        });
        let sums: Vec<f64> = sums.collect();
        let spread_mass: f64 = spread.iter().map(|(_, weight)| weight).sum();
        let total = sums.last().unwrap_or(&0.0) + spread_mass;

        // A point of this weight is always kept, so any weight beyond it is lost.
        let ceiling = spread_mass / (1.25 * (count as f64 * spread_mass) + 64.0);
        let lost: f64 = spread.iter().map(|(_, weight)| (weight - ceiling).max(0.0)).sum();
        let is_kept = |(_, weight): &&(Vec<f64>, f64)| rng.random::<f64>() * ceiling < *weight;
        let mut kept: Vec<_> = spread.iter().filter(is_kept).collect();
        kept.shuffle(rng);
        let mut draw = |_| {
            let share = rng.random::<f64>() * total;
            let (point, _) =
                atoms.get(sums.partition_point(|&sum| sum <= share)).or_else(|| kept.pop())?;
            Some(Numbers::from_slice(point))
        };
        if lost <= allowed
            && let Some(samples) = (0..count).map(&mut draw).collect()
        {
            return Ok(samples);
        }
        if size >= MAX_POOL {
            return Err(Error::NotConverged("sampling, whose weights are too uneven,".into()));
        }
        size = (4 * size).min(MAX_POOL);
    }
}

/// Whether `point` lies in a part of `space` that has no dimension.
fn is_isolated(space: &Space, mut point: &[f64]) -> bool {
    match space {
        Space::Union(parts) => is_isolated(&parts[point[0] as usize], &point[1..]),
        Space::Product(factors) => factors.iter().all(|factor| {
            let own;
            (own, point) = point.split_at(factor.width());
            is_isolated(factor, own)
        }),
        _ => space.dimension() == 0,
    }
}
