//! Chebyshev interpolation, which stands in for a smooth function that is costly to evaluate.

mod table;

use std::f64::consts::PI;
use std::sync::LazyLock;

use mutua_numerics::{Real, add_multiple};

pub use self::table::{Sample, Smooth, Table};

/// The highest degree of a [`Series`]. Beyond it, halving the span is cheaper.
pub const MAX_DEGREE: usize = 32;

/// `cos(πk / MAX_DEGREE)` over one turn. As sines, they are exactly symmetric.
static COSINES: LazyLock<[f64; 2 * MAX_DEGREE]> = LazyLock::new(|| {
    let quarter_turns = |k: usize| 0.5 - k.min(2 * MAX_DEGREE - k) as f64 / MAX_DEGREE as f64;
    std::array::from_fn(|k| (PI * quarter_turns(k)).sin())
});

/// For each degree that is a power of 2, what each value adds to each coefficient: a discrete cosine
/// transform.
static TRANSFORMS: LazyLock<[Vec<f64>; MAX_DEGREE.ilog2() as usize + 1]> = LazyLock::new(|| {
    std::array::from_fn(|power| {
        let degree = 1_usize << power;
        let halved = |k: usize| if k.is_multiple_of(degree) { 0.5 } else { 1.0 };
        let entry = |k: usize, order: usize| {
            let cosine = COSINES[k * order * (MAX_DEGREE / degree) % COSINES.len()];
            cosine * halved(k) * halved(order) * 2.0 / degree as f64
        };
        (0..=degree).rev().flat_map(|k| (0..=degree).map(move |order| entry(k, order))).collect()
    })
});

/// The sum of Chebyshev polynomials with these `coefficients` at `N` places in [−1, 1], by Clenshaw's
/// recurrence. The places do not wait for each other.
#[inline(always)]
pub fn clenshaw<R: Real, const N: usize>(coefficients: &[f64], places: [R; N]) -> [R; N] {
    let (mut next, mut after) = ([R::zero(); N], [R::zero(); N]);
    for &coefficient in coefficients[1..].iter().rev() {
        for k in 0..N {
            let rest = R::constant(coefficient) - after[k];
            (next[k], after[k]) = ((places[k] + places[k]).mul_add(next[k], rest), next[k]);
        }
    }
    for k in 0..N {
        next[k] = places[k].mul_add(next[k], R::constant(coefficients[0]) - after[k]);
    }
    next
}

/// The polynomial through a function's values at the Chebyshev [`points`](Self::points) of a span.
///
/// ```
/// use mutua_quadrature::chebyshev::Series;
///
/// let series = Series::fit([0.0, 2.0], 1e-12, &mut f64::exp).expect("it is smooth");
/// assert!((series.at(1.0) - std::f64::consts::E).abs() < 1e-12);
/// assert!((series.integral().at(2.0) - 2_f64.exp_m1()).abs() < 1e-12);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    span: [f64; 2],
    coefficients: Vec<f64>,
}

impl Series {
    /// The `degree + 1` points of `span`, ends included, in increasing order. The degree is rounded up
    /// to a power of 2 from 2 to [`MAX_DEGREE`], and each set holds the one before at its even places.
    pub fn points([low, high]: [f64; 2], degree: usize) -> impl ExactSizeIterator<Item = f64> {
        let degree = degree.clamp(2, MAX_DEGREE).next_power_of_two();
        (0..degree + 1).map(move |k| {
            let x = COSINES[k * MAX_DEGREE / degree];
            0.5 * (1.0 + x) * low + 0.5 * (1.0 - x) * high
        })
    }

    /// The series that takes `values` at the [`points`](Self::points). It is NaN everywhere unless
    /// there are as many values as some degree has points.
    pub fn through(span: [f64; 2], values: &[f64]) -> Self {
        let degree = values.len().saturating_sub(1);
        if degree < 2 || !MAX_DEGREE.is_multiple_of(degree) {
            return Self { span, coefficients: vec![f64::NAN; 3] };
        }
        // Taking out a constant keeps its rounding from every other coefficient.
        let (level, mut coefficients) = (values[degree / 2], vec![0.0; degree + 1]);
        for (value, row) in
            values.iter().zip(TRANSFORMS[degree.ilog2() as usize].chunks(degree + 1))
        {
            add_multiple(&mut coefficients, value - level, row);
        }
        coefficients[0] += level;
        Self { span, coefficients }
    }

    /// Doubles the degree from 8 until the [`error`](Self::error) is within the absolute `tolerance`,
    /// and evaluates no point twice. `None` if it never is, or a value is not finite.
    pub fn fit(
        span: [f64; 2],
        tolerance: f64,
        function: &mut dyn FnMut(f64) -> f64,
    ) -> Option<Self> {
        let mut values = Vec::new();
        for degree in [8, 16, MAX_DEGREE] {
            let value = |(k, x): (usize, f64)| {
                let known = values.get(k / 2).filter(|_| k % 2 == 0).copied();
                Some(known.unwrap_or_else(|| function(x))).filter(|value| value.is_finite())
            };
            values = Self::points(span, degree).enumerate().map(value).collect::<Option<_>>()?;
            let series = Self::through(span, &values);
            if series.error() <= tolerance {
                return Some(series);
            }
        }
        None
    }

    /// The span on which it was fitted.
    pub fn span(&self) -> [f64; 2] {
        self.span
    }

    /// The coefficient of each Chebyshev polynomial, from degree 0.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// An estimate of the absolute error: the last two coefficients, since one may vanish by symmetry.
    pub fn error(&self) -> f64 {
        self.coefficients.iter().rev().take(2).map(|coefficient| coefficient.abs()).sum()
    }

    /// The value at `x`.
    #[inline(always)]
    pub fn at<R: Real>(&self, x: R) -> R {
        let [low, high] = self.span;
        clenshaw(&self.coefficients, [(x - low) * (2.0 / (high - low)) - 1.0])[0]
    }

    /// Its integral from the start of the span.
    #[must_use]
    pub fn integral(&self) -> Self {
        let at =
            |k: usize| self.coefficients.get(k).map_or(0.0, |&c| if k == 0 { 2.0 * c } else { c });
        let quarter = 0.25 * (self.span[1] - self.span[0]);
        let terms =
            (1..=self.coefficients.len()).map(|k| quarter * (at(k - 1) - at(k + 1)) / k as f64);
        let mut coefficients: Vec<f64> = [0.0].into_iter().chain(terms).collect();
        coefficients[0] = coefficients.iter().rev().fold(0.0, |later, own| -own - later);
        Self { span: self.span, coefficients }
    }
}
