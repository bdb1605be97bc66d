//! One scalar trait, [`Real`], so that each formula is written once.
//!
//! | type | what the same formula then gives |
//! |---|---|
//! | `f64` | its value |
//! | [`Lanes`], through [`dispatch`] | eight values at once, on the widest instructions the processor has |
//! | [`Jet`] | its derivatives, to any order |
//! | [`Tracked`] | a bound on its rounding error |
//! | [`Wide`] | 74 digits, with no overflow |
//!
//! ```
//! use mutua_numerics::{Real, formula, gradient, evaluate_accurately};
//!
//! let f = formula!(|x| x[0].exp() - x[0] - 1.0);
//! assert!((gradient(&f, &[1.0])[0] - 1_f64.exp_m1()).abs() < 1e-15);
//! // In f64 this cancels to nothing; the rounding bound notices, and more digits are used.
//! let accurate = evaluate_accurately(&f, &[1e-20], 1e-12);
//! assert!((accurate.value / 5e-41 - 1.0).abs() < 1e-12);
//! ```

mod double_double;
mod formula;
mod jet;
mod matrix;
mod real;
mod roots;
mod simd;
pub mod special;
mod tracked;
mod wide;

pub use double_double::DoubleDouble;
pub use formula::{Accurate, Formula, evaluate_accurately, gradient, hessian};
pub use jet::{Dual, Jet};
pub use matrix::Matrix;
pub use real::{Mask, Numbers, Real, Scalar};
pub use roots::{Root, bracketed_root};
pub use simd::{InstructionSet, Kernel, Lanes, dispatch};
pub use tracked::Tracked;
pub use wide::Wide;
