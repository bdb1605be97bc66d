//! The part of a row with an exact shape, by integrals over its true value.

use super::{ERRORS, Influences, LeftOut};
use crate::synthesis::curve::{Curve, Form};
use crate::synthesis::exact::Exact;
use crate::synthesis::fit::SLACK;
use crate::synthesis::lattice::{Lattice, TauPrior};
use crate::synthesis::marginals::Law;
use crate::synthesis::mixture::{Mixture, Quantiles};
use mutua_core::{Error, Result, Tolerance};
use mutua_numerics::special::{Shares, normal_quantile, normal_shares};
use mutua_quadrature::Integral;

impl Influences<'_> {
    pub(super) fn exact_without(
        &self,
        exact: &Exact,
        lattice: &Lattice,
        row: usize,
    ) -> Result<LeftOut> {
        let (fit, mut lattice) = (self.fit, lattice.clone());
        let (curve, weight) = (&exact.curves[row], fit.rows().weight(row));
        let mut problem = fit.problem(exact, Some((row, -weight)), ERRORS[1]);
        let power = fit.power - weight * f64::from(curve.mode.is_finite());
        if fit.priors.tau == TauPrior::Jeffreys
            && power < 1.0 + f64::from(curve.is_of_counts()) - SLACK
        {
            if !curve.is_of_counts() {
                return Err(Error::Undefined("too few rows are left".into()));
            }
            problem.priors.tau = TauPrior::HalfNormal(fit.frame.unit.recip());
            lattice.plan(problem.priors.tau, fit.terms.reach(fit.priors), power, 0.5, &fit.goal);
        }
        let (goal, x) = (self.goal(problem.priors.tau, power), fit.design.row(row));
        let slices = problem.resolve(&mut lattice, &goal)?;
        let without = Law::of(
            &slices.mixture(fit.frame, false),
            f64::from(!slices.is_heavy) * goal.moments,
            &goal,
        )?;
        let predicted = if x.len() == 1 { slices } else { problem.slices(&lattice, true, x)? }
            .mixture(fit.frame, true);
        // The signed root of the deviance is nearly normal, given the row's true value.
        let root = |z: f64, ln: f64| (-2.0 * ln).max(0.0).sqrt().copysign(curve.mode - z);
        let centre = (predicted.bulk()[0] - fit.rows().means[row]) / fit.rows().sds[row];
        let side =
            root(centre, curve.at(centre.clamp(curve.support[0], curve.support[1]))).signum();
        let (integral, integrand) =
            self.against(curve, row, &predicted, [f64::NEG_INFINITY, f64::INFINITY], |z, ln| {
                normal_shares(side * root(z, ln)).above
            });
        let tail = integral
            .with_tolerance(Tolerance::new(1e-4)?.or_absolute(1e-12))
            .of_batch(integrand)?
            .value;
        let shares = Shares::from_above(tail.clamp(1e-12, 1.0 - 1e-12));
        Ok((without, side * normal_quantile(shares), shares.smaller()))
    }

    /// The row's likelihood, times what the rows predict with one copy fewer of it. The prior of τ
    /// stays that of them all.
    pub(super) fn exact_shrunken(
        &self,
        exact: &Exact,
        lattice: &Lattice,
        row: usize,
    ) -> Result<Quantiles> {
        let (fit, curve) = (self.fit, &exact.curves[row]);
        let others = fit.problem(exact, Some((row, -1.0)), ERRORS[1]);
        let predicted =
            others.slices(lattice, false, fit.design.row(row))?.mixture(fit.frame, true);
        let (integral, integrand) =
            self.against(curve, row, &predicted, curve.support, |_, ln| ln.exp());
        let cumulative =
            integral.with_tolerance(Tolerance::new(ERRORS[1])?).cumulative(integrand)?;
        let (mean, sd, total, share) =
            (fit.rows().means[row], fit.rows().sds[row], cumulative.total(), fit.goal.tail.share);
        let (median, low, high) = (
            cumulative.quantile(0.5)?,
            cumulative.quantile(share)?,
            cumulative.quantile(1.0 - share)?,
        );
        let density = cumulative.integrand(low).min(cumulative.integrand(high));
        let error = sd * (total.error + predicted.error * total.value) / density;
        Ok(Quantiles {
            median: mean + sd * median,
            interval: [low, high].map(|z| mean + sd * z),
            error,
        })
    }

    /// The integral over `range` of the `predicted` density of a row's true value, times a `factor`
    /// of its `z` and of the curve there.
    fn against<'b>(
        &self,
        curve: &'b Curve,
        row: usize,
        predicted: &'b Mixture,
        range: [f64; 2],
        factor: impl Fn(f64, f64) -> f64 + 'b,
    ) -> (Integral, impl FnMut(&[f64], &mut [f64]) + 'b) {
        let ([mean, variance, _], [centre, width]) = (self.row(row), predicted.bulk());
        let (sd, own_sd) = (variance.sqrt(), self.fit.rows().sds[row]);
        let (centre, width) = ((self.fit.frame.inward(centre) - mean) / sd, width / own_sd);
        let mut integral =
            Integral::over(range[0], range[1]).around(0.0, 1.0).around(centre, width);
        integral = match curve.form {
            Form::Density(_) => {
                integral.break_at(curve.support[0].max(-1e9)).break_at(curve.support[1].min(1e9))
            }
            Form::Split(_) => integral.break_at(0.0).smooth(),
            _ => integral.smooth(),
        };
        let integrand = move |points: &[f64], values: &mut [f64]| {
            values.copy_from_slice(points);
            curve.apply(values);
            for (value, &z) in values.iter_mut().zip(points) {
                let factor = factor(z, *value);
                *value = if factor > 1e-200 {
                    factor * sd * predicted.density_in_frame(mean + sd * z)
                } else {
                    0.0
                };
            }
        };
        (integral, integrand)
    }
}
