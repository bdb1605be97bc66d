//! The Fisher–Rao volume, which is Jeffreys' prior.

mod automatic;

use mutua_core::{LnFormula, Result, Volume};
use mutua_densities::Family;

use automatic::Automatic;

use crate::Geometry;
use crate::known::Known;
use crate::pairing::check_support;

const NAME: &str = "fisher-rao";

/// The volume `√det g` on the family of `member`, as a field on its [parameters](Family::parameters),
/// against the coordinate volume of their spaces.
///
/// A built-in family has a SIMD formula that keeps its digits at all parameters. Any other has its
/// metric found once for each shape, since location and scale act on it in a known way, and a single
/// shape is interpolated to 1e-9. The field is NaN where the metric cannot be found.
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
        None => Ok(Volume::new(NAME, Automatic::new(Geometry::of(member)?)?)),
    }
}

// Apart from the generic function, so that the SIMD formulas are compiled once, here.
fn known_volume(known: Known) -> Volume {
    Volume::new(NAME, LnFormula(known))
}
