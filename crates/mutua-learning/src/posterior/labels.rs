//! The posteriors of soft labels: Dirichlet for the population, and a tree of convolutions for the
//! consensus.

mod split;
mod tree;

use mutua_core::{Estimate, Result};
use mutua_densities::Categorical;

use super::laws::{Law, ln_evidence, reduced_ln_gamma};
use super::{Outcome, Setting, for_each_entry, integrate};
use crate::summary::function::Peak;
use crate::{Marginal, Route, Side, VolumeKind};

/// The α for which the volume is `Π p^(α − 1)`.
pub(super) fn pseudo_count(volume: VolumeKind, classes: usize) -> f64 {
    match volume {
        VolumeKind::FisherRao => 0.5,
        VolumeKind::Coordinate => 1.0,
        VolumeKind::Perks => 1.0 / classes as f64,
    }
}

pub(super) fn posterior(peak: &Peak, ln_mode: &[f64], setting: Setting<'_>) -> Result<Outcome> {
    let alpha = pseudo_count(setting.volume, peak.mode.len());
    if peak.mode.len() == 1 {
        return Ok(Outcome::proper(marginals([Law::certain(1.0)]), ln_evidence(peak, &[])));
    }
    match (setting.side, setting.options.route) {
        (Side::Consensus, _) => consensus(peak, ln_mode, alpha, setting),
        (_, Route::Auto) => Ok(dirichlet(peak, alpha, setting.tail)),
        (_, Route::Quadrature) => {
            Ok(integrate(&Categorical::new(&peak.mode)?, &peak.clone().into(), setting)?
                .with_mode(None))
        }
    }
}

fn marginals(laws: impl IntoIterator<Item = Law>) -> Vec<Marginal> {
    let named =
        |(law, class): (Law, usize)| law.marginal(format!("probabilities_{class}"), 0.0, 1.0);
    laws.into_iter().zip(1..).map(named).collect()
}

fn dirichlet(peak: &Peak, alpha: f64, tail: f64) -> Outcome {
    let (shares, weight) = (&peak.mode, peak.weight);
    let classes = shares.len() as f64;
    let laws = for_each_entry(shares.len(), |class| {
        // Subtracting from 1 would lose the rest of a class that has nearly everything.
        let rest = if shares[class] > 0.6 {
            shares[..class].iter().chain(&shares[class + 1..]).sum()
        } else {
            1.0 - shares[class]
        };
        Law::beta(alpha + weight * shares[class], (classes - 1.0) * alpha + weight * rest, tail)
    });
    let terms = [
        shares.iter().map(|share| reduced_ln_gamma(weight * share, alpha)).sum(),
        -reduced_ln_gamma(weight, classes * alpha),
    ];
    Outcome::proper(marginals(laws), ln_evidence(peak, &terms))
}

fn consensus(peak: &Peak, ln_mode: &[f64], alpha: f64, setting: Setting<'_>) -> Result<Outcome> {
    let face: Vec<f64> = ln_mode.iter().copied().filter(|ln| ln.is_finite()).collect();
    let (ln_mass, on_face) = match face.len() {
        1 => (Estimate::exact(0.0), vec![Law::certain(1.0)]),
        _ => tree::integrate(&face, peak.weight, alpha, setting)?,
    };
    let mut on_face = on_face.into_iter();
    let laws = ln_mode
        .iter()
        .map(|ln| ln.is_finite().then(|| on_face.next()).flatten().unwrap_or(Law::certain(0.0)));
    let Estimate { value, error, .. } = ln_evidence(peak, &[ln_mass.value]);
    let reason = (face.len() < ln_mode.len()).then(|| {
        format!(
            "rows give {} of the {} classes probability 0, so the posterior is on the other {}",
            ln_mode.len() - face.len(),
            ln_mode.len(),
            face.len()
        )
    });
    let evidence = Estimate { value, error: error + ln_mass.error, ..ln_mass };
    Ok(Outcome { reason, ..Outcome::proper(marginals(laws), evidence) })
}
