//! Information geometry from any contrast.

mod cholesky;
mod known;
mod volume;

pub use cholesky::{Axis, CholeskyPoint};
pub use volume::fisher_rao_volume;
