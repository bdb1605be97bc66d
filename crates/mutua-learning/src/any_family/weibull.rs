//! Weibull rows as Gumbel ones, by the change of variable `x ↦ −ln x`.
//!
//! From a few rows, the posterior of a Weibull's scale has mass far beyond `exp(±700)`. Its logarithm
//! is a Gumbel's location, which `f64` holds.

use std::sync::LazyLock;

use mutua_core::{LnFn, Result, Volume};
use mutua_densities::{Family, Gumbel, Metric, View, Weibull};
use mutua_numerics::Numbers;
use mutua_numerics::special::ln_ratio;

use super::data::{Data, Weighted};
use crate::VolumeKind;

static GUMBEL: LazyLock<Gumbel> =
    LazyLock::new(|| Gumbel::new(0.0, 1.0).expect("it is the standard one"));

/// The Gumbel's location is `ln(unit / scale)`, and its scale is `1 / shape`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Logarithms {
    unit: f64,
    /// What the Jacobian adds to the log-likelihood of the points.
    pub(super) ln_jacobian: f64,
}

impl Logarithms {
    pub(super) fn family() -> View<'static> {
        GUMBEL.view()
    }

    /// Changes the `data`, if they are of a Weibull `family`.
    pub(super) fn take(family: View<'_>, data: &mut Data) -> Option<Self> {
        let (Some(Metric::Weibull), &[shape, unit]) =
            (family.facts().metric, &family.parameters()[..])
        else {
            return None;
        };
        // The metric vouches for the divergences, but the points need the density too.
        let at = [2_f64.powf(shape.recip()) * unit];
        (family.ln_density(&at) == Weibull::new(shape, unit).ok()?.ln_density(&at)).then_some(())?;
        let points = || data.points.iter().map(|(point, weight)| (point[0], weight));
        let ln_jacobian = Some(-points().map(|(x, weight)| weight * x.ln()).sum::<f64>())
            .filter(|own| own.is_finite())?;
        data.points = Weighted::new(
            points().map(|(x, weight)| (Numbers::from_slice(&[ln_ratio(unit, x)]), weight)),
        );
        let row = |(row, weight): (Numbers, f64)| {
            (Numbers::from_slice(&[ln_ratio(unit, row[1]), row[0].recip()]), weight)
        };
        data.rows = Weighted::new(data.rows.iter().map(row));
        Some(Self { unit, ln_jacobian })
    }

    /// The Weibull's scale from the Gumbel's parameter 0, or its shape from parameter 1.
    pub(super) fn restore(self, place: usize, value: f64) -> f64 {
        if place == 0 { self.unit * (-value).exp() } else { value.recip() }
    }

    /// The Weibull family's volume form, on the Gumbel's parameters with the location less `origin`.
    pub(super) fn volume(self, kind: VolumeKind, origin: f64) -> Result<Volume> {
        let level = self.unit.ln() - origin;
        match kind {
            VolumeKind::Coordinate => {
                Ok(Volume::new("coordinate", LnFn(move |x: &[f64]| level - x[0] - 2.0 * x[1].ln())))
            }
            _ => kind.form(&*GUMBEL),
        }
    }
}
