//! Meta-regression with τ² by REML, and Knapp and Hartung's F test.

use super::classical::{KnappHartung, f_tail};
use super::design::Design;
use super::least_squares::{Regression, quadratic};
use super::reml::{self, Extent, Slope};
use super::studies::Studies;
use mutua_core::{Error, Result};
use mutua_numerics::special::chi_squared_tail;
use mutua_numerics::{Matrix, dot};

/// One coefficient of a [`MetaRegression`].
#[derive(Debug, Clone, PartialEq)]
pub struct Coefficient {
    /// `intercept`, a moderator's name, or `column=value` for a subgroup's difference from the first.
    pub name: String,
    /// The estimate.
    pub mean: f64,
    /// Its standard error.
    pub sd: f64,
    /// Its interval and test, unless the rows are fitted exactly.
    pub knapp_hartung: Option<KnappHartung>,
}

/// The classical fit of moderators, with τ² by REML.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MetaRegression {
    /// The variance of the true values that the moderators leave.
    pub tau_squared: f64,
    /// The intercept, then the others.
    pub coefficients: Vec<Coefficient>,
    /// The mean at the moderators' averages.
    pub average: Coefficient,
    /// Knapp and Hartung's F for all but the intercept, with its p-value, unless the rows are
    /// fitted exactly.
    pub test: Option<[f64; 2]>,
    /// The test's degrees of freedom.
    pub df: [f64; 2],
    /// Cochran's Q of the residuals, and its p-value.
    pub residual_test: [f64; 2],
}

impl Studies<'_> {
    /// The REML fit of the moderators to the normal rows, with intervals that hold `level`.
    ///
    /// # Errors
    /// There are no moderators, they are collinear or too many for the rows, or a sum overflows.
    pub fn meta_regression(&self, level: f64) -> Result<MetaRegression> {
        if self.moderators.is_empty() {
            return Err(Error::InvalidInput("there are no moderators".into()));
        }
        let rows = self.columns();
        let (design, frame) =
            (Design::new(&self.moderators, self.len(), rows.weights)?, rows.frame());
        let (model, width) = (Regression { rows, design: &design, frame }, design.width());
        let common = model.at(0.0)?;
        let mut extent =
            Extent { variances: [1.0; 2], weight: 0.0, squares: 0.0, coefficients: width as f64 };
        for (_, y, variance, weight) in model.iter(0.0) {
            extent.variances[1] = extent.variances[1].max(variance);
            (extent.weight, extent.squares) =
                (extent.weight + weight, extent.squares + weight * y * y);
        }
        let ln_likelihood =
            |tau_squared| model.at(tau_squared).map_or(f64::NAN, |fit| fit.ln_likelihood);
        let tau_squared = reml::maxima(&|tau_squared| slope(model, tau_squared), extent)
            .and_then(|maxima| reml::highest(&maxima, ln_likelihood))
            .ok_or_else(|| Error::Overflow("the variance between the rows".into()))?;
        let (fit, df) =
            (model.at(tau_squared)?, [width as f64 - 1.0, extent.weight - width as f64]);
        // Residuals that are only rounding would make every test look decisive.
        let squares = if fit.squares > 1e-24 * extent.squares / (1.0 + tau_squared) {
            fit.squares
        } else {
            0.0
        };
        let coefficient = |name: &str, direction: &[f64]| {
            let mean = direction[0] * frame.origin + dot(direction, &fit.coefficients) * frame.unit;
            let sd = quadratic(&fit.covariance, direction).sqrt() * frame.unit;
            Ok(Coefficient {
                name: name.into(),
                mean,
                sd,
                knapp_hartung: KnappHartung::new(mean, sd, squares, df[1], level)?,
            })
        };
        let slopes = Matrix::from_fn(width - 1, width - 1, |i, j| fit.covariance[(i + 1, j + 1)]);
        let f = quadratic(&slopes.positive_definite_inverse(), &fit.coefficients[1..])
            / df[0]
            / (squares / df[1]);
        let of_column =
            |(column, name): (usize, &String)| coefficient(name, &design.coefficient(column));
        Ok(MetaRegression {
            tau_squared: tau_squared * frame.unit * frame.unit,
            coefficients: design.names.iter().enumerate().map(of_column).collect::<Result<_>>()?,
            average: coefficient("mean", &super::exact::first_axis(width))?,
            test: f.is_finite().then(|| [f, f_tail(f, df[0], df[1])]),
            df,
            residual_test: [common.squares, chi_squared_tail(df[1], common.squares)],
        })
    }
}

/// `yᵀP²y` against `tr P`, for the projection `P` that the restricted likelihood rests on.
fn slope(model: Regression<'_>, tau_squared: f64) -> Slope {
    let Ok(fit) = model.at(tau_squared) else { return Slope { up: f64::NAN, down: f64::NAN } };
    model.iter(tau_squared).fold(Slope { up: 0.0, down: 0.0 }, |sums, (x, y, variance, weight)| {
        Slope {
            up: sums.up + weight * ((y - dot(x, &fit.coefficients)) / variance).powi(2),
            down: sums.down + weight / variance * (1.0 - quadratic(&fit.covariance, x) / variance),
        }
    })
}
