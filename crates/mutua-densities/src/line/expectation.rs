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
        let support = self.support();
        // About a point near the mass, a distant origin costs no digits.
        let mut centre = [self.parts::<f64>()[0].1.bulk()?.centre];
        if support == Space::Circle {
            let sine = self.expect(Expectation::Sine(centre[0]))?.value;
            let cosine = 1.0 - self.expect(Expectation::Versine(centre[0]))?.value;
            if sine.hypot(cosine) < 1e-10 {
                return Err(Error::Undefined(format!(
                    "this `{}` has no mean direction",
                    self.name()
                )));
            }
            return Ok(wrap_angle(centre[0] + sine.atan2(cosine)));
        }
        if let Space::Interval { .. } = support {
            self.parts::<f64>()[0].1.support().point_at(&centre.clone(), &mut centre);
        }
        let mean = centre[0] + self.expect(Expectation::Offset(centre[0]))?.value;
        if mean.abs() < 1e-2 * centre[0].abs() {
            Ok(self.expect(Expectation::Offset(0.0))?.value)
        } else {
            Ok(mean)
        }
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
        let below = ln_mass([low, x])?;
        if below < -0.5 {
            return Ok(Shares::from_below(below.exp()));
        }
        let next = if matches!(self.support(), Space::Counts { .. }) { x + 1.0 } else { x };
        Ok(Shares::from_above(ln_mass([next, high])?.exp()))
    }
}
