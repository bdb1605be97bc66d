#![doc = include_str!("../README.md")]

mod chart;
mod eigen;
mod error;
mod estimate;
mod field;
pub mod parallel;
mod space;

pub use eigen::SymmetricEigen;
pub use error::{Error, Result};
pub use estimate::{Estimate, Method, Route, Tolerance};
pub use field::{Field, LnFn, LnFormula, Points, Volume};
pub use space::{Space, wrap_angle};
