//! The metric and one α-connection in free coordinates, as the solvers of geodesics ask for them.

mod table;

use mutua_core::Result;
use nalgebra::{DMatrix, DVector};

use table::Table;

use crate::Geometry;
use crate::geometry::{MOST_FOR_CURVATURE, Quantity, finite_alpha};

pub(crate) struct Connection<'a> {
    geometry: &'a Geometry,
    alpha: f64,
    table: Option<Table<'a>>,
}

impl<'a> Connection<'a> {
    pub(crate) fn new(geometry: &'a Geometry, alpha: f64) -> Result<Self> {
        geometry.check_dimension(MOST_FOR_CURVATURE)?;
        Ok(Self { geometry, alpha: finite_alpha(alpha)?, table: Table::new(geometry, alpha) })
    }

    pub(crate) fn dimension(&self) -> usize {
        self.geometry.dimension()
    }

    /// The largest relative error that interpolation has put into a squared length so far.
    pub(crate) fn interpolation_error(&self) -> f64 {
        self.table.as_ref().map_or(0.0, Table::error)
    }

    pub(crate) fn metric(&self, position: &[f64]) -> Result<DMatrix<f64>> {
        match self.table.as_ref().and_then(|table| table.at(position)) {
            Some(entry) => Ok(entry.metric),
            None => Ok(self.square(self.geometry.at_free(position, Quantity::Metric)?)),
        }
    }

    /// `Γᵏᵢⱼ vʲ` in row `k` and column `i`.
    pub(crate) fn turning(&self, position: &[f64], velocity: &[f64]) -> Result<DMatrix<f64>> {
        if let Some(entry) = self.table.as_ref().and_then(|table| table.at(position)) {
            return Ok(entry.turning(velocity));
        }
        let quantity = Quantity::Turning { alpha: self.alpha, velocity };
        Ok(self.square(self.geometry.at_free(position, quantity)?))
    }

    /// The metric, and the gradient of `g(v, v)/2` in the position. α must be 0.
    pub(crate) fn kinetic(
        &self,
        position: &[f64],
        velocity: &[f64],
    ) -> Result<(DMatrix<f64>, Vec<f64>)> {
        if let Some(entry) = self.table.as_ref().and_then(|table| table.at(position)) {
            let momentum = &entry.metric * DVector::from_column_slice(velocity);
            let force = entry.turning(velocity).tr_mul(&momentum);
            return Ok((entry.metric, force.data.into()));
        }
        let mut entries = self.geometry.at_free(position, Quantity::Kinetic(velocity))?;
        let force = entries.split_off(self.dimension().pow(2));
        Ok((self.square(entries), force))
    }

    fn square(&self, columns: Vec<f64>) -> DMatrix<f64> {
        DMatrix::from_vec(self.dimension(), self.dimension(), columns)
    }
}
