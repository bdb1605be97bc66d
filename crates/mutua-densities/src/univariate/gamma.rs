//! The gamma distribution.

use mutua_core::Error;
use mutua_numerics::formula;

use super::prelude::*;

family! {
    /// The density `bᵃ xᵃ⁻¹ exp(−bx) / Γ(a)` for `x > 0`, with `shape` a and `rate` b.
    Gamma = "gamma" {
        shape: Positive, Shape;
        rate: Positive, Shape;
    }
}

impl Family for Gamma {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Gamma)
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
    }

    fn support(&self) -> Space {
        Space::POSITIVE
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        let inverse_mean = parameters[1] / parameters[0];
        smallvec![parameters[0], inverse_mean, inverse_mean.ln()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        let ln = x.ln();
        -fall(constants[0], x.value() * constants[1] - 1.0, ln + constants[2]) - ln
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        ln_normalizer(parameters[0])
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(kl([p[0], p[1]], [q[0], q[1]]))
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0] - 1.0, -parameters[1]])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let mean = parameters[0] / parameters[1];
        Some(smallvec![mean.ln() - digamma_remainder(parameters[0]), mean])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0].ln(), point[0]])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        (natural[0].above(-1.0) && natural[1].below(0.0))
            .then(|| smallvec![natural[0] + 1.0, -natural[1]])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        from_means(expectation[0], expectation[1])
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(entropy(parameters))
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        moment_of([parameters[0], parameters[1]], moment)
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        let ln = of_p(Moment::MeanOfLn)?;
        Some(cross_entropy_of_ln([q[0], q[1]], of_p(Moment::Mean)?, ln) + ln)
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(standard_shares(self.shape, x * self.rate, x.ln() + self.rate.ln()))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(gamma_quantile(self.shape, shares) / self.rate)
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(bulk_of_ln(self.shape, self.rate))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some(tails_of([parameters[0], parameters[1]]))
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        put_draw(standard_draw(self.shape, rng)? / self.rate, point)
    }
}

impl Shortcuts for Gamma {
    quick_entropies!(entropy);

    fn quick_kls(&self, pairs: [Operand<'_>; 2], found: [&mut [f64]; 2]) -> bool {
        quick!(pairs, found, width = 2, |p, q, _| quick_kl([p[0], p[1]], [q[0], q[1]]))
    }
}

#[inline(always)]
fn entropy<R: Real>(parameters: &[R]) -> R {
    let (shape, rate) = (parameters[0], parameters[1]);
    ln_normalizer(shape) + (shape - 1.0) * digamma_remainder(shape) + (shape / rate).ln()
}

/// [`kl`] as it reads. The error also covers a rounding of each parameter.
pub(crate) fn quick_kl<R: Real>([a, p_rate]: [R; 2], [b, q_rate]: [R; 2]) -> Tracked<R> {
    outlined!(R, {
        let (ratio, shapes) = (a * q_rate / (b * p_rate), quick_shape_kl(a, b));
        let (gap, ln) = (ratio - 1.0, ratio.ln());
        let error = b * (gap.abs() + ln.abs() + f64::EPSILON) * (5.0 * f64::EPSILON) + shapes.error;
        if_moderate(Tracked { value: b * (gap - ln) + shapes.value, error }, [a, p_rate, b, q_rate])
    })
}

/// [`stirling_divergence`] as it reads, with the errors that its special functions state.
pub(crate) fn quick_shape_kl<R: Real>(a: R, b: R) -> Tracked<R> {
    outlined!(R, {
        let (tangent, ln) = ((b - a) * digamma_remainder(a), (b / a).ln() * 0.5);
        let (of_a, of_b) = (stirling_remainder(a), stirling_remainder(b));
        let sizes = tangent.abs() + ln.abs() + of_a.abs() + of_b.abs() + 1.5;
        Tracked { value: tangent - ln + (of_b - of_a), error: sizes * 1.2e-14 }
    })
}

/// KL between gammas, each given by its shape and rate.
#[inline(always)]
pub(crate) fn kl<R: Real>(p: [R; 2], q: [R; 2]) -> R {
    stirling_divergence(p[0], q[0]) + q[0] * ratio_divergence(p[0] / p[1], q[0] / q[1])
}

/// `shape · (gap − ln)`, where `ln` is `ln(1 + gap)`: how far the log-density of `ln x` is below
/// its peak when `x` is `1 + gap` times the mean.
#[inline(always)]
pub(super) fn fall<R: Real>(shape: R, gap: R, ln: R) -> R {
    // Only a large shape magnifies the cancellation enough to be worth a series.
    shape * if shape.above(32.0).any() { ln_1p_remainder_given(gap, ln) } else { gap - ln }
}

/// Minus the log-density of `ln x` at its peak.
#[inline(always)]
pub(crate) fn ln_normalizer<R: Real>(shape: R) -> R {
    (R::ln_2pi() - shape.ln()) * 0.5 + stirling_remainder(shape)
}

pub(super) fn entropy_of_ln<R: Real>(shape: R) -> R {
    ln_normalizer(shape) + shape * digamma_remainder(shape)
}

pub(super) fn cross_entropy_of_ln<R: Real>([shape, rate]: [R; 2], mean: R, mean_of_ln: R) -> R {
    let inverse_mean = rate / shape;
    ln_normalizer(shape) + shape * (mean * inverse_mean - 1.0 - mean_of_ln - inverse_mean.ln())
}

pub(super) fn moment_of<R: Scalar>([shape, rate]: [R; 2], moment: Moment<R>) -> Option<R> {
    let mean = shape / rate;
    Some(match moment {
        Moment::Mean => mean,
        Moment::Variance => mean / rate,
        Moment::LnLaplaceTransform(scale) => -shape * (rate * scale).recip().ln_1p(),
        Moment::MeanOfLn => mean.ln() - digamma_remainder(shape),
        Moment::VarianceOfLn => polygamma(1, shape),
        Moment::LnPower(power) => ln_gamma_ratio(shape, power) - power * rate.ln(),
        _ => return None,
    })
}

/// The shape and rate that give these means of `ln x` and `x`.
pub(super) fn from_means<R: Scalar>(mean_of_ln: R, mean: R) -> Option<Numbers<R>> {
    let shape = solve_positive(&formula!(|x| digamma_remainder(x[0])), mean.ln() - mean_of_ln)?;
    Some(smallvec![shape, shape / mean])
}

/// The shares at rate 1, at an `x` that may have underflowed.
pub(super) fn standard_shares(shape: f64, x: f64, ln_x: f64) -> Shares {
    const SMALL: f64 = 1e-290;
    if x >= SMALL {
        return gamma_shares(shape, x);
    }
    let at_small = gamma_shares(shape, SMALL).reversed().ln_above();
    Shares::from_ln_above(at_small + shape * (ln_x - SMALL.ln())).reversed()
}

pub(super) fn bulk_of_ln(shape: f64, rate: f64) -> Bulk {
    // Below shape 1 the sharpest feature is the cliff at x = 1/rate.
    let (shape, ratio) = (shape.max(1.0), shape.max(1.0) / rate);
    // Only a very narrow peak needs the slower logarithm.
    let centre = if shape < 1e12 && ratio.is_normal() { ratio.ln() } else { ln_ratio(shape, rate) };
    Bulk::new(centre, shape.sqrt().recip())
}

pub(super) fn tails_of<R: Real>([shape, rate]: [R; 2]) -> [Tail<R>; 2] {
    [Tail::power_law(shape), Tail::power_law(-shape).plus(Growth::Power(1.0), rate)]
}

pub(super) fn standard_draw(shape: f64, rng: &mut dyn Rng) -> Result<f64> {
    let gamma = rand_distr::Gamma::new(shape, 1.0);
    Ok(rng.sample(gamma.map_err(|error| Error::Undefined(error.to_string()))?))
}
