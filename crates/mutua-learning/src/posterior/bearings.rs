//! The posterior of the direction of bearings that share a concentration, which is von Mises.

use std::f64::consts::{PI, TAU};

use mutua_core::{Estimate, Result};
use mutua_densities::{Family, VonMises};
use mutua_numerics::special::{bessel_i, versine};
use mutua_quadrature::Integral;

use super::laws::{Law, ln_evidence};
use super::normal::wrap;
use super::{Outcome, Setting};
use crate::summary::bearings::fisher_information;
use crate::summary::function::Peak;
use crate::{Approach, Marginal, VolumeKind};

pub(super) fn posterior(peak: &Peak, setting: Setting<'_>) -> Result<Outcome> {
    let information = fisher_information(peak.mode[1]);
    let ln_volume = match setting.volume {
        VolumeKind::Coordinate => 0.0,
        VolumeKind::FisherRao if information > 0.0 => 0.5 * information.ln(),
        VolumeKind::FisherRao => {
            return Ok(Outcome::improper(
                None,
                "at concentration 0 the fisher-rao volume vanishes",
            ));
        }
    };
    let concentration = peak.weight * information;
    if concentration == 0.0 {
        let flat = Marginal { name: "mean".into(), ..Marginal::default() };
        return Ok(Outcome {
            reason: Some("the bearings balance, so they have no mean direction".into()),
            ..Outcome::closed_form(vec![flat], ln_evidence(peak, &[ln_volume, TAU.ln()]))
        });
    }
    let about = match setting.options.method {
        Approach::Auto => closed_form(concentration, setting)?,
        Approach::Quadrature => integrated(concentration, setting)?,
    };
    let law = Law {
        mean: Some(0.0),
        sd: Some((-2.0 * about.ln_resultant_length).sqrt()),
        quantiles: [-about.half_width, 0.0, about.half_width],
    };
    let mut marginal = law.marginal("mean", peak.mode[0], 1.0);
    wrap(&mut marginal);
    let Estimate { value, error, .. } = ln_evidence(peak, &[ln_volume, about.ln_mass.value]);
    let evidence = Estimate { value, error: error + about.ln_mass.error, ..about.ln_mass };
    Ok(Outcome::closed_form(vec![marginal], evidence))
}

/// What is needed of `exp(−concentration (1 − cos))`.
struct AboutZero {
    ln_mass: Estimate,
    ln_resultant_length: f64,
    half_width: f64,
}

fn closed_form(concentration: f64, setting: Setting<'_>) -> Result<AboutZero> {
    let bessel = bessel_i(0.0, concentration);
    Ok(AboutZero {
        ln_mass: Estimate::exact(TAU.ln() + bessel.ln_scaled),
        ln_resultant_length: ln_of_share(bessel.ratio, bessel.ratio_complement),
        half_width: VonMises::new(0.0, concentration)?.upper_quantile(setting.tail)?,
    })
}

fn integrated(concentration: f64, setting: Setting<'_>) -> Result<AboutZero> {
    let half_turn = Integral::over(0.0, PI)
        .around(0.0, concentration.sqrt().recip().min(1.0))
        .tolerance(setting.options.tolerance);
    let density = |angle: f64| (-concentration * versine(angle)).exp();
    let cumulative = half_turn.cumulative(|angles, values| {
        values.iter_mut().zip(angles).for_each(|(value, &angle)| *value = density(angle));
    })?;
    let mass = cumulative.total();
    // By parts, the mean cosine is a mean of squares, which does not cancel when it is small.
    let cosine = half_turn.of(|angle| concentration * angle.sin().powi(2) * density(angle))?;
    let rest = half_turn.of(|angle| versine(angle) * density(angle))?;
    Ok(AboutZero {
        ln_mass: Estimate {
            value: (2.0 * mass.value).ln(),
            error: mass.error / mass.value,
            ..mass
        },
        ln_resultant_length: ln_of_share(cosine.value / mass.value, rest.value / mass.value),
        half_width: cumulative.quantile(1.0 - 2.0 * setting.tail)?,
    })
}

fn ln_of_share(share: f64, complement: f64) -> f64 {
    if share < 0.5 { share.ln() } else { (-complement).ln_1p() }
}
