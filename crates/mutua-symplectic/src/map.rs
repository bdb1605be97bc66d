//! Smooth maps.

use std::sync::Arc;

use mutua_core::{Error, Result};
use mutua_numerics::{Dual, Matrix, Real, Tracked};

use crate::Symbol;
use crate::check::{check_dimension, check_point, largest, largest_over, residual};
use crate::symbol::{Program, Recorded, fail, record};

/// A smooth map ℝᵃ → ℝᵇ, with derivatives of every order.
///
/// Building and combining never fail. A mistake, such as dimensions that do not fit, stays with
/// the result and with whatever is made from it, and is the error of the first evaluation. The same
/// holds for every geometric object of this crate. A formula may have 2²² operations.
///
/// ```
/// use mutua_symplectic::{Map, Real};
///
/// let polar = Map::new(2, |x| [x[0] * x[1].cos(), x[0] * x[1].sin()]);
/// assert_eq!(polar.at(&[2.0, 0.0])?, [2.0, 0.0]);
/// assert_eq!(polar.jacobian_at(&[2.0, 0.0])?.row(1), [0.0, 2.0]);
/// # Ok::<(), mutua_symplectic::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Map(Arc<Recorded>);

impl Map {
    /// The map whose components `components` computes from `dimension` coordinates.
    pub fn new<I: IntoIterator<Item = Symbol>>(
        dimension: usize,
        components: impl FnOnce(&[Symbol]) -> I,
    ) -> Self {
        Self(Arc::new(record(dimension, Box::new(|x| components(x).into_iter().collect()))))
    }

    /// The identity.
    pub fn identity(dimension: usize) -> Self {
        Self::new(dimension, <[Symbol]>::to_vec)
    }

    /// The dimension of its domain.
    pub fn dimension(&self) -> usize {
        self.0.program.inputs()
    }

    /// The number of its components.
    pub fn target_dimension(&self) -> usize {
        self.0.program.outputs()
    }

    /// `next ∘ self`.
    #[must_use]
    pub fn then(&self, next: &Self) -> Self {
        Self::new(self.dimension(), |x| next.apply(&self.apply(x)))
    }

    /// Its components, for use inside the closure of another object.
    pub fn apply(&self, x: &[Symbol]) -> Vec<Symbol> {
        self.inline(x)
    }

    /// Its value at a point.
    ///
    /// # Errors
    /// The map was built wrongly, the point does not fit, or a component is not finite there.
    pub fn at(&self, point: &[f64]) -> Result<Vec<f64>> {
        let values = self.program_for(point)?.evaluate(point);
        check_values(&values, point)?;
        Ok(values)
    }

    /// The matrix `∂ componentᵢ / ∂ xⱼ` at a point.
    ///
    /// # Errors
    /// As for [`at`](Self::at).
    pub fn jacobian_at(&self, point: &[f64]) -> Result<Matrix> {
        self.at(point)?;
        let jacobian = self.jacobian(point);
        check_values(jacobian.entries(), point)?;
        Ok(jacobian)
    }

    /// The largest [`residual`] between the two maps at these points.
    ///
    /// # Errors
    /// As for [`at`](Self::at); or there are no points, or the numbers of components differ.
    pub fn residual(&self, other: &Self, points: &[Vec<f64>]) -> Result<f64> {
        largest_over(points, &|point| residual(&self.at(point)?, &other.at(point)?))
    }

    /// The largest absolute value of a component at these points: the residual of `self = 0`.
    ///
    /// # Errors
    /// As for [`at`](Self::at); or there are no points.
    pub fn size(&self, points: &[Vec<f64>]) -> Result<f64> {
        largest_over(points, &|point| Ok(largest(&self.at(point)?)))
    }

    /// The value and the Jacobian, with zero for each entry that rounding alone could explain. An
    /// equation that always holds, such as `x · (1/x) = 1`, then constrains nothing.
    pub(crate) fn beyond_rounding(&self, point: &[f64]) -> Result<(Vec<f64>, Matrix)> {
        let program = self.program_for(point)?;
        let tracked: Vec<_> = point.iter().map(|&x| Tracked::exact(x)).collect();
        let cleaned = |Tracked { value, error }: Tracked| {
            if error.is_finite() && value.abs() <= 2.0 * error { 0.0 } else { value }
        };
        let values: Vec<_> = program.evaluate(&tracked).into_iter().map(cleaned).collect();
        let slopes = self.jacobian(&tracked);
        let jacobian = Matrix::from_fn(values.len(), point.len(), |i, j| cleaned(slopes[(i, j)]));
        check_values(&values, point)?;
        check_values(jacobian.entries(), point)?;
        Ok((values, jacobian))
    }

    pub(crate) fn program(&self) -> Result<&Program> {
        self.0.fault.clone().map_or(Ok(&self.0.program), Err)
    }

    pub(crate) fn program_for(&self, point: &[f64]) -> Result<&Program> {
        let program = self.program()?;
        check_point(point, self.dimension())?;
        Ok(program)
    }

    /// Runs the map inside a recording, which inherits its fault.
    fn inline<R: Real>(&self, x: &[R]) -> Vec<R> {
        match self.program().and_then(|program| {
            check_dimension(x.len(), self.dimension()).map(|()| program.evaluate(x))
        }) {
            Ok(values) => values,
            Err(error) => {
                fail(error);
                vec![R::zero(); self.target_dimension()]
            }
        }
    }

    /// The derivative of each component along `direction`.
    pub(crate) fn slopes<R: Real>(&self, x: &[R], direction: &[R]) -> Vec<R> {
        let line: Vec<_> = x.iter().zip(direction).map(|(&x, &v)| Dual::line(x, v)).collect();
        self.inline(&line).iter().map(|value| value.0[1]).collect()
    }

    pub(crate) fn jacobian<R: Real>(&self, x: &[R]) -> Matrix<R> {
        let axes = Matrix::identity(x.len());
        let columns: Vec<_> = (0..x.len()).map(|j| self.slopes(x, axes.row(j))).collect();
        Matrix::from_fn(self.target_dimension(), x.len(), |i, j| columns[j][i])
    }
}

fn check_values(values: &[f64], point: &[f64]) -> Result<()> {
    if values.iter().all(|value| value.is_finite()) {
        Ok(())
    } else {
        Err(Error::NotFinite(format!("the value at {point:?}")))
    }
}

/// Exactly `count` entries; the recording is spoilt if there were more or fewer.
pub(crate) fn fitted(entries: impl IntoIterator<Item = Symbol>, count: usize) -> Vec<Symbol> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    check_dimension(entries.len(), count).unwrap_or_else(fail);
    entries.resize(count, Symbol::zero());
    entries
}
