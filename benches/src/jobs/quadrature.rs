//! The quadrature core, with no family around it.

use mutua::densities::{Distribution, Family};
use mutua::numerics::special::{exp_remainder, ln_gamma};
use mutua::numerics::{Formula, Real, formula};
use mutua::quadrature::{Integral, UnitCube};
use mutua::{Estimate, Points, Result, Tolerance, parallel};

use super::{Across, Job, draw};
use crate::posteriors::Posterior;

/// `p ln(p/q)` for two mixtures of normals, each component as its height, mean and `−1/(2 sd²)`.
struct MixtureKl([Vec<[f64; 3]>; 2]);

impl Formula for MixtureKl {
    #[inline(always)]
    fn evaluate<R: Real>(&self, x: &[R]) -> R {
        let mut densities = [R::constant(1e-300); 2];
        for (density, components) in densities.iter_mut().zip(&self.0) {
            for &[height, mean, rate] in components {
                *density += ((x[0] - mean).square() * rate).exp() * height;
            }
        }
        densities[0] * (densities[0] / densities[1]).ln()
    }
}

impl MixtureKl {
    fn draw(count: usize) -> Vec<Self> {
        let components = |member: &Distribution| {
            let Distribution::Mixture(mixture) = member else { unreachable!("these are mixtures") };
            let component = |(weight, normal): (&f64, &Distribution)| {
                let (mean, sd) = (normal.parameters()[0], normal.parameters()[1]);
                [weight / (sd * std::f64::consts::TAU.sqrt()), mean, -0.5 / (sd * sd)]
            };
            mixture.weights().iter().zip(mixture.components()).map(component).collect()
        };
        draw().pairs("mixtures", count).iter().map(|(p, q)| Self([p, q].map(components))).collect()
    }

    fn integrate(&self) -> Result<Estimate> {
        Integral::over(-20.0, 20.0).around(0.0, 3.0).smooth().of_formula(self)
    }
}

fn at_4096_points(name: &str, formula: impl Formula + Clone + Send + Sync + 'static) -> Job {
    Job::new(format!("numerics/4096 {name}"), Across::Lanes, move || {
        let points: Vec<_> = (1..=4096).map(|k| f64::from(k) / 200.0).collect();
        let (formula, mut values) = (formula.clone(), points.clone());
        move || {
            Points::new(&points, points.len()).evaluate(&formula, &mut values);
            Ok(values[0])
        }
    })
}

pub(super) fn jobs() -> Vec<Job> {
    let mut jobs = vec![
        at_4096_points("exp", formula!(|x| x[0].exp())),
        at_4096_points("ln", formula!(|x| x[0].ln())),
        at_4096_points("exp_remainder", formula!(|x| exp_remainder(x[0]))),
        at_4096_points("ln_gamma", formula!(|x| ln_gamma(x[0]))),
        Job::new("quadrature/16 mixture integrands", Across::Lanes, || {
            let integrands = MixtureKl::draw(16);
            move || integrands.iter().map(MixtureKl::integrate).collect::<Result<Vec<_>>>()
        }),
        Job::new("quadrature/batch of 2000 mixture integrands", Across::Threads, || {
            let integrands = MixtureKl::draw(2000);
            move || {
                Ok(parallel::map_indices(integrands.len(), |index| integrands[index].integrate()))
            }
        }),
        Job::new("quadrature/end-point singularity", Across::Lanes, || {
            || Integral::over(0.0, 1.0).of_formula(&formula!(|x| x[0].ln() / x[0].sqrt()))
        }),
        Job::new("quadrature/quasi-Monte Carlo in 10 dimensions", Across::Threads, || {
            let bump = formula!(|x| (x[0] * x[3] + x[5] * x[9] - x[1] * x[7]).exp());
            move || {
                UnitCube::new(10)
                    .with_tolerance(Tolerance::new(1e-4)?)
                    .integrate(1, |points, values| points.evaluate(&bump, values))
            }
        }),
    ];
    for (workload, rows) in
        [("normal_rows", 10), ("normal_rows", 10_000), ("simplex_rows", 5), ("simplex_rows", 500)]
    {
        jobs.push(Job::new(format!("cubature/{rows} {workload}"), Across::Nothing, move || {
            let posterior = Posterior::draw(&mut draw(), workload, rows);
            move || posterior.moments(Tolerance::new(1e-8)?)
        }));
    }
    jobs
}
