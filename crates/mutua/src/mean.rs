//! The mean of many distributions of one family, in the sense of a divergence or of the distance.

use std::fmt;
use std::str::FromStr;

use mutua_core::{Error, Estimate, Result};
use mutua_densities::{Distribution, Members};
use mutua_divergences::clustering::Direction;
use mutua_divergences::{Divergence, Kind, jeffreys_centroid_of};
use mutua_manifold::FisherRao;

/// What a mean minimises, on average over the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum MeanKind {
    /// KL(row ‖ mean).
    #[default]
    Population,
    /// KL(mean ‖ row).
    Consensus,
    /// The sum of both.
    Jeffreys,
    /// The squared Fisher–Rao distance. It alone needs no exponential family.
    FisherRao,
}

impl MeanKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Population, Self::Consensus, Self::Jeffreys, Self::FisherRao];

    /// The name that it is written and parsed by.
    pub fn name(self) -> &'static str {
        ["population", "consensus", "jeffreys", "fisher_rao"][self as usize]
    }
}

impl fmt::Display for MeanKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for MeanKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name.replace('-', "_")).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::InvalidInput(format!("a mean is one of {names}, not `{name}`"))
        })
    }
}

/// What [`mean`] found.
#[derive(Debug, Clone, PartialEq)]
pub struct Mean {
    /// The mean.
    pub mean: Distribution,
    /// The least value of what it minimises.
    pub spread: Estimate,
    /// An estimate of the distance from the Fisher–Rao mean to the true one. The other kinds are
    /// right to 1e-12 of each parameter, or to that distance.
    pub error: Option<f64>,
}

/// The mean of `members`. Without `weights` they count equally. A search calls `progress` after
/// each pass over them.
///
/// ```
/// use mutua::densities::Members;
/// use mutua::mean::{MeanKind, mean};
///
/// let rows = Members::from_vec(vec!["poisson(1)".parse()?, "poisson(9)".parse()?])?;
/// assert_eq!(mean(&rows, None, MeanKind::Population, &|| {})?.mean.to_string(), "poisson(rate=5)");
/// let spread = mean(&rows, None, MeanKind::FisherRao, &|| {})?.spread;
/// assert!((spread.value - 4.0).abs() <= spread.error);
/// # Ok::<(), mutua::Error>(())
/// ```
///
/// # Errors
/// As for [`left_centroid`](mutua_divergences::left_centroid) and
/// [`frechet_mean`](mutua_manifold::frechet_mean).
pub fn mean(
    members: &Members<'_>,
    weights: Option<&[f64]>,
    kind: MeanKind,
    progress: &dyn Fn(),
) -> Result<Mean> {
    let mean = match kind {
        MeanKind::Population => Direction::Population.centroid(members, weights)?,
        MeanKind::Consensus => Direction::Consensus.centroid(members, weights)?,
        MeanKind::Jeffreys => jeffreys_centroid_of(members, weights)?,
        MeanKind::FisherRao => {
            let found = FisherRao::new(members.like())?.mean(members, weights, progress)?;
            return Ok(Mean { mean: found.mean, spread: found.variance, error: Some(found.error) });
        }
    };
    let (shares, centre) = (members.shares(weights)?, Members::from_vec(vec![mean.clone()])?);
    let [p, q] = if kind == MeanKind::Consensus { [&centre, members] } else { [members, &centre] };
    let divergence =
        Divergence::new(if kind == MeanKind::Jeffreys { Kind::Jeffreys } else { Kind::Kl });
    let found = divergence.rowwise(p, q).map_err(mutua_densities::RowError::into_error)?;
    // A row of no weight may be infinitely far.
    let total = |terms: &[f64]| {
        shares
            .iter()
            .zip(terms)
            .filter(|term| *term.0 > 0.0)
            .map(|(share, term)| share * term)
            .sum::<f64>()
    };
    let value = total(&found.values);
    let error = total(&found.errors) + f64::EPSILON * shares.len() as f64 * value;
    Ok(Mean { mean, spread: Estimate { value, error, method: found.method }, error: None })
}
