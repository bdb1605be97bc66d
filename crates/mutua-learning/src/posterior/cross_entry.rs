//! The law of an off-diagonal entry of a Wishart or inverse Wishart matrix.
//!
//! Given the diagonal entry beside it, which is χ² or its reciprocal, it is normal or Student's t. So
//! its distribution function is an integral in one dimension.

use std::f64::consts::TAU;
use std::sync::Arc;

use mutua_core::{Error, Result, Tolerance};
use mutua_numerics::special::{
    Shares, beta_shares_at_odds, exp_remainder, normal_quantile, normal_shares, stirling_remainder,
};
use mutua_numerics::{Kernel, Lanes, bracketed_root, dispatch};
use mutua_quadrature::Integral;
use mutua_quadrature::chebyshev::{Sample, Smooth, Table};

use super::laws::Law;
use super::recent::Recent;

/// A matrix whose scale has a unit diagonal, and whose diagonal entries have `df` degrees of freedom.
#[derive(Debug, Clone, Copy)]
pub(super) enum Ensemble {
    Wishart { df: f64 },
    InverseWishart { df: f64 },
}

/// The mass of the standardised conditional law beyond `eˣ − 1`.
impl Smooth for Ensemble {
    fn sample(&self, x: f64) -> Sample {
        let beyond = match *self {
            Self::Wishart { .. } => normal_shares(x.exp_m1()).above,
            Self::InverseWishart { df } => {
                0.5 * beta_shares_at_odds(0.5, 0.5 * (df + 1.0), x.exp_m1().powi(2) / (df + 1.0))
                    .above
            }
        };
        Sample { value: beyond, accepted: 1e-17 + 3e-14 * beyond.sqrt() }
    }
}

/// The off-diagonal entries of one matrix, which share a table of their conditional law.
pub(super) struct CrossEntries {
    beyond: Arc<Table<Ensemble>>,
    df: f64,
    is_inverse: bool,
    tolerance: Tolerance,
}

/// Past this correlation, the quantiles change too quickly to be worth a table.
const MAX_TABULATED: f64 = 0.9;

/// The quantile at one `share`, against the correlation plus [`MAX_TABULATED`].
pub(super) struct Quantile<'a> {
    entries: &'a CrossEntries,
    share: f64,
}

impl Smooth for Quantile<'_> {
    fn sample(&self, x: f64) -> Sample {
        // A table needs samples that are more exact than itself.
        let Self { entries, share } = *self;
        let found = entries.quantile(x - MAX_TABULATED, share, entries.tolerance.scaled(0.1));
        let accepted = |value: f64| {
            entries.tolerance.relative() * (value.abs() + entries.df.max(1.0).sqrt().recip())
        };
        found.map_or(Sample::MISSING, |value| Sample { value, accepted: accepted(value) })
    }
}

impl CrossEntries {
    pub(super) fn new(ensemble: Ensemble, tolerance: Tolerance) -> Self {
        thread_local! {
        static TABLES: Recent<1, Arc<Table<Ensemble>>> = const { Recent::new() };
        }
        let (Ensemble::Wishart { df } | Ensemble::InverseWishart { df }) = ensemble;
        let is_inverse = matches!(ensemble, Ensemble::InverseWishart { .. });
        // Past this end, less than e⁻⁴⁰ of the conditional law is left.
        let end = if is_inverse { 2.5 + 40.0 / (df + 1.0) } else { 2.5 };
        // A Wishart's conditional law is normal, whatever its degrees of freedom.
        let key = [if is_inverse { df } else { 0.0 }];
        let beyond =
            TABLES.with(|recent| recent.get(key, || Table::new(ensemble, end, 1.0).into()));
        Self { beyond, df, is_inverse, tolerance }
    }

    /// Tables of the lower quantile and of the median, which repay their making in a large matrix.
    pub(super) fn tables(&self, tail: f64) -> [Table<Quantile<'_>>; 2] {
        [tail, 0.5]
            .map(|share| Table::new(Quantile { entries: self, share }, 2.0 * MAX_TABULATED, 0.2))
    }

    /// The law of the entry at which the scale matrix holds `correlation`.
    pub(super) fn law(
        &self,
        correlation: f64,
        tail: f64,
        tables: Option<&[Table<Quantile<'_>>; 2]>,
    ) -> Result<Law> {
        let (df, square) = (self.df, correlation * correlation);
        let (mean, variance, unit) = if self.is_inverse {
            let variance = (df * square + df - 2.0) / (df - 1.0) / (df - 4.0) / (df - 2.0).powi(2);
            (
                (df > 2.0).then(|| correlation / (df - 2.0)),
                (df > 4.0).then_some(variance),
                df.recip(),
            )
        } else {
            (Some(df * correlation), Some(df * (1.0 + square)), df)
        };
        let quantile = |correlation: f64, at: usize| {
            let tables = tables.filter(|_| correlation.abs() <= MAX_TABULATED);
            let read = tables
                .map(|tables| tables[at].at(correlation + MAX_TABULATED))
                .filter(|x| x.is_finite());
            read.map_or_else(|| self.quantile(correlation, [tail, 0.5][at], self.tolerance), Ok)
        };
        let quantiles =
            [quantile(correlation, 0)?, quantile(correlation, 1)?, -quantile(-correlation, 0)?];
        Ok(Law { mean, sd: variance.map(f64::sqrt), quantiles: quantiles.map(|x| x * unit) })
    }

    /// In units in which the entry tends to `correlation` as `df` grows. It is infinite if too large.
    fn quantile(&self, correlation: f64, share: f64, accuracy: Tolerance) -> Result<f64> {
        if correlation == 0.0 && share == 0.5 {
            return Ok(0.0);
        }
        // The root is sought in an inverse hyperbolic sine of the offset against the normal score of
        // its share, a graph that is nearly straight for light tails and for heavy ones.
        let width = ((1.0 + correlation * correlation) / self.df.max(1.0)).sqrt();
        let bend = (2.0 / self.df.sqrt()).min(1.0);
        let offset_at = |x: f64| width * (x * bend).sinh() / bend;
        let target = normal_quantile(Shares::from_below(share));
        let tolerance = accuracy.or_absolute((share * accuracy.relative()).max(1e-13));
        let mut failure = None;
        let mut excess = |x: f64| {
            let below = self.below(correlation, offset_at(x), tolerance).unwrap_or_else(|error| {
                failure = Some(error);
                f64::NAN
            });
            normal_quantile(Shares::from_below(below.clamp(0.0, 1.0))) - target
        };
        let (mut near, mut at_near) = (target, excess(target));
        let mut far = near - (1.3 * at_near).clamp(-2.0, 2.0) - 1e-9_f64.copysign(at_near);
        let mut at_far = excess(far);
        while at_far * at_near > 0.0 {
            if offset_at(far).abs() > 1e300 {
                return Ok(far * f64::INFINITY);
            }
            let beyond = (far + 2.0 * (far - near)).clamp(-700.0 / bend, 700.0 / bend);
            (near, at_near, far, at_far) = (far, at_far, beyond, excess(beyond));
        }
        // Each value is an integral, so those at the ends are not found again.
        let known = |x: f64| [(near, at_near), (far, at_far)].into_iter().find(|end| end.0 == x);
        let excess = |x: f64| known(x).map_or_else(|| excess(x), |end| end.1);
        let root = bracketed_root(excess, near, far, accuracy.relative());
        let lost = || Error::NotConverged("the search for a covariance's quantile".into());
        root.map(|root| correlation + offset_at(root.value))
            .ok_or_else(|| failure.unwrap_or_else(lost))
    }

    /// The probability below `correlation + offset`, integrated over `u = ln(χ²/df)`.
    pub(super) fn below(&self, correlation: f64, offset: f64, tolerance: Tolerance) -> Result<f64> {
        let (shape, unexplained) = (0.5 * self.df, (1.0 - correlation) * (1.0 + correlation));
        let mut integral =
            Integral::line().around(0.0, shape.sqrt().recip().min(1.0)).with_tolerance(tolerance);
        // For a strong correlation the conditional probability is nearly a step. With few degrees of
        // freedom it changes far out in the long tail of `u`.
        let ratio = (correlation + offset) / correlation;
        if ratio > 0.0 && ratio.is_finite() && unexplained < 0.1 {
            let step = if self.is_inverse { -ratio.ln() } else { ratio.ln() };
            integral = integral.around(step, (unexplained / self.df.max(1.0)).sqrt());
        } else if self.is_inverse && offset.abs() > 1e3 {
            integral = integral.around(-offset.abs().ln(), 1.0);
        } else if self.df >= 3.0 {
            integral = integral.smooth();
        }
        let standardise = ((self.df + f64::from(self.is_inverse)) / unexplained).sqrt();
        let ln_peak = 0.5 * (shape / TAU).ln() - stirling_remainder(shape);
        let below = integral.of_batch(|u, values| {
            dispatch(Integrand {
                entries: self,
                correlation,
                offset,
                standardise,
                ln_peak,
                u,
                values,
            });
        });
        Ok(below?.value)
    }
}

/// The density of `u`, times the probability below `correlation + offset` given `u`.
struct Integrand<'a> {
    entries: &'a CrossEntries,
    correlation: f64,
    offset: f64,
    standardise: f64,
    ln_peak: f64,
    u: &'a [f64],
    values: &'a mut [f64],
}

impl Kernel for Integrand<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { entries, correlation, offset, .. } = self;
        let x = correlation + offset;
        for (u, values) in self.u.chunks_exact(L::LEN).zip(self.values.chunks_exact_mut(L::LEN)) {
            let u = L::load(u).min(L::constant(700.0));
            let density = (exp_remainder(u) * (-0.5 * entries.df) + self.ln_peak).exp();
            // Near 0 the gap is taken from the offset, which keeps the digits that `x` has lost.
            let (near, root) = (u.above(-1.0), (u * 0.5).max(L::constant(-700.0)).exp());
            let gap = if entries.is_inverse {
                L::select(near, u.exp_m1() * x + offset, root * x * root - correlation)
            } else {
                L::select(
                    near,
                    -u.exp_m1() * correlation + offset,
                    -root.square() * correlation + x,
                ) / root
            };
            let beyond = entries.beyond.at((gap.abs() * self.standardise).ln_1p());
            (density * L::select(gap.below(0.0), beyond, beyond.complement())).store(values);
        }
    }
}
