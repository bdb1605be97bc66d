//! What the files of the built-in families share.

use mutua_core::Error;
pub(super) use mutua_core::{Result, Space};
pub(super) use mutua_numerics::special::*;
use mutua_numerics::{Dual, Formula, bracketed_root};
pub(super) use mutua_numerics::{Mask, Numbers, Real, Scalar, Tracked, inlined, outlined};
pub(super) use rand::{Rng, RngExt};
pub(super) use smallvec::smallvec;

pub(super) use super::definition::family;
pub(super) use crate::view::quick::{if_moderate, quick, quick_entropies};
pub(super) use crate::{
    Bulk, DefaultVolume, Facts, Family, Growth, Metric, Moment, Moments, Operand, Pooling,
    Shortcuts, Site, Tail,
};

/// Writes a drawn number, unless it has overflowed.
pub(crate) fn put_draw(x: f64, point: &mut [f64]) -> Result<()> {
    crate::multivariate::checks::room(point, 1)?[0] = x;
    if x.is_finite() { Ok(()) } else { Err(Error::Overflow("a random point".into())) }
}

/// `x ln y`, which is 0 if `x` is.
#[inline(always)]
pub(crate) fn times_ln<R: Real>(x: R, ln_y: R) -> R {
    R::select(x.is_zero(), x, x * ln_y)
}

/// The positive `x` at which a monotonic `function` equals `target`, with the precision and the
/// derivatives of `R`.
pub(crate) fn solve_positive<R: Scalar>(function: &impl Formula, target: R) -> Option<R> {
    let excess = |x: f64| function.evaluate(&[x]) - target.to_f64();
    let mut x = R::constant(bracketed_root(excess, 1e-150, 1e150, 0.0)?.value);
    // Each of Newton's steps doubles the digits, and the number of derivatives that are right. It also
    // doubles a rounding bound, so `f64` takes only the one step that gives that bound.
    for _ in 0..if R::IS_F64 { 1 } else { 3 } {
        let [value, slope] = function.evaluate(&[Dual::variable(x)]).0;
        x -= (value - target) / slope;
    }
    x.above(0.0).then_some(x)
}
