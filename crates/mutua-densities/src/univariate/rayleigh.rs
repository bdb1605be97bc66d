//! The Rayleigh distribution.

use super::prelude::*;
use super::weibull;

family! {
    /// The density `x exp(−x² / (2 scale²)) / scale²` for `x ≥ 0`: the length of a pair of
    /// independent normals of mean 0 and sd `scale`.
    Rayleigh = "rayleigh" {
        scale: Positive, Scale;
    }
}

/// The shape and the scale of the same distribution as a Weibull.
fn as_weibull<R: Real>(scale: R) -> [R; 2] {
    [R::constant(2.0), scale * R::constant(2.0).sqrt()]
}

impl Family for Rayleigh {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Scale(4.0))
    }

    fn support(&self) -> Space {
        Space::POSITIVE
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        x.ln() - (x.value() / constants[0]).square() * 0.5
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        parameters[0].ln() * 2.0
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(ratio_divergence(p[0], q[0]) * 2.0 + ((p[0] - q[0]) / q[0]).square())
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0].square().recip() * -0.5])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0].square() * 2.0])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0].square()])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        natural[0].below(0.0).then(|| smallvec![(natural[0].recip() * -0.5).sqrt()])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        expectation[0].above(0.0).then(|| smallvec![(expectation[0] * 0.5).sqrt()])
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        weibull::moment_of(as_weibull(parameters[0]), moment)
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        weibull::cross_entropy(as_weibull(q[0]), of_p)
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(Shares::from_ln_above(-0.5 * (x / self.scale).square()))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(self.scale * (-2.0 * shares.ln_above()).sqrt())
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.scale.ln() + 0.5 * f64::ln_2(), 0.5))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        let (index, rate) = (R::constant(2.0), parameters[0].square().recip() * 0.5);
        Some([Tail::power_law(index), Tail::power_law(-index).plus(Growth::Power(2.0), rate)])
    }
}
