//! Each row under the random-effects model: its weight, its shrunken value, and leave-one-out
//! cross-validation.

use mutua_core::{Error, Result, Tolerance, parallel};
use mutua_numerics::dot;
use mutua_numerics::special::{Shares, normal_quantile, normal_shares};
use mutua_quadrature::Integral;

use super::curve::{Curve, Form};
use super::exact::{Exact, first_axis};
use super::fit::{Fit, Law, Model, SLACK};
use super::lattice::{Goal, Lattice, TauPrior};
use super::mixture::{Mixture, Quantiles};
use super::normal::{Columns, NormalFit, Regression, Terms, quadratic};
use crate::diagnostics::{SIGNIFICANCE, chi_squared_tail};

/// The error accepted in a probability here, for normal rows and for exact shapes.
const ERRORS: [f64; 2] = [1e-8, 3e-5];

/// One row's part in the answer, on the scale that is pooled.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Influence {
    /// How far it lies from what the other rows predict of it, in sds of that prediction. The others
    /// may be too few to predict anything.
    pub residual: Option<f64>,
    /// The chance of so large a residual.
    pub p_value: Option<f64>,
    /// Whether that chance is below 5% over the number of rows. If the rows are to measure one
    /// thing, where a faulty one would make all the others look wrong, it is whether the row is among
    /// the [`outliers`](Influences::outliers).
    pub stands_out: bool,
    /// The mean from the other rows, if they have a posterior.
    pub without: Option<Law>,
    /// The posterior of its own true value, which is shrunk towards the others. An exact row has
    /// none here if the others leave the mean unbounded.
    pub shrunken: Option<Quantiles>,
    /// Its estimate less the mean that is fitted to it: its degree of equivalence.
    pub difference: f64,
    /// The standard uncertainty of that, `√(sd² + τ² − u²)` for the mean's own uncertainty `u` at
    /// the posterior median of τ.
    pub difference_sd: f64,
}

/// What the other rows say: the mean, the residual and its tail probability.
type LeftOut = (Law, f64, f64);

/// What all the rows' influences share.
pub struct Influences<'a> {
    fit: &'a Fit<'a>,
    /// The posterior median of τ, squared, and the normal rows' fit there, in the frame.
    tau_squared: f64,
    plug_in: NormalFit,
    /// Of exact rows; otherwise the sum of the precisions is enough.
    shares: Vec<f64>,
    precision: f64,
    /// The posterior medians of the coefficients.
    coefficients: Vec<f64>,
    outliers: Option<Vec<usize>>,
}

impl Fit<'_> {
    /// Each row's part in the answer.
    ///
    /// # Errors
    /// The fit is from a summary, or an integral fails.
    pub fn influences(&self) -> Result<Influences<'_>> {
        if self.studies.is_none() {
            return Err(Error::InvalidInput(
                "each row's part needs the rows, which a summary does not keep".into(),
            ));
        }
        let (rows, width, lattice) = (self.rows(), self.design.width(), self.lattice());
        let tau = lattice.quantiles(self.goal.tail, 1.0)?.median;
        let regression = Regression { rows, design: &self.design, frame: self.frame };
        let plug_in = NormalFit::at_one_tau(regression, tau * tau, self.priors)?;
        let shares = match &self.model {
            Model::Exact(exact, ..) => self.problem(exact, None, ERRORS[1]).shares(tau)?,
            Model::Normal(_) => Vec::new(),
        };
        let median = |axis: usize| {
            let direction: Vec<f64> = (0..width).map(|at| f64::from(at == axis)).collect();
            Ok(self.frame.inward(self.mixtures(&direction)?.0[0].quantiles(self.goal.tail)?.median))
        };
        Ok(Influences {
            fit: self,
            tau_squared: tau * tau,
            plug_in,
            outliers: (self.priors.tau == TauPrior::Zero)
                .then(|| outliers(regression))
                .transpose()?,
            shares,
            precision: regression
                .iter(tau * tau)
                .map(|(_, _, variance, weight)| weight / variance)
                .sum(),
            coefficients: (0..width).map(median).collect::<Result<_>>()?,
        })
    }
}

impl Influences<'_> {
    /// A row's mean, variance and weight, in the frame.
    fn row(&self, row: usize) -> [f64; 3] {
        let (rows, frame) = (self.fit.rows(), self.fit.frame);
        [frame.inward(rows.means[row]), (rows.sds[row] / frame.unit).powi(2), rows.weight(row)]
    }

    /// A row's share of the precision, at the posterior median of τ. The shares add up to 1.
    ///
    /// # Panics
    /// There is no such row.
    pub fn share(&self, row: usize) -> f64 {
        let [_, variance, weight] = self.row(row);
        self.shares
            .get(row)
            .copied()
            .unwrap_or(weight / (variance + self.tau_squared) / self.precision)
    }

    /// The difference and its variance, in the frame.
    fn difference(&self, row: usize) -> [f64; 2] {
        let ([mean, variance, _], x) = (self.row(row), self.fit.design.row(row));
        let fitted = dot(x, &self.coefficients);
        [mean - fitted, (variance + self.tau_squared - self.plug_in.covariance(0, x, x)).max(0.0)]
    }

    /// The `count` rows with the largest shares, largest first.
    pub fn heaviest(&self, count: usize) -> Vec<usize> {
        self.top(count, |row| self.share(row))
    }

    /// The `count` rows whose differences are largest for their uncertainties, largest first. Any
    /// that stand out are among the first.
    pub fn farthest(&self, count: usize) -> Vec<usize> {
        self.top(count, |row| {
            let [difference, variance] = self.difference(row);
            difference * difference / (variance + f64::MIN_POSITIVE)
        })
    }

    /// If the rows are to measure one thing and disagree: those whose removal, the farthest first,
    /// restores agreement. There are none unless they are a minority, of at most eight.
    pub fn outliers(&self) -> &[usize] {
        self.outliers.as_deref().unwrap_or_default()
    }

    /// The mean from the rows that are no [outliers](Self::outliers), taken as normal.
    ///
    /// # Errors
    /// They have no posterior.
    pub fn without_outliers(&self) -> Result<Quantiles> {
        let rest = self.refit_without(self.outliers(), &self.fit.goal)?;
        rest.mixture(&first_axis(self.fit.design.width()), false).quantiles(self.fit.goal.tail)
    }

    fn top(&self, count: usize, key: impl Fn(usize) -> f64 + Sync) -> Vec<usize> {
        const RUN: usize = 1 << 15;
        let (rows, order) =
            (self.fit.rows().means.len(), |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0));
        let of_run = |run: usize| {
            let mut best: Vec<(f64, usize)> = Vec::new();
            for own in (run * RUN..rows.min((run + 1) * RUN)).map(|row| (key(row), row)) {
                if best.len() < count || best.last().is_some_and(|last| own.0 > last.0) {
                    best.insert(best.partition_point(|other| other.0 >= own.0), own);
                    best.truncate(count);
                }
            }
            best
        };
        let mut best = parallel::map_indices(rows.div_ceil(RUN), of_run).concat();
        best.sort_by(order);
        best.into_iter().take(count).map(|(_, row)| row).collect()
    }

    /// One row's part.
    ///
    /// # Errors
    /// There is no such row, or an integral fails.
    pub fn get(&self, row: usize) -> Result<Influence> {
        let (count, unit) = (self.fit.rows().means.len(), self.fit.frame.unit);
        if row >= count {
            return Err(Error::InvalidInput(format!("there is no row {row} among {count}")));
        }
        let (left_out, shrunken) = match &self.fit.model {
            Model::Normal(fit) => {
                (defined(self.normal_without(fit, row))?, Some(self.normal_shrunken(fit, row)?))
            }
            Model::Exact(exact, lattice, _) => (
                defined(self.exact_without(exact, lattice, row))?,
                defined(self.exact_shrunken(exact, lattice, row))?,
            ),
        };
        let ([difference, variance], p_value) =
            (self.difference(row), left_out.map(|own| (2.0 * own.2).min(1.0)));
        Ok(Influence {
            residual: left_out.map(|own| own.1),
            p_value,
            stands_out: match &self.outliers {
                Some(outliers) => outliers.contains(&row),
                None => p_value.is_some_and(|p| p * (count as f64) < SIGNIFICANCE),
            },
            without: left_out.map(|own| own.0),
            shrunken,
            difference: difference * unit,
            difference_sd: variance.sqrt() * unit,
        })
    }

    /// For a posterior that falls as `τ^−power`, or has another `prior` than Jeffreys'.
    fn goal(&self, prior: TauPrior, power: f64) -> Goal {
        let error = ERRORS[usize::from(matches!(self.fit.model, Model::Exact(..)))];
        Goal { error, moments: prior.moments(power), interpolates: false, ..self.fit.goal }
    }

    fn normal_shrunken(&self, fit: &NormalFit, row: usize) -> Result<Quantiles> {
        let ([own, variance, _], x) = (self.row(row), self.fit.design.row(row));
        let parts = fit.lattice.iter().map(|(node, weight, tau)| {
            let (pull, rest) =
                (variance / (variance + tau * tau), tau * tau / (variance + tau * tau));
            [
                weight,
                rest * own + pull * fit.mean(node, x),
                rest * variance + pull * pull * fit.covariance(node, x, x),
            ]
        });
        Mixture::new(fit.frame, fit.lattice.error, parts).quantiles(self.fit.goal.tail)
    }

    /// Takes the row out at the same nodes, or fits the others afresh if they need other nodes.
    fn normal_without(&self, fit: &NormalFit, row: usize) -> Result<LeftOut> {
        let (all, x) = (self.fit.rows(), self.fit.design.row(row));
        let power = self.fit.power - all.weight(row);
        let goal = self.goal(self.fit.priors.tau, power);
        let is_alone = all.iter().all(|other| other.0 == row);
        if is_alone || self.fit.priors.tau == TauPrior::Jeffreys && power < 1.0 - SLACK {
            return Err(Error::Undefined("too few rows are left".into()));
        }
        let rest = fit
            .without(x, self.row(row), &goal)
            .map_or_else(|| self.refit_without(&[row], &goal), Ok)?;
        let (own, variance) =
            (rest.frame.inward(all.means[row]), (all.sds[row] / rest.frame.unit).powi(2));
        let predicted = rest.lattice.iter().map(|(node, weight, tau)| {
            [weight, rest.mean(node, x), rest.covariance(node, x, x) + tau * tau + variance]
        });
        // The geometric mean of the sds exists even where the prediction has no variance.
        let [centre, ln_variance] =
            predicted.clone().fold([0.0; 2], |sums, [weight, mean, variance]| {
                [sums[0] + weight * mean, sums[1] + weight * variance.ln()]
            });
        let tail = Mixture::new(rest.frame, 0.0, predicted).shares(all.means[row]).smaller();
        let without = Law::of(&rest.mixture(&first_axis(x.len()), false), goal.moments, &goal)?;
        Ok((without, (own - centre) * (-0.5 * ln_variance).exp(), tail))
    }

    fn refit_without(&self, removed: &[usize], goal: &Goal) -> Result<NormalFit> {
        let (all, design) = (self.fit.rows(), &self.fit.design);
        let weights: Vec<f64> = (0..all.means.len())
            .map(|at| if removed.contains(&at) { 0.0 } else { all.weight(at) })
            .collect();
        let (rows, mut terms, mut rest) =
            (Columns { weights: Some(&weights), ..all }, Terms::default(), NormalFit::default());
        terms.load_many(rows, design.width() == 1);
        let priors = self.fit.settings.priors(terms.frame)?;
        match design.width() {
            1 => rest.fit_terms(&terms, priors, goal)?,
            _ => rest.fit_regression(
                &terms,
                Regression { rows, design, frame: terms.frame },
                priors,
                goal,
            )?,
        }
        Ok(rest)
    }

    fn exact_without(&self, exact: &Exact, lattice: &Lattice, row: usize) -> Result<LeftOut> {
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
            lattice.plan(problem.priors.tau, fit.reach, power, 0.5, &fit.goal);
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
    fn exact_shrunken(&self, exact: &Exact, lattice: &Lattice, row: usize) -> Result<Quantiles> {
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

fn outliers(all: Regression<'_>) -> Result<Vec<usize>> {
    const MAX_OUTLIERS: usize = 8;
    let (count, mut removed) = (all.rows.means.len(), Vec::new());
    let mut weights: Vec<f64> = (0..count).map(|row| all.rows.weight(row)).collect();
    while removed.len() <= MAX_OUTLIERS && 2 * removed.len() < count {
        let rest = Regression { rows: Columns { weights: Some(&weights), ..all.rows }, ..all };
        let Some(fit) = defined(rest.at(0.0))? else { break };
        let df = weights.iter().sum::<f64>() - all.design.width() as f64;
        if df < SLACK || chi_squared_tail(df, fit.squares) >= SIGNIFICANCE {
            return Ok(removed);
        }
        // How far Q would fall without each row.
        let falls = rest.iter(0.0).map(|(x, y, variance, weight)| {
            let unexplained =
                (variance / weight - quadratic(&fit.covariance, x)).max(1e-12 * variance / weight);
            (y - dot(x, &fit.coefficients)).powi(2) / unexplained
        });
        let Some((_, (row, ..))) = falls.zip(rest.rows.iter()).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            break;
        };
        weights[row] = 0.0;
        removed.push(row);
    }
    Ok(Vec::new())
}

/// `None` for what does not exist.
fn defined<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(Error::Undefined(_) | Error::Divergent(_)) => Ok(None),
        found => found.map(Some),
    }
}
