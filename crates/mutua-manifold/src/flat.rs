//! The two flat structures of an exponential family.

use mutua_core::{Error, Result};
use mutua_densities::Family;
use mutua_numerics::{Numbers, Wide};

use crate::chart::Chart;
use crate::known::Known;

/// The coordinates in which one of the two dual connections is flat.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Flat {
    Natural,
    Expectation,
}

impl Flat {
    pub(crate) fn of_alpha(alpha: f64) -> Option<Self> {
        match alpha {
            1.0 => Some(Self::Natural),
            -1.0 => Some(Self::Expectation),
            _ => None,
        }
    }

    /// Whether the family is exponential and not curved, so that its θ fill an open set.
    pub(crate) fn suits(member: &impl Family) -> bool {
        let point = member.parameters();
        let natural = member.expectation_parameters(&point).and(member.natural_parameters(&point));
        natural.is_some_and(|natural| {
            Known::recognise(member).is_some()
                || Chart::of_signature(&member.signature())
                    .is_ok_and(|chart| chart.dimension() == natural.len())
        })
    }

    pub(crate) fn dual(self) -> Self {
        if self == Self::Natural { Self::Expectation } else { Self::Natural }
    }

    pub(crate) fn of_parameters(
        self,
        like: &impl Family,
        parameters: &[Wide],
    ) -> Result<Numbers<Wide>> {
        let coordinates = match self {
            Self::Natural => like.natural_parameters(parameters),
            Self::Expectation => like.expectation_parameters(parameters),
        };
        coordinates.filter(|all| all.iter().all(|entry| entry.is_finite())).ok_or_else(|| {
            Error::Undefined(format!(
                "this `{}` is on the boundary of its family, where no e-geodesic reaches",
                like.name()
            ))
        })
    }

    /// In extended precision, since a variance is a small difference of expectations.
    pub(crate) fn coordinates(self, member: &impl Family) -> Result<Numbers<Wide>> {
        self.of_parameters(member, &member.precise_parameters())
    }

    pub(crate) fn parameters(
        self,
        like: &impl Family,
        coordinates: &[Wide],
    ) -> Result<Numbers<Wide>> {
        let parameters = match self {
            Self::Natural => like.parameters_from_natural(coordinates),
            Self::Expectation => like.parameters_from_expectation(coordinates),
        };
        parameters.ok_or_else(|| {
            Error::Undefined(format!("no `{}` has these flat coordinates", like.name()))
        })
    }
}
