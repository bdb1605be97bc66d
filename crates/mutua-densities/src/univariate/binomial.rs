//! The binomial distribution.

use mutua_core::Error;

use super::prelude::*;
use super::{bernoulli, beta};

family! {
    /// The number of successes in `trials` independent trials, each of probability `p`.
    Binomial = "binomial" {
        trials: Count, Fixed;
        p: Probability, Shape;
    }
}

impl Family for Binomial {
    basics!();

    fn facts(&self) -> Facts {
        Facts::of(Metric::Binomial)
    }

    fn support(&self) -> Space {
        support(self.trials, self.p)
    }

    #[inline(always)]
    fn kernel_constants<R: Real>(&self, parameters: &[R]) -> Numbers<R> {
        let p = parameters[1];
        smallvec![parameters[0], p, p.ln(), (-p).ln_1p()]
    }

    #[inline(always)]
    fn ln_kernel_at<R: Real>(&self, constants: &[R], x: Site<R>) -> R {
        inlined!(R, {
            let (trials, p, successes, failures) =
                (constants[0], constants[1], x.value(), -x.minus(constants[0]));
            let excess = failures * p - successes * p.complement();
            let fall = mass_divergence(successes, trials * p, excess)
                + mass_divergence(failures, trials * p.complement(), -excess);
            let (none, all) = (successes.is_zero(), failures.is_zero());
            // The binomial coefficient is n / (k (n − k) B(k, n − k)).
            let (a, b) = (R::select(none, R::one(), successes), R::select(all, R::one(), failures));
            let inner = (a.recip() + b.recip()).ln() - beta::ln_normalizer(a, b) - fall;
            R::select(
                none | all,
                times_ln(trials, R::select(none, constants[3], constants[2])),
                inner,
            )
        })
    }

    #[inline(always)]
    fn ln_normalizer<R: Real>(&self, _parameters: &[R]) -> R {
        R::zero()
    }

    #[inline(always)]
    fn kl_formula<R: Real>(&self, p: &[R], q: &[R]) -> Option<R> {
        Some(times_ln(p[0], bernoulli::kl(p[1], q[1])))
    }

    #[inline(always)]
    fn natural_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![bernoulli::logit(parameters[1])])
    }

    #[inline(always)]
    fn expectation_parameters<R: Real>(&self, parameters: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![parameters[0] * parameters[1]])
    }

    #[inline(always)]
    fn sufficient_statistic<R: Real>(&self, point: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![point[0]])
    }

    fn parameters_from_natural<R: Scalar>(&self, natural: &[R]) -> Option<Numbers<R>> {
        Some(smallvec![R::constant(self.trials), bernoulli::from_logit(natural[0])])
    }

    fn parameters_from_expectation<R: Scalar>(&self, expectation: &[R]) -> Option<Numbers<R>> {
        let p = expectation[0] / self.trials;
        bernoulli::is_probability(p).then(|| smallvec![R::constant(self.trials), p])
    }

    fn moment_formula<R: Scalar>(&self, parameters: &[R], moment: Moment<R>) -> Option<R> {
        moment_of([parameters[0], parameters[1]], moment)
    }

    fn shares_formula(&self, x: f64) -> Option<Shares> {
        Some(beta_shares(x + 1.0, self.trials - x, self.p).reversed())
    }

    fn bulk(&self) -> Option<Bulk> {
        let mean = self.trials * self.p;
        Some(Bulk::new(mean, (mean * (1.0 - self.p)).sqrt().max(1.0)))
    }

    fn tails<R: Scalar>(&self, _parameters: &[R]) -> Option<[Tail<R>; 2]> {
        Some([Tail::regular(); 2])
    }

    fn draw(&self, rng: &mut dyn Rng, point: &mut [f64]) -> Result<()> {
        let binomial = rand_distr::Binomial::new(self.trials as u64, self.p);
        put_draw(
            rng.sample(binomial.map_err(|error| Error::Undefined(error.to_string()))?) as f64,
            point,
        )
    }
}

pub(super) fn support(trials: f64, p: f64) -> Space {
    Space::Counts {
        low: if p == 1.0 { trials } else { 0.0 },
        high: if p == 0.0 { 0.0 } else { trials },
    }
}

pub(super) fn moment_of<R: Real>([trials, p]: [R; 2], moment: Moment<R>) -> Option<R> {
    match moment {
        Moment::Mean => Some(trials * p),
        Moment::Variance => Some(trials * p * p.complement()),
        _ => None,
    }
}
