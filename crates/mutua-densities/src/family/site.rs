//! A point of the line that keeps its digits near a chosen origin.

use mutua_numerics::Real;

/// The point `origin + offset`, perhaps with `ln |offset|` beside it.
///
/// One `f64` cannot place a point inside a peak of width 1e-3 at 1e9, nor at `exp(−1e9)`, where a
/// gamma of shape 1e-9 has its mass. A site can.
#[derive(Debug, Clone, Copy)]
pub struct Site<R = f64> {
    origin: f64,
    offset: R,
    ln_distance: Option<R>,
}

impl<R: Real> Site<R> {
    /// The point `origin + offset`. If `ln_distance` is given it is `ln |offset|`, which is right
    /// even where the offset underflows.
    #[inline(always)]
    pub fn new(origin: f64, offset: R, ln_distance: Option<R>) -> Self {
        Self { origin, offset, ln_distance }
    }

    /// The point `x`.
    #[inline(always)]
    pub fn at(x: R) -> Self {
        Self::new(0.0, x, None)
    }

    /// `x`.
    #[inline(always)]
    pub fn value(self) -> R {
        if self.origin == 0.0 { self.offset } else { self.offset + self.origin }
    }

    /// `x − location`.
    #[inline(always)]
    pub fn minus(self, location: R) -> R {
        self.offset - if self.origin == 0.0 { location } else { location - self.origin }
    }

    /// `ln x`, for `x ≥ 0`.
    #[inline(always)]
    pub fn ln(self) -> R {
        match self.ln_distance {
            Some(ln) if self.origin == 0.0 => ln,
            _ if self.origin == 1.0 => self.offset.ln_1p(),
            _ => self.value().ln(),
        }
    }

    /// `ln(1 − x)`, for `x ≤ 1`.
    #[inline(always)]
    pub fn ln_complement(self) -> R {
        match self.ln_distance {
            Some(ln) if self.origin == 1.0 => ln,
            _ if self.origin == 0.0 => (-self.offset).ln_1p(),
            _ => (-self.minus(R::one())).ln(),
        }
    }
}
