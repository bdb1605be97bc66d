//! The multivariate normal family.

mod shortcuts;

use std::f64::consts::TAU;

use mutua_core::Error;
use mutua_numerics::dot;
use smallvec::SmallVec;

use super::comparison::Comparison;
use super::definite::{
    Definite, applied, factor_of, from_coefficients, if_definite, inverse_of, ln_determinant,
    plus_outer, positions, squared_distance, to_coefficients,
};
use super::prelude::*;
use crate::triangular::solve_triangular;

/// The normal distribution of a vector, with density `exp(−½ (x − μ)ᵀ Σ⁻¹ (x − μ)) / √det(2πΣ)`.
///
/// Its sufficient statistic is `x`, and then the upper triangle of `x xᵀ`.
///
/// ```
/// use mutua_densities::{Family, MultivariateNormal};
///
/// let track = MultivariateNormal::new(&[1.0, 2.0], &[[4.0, 0.0], [0.0, 0.25]])?;
/// assert!((track.ln_density(&[1.0, 2.0])? + std::f64::consts::TAU.ln()).abs() < 1e-15);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct MultivariateNormal {
    mean: Numbers,
    covariance: Definite,
}

impl MultivariateNormal {
    /// The distribution with this `mean`, and these rows of its `covariance`.
    ///
    /// # Errors
    /// An entry is not finite; the sizes differ or exceed [`MAX_DIMENSIONS`](crate::MAX_DIMENSIONS);
    /// or the covariance is not symmetric and positive definite. Both are judged on the
    /// correlations, so units do not matter: mirrored ones may differ by 1e-6, and the trace of
    /// their inverse must be below 1e15.
    pub fn new(mean: &[f64], covariance: &[impl AsRef<[f64]>]) -> Result<Self> {
        Self::checked(mean, Definite::from_rows("covariance", covariance)?)
    }

    /// The same, from the upper triangle of the covariance, row by row.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn from_upper_triangle(mean: &[f64], covariance: &[f64]) -> Result<Self> {
        Self::checked(mean, Definite::from_triangle("covariance", mean.len(), covariance)?)
    }

    /// The same, from the `sds` and the rows of the correlation matrix.
    ///
    /// # Errors
    /// As for [`new`](Self::new); or an sd is not positive, or a correlation is not in [−1, 1] or,
    /// on the diagonal, not 1.
    pub fn from_correlations(
        mean: &[f64],
        sds: &[f64],
        correlation: &[impl AsRef<[f64]>],
    ) -> Result<Self> {
        checks::each("sd", sds, "between 1e-150 and 1e150", |sd| (1e-150..=1e150).contains(&sd))?;
        for (i, row) in correlation.iter().enumerate() {
            let (name, row) = (format!("correlation_{}", i + 1), row.as_ref());
            checks::each(&name, row, "between -1 and 1", |entry| entry.abs() <= 1.0 + 1e-6)?;
            if let Some(&entry) = row.get(i).filter(|&&entry| entry < 1.0 - 1e-6) {
                return Err(Error::invalid_parameter(format!("{name}_{}", i + 1), "1", entry));
            }
        }
        let correlation = Definite::from_rows("correlation", correlation)?;
        correlation.check_vector("correlation", "sd", sds)?;
        let entries = positions(sds.len()).zip(correlation.triangle());
        let covariance: Numbers = entries
            .map(|((i, j), entry)| sds[i] * sds[j] * if i == j { 1.0 } else { *entry })
            .collect();
        Self::checked(mean, Definite::from_triangle("covariance", sds.len(), &covariance)?)
    }

    fn checked(mean: &[f64], covariance: Definite) -> Result<Self> {
        covariance.check_vector("covariance", "mean", mean)?;
        Ok(Self { mean: mean.into(), covariance })
    }

    /// The mean `μ`.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The covariance `Σ`.
    pub fn covariance(&self) -> Matrix {
        self.covariance.matrix()
    }

    /// The upper triangle of the covariance, row by row.
    pub fn upper_triangle(&self) -> &[f64] {
        self.covariance.triangle()
    }

    /// The lower-triangular `L` with `L Lᵀ = Σ`.
    pub fn cholesky(&self) -> &Matrix {
        self.covariance.factor()
    }

    /// An estimate of the relative error that rounding puts into a solve with [`cholesky`](Self::cholesky).
    pub fn cholesky_error(&self) -> f64 {
        self.covariance.rounding()
    }

    /// How many entries a point has.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// A closed outline, in this many `segments`, of the smallest ellipse that holds the share
    /// `level` of the marginal distribution of two entries, counted from 0.
    ///
    /// # Errors
    /// The entries are equal or out of range, `level` is not in (0, 1), or there are over a million segments.
    pub fn ellipse(
        &self,
        [i, j]: [usize; 2],
        level: f64,
        segments: usize,
    ) -> Result<Vec<[f64; 2]>> {
        if i == j || i.max(j) >= self.dimension() {
            return Err(Error::InvalidInput(format!(
                "an ellipse needs two different entries below {}",
                self.dimension()
            )));
        }
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::invalid_parameter("level", "between 0 and 1", level));
        }
        Error::check_limit("the number of segments", segments, 1_000_000)?;
        let (first, second) = (self.cholesky().row(i), self.cholesky().row(j));
        let (width, height) = (dot(first, first).sqrt(), dot(second, second).sqrt());
        let lag = (dot(first, second) / width / height).clamp(-1.0, 1.0).acos();
        let radius = (-2.0 * (-level).ln_1p()).sqrt();
        let point = |step| {
            let angle = TAU * step as f64 / segments.max(1) as f64;
            [
                self.mean[i] + radius * width * angle.cos(),
                self.mean[j] + radius * height * (angle - lag).cos(),
            ]
        };
        Ok((0..=segments).map(point).collect())
    }
}

impl Family for MultivariateNormal {
    basics!();

    fn facts(&self) -> Facts {
        let metric = Metric::MultivariateNormal { size: self.dimension() };
        Facts { pooling: Pooling::MultivariateNormal, ..Facts::of(metric) }
    }

    fn signature(&self) -> Vec<Parameter> {
        let size = self.dimension();
        vec![
            Parameter { name: "mean", space: Space::euclidean(size), role: Role::Location },
            Parameter {
                name: "covariance",
                space: Space::PositiveDefinite { size },
                role: Role::Shape,
            },
        ]
    }

    fn parameters(&self) -> Numbers {
        [&self.mean[..], self.covariance.triangle()].concat().into()
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        checks::count(self, parameters, self.dimension() + self.upper_triangle().len())?;
        let (mean, covariance) = parameters.split_at(self.dimension());
        Self::from_upper_triangle(mean, covariance)
    }

    fn support(&self) -> Space {
        Space::euclidean(self.dimension())
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        let (mean, covariance) = parameters.split_at(self.dimension());
        squared_distance(&factor_of(mean.len(), covariance), point, mean) * -0.5
    }

    /// The mean, and the rows of the inverse of the Cholesky factor up to their diagonal.
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        let (mean, covariance) = parameters.split_at(self.dimension());
        let whitening =
            solve_triangular(&factor_of(mean.len(), covariance), Matrix::identity(mean.len()));
        mean.iter().chain((0..mean.len()).flat_map(|i| &whitening.row(i)[..=i])).copied().collect()
    }

    fn ln_kernel_given<R: Real>(&self, constants: &[R], point: &[R]) -> R {
        outlined!(R, {
            let (mean, mut rows) = constants.split_at(self.dimension());
            let (mut gap, mut sum) = (SmallVec::<[R; 16]>::with_capacity(mean.len()), R::zero());
            for i in 0..mean.len() {
                gap.push(point[i] - mean[i]);
                sum += dot(&gap, rows).square();
                rows = &rows[i + 1..];
            }
            sum * -0.5
        })
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        let size = self.dimension();
        (ln_determinant(&factor_of(size, &parameters[size..])) + R::ln_2pi() * size as f64) * 0.5
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        let size = self.dimension();
        let Comparison { divergence, distance, .. } =
            Comparison::new(size, &p[size..], &q[size..], [&p[..size], &q[..size]]);
        Some((divergence + distance) * 0.5)
    }

    fn chernoff_formula<R: Scalar>(&self, p: &[R], q: &[R], order: R) -> Option<R> {
        // Through the covariances, since natural parameters cancel far from the origin.
        let size = self.dimension();
        let between =
            p[size..].iter().zip(&q[size..]).map(|(&p, &q)| (q - p) * order + p).collect();
        let Some(between) = if_definite(size, between) else {
            // Between two members only rounding leaves the family, and NaN asks for more digits.
            let outside = order.below(0.0) || order.above(1.0);
            return Some(R::constant(if outside { f64::NEG_INFINITY } else { f64::NAN }));
        };
        let between = factor_of(size, &between);
        let to_p =
            Comparison::of_factors(factor_of(size, &p[size..]), &between, [&p[..size], &q[..size]]);
        let to_q = Comparison::of_factors(factor_of(size, &q[size..]), &between, [&[], &[]]);
        Some(
            ((to_p.distance * order + to_p.divergence) * order.complement()
                + to_q.divergence * order)
                * 0.5,
        )
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(self.ln_normalizer(parameters) + 0.5 * self.dimension() as f64)
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let (mean, covariance) = parameters.split_at(self.dimension());
        let precision = inverse_of(mean.len(), covariance);
        let mut natural = applied(&precision, mean);
        natural.extend(to_coefficients(mean.len(), precision.upper_triangle()));
        Some(natural)
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let (mean, covariance) = parameters.split_at(self.dimension());
        Some(mean.iter().copied().chain(plus_outer(covariance, R::one(), mean)).collect())
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        let products = positions(point.len()).map(|(i, j)| point[i] * point[j]);
        Some(point.iter().copied().chain(products).collect())
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        let size = self.dimension();
        let covariance =
            inverse_of(size, &if_definite(size, from_coefficients(size, &natural[size..]))?);
        let mut parameters = applied(&covariance, &natural[..size]);
        parameters.extend(covariance.upper_triangle());
        Some(parameters)
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        let (mean, second_moments) = expectation.split_at(self.dimension());
        let covariance = if_definite(mean.len(), plus_outer(second_moments, -R::one(), mean))?;
        Some(mean.iter().copied().chain(covariance).collect())
    }

    fn mean_vector(&self) -> Result<Numbers> {
        Ok(self.mean.clone())
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        Ok(self.covariance())
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let point = checks::room(point, self.dimension())?;
        let noise = draws::standard_normals(rng, self.dimension());
        for (i, (entry, mean)) in point.iter_mut().zip(&self.mean).enumerate() {
            *entry = mean + dot(&self.cholesky().row(i)[..=i], &noise);
        }
        Ok(())
    }
}

impl Notation for MultivariateNormal {
    const NAME: &'static str = "multivariate_normal";
    const PARAMETERS: &'static [&'static str] = &["mean", "covariance"];
    const SHAPES: &'static [Shape] = &[Shape::Vector, Shape::Matrix];
    const COLUMNS: &'static [&'static [&'static str]] = &[&[], &["cov", "covariance"]];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self> {
        Self::new(&arguments.vector("mean")?, &arguments.matrix("covariance")?)
    }

    fn like(size: usize) -> Result<Self> {
        let covariance = Definite::identity("covariance", size)?;
        Self::checked(&vec![0.0; size], covariance)
    }
}
