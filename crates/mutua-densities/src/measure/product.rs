//! The Bayesian product within a family.

use mutua_core::{Error, Result};
use mutua_numerics::{Matrix, Numbers, Real, Wide};

use super::closed::{by_axes, closed_under, not_closed, pairs, widened};
use crate::{Categorical, Distribution, Family, Mixture, MultivariateNormal, Normal};

/// The Bayesian product, `p · q = p q / ∫ p q`: the posterior from a prior and a likelihood.
///
/// ```
/// use mutua_densities::{BayesianProduct, Beta};
///
/// let posterior = Beta::new(2.0, 3.0)?.bayesian_product(&Beta::new(5.0, 1.0)?)?;
/// assert_eq!(posterior, Beta::new(6.0, 3.0)?);
/// # Ok::<(), mutua_core::Error>(())
/// ```
pub trait BayesianProduct: Sized {
    /// `self · other`, with both densities taken against the coordinate volume.
    ///
    /// # Errors
    /// The spaces differ; the product has infinite mass, or none; or it is not in the family, and
    /// [`Density::times`](crate::Density::times) must be used.
    fn bayesian_product(&self, other: &Self) -> Result<Self>;
}

pub(super) fn disjoint() -> Error {
    Error::Undefined("the product is 0 everywhere, since the supports do not meet".into())
}

/// The member whose natural parameters are `θₚ + θ_q`, plus `base` for the one at `index`: the part
/// of the density that all members share is there twice.
///
/// It works in extended precision, since natural parameters cancel far from the origin.
fn natural_sum<F: Family>(p: &F, q: &F, index: usize, base: f64) -> Result<F> {
    p.view().check_same_space(q.view())?;
    let natural = |member: &F| member.natural_parameters(&member.precise_parameters::<Wide>());
    let parameters = natural(p).zip(natural(q)).and_then(|(mut sum, other)| {
        sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
        sum[index] += Wide::constant(base);
        p.parameters_from_natural(&sum)
    });
    let parameters =
        parameters.ok_or_else(|| Error::Divergent("the integral of the product".into()))?;
    p.with_parameters(&parameters.into_iter().map(f64::from).collect::<Numbers>())
}

/// `a + b − 1`, if that is a valid shape.
fn joint_shape(a: f64, b: f64) -> Result<f64> {
    Some(a.max(b) - 1.0 + a.min(b))
        .filter(|&shape| shape > 0.0)
        .ok_or_else(|| Error::Divergent("the integral of the product".into()))
}

fn of_normals(p: &Normal, q: &Normal) -> Result<Normal> {
    let (narrow, wide) = if p.sd() <= q.sd() { (p, q) } else { (q, p) };
    let ratio = narrow.sd() / wide.sd();
    let share = ratio * ratio / (1.0 + ratio * ratio);
    Normal::new(
        narrow.mean() + (share * wide.mean() - share * narrow.mean()),
        narrow.sd() / ratio.hypot(1.0),
    )
}

fn of_vectors(p: &MultivariateNormal, q: &MultivariateNormal) -> Result<MultivariateNormal> {
    p.view().check_same_space(q.view())?;
    if p.cholesky_error().max(q.cholesky_error()) > 1e-11 {
        return natural_sum(p, q, 0, 0.0);
    }
    // Well-conditioned precisions can be added in `f64`, about the mean that moves less.
    let (size, [of_p, of_q]) =
        (p.dimension(), [p, q].map(|member| member.covariance().positive_definite_inverse()));
    let covariance =
        Matrix::from_fn(size, size, |i, j| of_p[(i, j)] + of_q[(i, j)]).positive_definite_inverse();
    let moved = |from: &MultivariateNormal, to: &MultivariateNormal, pull: &Matrix| {
        covariance
            .times(&pull.times(&Matrix::from_fn(size, 1, |i, _| to.mean()[i] - from.mean()[i])))
    };
    let (from_p, from_q) = (moved(p, q, &of_q), moved(q, p, &of_p));
    let entry = |i| match (from_p[(i, 0)], from_q[(i, 0)]) {
        (step, other) if step.abs() <= other.abs() => p.mean()[i] + step,
        (_, step) => q.mean()[i] + step,
    };
    MultivariateNormal::from_upper_triangle(
        &(0..size).map(entry).collect::<Numbers>(),
        &covariance.upper_triangle().collect::<Numbers>(),
    )
}

fn of_classes(p: &Categorical, q: &Categorical) -> Result<Categorical> {
    p.view().check_same_space(q.view())?;
    let logits: Vec<f64> =
        p.ln_probabilities().iter().zip(q.ln_probabilities()).map(|(p, q)| p + q).collect();
    if logits.iter().all(|logit| logit.is_infinite()) {
        return Err(disjoint());
    }
    let product = Categorical::from_logits(&logits)?;
    if product.underflows() { Ok(product) } else { Categorical::new(product.probabilities()) }
}

closed_under! {
    BayesianProduct::bayesian_product;
    Normal => |p, q| of_normals(p, q),
    MultivariateNormal => |p, q| of_vectors(p, q),
    DiagonalNormal => |p, q| by_axes(p, q, of_normals),
    LogNormal => |p, q| {
        let of_logarithms = of_normals(&Normal::new(p.mu(), p.sigma())?, &Normal::new(q.mu(), q.sigma())?)?;
        Self::new(of_logarithms.mean() - of_logarithms.sd().square(), of_logarithms.sd())
    },
    Exponential => |p, q| Self::new(p.rate() + q.rate()),
    Gamma => |p, q| Self::new(joint_shape(p.shape(), q.shape())?, p.rate() + q.rate()),
    InverseGamma => |p, q| Self::new(p.shape() + q.shape() + 1.0, p.scale() + q.scale()),
    Beta => |p, q| Self::new(joint_shape(p.alpha(), q.alpha())?, joint_shape(p.beta(), q.beta())?),
    Pareto => |p, q| Self::new(p.scale().max(q.scale()), p.shape() + q.shape() + 1.0),
    Uniform => |p, q| Self::new(p.low().max(q.low()), p.high().min(q.high())).map_err(|_| disjoint()),
    VonMises => |p, q| natural_sum(p, q, 0, 0.0),
    Bernoulli => |p, q| {
        let [p, q] = [p, q].map(|member| Categorical::new(&[1.0 - member.p(), member.p()]));
        Self::new(of_classes(&p?, &q?)?.probabilities()[1])
    },
    Geometric => |p, q| Self::new(p.p() + q.p() * (1.0 - p.p())),
    Categorical => |p, q| of_classes(p, q),
    Dirichlet => |p, q| {
        p.view().check_same_space(q.view())?;
        Self::new(&p.alpha().iter().zip(q.alpha()).map(|(&a, &b)| joint_shape(a, b)).collect::<Result<Numbers>>()?)
    },
    VonMisesFisher => |p, q| natural_sum(p, q, 0, 0.0),
    Wishart => |p, q| natural_sum(p, q, 0, -0.5 * (p.dimension() + 1) as f64),
    InverseWishart => |p, q| natural_sum(p, q, 0, 0.5 * (p.dimension() + 1) as f64),
    NormalInverseGamma => |p, q| natural_sum(p, q, 2, 1.5),
    NormalInverseWishart => |p, q| natural_sum(p, q, p.dimension() + 1, 0.5 * (p.dimension() + 2) as f64),
}

/// Also an exponential with a gamma, and mixtures, whose weights follow their components' overlaps.
impl BayesianProduct for Distribution {
    fn bayesian_product(&self, other: &Self) -> Result<Self> {
        if !matches!((self, other), (Self::Mixture(_), _) | (_, Self::Mixture(_))) {
            let (p, q) = (widened(self)?, widened(other)?);
            let product = within_family(self, other).or_else(|| within_family(&p, &q));
            return product.unwrap_or_else(|| Err(not_closed("product", "times", self, other)));
        }
        let (mut logits, mut components) = (Vec::new(), Vec::new());
        for (weight, p, q) in pairs(self, other)? {
            let product = match p.bayesian_product(q) {
                Err(error) if error == disjoint() => continue,
                product => product?,
            };
            // ∫ p q is p q over the product's density, at any point.
            let point = &product
                .shrunk()
                .or_else(|_| product.sample(1, 0).map(|point| vec![(1.0, point.into())]))?[0]
                .1;
            logits.push(
                weight.ln() + p.ln_density(point)? + q.ln_density(point)?
                    - product.ln_density(point)?,
            );
            components.push(product);
        }
        let weights = Categorical::from_logits(&logits).map_err(|_| disjoint())?;
        Ok(Mixture::new(weights.probabilities(), components)?.into())
    }
}
