//! The normal distribution.

use rand_distr::StandardNormal;

use super::prelude::*;

family! {
    /// The density `exp(−z²/2) / (sd √2π)` with `z = (x − mean) / sd`.
    Normal = "normal" {
        mean: Finite, Location;
        sd: Positive, Scale;
    }
}

impl Normal {
    /// Mean 0 and sd 1.
    pub const STANDARD: Self = Self { mean: 0.0, sd: 1.0 };
}

impl Family for Normal {
    basics!();

    fn facts(&self) -> Facts {
        Facts { pooling: Pooling::Normal, ..Facts::of(Metric::NORMAL) }
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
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
        (x.minus(constants[0]) * constants[1]).square() * -0.5
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        parameters[1].ln() + R::ln_2pi() * 0.5
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        inlined!(R, {
            let inverse = q[1].recip();
            let (shift, stretch) = ((p[0] - q[0]) * inverse, (p[1] - q[1]) * inverse);
            Some(ratio_divergence(p[1], q[1]) + (shift.square() + stretch.square()) * 0.5)
        })
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let precision = parameters[1].square().recip();
        Some(smallvec![parameters[0] * precision, precision * -0.5])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0], parameters[0].square() + parameters[1].square()])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0], point[0].square()])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        let variance = natural[1].recip() * -0.5;
        natural[1].below(0.0).then(|| smallvec![natural[0] * variance, variance.sqrt()])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        let variance = expectation[1] - expectation[0].square();
        variance.above(0.0).then(|| smallvec![expectation[0], variance.sqrt()])
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(entropy(parameters))
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (mean, sd) = (parameters[0], parameters[1]);
        Some(match moment {
            Moment::Mean => mean,
            Moment::Variance => sd.square(),
            Moment::DistanceFrom(point) => sd * mean_distance((point - mean) / sd),
            Moment::LnLaplaceTransform(scale) => (sd / scale).square() * 0.5 - mean / scale,
            _ => return None,
        })
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        let square = (of_p(Moment::Mean)? - q[0]).square() + of_p(Moment::Variance)?;
        Some(square / q[1].square() * 0.5 + self.ln_normalizer(q))
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(normal_shares((x - self.mean) / self.sd))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(normal_quantile(shares).mul_add(self.sd, self.mean))
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.mean, self.sd))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        let precision = parameters[1].square().recip();
        let slope = parameters[0] * precision;
        Some(
            [slope, -slope]
                .map(|slope| Tail::exponential(slope).plus(Growth::Power(2.0), precision * 0.5)),
        )
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        put_draw(rng.sample::<f64, _>(StandardNormal).mul_add(self.sd, self.mean), point)
    }
}

impl Shortcuts for Normal {
    quick_entropies!(entropy);

    fn quick_kls(&self, pairs: [Operand<'_>; 2], found: [&mut [f64]; 2]) -> bool {
        quick!(pairs, found, width = 2, |p, q, _| quick_kl([p[0], p[1]], [q[0], q[1]]))
    }
}

#[inline(always)]
fn entropy<R: Real>(parameters: &[R]) -> R {
    Normal::STANDARD.ln_normalizer(parameters) + 0.5
}

/// KL with one division. Its terms are positive, and lose most at a ratio of sds near √2.
#[inline(always)]
pub(crate) fn quick_kl<R: Real>(p: [R; 2], q: [R; 2]) -> Tracked<R> {
    let inverse = q[1].recip();
    let (shift, stretch) = ((p[0] - q[0]) * inverse, (p[1] - q[1]) * inverse);
    let value = stretch.minus_ln(p[1] * inverse) + (shift.square() + stretch.square()) * 0.5;
    if_moderate(Tracked { value, error: value * (32.0 * f64::EPSILON) }, [p[1], q[1], p[1], q[1]])
}

/// `E |Z − z|` for a standard normal `Z`, which is `2φ(z) (1 + z² + z⁴/3 + z⁶/15 + …)`.
fn mean_distance<R: Scalar>(z: R) -> R {
    let square = z.square();
    if square.above(-2.0 * R::EPSILON.ln()) {
        return z.abs();
    }
    let (mut term, mut sum, mut odd) = (R::one(), R::one(), 1.0);
    while term.above(sum.to_f64() * R::EPSILON / 16.0) {
        term *= square / odd;
        (sum, odd) = (sum + term, odd + 2.0);
    }
    sum * ((square + R::ln_2pi()) * -0.5).exp() * 2.0
}
