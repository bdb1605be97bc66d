//! The log-density anywhere: inside the support, on its boundary, and outside it.

use mutua_core::parallel::map_chunks_mut;
use mutua_core::{Error, Points, Result, Space, Tolerance};
use mutua_numerics::special::ln_add_exp;
use mutua_numerics::{Matrix, Numbers, Real, Tracked, Wide, add_in_logarithms};

use super::{Precision, Prepared, View};
use crate::{Site, closed_form};

/// How far from unit sum or length a point of a simplex or a sphere may be: single precision passes.
const UNIT_SLACK: f64 = 1e-6;
/// How many points a thread takes: enough to repay a factorisation of the largest covariance.
const TASK_POINTS: usize = 4096;

/// The ends of a part of the line or of the counts. Any other space has none.
pub(crate) fn ends(space: &Space) -> [f64; 2] {
    match *space {
        Space::Interval { low, high } | Space::Counts { low, high } => [low, high],
        _ => [f64::NEG_INFINITY, f64::INFINITY],
    }
}

/// Whether `x` lies beyond the [`ends`] of `space`.
#[inline(always)]
pub(crate) fn outside<R: Real>(space: &Space, x: Site<R>) -> R::Mask {
    let [low, high] = ends(space);
    x.minus(R::constant(low)).below(0.0) | x.minus(R::constant(high)).above(0.0)
}

pub(crate) fn contains(space: &Space, point: &[f64]) -> bool {
    let near_one = |size: f64| (size - 1.0).abs() <= UNIT_SLACK;
    let x = point[0];
    match space {
        Space::Interval { low, high } => x.is_finite() && (*low..=*high).contains(&x),
        Space::Counts { low, high } => x.fract() == 0.0 && (*low..=*high).contains(&x),
        Space::Finite { size } => x.fract() == 0.0 && (0.0..*size as f64).contains(&x),
        Space::Circle | Space::Union(_) => x.is_finite(),
        Space::Simplex { .. } => point.iter().all(|&x| x >= 0.0) && near_one(point.iter().sum()),
        Space::Sphere { .. } => near_one(point.iter().map(|x| x * x).sum()),
        Space::PositiveDefinite { size } => {
            Matrix::from_upper_triangle(*size, point).cholesky().ln_diagonal_product().is_finite()
        }
        Space::Product(factors) => {
            let mut rest = point;
            factors.iter().all(|factor| {
                let own;
                (own, rest) = rest.split_at(factor.width());
                contains(factor, own)
            })
        }
    }
}

impl View<'_> {
    /// [`Family::ln_density`](crate::Family::ln_density), to 1e-13 of its size or of 1.
    ///
    /// # Errors
    /// As there.
    pub fn ln_density(self, point: &[f64]) -> Result<f64> {
        let support = self.support();
        self.check_width(&support, point.len())?;
        if point.iter().any(|x| x.is_nan()) {
            return Err(Error::invalid_parameter("point", "made of numbers", f64::NAN));
        }
        if !contains(&support, point) {
            return Ok(f64::NEG_INFINITY);
        }
        if let Some(found) = self.shortcuts().quick_ln_density(point) {
            return Ok(found);
        }
        if self.mixed().is_some() {
            return self
                .parts::<f64>()
                .iter()
                .try_fold(f64::NEG_INFINITY, |sum, (weight, part)| {
                    Ok(ln_add_exp(sum, weight.ln() + part.ln_density(point)?))
                });
        }
        let tolerance = Tolerance::new(1e-13)?.or_absolute(1e-13);
        let found = closed_form!("the log-density", tolerance, |R| {
            let point: Numbers<R> = point.iter().map(|&x| R::constant(x)).collect();
            Some(R::formulas(self).ln_density(&point))
        });
        match found.transpose() {
            Err(Error::NotFinite(_)) if ends(&support).contains(&point[0]) && point.len() == 1 => {
                Ok(self.ln_density_at_end(point[0], point[0] == ends(&support)[0]))
            }
            // The density is far below the least positive number.
            Err(Error::Overflow(_)) => Ok(f64::NEG_INFINITY),
            // Rounding bounds overstate the error of a long computation, such as a factorisation.
            Err(Error::ToleranceMissed { value, .. }) if point.len() > 1 => Ok(value),
            found => Ok(found?.map_or(f64::NEG_INFINITY, |found| found.value)),
        }
    }

    /// The limit at a finite end of the support, where the formula is `∞ − ∞` or `0 · ∞`.
    fn ln_density_at_end(self, end: f64, is_lower: bool) -> f64 {
        let ln_density = Tracked::<Wide>::formulas(self).ln_density_function();
        let [near, nearer] = [-1e15, -2e15].map(|ln_distance| {
            let ln_distance = Tracked::constant(ln_distance);
            let offset = if is_lower { ln_distance.exp() } else { -ln_distance.exp() };
            ln_density(Site::new(end, offset, Some(ln_distance))).value
        });
        let rise = f64::from(nearer - near);
        match f64::from(near) {
            value if value.is_finite() && rise.abs() < 1e-20 => value,
            _ if rise > 0.0 => f64::INFINITY,
            _ => f64::NEG_INFINITY,
        }
    }

    /// [`Family::ln_densities`](crate::Family::ln_densities).
    ///
    /// # Errors
    /// As there.
    pub fn ln_densities(self, points: Points<'_>, values: &mut [f64]) -> Result<()> {
        let (support, count) = (self.support(), points.count());
        if values.len() != count {
            let room = values.len();
            return Err(Error::InvalidInput(format!(
                "there are {count} points, and room for {room}"
            )));
        }
        if count == 0 {
            return Ok(());
        }
        self.check_width(&support, points.width())?;
        if self.mixed().is_some() {
            return self.ln_densities_of_parts(points, values);
        }
        if self.as_categorical().is_some() {
            // Its kernel would look at every class for each point.
            let mut pairs = values.iter_mut().zip(points.coordinate(0));
            return pairs.try_for_each(|(value, &x)| self.ln_density(&[x]).map(|ln| *value = ln));
        }
        Prepared::new(self, 1.0).ln_at_points(points, values);
        // On the whole line, or a product of lines, a finite value can only come from a good point.
        let free = |space: &Space| *space == Space::LINE || *space == Space::Circle;
        let unbounded =
            free(&support) || matches!(&support, Space::Product(all) if all.iter().all(free));
        for (index, value) in values.iter_mut().enumerate() {
            let inside = || match points.width() {
                1 => contains(&support, &points.coordinate(0)[index..]),
                _ => contains(&support, &points.point(index)),
            };
            if !(value.is_finite() && (unbounded || inside())) {
                *value = self.ln_density(&points.point(index))?;
            }
        }
        Ok(())
    }

    /// [`Family::ln_densities_of`](crate::Family::ln_densities_of).
    ///
    /// # Errors
    /// As there.
    pub fn ln_densities_of(self, points: &[f64]) -> Result<Vec<f64>> {
        let width = self.support().width();
        if !points.len().is_multiple_of(width) {
            let found = points.len();
            return Err(Error::InvalidInput(format!("{found} numbers are not points of {width}")));
        }
        let mut values = vec![0.0; points.len() / width];
        let tasks = map_chunks_mut(&mut values, TASK_POINTS, |task, values| {
            let own = &points[task * TASK_POINTS * width..][..values.len() * width];
            let coordinates = (0..width).flat_map(|axis| own[axis..].iter().step_by(width));
            let transposed: Vec<f64> = coordinates.copied().collect();
            self.ln_densities(Points::new(&transposed, values.len()), values)
        });
        tasks.into_iter().collect::<Result<()>>().map(|()| values)
    }

    fn ln_densities_of_parts(self, points: Points<'_>, values: &mut [f64]) -> Result<()> {
        let mut terms = vec![0.0; values.len()];
        values.fill(f64::NEG_INFINITY);
        for (weight, part) in self.parts::<f64>() {
            part.ln_densities(points, &mut terms)?;
            add_in_logarithms(values, weight, &terms);
        }
        Ok(())
    }

    fn check_width(self, support: &Space, found: usize) -> Result<()> {
        match support.width() {
            width if width == found => Ok(()),
            width => Err(Error::InvalidInput(format!(
                "a point of this `{}` holds {width} numbers, not {found}",
                self.name()
            ))),
        }
    }
}
