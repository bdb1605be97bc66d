//! The two flat structures of an exponential family.

use mutua_core::{Error, Result};
use mutua_densities::{Formulas, Precision, View};
use mutua_numerics::{Numbers, Scalar, Tracked, Wide};

use crate::chart::Chart;

/// The coordinates in which one of the two dual connections is flat.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Flat {
    Natural,
    Expectation,
}

/// A member in extended precision, since a variance is a small difference of expectations.
pub(crate) type Extended<'a> = Formulas<'a, Tracked<Wide>>;

impl Flat {
    pub(crate) fn of_alpha(alpha: f64) -> Option<Self> {
        match alpha {
            1.0 => Some(Self::Natural),
            -1.0 => Some(Self::Expectation),
            _ => None,
        }
    }

    /// Whether the family is exponential and not curved, so that its θ fill an open set. A family
    /// with a named metric is never curved, though its θ may have a redundant entry.
    pub(crate) fn suits(member: View<'_>) -> bool {
        let formulas = Tracked::<f64>::formulas(member);
        formulas.expectation().and(formulas.natural()).is_some_and(|natural| {
            member
                .facts()
                .metric
                .is_some_and(|metric| !matches!(metric, mutua_densities::Metric::Information(_)))
                || Chart::of_signature(&member.signature())
                    .is_ok_and(|chart| chart.dimension() == natural.len())
        })
    }

    pub(crate) fn dual(self) -> Self {
        if self == Self::Natural { Self::Expectation } else { Self::Natural }
    }

    pub(crate) fn coordinates(self, member: &Extended<'_>) -> Result<Vec<Wide>> {
        let found = if self == Self::Natural { member.natural() } else { member.expectation() };
        let found = found.map(|all| all.iter().map(|entry| entry.value).collect::<Vec<Wide>>());
        found.filter(|all| all.iter().all(|entry| entry.is_finite())).ok_or_else(|| {
            Error::Undefined(
                "a member is on the boundary of its family, where no e-geodesic reaches".into(),
            )
        })
    }

    /// The member of the family of `like` that has these `coordinates`.
    pub(crate) fn member<'a, R: Precision>(
        self,
        like: &Formulas<'a, R>,
        coordinates: &[R],
    ) -> Result<Formulas<'a, R>> {
        let member = match self {
            Self::Natural => like.with_natural(coordinates),
            Self::Expectation => like.with_expectation(coordinates),
        };
        member.ok_or_else(|| {
            Error::Undefined("no member of the family has these flat coordinates".into())
        })
    }
}

pub(crate) fn exactly<R: Precision>(values: &[Wide]) -> Numbers<R> {
    values.iter().map(|&value| R::from_wide(value)).collect()
}

pub(crate) fn rounded(values: &[impl Scalar]) -> Vec<f64> {
    values.iter().map(|value| value.to_f64()).collect()
}
