//! The vocabulary that the other mutua crates share: [`Space`]s and their charts, [`Field`]s and
//! [`Volume`] forms, [`Estimate`]s, [`Tolerance`]s, and one [`Error`].

mod chart;
mod error;
mod estimate;
mod field;
pub mod parallel;
mod space;

pub use error::{Error, Result};
pub use estimate::{Estimate, Method, Tolerance};
pub use field::{Field, LnFn, LnFormula, Points, Volume};
pub use space::{Space, wrap_angle};
