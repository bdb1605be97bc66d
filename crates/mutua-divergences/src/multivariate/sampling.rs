//! From points of the unit cube to points of a mixture.

use mutua_core::Points;
use mutua_densities::MultivariateNormal;
use mutua_densities::internal::View;
use mutua_numerics::special::{Shares, normal_quantile};
use mutua_numerics::{Numbers, dot};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::numeric::Parts;

/// The first coordinate of the cube chooses the part. The others are carried onto a normal part,
/// which keeps them evenly spread; any other part is drawn at random, seeded by the cube.
pub(super) struct Sampler<'a> {
    members: &'a [View<'a>],
    normals: Option<Vec<&'a MultivariateNormal>>,
    /// The running sums of the weights.
    ends: Vec<f64>,
    width: usize,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(parts: &'a Parts<'a>) -> Self {
        let running = |sum: &mut f64, weights: &[f64; 3]| {
            *sum += weights[2];
            Some(*sum)
        };
        Self {
            members: &parts.members,
            normals: parts.members.iter().map(|member| member.downcast_ref()).collect(),
            ends: parts.weights.iter().scan(0.0, running).collect(),
            width: parts.space.width(),
        }
    }

    /// A point in the bulk of each part.
    pub(super) fn starts(parts: &Parts<'_>) -> Vec<Numbers> {
        let start = |member: &View<'_>| {
            let mut point = Numbers::from_elem(0.0, parts.space.width());
            member.draw_into(&mut StdRng::seed_from_u64(0), &mut point).ok().map(|()| point)
        };
        parts.members.iter().filter_map(start).collect()
    }

    /// The dimension of the cube.
    pub(super) fn dimension(&self) -> usize {
        1 + if self.normals.is_some() { self.width } else { 1 }
    }

    /// The points, laid out as [`Points`] are. One that cannot be drawn is NaN.
    pub(super) fn points(&self, cube: Points<'_>) -> Vec<f64> {
        let count = cube.count();
        let mut rng = StdRng::seed_from_u64(
            cube.coordinate(0)[0].to_bits() ^ cube.coordinate(1)[0].to_bits().rotate_left(32),
        );
        let (mut numbers, mut point, mut noise) =
            (vec![0.0; count * self.width], vec![0.0; self.width], vec![0.0; self.width]);
        for (index, &choice) in cube.coordinate(0).iter().enumerate() {
            let part = self.ends.partition_point(|&end| end < choice).min(self.ends.len() - 1);
            if let Some(normals) = &self.normals {
                for axis in 0..self.width {
                    noise[axis] =
                        normal_quantile(Shares::from_below(cube.coordinate(axis + 1)[index]));
                    point[axis] = normals[part].mean()[axis]
                        + dot(&noise[..=axis], normals[part].cholesky().row(axis));
                }
            } else if self.members[part].draw_into(&mut rng, &mut point).is_err() {
                point.fill(f64::NAN);
            }
            numbers[index..]
                .iter_mut()
                .step_by(count)
                .zip(&point)
                .for_each(|(number, entry)| *number = *entry);
        }
        numbers
    }
}
