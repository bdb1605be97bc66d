#![doc = include_str!("../README.md")]

mod double_double;
mod formula;
mod jet;
mod matrix;
mod maxima;
mod real;
mod roots;
mod simd;
mod slices;
pub mod special;
mod tracked;
mod wide;

pub use double_double::DoubleDouble;
pub use formula::{Accurate, Formula, evaluate_accurately, gradient, hessian};
pub use jet::{Dual, Jet};
pub use matrix::Matrix;
pub use maxima::{Maximum, bracketed_maximum};
pub use real::{Mask, Numbers, Real, Scalar, max_or_nan, min_or_nan};
pub use roots::{Root, bracketed_root};
pub use simd::{InstructionSet, Kernel, Lanes, dispatch};
pub use slices::{add_in_logarithms, add_multiple, dot, exponentiate};
pub use tracked::Tracked;
pub use wide::Wide;
