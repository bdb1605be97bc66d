//! The Dirichlet family.

use mutua_numerics::special::{
    digamma, digamma_remainder, ln_ratio, polygamma, ratio_divergence, softplus,
    stirling_divergence,
};
use mutua_numerics::{Mask, bracketed_root};

use super::prelude::*;
use crate::univariate::{definition::Range, gamma};

/// The distribution on probability vectors with density proportional to `∏ xᵢ^(αᵢ − 1)`.
///
/// Its natural parameters are `α` itself, and its sufficient statistic is each `ln xᵢ`.
#[derive(Debug, Clone, PartialEq)]
pub struct Dirichlet {
    alpha: Numbers,
}

impl Dirichlet {
    /// The distribution with these concentrations.
    ///
    /// # Errors
    /// One of them, or their sum, is not positive and finite; or there are fewer than 2, or more
    /// than [`MAX_CLASSES`](crate::MAX_CLASSES).
    pub fn new(alpha: &[f64]) -> Result<Self> {
        checks::classes("alpha", alpha.len(), 2)?;
        checks::each("alpha", alpha, "positive and finite", |a| a > 0.0 && a.is_finite())?;
        Range::Positive.check("sum(alpha)", sum(alpha))?;
        Ok(Self { alpha: alpha.into() })
    }

    /// The concentrations `α`.
    pub fn alpha(&self) -> &[f64] {
        &self.alpha
    }

    /// How many classes there are.
    pub fn classes(&self) -> usize {
        self.alpha.len()
    }

    fn dimension(&self) -> usize {
        self.classes()
    }
}

#[inline(always)]
fn sum<R: Real>(entries: &[R]) -> R {
    let mut total = R::zero();
    for &entry in entries {
        total += entry;
    }
    total
}

/// `ψ(a) − ψ(total)`, the mean of `ln x` for a class of concentration `a`.
#[inline(always)]
fn mean_logarithm<R: Real>(a: R, total: R) -> R {
    ln_ratio(a, total) + (digamma_remainder(total) - digamma_remainder(a))
}

fn ln_normalizer<R: Real>(alpha: &[R]) -> R {
    outlined!(R, {
        let mut normalizer = -gamma::ln_normalizer(sum(alpha));
        for &a in alpha {
            normalizer += gamma::ln_normalizer(a);
        }
        normalizer
    })
}

pub(crate) fn entropy<R: Real>(alpha: &[R]) -> R {
    outlined!(R, {
        let (total, mut entropy) = (sum(alpha), ln_normalizer(alpha));
        for &a in alpha {
            entropy += (a - 1.0) * digamma_remainder(a) + (a / total).ln();
        }
        entropy - (total - alpha.len() as f64) * digamma_remainder(total)
    })
}

/// A Dirichlet vector is independent gammas divided by their sum, which is gamma too.
pub(crate) fn kl<R: Real>(p: &[R], q: &[R]) -> R {
    outlined!(R, {
        let (of_p, of_q, mut kl) = (sum(p), sum(q), R::zero());
        for (&a, &b) in p.iter().zip(q) {
            kl += gamma::kl([a, of_p], [b, of_q]);
        }
        kl - stirling_divergence(of_p, of_q)
    })
}

/// The same in its quick form. A rounding of the sums moves every ratio of means alike, which
/// changes their terms only to second order.
pub(crate) fn quick_kls(pairs: [Operand<'_>; 2], found: [&mut [f64]; 2]) -> bool {
    quick!(pairs, found, |p, q, _| {
        let (of_p, of_q, moved) = (sum(p), sum(q), p.len() as f64 * f64::EPSILON);
        let mut kl = -gamma::quick_shape_kl(of_p, of_q);
        kl.error = kl.error * (1.0 + moved / 1e-14) + of_q * (moved * moved);
        for (&a, &b) in p.iter().zip(q) {
            kl += gamma::quick_kl([a, of_p], [b, of_q]);
        }
        kl
    })
}

/// The positive number at which `ψ` has this `value`.
fn inverse_digamma(value: f64) -> f64 {
    // The start is right at both ends, and Newton's steps are in 1/x, in which ψ is convex.
    let step = |x: f64, _| x / ((digamma(x) - value) / (polygamma(1, x) * x) + 1.0);
    (0..5).fold(softplus(-value).recip(), step)
}

/// The concentrations under which the logarithms of the entries have these `means`.
pub(crate) fn from_mean_logarithms<R: Scalar>(means: &[R]) -> Option<Numbers<R>> {
    let slack = means.iter().fold(R::one(), |slack, mean| slack - mean.exp()).to_f64();
    if slack.is_nan() || slack <= 0.0 {
        return None;
    }
    // Each concentration follows from the total, so one equation remains: that they add up to it.
    let given_total = |ln_total: f64| {
        let offset = digamma(ln_total.exp());
        means.iter().map(move |mean| inverse_digamma(mean.to_f64() + offset))
    };
    let excess = |ln_total: f64| given_total(ln_total).sum::<f64>().ln() - ln_total;
    // This bounds the total, and is so near a large one that rounding would mislead a search.
    let ln_bound = (means.len() as f64 * 0.5 / slack).ln() + (-1.0 / means.len() as f64).ln_1p();
    let ln_total = if slack < 1e-8 * means.len() as f64 && excess(ln_bound).abs() < 1e-13 {
        ln_bound
    } else {
        bracketed_root(excess, -300.0, ln_bound + 3.0, 1e-9)?.value
    };
    let mut alpha: Numbers<R> = given_total(ln_total).map(R::constant).collect();
    // Newton's method gives the precision and derivatives of `R`. The Jacobian is diagonal less a constant.
    for _ in 0..if R::EXTENDED { 6 } else { 3 } {
        if R::IS_F64 {
            // A step makes good the rounding of those before it, so their bound is dropped.
            alpha.iter_mut().for_each(|a| *a = R::constant(a.to_f64()));
        }
        let total = sum(&alpha);
        let weights: Numbers<R> = alpha.iter().map(|&a| polygamma(1, a).recip()).collect();
        let steps: Numbers<R> = (0..alpha.len())
            .map(|i| (means[i] - mean_logarithm(alpha[i], total)) * weights[i])
            .collect();
        let shared = sum(&steps) / (polygamma(1, total).recip() - sum(&weights));
        for ((a, step), weight) in alpha.iter_mut().zip(steps).zip(weights) {
            *a += step + shared * weight;
        }
    }
    alpha.iter().all(|a| a.above(0.0)).then_some(alpha)
}

impl Family for Dirichlet {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Dirichlet)
    }

    fn signature(&self) -> Vec<Parameter> {
        let space = Space::Product(vec![Space::POSITIVE; self.classes()]);
        vec![Parameter { name: "alpha", space, role: Role::Shape }]
    }

    fn parameters(&self) -> Numbers {
        self.alpha.clone()
    }

    fn with_parameters(&self, parameters: &[f64]) -> Result<Self> {
        checks::count(self, parameters, self.classes())?;
        Self::new(parameters)
    }

    fn support(&self) -> Space {
        Space::Simplex { classes: self.classes() }
    }

    fn ln_kernel<R: Real>(&self, parameters: &[R], point: &[R]) -> R {
        // Taken about the mean, so that large concentrations do not cancel against the normaliser.
        outlined!(R, {
            let (total, mut kernel) = (sum(parameters), R::zero());
            for (&a, &x) in parameters.iter().zip(point) {
                let mean = a / total;
                let mut term = -a * ratio_divergence(x, mean) - x.ln();
                if x.is_zero().any() {
                    let power = R::select(a.equal(R::one()), R::zero(), (a - 1.0) * x.ln());
                    term = R::select(x.is_zero(), power + a * mean.ln().complement(), term);
                }
                kernel += term;
            }
            kernel
        })
    }

    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        ln_normalizer(parameters)
    }

    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(kl(p, q))
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(entropy(parameters))
    }

    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(Numbers::from_slice(parameters))
    }

    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let total = sum(parameters);
        Some(parameters.iter().map(|&a| mean_logarithm(a, total)).collect())
    }

    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(point.iter().map(|x| x.ln()).collect())
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        natural.iter().all(|a| a.above(0.0)).then(|| Numbers::from_slice(natural))
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        from_mean_logarithms(expectation)
    }

    fn mean_vector(&self) -> Result<Numbers> {
        let total = sum(&self.alpha);
        Ok(self.alpha.iter().map(|a| a / total).collect())
    }

    fn covariance_matrix(&self) -> Result<Matrix> {
        let (mean, total) = (self.mean_vector()?, sum(&self.alpha));
        // The sum of the other means keeps its digits where 1 − mean would not.
        let others = |i: usize| sum(&mean[..i]) + sum(&mean[i + 1..]);
        checks::covariances(self.classes(), |i, j| {
            mean[i] * if i == j { others(i) } else { -mean[j] } / (total + 1.0)
        })
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let point = checks::room(point, self.classes())?;
        let logits: Numbers = self.alpha.iter().map(|&a| draws::ln_gamma_variate(rng, a)).collect();
        let largest = logits.iter().copied().fold(f64::MIN, f64::max);
        let shares: Numbers = logits.iter().map(|logit| (logit - largest).exp()).collect();
        let total = sum(&shares);
        point.iter_mut().zip(&shares).for_each(|(entry, share)| *entry = share / total);
        Ok(())
    }
}

impl Shortcuts for Dirichlet {
    fn quick_kls(&self, pairs: [Operand<'_>; 2], found: [&mut [f64]; 2]) -> bool {
        quick_kls(pairs, found)
    }

    quick_entropies!(entropy);
}

impl Notation for Dirichlet {
    const NAME: &'static str = "dirichlet";
    const PARAMETERS: &'static [&'static str] = &["alpha"];
    const SHAPES: &'static [Shape] = &[Shape::Vector];

    fn from_arguments(arguments: &mut Arguments) -> Result<Self> {
        Self::new(&arguments.vector("alpha")?)
    }

    fn like(size: usize) -> Result<Self> {
        Self::new(&vec![1.0; size])
    }
}
