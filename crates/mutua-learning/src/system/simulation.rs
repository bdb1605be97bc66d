//! Agents that act on their beliefs, and learn from each other's actions.

use mutua_core::{Result, parallel};
use mutua_numerics::Numbers;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::Belief;

/// Learners that act at once, and then all perceive what was done.
pub trait Agents {
    /// Each agent's density on its own actions.
    fn beliefs(&self) -> Vec<&Belief>;

    /// Learns from one action of each agent, given one after another.
    ///
    /// # Errors
    /// The actions are not points of the agents' spaces.
    fn perceive(&mut self, actions: &[f64]) -> Result<()>;
}

/// An endless iterator of rounds. In each, every agent draws an action from its current posterior,
/// and then all learn from those actions at once. The same seed gives the same trace.
///
/// A round is an error if a posterior cannot be normalised; nothing is then learned.
///
/// ```
/// use mutua_learning::densities::Normal;
/// use mutua_learning::{Dialogue, Result, Simulation};
///
/// let agents = Dialogue::new(&Normal::new(-2.0, 1.0)?, &Normal::new(2.0, 1.0)?, 4.0)?;
/// let trace: Vec<_> = Simulation::new(agents, 7).take(3).collect::<Result<_>>()?;
/// assert!(trace[0][0][0] < trace[0][1][0]); // In round 0, the mean of agent 0 is below that of agent 1.
/// # Ok::<(), mutua_learning::Error>(())
/// ```
#[derive(Debug)]
pub struct Simulation<A> {
    agents: A,
    rng: StdRng,
}

impl<A: Agents> Simulation<A> {
    /// Starts from the agents' present beliefs, which must have finite masses.
    pub fn new(agents: A, seed: u64) -> Self {
        Self { agents, rng: StdRng::seed_from_u64(seed) }
    }

    /// The agents, with all that they have learned so far.
    pub fn agents(&self) -> &A {
        &self.agents
    }

    /// Plays one round, and returns each agent's action.
    ///
    /// # Errors
    /// As for [`Belief::normalise`] and [`Agents::perceive`].
    pub fn round(&mut self) -> Result<Vec<Numbers>> {
        let actions = draw(&self.agents.beliefs(), &mut self.rng)?;
        self.agents.perceive(&actions.concat())?;
        Ok(actions)
    }
}

impl<A: Agents> Iterator for Simulation<A> {
    type Item = Result<Vec<Numbers>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.round())
    }
}

fn draw(beliefs: &[&Belief], rng: &mut StdRng) -> Result<Vec<Numbers>> {
    let seeds: Vec<u64> = beliefs.iter().map(|_| rng.random()).collect();
    let act =
        |agent: usize| beliefs[agent].normalise()?.sample(&mut StdRng::seed_from_u64(seeds[agent]));
    parallel::map_indices(beliefs.len(), act).into_iter().collect()
}
