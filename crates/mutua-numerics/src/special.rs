//! Special functions. Those generic over [`Real`](crate::Real) run on lanes, differentiate, and
//! reach the full precision of [`Wide`](crate::Wide).
//!
//! Like `f64::ln`, each returns NaN outside its domain; the crates above check parameters first.

mod bessel;
mod gamma;
mod logarithms;

pub use bessel::*;
pub use gamma::*;
pub use logarithms::*;
