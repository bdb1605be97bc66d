//! The logistic distribution.

use super::prelude::*;

family! {
    /// The distribution whose CDF is `1 / (1 + exp(−(x − location) / scale))`.
    Logistic = "logistic" {
        location: Finite, Location;
        scale: Positive, Scale;
    }
}

impl Family for Logistic {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::symmetric(1.0 / 3.0, (f64::pi().square() + 3.0) / 9.0))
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
        z - softplus(z) * 2.0
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        parameters[1].ln()
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(parameters[1].ln() + 2.0)
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (location, scale) = (parameters[0], parameters[1]);
        Some(match moment {
            Moment::Mean => location,
            Moment::Variance => (scale * R::pi()).square() / 3.0,
            Moment::DistanceFrom(point) => {
                let distance = (point - location).abs();
                distance + scale * softplus(-distance / scale) * 2.0
            }
            Moment::LnLaplaceTransform(other) => {
                let angle = scale / other * R::pi();
                (angle / angle.sin()).ln() - location / other
            }
            _ => return None,
        })
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(Shares::from_ln_above(-softplus((x - self.location) / self.scale)))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(ln_ratio(shares.below, shares.above).mul_add(self.scale, self.location))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.location, self.scale))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::exponential(parameters[1].recip()); 2])
    }
}
