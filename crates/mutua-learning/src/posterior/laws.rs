//! The standard laws that the closed-form marginals are made from.

use mutua_core::{Estimate, Method};
use mutua_numerics::Real;
use mutua_numerics::special::{
    Shares, beta_quantile, beta_quantile_odds, gamma_quantile, ln_gamma_half_step, ln_ratio,
    normal_quantile, stirling_remainder,
};

use super::recent::Recent;
use crate::Marginal;
use crate::summary::function::{Peak, rounding};

/// A law of one number. A moment that is infinite or does not exist is `None`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Law {
    pub(super) mean: Option<f64>,
    pub(super) sd: Option<f64>,
    /// The lower end of the central interval, the median, and the upper end.
    pub(super) quantiles: [f64; 3],
}

/// The shares at which a law's [`quantiles`](Law::quantiles) lie.
pub(super) fn landmarks(tail: f64) -> [Shares; 3] {
    [Shares::from_below(tail), Shares::from_below(0.5), Shares::from_above(tail)]
}

/// A standard law whose quantiles take an iteration.
#[derive(Clone, Copy)]
enum Iterated {
    Student,
    ChiSquared,
    Beta,
}

/// The quantiles of a `law` with these `parameters`, from `find` unless they were found lately.
fn remembered(law: Iterated, [a, b, tail]: [f64; 3], find: impl FnOnce() -> [f64; 3]) -> [f64; 3] {
    thread_local! {
        static QUANTILES: Recent<4, [f64; 3]> = const { Recent::new() };
    }
    QUANTILES.with(|recent| recent.get([f64::from(law as u8), a, b, tail], find))
}

impl Law {
    pub(super) fn certain(value: f64) -> Self {
        Self { mean: Some(value), sd: Some(0.0), quantiles: [value; 3] }
    }

    pub(super) fn normal(tail: f64) -> Self {
        let z = normal_quantile(Shares::from_above(tail));
        Self { mean: Some(0.0), sd: Some(1.0), quantiles: [-z, 0.0, z] }
    }

    /// Student's t divided by `√df`.
    pub(super) fn student(df: f64, tail: f64) -> Self {
        let quantiles = remembered(Iterated::Student, [df, 0.0, tail], || {
            let end = beta_quantile_odds(0.5, 0.5 * df, Shares::from_above(2.0 * tail)).sqrt();
            [-end, 0.0, end]
        });
        Self {
            mean: (df > 1.0).then_some(0.0),
            sd: (df > 2.0).then(|| (df - 2.0).sqrt().recip()),
            quantiles,
        }
    }

    pub(super) fn chi_squared(df: f64, tail: f64) -> Self {
        let quantiles = remembered(Iterated::ChiSquared, [df, 0.0, tail], || {
            landmarks(tail).map(|shares| 2.0 * gamma_quantile(0.5 * df, shares))
        });
        Self { mean: Some(df), sd: Some((2.0 * df).sqrt()), quantiles }
    }

    pub(super) fn inverse_chi_squared(df: f64, tail: f64) -> Self {
        let [low, median, high] = Self::chi_squared(df, tail).quantiles;
        Self {
            mean: (df > 2.0).then(|| (df - 2.0).recip()),
            sd: (df > 4.0).then(|| (2.0 / (df - 4.0)).sqrt() / (df - 2.0)),
            quantiles: [high, median, low].map(f64::recip),
        }
    }

    pub(super) fn chi(df: f64, tail: f64) -> Self {
        let shortfall = ln_chi_mean_shortfall(df);
        Self {
            mean: Some(df.sqrt() * shortfall.exp()),
            sd: Some((-df * (2.0 * shortfall).exp_m1()).sqrt()),
            quantiles: Self::chi_squared(df, tail).quantiles.map(f64::sqrt),
        }
    }

    pub(super) fn inverse_chi(df: f64, tail: f64) -> Self {
        let excess = -ln_chi_mean_shortfall(df - 1.0);
        let variance = ((df - 2.0).recip() - (2.0 * excess).exp_m1()) / (df - 1.0);
        Self {
            mean: (df > 1.0).then(|| excess.exp() / (df - 1.0).sqrt()),
            sd: (df > 2.0).then(|| variance.sqrt()),
            quantiles: Self::inverse_chi_squared(df, tail).quantiles.map(f64::sqrt),
        }
    }

    pub(super) fn beta(a: f64, b: f64, tail: f64) -> Self {
        let (mean, rest) = (a / (a + b), b / (a + b));
        Self {
            mean: Some(mean),
            sd: Some(mean.sqrt() * rest.sqrt() / (a + b + 1.0).sqrt()),
            quantiles: remembered(Iterated::Beta, [a, b, tail], || {
                // With b ≥ 1 the mass below x is at least xᵃ, so the quantiles of a rare class underflow.
                landmarks(tail).map(|shares| {
                    if b >= 1.0 && shares.below.ln() < -750.0 * a {
                        0.0
                    } else {
                        beta_quantile(a, b, shares)
                    }
                })
            }),
        }
    }

    /// The marginal of `centre + scale · X`, for a positive `scale`.
    pub(super) fn marginal(self, name: impl Into<String>, centre: f64, scale: f64) -> Marginal {
        let [low, median, high] = self.quantiles.map(|x| centre + scale * x);
        Marginal {
            name: name.into(),
            mean: self.mean.map(|mean| centre + scale * mean),
            sd: self.sd.map(|sd| scale * sd),
            median: Some(median),
            interval: Some([low, high]),
            ..Marginal::default()
        }
    }
}

/// `ln(E χ / √df)`. The variances are small differences of squares, and keep their digits through it.
fn ln_chi_mean_shortfall(df: f64) -> f64 {
    -ln_gamma_half_step(0.5 * df)
}

/// `ln Γ(h + δ) − h ln h + h`, for `h ≥ 0`: what is left of a normaliser once the peak's height has
/// taken the large terms.
pub(super) fn reduced_ln_gamma(h: f64, delta: f64) -> f64 {
    let shape = h + delta;
    let growth = match h {
        0.0 => 0.0,
        _ if delta.abs() < 0.5 * h => h * (delta / h).ln_1p(),
        _ => h * ln_ratio(shape, h),
    };
    growth - delta + (delta - 0.5) * shape.ln() + 0.5 * f64::ln_2pi() + stirling_remainder(shape)
}

/// The evidence of a peak whose mass at unit height has a logarithm that is the sum of `terms`.
pub(super) fn ln_evidence(peak: &Peak, terms: &[f64]) -> Estimate {
    Estimate {
        value: peak.ln_height + terms.iter().sum::<f64>(),
        error: peak.error + rounding(terms) + rounding(&[terms.len() as f64]),
        method: Method::ClosedForm,
    }
}
