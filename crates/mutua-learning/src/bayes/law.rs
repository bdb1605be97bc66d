//! The distribution of one entry of a random point.

use std::f64::consts::PI;

use mutua_core::{Error, Estimate, Result, wrap_angle};
use mutua_quadrature::{Cubature, Marginal};

use crate::options::tail_outside;

/// The marginal distribution of one entry, from [`Probability::marginal`](super::Probability::marginal).
///
/// The circle of an angle is cut opposite its highest mode, and its quantiles are in (−π, π].
#[derive(Debug, Clone)]
pub struct MarginalLaw {
    law: Marginal,
    /// The unwrapped median of an angle.
    turn: Option<f64>,
}

impl MarginalLaw {
    pub(crate) fn new(cubature: &Cubature<'_>, entry: usize, is_angle: bool) -> Result<Self> {
        let law = cubature.marginal(entry)?;
        Ok(Self { turn: is_angle.then(|| law.quantile(0.5)).transpose()?, law })
    }

    /// The probability that the entry is at most `x`; for an angle, that it lies between the cut and `x`.
    ///
    /// # Errors
    /// `x` is NaN, or an infinite angle.
    pub fn cdf(&self, x: f64) -> Result<Estimate> {
        Ok(self.law.cdf(self.unwrapped(x)?))
    }

    /// The density at `x`, or the probability of `x` if the entry is discrete.
    ///
    /// # Errors
    /// As for [`cdf`](Self::cdf).
    pub fn density(&self, x: f64) -> Result<f64> {
        Ok(self.law.density(self.unwrapped(x)?))
    }

    /// The least `x` at which the [distribution function](Self::cdf) reaches `probability`.
    ///
    /// # Errors
    /// Unless the probability is further from 0 and 1 than the error of that function.
    pub fn quantile(&self, probability: f64) -> Result<Estimate> {
        let (x, error) = (self.law.quantile(probability)?, self.error());
        let miss = |shifted: f64| self.law.quantile(shifted).map_or(f64::MAX, |at| (at - x).abs());
        let error = miss(probability - error).max(miss(probability + error));
        Ok(Estimate { value: self.wrapped(x), error, ..self.law.cdf(x) })
    }

    /// The quantile at ½.
    ///
    /// # Errors
    /// As for [`quantile`](Self::quantile).
    pub fn median(&self) -> Result<Estimate> {
        self.quantile(0.5)
    }

    /// The central interval that holds `level` of the probability. For an angle it runs anticlockwise
    /// from its first end.
    ///
    /// # Errors
    /// As for [`quantile`](Self::quantile), or `level` is not between 0 and 0.999999.
    pub fn interval(&self, level: f64) -> Result<[Estimate; 2]> {
        let tail = tail_outside(level)?;
        Ok([self.quantile(tail)?, self.quantile(1.0 - tail)?])
    }

    /// The error of the distribution function.
    pub(crate) fn error(&self) -> f64 {
        self.law.cdf(0.0).error
    }

    /// The value of the [`quantile`](Self::quantile) alone.
    pub(crate) fn place(&self, probability: f64) -> Result<f64> {
        Ok(self.wrapped(self.law.quantile(probability)?))
    }

    fn wrapped(&self, x: f64) -> f64 {
        if self.turn.is_some() { wrap_angle(x) } else { x }
    }

    fn unwrapped(&self, x: f64) -> Result<f64> {
        let near = self.turn.map_or(x, |median| median + wrap_angle(x - median));
        if near.is_nan() {
            return Err(Error::invalid_parameter("x", "a number", x));
        }
        // The cut is opposite the mode, which is not quite opposite the median.
        let share = self.law.cdf(near).value;
        let is_past = self.turn.is_some() && self.law.density(near) == 0.0;
        let other = if share > 0.5 { near - 2.0 * PI } else { near + 2.0 * PI };
        Ok(if is_past && self.law.density(other) > 0.0 { other } else { near })
    }
}
