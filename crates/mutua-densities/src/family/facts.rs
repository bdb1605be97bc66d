//! What a family says of its own geometry, and of how its members pool.

use mutua_numerics::{Dual, Matrix};

/// What is known of a family beyond its density: see [`Family::facts`](crate::Family::facts).
///
/// Geometry and learning go by these alone, and never by a family's name or type. Whatever is left
/// at its default is found numerically.
#[derive(Debug, Clone, Copy, Default)]
pub struct Facts {
    /// Its Fisher metric, from which the Fisher–Rao volume, distances and geodesics follow.
    pub metric: Option<Metric>,
    /// Whether two members are joined by one geodesic only, which spares the search for shorter ones.
    pub has_unique_geodesics: bool,
    /// The volume form of a posterior, unless another is asked for.
    pub default_volume: DefaultVolume,
    /// Which sums of its rows suffice for learning.
    pub pooling: Pooling,
    /// This member's weight, where the consensus of locations is their weighted mean.
    pub precision: Option<f64>,
    /// Whether every point inside the spaces of its signature is a member, so that
    /// [`Members`](crate::Members) can check rows without constructing them.
    pub has_free_parameters: bool,
}

impl Facts {
    /// Those of a family with this `metric`, whose parameters are [free](Self::has_free_parameters).
    pub fn of(metric: Metric) -> Self {
        Self { metric: Some(metric), has_free_parameters: true, ..Self::default() }
    }
}

/// A Fisher metric in closed form. Families that differ by a change of the variable share one, so
/// most are named after the best known of them, and take the parameters in its order.
#[derive(Debug, Clone, Copy)]
pub enum Metric {
    /// `Σ (location · dμ² + 2 cross · dμ dσ + scale · dσ²) / σ²`: a product of hyperbolic planes.
    /// The parameters are every location `μ`, and then every scale `σ`.
    HalfPlanes {
        /// The information in a location, at scale 1.
        location: f64,
        /// The mixed term.
        cross: f64,
        /// The information in the logarithm of a scale.
        scale: f64,
    },
    /// This number times `(dx / x)²`.
    Scale(f64),
    /// That of [`Weibull`](crate::Weibull).
    Weibull,
    /// That of [`Poisson`](crate::Poisson).
    Poisson,
    /// That of [`Binomial`](crate::Binomial); with one parameter, there is one trial.
    Binomial,
    /// That of [`Geometric`](crate::Geometric).
    Geometric,
    /// That of [`Categorical`](crate::Categorical).
    Categorical,
    /// That of [`Gamma`](crate::Gamma).
    Gamma,
    /// That of [`Dirichlet`](crate::Dirichlet).
    Dirichlet,
    /// That of [`VonMises`](crate::VonMises).
    VonMises,
    /// That of [`VonMisesFisher`](crate::VonMisesFisher).
    VonMisesFisher,
    /// That of [`StudentT`](crate::StudentT).
    StudentT,
    /// That of [`MultivariateNormal`](crate::MultivariateNormal).
    MultivariateNormal {
        /// The dimension.
        size: usize,
    },
    /// That of [`Wishart`](crate::Wishart).
    Wishart {
        /// The rows of the scale.
        size: usize,
        /// Whether the parameter is the inverse of the Wishart's scale.
        inverse: bool,
    },
    /// That of [`NormalInverseGamma`](crate::NormalInverseGamma).
    NormalInverseGamma,
    /// That of [`NormalInverseWishart`](crate::NormalInverseWishart).
    NormalInverseWishart {
        /// The dimension.
        size: usize,
    },
    /// Any other: the Fisher information matrix, as a function of the parameters.
    Information(fn(&[Dual<f64>]) -> Matrix<Dual<f64>>),
}

impl Metric {
    /// That of independent normals, in their means and sds.
    pub const NORMAL: Self = Self::symmetric(1.0, 2.0);

    /// The [half-plane](Self::HalfPlanes) of a density that is symmetric about its location.
    pub const fn symmetric(location: f64, scale: f64) -> Self {
        Self::HalfPlanes { location, cross: 0.0, scale }
    }
}

/// The volume form that suits a family's posteriors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum DefaultVolume {
    /// `√det g`, which is Jeffreys' prior.
    #[default]
    FisherRao,
    /// Lebesgue measure in the parameters.
    Coordinate,
    /// `Π pᵢ^(1/K − 1)` on `K` probabilities, which is worth one row for any `K`.
    Perks,
}

impl DefaultVolume {
    /// A family whose support moves has no Fisher metric.
    pub(crate) fn for_support(is_fixed: bool) -> Self {
        if is_fixed { Self::FisherRao } else { Self::Coordinate }
    }
}

/// The sums that learning keeps of a family's rows. Each but the last promises that KL is that of
/// the family it names, with the parameters in that family's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Pooling {
    /// Those of [`Normal`](crate::Normal).
    Normal,
    /// Those of [`DiagonalNormal`](crate::DiagonalNormal): a normal's, for each entry.
    DiagonalNormal,
    /// Those of [`MultivariateNormal`](crate::MultivariateNormal).
    MultivariateNormal,
    /// Those of [`Categorical`](crate::Categorical).
    Categorical,
    /// Those of [`VonMises`](crate::VonMises).
    VonMises,
    /// Those of [`Laplace`](crate::Laplace): running sums of sorted points.
    AbsoluteDeviations,
    /// Natural and expectation parameters if the family has them, and otherwise the rows.
    #[default]
    General,
}
