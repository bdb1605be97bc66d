//! A connection that varies with one coordinate at most, interpolated along it.
//!
//! A location and a scale act on the geometry in a known way, which leaves many families one shape
//! or none. A solver asks for thousands of points, each of which may cost several quadratures; a
//! table needs a few dozen.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use nalgebra::{DMatrix, DVector};

use crate::Geometry;
use crate::geometry::Quantity;
use crate::grid::Grid;
use crate::symmetry::Symmetries;

/// The width of a panel, in the free coordinate of the shape. Special functions of its exponential
/// are analytic within π of it, so 16 nodes on this width reach rounding.
const WIDTH: f64 = 1.0;
/// The level of the [`Grid`] on a panel.
const LEVEL: usize = 1;

pub(super) struct Table<'a> {
    geometry: &'a Geometry,
    alpha: f64,
    /// Which free coordinates are locations, which is `ln σ`, and which is the shape.
    locations: Vec<usize>,
    scale: Option<usize>,
    shape: Option<usize>,
    /// The polynomials on each panel that was visited, or `None` where they miss the tolerance.
    panels: RefCell<HashMap<i64, Option<Vec<f64>>>>,
    error: Cell<f64>,
}

/// The connection at one point.
pub(super) struct Entry {
    pub(super) metric: DMatrix<f64>,
    /// `Γᵏᵢⱼ` in row `k + n i` and column `j`.
    symbols: DMatrix<f64>,
}

impl Entry {
    /// From the components of the metric, followed by those of the symbols.
    fn new(size: usize, components: &[f64]) -> Self {
        let (metric, symbols) = components.split_at(size * size);
        Self {
            metric: DMatrix::from_column_slice(size, size, metric),
            symbols: DMatrix::from_column_slice(size * size, size, symbols),
        }
    }

    /// `Γᵏᵢⱼ vʲ` in row `k` and column `i`.
    pub(super) fn turning(&self, velocity: &[f64]) -> DMatrix<f64> {
        let entries = &self.symbols * DVector::from_column_slice(velocity);
        DMatrix::from_column_slice(velocity.len(), velocity.len(), entries.as_slice())
    }

    /// The same connection, where each coordinate is measured in its own unit.
    fn in_units(&self, units: &[f64]) -> Self {
        let size = units.len();
        let symbol = |row: usize, j: usize, symbol: f64| {
            symbol * (units[row / size] / units[row % size]) * units[j]
        };
        Self {
            metric: self.metric.map_with_location(|i, j, entry| entry * units[i] * units[j]),
            symbols: self.symbols.map_with_location(symbol),
        }
    }

    /// About how far the metric and the symbols of `other` are from these in an orthonormal frame,
    /// relative to their sizes.
    fn misses(&self, other: &Self) -> Option<[f64; 2]> {
        let units = self.metric.diagonal().map(|entry| entry.sqrt().recip());
        let [own, other] = [self, other].map(|entry| entry.in_units(units.as_slice()));
        let condition = own.metric.clone().cholesky()?.inverse().trace();
        let miss = |own: &DMatrix<f64>, other: &DMatrix<f64>| {
            (own - other).norm() / own.amax().max(1.0) * condition
        };
        Some([miss(&own.metric, &other.metric), miss(&own.symbols, &other.symbols)])
    }
}

impl<'a> Table<'a> {
    /// `None` if the geometry has more than one shape.
    pub(super) fn new(geometry: &'a Geometry, alpha: f64) -> Option<Self> {
        let Symmetries { location, scale } = &geometry.symmetries;
        let entries = geometry.coordinates();
        let locations = (0..entries.len()).filter(|&i| location.contains(&entries[i])).collect();
        let mut shapes = geometry.symmetries.shapes(&entries);
        let scale = entries.iter().position(|&entry| Some(entry) == *scale);
        let is_straight = location.clone().all(|entry| geometry.chart.is_straight(entry));
        (is_straight && shapes.len() <= 1).then(|| Self {
            geometry,
            alpha,
            locations,
            scale,
            shape: shapes.pop(),
            panels: RefCell::default(),
            error: Cell::new(0.0),
        })
    }

    /// The largest relative error of the metric on a panel that is in use.
    pub(super) fn error(&self) -> f64 {
        self.error.get()
    }

    /// `None` where the connection must be found directly.
    pub(super) fn at(&self, position: &[f64]) -> Option<Entry> {
        if !position.iter().all(|coordinate| coordinate.is_finite()) {
            return None;
        }
        // The panels are centred on whole numbers, as the most usual shape is 1.
        let place = self.shape.map_or(0.0, |shape| position[shape] / WIDTH);
        let centre = place.round();
        let mut panels = self.panels.borrow_mut();
        let panel = panels.entry(centre as i64).or_insert_with(|| self.panel(centre)).as_ref()?;
        let components = Grid::at_level(LEVEL).values_at(panel, place - centre + 0.5);
        let mut units = vec![1.0; position.len()];
        let inverse_scale = self.scale.map_or(1.0, |scale| (-position[scale]).exp());
        self.locations.iter().for_each(|&location| units[location] = inverse_scale);
        let entry = Entry::new(units.len(), &components).in_units(&units);
        let is_in_range = entry.metric.diagonal().iter().all(|entry| entry.is_normal());
        is_in_range.then_some(entry)
    }

    fn panel(&self, centre: f64) -> Option<Vec<f64>> {
        let (grid, size) = (Grid::at_level(LEVEL), self.geometry.dimension());
        let direct = |fraction: f64| self.standard((centre - 0.5 + fraction) * WIDTH);
        let at_start = direct(0.0)?;
        if self.shape.is_none() {
            return Some(grid.constants(&at_start));
        }
        let nodes: Vec<Vec<f64>> = grid.nodes.iter().map(|&t| direct(t)).collect::<Option<_>>()?;
        let panel: Vec<f64> =
            (0..at_start.len()).flat_map(|k| nodes.iter().map(move |node| node[k])).collect();
        // A polynomial through Gauss nodes is at its worst at the ends.
        let interpolated = Entry::new(size, &grid.values_at(&panel, 0.0));
        let [of_metric, of_symbols] = Entry::new(size, &at_start).misses(&interpolated)?;
        let tolerance = self.geometry.tolerance.relative();
        (of_metric <= 0.1 * tolerance && of_symbols <= tolerance).then(|| {
            self.error.set(self.error.get().max(of_metric));
            panel
        })
    }

    /// The metric and then the symbols, at location 0, scale 1 and this free coordinate of the shape.
    fn standard(&self, shape: f64) -> Option<Vec<f64>> {
        let coordinate = |i: usize| if Some(i) == self.shape { shape } else { 0.0 };
        let position: Vec<f64> = (0..self.geometry.dimension()).map(coordinate).collect();
        let metric = self.geometry.at_free(&position, Quantity::Metric).ok()?;
        let symbols = self.geometry.at_free(&position, Quantity::Symbols { alpha: self.alpha });
        Some([metric, symbols.ok()?].concat())
    }
}
