//! The posterior of the direction of bearings that share a concentration, which is von Mises.

use std::f64::consts::{PI, TAU};

use mutua_core::{Estimate, Points, Result};
use mutua_numerics::special::{bessel_i, versine};
use mutua_numerics::{Formula, formula};
use mutua_quadrature::Integral;

use super::laws::{Law, ln_evidence};
use super::normal::wrap;
use super::{Outcome, Setting};
use crate::summary::bearings::fisher_information;
use crate::summary::function::Peak;
use crate::{Marginal, Route, VolumeKind};

pub(super) fn posterior(peak: &Peak, setting: Setting<'_>) -> Result<Outcome> {
    let information = fisher_information(peak.mode[1]);
    let ln_volume = match setting.volume {
        VolumeKind::Coordinate | VolumeKind::Perks => 0.0,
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
            ..Outcome::proper(vec![flat], ln_evidence(peak, &[ln_volume, TAU.ln()]))
        });
    }
    let half_turn = Integral::over(0.0, PI)
        .around(0.0, concentration.sqrt().recip().min(1.0))
        .with_tolerance(setting.options.tolerance);
    let density = formula!([concentration: f64] |x| (versine(x[0]) * -*concentration).exp());
    let cumulative =
        half_turn.cumulative(|x, values| Points::new(x, x.len()).evaluate(&density, values))?;
    let half_width = cumulative.quantile(1.0 - 2.0 * setting.tail)?;

    // The mass, the mean cosine, and 1 minus that.
    let (ln_mass, cosine, rest) = match setting.options.route {
        Route::Auto => {
            let bessel = bessel_i(0.0, concentration);
            (Estimate::exact(TAU.ln() + bessel.ln_scaled), bessel.ratio, bessel.ratio_complement)
        }
        Route::Quadrature => {
            let mass = cumulative.total();
            let mean = |f: &dyn Fn(f64) -> f64| {
                half_turn.of(|x| f(x) * density.evaluate(&[x])).map(|sum| sum.value / mass.value)
            };
            let ln_mass =
                Estimate { value: (2.0 * mass.value).ln(), error: mass.error / mass.value, ..mass };
            // By parts, the mean cosine is a mean of squares, which does not cancel when it is small.
            (ln_mass, mean(&|x| concentration * x.sin().powi(2))?, mean(&versine)?)
        }
    };
    let ln_cosine = if cosine < 0.5 { cosine.ln() } else { (-rest).ln_1p() };
    let law = Law {
        mean: Some(0.0),
        sd: Some((-2.0 * ln_cosine).sqrt()),
        quantiles: [-half_width, 0.0, half_width],
    };
    let mut marginal = law.marginal("mean", peak.mode[0], 1.0);
    wrap(&mut marginal);
    let Estimate { value, error, .. } = ln_evidence(peak, &[ln_volume, ln_mass.value]);
    Ok(Outcome::proper(vec![marginal], Estimate { value, error: error + ln_mass.error, ..ln_mass }))
}
