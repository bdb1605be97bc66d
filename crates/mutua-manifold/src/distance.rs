//! The Fisher–Rao distance.

mod batch;
mod covariances;
mod solver;

use std::marker::PhantomData;

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_densities::{AnyMember, Distribution, Family, View};

pub use batch::Distances;
pub(crate) use solver::{SolvedPath, Solver};

/// The length of the shortest path between `p` and `q` within the whole of their family, where
/// `ds² = g` is the Fisher metric. The relative error is below 1e-10.
///
/// | families | method |
/// |---|---|
/// | location-scale, log-normal, diagonal normal, Weibull, categorical, built-in ones of one parameter | closed form |
/// | multivariate normals that share a mean or a covariance | closed form |
/// | other multivariate normals, up to 256 variates | the least over Eriksen's lifts, by Newton's method |
/// | gamma, Wishart, their inverses, von Mises, von Mises–Fisher | Clairaut's law: one equation |
/// | any other of one parameter | quadrature of `√g` |
/// | beta, Dirichlet, Student t, normal-inverse-gamma, split normal; any other, up to 24 coordinates | least energy, on Gauss nodes |
///
/// The last method has up to 1024 nodes, and fails for a path too long or too sharply bent for them,
/// which takes parameters that are many orders of magnitude apart.
/// Where a family has positive curvature, a solved path is only known to be the shortest among its
/// neighbours; far normals have several such paths, and the best from up to five starts is kept.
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
    check_same_family(p.view(), q.view())?;
    Solver::new(p.view())?.distance(p.view(), q.view(), Tolerance::DEFAULT)
}

/// The Fisher–Rao [`distance`] in one family, prepared for many pairs.
#[derive(Debug, Clone)]
pub struct FisherRao<F = Distribution> {
    like: AnyMember<'static>,
    pub(crate) solver: Solver,
    tolerance: Tolerance,
    family: PhantomData<fn(&F)>,
}

impl<F: Family> FisherRao<F> {
    /// For the family of `like`.
    ///
    /// # Errors
    /// The family has no Fisher metric, or is a mixture.
    pub fn new(like: &F) -> Result<Self> {
        let (like, solver) = (like.view().to_owned(), Solver::new(like.view())?);
        Ok(Self { like, solver, tolerance: Tolerance::DEFAULT, family: PhantomData })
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
        self.check(p.view())?;
        check_same_family(p.view(), q.view())?;
        self.solver.distance(p.view(), q.view(), self.tolerance)
    }

    pub(crate) fn check(&self, member: View<'_>) -> Result<()> {
        check_same_family(self.like.view(), member)
    }
}

pub(crate) fn check_same_family(p: View<'_>, q: View<'_>) -> Result<()> {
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
