//! A tensor-product Chebyshev interpolant that stands in for a sum over many rows.
//!
//! So many rows confine the posterior to a small box, on which the logarithm of their function is
//! nearly quadratic. A few hundred sums then serve every integral.

use mutua_core::{Field, LnFn, Points, Space};
use mutua_numerics::{Formula, Matrix, Real};
use mutua_quadrature::chebyshev::{MAX_DEGREE, Series};
use mutua_quadrature::{Cubature, Mode};

use super::domain::Domain;
use super::modes::SEARCH_WEIGHT;
use super::problem::Problem;

/// With fewer rows, or less weight, the sums are as cheap as the series, or the box is too wide.
const MIN_ROWS: usize = 200;
const MAX_AXES: usize = 3;
/// The degree along each axis starts here, and doubles.
const MIN_DEGREE: usize = 8;
/// Half the width of the box, in sds; and its depth from a wall, in means of the distance from it.
const HALF_WIDTH: f64 = 10.0;
const WALL_DEPTH: f64 = 40.0;
/// How far the logarithm must have fallen on the faces of the box, so that 1e-11 of the mass is outside.
const FALL: f64 = 28.0;

/// The series on a box that is whitened about the mode, less its level; and `−∞` outside the box.
pub(super) struct Interpolant {
    /// Whether each axis is the logarithm of its entry.
    is_logarithm: Vec<bool>,
    centre: Vec<f64>,
    /// From offsets to the cube from −1 to 1.
    whitening: Matrix,
    degrees: Vec<usize>,
    /// Those of the last axis are adjacent.
    coefficients: Vec<f64>,
    /// A point where the mass is.
    pub(super) peak: Vec<f64>,
    /// The value at the centre, which the series leaves out.
    pub(super) level: f64,
    pub(super) error: f64,
}

impl Interpolant {
    /// One about the `highest` maximum, if it is worth having, holds all the mass, and meets
    /// `tolerance`; or nearly does, unless that `is_given`.
    pub(super) fn new(
        problem: &Problem<'_>,
        domain: &Domain,
        highest: Option<&Mode>,
        tolerance: f64,
        is_given: bool,
    ) -> Option<Self> {
        let (count, weight, size) =
            (problem.objective.data.len(), problem.weight(), domain.places.len());
        let wall = |axis: usize| domain.walls.iter().find(|wall| wall.0 == axis).map(|wall| wall.1);
        let fits = |(axis, space): (usize, &Space)| {
            wall(axis).is_some() || [Space::LINE, Space::POSITIVE].contains(space)
        };
        if count.min(weight as usize) < MIN_ROWS
            || size > MAX_AXES
            || !domain.factors().all(fits)
            || !problem.kinks(domain).is_empty()
        {
            return None;
        }
        let function = problem.at_weight(domain, weight);
        // Times the distance from each wall, the function peaks at the mean of that distance.
        let ln_distances = |x: &[f64]| {
            domain.walls.iter().map(|&(axis, wall)| (x[axis] - wall).abs().ln()).sum::<f64>()
        };
        let off_walls = LnFn(|x: &[f64]| function.ln_value(x) + ln_distances(x));
        let (Mode { point: peak, covariance, .. }, shrink) = match highest {
            Some(mode) => (mode.clone(), SEARCH_WEIGHT / weight),
            None if domain.walls.is_empty() => return None,
            None => (
                Cubature::new(&domain.space, &off_walls)
                    .start(&domain.starts[0])
                    .modes()
                    .ok()?
                    .swap_remove(0),
                1.0,
            ),
        };
        (covariance.rows() == size).then_some(())?;
        let is_logarithm: Vec<bool> = domain
            .factors()
            .map(|(axis, space)| wall(axis).is_none() && *space != Space::LINE)
            .collect();
        let half_depth =
            |axis: usize| wall(axis).map(|wall| 0.5 * WALL_DEPTH * (peak[axis] - wall));
        let entry = |i: usize, j: usize| match (half_depth(i), half_depth(j)) {
            (None, None) => HALF_WIDTH * HALF_WIDTH * shrink * covariance[(i, j)],
            (own, _) => f64::from(i == j) * own.map_or(0.0, |own| own * own),
        };
        let factor = Matrix::from_fn(size, size, entry).cholesky();
        let centre = |axis: usize| match wall(axis).zip(half_depth(axis)) {
            Some((wall, half)) => wall + half,
            None if is_logarithm[axis] => peak[axis].ln(),
            None => peak[axis],
        };
        let (centre, whitening) =
            ((0..size).map(centre).collect(), factor.solve_lower(Matrix::identity(size)));
        // The end of each axis, if any, that is on a wall and so need not be low.
        let walls: Vec<Option<f64>> =
            (0..size).map(|axis| half_depth(axis).map(|half| -half.signum())).collect();
        let mut own = Self {
            is_logarithm,
            centre,
            whitening,
            degrees: vec![MIN_DEGREE; size],
            coefficients: Vec::new(),
            peak: peak.clone(),
            level: 0.0,
            error: 0.0,
        };
        // The more rows there are, the less a sum at every node can be afforded.
        let lenient = 100.0 * tolerance.max(1e-15 * (count as f64).powi(2)).max(1e-14 * weight);
        loop {
            let errors = own.fit(&function, &factor, &walls)?;
            let rounding = f64::EPSILON * own.level.abs();
            let allowed = if is_given { 0.5 * tolerance + 8.0 * rounding } else { lenient };
            // The highest degree is for a faint kink, which it misses by a tenth as much.
            let is_near = allowed < own.error && own.error < 10.0 * allowed;
            let most = if is_near { MAX_DEGREE } else { MAX_DEGREE / 2 };
            let is_rough = own.error > (0.3 * tolerance).max(20.0 * rounding);
            // Only an axis that makes much of the error gains from more nodes.
            let raised = |(&degree, error): (&usize, f64)| {
                if is_rough && degree < most && error > 0.3 * own.error {
                    2 * degree
                } else {
                    degree
                }
            };
            let degrees: Vec<usize> = own.degrees.iter().zip(errors).map(raised).collect();
            if std::mem::replace(&mut own.degrees, degrees) == own.degrees {
                return (own.error <= allowed).then_some(own);
            }
        }
    }

    /// Fits the series of its degrees, and gives the error along each axis.
    fn fit(
        &mut self,
        function: &dyn Field,
        factor: &Matrix,
        walls: &[Option<f64>],
    ) -> Option<Vec<f64>> {
        let (size, degrees) = (self.centre.len(), &self.degrees);
        // Rounding must not carry a node through a wall.
        let along = |&degree: &usize| {
            Series::points([-1.0, 1.0], degree).map(|z| z * (1.0 - 1e-9)).collect()
        };
        let nodes: Vec<Vec<f64>> = degrees.iter().map(along).collect();
        let stride = |axis: usize| nodes[axis..].iter().map(Vec::len).product::<usize>();
        let (count, strides) = (stride(0), (1..=size).map(stride).collect::<Vec<_>>());
        let digit = |index: usize, axis: usize| index / strides[axis] % nodes[axis].len();
        let node = |index: usize, axis: usize| nodes[axis][digit(index, axis)];
        let entry = |axis: usize, index: usize| {
            let offsets = (0..size).map(|own| factor[(axis, own)] * node(index, own));
            let at = self.centre[axis] + offsets.sum::<f64>();
            if self.is_logarithm[axis] { at.exp() } else { at }
        };
        let points: Vec<f64> = (0..size * count).map(|at| entry(at / count, at % count)).collect();
        let mut series = vec![0.0; count];
        function.ln_values(Points::new(&points, count), &mut series);
        let level = series.iter().copied().fold(f64::MIN, f64::max);
        series.iter_mut().for_each(|value| *value -= level);

        let is_open = |index: usize, axis: usize| {
            digit(index, axis).is_multiple_of(degrees[axis])
                && walls[axis] != Some(node(index, axis).signum())
        };
        let is_low =
            |index: usize| series[index] < -FALL || !(0..size).any(|axis| is_open(index, axis));
        (0..count).all(|index| series[index].is_finite() && is_low(index)).then_some(())?;
        for (axis, &stride) in strides.iter().enumerate() {
            for start in (0..count).filter(|&index| digit(index, axis) == 0) {
                let values: Vec<f64> =
                    (0..=degrees[axis]).map(|k| series[start + k * stride]).collect();
                let line = Series::through([-1.0, 1.0], &values);
                let places = series[start..].iter_mut().step_by(stride);
                places.zip(line.coefficients()).for_each(|(to, from)| *to = *from);
            }
        }
        let error = |axis: usize| {
            let last = (0..count).filter(|&index| digit(index, axis) + 1 >= degrees[axis]);
            last.fold(0.0, |norm: f64, index| norm.hypot(series[index]))
        };
        let errors: Vec<f64> = (0..size).map(error).collect();
        self.error =
            errors.iter().copied().fold(0.0, f64::hypot) + 4.0 * f64::EPSILON * level.abs();
        (self.coefficients, self.level) = (series, level);
        Some(errors)
    }
}

impl Formula for Interpolant {
    #[inline(always)]
    fn evaluate<R: Real>(&self, x: &[R]) -> R {
        const SIDE: usize = MAX_DEGREE + 1;
        // Missing axes come first, and have the one polynomial 1.
        let (mut chebyshev, mut sides) = ([[R::one(); SIDE]; MAX_AXES], [1; MAX_AXES]);
        let (mut extent, mut offsets) = (R::zero(), [R::zero(); MAX_AXES]);
        for axis in 0..x.len() {
            offsets[axis] =
                if self.is_logarithm[axis] { x[axis].ln() } else { x[axis] } - self.centre[axis];
            let mut z = R::zero();
            for (&offset, &entry) in offsets.iter().zip(self.whitening.row(axis)) {
                z += offset * (entry / (1.0 - 1e-9));
            }
            extent = extent.max(z.abs());
            let own = &mut chebyshev[axis + MAX_AXES - x.len()];
            (own[1], sides[axis + MAX_AXES - x.len()]) = (z, self.degrees[axis] + 1);
            for order in 2..self.degrees[axis] + 1 {
                own[order] = own[order - 1] * z * 2.0 - own[order - 2];
            }
        }
        let mut sum = R::zero();
        for (line, coefficients) in self.coefficients.chunks(sides[2]).enumerate() {
            let mut along = R::zero();
            for (&polynomial, &coefficient) in chebyshev[2].iter().zip(coefficients) {
                along = polynomial.mul_add(R::constant(coefficient), along);
            }
            sum += along * chebyshev[0][line / sides[1]] * chebyshev[1][line % sides[1]];
        }
        R::select(extent.below(1.0 + 1e-6), sum, R::constant(f64::NEG_INFINITY))
    }
}
