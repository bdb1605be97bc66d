//! The real roots of an integer polynomial, enclosed in exact arithmetic.

use mutua_core::{Error, Result};
use mutua_numerics::{Real, Wide};
use num_bigint::{BigInt, Sign};

/// Roots that this many binary places do not separate are taken to be complex or repeated.
const MAX_PLACES: usize = 256;

/// `integer / 2^places`, to 74 digits.
pub(super) fn to_wide(integer: &BigInt, places: usize) -> Wide {
    let dropped = integer.bits().saturating_sub(288);
    let digits = (integer.magnitude() >> dropped).to_u32_digits();
    let size =
        digits.iter().rfold(Wide::zero(), |sum, &digit| sum * 4_294_967_296.0 + f64::from(digit));
    let size = size * Wide::from(2.0).powi(dropped as i32 - places as i32);
    if integer.sign() == Sign::Minus { -size } else { size }
}

/// The polynomial at `x / 2^places`, times `2^(places · degree)`.
pub(super) fn scaled_value(polynomial: &[BigInt], x: &BigInt, places: usize) -> BigInt {
    let terms = polynomial.iter().rev().enumerate();
    terms.fold(BigInt::ZERO, |sum, (k, coefficient)| sum * x + (coefficient << (places * k)))
}

/// The interval from `left / 2^places` to `(left + 1) / 2^places`, with one simple root inside.
#[derive(Debug, Clone)]
pub(super) struct Enclosure {
    pub(super) left: BigInt,
    pub(super) places: usize,
}

impl Enclosure {
    /// Narrows it to at least `places` binary places. A secant guesses many places at once, and
    /// signs confirm them, so the number of places doubles once the guesses are good.
    pub(super) fn narrow(&mut self, polynomial: &[BigInt], places: usize) {
        let ends = |left: &BigInt, places| {
            [left, &(left + 1)].map(|end| scaled_value(polynomial, end, places))
        };
        let [mut low, mut high] = ends(&self.left, self.places);
        let mut gain = 1;
        while self.places < places {
            gain = gain.min(places - self.places);
            let mut left = (&self.left << gain) + (&low << gain) / (&low - &high);
            let mut values = ends(&left, self.places + gain);
            if values[0].sign() == values[1].sign() && gain > 1 {
                gain /= 2;
                continue;
            } else if values[0].sign() == values[1].sign() {
                left ^= BigInt::from(1);
                values = ends(&left, self.places + 1);
            }
            *self = Self { left, places: self.places + gain };
            [low, high] = values;
            gain *= 2;
        }
    }
}

/// The sign changes among the Taylor coefficients at `x / 2^places`. By Budan's theorem, if they
/// drop by one across an interval, then it holds exactly one root.
fn sign_changes(polynomial: &[BigInt], x: &BigInt, places: usize) -> Result<usize> {
    let mut taylor: Vec<_> =
        polynomial.iter().rev().enumerate().map(|(k, term)| term << (places * k)).collect();
    for last in (1..taylor.len()).rev() {
        for k in 0..last {
            let term = &taylor[k] * x;
            taylor[k + 1] += term;
        }
    }
    if taylor.last() == Some(&BigInt::ZERO) {
        return Err(reducible(x >> places));
    }
    let signs: Vec<_> =
        taylor.iter().map(BigInt::sign).filter(|&sign| sign != Sign::NoSign).collect();
    Ok(signs.windows(2).filter(|pair| pair[0] != pair[1]).count())
}

fn reducible(root: BigInt) -> Error {
    Error::InvalidInput(format!("the polynomial has the root {root}, so it is not that of a field"))
}

/// Every root of a monic polynomial, in increasing order. None is larger in size than `2^bound`.
///
/// Bisection goes at least as far as neighbouring integers, so it meets any rational root.
pub(super) fn isolate(polynomial: &[BigInt], bound: usize) -> Result<Vec<Enclosure>> {
    let end = |x: BigInt, places| Ok(End { changes: sign_changes(polynomial, &x, places)?, x });
    let reach = BigInt::from(1) << bound;
    let mut pending = vec![(end(-&reach, 0)?, end(reach, 0)?, 0)];
    let mut roots = Vec::new();
    while let Some((mut left, mut right, mut places)) = pending.pop() {
        if left.changes == right.changes {
            continue;
        }
        if &left.x + 1 == right.x {
            if left.changes == right.changes + 1 {
                roots.push(Enclosure { left: left.x, places });
                continue;
            } else if places == MAX_PLACES {
                let cause = "the roots of the polynomial are not all real and distinct";
                return Err(Error::InvalidInput(cause.into()));
            }
            (left.x, right.x, places) = (left.x << 1, right.x << 1, places + 1);
        }
        let middle = end((&left.x + &right.x) >> 1, places)?;
        pending.push((middle.clone(), right, places));
        pending.push((left, middle, places));
    }
    Ok(roots)
}

/// An end `x / 2^places` of an interval, with the [`sign_changes`] there.
#[derive(Clone)]
struct End {
    x: BigInt,
    changes: usize,
}
