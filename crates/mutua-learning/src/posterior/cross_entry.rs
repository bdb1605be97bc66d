//! The law of an off-diagonal entry of a Wishart or inverse Wishart matrix.
//!
//! Given the diagonal entry beside it, which is χ² or its reciprocal, it is normal or Student's t. So
//! its distribution function is an integral in one dimension.

use std::f64::consts::TAU;

use mutua_core::{Error, Result, Tolerance};
use mutua_numerics::bracketed_root;
use mutua_numerics::special::{
    Shares, beta_shares_at_odds, exp_remainder, normal_quantile, normal_shares, stirling_remainder,
};
use mutua_quadrature::Integral;

use super::laws::Law;

/// A matrix whose scale has a unit diagonal, and whose diagonal entries have `df` degrees of freedom.
#[derive(Debug, Clone, Copy)]
pub(super) enum CrossEntry {
    Wishart { df: f64 },
    InverseWishart { df: f64 },
}

impl CrossEntry {
    /// The law of the entry at which the scale matrix holds `correlation`.
    pub(super) fn law(self, correlation: f64, tail: f64, tolerance: Tolerance) -> Result<Law> {
        let square = correlation * correlation;
        let (mean, variance, unit) = match self {
            Self::Wishart { df } => (Some(df * correlation), Some(df * (1.0 + square)), df),
            Self::InverseWishart { df } => {
                let spread =
                    (df * square + df - 2.0) / (df - 1.0) / (df - 4.0) / (df - 2.0).powi(2);
                (
                    (df > 2.0).then(|| correlation / (df - 2.0)),
                    (df > 4.0).then_some(spread),
                    df.recip(),
                )
            }
        };
        let quantile = |correlation, share| self.quantile(correlation, share, tolerance);
        let quantiles = [
            quantile(correlation, tail)?,
            quantile(correlation, 0.5)?,
            -quantile(-correlation, tail)?,
        ];
        Ok(Law { mean, sd: variance.map(f64::sqrt), quantiles: quantiles.map(|x| x * unit) })
    }

    fn df(self) -> f64 {
        let (Self::Wishart { df } | Self::InverseWishart { df }) = self;
        df
    }

    /// In units in which the entry tends to `correlation` as `df` grows. It is infinite if too large.
    fn quantile(self, correlation: f64, share: f64, tolerance: Tolerance) -> Result<f64> {
        if correlation == 0.0 && share == 0.5 {
            return Ok(0.0);
        }
        // The root is sought in an inverse hyperbolic sine of the offset against the normal score of
        // its share, a graph that is nearly straight for light tails and for heavy ones.
        let width = ((1.0 + correlation * correlation) / self.df().max(1.0)).sqrt();
        let bend = (2.0 / self.df().sqrt()).min(1.0);
        let offset_at = |x: f64| width * (x * bend).sinh() / bend;
        let target = normal_quantile(Shares::from_below(share));
        let mut failure = None;
        let mut excess = |x: f64| {
            let below = self.below(
                correlation,
                offset_at(x),
                tolerance.or_absolute(1e-3 * share * tolerance.relative()),
            );
            let below = below.unwrap_or_else(|error| {
                failure = Some(error);
                f64::NAN
            });
            normal_quantile(Shares::from_below(below.clamp(0.0, 1.0))) - target
        };
        let (mut near, first) = (target, excess(target));
        let mut far = near - (1.3 * first).clamp(-2.0, 2.0);
        while excess(far) * first > 0.0 {
            (near, far) = (far, far + 2.0 * (far - near));
            if offset_at(far).abs() > 1e150 {
                return Ok(far * f64::INFINITY);
            }
        }
        let root = bracketed_root(&mut excess, near, far, tolerance.relative());
        let lost = || Error::NotConverged("the search for a covariance's quantile".into());
        root.map(|root| correlation + offset_at(root.value))
            .ok_or_else(|| failure.unwrap_or_else(lost))
    }

    /// The probability below `correlation + offset`, integrated over `u = ln(χ²/df)`.
    fn below(self, correlation: f64, offset: f64, tolerance: Tolerance) -> Result<f64> {
        let (df, x) = (self.df(), correlation + offset);
        let (shape, unexplained) = (0.5 * df, (1.0 - correlation) * (1.0 + correlation));
        let ln_peak = 0.5 * (shape / TAU).ln() - stirling_remainder(shape);
        let conditional = |u: f64| match self {
            Self::Wishart { .. } => {
                let gap = if u > -1.0 {
                    offset - correlation * u.exp_m1()
                } else {
                    x - correlation * u.exp()
                };
                normal_shares(gap * (-0.5 * u).min(700.0).exp() * (df / unexplained).sqrt()).below
            }
            Self::InverseWishart { .. } => {
                let gap =
                    if u > -1.0 { offset + x * u.exp_m1() } else { x * u.exp() - correlation };
                let beyond =
                    0.5 * beta_shares_at_odds(0.5, shape + 0.5, gap * gap / unexplained).above;
                if gap < 0.0 { beyond } else { 1.0 - beyond }
            }
        };
        let mut integral =
            Integral::line().around(0.0, shape.sqrt().recip().min(1.0)).tolerance(tolerance);
        // For a strong correlation the conditional probability is nearly a step.
        if x / correlation > 0.0 && unexplained < 0.1 {
            let step = (x / correlation).ln();
            let step = if let Self::Wishart { .. } = self { step } else { -step };
            integral = integral.around(step, (unexplained / df.max(1.0)).sqrt());
        }
        let integrand = |u: f64| match (ln_peak - shape * exp_remainder(u)).exp() {
            0.0 => 0.0,
            density => density * conditional(u),
        };
        Ok(integral.of(integrand)?.value)
    }
}
