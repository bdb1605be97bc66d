//! The Fisher–Rao volume, which is Jeffreys' prior.

mod automatic;
mod formulas;

use mutua_core::{LnFn, LnFormula, Result, Volume};
use mutua_densities::{Family, Metric, View};
use mutua_numerics::{Dual, Numbers, Real};

use automatic::Automatic;
use formulas::LnVolume;

use crate::Geometry;
use crate::information::declared_metric;
use crate::pairing::check_support;

const NAME: &str = "fisher-rao";

/// The volume `√det g` on the family of `member`, as a field on its [parameters](Family::parameters),
/// against the coordinate volume of their spaces.
///
/// A declared [`Metric`] has a formula that keeps its digits at all parameters. Any other family has its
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
/// The support depends on the parameters, or `member` is on the boundary of a family that declares no metric.
pub fn fisher_rao_volume<F: Family>(member: &F) -> Result<Volume> {
    fisher_rao_volume_of(member.view())
}

/// [`fisher_rao_volume`], for a member whose type is erased.
///
/// # Errors
/// As there.
pub fn fisher_rao_volume_of(member: View<'_>) -> Result<Volume> {
    check_support(member)?;
    Ok(match declared_metric(member) {
        Some(Metric::Information(information)) => {
            let ln_volume = move |point: &[f64]| {
                let point: Numbers<Dual<f64>> = point.iter().map(|&x| Dual::constant(x)).collect();
                information(&point).cholesky().ln_diagonal_product().value()
            };
            Volume::new(NAME, LnFn(ln_volume))
        }
        Some(metric) => Volume::new(NAME, LnFormula(LnVolume(metric))),
        None => Volume::new(NAME, Automatic::new(Geometry::of_view(member)?)?),
    })
}
