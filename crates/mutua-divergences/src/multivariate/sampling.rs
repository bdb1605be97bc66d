//! Importance sampling from a mixture of the parts of both distributions.

use mutua_core::{Error, Method, Points, Result, Tolerance};
use mutua_densities::View;
use mutua_densities::{Dirichlet, Family, Gamma, MultivariateNormal};
use mutua_numerics::special::{Shares, ln_add_exp, ln_gamma, normal_quantile};
use mutua_numerics::{Numbers, add_multiple, dot};
use mutua_quadrature::UnitCube;
use rand::distr::Open01;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::numeric::Parts;

/// The first coordinate of the unit cube chooses the part, and the rest give a point of it.
pub(super) struct Sampler<'a> {
    parts: &'a Parts<'a>,
    draws: Draws<'a>,
    /// The running sums of the weights.
    ends: Vec<f64>,
}

enum Draws<'a> {
    /// The cube is carried onto each normal, which keeps its points evenly spread.
    Normals(Vec<&'a MultivariateNormal>),
    /// Random draws held as logarithms, since a small concentration makes entries underflow.
    SparseDirichlets(Vec<&'a Dirichlet>),
    /// Each family's own random draws.
    Any,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(parts: &'a Parts<'a>) -> Self {
        let running = |sum: &mut f64, weights: &[f64; 3]| {
            *sum += weights[2];
            Some(*sum)
        };
        let normals: Option<_> = parts.members.iter().map(|it| it.downcast_ref()).collect();
        let dirichlets: Option<Vec<&Dirichlet>> =
            parts.members.iter().map(|it| it.downcast_ref()).collect();
        // At this concentration one entry in 1e30 underflows.
        let is_sparse =
            |all: &Vec<&Dirichlet>| all.iter().flat_map(|it| it.alpha()).any(|&a| a < 0.1);
        let sparse = dirichlets.filter(is_sparse).map(Draws::SparseDirichlets);
        let draws = normals.map(Draws::Normals).or(sparse).unwrap_or(Draws::Any);
        Self { parts, draws, ends: parts.weights.iter().scan(0.0, running).collect() }
    }

    /// A point in the bulk of each part.
    pub(super) fn starts(parts: &Parts<'_>) -> Vec<Numbers> {
        let start = |member: &View<'_>| {
            let mut point = Numbers::from_elem(0.0, parts.space.width());
            member.draw_into(&mut StdRng::seed_from_u64(0), &mut point).ok().map(|()| point)
        };
        parts.members.iter().filter_map(start).collect()
    }

    pub(super) fn method(&self) -> Method {
        if matches!(self.draws, Draws::Normals(_)) {
            Method::QuasiMonteCarlo
        } else {
            Method::MonteCarlo
        }
    }

    /// The dimension of the cube. Random draws take only a seed from it.
    pub(super) fn dimension(&self) -> usize {
        1 + if matches!(self.draws, Draws::Normals(_)) { self.parts.space.width() } else { 1 }
    }

    /// Fails unless `p` and `q` have unit mass under the sampler, as they do not if its draws round.
    pub(super) fn check_masses(&self) -> Result<()> {
        let cube = UnitCube::new(self.dimension()).with_tolerance(Tolerance::new(0.5)?);
        let masses = cube.integrate(2, |cube, values| {
            let logarithms = self.logarithms(cube);
            let (both, sampled) = logarithms.split_at(values.len());
            for ((value, ln), ln_sampled) in values.iter_mut().zip(both).zip(sampled.iter().cycle())
            {
                *value = (ln - ln_sampled).exp();
            }
        })?;
        match masses.iter().all(|mass| (mass.value - 1.0).abs() <= 3.0 * mass.error + 1e-3) {
            true => Ok(()),
            false => {
                Err(Error::Undefined("the draws of a density do not give it the mass 1".into()))
            }
        }
    }

    /// [`Parts::logarithms`] at the points that the `cube` stands for.
    pub(super) fn logarithms(&self, cube: Points<'_>) -> Vec<f64> {
        let numbers = self.points(cube);
        let points = Points::new(&numbers, cube.count());
        let Draws::SparseDirichlets(members) = &self.draws else {
            return self.parts.logarithms(points);
        };
        // Only ratios of densities are wanted, so the factor Π 1/xᵢ that all share is left out.
        self.parts.sum_parts(cube.count(), &|part, values| {
            let alpha = members[part].alpha();
            values.fill(
                ln_gamma(alpha.iter().sum::<f64>())
                    - alpha.iter().map(|&a| ln_gamma(a)).sum::<f64>(),
            );
            (0..alpha.len())
                .for_each(|class| add_multiple(values, alpha[class], points.coordinate(class)));
        })
    }

    /// The points, laid out as [`Points`] are. One that cannot be drawn is NaN.
    fn points(&self, cube: Points<'_>) -> Vec<f64> {
        let (count, width) = (cube.count(), self.parts.space.width());
        let seed =
            cube.coordinate(0)[0].to_bits() ^ cube.coordinate(1)[0].to_bits().rotate_left(32);
        let mut rng = StdRng::seed_from_u64(seed);
        let (mut numbers, mut point, mut noise) =
            (vec![0.0; count * width], vec![0.0; width], vec![0.0; width]);
        for (index, &choice) in cube.coordinate(0).iter().enumerate() {
            let part = self.ends.partition_point(|&end| end < choice).min(self.ends.len() - 1);
            let drawn = match &self.draws {
                Draws::Normals(normals) => {
                    for axis in 0..width {
                        noise[axis] =
                            normal_quantile(Shares::from_below(cube.coordinate(axis + 1)[index]));
                        point[axis] = normals[part].mean()[axis]
                            + dot(&noise[..=axis], normals[part].cholesky().row(axis));
                    }
                    Ok(())
                }
                Draws::SparseDirichlets(members) => {
                    draw_logarithms(members[part], &mut rng, &mut point)
                }
                Draws::Any => self.parts.members[part].draw_into(&mut rng, &mut point),
            };
            for (axis, &entry) in point.iter().enumerate() {
                numbers[axis * count + index] = if drawn.is_ok() { entry } else { f64::NAN };
            }
        }
        numbers
    }
}

/// A gamma variate of shape `a` is one of shape `a + 1` times a uniform one to the power `1/a`.
fn draw_logarithms(member: &Dirichlet, rng: &mut StdRng, point: &mut [f64]) -> Result<()> {
    for (entry, &a) in point.iter_mut().zip(member.alpha()) {
        Gamma::new(a + 1.0, 1.0)?.draw(rng, std::slice::from_mut(entry))?;
        *entry = entry.ln() + rng.sample::<f64, _>(Open01).ln() / a;
    }
    let ln_total = point.iter().copied().fold(f64::NEG_INFINITY, ln_add_exp);
    point.iter_mut().for_each(|entry| *entry -= ln_total);
    Ok(())
}
