//! Learners that learn from each other, and systems of such systems (A. Mori, *Double Contingency of
//! Communications in Bayesian Learning*, §2.2 and §4.1).

mod dialogue;
mod nested;
mod parsons;
mod simulation;

use mutua_core::{Error, Result, Space};

use crate::Belief;

pub use self::dialogue::Dialogue;
pub use self::nested::{Disagreement, Member, Order, System};
pub use self::parsons::Parsons;
pub use self::simulation::{Agents, Simulation};

/// Passes if `datum` has as many entries as a point of `space`, all finite.
fn check_datum(space: &Space, datum: &[f64]) -> Result<()> {
    let (width, found) = (space.width(), datum.len());
    if found != width {
        return Err(Error::InvalidInput(format!(
            "a point of {space} has {width} entries, but the datum has {found}"
        )));
    }
    match datum.iter().find(|entry| !entry.is_finite()) {
        Some(&entry) => Err(Error::invalid_parameter("datum", "finite", entry)),
        None => Ok(()),
    }
}

/// Updates a belief in place, without copying its factors.
fn replace(belief: &mut Belief, update: impl FnOnce(Belief) -> Belief) {
    *belief = update(std::mem::replace(belief, Belief::flat(Space::LINE)));
}
