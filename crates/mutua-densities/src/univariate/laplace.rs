//! The Laplace distribution.

use super::prelude::*;

family! {
    /// The density `exp(−|x − location| / scale) / (2 scale)`.
    Laplace = "laplace" {
        location: Finite, Location;
        scale: Positive, Scale;
    }
}

impl Family for Laplace {
    basics!();

    fn facts(&self) -> Facts {
        Facts { pooling: Pooling::AbsoluteDeviations, ..Facts::of(Metric::symmetric(1.0, 1.0)) }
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
        -x.minus(constants[0]).abs() * constants[1]
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        parameters[1].ln() + R::ln_2()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        inlined!(R, {
            let z = (p[0] - q[0]) / p[1];
            // The term |z|³/6 has no third derivative at zero; the mean of its two sides is the cubic tensor.
            let shifting = R::select(z.is_zero(), z.square() * 0.5, exp_remainder(-z.abs()));
            Some(ratio_divergence(p[1], q[1]) + p[1] / q[1] * shifting)
        })
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (location, scale) = (parameters[0], parameters[1]);
        Some(match moment {
            Moment::Mean => location,
            Moment::Variance => scale.square() * 2.0,
            Moment::DistanceFrom(point) => {
                let distance = (point - location).abs();
                distance + scale * (-distance / scale).exp()
            }
            Moment::LnLaplaceTransform(other) => {
                -location / other - (-(scale / other).square()).ln_1p()
            }
            _ => return None,
        })
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        Some(of_p(Moment::DistanceFrom(q[0]))? / q[1] + self.ln_normalizer(q))
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        let shares = Shares::from_above(0.5 * (-(x - self.location).abs() / self.scale).exp());
        Some(if x < self.location { shares.reversed() } else { shares })
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        let distance = self.scale * (2.0 * shares.smaller()).ln();
        Some(self.location + distance.copysign(shares.below - shares.above))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk { centre: self.location, spread: self.scale, smooth: false })
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::exponential(parameters[1].recip()); 2])
    }
}
