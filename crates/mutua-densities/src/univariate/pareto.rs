//! The Pareto distribution.

use super::prelude::*;
use super::weibull::times_exp;

family! {
    /// The distribution whose survival function is `(scale / x)^shape` for `x ≥ scale`.
    Pareto = "pareto" {
        scale: Positive, Scale;
        shape: Positive, Shape;
    }
}

impl Family for Pareto {
    basics!();

    fn facts(&self) -> Facts {
        let default_volume = DefaultVolume::Coordinate;
        Facts { default_volume, has_free_parameters: true, ..Facts::default() }
    }

    fn support(&self) -> Space {
        Space::Interval { low: self.scale, high: f64::INFINITY }
    }

    fn has_fixed_support(&self) -> bool {
        false
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        inlined!(R, {
            let excess = x.minus(constants[0]) / constants[0];
            let mut ln = excess.ln_1p();
            if excess.above(1e300).any() {
                ln = R::select(excess.above(1e300), x.ln() - constants[0].ln(), ln);
            }
            R::select(excess.below(0.0), R::constant(f64::NEG_INFINITY), -(constants[1] + 1.0) * ln)
        })
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        ln_ratio(parameters[0], parameters[1])
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        let inside = q[1] * ln_ratio(p[0], q[0]) + ratio_divergence(q[1], p[1]);
        Some(R::select(p[0].less(q[0]), R::constant(f64::INFINITY), inside))
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (scale, shape) = (parameters[0], parameters[1]);
        Some(match moment {
            Moment::Mean => scale * (shape / (shape - 1.0)),
            Moment::Variance => (scale / (shape - 1.0)).square() * (shape / (shape - 2.0)),
            Moment::MeanOfLn => scale.ln() + shape.recip(),
            Moment::VarianceOfLn => shape.recip().square(),
            Moment::LnPower(power) => power * scale.ln() - (-power / shape).ln_1p(),
            _ => return None,
        })
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(self.ln_normalizer(parameters) + parameters[1].recip() + 1.0)
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        Some((q[1] + 1.0) * (of_p(Moment::MeanOfLn)? - q[0].ln()) + self.ln_normalizer(q))
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(Shares::from_ln_above(self.shape * ln_ratio(self.scale, x)))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(times_exp(self.scale, -shares.ln_above() / self.shape))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(ln_ratio(self.scale, self.shape + 1.0), 1.0))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::regular(), Tail::power_law(parameters[1])])
    }
}
