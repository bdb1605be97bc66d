//! The posterior of the direction of bearings that share a concentration, which is von Mises.

use std::f64::consts::{PI, TAU};
use std::rc::Rc;

use mutua_core::{Error, Estimate, Result, Tolerance, wrap_angle};
use mutua_numerics::special::{bessel_i, versine};
use mutua_quadrature::Integral;
use mutua_quadrature::chebyshev::{Sample, Smooth, Table};

use super::laws::ln_evidence;
use super::recent::Recent;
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
    // The mass, the mean cosine, and 1 minus that.
    let (ln_mass, cosine, rest) = match setting.options.route {
        Route::Auto => {
            let bessel = bessel_i(0.0, concentration);
            (Estimate::exact(TAU.ln() + bessel.ln_scaled), bessel.ratio, bessel.ratio_complement)
        }
        Route::Quadrature => {
            let half_turn = half_turn(concentration).with_tolerance(setting.options.tolerance);
            let density = |x: f64| (-concentration * versine(x)).exp();
            let mass = half_turn.of(density)?;
            let mean = |f: &dyn Fn(f64) -> f64| {
                half_turn.of(|x| f(x) * density(x)).map(|sum| sum.value / mass.value)
            };
            let ln_mass =
                Estimate { value: (2.0 * mass.value).ln(), error: mass.error / mass.value, ..mass };
            // By parts, the mean cosine is a mean of squares, which does not cancel when it is small.
            (ln_mass, mean(&|x| concentration * x.sin().powi(2))?, mean(&versine)?)
        }
    };
    let ln_cosine = if cosine < 0.5 { cosine.ln() } else { (-rest).ln_1p() };
    let marginal = Marginal {
        name: "mean".into(),
        mean: Some(peak.mode[0]),
        sd: Some((-2.0 * ln_cosine).sqrt()),
        median: Some(peak.mode[0]),
        interval: Some(interval(peak.mode[0], concentration, setting.tail)?),
        ..Marginal::default()
    };
    let Estimate { value, error, .. } = ln_evidence(peak, &[ln_volume, ln_mass.value]);
    Ok(Outcome::proper(vec![marginal], Estimate { value, error: error + ln_mass.error, ..ln_mass }))
}

fn half_turn(concentration: f64) -> Integral {
    Integral::over(0.0, PI).around(0.0, concentration.sqrt().recip().min(1.0))
}

/// The central interval of a von Mises law, with the probability `tail` beyond each end.
pub(crate) fn interval(mean: f64, concentration: f64, tail: f64) -> Result<[f64; 2]> {
    /// Past this logarithm of the concentration, the law is normal to within rounding.
    const NORMAL: f64 = 38.0;
    thread_local! {
        static TABLES: Recent<1, Rc<Table<HalfWidth>>> = const { Recent::new() };
    }
    let table = TABLES
        .with(|recent| recent.get([tail], || Table::new(HalfWidth { tail }, NORMAL, 1.0).into()));
    let half_width = table.at(concentration.ln_1p()) / (1.0 + concentration).sqrt();
    if half_width.is_nan() {
        return Err(Error::NotConverged("the interval of the mean direction".into()));
    }
    Ok([mean - half_width, mean + half_width].map(wrap_angle))
}

/// The half-width of the interval times `√(1 + κ)`, against `ln(1 + κ)`.
struct HalfWidth {
    tail: f64,
}

impl Smooth for HalfWidth {
    fn sample(&self, x: f64) -> Sample {
        let concentration = x.exp_m1();
        let half_width = Tolerance::new(1e-13).and_then(|tolerance| {
            let cumulative =
                half_turn(concentration).with_tolerance(tolerance).cumulative(|x, values| {
                    values
                        .iter_mut()
                        .zip(x)
                        .for_each(|(value, &x)| *value = (-concentration * versine(x)).exp());
                });
            cumulative?.quantile(1.0 - 2.0 * self.tail)
        });
        // A quantile far out moves by the rounding of its probability, over that of the tail.
        let accepted = 1e-11 + 1e-14 / self.tail;
        half_width
            .map_or(Sample::MISSING, |width| Sample { value: width * (0.5 * x).exp(), accepted })
    }
}
