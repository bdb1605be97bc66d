//! The metric and one α-connection in free coordinates, as the solvers of geodesics ask for them.

mod table;

use std::cell::Cell;

use mutua_core::{Error, Result};
use mutua_densities::Metric;
use mutua_numerics::{Dual, Jet, Matrix};
use nalgebra::{DMatrix, DVector};

use table::Table;

use crate::Geometry;
use crate::geometry::{MAX_FOR_CURVATURE, Quantity, finite_alpha};
use crate::vectors::total;

/// The most points at which a search for a shortest path may use extended precision, times the
/// dimension. That takes some seconds, and a search that stalls at such points would take hours.
const MAX_EXTENDED: usize = 8000;

pub(crate) struct Connection<'a> {
    geometry: &'a Geometry,
    alpha: f64,
    table: Option<Table<'a>>,
    /// How much of [`MAX_EXTENDED`] is spent.
    extended: Cell<usize>,
}

impl<'a> Connection<'a> {
    pub(crate) fn new(geometry: &'a Geometry, alpha: f64) -> Result<Self> {
        geometry.check_dimension(MAX_FOR_CURVATURE)?;
        Ok(Self {
            geometry,
            alpha: finite_alpha(alpha)?,
            table: Table::new(geometry, alpha),
            extended: Cell::new(0),
        })
    }

    pub(crate) fn dimension(&self) -> usize {
        self.geometry.dimension()
    }

    /// How many of the first coordinates reach to the last one that is no logarithm.
    pub(crate) fn locations(&self) -> usize {
        let (chart, entries) = (&self.geometry.chart, self.geometry.coordinates());
        match self.geometry.declared {
            Some(Metric::Information(_)) => entries
                .iter()
                .rposition(|&entry| chart.is_straight(entry))
                .map_or(0, |last| last + 1),
            _ => self.dimension(),
        }
    }

    /// The largest relative error that interpolation has put into a squared length so far.
    pub(crate) fn interpolation_error(&self) -> f64 {
        self.table.as_ref().map_or(0.0, Table::error)
    }

    pub(crate) fn metric(&self, position: &[f64]) -> Result<DMatrix<f64>> {
        if let Some((metric, _)) = self.declared_kinetic(position, &vec![0.0; position.len()]) {
            return Ok(metric);
        }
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
        if let Some(found) = self.declared_kinetic(position, velocity) {
            return Ok(found);
        }
        if let Some(entry) = self.table.as_ref().and_then(|table| table.at(position)) {
            let momentum = &entry.metric * DVector::from_column_slice(velocity);
            let force = entry.turning(velocity).tr_mul(&momentum);
            return Ok((entry.metric, force.data.into()));
        }
        let afford_digits = || {
            self.extended.update(|spent| spent + self.dimension());
            let search =
                "the search for the geodesic, which needs extended precision at too many points,";
            if self.extended.get() > MAX_EXTENDED {
                Err(Error::NotConverged(search.into()))
            } else {
                Ok(())
            }
        };
        let mut entries =
            self.geometry.at_free_within(position, Quantity::Kinetic(velocity), &afford_digits)?;
        let force = entries.split_off(self.dimension().pow(2));
        Ok((self.square(entries), force))
    }

    /// [`kinetic`](Self::kinetic), from the information matrix that the family declares.
    fn declared_kinetic(
        &self,
        position: &[f64],
        velocity: &[f64],
    ) -> Option<(DMatrix<f64>, Vec<f64>)> {
        let Some(Metric::Information(information)) = self.geometry.declared else { return None };
        let (n, mut force) = (position.len(), Vec::new());
        let (mut jacobian, mut metric) = (DMatrix::zeros(n, n), DMatrix::zeros(n, n));
        for k in 0..n {
            // The outer derivative is along the velocity, and the inner along coordinate k.
            let moving = |i: usize| {
                Jet([Dual::line(position[i], f64::from(i == k)), Dual::fixed(velocity[i])])
            };
            let moved = self
                .geometry
                .chart
                .point(&self.geometry.point, &(0..n).map(moving).collect::<Vec<_>>());
            let (point, rates): (Vec<_>, Vec<_>) =
                moved.iter().map(|jet| (jet.0[0], jet.0[1])).unzip();
            let g: Matrix<Dual<f64>> = information(&point);
            let square = total((0..n).map(|i| rates[i] * mutua_numerics::dot(g.row(i), &rates)));
            force.push(0.5 * square.derivative(1));
            (0..n).for_each(|i| {
                (jacobian[(i, k)], metric[(i, k)]) = (point[i].derivative(1), g[(i, k)].value())
            });
        }
        Some((jacobian.transpose() * metric * jacobian, force))
    }

    fn square(&self, columns: Vec<f64>) -> DMatrix<f64> {
        DMatrix::from_vec(self.dimension(), self.dimension(), columns)
    }
}
