//! How a density behaves at the ends of its support: as declared, or as measured.

use mutua_numerics::{Real, Scalar, Tracked, Wide};

use super::{Precision, View, ends};
use crate::{Growth, Site, Tail};

/// A [`Tail`] in brief.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Decay {
    /// A power law of this index.
    PowerLaw(f64),
    /// Faster than any power law, with this leading growth.
    Faster(Growth),
}

impl From<Tail> for Decay {
    #[inline]
    fn from(tail: Tail) -> Self {
        match tail.leading() {
            (Growth::Ln, index) => Self::PowerLaw(index),
            (growth, _) => Self::Faster(growth),
        }
    }
}

impl View<'_> {
    /// The [`tails`](crate::Family::tails) of a member that is univariate and not a mixture. If it
    /// declares none, the leading term of each is measured.
    pub fn tails<R: Precision>(self) -> [Tail<R>; 2] {
        R::formulas(self).tails().unwrap_or_else(|| {
            let [low, high] = ends(&self.support());
            [self.measured_tail(low, -1.0), self.measured_tail(high, 1.0)]
        })
    }

    /// The leading term, from differences of the log-density at three points. In extended precision
    /// they can lie so far out that the other terms are negligible.
    fn measured_tail<R: Real>(self, end: f64, outward: f64) -> Tail<R> {
        if end.is_finite() && matches!(self.support(), mutua_core::Space::Counts { .. }) {
            return Tail::regular();
        }
        let ln_density = Tracked::<Wide>::formulas(self).ln_density_function();
        // Minus the log-density of ln u.
        let fall = |ln_u: f64| {
            let ln_distance = Tracked::constant(if end.is_finite() { -ln_u } else { ln_u });
            let offset = ln_distance.exp() * if end.is_finite() { -outward } else { outward };
            let site = match end.is_finite() {
                true => Site::new(end, offset, Some(ln_distance)),
                false => Site::new(0.0, offset, Some(ln_distance)),
            };
            -(ln_density(site) + ln_distance).value
        };
        // A family that subtracts a non-zero end from x runs out of digits sooner.
        let step = if end.is_finite() && end != 0.0 { 40.0 } else { 1e6 };
        let [first, second, third] = [1.0, 2.0, 3.0].map(|multiple| fall(multiple * step));
        let leading = |growth, coefficient: Wide| {
            Tail::power_law(R::zero()).plus(growth, R::constant(coefficient.to_f64()))
        };
        let power = ((third / second).ln() / step).to_f64();
        if !third.is_finite() || third.ln().above(1e17) {
            let u = Wide::from(30.0).exp();
            return leading(
                Growth::Exponential((u / fall(30.0).ln()).to_f64().max(1e-300)),
                Wide::one(),
            );
        }
        if power * step > 2.0 {
            let coefficient = third / (Wide::from(power) * (3.0 * step)).exp();
            // A factor ln u makes the second step a little smaller than the first.
            let factorial =
                (second / first * second / third).above(1.2) && (power - 1.0).abs() < 0.02;
            return match factorial {
                true => leading(
                    Growth::Factorial,
                    third / (Wide::from(3.0 * step).exp() * (3.0 * step)),
                ),
                false => leading(Growth::Power(power), coefficient),
            };
        }
        let bend = (third - second * 2.0 + first) / (2.0 * step * step);
        let index = (third - second) / step;
        if (bend * step).less(index * 1e-9) {
            Tail::power_law(R::constant(index.to_f64()))
        } else {
            leading(Growth::LnSquared, bend)
        }
    }
}
