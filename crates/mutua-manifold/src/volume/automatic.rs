//! The volume of a family whose metric is not known.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use mutua_core::{Field, Points, Result, Tolerance};
use mutua_quadrature::chebyshev::Series;

use crate::Geometry;
use crate::symmetry::Symmetries;

/// Where the panels meet, in the free coordinate of a family's one shape. Far out the logarithm of
/// a volume is nearly linear, and each value is costly.
const EDGES: [f64; 9] = [-16.0, -8.0, -4.0, -2.0, 0.0, 2.0, 4.0, 8.0, 16.0];

/// The absolute error accepted in the logarithm: a tenth of the tolerance of a posterior.
const TOLERANCE: f64 = 1e-9;

pub(super) struct Automatic {
    geometry: Geometry,
    /// Which coordinate is the shape, if there is just one.
    shape: Option<usize>,
    /// `None` where no polynomial fits.
    panels: [OnceLock<Option<Series>>; EDGES.len() - 1],
    /// The volume at location 0 and scale 1, by the bits of the parameters.
    found: Mutex<HashMap<Vec<u64>, f64>>,
}

impl Automatic {
    pub(super) fn new(geometry: Geometry) -> Result<Self> {
        // It is a bound on the rounding that must meet this, and a bound is far above the rounding.
        let geometry = geometry.with_tolerance(Tolerance::new(1e-7)?);
        let Symmetries { location, .. } = &geometry.symmetries;
        let is_straight = location.clone().all(|entry| geometry.chart.is_straight(entry));
        let shape = match geometry.symmetries.shapes(&geometry.coordinates())[..] {
            [shape] if is_straight => Some(shape),
            _ => None,
        };
        Ok(Self { geometry, shape, panels: Default::default(), found: Mutex::default() })
    }

    /// At a `point` with location 0 and scale 1.
    fn interpolated(&self, point: &[f64]) -> Option<f64> {
        let (shape, chart) = (self.shape?, &self.geometry.chart);
        let free = chart.free(point);
        let index = EDGES.windows(2).position(|ends| (ends[0]..ends[1]).contains(&free[shape]))?;
        let slot = &self.panels[index];
        if slot.get().is_none() {
            // A thread that waited here could be the one that a quadrature inside is waiting for.
            let fitted = Series::fit([EDGES[index], EDGES[index + 1]], TOLERANCE, &mut |place| {
                let mut free = free.clone();
                free[shape] = place;
                self.direct(&chart.point(point, &free))
            });
            slot.get_or_init(|| fitted);
        }
        Some(slot.get()?.as_ref()?.at(free[shape]))
    }

    /// At a `point` with location 0 and scale 1.
    fn direct(&self, point: &[f64]) -> f64 {
        /// Keeps the cache to a few dozen megabytes.
        const MAX_POINTS: usize = 1 << 18;
        let key: Vec<u64> = point.iter().map(|entry| entry.to_bits()).collect();
        let found = || self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&value) = found().get(&key) {
            return value;
        }
        let volume = self.geometry.at(point).and_then(|geometry| geometry.ln_volume());
        let value =
            volume.map_or(f64::NAN, |volume| volume.value) + self.geometry.chart.ln_tilt(point);
        let mut found = found();
        if found.len() >= MAX_POINTS {
            found.clear();
        }
        found.insert(key, value);
        value
    }
}

impl Field for Automatic {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        let Symmetries { location, scale } = &self.geometry.symmetries;
        let mut last = None;
        for (index, value) in values[..points.count()].iter_mut().enumerate() {
            let mut point = points.point(index);
            point[location.clone()].fill(0.0);
            let ln_scale =
                scale.map_or(0.0, |entry| std::mem::replace(&mut point[entry], 1.0).ln());
            let standard = match &last {
                Some((shape, standard)) if *shape == point => *standard,
                _ => self.interpolated(&point).unwrap_or_else(|| self.direct(&point)),
            };
            *value = standard - (location.len() + 1) as f64 * ln_scale;
            last = Some((point, standard));
        }
    }
}
