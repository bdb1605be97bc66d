//! Luhmann's double contingency, to any depth.

use std::sync::Arc;

use mutua_core::{Error, Estimate, Field, Points, Result, Space, Volume};
use mutua_densities::Density;
use mutua_numerics::Numbers;

use super::{Agents, check_datum, replace};
use crate::Belief;

/// Two members on spaces X and Y, coupled by one potential λ on X × Y: Luhmann's double contingency.
///
/// The actions `(x₀, y₀)` update the members' densities to `λ(·, y₀) f` and `λ(x₀, ·) g`. A member
/// may itself be a system. Its density is then its own potential, which so learns through the higher
/// one. A point of a system holds the actions of all its agents, from first to last.
///
/// ```
/// use mutua_learning::{Belief, LnFn, Space, System};
///
/// // One agent chooses a number and the other an angle.
/// let potential = LnFn(|xy: &[f64]| -0.5 * (xy[0] - xy[1].cos()).powi(2));
/// let mut pair = System::new(Belief::flat(Space::LINE), Belief::flat(Space::Circle), potential)?;
/// pair.learn(&[0.3, 0.0])?;
/// assert!((pair.first().belief().normalise()?.mean(0)?.value - 1.0).abs() < 1e-8);
/// # Ok::<(), mutua_learning::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct System {
    potential: Belief,
    members: Box<[Member; 2]>,
    order: Order,
}

/// One side of a [`System`].
#[derive(Debug, Clone)]
pub enum Member {
    /// A single learner.
    Agent(Belief),
    /// A pair, whose density is its potential.
    System(System),
}

/// When the members of a system learn, if its potential learns from the same actions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Order {
    /// Under the potential as it was when they acted.
    #[default]
    MembersFirst,
    /// Under the potential that those actions have already updated.
    PotentialFirst,
}

/// How far the two [`Order`]s of update lead apart, by the Jeffreys divergence
/// `KL(a ‖ b) + KL(b ‖ a)` between the two posteriors of an agent.
#[derive(Debug, Clone, PartialEq)]
pub struct Disagreement {
    /// For each agent, from first to last.
    pub agents: Vec<Estimate>,
    /// Their sum: the divergence between the two laws of the next actions of all.
    pub total: Estimate,
}

impl Member {
    /// Its density: an agent's belief, or a system's potential.
    pub fn belief(&self) -> &Belief {
        match self {
            Self::Agent(belief) | Self::System(System { potential: belief, .. }) => belief,
        }
    }

    fn agents(&self) -> Vec<&Belief> {
        match self {
            Self::Agent(belief) => vec![belief],
            Self::System(system) => system.beliefs(),
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Agent(_) => 0,
            Self::System(system) => system.depth(),
        }
    }

    /// Multiplies its density by `likelihood`, and lets its own members learn from `actions`.
    fn learn(&mut self, likelihood: Section, actions: &[f64]) {
        match self {
            Self::Agent(belief) => replace(belief, |belief| belief.update(likelihood)),
            Self::System(system) => {
                if system.order == Order::MembersFirst {
                    system.teach_members(actions);
                }
                replace(&mut system.potential, |potential| potential.update(likelihood));
                if system.order == Order::PotentialFirst {
                    system.teach_members(actions);
                }
            }
        }
    }
}

impl From<Belief> for Member {
    fn from(belief: Belief) -> Self {
        Self::Agent(belief)
    }
}

impl From<System> for Member {
    fn from(system: System) -> Self {
        Self::System(system)
    }
}

impl System {
    /// The most levels of potentials.
    pub const MAX_LEVELS: usize = 64;

    /// Couples two members, each a [`Belief`] or a `System`, by a potential on the product of their
    /// spaces.
    ///
    /// After `n` rounds, an agent's density at `d` levels below the top has about `nᵈ / d!` factors.
    ///
    /// # Errors
    /// The systems nest deeper than [`MAX_LEVELS`](Self::MAX_LEVELS).
    pub fn new(
        first: impl Into<Member>,
        second: impl Into<Member>,
        potential: impl Field + 'static,
    ) -> Result<Self> {
        let members = Box::new([first.into(), second.into()]);
        let space =
            Space::Product(members.iter().map(|member| member.belief().space().clone()).collect());
        let system =
            Self { potential: Belief::new(space, potential), members, order: Order::default() };
        Error::check_limit("the number of levels of a system", system.depth(), Self::MAX_LEVELS)?;
        Ok(system)
    }

    /// Sets the volume form on the product, against which the potential is a probability. It changes
    /// no update.
    #[must_use]
    pub fn with_volume(self, volume: Volume) -> Self {
        Self { potential: self.potential.with_volume(volume), ..self }
    }

    /// Sets the order of update for this system and for all within it. A system that is built on it
    /// later may choose otherwise.
    #[must_use]
    pub fn with_order(self, order: Order) -> Self {
        let members = self.members.map(|member| match member {
            Member::System(system) => Member::System(system.with_order(order)),
            agent => agent,
        });
        Self { members: Box::new(members), order, ..self }
    }

    /// The member on X.
    pub fn first(&self) -> &Member {
        &self.members[0]
    }

    /// The member on Y.
    pub fn second(&self) -> &Member {
        &self.members[1]
    }

    /// The potential λ on X × Y, with all that it has learned as the member of a higher system.
    pub fn potential(&self) -> &Belief {
        &self.potential
    }

    /// Every member, at every level, learns from the actions of all the agents.
    ///
    /// # Errors
    /// The actions are not finite, or have the wrong number of entries. Nothing is then learned.
    pub fn learn(&mut self, actions: &[f64]) -> Result<()> {
        check_datum(self.potential.space(), actions)?;
        self.teach_members(actions);
        Ok(())
    }

    /// Only the density of the first member learns, from a point `y` of the second.
    ///
    /// # Errors
    /// As for [`learn`](Self::learn).
    pub fn first_learns(&mut self, y: &[f64]) -> Result<()> {
        self.one_learns(0, y)
    }

    /// Only the density of the second member learns, from a point `x` of the first.
    ///
    /// # Errors
    /// As for [`learn`](Self::learn).
    pub fn second_learns(&mut self, x: &[f64]) -> Result<()> {
        self.one_learns(1, x)
    }

    /// How far the agents' posteriors would differ if every level learned from these rounds of
    /// actions in one [`Order`], and in the other. The system itself is unchanged.
    ///
    /// # Errors
    /// As for [`learn`](Self::learn); or a posterior cannot be normalised.
    pub fn disagreement(&self, rounds: &[impl AsRef<[f64]>]) -> Result<Disagreement> {
        let [mut one, mut other] = [Order::MembersFirst, Order::PotentialFirst]
            .map(|order| self.clone().with_order(order));
        for actions in rounds {
            one.learn(actions.as_ref())?;
            other.learn(actions.as_ref())?;
        }
        let jeffreys = |(a, b): (&Belief, &Belief)| {
            let [a, b] = [a, b].map(|belief| Density::from(belief.clone()));
            Ok(sum(a.relative_entropy(&b)?, b.relative_entropy(&a)?))
        };
        let agents: Vec<_> =
            one.beliefs().into_iter().zip(other.beliefs()).map(jeffreys).collect::<Result<_>>()?;
        Ok(Disagreement { total: agents.iter().copied().fold(Estimate::exact(0.0), sum), agents })
    }

    fn depth(&self) -> usize {
        1 + self.first().depth().max(self.second().depth())
    }

    fn teach_members(&mut self, actions: &[f64]) {
        let (x, y) = actions.split_at(self.first().belief().space().width());
        let potential = Arc::new(self.potential.clone());
        self.members[0].learn(Section::new(potential.clone(), 0, y), x);
        self.members[1].learn(Section::new(potential, 1, x), y);
    }

    fn one_learns(&mut self, side: usize, datum: &[f64]) -> Result<()> {
        check_datum(self.members[1 - side].belief().space(), datum)?;
        let likelihood = Section::new(Arc::new(self.potential.clone()), side, datum);
        let (Member::Agent(belief) | Member::System(Self { potential: belief, .. })) =
            &mut self.members[side];
        replace(belief, |belief| belief.update(likelihood));
        Ok(())
    }
}

impl Agents for System {
    fn beliefs(&self) -> Vec<&Belief> {
        self.members.iter().flat_map(Member::agents).collect()
    }

    fn perceive(&mut self, actions: &[f64]) -> Result<()> {
        self.learn(actions)
    }
}

fn sum(a: Estimate, b: Estimate) -> Estimate {
    Estimate { value: a.value + b.value, error: a.error + b.error, method: a.method.max(b.method) }
}

/// A potential as a function of one factor, with the other held at a datum.
struct Section {
    potential: Arc<Belief>,
    /// Which factor varies.
    side: usize,
    held: Numbers,
}

impl Section {
    fn new(potential: Arc<Belief>, side: usize, held: &[f64]) -> Self {
        Self { potential, side, held: held.into() }
    }
}

impl Field for Section {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        let count = points.count();
        let varying =
            (0..points.width()).flat_map(|entry| points.coordinate(entry).iter().copied());
        let held = self.held.iter().flat_map(|&entry| std::iter::repeat_n(entry, count));
        let pairs: Vec<f64> = if self.side == 0 {
            varying.chain(held).collect()
        } else {
            held.chain(varying).collect()
        };
        self.potential.ln_values(Points::new(&pairs, count), values);
    }
}
