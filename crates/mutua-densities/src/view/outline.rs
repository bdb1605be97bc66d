//! All that the fastest integrals need to know of a member, in one call.

use mutua_core::Space;

use super::{Decay, View};
use crate::{Bulk, Family};

/// The shape of an analytic density on the line, or in `ln x` on its positive half.
#[derive(Debug, Clone, Copy)]
pub struct Outline {
    /// Whether it is on the positive half.
    pub is_logarithmic: bool,
    /// [`Bulk::centre`].
    pub centre: f64,
    /// [`Bulk::spread`].
    pub spread: f64,
    /// The index of the power law at each end: infinite for a faster tail, and 0 if it is not declared.
    pub indices: [f64; 2],
}

impl Outline {
    #[inline]
    pub(super) fn of(member: &impl Family) -> Option<Self> {
        let is_logarithmic = match member.support() {
            Space::Interval { low: f64::NEG_INFINITY, high: f64::INFINITY } => false,
            Space::Interval { low: 0.0, high: f64::INFINITY } => true,
            _ => return None,
        };
        let Bulk { centre, spread, smooth } =
            member.has_stable_kernel().then(|| member.bulk())??;
        let index = |tail| match Decay::from(tail) {
            Decay::PowerLaw(index) => index,
            Decay::Faster(_) => f64::INFINITY,
        };
        let tails = member.tails::<f64>(&member.parameters());
        let indices = tails.map_or([0.0; 2], |[lower, upper]| [index(lower), index(upper)]);
        let is_usable = smooth && centre.is_finite() && spread > 0.0 && spread.is_finite();
        is_usable.then_some(Self { is_logarithmic, centre, spread, indices })
    }
}

impl View<'_> {
    /// Its outline, if it has a stable kernel and declares a smooth bulk.
    #[inline]
    pub fn outline(self) -> Option<Outline> {
        self.0.declared_outline()
    }
}
