//! Elementary functions of [`Wide`] numbers, by argument reduction and Taylor series.

use std::f64::consts::LOG2_E;
use std::sync::LazyLock;

use super::Wide;
use crate::Real;

static LN_2: LazyLock<Wide> = LazyLock::new(Wide::ln_2);
static HALF_PI: LazyLock<Wide> = LazyLock::new(|| Wide::pi() * 0.5);
static INVERSE_FACTORIALS: LazyLock<[Wide; 58]> = LazyLock::new(|| {
    let mut factorial = Wide::one();
    std::array::from_fn(|n| {
        factorial = factorial * n.max(1) as f64;
        factorial.recip()
    })
});

/// `Σ xᵏ / n!`, where `n` is entry `k` of `orders`.
fn series(x: Wide, orders: impl DoubleEndedIterator<Item = usize>) -> Wide {
    orders.rev().fold(Wide::zero(), |sum, n| sum * x + INVERSE_FACTORIALS[n])
}

pub(super) fn sqrt(x: Wide) -> Wide {
    let Some(exponent) = x.exponent().filter(|_| x.above(0.0)) else {
        return x.sign_or_special().sqrt().into();
    };
    let scaled = x.times_power_of_two(-2 * (exponent / 2));
    let mut root = Wide::from(f64::from(scaled).sqrt());
    for _ in 0..3 {
        root = (root + scaled / root).times_power_of_two(-1);
    }
    root.times_power_of_two(exponent / 2)
}

pub(super) fn exp_m1(x: Wide) -> Wide {
    match x.exponent() {
        Some(exponent) if exponent <= 0 => {
            let halvings = (exponent + 11).max(0);
            let small = x.times_power_of_two(-halvings);
            (0..halvings).fold(small * series(small, 1..20), |value, _| value * (value + 2.0))
        }
        Some(_) => exp(x) - 1.0,
        None => x.sign_or_special().exp_m1().into(),
    }
}

pub(super) fn exp(x: Wide) -> Wide {
    if x.exponent().is_none() {
        return x.sign_or_special().exp().into();
    }
    // Past 1e18 the exponent saturates.
    let mut rest = x.min(Wide::from(1e18)).max(Wide::from(-1e18));
    let mut doublings = 0;
    // Twice, because one f64 cannot count the doublings of a very large argument.
    for _ in 0..2 {
        let count = (f64::from(rest) * LOG2_E).round();
        rest -= *LN_2 * count;
        doublings += count as i64;
    }
    (exp_m1(rest) + 1.0).times_power_of_two(doublings)
}

pub(super) fn ln_1p(x: Wide) -> Wide {
    let near = f64::from(x);
    if near.abs() <= 0.5 {
        let guess = Wide::from(near.ln_1p());
        let undo = exp_m1(-guess);
        // (1 + x) e^(−guess) − 1, a part in 1e16 of x, so that five terms of its logarithm suffice.
        let miss = x + undo + x * undo;
        guess
            + (1..=5)
                .rev()
                .fold(Wide::zero(), |sum, n| miss * (Wide::ratio(1.0, f64::from(n)) - sum))
    } else {
        ln(x + 1.0)
    }
}

pub(super) fn ln(x: Wide) -> Wide {
    let Some(exponent) = x.exponent().filter(|_| x.above(0.0)) else {
        return x.sign_or_special().ln().into();
    };
    let doublings = exponent - i64::from(f64::from(x.times_power_of_two(-exponent)) < 0.7);
    let rounded = doublings as f64;
    let count = Wide::from(rounded) + (doublings - rounded as i64) as f64;
    ln_1p(x.times_power_of_two(-doublings) - 1.0) + *LN_2 * count
}

pub(super) fn sin_cos(x: Wide) -> (Wide, Wide) {
    if !f64::from(x).is_finite() {
        return (f64::NAN.into(), f64::NAN.into());
    }
    let (mut rest, mut quadrant) = (x, 0.0);
    while rest.abs().above(0.8) {
        let turns = f64::from(rest / *HALF_PI).round();
        rest -= *HALF_PI * turns;
        quadrant += turns.rem_euclid(4.0);
    }
    let argument = -rest.square();
    let (sine, cosine) =
        (rest * series(argument, (1..58).step_by(2)), series(argument, (0..58).step_by(2)));
    match quadrant as u32 % 4 {
        0 => (sine, cosine),
        1 => (cosine, -sine),
        2 => (-sine, -cosine),
        _ => (-cosine, sine),
    }
}
