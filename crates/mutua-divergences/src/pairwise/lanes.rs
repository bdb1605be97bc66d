//! A univariate family's own closed form, for many entries at once.

use mutua_densities::Family;
use mutua_densities::internal::{LaneKl, LaneParameters};
use mutua_numerics::Tracked;

use crate::{Divergence, Kind};

/// KL between any of some members of one family.
pub(super) struct LaneFormula<'a> {
    pub(super) kl: LaneKl<'a>,
    /// Those of each member.
    pub(super) parameters: Vec<LaneParameters>,
    pub(super) tolerance: f64,
    kind: Kind,
    supports_move: bool,
}

impl<'a> LaneFormula<'a> {
    pub(super) fn new<F: Family>(members: &[&'a F], divergence: Divergence) -> Option<Self> {
        let kl = LaneKl::of(members.first()?.view())?;
        let parameters = members.iter().map(|&member| LaneKl::parameters(member)).collect();
        let (kind, tolerance) = (divergence.kind(), divergence.tolerance().relative());
        Some(Self {
            kl,
            parameters,
            tolerance,
            kind,
            supports_move: !members[0].has_fixed_support(),
        })
    }

    /// Whether a value meets the tolerance. An infinity is sure only where the formula has compared
    /// two supports, which leaves it no error; any other may come from an underflow.
    pub(super) fn accepts(&self, Tracked { value, error }: Tracked) -> bool {
        error < self.tolerance * value && (value.is_finite() || self.supports_move)
    }

    /// The divergence of each of at `most` so many pairs of members, or none at all if it is not made of KL.
    pub(super) fn between(
        &self,
        pairs: impl Iterator<Item = [usize; 2]> + Clone,
        most: usize,
    ) -> Vec<Tracked> {
        let pairs = pairs.map(|[p, q]| [&self.parameters[p], &self.parameters[q]]);
        let mut found = Vec::with_capacity(most);
        if matches!(self.kind, Kind::Kl | Kind::Jeffreys) {
            self.kl.extend(&mut found, pairs.clone());
        }
        if self.kind == Kind::Jeffreys {
            let mut backward = Vec::with_capacity(found.len());
            self.kl.extend(&mut backward, pairs.map(|[p, q]| [q, p]));
            found.iter_mut().zip(backward).for_each(|(sum, backward)| *sum += backward);
        }
        found
    }
}
