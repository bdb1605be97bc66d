//! Entropy, moments and distribution functions of a member that has no formula for them.

use mutua_core::{Error, Estimate, Result, Space, Tolerance, wrap_angle};
use mutua_numerics::special::{Shares, versine};

use super::layout::Layout;
use super::{Goal, Node, Summand, integrate, integrate_on};
use crate::{Precision, View};

/// A function of a point, to be integrated against the density.
#[derive(Clone, Copy)]
enum Expectation {
    One,
    Surprise,
    Offset(f64),
    SquaredOffset(f64),
    Sine(f64),
    Versine(f64),
}

impl Expectation {
    fn at<R: Precision>(self, node: Node<R>) -> R {
        let from = |centre| node.x.minus(R::constant(centre));
        match self {
            Self::One => R::one(),
            Self::Surprise => -node.ln_p,
            Self::Offset(centre) => from(centre),
            Self::SquaredOffset(centre) => from(centre).square(),
            Self::Sine(centre) => from(centre).sin(),
            Self::Versine(centre) => versine(from(centre)),
        }
    }
}

impl Summand for Expectation {
    fn value<R: Precision>(&self, node: Node<R>) -> R {
        let ln_mass = node.ln_p + node.ln_weight;
        if ln_mass.below(-1e17) { R::zero() } else { ln_mass.exp() * self.at(node) }
    }

    fn ln_bound<R: Precision>(&self, node: Node<R>) -> R {
        if node.ln_p.below(-1e18) {
            node.ln_p
        } else {
            node.ln_p + self.at(node).abs().max(R::one()).ln()
        }
    }

    fn goal(&self) -> Goal {
        if matches!(self, Self::One) { Goal::Logarithm } else { Goal::SignedValue }
    }
}

impl View<'_> {
    fn expect(self, function: Expectation) -> Result<Estimate> {
        integrate(self, None, &function, Tolerance::new(1e-11)?)
    }

    pub(crate) fn integrated_entropy(self) -> Result<Estimate> {
        self.check_univariate("an entropy without a formula")?;
        self.expect(Expectation::Surprise)
    }

    pub(crate) fn integrated_mean(self) -> Result<f64> {
        // About a point near the mass, a distant origin costs no digits.
        let centre = self.central_point()?;
        if self.support() == Space::Circle {
            let sine = self.expect(Expectation::Sine(centre))?.value;
            let cosine = 1.0 - self.expect(Expectation::Versine(centre))?.value;
            if sine.hypot(cosine) < 1e-10 {
                return Err(Error::Undefined(format!(
                    "this `{}` has no mean direction",
                    self.name()
                )));
            }
            return Ok(wrap_angle(centre + sine.atan2(cosine)));
        }
        let mean = centre + self.expect(Expectation::Offset(centre))?.value;
        if mean.abs() < 1e-2 * centre.abs() {
            return Ok(self.expect(Expectation::Offset(0.0))?.value);
        }
        Ok(mean)
    }

    pub(crate) fn integrated_variance(self) -> Result<f64> {
        let mean = self.mean()?;
        if self.support() == Space::Circle {
            return Ok(-2.0 * (-self.expect(Expectation::Versine(mean))?.value).ln_1p());
        }
        // The mean is rounded, which matters if the spread is only a few of its last digits.
        let rounding = self.expect(Expectation::Offset(mean))?.value;
        Ok(self.expect(Expectation::SquaredOffset(mean))?.value - rounding * rounding)
    }

    /// The shares at `x` of the mass from `low` to `high`.
    pub(crate) fn integrated_shares(self, [low, x, high]: [f64; 3]) -> Result<Shares> {
        let tolerance = Tolerance::new(1e-13)?.or_absolute(1e-11);
        let ln_mass = |range| match integrate_on(
            &Layout::new(self, None, Some(range))?,
            &Expectation::One,
            tolerance,
        ) {
            Err(Error::Overflow(_)) => Ok(f64::NEG_INFINITY),
            found => found.map(|found| found.value.min(0.0)),
        };
        let next = if matches!(self.support(), Space::Counts { .. }) { x + 1.0 } else { x };
        let below = || ln_mass([low, x]).map(|ln| Shares::from_below(ln.exp()));
        let above = || ln_mass([next, high]).map(|ln| Shares::from_above(ln.exp()));
        // The side away from the bulk is nearly always the smaller, which is the one to integrate.
        if x < self.central_point()? {
            below().and_then(|shares| if shares.below < 0.9 { Ok(shares) } else { above() })
        } else {
            above().and_then(|shares| if shares.above < 0.9 { Ok(shares) } else { below() })
        }
    }

    /// The centre of the bulk of the first part.
    fn central_point(self) -> Result<f64> {
        let part = self.parts::<f64>()[0].1;
        let mut centre = [part.bulk()?.centre];
        part.support().point_at(&centre.clone(), &mut centre);
        Ok(centre[0])
    }
}
