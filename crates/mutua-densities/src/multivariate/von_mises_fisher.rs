//! The von Mises–Fisher family.

use mutua_core::Error;
use mutua_numerics::special::{bessel_i, ln_gamma};
use mutua_numerics::{Jet, dot, formula};
use rand::RngExt;
use rand_distr::Exp1;

use super::prelude::*;
use crate::univariate::{definition::Range, prelude::solve_positive};

/// The distribution on unit vectors with density proportional to `exp(κ μ·x)`, against surface area.
///
/// Its natural parameters are `κ μ`, and its sufficient statistic is `x`.
#[derive(Debug, Clone, PartialEq)]
pub struct VonMisesFisher {
    mean: Numbers,
    /// The mean before it was rescaled, which rounds, and would spoil the divergence from a neighbour.
    given: Numbers,
    concentration: f64,
}

impl VonMisesFisher {
    /// The distribution about the direction `mean`, which is rescaled to length 1. A `concentration`
    /// of 0 gives the uniform distribution.
    ///
    /// # Errors
    /// The length of `mean` is not within 0.02 of 1; it has fewer than 2 entries, or more than
    /// [`MAX_DIMENSIONS`](crate::MAX_DIMENSIONS); or `concentration` is negative or not finite.
    pub fn new(mean: &[f64], concentration: f64) -> Result<Self> {
        checks::dimension("mean", mean.len(), 2)?;
        checks::each("mean", mean, "finite", f64::is_finite)?;
        let length = dot(mean, mean).sqrt();
        checks::near_one("mean", "be a unit vector, of length", length)?;
        let concentration = Range::NonNegative.check("concentration", concentration)?;
        let unit =
            checks::renormalised(mean, length).map_or_else(|| mean.into(), Numbers::from_vec);
        Ok(Self { mean: unit, given: mean.into(), concentration })
    }

    /// The mean direction `μ`.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The concentration `κ`.
    pub fn concentration(&self) -> f64 {
        self.concentration
    }

    /// How many entries a point has: 3 on the ordinary sphere.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// The order of the Bessel function in the normaliser.
    fn order(&self) -> f64 {
        0.5 * self.dimension() as f64 - 1.0
    }

    /// The direction of `vector`, and then what `concentration` makes of its length. A zero vector
    /// is the uniform distribution, whose direction does not matter.
    fn polar<R: Scalar>(
        &self,
        vector: &[R],
        concentration: impl Fn(R) -> Option<R>,
    ) -> Option<Numbers<R>> {
        let largest = vector.iter().fold(R::zero(), |largest, entry| entry.abs().max(largest));
        if largest.is_zero() {
            return Some(self.mean.iter().chain(&[0.0]).map(|&entry| R::constant(entry)).collect());
        }
        let scaled: Numbers<R> = vector.iter().map(|&entry| entry / largest).collect();
        let length = dot(&scaled, &scaled).sqrt();
        let concentration = concentration(length * largest)?;
        Some(scaled.iter().map(|&entry| entry / length).chain([concentration]).collect())
    }

    /// `1 − μ·x` for a random `x`, by Wood's rejection method, arranged not to cancel for large `κ`.
    fn draw_versine(&self, rng: &mut dyn Rng) -> f64 {
        let (kappa, half) = (self.concentration, self.order() + 0.5);
        let b = half / (kappa + kappa.hypot(half));
        let peak = 2.0 * b / (1.0 + b);
        loop {
            let odds =
                (draws::ln_gamma_variate(rng, half) - draws::ln_gamma_variate(rng, half)).exp();
            let versine = 2.0 * b / (odds + b);
            let envelope = (peak + versine - peak * versine) / (peak * (2.0 - peak));
            let ln_acceptance = kappa * (peak - versine) + 2.0 * half * envelope.ln();
            // Only a concentration that leaves no spread at all gives NaN, and that is accepted.
            if !ln_acceptance.below(-rng.sample::<f64, _>(Exp1)) {
                return versine;
            }
        }
    }
}

/// `1 − a·b` for unit vectors, without its cancellation.
#[inline(always)]
fn versine<R: Real>(a: &[R], b: &[R]) -> R {
    let mut sum = R::zero();
    for (&a, &b) in a.iter().zip(b) {
        sum += (a - b).square();
    }
    sum * 0.5
}

impl Family for VonMisesFisher {
    basics!();

    fn facts(&self) -> Facts {
        Facts { precision: Some(self.concentration), ..Facts::of(Metric::VonMisesFisher) }
    }

    fn signature(&self) -> Vec<Parameter> {
        vec![
            Parameter { name: "mean", space: self.support(), role: Role::Shape },
            Parameter { name: "concentration", space: Space::POSITIVE, role: Role::Shape },
        ]
    }

    fn parameters(&self) -> Numbers {
        self.mean.iter().copied().chain([self.concentration]).collect()
    }

    fn precise_parameters<R: Real>(&self) -> Numbers<R> {
        let given: Numbers<R> = self.given.iter().map(|&entry| R::constant(entry)).collect();
        let length = dot(&given, &given).sqrt();
        given.iter().map(|&entry| entry / length).chain([R::constant(self.concentration)]).collect()
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        checks::count(self, parameters, self.dimension() + 1)?;
        Self::new(&parameters[..self.dimension()], parameters[self.dimension()])
    }

    fn support(&self) -> Space {
        Space::Sphere { entries: self.dimension() }
    }

    #[inline(always)]
    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        -parameters[self.dimension()] * versine(parameters, point)
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        let half = self.order() + 1.0;
        outlined!(R, {
            let ln_area = R::ln_2() + R::pi().ln() * half - ln_gamma(R::constant(half));
            bessel_i(self.order(), parameters[self.dimension()]).ln_scaled + ln_area
        })
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        let size = self.dimension();
        outlined!(R, {
            let (from, to) = (bessel_i(self.order(), p[size]), bessel_i(self.order(), q[size]));
            let step = q[size] - p[size];
            // The same Bregman remainder twice: with the terms linear in κ taken out, and left in.
            let radial = R::select(
                from.ratio.above(0.5),
                to.ln_scaled - from.ln_scaled + from.ratio_complement * step,
                to.ln - from.ln - from.ratio * step,
            );
            Some(radial + q[size] * from.ratio * versine(&p[..size], q))
        })
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        let kappa = parameters[self.dimension()];
        Some(
            self.ln_normalizer(parameters) + kappa * bessel_i(self.order(), kappa).ratio_complement,
        )
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let (&kappa, mean) = parameters.split_last()?;
        Some(mean.iter().map(|&entry| entry * kappa).collect())
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let (&kappa, mean) = parameters.split_last()?;
        let length = bessel_i(self.order(), kappa).ratio;
        Some(mean.iter().map(|&entry| entry * length).collect())
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(Numbers::from_slice(point))
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        self.polar(natural, Some)
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        let order = self.order();
        let odds = formula!([order: f64] |x| {
            let bessel = bessel_i(*order, x[0]);
            bessel.ratio / bessel.ratio_complement
        });
        self.polar(expectation, |length| solve_positive(&odds, length / length.complement()))
    }

    fn mean_vector(&self) -> Result<Numbers> {
        let length = bessel_i(self.order(), self.concentration).ratio;
        Ok(self.mean.iter().map(|entry| entry * length).collect())
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        let kappa = self.concentration;
        let Jet([length, along]) = bessel_i(self.order(), Jet([kappa, 1.0])).ratio;
        let across = if kappa > 1e-100 { length / kappa } else { along };
        checks::covariances(self.dimension(), |i, j| {
            let product = self.mean[i] * self.mean[j];
            along * product + across * (f64::from(i == j) - product)
        })
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let (point, versine) = (checks::room(point, self.dimension())?, self.draw_versine(rng));
        let mut across = draws::standard_normals(rng, self.dimension());
        // Twice, since noise that is nearly along the mean leaves rounding error along it.
        for _ in 0..2 {
            let along = dot(&across, &self.mean);
            across.iter_mut().zip(&self.mean).for_each(|(entry, mean)| *entry -= along * mean);
        }
        let scale = (versine * (2.0 - versine) / dot(&across, &across)).sqrt();
        for ((entry, mean), across) in point.iter_mut().zip(&self.mean).zip(across) {
            *entry = (1.0 - versine) * mean + scale * across;
        }
        Ok(())
    }

    fn shrunk(&self) -> Result<Vec<(f64, Numbers)>> {
        if self.concentration == 0.0 {
            return Err(Error::Undefined(
                "a uniform distribution of directions has no mode".into(),
            ));
        }
        Ok(vec![(1.0, self.mean.clone())])
    }
}

impl Shortcuts for VonMisesFisher {
    fn is_rounded(&self) -> bool {
        self.given != self.mean
    }
}

impl Notation for VonMisesFisher {
    const NAME: &'static str = "von_mises_fisher";
    const PARAMETERS: &'static [&'static str] = &["mean", "concentration"];
    const SHAPES: &'static [Shape] = &[Shape::Vector, Shape::Number];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self> {
        Self::new(&arguments.vector("mean")?, arguments.number("concentration")?)
    }

    fn like(size: usize) -> Result<Self> {
        Self::new(&(0..size).map(|i| f64::from(i == 0)).collect::<Vec<_>>(), 1.0)
    }
}
