//! The Fisher–Rao volume, which is Jeffreys' prior.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use mutua_core::{Field, LnFormula, Points, Result, Tolerance, Volume};
use mutua_densities::Family;

use crate::Geometry;
use crate::known::Known;
use crate::pairing::check_support;
use crate::symmetry::Symmetries;

const NAME: &str = "fisher-rao";

/// The volume `√det g` on the family of `member`, as a field on its [parameters](Family::parameters),
/// against the coordinate volume of their spaces.
///
/// A built-in family has a SIMD formula that keeps its digits at all parameters. Any other has its
/// metric found once for each shape, since location and scale act on it in a known way; the field is
/// NaN where that fails.
///
/// ```
/// use mutua_manifold::densities::Normal;
/// use mutua_manifold::{Field, fisher_rao_volume};
///
/// let volume = fisher_rao_volume(&Normal::new(0.0, 1.0)?)?;
/// assert!((volume.ln_value(&[7.0, 2.0]).exp() - 2_f64.sqrt() / 4.0).abs() < 1e-15);
/// # Ok::<(), mutua_core::Error>(())
/// ```
///
/// # Errors
/// The support depends on the parameters, or `member` is on the boundary of a family that is not built in.
pub fn fisher_rao_volume<F: Family>(member: &F) -> Result<Volume> {
    check_support(member)?;
    match Known::recognise(member) {
        Some(known) => Ok(known_volume(known)),
        None => automatic_volume(Geometry::of(member)?),
    }
}

// Apart from the generic function, so that the SIMD formulas are compiled once, here.
fn known_volume(known: Known) -> Volume {
    Volume::new(NAME, LnFormula(known))
}

fn automatic_volume(geometry: Geometry) -> Result<Volume> {
    let geometry = geometry.with_tolerance(Tolerance::new(1e-9)?);
    Ok(Volume::new(NAME, Automatic { geometry, by_shape: Mutex::default() }))
}

struct Automatic {
    geometry: Geometry,
    /// The volume at location 0 and scale 1, by the bits of the parameters.
    by_shape: Mutex<HashMap<Vec<u64>, f64>>,
}

impl Automatic {
    fn at_standard(&self, point: &[f64]) -> f64 {
        const MOST_SHAPES: usize = 1 << 18;
        let key: Vec<u64> = point.iter().map(|entry| entry.to_bits()).collect();
        let known = || self.by_shape.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&value) = known().get(&key) {
            return value;
        }
        let found = self.geometry.at(point).and_then(|geometry| geometry.ln_volume());
        let value =
            found.map_or(f64::NAN, |found| found.value) + self.geometry.chart.ln_tilt(point);
        let mut known = known();
        if known.len() >= MOST_SHAPES {
            known.clear();
        }
        known.insert(key, value);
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
                _ => self.at_standard(&point),
            };
            *value = standard - (location.len() + 1) as f64 * ln_scale;
            last = Some((point, standard));
        }
    }
}
