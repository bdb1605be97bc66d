//! Parsons' double contingency.

use mutua_core::{Result, Space};

use super::{Agents, check_datum, replace};
use crate::{Belief, Likelihood};

/// Two agents on spaces X and Y, each with its own likelihood for the other's actions.
///
/// The first expects the density `ρₓ(y)` of the second's action if it acts by `x`, and the second
/// expects `ρ′ᵧ(x)`. The actions `(x₀, y₀)` update both at once: `f₁(x) = ρₓ(y₀) f₀(x)` and
/// `g₁(y) = ρ′ᵧ(x₀) g₀(y)`.
///
/// ```
/// use mutua_learning::{Belief, Parsons, Space};
///
/// let imitation = |own: &[f64], other: &[f64]| -0.5 * (own[0] - other[0]).powi(2);
/// let defiance = |own: &[f64], other: &[f64]| -0.5 * (own[0] + other[0]).powi(2);
/// let flat = Belief::flat(Space::LINE);
/// let mut pair = Parsons::new(flat.clone(), imitation, flat, defiance);
/// pair.learn(&[1.0], &[3.0])?;
/// assert!((pair.second().normalise()?.mean(0)?.value + 1.0).abs() < 1e-8);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Parsons<A, B> {
    beliefs: [Belief; 2],
    likelihoods: (A, B),
}

impl<A: Likelihood, B: Likelihood> Parsons<A, B> {
    /// Each agent's prior, and its likelihood `|own action, other's action| ln ρ`.
    pub fn new(first: Belief, first_likelihood: A, second: Belief, second_likelihood: B) -> Self {
        Self { beliefs: [first, second], likelihoods: (first_likelihood, second_likelihood) }
    }

    /// The density `f` on X.
    pub fn first(&self) -> &Belief {
        &self.beliefs[0]
    }

    /// The density `g` on Y.
    pub fn second(&self) -> &Belief {
        &self.beliefs[1]
    }

    /// Each agent perceives the other's action.
    ///
    /// # Errors
    /// An action is not finite, or has the wrong number of entries. Nothing is then learned.
    pub fn learn(&mut self, x: &[f64], y: &[f64]) -> Result<()> {
        check_datum(self.first().space(), x)?;
        self.first_learns(y)?;
        self.second_learns(x)
    }

    /// Only the first agent learns, from an action `y` of the second.
    ///
    /// # Errors
    /// As for [`learn`](Self::learn).
    pub fn first_learns(&mut self, y: &[f64]) -> Result<()> {
        check_datum(self.second().space(), y)?;
        replace(&mut self.beliefs[0], |belief| belief.observe(&self.likelihoods.0, y));
        Ok(())
    }

    /// Only the second agent learns, from an action `x` of the first.
    ///
    /// # Errors
    /// As for [`learn`](Self::learn).
    pub fn second_learns(&mut self, x: &[f64]) -> Result<()> {
        check_datum(self.first().space(), x)?;
        replace(&mut self.beliefs[1], |belief| belief.observe(&self.likelihoods.1, x));
        Ok(())
    }
}

impl<A: Likelihood, B: Likelihood> Agents for Parsons<A, B> {
    fn beliefs(&self) -> Vec<&Belief> {
        self.beliefs.iter().collect()
    }

    fn perceive(&mut self, actions: &[f64]) -> Result<()> {
        check_datum(
            &Space::Product(self.beliefs.iter().map(|own| own.space().clone()).collect()),
            actions,
        )?;
        let (x, y) = actions.split_at(self.first().space().width());
        self.learn(x, y)
    }
}
