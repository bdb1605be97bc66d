#![doc = include_str!("../README.md")]

mod conversions;
mod distribution;
mod family;
mod line;
mod measure;
mod mixture;
mod multivariate;
mod notation;
mod univariate;
mod view;

pub use distribution::{Distribution, Visitor};
pub use family::{Bulk, Family, Growth, Moment, Moments, Parameter, Role, Site, Tail};
pub use measure::{BayesianProduct, Convolve, Density};
pub use mixture::{MOST_COMPONENTS, MOST_NESTING, Mixture};
pub use multivariate::{
    Categorical, Dirichlet, InverseWishart, MOST_CLASSES, MOST_DIMENSIONS, MultivariateNormal,
    NormalInverseGamma, NormalInverseWishart, VonMisesFisher, Wishart,
};
pub use mutua_core::{Error, Estimate, Method, Points, Result, Space, Tolerance};
pub use mutua_numerics::special::Shares;
pub use mutua_numerics::{Matrix, Numbers, Real, Scalar};
pub use notation::{FamilyName, Value};
// A glob, so that a new family needs one line only.
pub use univariate::*;

use family::KernelKind;
use view::{Precision, Prepared, Sites, View};

/// What mutua's other crates build on. It is no part of the interface, and may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::closed_form;
    pub use crate::family::KernelKind;
    pub use crate::multivariate::triangular::{factor_difference, solve_triangular};
    pub use crate::view::{
        Decay, Formulas, LaneKl, LaneParameters, Outline, Precision, Prepared, Sites, View,
    };

    pub mod line {
        pub use crate::line::{Goal, LnDensity, Node, Nodes, Summand, integrate, ln_supremum};
    }
}
