//! All that the quickest integrals need to know of a member, in one call.

use mutua_core::Space;

use super::{Decay, View};
use crate::{Bulk, Family};

/// The shape of a density on a part of the line, or on counts.
#[derive(Debug, Clone, Copy)]
pub struct Outline {
    /// The ends of its support.
    pub ends: [f64; 2],
    /// Whether it is on counts.
    pub is_discrete: bool,
    /// Its [`Family::bulk`].
    pub bulk: Bulk,
    /// Its tails. If it declares none, they are power laws of index 0.
    pub decays: [Decay; 2],
}

impl Outline {
    #[inline]
    pub(super) fn of(member: &impl Family) -> Option<Self> {
        let (ends, is_discrete) = match member.support() {
            Space::Interval { low, high } => ([low, high], false),
            Space::Counts { low, high } => ([low, high], true),
            _ => return None,
        };
        let bulk = member.has_stable_kernel().then(|| member.bulk())??;
        let decays = match member.tails::<f64>(&member.parameters()) {
            Some([lower, upper]) => [lower.into(), upper.into()],
            None => [Decay::PowerLaw(0.0); 2],
        };
        let is_usable = bulk.centre.is_finite() && bulk.spread > 0.0 && bulk.spread.is_finite();
        is_usable.then_some(Self { ends, is_discrete, bulk, decays })
    }
}

impl View<'_> {
    /// Its outline, if it has a stable kernel and declares its bulk.
    #[inline]
    pub fn outline(self) -> Option<Outline> {
        self.0.declared_outline()
    }
}
