//! The coordinates in which a centroid is a plain mean, in as many digits as they need.

use mutua_densities::Family;
use mutua_numerics::{Numbers, Real, Scalar, Wide};

use crate::Side;
use crate::formulas::Direction;

/// The precision in which a family's formulas are run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Digits {
    Plain,
    Extended,
}

impl Digits {
    pub(super) fn to_bear(gain: f64, most_when_plain: f64) -> Self {
        if gain <= most_when_plain { Self::Plain } else { Self::Extended }
    }
}

/// A family seen in the coordinates in which one side's centroid is a plain mean.
pub(super) struct Flat<'a, F> {
    pub(super) like: &'a F,
    pub(super) side: Side,
}

impl<F: Family> Flat<'_, F> {
    /// The Fisher distance that a member moves for each unit of relative error in its coordinates.
    /// It is large where they cancel, as `E x²` and `(E x)²` do far from the origin.
    pub(super) fn gain(&self, coordinates: &[Wide]) -> f64 {
        const NUDGE: f64 = 1e-13;
        let plain: Numbers = converted(coordinates);
        // An irregular pattern, so that it misses no direction by symmetry.
        let nudged: Numbers = plain
            .iter()
            .zip(1..)
            .map(|(x, k)| x * (1.0 + NUDGE * f64::from(4 * k + 1).sin()))
            .collect();
        let members = self.member_in(&plain).zip(self.member_in(&nudged));
        members
            .and_then(|(from, to)| self.like.kl_formula(&from, &to))
            .map_or(f64::INFINITY, |divergence| (2.0 * divergence.abs()).sqrt() / NUDGE)
    }

    pub(super) fn coordinates_in<R: Real>(&self, item: &[f64]) -> Option<Numbers<R>> {
        let item: Numbers<R> = item.iter().map(|&entry| R::constant(entry)).collect();
        match self.side {
            Side::Consensus => self.like.natural_parameters(&item),
            Side::Population => self.like.expectation_parameters(&item),
            Side::Conventional => self.like.sufficient_statistic(&item),
        }
    }

    pub(super) fn coordinates(&self, item: &[f64], digits: Digits) -> Option<Numbers<Wide>> {
        match digits {
            Digits::Plain => self.coordinates_in::<f64>(item).map(|plain| converted(&plain)),
            Digits::Extended => self.coordinates_in(item),
        }
    }

    fn member_in<R: Scalar>(&self, coordinates: &[R]) -> Option<Numbers<R>> {
        match self.side {
            Side::Consensus => self.like.parameters_from_natural(coordinates),
            _ => self.like.parameters_from_expectation(coordinates),
        }
    }

    /// The parameters of the member with these coordinates, in as many digits as they need by default.
    pub(super) fn member(
        &self,
        coordinates: &[Wide],
        digits: Option<Digits>,
    ) -> Option<Numbers<Wide>> {
        match digits.unwrap_or_else(|| Digits::to_bear(self.gain(coordinates), 1e2)) {
            Digits::Plain => {
                self.member_in::<f64>(&converted(coordinates)).map(|plain| converted(&plain))
            }
            Digits::Extended => self.member_in(coordinates),
        }
    }

    pub(super) fn divergence(&self, row: &[Wide], member: &[Wide], digits: Digits) -> Option<Wide> {
        let (p, q) = Direction::from(self.side).order(member, row);
        match digits {
            Digits::Plain => {
                self.like.kl_formula::<f64>(&converted(p), &converted(q)).map(Wide::from)
            }
            Digits::Extended => self.like.kl_formula(p, q),
        }
    }

    /// Minus the logarithm of the factor that `item` gives the side's function at `member`.
    pub(super) fn cost(&self, item: &[f64], member: &[Wide], digits: Digits) -> Option<Wide> {
        fn surprise<R: Real>(like: &impl Family, member: &[R], point: &[R]) -> R {
            like.ln_normalizer(member) - like.ln_kernel(member, point)
        }
        match (self.side, digits) {
            (Side::Conventional, Digits::Plain) => {
                Some(surprise(self.like, &converted(member), item).into())
            }
            (Side::Conventional, Digits::Extended) => {
                Some(surprise(self.like, member, &converted(item)))
            }
            _ => self.divergence(&converted(item), member, digits),
        }
    }
}

pub(super) fn converted<A: Copy + Into<B>, B>(numbers: &[A]) -> Numbers<B> {
    numbers.iter().map(|&number| number.into()).collect()
}
