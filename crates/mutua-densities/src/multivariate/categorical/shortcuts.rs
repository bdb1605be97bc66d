//! The categorical in plain `f64`, and with the logarithms that it may have been given.

use mutua_core::Estimate;

use super::{Categorical, Given, entropy};
use crate::multivariate::prelude::*;

impl Shortcuts for Categorical {
    quick_entropies!(entropy);

    fn quick_kls(&self, pairs: [Operand<'_>; 2], found: [&mut [f64]; 2]) -> bool {
        quick!(pairs, found, |p, q, rounding| {
            let (mut value, mut size) = (R::zero(), R::zero());
            for (&p, &q) in p.iter().zip(q) {
                let term = p * R::select(p.is_zero(), R::one(), p / q).ln();
                (value, size) = (value + term, size + term.abs());
            }
            // A ratio that underflows would give −∞, and so an infinite error.
            let of_sum = (4.0 + 0.5 * p.len() as f64) * f64::EPSILON + rounding;
            Tracked { value, error: size * of_sum + (2.0 * rounding + 8.0 * f64::EPSILON) }
        })
    }

    /// The formula's own infinity could be an underflow, and would be checked in extended precision.
    fn quick_kl(&self, other: View<'_>) -> Option<Estimate> {
        let other = other.as_categorical()?;
        let is_vetoed = |class| self.can_occur(class) && !other.can_occur(class);
        (0..self.classes()).any(is_vetoed).then_some(Estimate::exact(f64::INFINITY))
    }

    fn quick_ln_density(&self, point: &[f64]) -> Option<f64> {
        Some(match &self.given {
            Given::Logarithms(entries, ln_total) => entries[point[0] as usize] - ln_total,
            _ => self.probabilities[point[0] as usize].ln(),
        })
    }

    fn as_categorical(&self) -> Option<&Categorical> {
        Some(self)
    }

    fn is_rounded(&self) -> bool {
        !matches!(self.given, Given::Probabilities(_))
    }
}
