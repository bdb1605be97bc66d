//! The Bernoulli distribution.

use super::binomial;
use super::prelude::*;

family! {
    /// 1 with probability `p`, and otherwise 0.
    Bernoulli = "bernoulli" {
        p: Probability, Shape;
    }
}

impl Family for Bernoulli {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Binomial)
    }

    fn support(&self) -> Space {
        binomial::support(1.0, self.p)
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        smallvec![parameters[0].ln(), (-parameters[0]).ln_1p()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        R::select(x.value().is_zero(), constants[1], constants[0])
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, _parameters: &[R]) -> R {
        R::zero()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(kl(p[0], q[0]))
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![logit(parameters[0])])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0]])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0]])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![from_logit(natural[0])])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        is_probability(expectation[0]).then(|| smallvec![expectation[0]])
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(entropy(parameters[0]))
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        binomial::moment_of([R::one(), parameters[0]], moment)
    }

    fn shares_formula(&self, _zero: f64) -> Option<Shares> {
        Some(Shares::from_above(self.p))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.p, 1.0))
    }

    fn tails<R: Scalar>(&self, _parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::regular(); 2])
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        put_draw(f64::from(rng.random::<f64>() < self.p), point)
    }
}

#[inline(always)]
pub(super) fn kl<R: Real>(p: R, q: R) -> R {
    mass_divergence(p, q, q - p) + mass_divergence(p.complement(), q.complement(), p - q)
}

pub(super) fn entropy<R: Real>(p: R) -> R {
    -(times_ln(p, p.ln()) + times_ln(p.complement(), (-p).ln_1p()))
}

#[inline(always)]
pub(super) fn logit<R: Real>(p: R) -> R {
    p.ln() - (-p).ln_1p()
}

pub(super) fn from_logit<R: Real>(logit: R) -> R {
    ((-logit).exp() + 1.0).recip()
}

pub(super) fn is_probability<R: Scalar>(p: R) -> bool {
    (0.0..=1.0).contains(&p.to_f64())
}
