//! The normal family with independent entries.

use std::borrow::Cow;

use mutua_core::Error;

use super::MultivariateNormal;
use super::definite::positions;
use super::prelude::*;
use crate::Normal;
use crate::univariate::normal;

/// A vector of independent normals, as a variational encoder or a probabilistic embedding gives it.
///
/// Its parameters are every mean and then every sd, and its sufficient statistic is every `xᵢ` and
/// then every `xᵢ²`.
///
/// ```
/// use mutua_densities::{DiagonalNormal, Family};
///
/// let code = DiagonalNormal::new(&[1.0, 2.0], &[2.0, 0.5])?;
/// assert!((code.ln_density(&[1.0, 2.0])? + std::f64::consts::TAU.ln()).abs() < 1e-15);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct DiagonalNormal {
    parameters: Numbers,
}

/// The family of each entry.
const ENTRY: Normal = Normal::STANDARD;

impl DiagonalNormal {
    /// The distribution whose entries have these means and sds.
    ///
    /// # Errors
    /// A mean is not finite, an sd is not positive and finite, or their numbers differ or exceed
    /// [`MAX_DIMENSIONS`](crate::MAX_DIMENSIONS).
    pub fn new(mean: &[f64], sd: &[f64]) -> Result<Self> {
        checks::dimension("mean", mean.len(), 1)?;
        if mean.len() != sd.len() {
            let (means, sds) = (mean.len(), sd.len());
            return Err(Error::InvalidInput(format!(
                "the dimensions differ: `mean` has {means} entries, but `sd` has {sds}"
            )));
        }
        checks::each("mean", mean, "finite", f64::is_finite)?;
        checks::each("sd", sd, "positive and finite", |sd| sd > 0.0 && sd.is_finite())?;
        Ok(Self { parameters: [mean, sd].concat().into() })
    }

    /// The mean of each entry.
    pub fn mean(&self) -> &[f64] {
        &self.parameters[..self.dimension()]
    }

    /// The sd of each entry.
    pub fn sd(&self) -> &[f64] {
        &self.parameters[self.dimension()..]
    }

    /// How many entries a point has.
    pub fn dimension(&self) -> usize {
        self.parameters.len() / 2
    }

    /// The two numbers of one entry, among all those of the first kind and then of the second.
    #[inline(always)]
    fn entry<R: Real>(&self, numbers: &[R], i: usize) -> [R; 2] {
        [numbers[i], numbers[self.dimension() + i]]
    }

    /// The two numbers that `of_entry` gives for each entry, laid out likewise.
    fn each<R: Real>(&self, of_entry: impl Fn(usize) -> Option<Numbers<R>>) -> Option<Numbers<R>> {
        let mut all = Numbers::from_elem(R::zero(), self.parameters.len());
        for i in 0..self.dimension() {
            let own = of_entry(i)?;
            (all[i], all[self.dimension() + i]) = (own[0], own[1]);
        }
        Some(all)
    }
}

impl Family for DiagonalNormal {
    basics!();

    fn facts(&self) -> Facts {
        Facts { pooling: Pooling::DiagonalNormal, ..Facts::of(Metric::NORMAL) }
    }

    fn signature(&self) -> Vec<Parameter> {
        let sds = Space::Product(vec![Space::POSITIVE; self.dimension()]);
        vec![
            Parameter { name: "mean", space: self.support(), role: Role::Location },
            Parameter { name: "sd", space: sds, role: Role::Shape },
        ]
    }

    fn parameters(&self) -> Numbers {
        Numbers::from_slice(&self.parameters)
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        checks::count(self, parameters, self.parameters.len())?;
        Self::new(&parameters[..self.dimension()], &parameters[self.dimension()..])
    }

    fn support(&self) -> Space {
        Space::euclidean(self.dimension())
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        outlined!(R, {
            let mut sum = R::zero();
            for (i, &x) in point.iter().enumerate() {
                let [mean, sd] = self.entry(parameters, i);
                sum += ((x - mean) / sd).square();
            }
            sum * -0.5
        })
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        outlined!(R, {
            let mut sum = R::zero();
            for i in 0..self.dimension() {
                sum += ENTRY.ln_normalizer(&self.entry(parameters, i));
            }
            sum
        })
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        outlined!(R, {
            let mut sum = R::zero();
            for i in 0..self.dimension() {
                sum += ENTRY.kl_formula(&self.entry(p, i), &self.entry(q, i))?;
            }
            Some(sum)
        })
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(self.ln_normalizer(parameters) + 0.5 * self.dimension() as f64)
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        self.each(|i| ENTRY.natural_parameters(&self.entry(parameters, i)))
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        self.each(|i| ENTRY.expectation_parameters(&self.entry(parameters, i)))
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        self.each(|i| ENTRY.sufficient_statistic(&point[i..]))
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        self.each(|i| ENTRY.parameters_from_natural(&self.entry(natural, i)))
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        self.each(|i| ENTRY.parameters_from_expectation(&self.entry(expectation, i)))
    }

    fn mean_vector(&self) -> Result<Numbers> {
        Ok(self.mean().into())
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        let variance = |i, j| if i == j { Real::square(self.sd()[i]) } else { 0.0 };
        checks::covariances(self.dimension(), variance)
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let point = checks::room(point, self.dimension())?;
        for ((entry, mean), sd) in point.iter_mut().zip(self.mean()).zip(self.sd()) {
            *entry = draws::standard_normal(rng).mul_add(*sd, *mean);
        }
        checks::representable("a random point", point)
    }
}

impl Shortcuts for DiagonalNormal {
    fn quick_kls(&self, pairs: [Operand<'_>; 2], found: [&mut [f64]; 2]) -> bool {
        quick!(pairs, found, |p, q, _| {
            let (size, mut sum) = (p.len() / 2, Tracked::zero());
            for i in 0..size {
                sum += normal::quick_kl([p[i], p[size + i]], [q[i], q[size + i]]);
            }
            sum
        })
    }

    fn as_normal(&self) -> Option<Cow<'_, MultivariateNormal>> {
        let covariance = self.covariance_matrix().ok()?;
        let triangle: Vec<f64> = positions(self.dimension()).map(|at| covariance[at]).collect();
        MultivariateNormal::from_upper_triangle(self.mean(), &triangle).ok().map(Cow::Owned)
    }
}

impl Notation for DiagonalNormal {
    const NAME: &'static str = "diagonal_normal";
    const PARAMETERS: &'static [&'static str] = &["mean", "sd"];
    const SHAPES: &'static [Shape] = &[Shape::Vector; 2];
    const COLUMNS: &'static [&'static [&'static str]] = &[&[], &["sd", "se"]];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self> {
        Self::new(&arguments.vector("mean")?, &arguments.vector("sd")?)
    }

    fn like(size: usize) -> Result<Self> {
        Self::new(&vec![0.0; size], &vec![1.0; size])
    }
}
