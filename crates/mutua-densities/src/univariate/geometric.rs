//! The geometric distribution.

use super::bernoulli;
use super::prelude::*;

family! {
    /// The number of failures before the first success, in trials of probability `p`.
    Geometric = "geometric" {
        p: PositiveProbability, Shape;
    }
}

impl Family for Geometric {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Geometric)
    }

    fn support(&self) -> Space {
        Space::Counts { low: 0.0, high: if self.p == 1.0 { 0.0 } else { f64::INFINITY } }
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        smallvec![(-parameters[0]).ln_1p()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        times_ln(x.value(), constants[0])
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        -parameters[0].ln()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(bernoulli::kl(p[0], q[0]) / p[0])
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(self.kernel_constants(parameters))
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0].complement() / parameters[0]])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0]])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        natural[0].below(0.0).then(|| smallvec![-natural[0].exp_m1()])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        (expectation[0].to_f64() >= 0.0).then(|| smallvec![(expectation[0] + 1.0).recip()])
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let mean = parameters[0].complement() / parameters[0];
        match moment {
            Moment::Mean => Some(mean),
            Moment::Variance => Some(mean / parameters[0]),
            _ => None,
        }
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        Some(-times_ln(of_p(Moment::Mean)?, (-q[0]).ln_1p()) - q[0].ln())
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(Shares::from_ln_above((x + 1.0) * (-self.p).ln_1p()))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(0.0, self.p.recip()))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::regular(), Tail::exponential(-(-parameters[0]).ln_1p())])
    }
}
