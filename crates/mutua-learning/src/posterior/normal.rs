//! The posteriors of normal rows in any dimension: normal–Wishart for the consensus, and
//! normal–inverse-Wishart for the population.

use std::f64::consts::{LN_2, PI, TAU};

use mutua_core::{Error, Estimate, Result, wrap_angle};
use mutua_densities::Family;
use mutua_numerics::Matrix;

use super::cross_entry::{CrossEntries, Ensemble};
use super::laws::{Law, ln_evidence, reduced_ln_gamma};
use super::{Outcome, Setting, for_each_entry, integrate};
use crate::summary::function::{Function, Peak};
use crate::summary::tracks::Packing;
use crate::{Marginal, Side, VolumeKind};

/// The posterior of the covariance, against a volume `c |Σ|^(−k/2) dμ dΣ`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Covariance {
    dimension: f64,
    weight: f64,
    ln_c: f64,
    k: f64,
    /// The degrees of freedom of the Wishart or inverse Wishart, less the weight.
    extra_df: f64,
}

impl Covariance {
    pub(super) fn of_tracks(dimension: usize, weight: f64, side: Side, volume: VolumeKind) -> Self {
        let d = dimension as f64;
        match volume {
            VolumeKind::FisherRao => Self::new(d, weight, side, -0.5 * d * LN_2, d + 2.0),
            _ => Self::new(d, weight, side, 0.0, 0.0),
        }
    }

    /// The coordinate is the sd, so `ds = dv / 2√v`.
    pub(super) fn of_estimates(weight: f64, side: Side, volume: VolumeKind) -> Self {
        match volume {
            VolumeKind::FisherRao => Self::of_tracks(1, weight, side, volume),
            _ => Self::new(1.0, weight, side, -LN_2, 1.0),
        }
    }

    fn new(dimension: f64, weight: f64, side: Side, ln_c: f64, k: f64) -> Self {
        let extra_df = match side {
            Side::Consensus => dimension + 1.0 - k,
            Side::Population | Side::Conventional => k - dimension - 2.0,
        };
        Self { dimension, weight, ln_c, k, extra_df }
    }

    fn df(self) -> f64 {
        self.weight + self.extra_df
    }

    /// The degrees of freedom that the last coordinate has left; positive if there is a posterior.
    fn least_df(self) -> f64 {
        self.weight + (self.extra_df - self.dimension + 1.0)
    }

    /// Why there is no posterior, if there is none.
    fn obstacle(self, volume: VolumeKind) -> Option<String> {
        let (weight, needed) = (self.weight, self.dimension - 1.0 - self.extra_df);
        let part = if self.dimension == 1.0 { "sd" } else { "covariance" };
        // Weights such as tenths must not pass the threshold by their rounding.
        (self.least_df() <= 1e-12 * needed.max(0.0)).then(|| {
            format!(
                "against the {volume} volume the posterior of the {part} needs a total weight above \
                 {needed}, but it is {weight}"
            )
        })
    }

    /// The degrees of freedom of one more draw, and its scale matrix as a multiple of the mode's
    /// covariance.
    pub(super) fn student(self, volume: VolumeKind) -> Result<(f64, f64)> {
        match self.obstacle(volume) {
            Some(reason) => Err(Error::Undefined(reason)),
            None => Ok((self.least_df(), (self.weight + 1.0) / self.least_df())),
        }
    }

    /// For a peak whose covariance has this determinant.
    fn ln_evidence(self, peak: &Peak, ln_determinant: f64) -> Estimate {
        let Self { dimension: d, weight, ln_c, k, extra_df } = self;
        let gammas =
            (0..d as usize).map(|j| reduced_ln_gamma(0.5 * weight, 0.5 * (extra_df - j as f64)));
        let terms = [
            ln_c + 0.25 * d * (d - 1.0) * PI.ln(),
            0.5 * d * (TAU / weight).ln(),
            0.5 * (d + 2.0 - k) * ln_determinant,
            -0.5 * d * extra_df * (0.5 * weight).ln(),
            gammas.sum(),
        ];
        ln_evidence(peak, &terms)
    }
}

pub(super) fn univariate(peak: &Peak, setting: Setting<'_>) -> Outcome {
    let Setting { side, volume, tail, .. } = setting;
    let (mean, sd, root_weight) = (peak.mode[0], peak.mode[1], peak.weight.sqrt());
    let covariance = Covariance::of_estimates(peak.weight, side, volume);
    let consensus_mean = || Law::normal(tail).marginal("mean", mean, sd / root_weight);
    if let Some(reason) = covariance.obstacle(volume) {
        let mut outcome = Outcome::improper(None, reason);
        if side == Side::Consensus {
            outcome.parameters = vec![consensus_mean(), unknown("sd".into())];
        }
        return outcome;
    }
    let df = covariance.df();
    let parameters = if side == Side::Consensus {
        vec![consensus_mean(), Law::chi(df, tail).marginal("sd", 0.0, sd / root_weight)]
    } else {
        vec![
            Law::student(df, tail).marginal("mean", mean, sd),
            Law::inverse_chi(df, tail).marginal("sd", 0.0, sd * root_weight),
        ]
    };
    Outcome::proper(parameters, covariance.ln_evidence(peak, 2.0 * sd.ln()))
}

/// The mean and the covariance in the parameters of a multivariate normal.
pub(super) fn split(parameters: &[f64]) -> (&[f64], Matrix) {
    let dimension = ((8 * parameters.len() + 9).isqrt() - 3) / 2;
    let (mean, triangle) = parameters.split_at(dimension);
    (mean, Matrix::from_upper_triangle(dimension, triangle))
}

pub(super) fn tracks(
    peak: &Peak,
    packing: Packing,
    angles: &[usize],
    setting: Setting<'_>,
) -> Result<Outcome> {
    let outcome =
        if packing.is_diagonal { diagonal(peak, setting) } else { multivariate(peak, setting)? };
    Ok(wrapped(outcome, angles))
}

/// The coordinates are independent, and all have the same posterior up to its location and scale.
fn diagonal(peak: &Peak, setting: Setting<'_>) -> Outcome {
    let (means, sds) = peak.mode.split_at(peak.mode.len() / 2);
    let along =
        |(&mean, &sd)| univariate(&Peak::new([mean, sd][..].into(), peak.weight, &[]), setting);
    let each: Vec<Outcome> = means.iter().zip(sds).map(along).collect();
    let named = |at: usize| {
        each.iter().zip(1..).filter_map(move |(own, i): (_, usize)| {
            let marginal = own.parameters.get(at)?;
            Some(Marginal { name: format!("{}_{i}", marginal.name), ..marginal.clone() })
        })
    };
    let parameters = named(0).chain(named(1)).collect();
    match each.iter().map(|own| own.ln_evidence).collect::<Option<Vec<f64>>>() {
        Some(terms) => Outcome::proper(parameters, ln_evidence(peak, &terms)),
        None => Outcome { parameters, ..each[0].clone() },
    }
}

fn multivariate(peak: &Peak, setting: Setting<'_>) -> Result<Outcome> {
    let Setting { side, volume, tail, options } = setting;
    let ((mean, matrix), weight) = (split(&peak.mode), peak.weight);
    let d = mean.len();
    let covariance = Covariance::of_tracks(d, weight, side, volume);
    let obstacle = covariance.obstacle(volume);
    if let Some(reason) = obstacle.as_ref().filter(|_| side != Side::Consensus) {
        return Ok(Outcome::improper(None, reason));
    }

    let sd = |i: usize| matrix[(i, i)].sqrt();
    let (of_mean, mean_scale) = match side {
        Side::Consensus => (Law::normal(tail), weight.sqrt().recip()),
        _ => (Law::student(covariance.least_df(), tail), 1.0),
    };
    let mut parameters: Vec<Marginal> = (0..d)
        .map(|i| of_mean.marginal(format!("mean_{}", i + 1), mean[i], sd(i) * mean_scale))
        .collect();

    let entries: Vec<[usize; 2]> = (0..d).flat_map(|i| (i..d).map(move |j| [i, j])).collect();
    let name = |[i, j]: [usize; 2]| format!("covariance_{}_{}", i + 1, j + 1);
    if let Some(reason) = obstacle {
        parameters.extend(entries.into_iter().map(name).map(unknown));
        return Ok(Outcome { parameters, ..Outcome::improper(None, reason) });
    }
    let (diagonal, ensemble, scale) = if side == Side::Consensus {
        let df = covariance.df();
        (Law::chi_squared(df, tail), Ensemble::Wishart { df }, weight.recip())
    } else {
        let df = covariance.least_df();
        (Law::inverse_chi_squared(df, tail), Ensemble::InverseWishart { df }, weight)
    };
    let cross = CrossEntries::new(ensemble, options.tolerance);
    // The tables take about five hundred quantiles, which is what a matrix of 20 rows has.
    let tables = (d > 20).then(|| cross.tables(tail));
    let marginals = for_each_entry(entries.len(), |index| {
        let [i, j] = entries[index];
        let correlation = matrix[(i, j)] / sd(i) / sd(j);
        let law = if i == j { diagonal } else { cross.law(correlation, tail, tables.as_ref())? };
        Ok(law.marginal(name([i, j]), 0.0, sd(i) * sd(j) * scale))
    });
    parameters.extend(marginals.into_iter().collect::<Result<Vec<_>>>()?);
    let ln_determinant = 2.0 * matrix.cholesky().ln_diagonal_product();
    Ok(Outcome::proper(parameters, covariance.ln_evidence(peak, ln_determinant)))
}

/// The same posteriors by integration. Where there is none, the consensus still reports its mean.
pub(super) fn integrated(
    like: &impl Family,
    function: &Function,
    setting: Setting<'_>,
) -> Result<Outcome> {
    let (closed, angles) = match function {
        Function::Tracks(peak, packing, angles) => {
            (Some(tracks(peak, *packing, angles, setting)?), &angles[..])
        }
        _ => (function.peak().map(|peak| univariate(peak, setting)), &[][..]),
    };
    match closed.filter(|closed| closed.ln_evidence.is_none()) {
        Some(improper) => Ok(improper),
        None => {
            Ok(wrapped(integrate(like, &function.clone().into(), setting)?.with_mode(None), angles))
        }
    }
}

fn wrapped(mut outcome: Outcome, angles: &[usize]) -> Outcome {
    angles.iter().for_each(|&at| outcome.parameters.get_mut(at).map_or((), wrap));
    outcome
}

fn unknown(name: String) -> Marginal {
    Marginal { name, ..Marginal::default() }
}

/// Brings an angle's marginal into (−π, π]. An interval that covers the circle says nothing.
fn wrap(marginal: &mut Marginal) {
    marginal.mean = marginal.mean.map(wrap_angle);
    marginal.median = marginal.median.map(wrap_angle);
    marginal.interval =
        marginal.interval.filter(|[low, high]| high - low < TAU).map(|ends| ends.map(wrap_angle));
}
