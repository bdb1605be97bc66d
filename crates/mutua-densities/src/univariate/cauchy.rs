//! The Cauchy distribution.

use std::f64::consts::PI;

use super::prelude::*;
use super::student_t::ln_power;

family! {
    /// The density `1 / (π scale (1 + z²))` with `z = (x − location) / scale`.
    Cauchy = "cauchy" {
        location: Finite, Location;
        scale: Positive, Scale;
    }
}

impl Family for Cauchy {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::symmetric(0.5, 0.5))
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
        ln_power(x.minus(constants[0]) * constants[1], -R::one())
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        (parameters[1] * R::pi()).ln()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        let (shift, stretch) = (p[0] - q[0], p[1] - q[1]);
        Some(((shift.square() + stretch.square()) / (p[1] * q[1] * 4.0)).ln_1p())
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some((parameters[1] * R::pi() * 4.0).ln())
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        let share = |beyond: f64| self.scale.atan2(beyond) / PI;
        Some(Shares { below: share(self.location - x), above: share(x - self.location) })
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        let tail = shares.smaller();
        let distance = if tail < 0.25 {
            self.scale / (PI * tail).tan()
        } else {
            self.scale * (PI * (0.5 - tail)).tan()
        };
        Some(self.location + distance.copysign(shares.below - shares.above))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.location, self.scale))
    }

    fn tails<R: Scalar>(&self, _parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::power_law(R::one()); 2])
    }
}
