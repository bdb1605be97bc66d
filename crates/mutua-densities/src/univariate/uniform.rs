//! The uniform distribution.

use mutua_core::Error;

use super::prelude::*;

family! {
    /// The density `1 / (high − low)` from `low` to `high`.
    Uniform = "uniform" {
        low: Finite, Shape;
        high: Finite, Shape;
    }
    where check_order
}

impl Family for Uniform {
    basics!();

    fn support(&self) -> Space {
        Space::Interval { low: self.low, high: self.high }
    }

    fn has_fixed_support(&self) -> bool {
        false
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        let outside = x.minus(constants[0]).below(0.0) | x.minus(constants[1]).above(0.0);
        R::select(outside, R::constant(f64::NEG_INFINITY), R::zero())
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        (parameters[1] - parameters[0]).ln()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        let inside = (((p[0] - q[0]) + (q[1] - p[1])) / (p[1] - p[0])).ln_1p();
        Some(R::select(p[0].less(q[0]) | q[1].less(p[1]), R::constant(f64::INFINITY), inside))
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (low, high) = (parameters[0], parameters[1]);
        let (mean, width) = (low * 0.5 + high * 0.5, high - low);
        let mean_of =
            |antiderivative: &dyn Fn(R) -> R| (antiderivative(high) - antiderivative(low)) / width;
        let of_ln = |x: R| if x.is_zero() { x } else { x * (x.ln() - 1.0) };
        Some(match moment {
            Moment::Mean => mean,
            Moment::Variance => width.square() / 12.0,
            Moment::DistanceFrom(point) => mean_of(&|x| (x - point) * (x - point).abs() * 0.5),
            Moment::LnLaplaceTransform(scale) => {
                ln_1m_exp(-width / scale) + ln_ratio(scale, width) - low / scale
            }
            Moment::MeanOfLn => mean_of(&of_ln),
            Moment::VarianceOfLn if low.is_zero() => R::one(),
            Moment::VarianceOfLn => {
                (low * high * (ln_ratio(high, low) / width).square()).complement()
            }
            Moment::MeanOfLnComplement => mean_of(&|x| -of_ln(x.complement())),
            Moment::LnPower(power) if (power + 1.0).is_zero() => (ln_ratio(high, low) / width).ln(),
            Moment::LnPower(power) => {
                let (raised, ln_high) = (power + 1.0, high.ln());
                let share =
                    if low.is_zero() { R::one() } else { -(raised * ln_ratio(low, high)).exp_m1() };
                raised * ln_high + (share / (raised * width)).ln()
            }
        })
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], _of_p: Moments<'_, R>) -> Option<R> {
        Some(self.ln_normalizer(q))
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        let width = self.high - self.low;
        Some(Shares { below: (x - self.low) / width, above: (self.high - x) / width })
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        let step = shares.smaller() * (self.high - self.low);
        Some(if shares.below < shares.above { self.low + step } else { self.high - step })
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(0.0, 2.0))
    }

    fn tails<R: Scalar>(&self, _parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::regular(); 2])
    }
}

fn check_order(&Uniform { low, high }: &Uniform) -> Result<()> {
    if low < high && (high - low).is_finite() {
        return Ok(());
    }
    Err(Error::invalid_parameter(
        "high",
        format!("above `low` ({low:?}), by a finite amount"),
        high,
    ))
}
