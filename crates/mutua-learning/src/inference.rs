//! What learning reports: three posteriors, each with the marginals of its parameters.

use mutua_core::{Method, Space};
use mutua_densities::Family;

use crate::VolumeKind;

/// The three posteriors of rows `xᵢ` with weights `wᵢ`.
#[derive(Debug, Clone, PartialEq)]
pub struct Learned<F> {
    /// The volume form that makes each function a probability.
    pub volume: VolumeKind,
    /// `f(x) = exp(−Σ wᵢ KL(x ‖ xᵢ))`: which one distribution agrees with every row.
    pub consensus: Inference<F>,
    /// `g(y) = exp(−Σ wᵢ KL(xᵢ ‖ y))`: which distribution produces draws like those of all the rows.
    pub population: Inference<F>,
    /// The ordinary Bayesian posterior, from the rows reduced to points.
    pub conventional: Inference<F>,
}

impl<F> Learned<F> {
    /// Whether the consensus or the population has a mode or a finite mass.
    pub fn is_answered(&self) -> bool {
        [&self.consensus, &self.population]
            .iter()
            .any(|side| side.mode.is_some() || side.ln_evidence.is_some())
    }
}

/// One posterior over the members of a family.
#[derive(Debug, Clone, PartialEq)]
pub struct Inference<F> {
    /// The member at which the function itself is largest, whatever the volume form.
    pub mode: Option<F>,
    /// The marginal of each parameter. Empty if the posterior cannot be normalised.
    pub parameters: Vec<Marginal>,
    /// The logarithm of the function's integral against the volume form, with no constant dropped.
    pub ln_evidence: Option<f64>,
    /// The least exact method behind `ln_evidence` and the moments.
    pub method: Method,
    /// An estimate of the absolute error of `ln_evidence`.
    pub error: f64,
    /// Why something is missing, or why the posterior lives on part of the family only.
    pub reason: Option<String>,
}

impl<F> Inference<F> {
    /// The marginal with this name, such as `sd`, `mean_2` or `covariance_1_2`.
    pub fn parameter(&self, name: &str) -> Option<&Marginal> {
        self.parameters.iter().find(|marginal| marginal.name == name)
    }

    /// A function that is no probability, for this `reason`.
    pub(crate) fn improper(mode: Option<F>, reason: impl Into<String>) -> Self {
        Self {
            mode,
            parameters: Vec::new(),
            ln_evidence: None,
            method: Method::ClosedForm,
            error: 0.0,
            reason: Some(reason.into()),
        }
    }
}

/// The posterior of one number. What is infinite or does not exist is `None`.
///
/// For an angle, `mean` is the circular mean, `sd` is `√(−2 ln R)`, and `interval` runs
/// anticlockwise from its first end.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Marginal {
    /// Its name among the [`parameter_names`].
    pub name: String,
    /// The posterior mean.
    pub mean: Option<f64>,
    /// The posterior standard deviation.
    pub sd: Option<f64>,
    /// The posterior median.
    pub median: Option<f64>,
    /// The central interval, at the [level](crate::Options::level) that was asked for.
    pub interval: Option<[f64; 2]>,
}

/// A name for each entry of [`Family::parameters`]. Entries of a vector or a matrix are numbered
/// from 1: `probabilities_1`, `covariance_1_2`.
pub fn parameter_names(like: &impl Family) -> Vec<String> {
    let mut names = Vec::new();
    for parameter in like.signature() {
        let name = parameter.name;
        match parameter.space {
            Space::Interval { .. }
            | Space::Circle
            | Space::Counts { .. }
            | Space::Finite { .. } => {
                names.push(name.to_owned());
            }
            Space::PositiveDefinite { size } => {
                for i in 1..=size {
                    names.extend((i..=size).map(|j| format!("{name}_{i}_{j}")));
                }
            }
            space => names.extend((1..=space.width()).map(|i| format!("{name}_{i}"))),
        }
    }
    names
}
