//! Smooth functions.

use mutua_core::Result;
use mutua_numerics::Formula;

use crate::{Form, Map, Symbol};

/// A smooth real function.
#[derive(Debug, Clone)]
pub struct Function(Map);

impl Function {
    /// The function that `value` computes from `dimension` coordinates.
    pub fn new(dimension: usize, value: impl FnOnce(&[Symbol]) -> Symbol) -> Self {
        Self(Map::new(dimension, |x| [value(x)]))
    }

    /// The function that a generic formula, such as one from [`formula!`](mutua_numerics::formula!),
    /// computes.
    pub fn from_formula(dimension: usize, formula: &impl Formula) -> Self {
        Self::new(dimension, |x| formula.evaluate(x))
    }

    /// The dimension of its domain.
    pub fn dimension(&self) -> usize {
        self.0.dimension()
    }

    /// Its value, for use inside the closure of another object.
    pub fn apply(&self, x: &[Symbol]) -> Symbol {
        self.0.apply(x)[0]
    }

    /// Its value at a point.
    ///
    /// # Errors
    /// As for [`Map::at`].
    pub fn at(&self, point: &[f64]) -> Result<f64> {
        Ok(self.0.at(point)?[0])
    }

    /// Its differential.
    pub fn d(&self) -> Form {
        Form::from(self).d()
    }

    /// `self ∘ map`.
    #[must_use]
    pub fn pull_back(&self, map: &Map) -> Self {
        Self(map.then(&self.0))
    }

    /// The largest [`residual`](crate::residual) between the two functions at these points.
    ///
    /// # Errors
    /// As for [`Map::residual`].
    pub fn residual(&self, other: &Self, points: &[Vec<f64>]) -> Result<f64> {
        self.0.residual(&other.0, points)
    }

    /// The function as a map to ℝ¹.
    pub fn as_map(&self) -> &Map {
        &self.0
    }

    pub(crate) fn gradient(&self, x: &[Symbol]) -> Vec<Symbol> {
        self.0.jacobian(x).row(0).to_vec()
    }
}
