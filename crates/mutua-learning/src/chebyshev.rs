//! Chebyshev series, which stand in for functions that are costly to evaluate.

mod table;

use std::f64::consts::PI;
use std::sync::LazyLock;

use mutua_numerics::Real;

pub(crate) use self::table::{Sample, Smooth, Table};

/// Every degree that is fitted through extrema divides this one.
pub(crate) const HIGHEST_DEGREE: usize = 32;

/// `cos(π k / HIGHEST_DEGREE)` over one turn.
static COSINES: LazyLock<[f64; 2 * HIGHEST_DEGREE]> =
    LazyLock::new(|| std::array::from_fn(|k| (PI * k as f64 / HIGHEST_DEGREE as f64).cos()));

/// `cos(π k / degree)`. From 1 down to −1, these are the extrema of the polynomial of that degree.
pub(crate) fn extremum(k: usize, degree: usize) -> f64 {
    COSINES[k * (HIGHEST_DEGREE / degree) % COSINES.len()]
}

/// The series that takes these `values` at the [extrema](extremum).
pub(crate) fn series_through(values: impl ExactSizeIterator<Item = f64>) -> Vec<f64> {
    let (degree, cosines) = (values.len() - 1, &*COSINES);
    let halved = |k: usize| if k == 0 || k == degree { 0.5 } else { 1.0 };
    let values: Vec<f64> = values.enumerate().map(|(k, value)| value * halved(k)).collect();
    let coefficient = |order: usize| {
        let stride = order * HIGHEST_DEGREE / degree;
        let terms =
            values.iter().enumerate().map(|(k, value)| value * cosines[k * stride % cosines.len()]);
        terms.sum::<f64>() * halved(order) * 2.0 / degree as f64
    };
    (0..=degree).map(coefficient).collect()
}

/// The sum of a series at `x`, by Clenshaw's recurrence.
#[inline(always)]
pub(crate) fn series_at<R: Real>(series: &[f64], x: R) -> R {
    let (twice, mut next, mut after) = (x + x, R::zero(), R::zero());
    for &coefficient in series[1..].iter().rev() {
        (next, after) = (twice.mul_add(next, R::constant(coefficient) - after), next);
    }
    x.mul_add(next, R::constant(series[0]) - after)
}
