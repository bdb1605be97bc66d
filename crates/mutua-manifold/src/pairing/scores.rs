//! The pairings of KL by quadrature: `⟨A|B⟩ = E[(∂_A p / p) ∂_B ln p]`.

use std::sync::{Mutex, PoisonError};

use mutua_core::{Error, Estimate, Result};
use mutua_densities::{Site, View};
use mutua_numerics::{Accurate, Matrix, Real};

use super::Request;
use super::domain::{Domain, Sample};
use crate::precision::{Bounded, Germ};

/// The log-density along one germ of parameters.
type LnDensity<'a, R> = Box<dyn Fn(Sample<'_, R>) -> Germ<R> + Sync + 'a>;

pub(super) fn by_quadrature<R: Bounded>(
    member: View<'_>,
    request: &Request<'_, R>,
) -> Result<Matrix<R>> {
    let family = R::derivatives(member);
    let along = |mut parameters: Vec<Germ<R>>| -> (LnDensity<'_, R>, Germ<R>) {
        let ln_mass = request.on_cone.then(|| parameters.pop()).flatten().unwrap_or(Real::zero());
        let (constants, ln_normalizer) = family.constants_along(&parameters);
        let ln_density = move |sample: Sample<'_, R>| {
            let (x, point) = match sample {
                Sample::Site(x) => (x, &[][..]),
                Sample::Point(point) => (Site::at(point[0]), point),
            };
            family.ln_kernel_along(&constants, x, point) - ln_normalizer
        };
        (Box::new(ln_density), ln_mass)
    };
    let germs = request.left.germs().chain(request.right.germs());
    let (densities, ln_masses) = germs.map(along).unzip();
    Scores { densities, ln_masses, left: request.left.count }.pair(member, request.accuracy)
}

/// The functions whose products are integrated: those of the left, then those of the right.
struct Scores<'a, R> {
    densities: Vec<LnDensity<'a, R>>,
    ln_masses: Vec<Germ<R>>,
    left: usize,
}

/// The weighted squares of the functions and of their rounding, over the nodes that were visited.
struct SquareSums {
    weight: f64,
    values: Vec<f64>,
    errors: Vec<f64>,
}

impl SquareSums {
    fn new(count: usize) -> Self {
        Self { weight: 0.0, values: vec![0.0; count], errors: vec![0.0; count] }
    }

    fn add(&mut self, weight: f64, functions: &[Accurate]) {
        self.weight += weight;
        for (index, found) in functions.iter().enumerate() {
            self.values[index] += weight * found.value * found.value;
            self.errors[index] += weight * found.error * found.error;
        }
    }

    /// The rounding in the mean product of two functions, by the Cauchy–Schwarz inequality.
    fn rounding(&self, a: usize, b: usize) -> f64 {
        let rms = |sum: f64| (sum / self.weight.max(1e-300)).sqrt();
        let [size, other_size] = [a, b].map(|index| rms(self.values[index]));
        let [noise, other_noise] = [a, b].map(|index| rms(self.errors[index]));
        noise * (other_size + other_noise) + size * other_noise
    }
}

impl<R: Bounded> Scores<'_, R> {
    /// `ln p`, and each function.
    fn at(&self, sample: Sample<'_, R>) -> (R, Vec<R>) {
        let ln_densities: Vec<Germ<R>> =
            self.densities.iter().map(|density| density(sample)).collect();
        let function = |(index, (&ln_density, &ln_mass)): (usize, (&Germ<R>, &Germ<R>))| {
            let ln = ln_density + ln_mass;
            if index < self.left {
                ln.relative_mixed_of_exp() * ln_mass.value().exp()
            } else {
                ln.mixed()
            }
        };
        let functions =
            ln_densities.iter().zip(&self.ln_masses).enumerate().map(function).collect();
        (ln_densities[0].value(), functions)
    }

    fn pair(&self, member: View<'_>, accuracy: f64) -> Result<Matrix<R>> {
        /// The most germs of densities at each node in extended precision, which is slow.
        const MAX_EXTENDED: usize = 150;
        let (left, right) = (self.left, self.densities.len() - self.left);
        let domain = Domain::of(member)?;
        let work = self.densities.len() * member.parts::<f64>().len();
        if R::EXTENDED && (work > MAX_EXTENDED || matches!(domain, Domain::Space(..))) {
            return Err(Error::NotConverged("the quadrature of the density's derivatives".into()));
        }
        let units = self.units(&domain, accuracy);
        let squares = Mutex::new(SquareSums::new(left + right));
        // After the products come the mass and the mean of each left function, as checks.
        let count = left * right + left + 1;
        let integrand =
            |sample: Sample<'_, R>, ln_jacobian: Option<f64>, write: &mut dyn FnMut(f64)| {
                let (ln_density, functions) = self.at(sample);
                let ln_weight = ln_jacobian.map_or(0.0, |ln| (ln_density + ln).to_f64());
                // Where there is no mass, the derivatives may overflow.
                if ln_weight < -600.0 || ln_density.to_f64() == f64::NEG_INFINITY {
                    return (0..count).for_each(|_| write(0.0));
                }
                let scaled: Vec<_> =
                    functions.iter().zip(&units).map(|(&f, &unit)| (f / unit).accurate()).collect();
                let weight = ln_weight.exp();
                for a in &scaled[..left] {
                    scaled[left..].iter().for_each(|b| write(weight * a.value * b.value));
                }
                scaled[..left].iter().for_each(|a| write(weight * a.value));
                write(weight);
                if ln_jacobian.is_some() {
                    squares.lock().unwrap_or_else(PoisonError::into_inner).add(weight, &scaled);
                }
            };
        let means = domain.integrate(count, accuracy, &integrand)?;
        self.check(&means[left * right..], &units)?;
        let squares = squares.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Matrix::from_fn(left, right, |a, b| {
            let mean = means[a * right + b];
            let error = mean.error + squares.rounding(a, left + b);
            R::with_error(mean.value, error) * units[a] * units[left + b]
        }))
    }

    /// The size of each function near the bulk, so that all are about 1 when they are integrated.
    /// One that is only rounding, as a mixture's second derivative in its weights is, gets a unit in
    /// which that rounding is below `accuracy`; otherwise the rule would chase it without end.
    fn units(&self, domain: &Domain<'_>, accuracy: f64) -> Vec<R> {
        let mut units = vec![R::zero(); self.densities.len()];
        for site in domain.typical_sites() {
            for (unit, function) in units.iter_mut().zip(self.at(Sample::Site(site)).1) {
                *unit = unit.max((function.abs() + function.error() / accuracy).trusted());
            }
        }
        units.into_iter().map(|unit| if unit.above(0.0) { unit } else { R::one() }).collect()
    }

    /// The mass is 1 for all parameters, so `E[∂_A p / p] = 0`, unless differentiation under the
    /// integral has missed a jump or a kink.
    fn check(&self, means: &[Estimate], units: &[R]) -> Result<()> {
        // A missed kink is off by a share of the unit, and 1e-7 is far above any rounding.
        let is_off = |found: Estimate, expected: f64| {
            (found.value - expected).abs() > 1e-7 + 10.0 * found.error
        };
        if is_off(means[self.left], 1.0) {
            return Err(Error::NotConverged("the search for all of the density's mass".into()));
        }
        let expected = |a: usize| (self.ln_masses[a].exp().mixed() / units[a]).to_f64();
        if (0..self.left).any(|a| is_off(means[a], expected(a))) {
            return Err(Error::Undefined(
                "the density has a kink or a jump that moves with its parameters, so its derivatives cannot be integrated".into(),
            ));
        }
        Ok(())
    }
}
