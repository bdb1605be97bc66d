//! Each row under the random-effects model: its weight, its shrunken value, and leave-one-out
//! cross-validation.

mod exact;

use mutua_core::{Error, Result};
use mutua_numerics::special::chi_squared_tail;
use mutua_numerics::{Matrix, dot};

use super::exact::first_axis;
use super::fit::{Fit, Model, SLACK};
use super::lattice::{Goal, TauPrior};
use super::least_squares::{Equations, Regression, quadratic};
use super::marginals::Law;
use super::mixture::{Mixture, Quantiles};
use super::normal::NormalFit;
use super::terms::{Columns, Terms};
use crate::diagnostics::SIGNIFICANCE;
use crate::largest::largest;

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
    /// The posterior median of τ, squared, and the coefficients' covariance there, in the frame.
    tau_squared: f64,
    covariance: Matrix,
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
        let precision = self.terms.terms.iter().map(|term| term[1] / (term[0] + tau * tau)).sum();
        let mut equations =
            if width == 1 { Equations::new(1) } else { regression.equations(tau * tau) };
        let prior = self.priors.mean.map_or(0.0, |[_, variance]| variance.recip());
        equations.add(&[1.0], prior + if width == 1 { precision } else { 0.0 }, 0.0);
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
            covariance: equations.solve()?.1,
            outliers: (self.priors.tau == TauPrior::Zero)
                .then(|| outliers(regression))
                .transpose()?,
            shares,
            precision,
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
        [mean - fitted, (variance + self.tau_squared - quadratic(&self.covariance, x)).max(0.0)]
    }

    /// The `count` rows with the largest shares, largest first.
    pub fn heaviest(&self, count: usize) -> Vec<usize> {
        let rows = self.fit.rows();
        match rows.weights {
            // The most precise rows are then the heaviest, and ten million need no division.
            None if self.shares.is_empty() => self.top(count, |row| -rows.sds[row]),
            _ => self.top(count, |row| self.share(row)),
        }
    }

    /// The `count` rows whose differences are largest for their uncertainties, largest first. Any
    /// that stand out are among the first.
    pub fn farthest(&self, count: usize) -> Vec<usize> {
        let (rows, frame) = (self.fit.rows(), self.fit.frame);
        if let ([mean], &[variance]) = (&self.coefficients[..], self.covariance.entries()) {
            let (mean, rest, scale) =
                (frame.outward(*mean), self.tau_squared - variance, frame.unit.recip());
            let key = |row: usize| {
                ((rows.means[row] - mean) * scale).powi(2)
                    / ((rows.sds[row] * scale).powi(2) + rest).max(f64::MIN_POSITIVE)
            };
            return self.top(count, key);
        }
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
        /// So many keys stay in the cache.
        const RUN: usize = 1 << 13;
        let sizes = [self.fit.rows().means.len(), RUN];
        largest(count, sizes, &|run| Ok(run.map(&key).collect())).unwrap_or_default()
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
        let (rows, mut rest) = (Columns { weights: Some(&weights), ..all }, NormalFit::default());
        let terms = Terms::of(rows, true);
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
        let Some((fall, (row, ..))) =
            falls.zip(rest.rows.iter()).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            break;
        };
        // In a long table one row hardly masks another, so a Q this far off will stay so.
        if count > 1000
            && chi_squared_tail(df, (fit.squares - 2.0 * MAX_OUTLIERS as f64 * fall).max(0.0))
                < SIGNIFICANCE
        {
            break;
        }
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
