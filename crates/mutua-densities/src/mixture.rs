//! Weighted sums of distributions on one space.

use mutua_core::{Error, Result, Space};
use mutua_numerics::special::ln_add_exp;
use mutua_numerics::{Mask, Matrix, Numbers, Real, Scalar, outlined};
use rand::{Rng, RngExt};

use crate::multivariate::checks;
use crate::notation::{Arguments, Notation};
use crate::view::{ends, outside};
use crate::{
    DefaultVolume, Distribution, Facts, Family, KernelKind, Moment, Parameter, Role, Shape,
    Shortcuts, Site, Value, View,
};

/// The most components of a mixture, counting those of mixtures inside it. An integral costs
/// their square, since it needs nodes near each.
pub const MAX_COMPONENTS: usize = 10_000;
/// How deeply mixtures may be nested.
pub const MAX_NESTING: usize = 16;

/// The density `Σ wₖ pₖ`. The components may be of different families on one space.
///
/// Its parameters are the weights, and then those of each component.
///
/// ```
/// use mutua_densities::{Family, Mixture, Normal};
///
/// let humps = Mixture::new(&[0.25, 0.75], [Normal::new(-1.0, 1.0)?, Normal::new(3.0, 0.5)?])?;
/// assert_eq!(humps.mean()?, 2.0);
/// # Ok::<(), mutua_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Mixture<F = Distribution> {
    weights: Vec<f64>,
    components: Vec<F>,
    support: Space,
}

impl<F: Family> Mixture<F> {
    /// The mixture whose weights are in proportion to these.
    ///
    /// # Errors
    /// The weights do not fit, the components are on different spaces, or the mixture is past
    /// [`MAX_COMPONENTS`] or [`MAX_NESTING`].
    pub fn new(weights: &[f64], components: impl IntoIterator<Item = F>) -> Result<Self> {
        let components: Vec<F> = components.into_iter().collect();
        if weights.len() != components.len() || weights.is_empty() {
            return Err(Error::InvalidInput(format!(
                "a mixture needs components, and one weight for each, but has {} and {} weights",
                components.len(),
                weights.len()
            )));
        }
        let first = components[0].view();
        components.iter().try_for_each(|other| first.check_same_space(other.view()))?;
        let total = checks::positive_total("weights", weights)?;
        let weights = checks::renormalised(weights, total).unwrap_or_else(|| weights.to_vec());
        let present = weights.iter().zip(&components).filter(|(weight, _)| **weight > 0.0);
        let support =
            present.map(|(_, component)| component.support()).reduce(hull).unwrap_or(Space::LINE);
        let mixture = Self { weights, components, support };
        let (count, depth) = size(mixture.view());
        Error::check_limit("the number of components", count, MAX_COMPONENTS)?;
        Error::check_limit("the nesting of mixtures", depth, MAX_NESTING)?;
        Ok(mixture)
    }

    /// The weights.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The components.
    pub fn components(&self) -> &[F] {
        &self.components
    }

    /// The components that have weight.
    fn present(&self) -> impl Iterator<Item = (f64, &F)> {
        self.weights.iter().copied().zip(&self.components).filter(|(weight, _)| *weight > 0.0)
    }

    /// Each component, with its weight and its own parameters among `parameters`.
    fn split<'a, R: Copy>(
        &'a self,
        parameters: &'a [R],
    ) -> impl Iterator<Item = (R, &'a F, &'a [R])> {
        let (weights, mut rest) = parameters.split_at(self.weights.len());
        weights.iter().zip(&self.components).map(move |(&weight, component)| {
            let own;
            (own, rest) = rest.split_at(component.parameters().len());
            (weight, component, own)
        })
    }

    fn ln_sum<R: Real>(&self, parameters: &[R], x: Site<R>, point: &[R]) -> R {
        ln_sum(&self.mixed().unwrap_or_default(), parameters, x, &|index, own| {
            let component = &self.components[index];
            let ln_kernel = match point.len() {
                0 | 1 => component.ln_kernel_at(&component.kernel_constants(own), x),
                _ => component.ln_kernel(own, point),
            };
            ln_kernel - component.ln_normalizer(own)
        })
    }
}

/// `ln Σ wₖ pₖ` for the mixture of these `components` at other `parameters`, where `ln_density`
/// gives `ln pₖ` from `k` and its own parameters. `x` is the point, if that is univariate.
pub(crate) fn ln_sum<R: Real>(
    components: &[(f64, View<'_>)],
    parameters: &[R],
    x: Site<R>,
    ln_density: &dyn Fn(usize, &[R]) -> R,
) -> R {
    outlined!(R, {
        let nothing = R::constant(f64::NEG_INFINITY);
        let (mut sum, mut rest) = (nothing, &parameters[components.len()..]);
        for (index, (&weight, (_, component))) in parameters.iter().zip(components).enumerate() {
            let (stored, own) = (component.parameters(), rest);
            let (own, mut absent) = (&own[..stored.len()], weight.is_zero());
            rest = &rest[stored.len()..];
            // A support that moves is known only at the component's own parameters.
            let is_own = |(&own, &stored): (&R, &f64)| own.equal(R::constant(stored)).all();
            if component.has_fixed_support() || own.iter().zip(&stored).all(is_own) {
                absent = absent | outside(&component.support(), x);
            }
            if !absent.all() {
                let term = weight.ln() + ln_density(index, own);
                let both = R::select(sum.equal(nothing), term, ln_add_exp(sum, term));
                sum = R::select(absent | term.equal(nothing), sum, both);
            }
        }
        sum
    })
}

fn hull(mut space: Space, other: Space) -> Space {
    if let Space::Interval { low, high } | Space::Counts { low, high } = &mut space {
        let [from, to] = ends(&other);
        (*low, *high) = (low.min(from), high.max(to));
    }
    space
}

/// How many components there are in all, and how deeply they are nested.
fn size(member: View<'_>) -> (usize, usize) {
    let Some(components) = member.mixed() else { return (1, 0) };
    let sizes = components.into_iter().map(|(_, component)| size(component));
    sizes.fold((0, 1), |(count, depth), inner| (count + inner.0, depth.max(inner.1 + 1)))
}

impl<F: Family> Family for Mixture<F> {
    const KERNEL: KernelKind = KernelKind::OfComponents;

    fn name(&self) -> &'static str {
        <Mixture>::NAME
    }

    fn facts(&self) -> Facts {
        let is_free = |component: &F| component.facts().has_free_parameters;
        let has_free_parameters = self.components.iter().all(is_free);
        let default_volume = DefaultVolume::for_support(self.has_fixed_support());
        Facts { default_volume, has_free_parameters, ..Facts::default() }
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
    }

    fn signature(&self) -> Vec<Parameter> {
        let space = Space::Simplex { classes: self.weights.len() };
        let of_components = self.components.iter().flat_map(F::signature).map(|own| {
            // One component's location does not shift the whole.
            Parameter { role: if own.role == Role::Fixed { own.role } else { Role::Shape }, ..own }
        });
        [Parameter { name: "weights", space, role: Role::Shape }]
            .into_iter()
            .chain(of_components)
            .collect()
    }

    fn parameters(&self) -> Numbers {
        self.weights.iter().copied().chain(self.components.iter().flat_map(F::parameters)).collect()
    }

    fn precise_parameters<R: Real>(&self) -> Numbers<R> {
        let weights = self.weights.iter().map(|&weight| R::constant(weight));
        weights.chain(self.components.iter().flat_map(F::precise_parameters::<R>)).collect()
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        if parameters.len() != self.parameters().len() {
            return Err(crate::univariate::definition::wrong_count(self, parameters.len()));
        }
        checks::total_of_shares("weights", &parameters[..self.weights.len()])?;
        let components =
            self.split(parameters).map(|(_, component, own)| component.with_parameters(own));
        Self::new(&parameters[..self.weights.len()], components.collect::<Result<Vec<_>>>()?)
    }

    fn is_same_family(&self, other: &Self) -> bool {
        self.components.len() == other.components.len()
            && self.components.iter().zip(&other.components).all(|(a, b)| a.is_same_family(b))
    }

    /// The least interval, or run of counts, that holds the support of every component.
    fn support(&self) -> Space {
        self.support.clone()
    }

    fn has_fixed_support(&self) -> bool {
        self.components.iter().all(F::has_fixed_support)
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        self.ln_sum(parameters, Site::at(point[0]), point)
    }

    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        self.ln_sum(constants, x, &[])
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        parameters[..self.weights.len()].iter().fold(R::zero(), |sum, &weight| sum + weight).ln()
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        if self.support() == Space::Circle {
            return None;
        }
        let mean_of = |value: &dyn Fn(&F, &[R]) -> Option<R>| {
            let (mut sum, mut total) = (R::zero(), R::zero());
            for (weight, component, own) in self.split(parameters).filter(|part| part.0.above(0.0))
            {
                (sum, total) = (sum + weight * value(component, own)?, total + weight);
            }
            Some(sum / total)
        };
        let variance = |centre: Moment<R>| {
            let mean = self.moment_formula(parameters, centre)?;
            mean_of(&|component, own| {
                let shift = component.moment_formula(own, centre)? - mean;
                Some(component.moment_formula(own, moment)? + shift.square())
            })
        };
        match moment {
            Moment::Variance => variance(Moment::Mean),
            Moment::VarianceOfLn => variance(Moment::MeanOfLn),
            Moment::LnLaplaceTransform(_) | Moment::LnPower(_) => {
                mean_of(&|component, own| Some(component.moment_formula(own, moment)?.exp()))
                    .map(R::ln)
            }
            _ => mean_of(&|component, own| component.moment_formula(own, moment)),
        }
    }

    fn mean_vector(&self) -> Result<Numbers> {
        if self.view().is_univariate() {
            return Ok(Numbers::from_slice(&[self.view().mean()?]));
        }
        let mut mean = Numbers::from_elem(0.0, self.support().width());
        for (weight, component) in self.present() {
            mean.iter_mut()
                .zip(component.mean_vector()?)
                .for_each(|(sum, own)| *sum += weight * own);
        }
        Ok(mean)
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        if self.view().is_univariate() {
            return Ok(Matrix::from_column(&[self.view().variance()?]));
        }
        let mean = self.mean_vector()?;
        let mut sum = None;
        for (weight, component) in self.present() {
            let (own, centre) = (component.covariance_matrix()?, component.mean_vector()?);
            sum = Some(Matrix::from_fn(own.rows(), own.rows(), |i, j| {
                let between = (centre[i] - mean[i]) * (centre[j] - mean[j]);
                weight * (own[(i, j)] + between)
                    + sum.as_ref().map_or(0.0, |sum: &Matrix| sum[(i, j)])
            }));
        }
        Ok(sum.unwrap_or_else(|| Matrix::zeros(0, 0)))
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let (mut left, mut chosen) = (rng.random::<f64>(), &self.components[0]);
        for (weight, component) in self.present() {
            (left, chosen) = (left - weight, component);
            if left < 0.0 {
                break;
            }
        }
        chosen.draw(rng, point)
    }
}

impl<F: Family> Shortcuts for Mixture<F> {
    fn mixed(&self) -> Option<Vec<(f64, View<'_>)>> {
        Some(self.weights.iter().copied().zip(self.components.iter().map(F::view)).collect())
    }

    fn is_rounded(&self) -> bool {
        self.components.iter().any(|component| component.view().is_rounded())
    }
}

impl Notation for Mixture {
    const NAME: &'static str = "mixture";
    const PARAMETERS: &'static [&'static str] = &["weights", "components"];
    const SHAPES: &'static [Shape] = &[Shape::Vector, Shape::Distributions];

    fn from_arguments(given: &mut Arguments) -> Result<Self> {
        let weights = given.vector("weights")?;
        let mixture = Self::new(&weights, given.distributions("components")?)?;
        // In what is typed, a sum far from 1 is more likely a slip than a list of proportions.
        checks::total_of_shares("weights", &weights).map(|_| mixture)
    }

    fn like(_size: usize) -> Result<Self> {
        Err(Error::InvalidInput("a mixture's components do not fit in columns of numbers".into()))
    }

    fn arguments(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("weights", Value::Vector(self.weights.clone())),
            ("components", Value::Distributions(self.components.clone())),
        ]
    }
}
