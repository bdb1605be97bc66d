//! The log-normal distribution.

use super::prelude::*;
use crate::Normal;

family! {
    /// The distribution of `exp(x)`, where `x` is normal with mean `mu` and sd `sigma`.
    LogNormal = "log_normal" {
        mu: Finite, Shape;
        sigma: Positive, Shape;
    }
}

impl Family for LogNormal {
    basics!();

    fn facts(&self) -> Facts {
        Facts { precision: Some(self.sigma.powi(-2)), ..Facts::of(Metric::NORMAL) }
    }

    fn support(&self) -> Space {
        Space::POSITIVE
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        LOGARITHM.kernel_constants(parameters)
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        let ln = x.ln();
        LOGARITHM.ln_kernel_at(constants, Site::at(ln)) - ln
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        LOGARITHM.ln_normalizer(parameters)
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        LOGARITHM.kl_formula(p, q)
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        LOGARITHM.natural_parameters(parameters)
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        LOGARITHM.expectation_parameters(parameters)
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        LOGARITHM.sufficient_statistic(&[point[0].ln()])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        LOGARITHM.parameters_from_natural(natural)
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        LOGARITHM.parameters_from_expectation(expectation)
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (mu, variance) = (parameters[0], parameters[1].square());
        Some(match moment {
            Moment::Mean => (mu + variance * 0.5).exp(),
            Moment::Variance => variance.exp_m1() * (mu * 2.0 + variance).exp(),
            Moment::MeanOfLn => mu,
            Moment::VarianceOfLn => variance,
            Moment::LnPower(power) => power * (mu + power * variance * 0.5),
            _ => return None,
        })
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        let (mean, variance) = (of_p(Moment::MeanOfLn)?, of_p(Moment::VarianceOfLn)?);
        let of_ln = |moment| Some(if matches!(moment, Moment::Mean) { mean } else { variance });
        Some(LOGARITHM.cross_entropy_formula(q, &of_ln)? + mean)
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(normal_shares((x.ln() - self.mu) / self.sigma))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(normal_quantile(shares).mul_add(self.sigma, self.mu).exp())
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.mu, self.sigma))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        let natural = LOGARITHM.natural_parameters(parameters)?;
        Some(
            [natural[0], -natural[0]]
                .map(|index| Tail::power_law(index).plus(Growth::LnSquared, -natural[1])),
        )
    }
}

/// The family of `ln x`.
const LOGARITHM: Normal = Normal::STANDARD;
