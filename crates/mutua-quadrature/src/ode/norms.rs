//! Maximum norms that let no infinity or NaN pass unseen.

use mutua_numerics::Lanes;

/// The larger of the two, or NaN if `candidate` is not finite or `most` is NaN.
#[inline(always)]
pub(super) fn larger<L: Lanes>(most: L, candidate: L) -> L {
    candidate.mul_add(L::zero(), most.max(candidate))
}

/// The largest absolute value, or NaN if one is not finite.
#[inline(always)]
pub fn size<L: Lanes>(values: &[L]) -> L {
    let mut most = L::zero();
    for value in values {
        most = larger(most, value.abs());
    }
    most
}

/// The largest difference between coordinates, or NaN if one is not finite.
#[inline(always)]
pub fn distance<L: Lanes>(left: &[L], right: &[L]) -> L {
    let mut most = L::zero();
    for (&a, &b) in left.iter().zip(right) {
        most = larger(most, (a - b).abs());
    }
    most
}
