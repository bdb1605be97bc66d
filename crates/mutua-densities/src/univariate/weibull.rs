//! The Weibull distribution.

use super::gumbel;
use super::prelude::*;

family! {
    /// The distribution whose survival function is `exp(−(x / scale)^shape)` for `x ≥ 0`.
    Weibull = "weibull" {
        shape: Positive, Shape;
        scale: Positive, Scale;
    }
}

impl Family for Weibull {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Weibull)
    }

    fn support(&self) -> Space {
        Space::POSITIVE
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        smallvec![parameters[0], parameters[1].ln()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        inlined!(R, {
            let ln = x.ln();
            let z = (ln - constants[1]) * constants[0];
            z - z.exp() - ln
        })
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        -parameters[0].ln()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        // −ln x has a Gumbel distribution.
        Some(gumbel::kl(q[0] * ln_ratio(p[1], q[1]), q[0] / p[0]))
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        let shape = parameters[0];
        Some(R::euler_gamma() * shape.recip().complement() + ln_ratio(parameters[1], shape) + 1.0)
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        moment_of([parameters[0], parameters[1]], moment)
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        cross_entropy([q[0], q[1]], of_p)
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(Shares::from_ln_above(-(self.shape * ln_ratio(x, self.scale)).exp()))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(times_exp(self.scale, (-shares.ln_above()).ln() / self.shape))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.scale.ln(), self.shape.recip()))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        let shape = parameters[0];
        let upper =
            Tail::power_law(-shape).plus(Growth::Power(shape.to_f64()), parameters[1].powf(-shape));
        Some([Tail::power_law(shape), upper])
    }
}

pub(super) fn moment_of<R: Scalar>([shape, scale]: [R; 2], moment: Moment<R>) -> Option<R> {
    let ln_power = |power: R| ln_gamma(power / shape + 1.0);
    Some(match moment {
        Moment::Mean => scale * ln_power(R::one()).exp(),
        Moment::Variance => {
            let (first, second) = (ln_power(R::one()) * 2.0, ln_power(R::constant(2.0)));
            scale.square() * first.exp() * (second - first).exp_m1()
        }
        Moment::MeanOfLn => scale.ln() - R::euler_gamma() / shape,
        Moment::VarianceOfLn => (R::pi() / shape).square() / 6.0,
        Moment::LnPower(power) => power * scale.ln() + ln_power(power),
        _ => return None,
    })
}

pub(super) fn cross_entropy<R: Scalar>([shape, scale]: [R; 2], of_p: Moments<'_, R>) -> Option<R> {
    let (ln, ln_scale) = (of_p(Moment::MeanOfLn)?, scale.ln());
    let power = (of_p(Moment::LnPower(shape))? - shape * ln_scale).exp();
    Some(power - shape * (ln - ln_scale) + ln - shape.ln())
}

/// `scale · exp(exponent)`, even where the second factor alone is out of range.
pub(super) fn times_exp(scale: f64, exponent: f64) -> f64 {
    let root = (0.5 * exponent).exp();
    scale * root * root
}
