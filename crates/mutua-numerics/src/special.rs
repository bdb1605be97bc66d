//! Special functions. Those generic over [`Real`](crate::Real) run on lanes, differentiate, and
//! reach the full precision of [`Wide`](crate::Wide).
//!
//! Like `f64::ln`, each returns NaN outside its domain; the crates above check parameters first.

mod bessel;
mod bregman;
mod gamma;
mod incomplete_beta;
mod incomplete_gamma;
mod logarithms;
mod normal;
mod shares;

pub use bessel::*;
pub use bregman::*;
pub use gamma::*;
pub use incomplete_beta::*;
pub use incomplete_gamma::*;
pub use logarithms::*;
pub use normal::*;
pub use shares::Shares;
