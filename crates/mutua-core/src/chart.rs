//! Free coordinates on each connected space. Jacobians live here and nowhere else.

use mutua_numerics::special::softplus;
use mutua_numerics::{Matrix, Real, outlined};

use crate::Space;

impl Space {
    /// Whether the space is connected and continuous, so that one chart covers almost all of it.
    pub fn has_chart(&self) -> bool {
        match self {
            Self::Counts { .. } | Self::Finite { .. } | Self::Union(_) => false,
            Self::Product(factors) => factors.iter().all(Self::has_chart),
            _ => true,
        }
    }

    /// Writes the point that has these [`dimension`](Self::dimension) `free` coordinates, and returns
    /// the logarithm of the coordinate volume per unit of free volume.
    ///
    /// Free coordinates range over the whole line, except that a circle keeps its angle. They are
    /// logarithms for half-lines, logits for intervals and simplices, stereographic for spheres, and
    /// a Cholesky factor with logarithms on its diagonal for matrices. A factor that has no
    /// [chart](Self::has_chart) takes no free coordinates, and its entries in `point` stay as they are.
    pub fn point_at<R: Real>(&self, free: &[R], point: &mut [R]) -> R {
        outlined!(
            R,
            match *self {
                Self::Counts { .. } | Self::Finite { .. } | Self::Union(_) => R::zero(),
                Self::Circle => {
                    point[0] = free[0];
                    R::zero()
                }
                Self::Interval { low, high } => {
                    let ln_jacobian;
                    (point[0], ln_jacobian) = interval_point(low, high, free[0]);
                    ln_jacobian
                }
                Self::Simplex { .. } => simplex_point(free, point),
                Self::Sphere { .. } => sphere_point(free, point),
                Self::PositiveDefinite { size } => matrix_point(size, free, point),
                Self::Product(ref factors) => {
                    let (mut ln_jacobian, mut taken, mut written) = (R::zero(), 0, 0);
                    for factor in factors {
                        let (dimension, width) = (factor.free_coordinates_taken(), factor.width());
                        ln_jacobian += factor
                            .point_at(&free[taken..][..dimension], &mut point[written..][..width]);
                        (taken, written) = (taken + dimension, written + width);
                    }
                    ln_jacobian
                }
            }
        )
    }

    fn free_coordinates_taken(&self) -> usize {
        match self {
            Self::Union(_) => 0,
            Self::Product(factors) => factors.iter().map(Self::free_coordinates_taken).sum(),
            _ => self.dimension(),
        }
    }

    /// The free coordinates of `point`: the inverse of [`point_at`](Self::point_at). They are not
    /// finite on the boundary.
    pub fn free_coordinates(&self, point: &[f64]) -> Vec<f64> {
        match *self {
            Self::Counts { .. } | Self::Finite { .. } | Self::Union(_) => Vec::new(),
            Self::Circle => vec![point[0]],
            Self::Interval { low, high } => vec![match (low.is_finite(), high.is_finite()) {
                (false, false) => point[0],
                (true, false) => (point[0] - low).ln(),
                (false, true) => -(high - point[0]).ln(),
                (true, true) => (point[0] - low).ln() - (high - point[0]).ln(),
            }],
            Self::Simplex { classes } => {
                point[..classes - 1].iter().map(|p| p.ln() - point[classes - 1].ln()).collect()
            }
            Self::Sphere { entries } => {
                point[..entries - 1].iter().map(|x| x / (1.0 + point[entries - 1])).collect()
            }
            Self::PositiveDefinite { size } => {
                let factor = Matrix::from_upper_triangle(size, point).cholesky();
                let free = Matrix::from_fn(size, size, |i, j| {
                    if i == j { factor[(i, i)].ln() } else { factor[(j, i)] }
                });
                free.upper_triangle().collect()
            }
            Self::Product(ref factors) => {
                let mut rest = point;
                let of_factor = |factor: &Self| {
                    let own;
                    (own, rest) = rest.split_at(factor.width());
                    factor.free_coordinates(own)
                };
                factors.iter().flat_map(of_factor).collect()
            }
        }
    }
}

#[inline(always)]
fn interval_point<R: Real>(low: f64, high: f64, free: R) -> (R, R) {
    match (low.is_finite(), high.is_finite()) {
        (false, false) => (free, R::zero()),
        (true, false) => (free.exp() + low, free),
        (false, true) => (-(-free).exp() + high, -free),
        (true, true) => {
            let (ln_share, width) = (-softplus(-free), R::constant(high) - low);
            (ln_share.exp() * width + low, ln_share * 2.0 - free + width.ln())
        }
    }
}

#[inline(always)]
fn simplex_point<R: Real>(free: &[R], point: &mut [R]) -> R {
    let mut largest = R::zero();
    for &logit in free {
        largest = largest.max(logit);
    }
    let (mut total, mut ln_product) = (R::zero(), R::zero());
    for (index, entry) in point.iter_mut().enumerate() {
        let lowered = if index < free.len() { free[index] - largest } else { -largest };
        *entry = lowered.exp();
        total += *entry;
        ln_product += lowered;
    }
    let inverse = total.recip();
    for entry in point.iter_mut() {
        *entry *= inverse;
    }
    ln_product - total.ln() * point.len() as f64
}

#[inline(always)]
fn sphere_point<R: Real>(free: &[R], point: &mut [R]) -> R {
    let mut square = R::zero();
    for &x in free {
        square += x.square();
    }
    let stretch = R::constant(2.0) / (square + 1.0);
    for (entry, &x) in point.iter_mut().zip(free) {
        *entry = x * stretch;
    }
    point[free.len()] = stretch - 1.0;
    stretch.ln() * free.len() as f64
}

#[inline(always)]
fn matrix_point<R: Real>(size: usize, free: &[R], point: &mut [R]) -> R {
    let mut upper = Matrix::from_upper_triangle(size, free);
    let mut ln_jacobian = R::ln_2() * size as f64;
    for i in 0..size {
        ln_jacobian += upper[(i, i)] * (size + 1 - i) as f64;
        upper[(i, i)] = upper[(i, i)].exp();
        for j in 0..i {
            upper[(i, j)] = R::zero();
        }
    }
    for (entry, value) in point.iter_mut().zip(upper.transpose().times(&upper).upper_triangle()) {
        *entry = value;
    }
    ln_jacobian
}
