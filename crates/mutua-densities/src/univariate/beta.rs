//! The beta distribution.

use mutua_core::Error;

use super::gamma;
use super::prelude::*;
use crate::multivariate::dirichlet;

family! {
    /// The density `xᵅ⁻¹ (1 − x)ᵝ⁻¹ / B(α, β)` for `x` between 0 and 1.
    Beta = "beta" {
        alpha: Positive, Shape;
        beta: Positive, Shape;
    }
}

impl Family for Beta {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Dirichlet)
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
    }

    fn support(&self) -> Space {
        Space::UNIT_INTERVAL
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        let (a, b) = (parameters[0], parameters[1]);
        smallvec![a, b, (b / a).ln_1p(), (a / b).ln_1p()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        inlined!(R, {
            let (a, b, ln, ln_rest) = (constants[0], constants[1], x.ln(), x.ln_complement());
            let excess = b * x.value() + a * x.minus(R::one());
            let below = gamma::fall(a, excess / a, ln + constants[2]);
            let above = gamma::fall(b, -excess / b, ln_rest + constants[3]);
            -(below + above + ln + ln_rest)
        })
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, parameters: &[R]) -> R {
        ln_normalizer(parameters[0], parameters[1])
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(dirichlet::kl(&p[..2], &q[..2]))
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0] - 1.0, parameters[1] - 1.0])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        let (a, b) = (parameters[0], parameters[1]);
        Some(smallvec![mean_of_ln(a, b), mean_of_ln(b, a)])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0].ln(), (-point[0]).ln_1p()])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        (natural[0].above(-1.0) && natural[1].above(-1.0))
            .then(|| smallvec![natural[0] + 1.0, natural[1] + 1.0])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        dirichlet::from_mean_logarithms(expectation)
    }

    fn entropy_formula<R: Scalar>(&self, parameters: &[R]) -> Option<R> {
        Some(dirichlet::entropy(parameters))
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        let (a, b) = (parameters[0], parameters[1]);
        let total = a + b;
        Some(match moment {
            Moment::Mean => a / total,
            Moment::Variance => a / total * (b / total) / (total + 1.0),
            Moment::MeanOfLn => mean_of_ln(a, b),
            Moment::VarianceOfLn => polygamma(1, a) - polygamma(1, total),
            Moment::MeanOfLnComplement => mean_of_ln(b, a),
            Moment::LnPower(power) => ln_gamma_ratio(a, power) - ln_gamma_ratio(total, power),
            _ => return None,
        })
    }

    fn cross_entropy_formula<R: Scalar>(&self, q: &[R], of_p: Moments<'_, R>) -> Option<R> {
        let (ln, ln_rest) = (of_p(Moment::MeanOfLn)?, of_p(Moment::MeanOfLnComplement)?);
        Some(ln_beta(q[0], q[1]) - (q[0] - 1.0) * ln - (q[1] - 1.0) * ln_rest)
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(beta_shares(self.alpha, self.beta, x))
    }

    fn quantile_formula(&self, shares: Shares) -> Option<f64> {
        Some(beta_quantile(self.alpha, self.beta, shares))
    }

    fn bulk(&self) -> Option<Bulk> {
        let (a, b) = (self.alpha.max(1.0), self.beta.max(1.0));
        Some(Bulk::new(ln_ratio(a, b), (a.recip() + b.recip()).sqrt()))
    }

    fn tails<R: Scalar>(&self, parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::power_law(parameters[0]), Tail::power_law(parameters[1])])
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let beta = rand_distr::Beta::new(self.alpha, self.beta);
        put_draw(rng.sample(beta.map_err(|error| Error::Undefined(error.to_string()))?), point)
    }
}

impl Shortcuts for Beta {
    fn quick_kls(&self, pairs: [Operand<'_>; 2], found: [&mut [f64]; 2]) -> bool {
        dirichlet::quick_kls(pairs, found)
    }

    quick_entropies!(dirichlet::entropy);
}

/// Minus the log-density of the logit at its peak.
#[inline(always)]
pub(super) fn ln_normalizer<R: Real>(a: R, b: R) -> R {
    let remainders = stirling_remainder(a) + stirling_remainder(b) - stirling_remainder(a + b);
    (R::ln_2pi() + (a.recip() + b.recip()).ln()) * 0.5 + remainders
}

/// `ψ(a) − ψ(a + b)`.
#[inline(always)]
fn mean_of_ln<R: Real>(a: R, b: R) -> R {
    digamma_remainder(a + b) - digamma_remainder(a) - (b / a).ln_1p()
}
