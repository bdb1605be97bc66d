//! The plain options of a study. Each field is the command's option of the same name.

use mutua_core::{Route, Tolerance};
use mutua_densities::Distribution;
use mutua_learning::{self as learning, Criterion, VolumeKind};
use serde::Deserialize;

use crate::failure::{Failure, Result};
use crate::table::{self, Request};

/// How to read, group and answer. The defaults are the command's.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The column whose values part the rows into groups, each of which is pooled by itself.
    pub by: Option<String>,
    /// What the rows' weights are. By default, the column `weight` unless it looks like a forest plot's.
    pub weights: Option<Weights>,
    /// Each row multiplies the weight of those before it, in its group, by this.
    pub forget: Option<f64>,
    /// The coordinates of tracks that are angles, counted from 1.
    pub wrap: Vec<usize>,
    /// Keep no rows, and leave out what needs them. Rows that the answer itself needs are still kept.
    pub no_diagnostics: bool,
    /// Start from this distribution, as from an earlier row.
    pub prior: Option<Distribution>,
    /// How many rows the prior is worth: 1 by default.
    pub prior_weight: Option<f64>,
    /// Whether estimates measure one thing, or things that vary.
    pub model: Option<Model>,
    /// The scale of a half-normal prior on the spread of estimates' true values.
    pub tau_scale: Option<f64>,
    /// The volume form of the flat prior. By default, the family's.
    pub volume: Option<VolumeKind>,
    /// Whether closed forms are used.
    pub method: Method,
    /// The relative error that every integral must meet.
    pub tolerance: Option<f64>,
    /// Show every posterior in the text and the table, not only those that a reader needs.
    pub all: bool,
    /// Which picture to draw. By default, the one that suits the rows.
    pub figure: Option<FigureKind>,
    /// What the columns mean.
    #[serde(flatten)]
    pub table: table::Options,
}

/// What the rows' weights are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weights {
    /// The column `weight` is the number of times that each row counts.
    Counts,
    /// Every row counts once.
    Ignore,
    /// Covariance intersection, with the weights that minimise the determinant.
    Optimal,
    /// Covariance intersection, with the weights that minimise the trace.
    #[serde(alias = "optimal_trace")]
    OptimalTrace,
}

/// What estimates are taken to measure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    /// Each has a true value of its own, drawn from a normal population: the default.
    #[serde(alias = "random_effects", alias = "random-effects")]
    Random,
    /// Exactly one value.
    Common,
}

/// How posteriors are found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// By a closed form if there is one.
    #[default]
    Auto,
    /// By quadrature, even if there is a closed form.
    Quadrature,
}

/// A picture of one group's rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FigureKind {
    /// Each row with its interval, and the answer.
    Forest,
    /// The consensus and the population on the plane of two parameters.
    Contours,
    /// Estimates against their standard errors.
    Funnel,
    /// Estimates against their first moderator.
    Moderator,
}

impl From<Method> for Route {
    fn from(method: Method) -> Self {
        match method {
            Method::Auto => Self::Auto,
            Method::Quadrature => Self::Quadrature,
        }
    }
}

impl Options {
    pub(crate) fn criterion(&self) -> Option<Criterion> {
        match self.weights? {
            Weights::Optimal => Some(Criterion::Determinant),
            Weights::OptimalTrace => Some(Criterion::Trace),
            Weights::Counts | Weights::Ignore => None,
        }
    }

    pub(crate) fn prior_weight(&self) -> f64 {
        self.prior_weight.unwrap_or(1.0)
    }

    pub(crate) fn learning(&self) -> Result<learning::Options> {
        let tolerance = self.tolerance.map_or(Ok(Tolerance::DEFAULT), Tolerance::new)?;
        let (volume, route) = (self.volume, self.method.into());
        Ok(learning::Options { volume, route, tolerance, ..learning::Options::default() })
    }

    /// What to ask of a table, whose tracks have these `angles`.
    pub(crate) fn request<'a>(&'a self, angles: &'a [usize]) -> Request<'a> {
        let weights = match self.weights {
            None => table::Weights::Checked,
            Some(Weights::Counts) => table::Weights::Trusted,
            Some(_) => table::Weights::Ignored,
        };
        Request {
            by: self.by.as_deref(),
            angles,
            weights,
            keeps_labels: !self.no_diagnostics,
            mixes_families: false,
        }
    }

    /// Passes if each option is in range, and no two clash.
    pub(crate) fn check(&self) -> Result<()> {
        for (name, value) in
            [("--prior-weight", self.prior_weight), ("--tau-scale", self.tau_scale)]
        {
            if let Some(value) = value.filter(|&value| !(value > 0.0 && value.is_finite())) {
                return Err(Failure::BadInput(format!(
                    "{name} must be positive and finite, but is {value}"
                )));
            }
        }
        if let Some(factor) = self.forget.filter(|&factor| !(factor > 0.0 && factor <= 1.0)) {
            return Err(Failure::BadInput(format!(
                "--forget must be above 0 and at most 1, but is {factor}"
            )));
        }
        refuse(self.wrap.contains(&0), "--wrap counts the coordinates from 1")?;
        refuse(
            self.prior_weight.is_some() && self.prior.is_none(),
            "--prior-weight needs --prior",
        )?;
        refuse(
            self.tau_scale.is_some() && self.model == Some(Model::Common),
            "--tau-scale is a prior on a spread that --model common takes to be 0",
        )?;
        self.refuse_optimal_weights(self.no_diagnostics, "--no-diagnostics")?;
        self.refuse_optimal_weights(self.forget.is_some(), "--forget")
    }

    /// Fails if the weights are optimal and the `other` option is given.
    ///
    /// # Errors
    /// As that says.
    pub fn refuse_optimal_weights(&self, is_given: bool, other: &str) -> Result<()> {
        let cause = format!(
            "optimal weights are found from one whole table, so they cannot go with {other}"
        );
        refuse(is_given && self.criterion().is_some(), &cause)
    }

    pub(crate) fn refuse_those_for_estimates(&self) -> Result<()> {
        let is_of_estimates =
            matches!(self.figure, Some(FigureKind::Funnel | FigureKind::Moderator));
        refuse(self.model.is_some(), "--model is for estimates with error bars")?;
        refuse(self.tau_scale.is_some(), "--tau-scale is for estimates with error bars")?;
        refuse(is_of_estimates, "that --figure is for estimates with error bars")
    }
}

pub(crate) fn refuse(is_wrong: bool, cause: &str) -> Result<()> {
    if is_wrong { Err(Failure::BadInput(cause.into())) } else { Ok(()) }
}
