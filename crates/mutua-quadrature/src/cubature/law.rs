//! The distribution of one entry of a random point.

use std::f64::consts::{PI, TAU};

use mutua_core::{Error, Estimate, Result, wrap_angle};

use super::{Cubature, Marginal};

/// The marginal distribution of one entry, which may be an angle, with an error in each quantile.
///
/// The circle of an angle is cut opposite its circular mean, and its quantiles are in (−π, π].
#[derive(Debug, Clone)]
pub struct MarginalLaw {
    law: Marginal,
    /// The point opposite the cut of an angle, within half a turn of the law's own median.
    centre: Option<f64>,
}

impl MarginalLaw {
    /// That of one `entry` under a cubature's field. `centre` is given for an angle.
    ///
    /// # Errors
    /// As for [`Cubature::marginal`].
    pub fn new(cubature: &Cubature<'_>, entry: usize, centre: Option<f64>) -> Result<Self> {
        let law = cubature.marginal(entry)?;
        let unwrapped = |centre: f64| law.quantile(0.5).map(|at| at + wrap_angle(centre - at));
        Ok(Self { centre: centre.map(unwrapped).transpose()?, law })
    }

    /// The probability that the entry is at most `x`; for an angle, that it lies between the cut and `x`.
    ///
    /// # Errors
    /// `x` is NaN, or an infinite angle.
    pub fn cdf(&self, x: f64) -> Result<Estimate> {
        let (x, found) = (self.unwrapped(x)?, self.law.cdf(0.0));
        Ok(Estimate { value: (self.below(x) - self.below_cut()).clamp(0.0, 1.0), ..found })
    }

    /// The density at `x`, or the probability of `x` if the entry is discrete.
    ///
    /// # Errors
    /// As for [`cdf`](Self::cdf).
    pub fn density(&self, x: f64) -> Result<f64> {
        Ok(self.turns(self.unwrapped(x)?).map(|x| self.law.density(x)).fold(0.0, f64::max))
    }

    /// The least `x` at which the [distribution function](Self::cdf) reaches `probability`.
    ///
    /// # Errors
    /// Unless the probability is further from 0 and 1 than the error of that function.
    pub fn quantile(&self, probability: f64) -> Result<Estimate> {
        let (value, found) = (self.place(probability)?, self.law.cdf(0.0));
        let gap = |at: f64| if self.centre.is_some() { wrap_angle(at - value) } else { at - value };
        let miss =
            |shift: f64| self.place(probability + shift).map_or(f64::MAX, |at| gap(at).abs());
        Ok(Estimate { value, error: miss(-found.error).max(miss(found.error)), ..found })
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
        if !(level > 0.0 && level <= 0.999_999) {
            return Err(Error::invalid_parameter("level", "above 0 and at most 0.999999", level));
        }
        let tail = 0.5 * (1.0 - level);
        Ok([self.quantile(tail)?, self.quantile(1.0 - tail)?])
    }

    /// The value of the [`quantile`](Self::quantile) alone.
    fn place(&self, probability: f64) -> Result<f64> {
        if self.centre.is_none() || !(probability > 0.0 && probability < 1.0) {
            return self.law.quantile(probability);
        }
        let (share, margin) = ((probability + self.below_cut()).rem_euclid(1.0), self.margin());
        Ok(wrap_angle(self.law.quantile(share.clamp(margin, 1.0 - margin))?))
    }

    /// The entry whose distribution function is `uniform`, or the nearest that has a quantile.
    ///
    /// # Errors
    /// `uniform` is NaN.
    pub fn invert(&self, uniform: f64) -> Result<f64> {
        self.place(uniform.clamp(self.margin(), 1.0 - self.margin()))
    }

    /// How near to 0 or 1 a probability may be and still have a quantile.
    fn margin(&self) -> f64 {
        (2.0 * self.law.cdf(0.0).error).clamp(f64::EPSILON, 0.5)
    }

    /// `x`, and for an angle the same a turn before and after, since the law is cut elsewhere.
    fn turns(&self, x: f64) -> impl Iterator<Item = f64> {
        [x, x - TAU, x + TAU].into_iter().take(if self.centre.is_some() { 3 } else { 1 })
    }

    fn below(&self, x: f64) -> f64 {
        self.turns(x).map(|x| self.law.cdf(x).value).sum()
    }

    fn below_cut(&self) -> f64 {
        self.centre.map_or(0.0, |centre| self.below(centre - PI))
    }

    fn unwrapped(&self, x: f64) -> Result<f64> {
        let near = self.centre.map_or(x, |centre| centre + wrap_angle(x - centre));
        if near.is_nan() { Err(Error::invalid_parameter("x", "a number", x)) } else { Ok(near) }
    }
}
