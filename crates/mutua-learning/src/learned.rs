//! What learning reports: three posteriors, each with the marginals of its parameters.

mod checks;
#[cfg(feature = "serde")]
mod json;
mod marginal;

use std::fmt;

use mutua_core::{Estimate, Method, Space};
use mutua_densities::{Family, Parameter};

pub use self::marginal::{Marginal, MarginalErrors};
use crate::VolumeKind;

/// One of the three posteriors of [`Learned`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    /// [`Learned::consensus`].
    Consensus,
    /// [`Learned::population`].
    Population,
    /// [`Learned::conventional`].
    Conventional,
}

impl Side {
    /// All three, in the order in which they are reported.
    pub const ALL: [Self; 3] = [Self::Consensus, Self::Population, Self::Conventional];

    /// `consensus`, `population` or `conventional`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Consensus => "consensus",
            Self::Population => "population",
            Self::Conventional => "conventional",
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// The three posteriors of rows `xᵢ` with weights `wᵢ`.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Learned<F> {
    /// The volume form that makes each function a probability.
    pub volume: VolumeKind,
    /// `f(x) = exp(−Σ wᵢ KL(x ‖ xᵢ))`: which one distribution agrees with every row.
    pub consensus: Posterior<F>,
    /// `g(y) = exp(−Σ wᵢ KL(xᵢ ‖ y))`: which distribution produces draws like those of all the rows.
    pub population: Posterior<F>,
    /// The ordinary Bayesian posterior, from the rows reduced to points.
    pub conventional: Posterior<F>,
}

impl<F> Learned<F> {
    /// The posterior of one side.
    pub fn side(&self, side: Side) -> &Posterior<F> {
        match side {
            Side::Consensus => &self.consensus,
            Side::Population => &self.population,
            Side::Conventional => &self.conventional,
        }
    }

    /// Each side with its posterior.
    pub fn sides(&self) -> [(Side, &Posterior<F>); 3] {
        Side::ALL.map(|side| (side, self.side(side)))
    }

    /// The first side whose integration [failed](Status::Failed), and why.
    pub fn failure(&self) -> Option<(Side, &str)> {
        let (side, found) = self.sides().into_iter().find(|own| own.1.status == Status::Failed)?;
        Some((side, found.reason.as_deref().unwrap_or_default()))
    }

    /// Whether the consensus or the population has a mode or a finite mass.
    pub fn is_answered(&self) -> bool {
        [&self.consensus, &self.population]
            .iter()
            .any(|side| side.mode.is_some() || side.ln_evidence.is_some())
    }
}

/// Each side's name, with its [`Posterior`] indented below it.
impl<F> fmt::Display for Learned<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (side, posterior) in self.sides() {
            let gap = if side == Side::Consensus { "" } else { "\n" };
            write!(formatter, "{gap}{side}\n  ")?;
            posterior.write_lines(formatter, "\n  ")?;
        }
        Ok(())
    }
}

/// What became of a [`Posterior`]. Its `reason` explains any but `Proper`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Status {
    /// It is a probability, and every number that it holds is within its stated error.
    Proper,
    /// It is no probability, since its mass is infinite or zero. That is an answer, not a fault.
    Improper,
    /// An integral failed, or missed the tolerance. What is `None` may well exist.
    Failed,
}

/// One posterior over the members of a family.
#[derive(Debug, Clone, PartialEq)]
pub struct Posterior<F> {
    /// Whether it is a probability, and whether its integrals succeeded.
    pub status: Status,
    /// The member at which the function itself is largest, whatever the volume form.
    pub mode: Option<F>,
    /// The marginal of each parameter. Empty if the posterior cannot be normalised.
    pub parameters: Vec<Marginal>,
    /// The logarithm of the function's integral against the volume form, with no constant dropped.
    pub ln_evidence: Option<f64>,
    /// The least exact method behind `ln_evidence` and the moments.
    pub method: Method,
    /// An estimate of the absolute error of `ln_evidence`. It is infinite if that integral failed.
    pub error: f64,
    /// Why something is missing, or why the posterior lives on part of the family only.
    pub reason: Option<String>,
}

impl<F> Posterior<F> {
    /// The marginal with this name, such as `sd`, `mean_2` or `covariance_1_2`.
    pub fn parameter(&self, name: &str) -> Option<&Marginal> {
        self.parameters.iter().find(|marginal| marginal.name == name)
    }

    /// A probability that does not know its mode yet.
    pub(crate) fn proper(parameters: Vec<Marginal>, ln_evidence: Estimate) -> Self {
        let Estimate { value, error, method } = ln_evidence;
        let (status, ln_evidence) = (Status::Proper, Some(value));
        Self { status, mode: None, parameters, ln_evidence, method, error, reason: None }
    }

    /// A function that is no probability, for this `reason`.
    pub(crate) fn improper(mode: Option<F>, reason: impl Into<String>) -> Self {
        Self {
            status: Status::Improper,
            mode,
            parameters: Vec::new(),
            ln_evidence: None,
            method: Method::ClosedForm,
            error: 0.0,
            reason: Some(reason.into()),
        }
    }

    /// A function whose integral could not be found, for this `cause`.
    pub(crate) fn failed(mode: Option<F>, cause: impl fmt::Display) -> Self {
        Self {
            status: Status::Failed,
            method: Method::Quadrature,
            error: f64::INFINITY,
            ..Self::improper(mode, format!("it could not be integrated: {cause}"))
        }
    }

    /// The same posterior with another form of its mode, or with none.
    pub fn with_mode<G>(self, mode: Option<G>) -> Posterior<G> {
        let Self { status, parameters, ln_evidence, method, error, reason, .. } = self;
        Posterior { status, mode, parameters, ln_evidence, method, error, reason }
    }

    fn write_lines(&self, formatter: &mut fmt::Formatter<'_>, separator: &str) -> fmt::Result {
        let mut gap = "";
        for marginal in &self.parameters {
            formatter.write_str(std::mem::replace(&mut gap, separator))?;
            fmt::Display::fmt(marginal, formatter)?;
        }
        self.reason.iter().try_for_each(|reason| write!(formatter, "{gap}{reason}"))
    }
}

/// One [`Marginal`] on each line, and then the reason if there is one.
impl<F> fmt::Display for Posterior<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_lines(formatter, "\n")
    }
}

/// A name for each entry of [`Family::parameters`]. Entries of a vector or a matrix are numbered
/// from 1: `probabilities_1`, `covariance_1_2`.
pub fn parameter_names(like: &impl Family) -> Vec<String> {
    names_of(&like.signature())
}

pub(crate) fn names_of(signature: &[Parameter]) -> Vec<String> {
    let mut names = Vec::new();
    for parameter in signature {
        let name = parameter.name;
        match &parameter.space {
            Space::Interval { .. }
            | Space::Circle
            | Space::Counts { .. }
            | Space::Finite { .. } => {
                names.push(name.to_owned());
            }
            &Space::PositiveDefinite { size } => {
                for i in 1..=size {
                    names.extend((i..=size).map(|j| format!("{name}_{i}_{j}")));
                }
            }
            space => names.extend((1..=space.width()).map(|i| format!("{name}_{i}"))),
        }
    }
    names
}
