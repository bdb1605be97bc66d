//! The normal–inverse-gamma family.

use mutua_core::Error;
use mutua_numerics::special::ratio_divergence;

use super::prelude::*;
use super::{InverseWishart, NormalInverseWishart};
use crate::univariate::definition::Range;
use crate::univariate::gamma;
use crate::{DefaultVolume, InverseGamma};

/// The conjugate prior of a normal's mean `μ` and variance `v`: `v` is [`InverseGamma`] with `shape`
/// and `scale`, and then `μ` is normal about `mean` with variance `v / count`.
///
/// A point is `(μ, v)`. This is the [`NormalInverseWishart`] distribution in one dimension with twice
/// the shape and the scale, and has its sufficient statistic `(μ/v, μ²/v, −ln v, 1/v)`.
#[derive(Debug, Clone, PartialEq)]
pub struct NormalInverseGamma(Box<NormalInverseWishart>);

impl NormalInverseGamma {
    /// The distribution with these parameters.
    ///
    /// # Errors
    /// `mean` is not finite, or another parameter is not positive and below 8e307.
    pub fn new(mean: f64, count: f64, shape: f64, scale: f64) -> Result<Self> {
        Range::Finite.check("mean", mean)?;
        let doubled = |name, value: f64| match Range::Positive.check(name, value)? {
            ..8e307 => Ok(2.0 * value),
            _ => Err(Error::invalid_parameter(name, "below 8e307", value)),
        };
        let variance = InverseWishart::from_parameters(
            1,
            &[doubled("shape", shape)?, doubled("scale", scale)?],
        )?;
        Ok(Self(Box::new(NormalInverseWishart::checked(&[mean], count, variance)?)))
    }

    /// The centre of the distribution of `μ`.
    pub fn mean(&self) -> f64 {
        self.0.mean()[0]
    }

    /// How many observations the centre is worth.
    pub fn count(&self) -> f64 {
        self.0.count()
    }

    /// The shape of the distribution of `v`.
    pub fn shape(&self) -> f64 {
        0.5 * self.0.df()
    }

    /// The scale of the distribution of `v`.
    pub fn scale(&self) -> f64 {
        0.5 * self.0.covariance().definite_scale().triangle()[0]
    }

    fn dimension(&self) -> usize {
        1
    }

    fn variance_marginal(&self) -> Result<InverseGamma> {
        InverseGamma::new(self.shape(), self.scale())
    }
}

impl From<NormalInverseGamma> for NormalInverseWishart {
    fn from(member: NormalInverseGamma) -> Self {
        *member.0
    }
}

/// The parameters with the last two multiplied by `factor`: 2 towards the Wishart form, ½ from it.
#[inline(always)]
fn rescaled<R: Real>(parameters: &[R], factor: f64) -> Numbers<R> {
    Numbers::from_buf([
        parameters[0],
        parameters[1],
        parameters[2] * factor,
        parameters[3] * factor,
    ])
}

impl Family for NormalInverseGamma {
    basics!();

    fn facts(&self) -> Facts {
        // Under the Fisher–Rao volume the posterior cannot be normalised, whatever the rows.
        Facts { default_volume: DefaultVolume::Coordinate, ..Facts::of(Metric::NormalInverseGamma) }
    }

    fn signature(&self) -> Vec<Parameter> {
        let shape = |name| Parameter { name, space: Space::POSITIVE, role: Role::Shape };
        let mean = Parameter { name: "mean", space: Space::LINE, role: Role::Location };
        vec![mean, shape("count"), shape("shape"), shape("scale")]
    }

    fn parameters(&self) -> Numbers {
        Numbers::from_buf([self.mean(), self.count(), self.shape(), self.scale()])
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        checks::count(self, parameters, 4)?;
        Self::new(parameters[0], parameters[1], parameters[2], parameters[3])
    }

    fn support(&self) -> Space {
        Space::half_plane()
    }

    // The kernel and KL are written out, since matrices of one entry would be slow on lanes.
    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        let (mean, count, shape, scale) =
            (parameters[0], parameters[1], parameters[2], parameters[3]);
        outlined!(R, {
            let of_location = (point[0] - mean).square() * count / point[1];
            -shape * ratio_divergence(scale / shape, point[1])
                - point[1].ln() * 1.5
                - of_location * 0.5
        })
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        self.0.ln_normalizer(&rescaled(parameters, 2.0))
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        outlined!(R, {
            let of_means =
                ratio_divergence(q[1], p[1]) + (p[0] - q[0]).square() * q[1] * (p[2] / p[3]);
            Some(gamma::kl([p[2], p[3]], [q[2], q[3]]) + of_means * 0.5)
        })
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        self.0.entropy_formula(&rescaled(parameters, 2.0))
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        self.0.natural_parameters(&rescaled(parameters, 2.0))
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        self.0.expectation_parameters(&rescaled(parameters, 2.0))
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        self.0.sufficient_statistic(point)
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        Some(rescaled(&self.0.parameters_from_natural(natural)?, 0.5))
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        Some(rescaled(&self.0.parameters_from_expectation(expectation)?, 0.5))
    }

    fn mean_vector(&self) -> Result<Numbers> {
        Ok(Numbers::from_slice(&[self.mean(), self.variance_marginal()?.mean_vector()?[0]]))
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        let of_variance = self.variance_marginal()?.covariance_matrix()?[(0, 0)];
        let variances = [self.mean_vector()?[1] / self.count(), of_variance];
        checks::covariances(2, |i, j| if i == j { variances[i] } else { 0.0 })
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        self.0.draw(rng, point)
    }

    fn shrunk(&self) -> Result<Vec<(f64, Numbers)>> {
        let with_mean = |(weight, variance): (f64, Numbers)| {
            (weight, Numbers::from_slice(&[self.mean(), variance[0]]))
        };
        Ok(self.variance_marginal()?.shrunk()?.into_iter().map(with_mean).collect())
    }
}

impl Shortcuts for NormalInverseGamma {}

impl Notation for NormalInverseGamma {
    const NAME: &'static str = "normal_inverse_gamma";
    const PARAMETERS: &'static [&'static str] = &["mean", "count", "shape", "scale"];
    const SHAPES: &'static [Shape] = &[Shape::Number; 4];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self> {
        let mut number = |name| arguments.number(name);
        Self::new(number("mean")?, number("count")?, number("shape")?, number("scale")?)
    }

    fn like(_size: usize) -> Result<Self> {
        Self::new(0.0, 1.0, 1.0, 1.0)
    }
}
