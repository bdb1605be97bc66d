//! Two agents whose actions are distributions, coupled by the relative entropy.

use mutua_core::{Error, LnFn, Result, Space, Volume};
use mutua_densities::{Family, Role};
use mutua_manifold::fisher_rao_volume;

use super::Agents;
use crate::{Belief, Summary, VolumeKind};

/// Two [`Agents`] whose actions are members of one family, coupled by `λ(x, y) = exp(−KL(x ‖ y))`.
///
/// The first holds the consensus of the second's actions, and the second the population of the
/// first's. In an exponential family, a round costs the same however many came before.
#[derive(Debug, Clone)]
pub struct Dialogue<F> {
    flat: Belief,
    sides: [Side<F>; 2],
}

#[derive(Debug, Clone)]
struct Side<F> {
    /// What it has perceived, its prior included.
    summary: Summary<F>,
    /// The same as weighted rows: in an exponential family, only their centroid.
    rows: Vec<(F, f64)>,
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
        let parameters = first.parameters();
        if !first.has_fixed_support() || first.kl_formula(&parameters, &parameters).is_none() {
            let name = first.name();
            return Err(Error::InvalidInput(format!(
                "a dialogue needs a family with a fixed support and a closed form for KL, which `{name}` is not"
            )));
        }
        let summary = Summary::new(first);
        let volume = match summary.default_volume() {
            VolumeKind::FisherRao => fisher_rao_volume(first)?,
            VolumeKind::Coordinate => Volume::coordinate(),
        };
        let flat = Belief::flat(parameter_space(first)).with_volume(volume);
        let side = Side { summary, rows: Vec::new(), belief: flat.clone() };
        let mut dialogue = Self { flat, sides: [side.clone(), side] };
        dialogue.add(0, first, weight)?;
        dialogue.add(1, second, weight)?;
        Ok(dialogue)
    }

    /// The member that an action stands for.
    ///
    /// # Errors
    /// Its parameters are out of range.
    pub fn member(&self, action: &[f64]) -> Result<F> {
        self.sides[0].summary.like().with_parameters(action)
    }

    /// The mode of each agent's posterior.
    ///
    /// # Errors
    /// One has none.
    pub fn modes(&self) -> Result<[F; 2]> {
        Ok([self.mode(0)?, self.mode(1)?])
    }

    fn mode(&self, agent: usize) -> Result<F> {
        let summary = &self.sides[agent].summary;
        let mode = if agent == 0 { summary.consensus_mode() } else { summary.population_mode() };
        mode?.ok_or_else(|| {
            Error::Undefined(format!("the posterior of agent {} has no mode", agent + 1))
        })
    }

    fn add(&mut self, agent: usize, row: &F, weight: f64) -> Result<()> {
        self.sides[agent].summary.add(row, weight)?;
        let is_exponential = row.natural_parameters(&row.parameters()).is_some();
        let centroid = is_exponential.then(|| self.mode(agent)).transpose()?;
        let side = &mut self.sides[agent];
        let start = centroid.as_ref().unwrap_or(row).parameters();
        match centroid {
            Some(centroid) => side.rows = vec![(centroid, side.summary.weight())],
            None => side.rows.push((row.clone(), weight)),
        }
        let like = row.clone();
        let rows: Vec<_> =
            side.rows.iter().map(|(row, weight)| (row.parameters(), *weight)).collect();
        let ln_density = move |own: &[f64]| -> f64 {
            let kl = |row: &[f64]| {
                if agent == 0 { like.kl_formula(own, row) } else { like.kl_formula(row, own) }
            };
            rows.iter().map(|(row, weight)| -weight * kl(row).unwrap_or(f64::NAN)).sum()
        };
        side.belief = self.flat.clone().update(LnFn(ln_density)).near(&start);
        Ok(())
    }
}

impl<F: Family> Agents for Dialogue<F> {
    fn beliefs(&self) -> Vec<&Belief> {
        self.sides.iter().map(|side| &side.belief).collect()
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
