//! exp, ln, sine and cosine on vectors. Each polynomial is a Chebyshev fit on its reduced range.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LOG2_E};

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u64x8};

use super::vector::{Token, Vector};
use crate::real::{LN_2, Mask, PI, Real};

/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
const ONE: u64 = 1.0_f64.to_bits();
/// The range on which exp is a normal number.
const EXP_RANGE: (f64, f64) = (-708.396_418_532_264, 709.782_712_893_384);

#[inline(always)]
fn bits<S: Token>(x: Vector<S>) -> u64x8<S> {
    x.0.to_bits()
}

#[inline(always)]
fn from_bits<S: Token>(bits: u64x8<S>) -> Vector<S> {
    Vector(f64x8::from_bits(bits))
}

/// `factor · x + addend` for a constant factor.
#[inline(always)]
fn scaled_sum<S: Token>(factor: f64, x: Vector<S>, addend: Vector<S>) -> Vector<S> {
    x.mul_add(Vector::constant(factor), addend)
}

/// The cubic in `x` whose coefficients are the first two `pairs`. A kernel waits on its
/// longest chain of operations, so a long polynomial is summed as a tree of such pieces.
#[inline(always)]
fn cubic<S: Token>(x: Vector<S>, square: Vector<S>, pairs: &[[f64; 2]]) -> Vector<S> {
    x.polynomial(&pairs[1]).mul_add(square, x.polynomial(&pairs[0]))
}

/// Splits `eˣ` into `2ᵏ (1 + q)`, and returns `q` and `k` placed in the exponent's bits.
#[inline(always)]
fn reduced_exp<S: Token>(x: Vector<S>) -> (Vector<S>, u64x8<S>) {
    // (eʳ − 1 − r) / r² for |r| ≤ ½ ln 2, two coefficients at a time.
    const PAIRS: [[f64; 2]; 5] = [
        [0.5000000000000001, 0.16666666666666669],
        [0.04166666666662413, 0.008333333333330062],
        [0.0013888888917213717, 0.00019841269863053618],
        [2.4801521295954376e-05, 2.7557268459997064e-06],
        [2.7620088445409746e-07, 2.510038549551032e-08],
    ];
    let rounded = scaled_sum(LOG2_E, x, Vector::constant(ROUNDER));
    let k = rounded - ROUNDER;
    let r = scaled_sum(-LN_2[1], k, scaled_sum(-LN_2[0], k, x));
    let square = r * r;
    let fourth = square * square;
    let high = r.polynomial(&PAIRS[4]).mul_add(fourth, cubic(r, square, &PAIRS[2..]));
    let series = high.mul_add(fourth, cubic(r, square, &PAIRS));
    (series.mul_add(square, r), bits(rounded) << 52)
}

/// `value` where `eˣ` is finite; infinity above that, and NaN for NaN.
#[inline(always)]
fn unless_overflowing<S: Token>(x: Vector<S>, value: Vector<S>) -> Vector<S> {
    Vector::select(x.below(EXP_RANGE.1), value, x + f64::INFINITY)
}

#[inline(always)]
pub(super) fn exp<S: Token>(x: Vector<S>) -> Vector<S> {
    let (q, exponent) = reduced_exp(x);
    let value = from_bits(bits(q + 1.0) + exponent);
    unless_overflowing(x, Vector::select(x.below(EXP_RANGE.0), Vector::zero(), value))
}

#[inline(always)]
pub(super) fn exp_m1<S: Token>(x: Vector<S>) -> Vector<S> {
    let (q, exponent) = reduced_exp(x.max(Vector::constant(-40.0)));
    // Half of 2ᵏ, since k may be 1024.
    let half_power = from_bits(exponent + 0.5_f64.to_bits());
    unless_overflowing(x, q.mul_add(half_power, half_power - 0.5) * 2.0)
}

/// Splits a positive normal number into `2ᵏ m` with `√½ ≤ m < √2`, and returns `k` and `m`.
#[inline(always)]
fn split_exponent<S: Token>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let shifted = bits(x) + (ONE - FRAC_1_SQRT_2.to_bits());
    let k = from_bits((shifted >> 52) | ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    (k, from_bits((shifted & ((1_u64 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()))
}

/// `(ln(1 + f) − f) / s` for `√½ ≤ 1 + f < √2`, where `s` is `f / (2 + f)`.
#[inline(always)]
fn ln_excess<S: Token>(f: Vector<S>, s: Vector<S>) -> Vector<S> {
    // (2 atanh(s) / s − 2) / s², in even and odd powers of s².
    const EVEN: [f64; 4] =
        [0.666666666666667, 0.2857142862600327, 0.18182889455674947, 0.14616585424888623];
    const ODD: [f64; 3] = [0.39999999999899444, 0.22222211130259878, 0.15331710618210773];
    let square = s * s;
    let fourth = square * square;
    let series = fourth.polynomial(&ODD).mul_add(square, fourth.polynomial(&EVEN));
    // 2s = f − s f, which keeps the division's rounding out of the leading term.
    series.mul_add(square, -f)
}

/// `k ln 2 + ln(1 + f)`, for the same `f` and `s`.
#[inline(always)]
fn reduced_ln<S: Token>(k: Vector<S>, f: Vector<S>, s: Vector<S>) -> Vector<S> {
    scaled_sum(LN_2[0], k, s.mul_add(ln_excess(f, s), f))
}

/// Applies a scalar function to each lane, for the rare arguments that a reduction cannot take.
#[cold]
#[inline(never)]
fn each_lane(x: [f64; 8], function: fn(f64) -> f64) -> [f64; 8] {
    x.map(function)
}

/// `value` where `usual` holds, and `function(x)` elsewhere.
#[inline(always)]
fn with_rare_lanes<S: Token>(
    usual: <Vector<S> as Real>::Mask,
    value: Vector<S>,
    x: Vector<S>,
    function: fn(f64) -> f64,
) -> Vector<S> {
    if usual.all() {
        return value;
    }
    Vector::select(usual, value, crate::Lanes::load(&each_lane(x.0.to_array(), function)))
}

#[inline(always)]
pub(super) fn ln<S: Token>(x: Vector<S>) -> Vector<S> {
    let (k, m) = split_exponent(x);
    with_rare_lanes(
        x.above(f64::MIN_POSITIVE) & x.below(f64::INFINITY),
        reduced_ln(k, m - 1.0, (m - 1.0) / (m + 1.0)),
        x,
        f64::ln,
    )
}

#[inline(always)]
pub(super) fn ln_1p<S: Token>(x: Vector<S>) -> Vector<S> {
    let sum = x + 1.0;
    let (k, m) = split_exponent(sum);
    let inverse_power = from_bits(bits(m) - bits(sum) + ONE);
    let lost_in_sum = x - (sum - 1.0);
    let f = lost_in_sum.mul_add(inverse_power, m - 1.0);
    with_rare_lanes(x.above(-1.0) & x.below(1e307), reduced_ln(k, f, f / (f + 2.0)), x, f64::ln_1p)
}

#[inline(always)]
pub(super) fn minus_ln<S: Token>(gap: Vector<S>, ratio: Vector<S>) -> Vector<S> {
    let (k, m) = split_exponent(ratio);
    let f = Vector::select(k.is_zero(), gap, m - 1.0);
    let s = f / (f + 2.0);
    let value = (-s).mul_add(ln_excess(f, s), scaled_sum(-LN_2[0], k, gap - f));
    let usual = ratio.above(f64::MIN_POSITIVE) & ratio.below(f64::INFINITY);
    with_rare_lanes(usual, value, ratio, |ratio| ratio - 1.0 - ratio.ln())
}

#[inline(always)]
pub(super) fn sin_cos<S: Token>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    // (sin r − r) / r³ and (cos r − 1) / r² for |r| ≤ π/4, in powers of r².
    const SINE: [f64; 6] = [
        -0.16666666666666666,
        0.008333333333330936,
        -0.00019841269836740532,
        2.7557316093198404e-06,
        -2.5051129896450185e-08,
        1.5917988979397435e-10,
    ];
    const COSINE: [f64; 7] = [
        -0.5,
        0.041666666666666664,
        -0.0013888888888887389,
        2.48015872987544e-05,
        -2.755731726587808e-07,
        2.087614504941318e-09,
        -1.138254464534925e-11,
    ];
    let rounded = scaled_sum(FRAC_2_PI, x, Vector::constant(ROUNDER));
    let quarter_turns = rounded - ROUNDER;
    let mut r = x;
    for part in &PI[..3] {
        r = scaled_sum(-part / 2.0, quarter_turns, r);
    }
    let square = r * r;
    let sine = square.polynomial(&SINE).mul_add(square * r, r);
    let cosine = square.polynomial(&COSINE).mul_add(square, Vector::one());

    let quadrant = bits(rounded);
    let odd = from_bits((quadrant << 63) | ONE).below(0.0);
    let sine_sign = (quadrant & 2_u64) << 62;
    let cosine_sign = ((quadrant + 1_u64) & 2_u64) << 62;
    let usual = x.abs().below(1e9);
    (
        with_rare_lanes(
            usual,
            from_bits(bits(Vector::select(odd, cosine, sine)) ^ sine_sign),
            x,
            f64::sin,
        ),
        with_rare_lanes(
            usual,
            from_bits(bits(Vector::select(odd, sine, cosine)) ^ cosine_sign),
            x,
            f64::cos,
        ),
    )
}
