//! A polynomial that stands in for a sum over many rows.
//!
//! So many rows confine the posterior to a small box, on which the logarithm of their function is
//! nearly quadratic. A few hundred sums then serve every integral.

use mutua_core::{Field, Points};
use mutua_numerics::{Formula, Matrix, Numbers, Real};
use mutua_quadrature::Mode;

use crate::chebyshev::{extremum, series_through};

/// The degrees that are tried.
const DEGREES: [usize; 2] = [8, 16];
/// Half the width of the box, in sds.
const HALF_WIDTH: f64 = 10.0;
/// How far the logarithm must have fallen on the faces of the box.
const DEPTH: f64 = 28.0;

/// A Chebyshev series on a box that is whitened about the mode, and `−∞` outside it.
pub(super) struct Interpolant {
    centre: Vec<f64>,
    /// From offsets to the cube from −1 to 1.
    whitening: Matrix,
    degree: usize,
    /// Those of the last axis are adjacent.
    coefficients: Vec<f64>,
    /// The value at the centre, which the series leaves out.
    pub(super) level: f64,
    pub(super) error: f64,
}

impl Interpolant {
    /// The best fit about a `summit` whose sds are `shrink` times those of its covariance, unless the
    /// box leaves out some of the mass.
    pub(super) fn fit(function: &dyn Field, summit: &Mode, shrink: f64, goal: f64) -> Option<Self> {
        let mut found = None;
        for degree in DEGREES {
            let fit = Self::of_degree(function, summit, shrink * HALF_WIDTH, degree)?;
            let is_enough = fit.error <= goal.max(16.0 * f64::EPSILON * fit.level.abs());
            found = Some(fit);
            if is_enough {
                break;
            }
        }
        found
    }

    fn of_degree(function: &dyn Field, summit: &Mode, reach: f64, degree: usize) -> Option<Self> {
        let (size, side) = (summit.point.len(), degree + 1);
        let factor = summit.covariance.cholesky();
        let factor = Matrix::from_fn(size, size, |i, j| reach * factor[(i, j)]);
        let count = side.pow(size as u32);
        let strides = || (0..size).rev().map(|power| side.pow(power as u32));
        let digits = |index: usize| strides().map(move |stride| index / stride % side);

        let node = |axis: usize, index: usize| -> f64 {
            let offsets = digits(index)
                .zip(factor.row(axis))
                .map(|(digit, part)| part * extremum(digit, degree));
            summit.point[axis] + offsets.sum::<f64>()
        };
        let nodes: Vec<f64> = (0..size * count).map(|at| node(at / count, at % count)).collect();
        let mut series = vec![0.0; count];
        function.ln_values(Points::new(&nodes, count), &mut series);
        let level = series[count / 2];
        series.iter_mut().for_each(|value| *value -= level);
        let is_low =
            |index: usize| digits(index).all(|digit| digit % degree != 0) || series[index] < -DEPTH;
        if !(0..count).all(|index| series[index].is_finite() && is_low(index)) {
            return None;
        }
        for stride in strides() {
            for start in (0..count).filter(|index| (index / stride).is_multiple_of(side)) {
                let line = series_through((0..side).map(|k| series[start + k * stride]));
                series[start..]
                    .iter_mut()
                    .step_by(stride)
                    .zip(line)
                    .for_each(|(to, from)| *to = from);
            }
        }
        let last = (0..count).filter(|&index| digits(index).any(|digit| digit + 1 >= degree));
        let error = last.fold(0.0, |norm: f64, index| norm.hypot(series[index]));
        let (centre, whitening) =
            (summit.point.clone(), factor.solve_lower(Matrix::identity(size)));
        Some(Self { centre, whitening, degree, coefficients: series, level, error })
    }
}

impl Formula for Interpolant {
    #[inline(always)]
    fn evaluate<R: Real>(&self, x: &[R]) -> R {
        const SIDE: usize = DEGREES[1] + 1;
        // Missing axes come first, and have the one polynomial 1.
        let (mut chebyshev, mut sides) = ([[R::one(); SIDE]; 3], [1; 3]);
        let (mut extent, mut offsets) = (R::zero(), Numbers::new());
        for axis in 0..x.len() {
            offsets.push(x[axis] - self.centre[axis]);
            let mut z = R::zero();
            for (&offset, &entry) in offsets.iter().zip(self.whitening.row(axis)) {
                z += offset * entry;
            }
            extent = extent.max(z.abs());
            let own = &mut chebyshev[axis + 3 - x.len()];
            (own[1], sides[axis + 3 - x.len()]) = (z, self.degree + 1);
            for order in 2..self.degree + 1 {
                own[order] = own[order - 1] * z * 2.0 - own[order - 2];
            }
        }
        let mut sum = R::zero();
        for (line, coefficients) in self.coefficients.chunks(sides[2]).enumerate() {
            let (first, second) = (line / sides[1], line % sides[1]);
            let mut along = R::zero();
            for (&polynomial, &coefficient) in chebyshev[2].iter().zip(coefficients) {
                along = polynomial.mul_add(R::constant(coefficient), along);
            }
            sum += along * chebyshev[0][first] * chebyshev[1][second];
        }
        R::select(extent.above(1.0), R::constant(f64::NEG_INFINITY), sum)
    }
}

/// The function less its [`level`](Interpolant::level).
impl Field for Interpolant {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        points.evaluate(self, values);
    }
}
