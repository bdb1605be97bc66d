//! The exponential distribution.

use super::gamma;
use super::prelude::*;

family! {
    /// The density `rate · exp(−rate · x)` for `x ≥ 0`.
    Exponential = "exponential" {
        rate: Positive, Shape;
    }
}

impl Family for Exponential {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Scale(1.0))
    }

    fn support(&self) -> Space {
        Space::POSITIVE
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        -x.value() * constants[0]
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        -parameters[0].ln()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(ratio_divergence(q[0], p[0]))
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![-parameters[0]])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0].recip()])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0]])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        natural[0].below(0.0).then(|| smallvec![-natural[0]])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        expectation[0].above(0.0).then(|| smallvec![expectation[0].recip()])
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let rate = parameters[0];
        match moment {
            Moment::DistanceFrom(point) if point.above(0.0) => {
                Some(point + ((-point * rate).exp() * 2.0 - 1.0) / rate)
            }
            _ => gamma::moment_of([R::one(), rate], moment),
        }
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        Some(of_p(Moment::Mean)? * q[0] - q[0].ln())
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(Shares::from_ln_above(-self.rate * x))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(-shares.ln_above() / self.rate)
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(-self.rate.ln(), 1.0))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::regular(), Tail::exponential(parameters[0])])
    }
}
