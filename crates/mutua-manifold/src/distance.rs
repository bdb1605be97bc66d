//! The Fisher–Rao distance.

mod chord;
mod way;

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_densities::{Distribution, Family};

use chord::Chord;
use way::Way;

use crate::Geometry;
use crate::known::Known;
use crate::pairing::check_support;
use crate::shortest::{Ends, Goal, Path, Shortest, unsettled};

/// The length of the shortest path between `p` and `q` within the whole of their family, where
/// `ds² = g` is the Fisher metric. The relative error is below 1e-10.
///
/// | families | method |
/// |---|---|
/// | location-scale, log-normal, Weibull, categorical, built-in ones of one parameter | closed form |
/// | multivariate normals that share a mean or a covariance | closed form |
/// | other multivariate normals, up to 256 variates | the least over Eriksen's lifts, by Newton's method |
/// | gamma, Wishart, their inverses, von Mises, von Mises–Fisher | Clairaut's law: one equation |
/// | any other of one parameter | quadrature of `√g` |
/// | beta, Dirichlet, Student t, normal-inverse-gamma; any other, up to 24 coordinates | least energy, on Gauss nodes |
///
/// The last method has up to 1024 nodes, and fails for a path too long or too sharply bent for them,
/// which takes parameters that are many orders of magnitude apart.
/// Where a family has positive curvature, a solved path is only known to be the shortest among its
/// neighbours; far normals have several such paths, and the best from up to four starts is kept.
///
/// ```
/// use mutua_densities::MultivariateNormal;
///
/// let unit = [[1.0, 0.0], [0.0, 1.0]];
/// let (p, q) = (MultivariateNormal::new(&[0.0, 0.0], &unit)?, MultivariateNormal::new(&[5.0, 0.0], &unit)?);
/// assert!((mutua_manifold::distance(&p, &q)?.value - 3.775).abs() < 1e-4);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// The two are of different families or sizes, the family has no Fisher metric or is a mixture, it
/// is past a limit above, or the tolerance is missed.
pub fn distance<F: Family>(p: &F, q: &F) -> Result<Estimate> {
    check_same_family(p, q)?;
    FisherRao::new(p)?.distance(p, q)
}

/// The Fisher–Rao [`distance`] in one family, prepared for many pairs.
#[derive(Debug, Clone)]
pub struct FisherRao<F = Distribution> {
    like: F,
    way: Way,
    tolerance: Tolerance,
}

impl<F: Family> FisherRao<F> {
    /// For the family of `like`.
    ///
    /// # Errors
    /// The family has no Fisher metric, or is a mixture.
    pub fn new(like: &F) -> Result<Self> {
        check_support(like)?;
        if like.mixed().is_some() {
            return Err(Error::Undefined(
                "mixtures have no Fisher–Rao distance here: components can merge, vanish and change places, so their parameters do not form a manifold".into(),
            ));
        }
        let way = match Known::recognise(like) {
            None | Some(Known::NormalInverseWishart { .. }) => {
                Way::automatic(Geometry::of(like)?, like.support())?
            }
            Some(known) => Way::Known(known),
        };
        Ok(Self { like: like.clone(), way, tolerance: Tolerance::DEFAULT })
    }

    /// The same, held to another tolerance.
    #[must_use]
    pub fn with_tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    /// The [`distance`] between two members.
    ///
    /// # Errors
    /// As there.
    pub fn distance(&self, p: &F, q: &F) -> Result<Estimate> {
        Ok(self.shortest(p, q, Goal::Length)?.length)
    }

    /// The shortest path, as the parameters at each fraction of its length.
    pub(crate) fn route(&self, p: &F, q: &F) -> Result<Route> {
        let Shortest { length, deviation, path } = self.shortest(p, q, Goal::Path)?;
        Ok(Route { length, deviation, path: path.ok_or_else(unsettled)? })
    }

    fn shortest(&self, p: &F, q: &F, goal: Goal) -> Result<Shortest> {
        check_same_family(&self.like, p)?;
        check_same_family(p, q)?;
        let (from, to) = (p.parameters(), q.parameters());
        let ends = Ends { from: &from, to: &to, goal, tolerance: self.tolerance };
        if p == q {
            return Ok(ends.still());
        }
        self.way.shortest(ends, &|kind| Chord { ends: [p, q], kind }.length(self.tolerance))
    }
}

/// A [`Shortest`] whose path was the goal.
pub(crate) struct Route {
    pub(crate) length: Estimate,
    pub(crate) deviation: f64,
    pub(crate) path: Path,
}

pub(crate) fn check_same_family<F: Family>(p: &F, q: &F) -> Result<()> {
    if p.is_same_family(q) {
        return Ok(());
    }
    Err(Error::InvalidInput(if p.name() == q.name() {
        format!(
            "the two `{}` differ in size or in a fixed parameter, so they are not of one family",
            p.name()
        )
    } else {
        format!(
            "a geodesic stays within one family, but these are `{}` and `{}`",
            p.name(),
            q.name()
        )
    }))
}
