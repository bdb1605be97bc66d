#![doc = include_str!("../README.md")]

mod conversions;
mod distribution;
mod family;
pub mod line;
mod measure;
mod mixture;
mod multivariate;
mod notation;
mod univariate;
mod view;

pub use distribution::{Distribution, Visitor};
pub use family::{Bulk, Family, Growth, KernelKind, Moment, Moments, Parameter, Role, Site, Tail};
pub use measure::*;
pub use mixture::{MOST_COMPONENTS, MOST_NESTING, Mixture};
pub use multivariate::*;
pub use mutua_core::{Error, Estimate, Method, Points, Result, Space, Tolerance};
pub use mutua_numerics::special::Shares;
pub use mutua_numerics::{Matrix, Numbers, Real, Scalar};
pub use notation::{FamilyName, Value};
pub use univariate::*;
pub use view::{Decay, Formulas, Precision, Prepared, Sites, View};
