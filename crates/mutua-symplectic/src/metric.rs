//! Riemannian metrics, as far as Kähler structures and quotients need them.

use mutua_core::Result;
use mutua_numerics::Matrix;

use crate::map::fitted;
use crate::{Form, Function, Map, Symbol, VectorField};

/// A symmetric 2-tensor that is a sum of squares of 1-forms.
#[derive(Debug, Clone)]
pub struct Metric {
    dimension: usize,
    coframe: Vec<Form>,
}

impl Metric {
    /// `Σ θₖ²`, the metric in which the 1-forms `θₖ` are orthonormal.
    pub fn from_coframe(dimension: usize, coframe: Vec<Form>) -> Self {
        Self { dimension, coframe }
    }

    /// The pull-back `φ* g`.
    #[must_use]
    pub fn pull_back(&self, map: &Map) -> Self {
        let coframe = self.coframe.iter().map(|form| form.pull_back(map)).collect();
        Self { dimension: map.dimension(), coframe }
    }

    /// `g(X, Y)`.
    pub fn inner(&self, left: &VectorField, right: &VectorField) -> Function {
        Function::new(self.dimension, |x| {
            let [left, right] =
                [left, right].map(|field| Matrix::from_column(&fitted(field.apply(x), x.len())));
            self.matrix(x).times(&left).dot(&right)
        })
    }

    /// Its matrix at a point.
    ///
    /// # Errors
    /// As for [`Map::at`].
    pub fn at(&self, point: &[f64]) -> Result<Matrix> {
        let entries = self.entries().at(point)?;
        Ok(Matrix::from_fn(self.dimension, self.dimension, |i, j| entries[i * self.dimension + j]))
    }

    /// The largest [`residual`](crate::residual) between the two matrices at these points.
    ///
    /// # Errors
    /// As for [`Map::residual`].
    pub fn residual(&self, other: &Self, points: &[Vec<f64>]) -> Result<f64> {
        self.entries().residual(&other.entries(), points)
    }

    fn matrix(&self, x: &[Symbol]) -> Matrix<Symbol> {
        let rows: Vec<_> = self.coframe.iter().map(|form| form.covector(x)).collect();
        let coframe = Matrix::from_fn(rows.len(), x.len(), |k, i| rows[k][i]);
        coframe.transpose().times(&coframe)
    }

    fn entries(&self) -> Map {
        Map::new(self.dimension, |x| self.matrix(x).entries().to_vec())
    }
}
