//! Student's t distribution.

use rand_distr::StandardNormal;

use super::gamma;
use super::prelude::*;

family! {
    /// The density `(1 + z²/df)^(−(df + 1)/2) / (scale √df B(df/2, ½))` with
    /// `z = (x − location) / scale`.
    StudentT = "student_t" {
        location: Finite, Location;
        scale: Positive, Scale;
        df: Positive, Shape;
    }
}

impl Family for StudentT {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::StudentT)
    }

    fn support(&self) -> Space {
        Space::LINE
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        let df = parameters[2];
        smallvec![parameters[0], (parameters[1] * df.sqrt()).recip(), (df + 1.0) * -0.5]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        ln_power(x.minus(constants[0]) * constants[1], constants[2])
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        parameters[1].ln() + R::ln_2pi() * 0.5 + ln_gamma_half_step(parameters[2] * 0.5)
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        let half = parameters[2] * 0.5;
        let step = (parameters[2].recip()).ln_1p() + digamma_remainder(half)
            - digamma_remainder(half + 0.5);
        Some(self.ln_normalizer(parameters) + (half + 0.5) * step)
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        match moment {
            Moment::Mean => Some(parameters[0]),
            Moment::Variance => {
                Some(parameters[1].square() * (parameters[2] / (parameters[2] - 2.0)))
            }
            _ => None,
        }
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        let (distance, half) = ((x - self.location).abs(), 0.5 * self.df);
        let odds = (distance / self.scale).square() / self.df;
        let outside = if odds < 1e300 {
            beta_shares_at_odds(0.5, half, odds).above
        } else {
            (self.ln_tail_factor() - self.df * ln_ratio(distance, self.scale)).exp()
        };
        let shares = Shares::from_above(0.5 * outside);
        Some(if x < self.location { shares.reversed() } else { shares })
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        let outside = 2.0 * shares.smaller();
        let odds = beta_quantile_odds(0.5, 0.5 * self.df, Shares::from_above(outside));
        let distance = if odds < 1e300 {
            self.scale * odds.sqrt() * self.df.sqrt()
        } else {
            ((self.ln_tail_factor() - outside.ln()) / self.df + self.scale.ln()).exp()
        };
        Some(self.location + distance.copysign(shares.below - shares.above))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.location, self.scale * (self.df / (self.df + 1.0)).sqrt()))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::power_law(parameters[2]); 2])
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let variance = 0.5 * self.df / gamma::standard_draw(0.5 * self.df, rng)?;
        let z = rng.sample::<f64, _>(StandardNormal) * variance.sqrt();
        put_draw(z.mul_add(self.scale, self.location), point)
    }
}

impl StudentT {
    /// `ln c`, where `P(|z| > t)` tends to `c / t^df`.
    fn ln_tail_factor(&self) -> f64 {
        let half = 0.5 * self.df;
        half * self.df.ln() - half.ln() - ln_beta(half, 0.5)
    }
}

/// `exponent · ln(1 + z²)` for a negative exponent, even where the square overflows.
#[inline(always)]
pub(super) fn ln_power<R: Real>(z: R, exponent: R) -> R {
    inlined!(R, {
        let square = z.square();
        // The plain logarithm is faster, and only a large exponent magnifies what it loses.
        let is_plain = !(square.above(1e300) | exponent.below(-20.0)).any();
        exponent * if is_plain { (square + 1.0).ln() } else { careful_ln(z) }
    })
}

fn careful_ln<R: Real>(z: R) -> R {
    outlined!(R, {
        let (huge, ln) = (z.abs().above(1e150), z.square().ln_1p());
        if huge.any() { R::select(huge, z.abs().ln() * 2.0, ln) } else { ln }
    })
}
