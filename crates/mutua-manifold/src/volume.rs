//! The Fisher–Rao volume, which is Jeffreys' prior.

use mutua_core::{Error, LnFormula, Result, Volume};
use mutua_densities::Family;

use crate::known::Known;

/// The volume `√det g` on the family of `member`, as a field on its parameters.
///
/// # Errors
/// The family has no Fisher metric.
pub fn fisher_rao_volume(member: &impl Family) -> Result<Volume> {
    Known::recognise(member)
        .map(known_volume)
        .ok_or_else(|| Error::Undefined(format!("{} has no Fisher metric", member.name())))
}

fn known_volume(known: Known) -> Volume {
    Volume::new("fisher-rao", LnFormula(known))
}
