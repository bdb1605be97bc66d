//! The posteriors of soft labels: Dirichlet for the population, and a tree of convolutions for the
//! consensus.

mod grid;
mod split;
mod tree;

use std::rc::Rc;

use mutua_core::{Estimate, Result};
use mutua_densities::Categorical;
use mutua_numerics::special::{Shares, beta_quantile_odds};
use mutua_quadrature::chebyshev::{Sample, Smooth, Table};

use super::laws::{Law, ln_evidence, reduced_ln_gamma};
use super::recent::Recent;
use super::{Outcome, Setting, for_each_entry, integrate};
use crate::summary::function::Peak;
use crate::{Marginal, Route, Side, Status, VolumeKind};

/// The consensus takes 0.1 to 1 ms for each class, and is not the answer.
const MAX_INTEGRATED_CLASSES: usize = 10_000;

/// The α for which the volume is `Π p^(α − 1)`.
pub(crate) fn pseudo_count(volume: VolumeKind, classes: usize) -> f64 {
    match volume {
        VolumeKind::FisherRao => 0.5,
        VolumeKind::Coordinate => 1.0,
        VolumeKind::Perks => 1.0 / classes as f64,
    }
}

pub(super) fn posterior(peak: &Peak, ln_mode: &[f64], setting: Setting<'_>) -> Result<Outcome> {
    let alpha = pseudo_count(setting.volume, peak.mode.len());
    if peak.mode.len() == 1 {
        return Ok(Outcome::proper(named([certain(1.0)]), ln_evidence(peak, &[])));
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

fn certain(share: f64) -> Marginal {
    Law::certain(share).marginal("", 0.0, 1.0)
}

fn named(marginals: impl IntoIterator<Item = Marginal>) -> Vec<Marginal> {
    let named = |(marginal, class): (_, usize)| Marginal {
        name: format!("probabilities_{class}"),
        ..marginal
    };
    marginals.into_iter().zip(1..).map(named).collect()
}

/// The population of rows with this total `weight` and these average `shares`.
#[derive(Clone, Copy)]
pub(crate) struct Dirichlet<'a> {
    pub(crate) shares: &'a [f64],
    pub(crate) weight: f64,
    pub(crate) alpha: f64,
    pub(crate) tail: f64,
}

impl Dirichlet<'_> {
    /// Those of the beta law of one class.
    fn shapes(&self, class: usize) -> [f64; 2] {
        let Self { shares, weight, alpha, .. } = *self;
        // Subtracting from 1 would lose the rest of a class that has nearly everything.
        let rest = if shares[class] > 0.999 {
            shares[..class].iter().chain(&shares[class + 1..]).sum()
        } else {
            1.0 - shares[class]
        };
        [alpha + weight * shares[class], (shares.len() - 1) as f64 * alpha + weight * rest]
    }

    fn law(&self, class: usize) -> Law {
        let [a, b] = self.shapes(class);
        if b > 0.0 { Law::beta(a, b, self.tail) } else { Law::certain(1.0) }
    }

    /// The central interval of the leading `class`. If this weight `recurs`, it is read from tables.
    pub(crate) fn interval(&self, class: usize, recurs: bool) -> [f64; 2] {
        thread_local! {
            static TABLES: Recent<4, Rc<[Table<BetaQuantile>; 2]>> = const { Recent::new() };
        }
        let (Self { weight, alpha, tail, .. }, classes) = (*self, self.shares.len() as f64);
        if recurs && classes > 1.0 {
            // The leading class has from an equal share of the weight to all of it.
            let (total, start) = (weight + classes * alpha, -(classes - 1.0).ln());
            let end = ((alpha + weight) / ((classes - 1.0) * alpha)).ln() - start;
            let table = |shares| Table::new(BetaQuantile { total, start, shares }, end, 1.5);
            let make = || [Shares::from_below(tail), Shares::from_above(tail)].map(table).into();
            let tables = TABLES.with(|recent| recent.get([weight, alpha, classes, tail], make));
            let [a, b] = self.shapes(class);
            let ends = tables.each_ref().map(|table| table.at(((a / b).ln() - start).max(0.0)));
            if ends.iter().all(|end| end.is_finite()) {
                return ends.map(|logit| ((-logit).exp() + 1.0).recip());
            }
        }
        let [low, _, high] = self.law(class).quantiles;
        [low, high]
    }
}

/// The logit of a quantile of the beta laws whose shapes add up to `total`, against the logit of
/// their mean less `start`.
struct BetaQuantile {
    total: f64,
    start: f64,
    shares: Shares,
}

impl Smooth for BetaQuantile {
    fn sample(&self, x: f64) -> Sample {
        let odds = (x + self.start).exp();
        let b = self.total / (1.0 + odds);
        let value = beta_quantile_odds(odds * b, b, self.shares).ln();
        Sample { value, accepted: 1e-12 * (1.0 + value.abs()) }
    }
}

fn dirichlet(peak: &Peak, alpha: f64, tail: f64) -> Outcome {
    let (shares, weight) = (&peak.mode, peak.weight);
    let (classes, population) = (shares.len() as f64, Dirichlet { shares, weight, alpha, tail });
    let laws = for_each_entry(shares.len(), |class| population.law(class).marginal("", 0.0, 1.0));
    let terms = [
        shares.iter().map(|share| reduced_ln_gamma(weight * share, alpha)).sum(),
        -reduced_ln_gamma(weight, classes * alpha),
    ];
    Outcome::proper(named(laws), ln_evidence(peak, &terms))
}

fn consensus(peak: &Peak, ln_mode: &[f64], alpha: f64, setting: Setting<'_>) -> Result<Outcome> {
    let face: Vec<f64> = ln_mode.iter().copied().filter(|ln| ln.is_finite()).collect();
    if face.len() > MAX_INTEGRATED_CLASSES {
        let reason =
            format!("with more than {MAX_INTEGRATED_CLASSES} classes, only its mode is found");
        return Ok(Outcome { status: Status::Proper, ..Outcome::improper(None, reason) });
    }
    let (ln_mass, on_face) = match face.len() {
        1 => (Estimate::exact(0.0), vec![certain(1.0)]),
        _ => tree::integrate(&face, peak.weight, alpha, setting)?,
    };
    let mut on_face = on_face.into_iter();
    let laws = ln_mode
        .iter()
        .map(|ln| ln.is_finite().then(|| on_face.next()).flatten().unwrap_or_else(|| certain(0.0)));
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
    Ok(Outcome { reason, ..Outcome::proper(named(laws), evidence) })
}
