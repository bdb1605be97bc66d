//! The families whose Fisher metric is known in closed form.
//!
//! Everything works without this module, by automatic differentiation. These formulas make it fast,
//! and keep their digits at parameters where the entries of the metric cancel.

pub(crate) mod information;
mod volume;

use std::f64::consts::{EULER_GAMMA, PI};

use mutua_core::Space;
use mutua_densities::{Family, Role};
use mutua_numerics::Matrix;

/// The metric `(a dμ² + 2b dμ dσ + c dσ²) / σ²` of a location-scale family: a hyperbolic plane.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Plane {
    pub(crate) location: f64,
    pub(crate) cross: f64,
    pub(crate) scale: f64,
}

impl Plane {
    pub(crate) const NORMAL: Self = Self::orthogonal(1.0, 2.0);
    pub(crate) const GUMBEL: Self = Self {
        location: 1.0,
        cross: EULER_GAMMA - 1.0,
        scale: (1.0 - EULER_GAMMA) * (1.0 - EULER_GAMMA) + PI * PI / 6.0,
    };

    const fn orthogonal(location: f64, scale: f64) -> Self {
        Self { location, cross: 0.0, scale }
    }

    pub(crate) fn determinant(self) -> f64 {
        self.location * self.scale - self.cross * self.cross
    }
}

/// A family with a known metric. An inverse family has the metric of the one that it inverts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Known {
    LocationScale(Plane),
    Weibull,
    Exponential,
    Poisson,
    /// Also Bernoulli, which has no entry for the trials.
    Binomial,
    Geometric,
    Categorical,
    Gamma,
    /// Also beta.
    Dirichlet,
    VonMises,
    VonMisesFisher,
    StudentT,
    MultivariateNormal {
        size: usize,
    },
    Wishart {
        size: usize,
        inverse: bool,
    },
    NormalInverseGamma,
    NormalInverseWishart {
        size: usize,
    },
}

impl Known {
    /// Goes by the names of the family and of its coordinates, so that it sees through wrappers.
    pub(crate) fn recognise(family: &impl Family) -> Option<Self> {
        let mut signature = family.signature();
        signature.retain(|parameter| parameter.role != Role::Fixed);
        let names: smallvec::SmallVec<[&str; 4]> =
            signature.iter().map(|parameter| parameter.name).collect();
        let size = match signature.last()?.space {
            Space::PositiveDefinite { size } => size,
            _ => 1,
        };
        Self::named(family.name(), &names, size)
    }

    /// A point that has the same curvature as `point`, by a symmetry of the family, and at which
    /// the tensors are sparse.
    pub(crate) fn simplest_equivalent(self, point: &[f64]) -> Option<Vec<f64>> {
        let (size, others) = match self {
            Self::MultivariateNormal { size } => (size, vec![0.0; size]),
            Self::Wishart { size, .. } => (size, vec![point[0]]),
            Self::NormalInverseWishart { size } => {
                (size, [&vec![0.0; size], &point[size..size + 2]].concat())
            }
            Self::VonMisesFisher => {
                let last = point.len() - 1;
                return Some([&[1.0], &vec![0.0; last - 1][..], &point[last..]].concat());
            }
            _ => return None,
        };
        Some(others.into_iter().chain(Matrix::identity(size).upper_triangle()).collect())
    }

    fn named(family: &str, coordinates: &[&str], size: usize) -> Option<Self> {
        let plane = |location, scale| Self::LocationScale(Plane::orthogonal(location, scale));
        Some(match (family, coordinates) {
            ("normal", ["mean", "sd"]) | ("log_normal", ["mu", "sigma"]) => {
                Self::LocationScale(Plane::NORMAL)
            }
            ("cauchy", ["location", "scale"]) => plane(0.5, 0.5),
            ("laplace", ["location", "scale"]) => plane(1.0, 1.0),
            ("logistic", ["location", "scale"]) => plane(1.0 / 3.0, (PI * PI + 3.0) / 9.0),
            ("gumbel", ["location", "scale"]) => Self::LocationScale(Plane::GUMBEL),
            ("weibull", ["shape", "scale"]) => Self::Weibull,
            ("exponential", ["rate"]) => Self::Exponential,
            ("poisson", ["rate"]) => Self::Poisson,
            ("bernoulli" | "binomial", ["p"]) => Self::Binomial,
            ("geometric", ["p"]) => Self::Geometric,
            ("categorical", ["probabilities"]) => Self::Categorical,
            ("gamma", ["shape", "rate"]) | ("inverse_gamma", ["shape", "scale"]) => Self::Gamma,
            ("beta", ["alpha", "beta"]) | ("dirichlet", ["alpha"]) => Self::Dirichlet,
            ("von_mises", ["mean", "concentration"]) => Self::VonMises,
            ("von_mises_fisher", ["mean", "concentration"]) => Self::VonMisesFisher,
            ("student_t", ["location", "scale", "df"]) => Self::StudentT,
            ("multivariate_normal", ["mean", "covariance"]) => Self::MultivariateNormal { size },
            ("wishart", ["df", "scale"]) => Self::Wishart { size, inverse: false },
            ("inverse_wishart", ["df", "scale"]) => Self::Wishart { size, inverse: true },
            ("normal_inverse_gamma", ["mean", "count", "shape", "scale"]) => {
                Self::NormalInverseGamma
            }
            ("normal_inverse_wishart", ["mean", "count", "df", "scale"]) => {
                Self::NormalInverseWishart { size }
            }
            _ => return None,
        })
    }
}
