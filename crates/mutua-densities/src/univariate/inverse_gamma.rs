//! The inverse gamma distribution.

use super::gamma;
use super::prelude::*;

family! {
    /// The distribution of `1/x`, where `x` is gamma with this `shape` and the rate `scale`.
    InverseGamma = "inverse_gamma" {
        shape: Positive, Shape;
        scale: Positive, Scale;
    }
}

impl Family for InverseGamma {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Gamma)
    }

    fn support(&self) -> Space {
        Space::POSITIVE
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        let centre = parameters[1] / parameters[0];
        smallvec![parameters[0], centre, centre.ln()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        let ln = x.ln();
        -gamma::fall(constants[0], constants[1] / x.value() - 1.0, constants[2] - ln) - ln
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        gamma::ln_normalizer(parameters[0])
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(gamma::kl([p[0], p[1]], [q[0], q[1]]))
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![-parameters[0] - 1.0, -parameters[1]])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let mean = parameters[0] / parameters[1];
        Some(smallvec![digamma_remainder(parameters[0]) - mean.ln(), mean])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0].ln(), point[0].recip()])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        (natural[0].below(-1.0) && natural[1].below(0.0))
            .then(|| smallvec![-natural[0] - 1.0, -natural[1]])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        gamma::from_means(-expectation[0], expectation[1])
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(
            gamma::entropy_of_ln(parameters[0])
                + self.moment_formula(parameters, Moment::MeanOfLn)?,
        )
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (shape, scale) = (parameters[0], parameters[1]);
        let of_inverse = |moment| gamma::moment_of([shape, scale], moment);
        Some(match moment {
            Moment::Mean => scale / (shape - 1.0),
            Moment::Variance => (scale / (shape - 1.0)).square() / (shape - 2.0),
            Moment::MeanOfLn => -of_inverse(moment)?,
            Moment::VarianceOfLn => of_inverse(moment)?,
            Moment::LnPower(power) => of_inverse(Moment::LnPower(-power))?,
            _ => return None,
        })
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        let (ln, inverse) = (of_p(Moment::MeanOfLn)?, of_p(Moment::LnPower(-R::one()))?.exp());
        Some(gamma::cross_entropy_of_ln([q[0], q[1]], inverse, -ln) + ln)
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(gamma::standard_shares(self.shape, self.scale / x, ln_ratio(self.scale, x)).reversed())
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(self.scale / gamma_quantile(self.shape, shares.reversed()))
    }

    fn bulk(&self) -> Option<Bulk> {
        let of_inverse = gamma::bulk_of_ln(self.shape, self.scale);
        Some(Bulk::new(-of_inverse.centre, of_inverse.spread))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        let [lower, upper] = gamma::tails_of([parameters[0], parameters[1]]);
        Some([upper, lower])
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        put_draw(self.scale / gamma::standard_draw(self.shape, rng)?, point)
    }
}
