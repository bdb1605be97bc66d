//! What learning reports: three posteriors, each with the marginals of its parameters.

use std::fmt;

use mutua_core::{Estimate, Method, Space};
use mutua_densities::Family;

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

/// One posterior over the members of a family.
#[derive(Debug, Clone, PartialEq)]
pub struct Posterior<F> {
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

impl<F> Posterior<F> {
    /// The marginal with this name, such as `sd`, `mean_2` or `covariance_1_2`.
    pub fn parameter(&self, name: &str) -> Option<&Marginal> {
        self.parameters.iter().find(|marginal| marginal.name == name)
    }

    /// A probability that does not know its mode yet.
    pub(crate) fn proper(parameters: Vec<Marginal>, ln_evidence: Estimate) -> Self {
        let Estimate { value, error, method } = ln_evidence;
        Self { mode: None, parameters, ln_evidence: Some(value), method, error, reason: None }
    }

    pub(crate) fn with_mode<G>(self, mode: Option<G>) -> Posterior<G> {
        let Self { parameters, ln_evidence, method, error, reason, .. } = self;
        Posterior { mode, parameters, ln_evidence, method, error, reason }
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

/// The name, the mean ± the sd, and the interval. The median stands in for a mean that does not
/// exist, and a precision applies to every number.
///
/// ```
/// use mutua_learning::{densities::Normal, learn};
///
/// let learned = learn(&[Normal::new(9.0, 3.0)?, Normal::new(14.0, 4.0)?])?;
/// let mean = &learned.consensus.parameters[0];
/// assert_eq!(format!("{mean:.1}"), "mean = 10.8 ± 2.4 (6.1 to 15.5)");
/// # Ok::<(), mutua_learning::Error>(())
/// ```
impl fmt::Display for Marginal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let precision = formatter.precision();
        let shown = |number: f64| match precision {
            Some(decimals) => format!("{number:.decimals$}"),
            None => format!("{number:?}"),
        };
        formatter.write_str(&self.name)?;
        match (self.mean, self.sd, self.median) {
            (Some(mean), Some(sd), _) => write!(formatter, " = {} ± {}", shown(mean), shown(sd)),
            (Some(mean), None, _) => write!(formatter, " = {}", shown(mean)),
            (None, _, Some(median)) => write!(formatter, " has the median {}", shown(median)),
            (None, _, None) => write!(formatter, " has no estimate"),
        }?;
        match self.interval {
            Some([low, high]) => write!(formatter, " ({} to {})", shown(low), shown(high)),
            None => Ok(()),
        }
    }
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
