//! The normal–inverse-Wishart family.

use mutua_core::Estimate;
use mutua_numerics::dot;
use mutua_numerics::special::ratio_divergence;

use super::InverseWishart;
use super::comparison::{Comparison, estimate};
use super::definite::{
    applied, factor_of, from_coefficients, if_definite, ln_determinant, plus_outer,
    squared_distance, to_coefficients,
};
use super::prelude::*;
use super::wishart::{formulas, write_square};
use crate::DefaultVolume;
use crate::univariate::definition::Range;

/// The conjugate prior of a normal vector's mean `μ` and covariance `Σ`: `Σ` is [`InverseWishart`]
/// with `df` and `scale`, and then `μ` is normal about `mean` with covariance `Σ / count`.
///
/// A point is `μ`, and then the upper triangle of `Σ`. The sufficient statistic is `Σ⁻¹ μ`, then
/// `μᵀ Σ⁻¹ μ`, and then that of the inverse Wishart distribution.
#[derive(Debug, Clone, PartialEq)]
pub struct NormalInverseWishart {
    mean: Numbers,
    count: f64,
    covariance: InverseWishart,
}

impl NormalInverseWishart {
    /// The distribution with these parameters; `scale` is given by its rows.
    ///
    /// # Errors
    /// `mean` is not a finite vector of the size of `scale`, `count` is not positive and finite, or
    /// [`InverseWishart::new`] fails.
    pub fn new(mean: &[f64], count: f64, df: f64, scale: &[impl AsRef<[f64]>]) -> Result<Self> {
        Self::checked(mean, count, InverseWishart::new(df, scale)?)
    }

    pub(super) fn checked(mean: &[f64], count: f64, covariance: InverseWishart) -> Result<Self> {
        covariance.definite_scale().check_vector("scale", "mean", mean)?;
        Ok(Self { mean: mean.into(), count: Range::Positive.check("count", count)?, covariance })
    }

    /// The centre of the distribution of `μ`.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// How many observations the centre is worth.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// The degrees of freedom.
    pub fn df(&self) -> f64 {
        self.covariance.df()
    }

    /// The scale matrix.
    pub fn scale(&self) -> Matrix {
        self.covariance.scale()
    }

    /// The marginal distribution of `Σ`.
    pub fn covariance(&self) -> &InverseWishart {
        &self.covariance
    }

    /// How many entries `μ` has.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// A vector, a number, and the part that belongs to the inverse Wishart distribution.
    fn split<'a, R: Real>(&self, entries: &'a [R]) -> (&'a [R], R, &'a [R]) {
        let size = self.dimension();
        (&entries[..size], entries[size], &entries[size + 1..])
    }

    /// `Σ⁻¹ μ`, `μᵀ Σ⁻¹ μ + spread`, and `inverse`, whose tail is the upper triangle of `Σ⁻¹`.
    fn statistics<R: Real>(&self, mean: &[R], spread: R, inverse: Numbers<R>) -> Numbers<R> {
        let pulled = applied(&Matrix::from_upper_triangle(mean.len(), &inverse[1..]), mean);
        joined(&pulled, dot(&pulled, mean) + spread, &inverse)
    }
}

fn joined<R: Real>(vector: &[R], number: R, rest: &[R]) -> Numbers<R> {
    [vector, &[number], rest].concat().into()
}

/// KL from each side's `count` and `df`, and the comparison of q's scale with p's.
fn kl<R: Real>([p_count, p_df]: [R; 2], [q_count, q_df]: [R; 2], scales: &Comparison<R>) -> R {
    let of_means = ratio_divergence(q_count, p_count) * scales.squares.len() as f64
        + q_count * p_df * scales.distance;
    formulas::kl(p_df, q_df, scales) + of_means * 0.5
}

impl Family for NormalInverseWishart {
    basics!();

    fn facts(&self) -> Facts {
        let metric = Metric::NormalInverseWishart { size: self.dimension() };
        match self.dimension() {
            // As for the normal–inverse-gamma, which this is.
            1 => Facts { default_volume: DefaultVolume::Coordinate, ..Facts::of(metric) },
            _ => Facts::of(metric),
        }
    }

    fn signature(&self) -> Vec<Parameter> {
        let mut signature = vec![
            Parameter {
                name: "mean",
                space: Space::euclidean(self.dimension()),
                role: Role::Location,
            },
            Parameter { name: "count", space: Space::POSITIVE, role: Role::Shape },
        ];
        signature.extend(self.covariance.signature());
        signature
    }

    fn parameters(&self) -> Numbers {
        joined(&self.mean, self.count, &self.covariance.parameters())
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        checks::count(self, parameters, self.support().width() + 2)?;
        let (mean, count, rest) = self.split(parameters);
        Self::checked(mean, count, self.covariance.with_parameters(rest)?)
    }

    fn support(&self) -> Space {
        Space::Product(vec![Space::euclidean(self.dimension()), self.covariance.support()])
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        let (mean, count, rest) = self.split(parameters);
        let (location, covariance) = point.split_at(mean.len());
        let factor = factor_of(mean.len(), covariance);
        let of_location =
            squared_distance(&factor, location, mean) * count + ln_determinant(&factor);
        formulas::inverse_kernel(rest, &factor) - of_location * 0.5
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        let (mean, count, rest) = self.split(parameters);
        self.covariance.ln_normalizer(rest) + (R::ln_2pi() - count.ln()) * (0.5 * mean.len() as f64)
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        let ((p_mean, p_count, p), (q_mean, q_count, q)) = (self.split(p), self.split(q));
        let scales = Comparison::new(self.dimension(), &q[1..], &p[1..], [p_mean, q_mean]);
        Some(kl([p_count, p[0]], [q_count, q[0]], &scales))
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        let (mean, count, rest) = self.split(parameters);
        let mean_ln_determinant = -self.covariance.expectation_parameters(rest)?[0];
        let of_location =
            (R::ln_2pi() - count.ln() + 1.0) * mean.len() as f64 + mean_ln_determinant;
        Some(self.covariance.entropy_formula(rest)? + of_location * 0.5)
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let (mean, count, rest) = self.split(parameters);
        let mut natural: Numbers<R> = mean.iter().map(|&entry| entry * count).collect();
        natural.extend([count * -0.5, rest[0] * 0.5]);
        natural.extend(to_coefficients(mean.len(), plus_outer(&rest[1..], count, mean)));
        Some(natural)
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let (mean, count, rest) = self.split(parameters);
        let spread = R::constant(mean.len() as f64) / count;
        Some(self.statistics(mean, spread, self.covariance.expectation_parameters(rest)?))
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        let (location, covariance) = point.split_at(self.dimension());
        Some(self.statistics(
            location,
            R::zero(),
            self.covariance.sufficient_statistic(covariance)?,
        ))
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        let (pulled, coefficient, rest) = self.split(natural);
        let (size, count, df) = (pulled.len(), coefficient * -2.0, rest[0] * 2.0);
        let mean: Numbers<R> = pulled.iter().map(|&entry| entry / count).collect();
        let mut rest =
            if_definite(size, plus_outer(&from_coefficients(size, &rest[1..]), -count, &mean))?;
        rest.insert(0, df);
        (count.above(0.0) && df.above(size as f64 - 1.0)).then(|| joined(&mean, count, &rest))
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        let (pulled, square, rest) = self.split(expectation);
        let rest = self.covariance.parameters_from_expectation(rest)?;
        let scaled = applied(&Matrix::from_upper_triangle(pulled.len(), &rest[1..]), pulled);
        let mean: Numbers<R> = scaled.iter().map(|&entry| entry / rest[0]).collect();
        let spread = square - dot(&mean, pulled);
        spread.above(0.0).then(|| joined(&mean, R::constant(mean.len() as f64) / spread, &rest))
    }

    fn mean_vector(&self) -> Result<Numbers> {
        Ok([&self.mean[..], &self.covariance.mean_vector()?].concat().into())
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        let (size, of_covariance) = (self.dimension(), self.covariance.covariance_matrix()?);
        let mean_covariance = Matrix::from_upper_triangle(size, &self.covariance.mean_vector()?);
        checks::covariances(size + of_covariance.rows(), |i, j| {
            match (i.checked_sub(size), j.checked_sub(size)) {
                (None, None) => mean_covariance[(i, j)] / self.count,
                (Some(i), Some(j)) => of_covariance[(i, j)],
                _ => 0.0,
            }
        })
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let point = checks::room(point, self.dimension() + self.covariance.support().width())?;
        let (location, covariance) = point.split_at_mut(self.dimension());
        let root = self.covariance.draw_root(rng);
        let noise = applied(&root, &draws::standard_normals(rng, self.dimension()));
        for ((entry, mean), noise) in location.iter_mut().zip(&self.mean).zip(noise) {
            *entry = mean + noise / self.count.sqrt();
        }
        write_square(&root, covariance)?;
        checks::representable("a random mean", location)
    }

    fn shrunk(&self) -> Result<Vec<(f64, Numbers)>> {
        let with_mean = |(weight, covariance): (f64, Numbers)| {
            (weight, [&self.mean[..], &covariance].concat().into())
        };
        Ok(self.covariance.shrunk()?.into_iter().map(with_mean).collect())
    }
}

impl Shortcuts for NormalInverseWishart {
    fn quick_kl(&self, other: View<'_>) -> Option<Estimate> {
        let other: &Self = other.downcast_ref()?;
        let [bottom, top] = [self, other].map(|member| member.covariance.definite_scale());
        let [p, q] = [self, other].map(|member| [member.count, member.df()].map(Tracked::exact));
        estimate(kl(p, q, &Comparison::quick(top, bottom, [&self.mean, &other.mean])))
    }
}

impl Notation for NormalInverseWishart {
    const NAME: &'static str = "normal_inverse_wishart";
    const PARAMETERS: &'static [&'static str] = &["mean", "count", "df", "scale"];
    const SHAPES: &'static [Shape] = &[Shape::Vector, Shape::Number, Shape::Number, Shape::Matrix];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self> {
        let (mean, count) = (arguments.vector("mean")?, arguments.number("count")?);
        Self::checked(&mean, count, InverseWishart::from_arguments(arguments)?)
    }

    fn like(size: usize) -> Result<Self> {
        Self::checked(&vec![0.0; size], 1.0, InverseWishart::like(size)?)
    }
}
