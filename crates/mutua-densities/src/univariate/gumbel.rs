//! The Gumbel distribution of maxima.

use super::prelude::*;

family! {
    /// The distribution whose CDF is `exp(−exp(−(x − location) / scale))`.
    Gumbel = "gumbel" {
        location: Finite, Location;
        scale: Positive, Scale;
    }
}

impl Family for Gumbel {
    basics!();

    fn facts(&self) -> Facts {
        let cross = f64::euler_gamma() - 1.0;
        let scale = cross.square() + f64::pi().square() / 6.0;
        Facts::of(Metric::HalfPlanes { location: 1.0, cross, scale })
    }

    fn support(&self) -> Space {
        Space::LINE
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        smallvec![parameters[0], parameters[1].recip()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        let z = x.minus(constants[0]) * constants[1];
        -z - (-z).exp()
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        parameters[1].ln()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(kl((q[0] - p[0]) / q[1], p[1] / q[1]))
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(parameters[1].ln() + R::euler_gamma() + 1.0)
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (location, scale) = (parameters[0], parameters[1]);
        Some(match moment {
            Moment::Mean => location + scale * R::euler_gamma(),
            Moment::Variance => (scale * R::pi()).square() / 6.0,
            Moment::LnLaplaceTransform(other) => ln_gamma(scale / other + 1.0) - location / other,
            _ => return None,
        })
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        let ln_power = of_p(Moment::LnLaplaceTransform(q[1]))? + q[0] / q[1];
        Some((of_p(Moment::Mean)? - q[0]) / q[1] + ln_power.exp() + q[1].ln())
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(Shares::from_ln_above(-((self.location - x) / self.scale).exp()).reversed())
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(self.location - self.scale * (-shares.reversed().ln_above()).ln())
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.location, self.scale))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        let (rate, growth) = (parameters[1].recip(), Growth::Exponential(parameters[1].to_f64()));
        Some([
            Tail::exponential(-rate).plus(growth, (parameters[0] * rate).exp()),
            Tail::exponential(rate),
        ])
    }
}

/// KL(p ‖ q), where q's location is `shift` above p's, and p's scale is `stretch`, both in q's scales.
#[inline(always)]
pub(super) fn kl<R: Real>(shift: R, stretch: R) -> R {
    inlined!(R, {
        let spreading = ln_gamma_divergence(R::one(), stretch);
        let ln_factorial = stretch.ln() + spreading - R::euler_gamma() * (stretch - 1.0);
        exp_remainder(shift + ln_factorial) + spreading
    })
}
