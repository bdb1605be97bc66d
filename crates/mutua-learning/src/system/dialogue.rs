//! Two agents whose actions are distributions, coupled by the relative entropy.

use mutua_core::{Error, Result, Space};
use mutua_densities::{Family, Role};

use super::Agents;
use crate::any_family::{Data, Divergences};
use crate::summary::function::Terms;
use crate::{Belief, Side, Summary};

/// Two [`Agents`] whose actions are members of one family, coupled by `λ(x, y) = exp(−KL(x ‖ y))`.
///
/// The first holds the consensus of the second's actions, and the second the population of the
/// first's. In an exponential family, a round costs the same however many came before.
#[derive(Debug, Clone)]
pub struct Dialogue<F> {
    flat: Belief,
    agents: [Agent<F>; 2],
}

#[derive(Debug, Clone)]
struct Agent<F> {
    /// What it has perceived, its prior included.
    summary: Summary<F>,
    /// The same as weighted rows: in an exponential family, only their centroid.
    terms: Terms,
    belief: Belief,
}

impl<F: Family> Dialogue<F> {
    /// Agents whose priors are those of `weight` rounds in which they perceived `first` and `second`,
    /// which are so their modes. The volume form is the family's [default](Summary::default_volume).
    ///
    /// # Errors
    /// The two are of different families, the weight is not positive and finite, or the family has a
    /// moving support or no closed form for KL.
    pub fn new(first: &F, second: &F, weight: f64) -> Result<Self> {
        if !(weight > 0.0 && weight.is_finite()) {
            return Err(Error::invalid_parameter("weight", "positive and finite", weight));
        }
        if !first.is_same_family(second) {
            return Err(Error::InvalidInput(
                "the two agents must start from members of one family".into(),
            ));
        }
        if !first.has_fixed_support() || !first.view().has_closed_kl() {
            let name = first.name();
            return Err(Error::InvalidInput(format!(
                "a dialogue needs a family with a fixed support and a closed form for KL, which `{name}` is not"
            )));
        }
        let summary = Summary::new(first);
        let volume = summary.default_volume().form(first)?;
        let flat = Belief::flat(parameter_space(first)).with_volume(volume);
        let own = Agent { summary, terms: Terms::default(), belief: flat.clone() };
        let mut dialogue = Self { flat, agents: [own.clone(), own] };
        dialogue.add(0, first, weight)?;
        dialogue.add(1, second, weight)?;
        Ok(dialogue)
    }

    /// The member that an action stands for.
    ///
    /// # Errors
    /// Its parameters are out of range.
    pub fn member(&self, action: &[f64]) -> Result<F> {
        self.agents[0].summary.like().with_parameters(action)
    }

    /// The mode of each agent's posterior.
    ///
    /// # Errors
    /// One has none.
    pub fn modes(&self) -> Result<[F; 2]> {
        Ok([self.mode(0)?, self.mode(1)?])
    }

    fn mode(&self, agent: usize) -> Result<F> {
        let summary = &self.agents[agent].summary;
        let mode = if agent == 0 { summary.consensus_mode() } else { summary.population_mode() };
        mode?.ok_or_else(|| {
            Error::Undefined(format!("the posterior of agent {} has no mode", agent + 1))
        })
    }

    fn add(&mut self, agent: usize, row: &F, weight: f64) -> Result<()> {
        self.agents[agent].summary.add(row, weight)?;
        let is_exponential = !self.agents[agent].summary.keeps_rows();
        let centroid = is_exponential.then(|| self.mode(agent)).transpose()?;
        let own = &mut self.agents[agent];
        let start = centroid.as_ref().unwrap_or(row).parameters();
        if centroid.is_some() {
            own.terms = Terms::default();
        }
        own.terms.rows.push(&start, if centroid.is_some() { own.summary.weight() } else { weight });
        let divergences =
            Divergences(row.view().to_owned(), Data::new(Side::ALL[agent], &own.terms));
        own.belief = self.flat.clone().update(divergences).near(&start);
        Ok(())
    }
}

impl<F: Family> Agents for Dialogue<F> {
    fn beliefs(&self) -> Vec<&Belief> {
        self.agents.iter().map(|own| &own.belief).collect()
    }

    fn perceive(&mut self, actions: &[f64]) -> Result<()> {
        let (x, y) = actions.split_at(actions.len() / 2);
        let (x, y) = (self.member(x)?, self.member(y)?);
        self.add(0, &y, 1.0)?;
        self.add(1, &x, 1.0)
    }
}

/// Where the parameters of a member's family lie. One that chooses the family is held.
fn parameter_space(member: &impl Family) -> Space {
    let (values, mut entry) = (member.parameters(), 0);
    let factors = member.signature().into_iter().map(|parameter| {
        let value = values[entry];
        entry += parameter.space.width();
        if parameter.role == Role::Fixed {
            Space::Counts { low: value, high: value }
        } else {
            parameter.space
        }
    });
    Space::Product(factors.collect())
}
