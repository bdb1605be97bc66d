//! From the results of integrals to a posterior that says what failed.

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_densities::Family;
use mutua_quadrature::Summary;

use crate::{Marginal, MarginalErrors, Posterior, Status};

impl Posterior<Vec<f64>> {
    /// With the member of the family of `like` that has the parameters of its mode.
    pub(crate) fn of_family<F: Family>(self, like: &F) -> Posterior<F> {
        let mode = self.mode.as_ref().and_then(|mode| like.with_parameters(mode).ok());
        self.with_mode(mode)
    }
}

impl<F> Posterior<F> {
    /// Adds the marginal of `centre + scale · X`, for a positive `scale`. It fails if a number of the
    /// `summary` of `X` exists, but could not be found.
    pub(crate) fn add_marginal(&mut self, name: &str, summary: &Summary, centre: f64, scale: f64) {
        let mut number = |what: &str, found: &Result<Estimate>, centre: f64| match found {
            Ok(Estimate { value, error, method }) if !error.is_nan() || value.is_infinite() => {
                self.method = self.method.max(*method);
                (Some(centre + scale * value), scale * error + f64::EPSILON * centre.abs())
            }
            // An infinite moment is an answer, and so are angles that balance.
            Err(Error::Divergent(_)) => (None, 0.0),
            Err(cause @ Error::Undefined(_))
                if summary.spread.mean.as_ref().err() == Some(cause) =>
            {
                (None, 0.0)
            }
            found => {
                let cause =
                    found.as_ref().map_or_else(Error::to_string, |_| "its error is unknown".into());
                self.fail(format!("the {what} of `{name}` could not be found: {cause}"));
                (None, 0.0)
            }
        };
        let (mean, sd) =
            (number("mean", &summary.spread.mean, centre), number("sd", &summary.spread.sd, 0.0));
        let [low, median, high] =
            [0, 1, 2].map(|k| number(["interval", "median"][k % 2], &summary.quantiles[k], centre));
        self.parameters.push(Marginal {
            name: name.into(),
            mean: mean.0,
            sd: sd.0,
            median: median.0,
            interval: low.0.zip(high.0).map(<[f64; 2]>::from),
            errors: Some(MarginalErrors {
                mean: mean.1,
                sd: sd.1,
                median: median.1,
                interval: [low.1, high.1],
            }),
        });
    }

    /// The first failure is the one that is told.
    fn fail(&mut self, reason: String) {
        if std::mem::replace(&mut self.status, Status::Failed) != Status::Failed {
            self.reason = Some(reason);
        }
    }

    /// Takes out the numbers that are finite but beyond `f64`, as they are for very small weights, and
    /// fails if a `tolerance` that was given is missed. That is relative to the evidence, or to its
    /// logarithm where that is large; and to a marginal's number plus the width of its interval.
    pub(crate) fn checked(mut self, tolerance: Tolerance) -> Result<Self> {
        if self.ln_evidence.is_some_and(|value| !value.is_finite()) {
            return Err(Error::Overflow("the logarithm of the evidence".into()));
        }
        let mut missed = Vec::new();
        let mut check = |what: &str, error: f64, size: f64| {
            if tolerance.is_given() && missed.is_empty() && error > tolerance.allowed_error(size) {
                missed.push(format!(
                    "the tolerance was missed: `{what}` has an estimated error of {error:.1e}"
                ));
            }
        };
        self.ln_evidence
            .iter()
            .for_each(|value| check("ln_evidence", self.error, value.abs().max(1.0)));
        for Marginal { name, mean, sd, median, interval, errors } in &mut self.parameters {
            let mut overflowed =
                interval.take_if(|ends| !ends.iter().all(|end| end.is_finite())).is_some();
            for number in [&mut *mean, sd, median] {
                overflowed |= number.take_if(|value| !value.is_finite()).is_some();
            }
            if overflowed {
                self.reason.get_or_insert_with(|| {
                    format!("the posterior of `{name}` reaches beyond what a 64-bit number holds")
                });
            }
            let Some(MarginalErrors {
                mean: of_mean,
                sd: of_sd,
                median: of_median,
                interval: [of_low, of_high],
            }) = errors
            else {
                continue;
            };
            let (width, [low, high]) = (
                interval.map_or(0.0, |[low, high]| (high - low).abs()),
                [0, 1].map(|end| interval.map(|ends| ends[end])),
            );
            for (number, error) in [
                (*mean, of_mean),
                (*sd, of_sd),
                (*median, of_median),
                (low, of_low),
                (high, of_high),
            ] {
                *error = number.map_or(0.0, |_| error.min(f64::MAX));
                check(name, *error, number.unwrap_or(0.0).abs() + width);
            }
        }
        missed.into_iter().for_each(|reason| self.fail(reason));
        Ok(self)
    }
}
