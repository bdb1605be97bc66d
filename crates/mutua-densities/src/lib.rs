#![doc = include_str!("../README.md")]

mod conversions;
mod distribution;
mod family;
pub mod line;
mod measure;
mod members;
mod mixture;
mod multivariate;
mod notation;
pub mod triangular;
mod univariate;
mod view;

pub use distribution::Distribution;
pub use family::{
    Bulk, DefaultVolume, Facts, Family, Growth, KernelKind, Metric, Moment, Moments, Parameter,
    Pooling, Role, Shortcuts, Site, Tail,
};
pub use measure::{BayesianProduct, Convolve, Density};
pub use members::{Array, Column, Members, MembersView, ParameterTable, RowError};
pub use mixture::{MAX_COMPONENTS, MAX_NESTING, Mixture};
// Globs, so that a new family needs one line only.
pub use multivariate::*;
pub use mutua_core::{Error, Estimate, Method, Points, Result, Space, Tolerance};
pub use mutua_numerics::special::Shares;
pub use mutua_numerics::{Matrix, Numbers, Real, Scalar};
pub use notation::{FamilyName, Shape, Value};
pub use univariate::*;
pub use view::{
    AnyMember, Decay, Formulas, Operand, Outline, Precision, Prepared, Sites, View, jets,
};
