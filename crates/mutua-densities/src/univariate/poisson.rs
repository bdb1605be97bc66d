//! The Poisson distribution.

use super::prelude::*;

family! {
    /// The probability `rateᵏ exp(−rate) / k!` of each count `k`.
    Poisson = "poisson" {
        rate: NonNegative, Shape;
    }
}

impl Family for Poisson {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Poisson)
    }

    fn support(&self) -> Space {
        Space::Counts { low: 0.0, high: if self.rate == 0.0 { 0.0 } else { f64::INFINITY } }
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        inlined!(R, {
            let (rate, none) = (constants[0], x.value().is_zero());
            let count = R::select(none, R::one(), x.value());
            let inverse = count.recip();
            let fall = count * (-x.minus(rate) * inverse).minus_ln(rate * inverse);
            let stirling = (R::ln_2pi() + count.ln()) * 0.5 + stirling_remainder(count);
            R::select(none, -rate, -(fall + stirling))
        })
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, _parameters: &[R]) -> R {
        R::zero()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(mass_divergence(p[0], q[0], q[0] - p[0]))
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0].ln()])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0]])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0]])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![natural[0].exp()])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        (expectation[0].to_f64() >= 0.0).then(|| smallvec![expectation[0]])
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        matches!(moment, Moment::Mean | Moment::Variance).then_some(parameters[0])
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(gamma_shares(x + 1.0, self.rate).reversed())
    }

    fn bulk(&self) -> Option<Bulk> {
        Some(Bulk::new(self.rate, self.rate.sqrt().max(1.0)))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        let upper =
            Tail::power_law(R::constant(-0.5)).plus(Growth::Power(1.0), -parameters[0].ln() - 1.0);
        Some([Tail::regular(), upper.plus(Growth::Factorial, R::one())])
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        match rand_distr::Poisson::new(self.rate) {
            // Its rejection step compares log-factorials, which have few digits left at a high rate.
            Ok(poisson) if self.rate < 1e9 => put_draw(rng.sample(poisson), point),
            _ => self.view().draw_by_inversion(rng, point),
        }
    }
}
