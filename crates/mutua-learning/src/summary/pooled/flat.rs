//! The dually flat coordinates, in which a centroid is a plain mean, in as many digits as they need.

use mutua_densities::{Formulas, Precision, View};
use mutua_numerics::{Numbers, Tracked, Wide};

use crate::Direction;
use crate::Side;

/// A family in the coordinates of one side, with its formulas run in some precision.
pub(super) trait Chart {
    /// The natural or expectation parameters of a row, or the sufficient statistic of a point.
    fn coordinates(&self, item: &[f64]) -> Option<Numbers<Wide>>;
    /// The parameters of the member with these `coordinates`.
    fn member(&self, coordinates: &[Wide]) -> Option<Numbers<Wide>>;
    /// KL between a `row` and a `member`, in the side's direction.
    fn divergence(&self, row: &[Wide], member: &[Wide]) -> Option<Wide>;
    /// The weighted sum, over `items`, of minus the logarithm of their factors at `member`.
    fn cost(&self, items: &super::Items, member: &[Wide]) -> Option<Wide>;
}

struct Within<'a, R> {
    family: Formulas<'a, R>,
    side: Side,
}

/// A precision whose value is read as a [`Wide`].
trait Digits: Precision {
    fn wide(self) -> Wide;
}

impl Digits for Tracked<f64> {
    fn wide(self) -> Wide {
        self.value.into()
    }
}

impl Digits for Tracked<Wide> {
    fn wide(self) -> Wide {
        self.value
    }
}

fn exact<R: Digits>(numbers: &[f64]) -> Numbers<R> {
    numbers.iter().map(|&number| R::constant(number)).collect()
}

fn narrowed<R: Digits>(numbers: &[Wide]) -> Numbers<R> {
    numbers.iter().map(|&number| R::from_wide(number)).collect()
}

impl<R: Digits> Within<'_, R> {
    fn kl(&self, row: &[R], member: &Formulas<'_, R>) -> Option<Wide> {
        let row = member.at(row);
        let (p, q) = Direction::from(self.side).order(member, &row);
        p.kl(q).map(R::wide)
    }
}

impl<R: Digits> Chart for Within<'_, R> {
    fn coordinates(&self, item: &[f64]) -> Option<Numbers<Wide>> {
        let coordinates = match self.side {
            Side::Consensus => self.family.at(&exact(item)).natural(),
            Side::Population => self.family.at(&exact(item)).expectation(),
            Side::Conventional => self.family.statistic(&exact(item)),
        };
        Some(coordinates?.iter().map(|entry| entry.wide()).collect())
    }

    fn member(&self, coordinates: &[Wide]) -> Option<Numbers<Wide>> {
        let member = match self.side {
            Side::Consensus => self.family.with_natural(&narrowed(coordinates)),
            _ => self.family.with_expectation(&narrowed(coordinates)),
        };
        Some(member?.parameters().iter().map(|entry| entry.wide()).collect())
    }

    fn divergence(&self, row: &[Wide], member: &[Wide]) -> Option<Wide> {
        self.kl(&narrowed(row), &self.family.at(&narrowed(member)))
    }

    fn cost(&self, items: &super::Items, member: &[Wide]) -> Option<Wide> {
        let member = self.family.at(&narrowed(member));
        items.iter().try_fold(Wide::from(0.0), |sum, (item, weight)| {
            let cost = match self.side {
                Side::Conventional => -member.ln_density(&exact(item)).wide(),
                _ => self.kl(&exact(item), &member)?,
            };
            Some(sum + cost * weight)
        })
    }
}

/// One side's [`Chart`], in plain and in extended precision.
pub(super) struct Flat<'a> {
    pub(super) side: Side,
    plain: Within<'a, Tracked<f64>>,
    extended: Within<'a, Tracked<Wide>>,
}

impl<'a> Flat<'a> {
    pub(super) fn new(like: View<'a>, side: Side) -> Self {
        let plain = Within { family: Precision::formulas(like), side };
        Self { side, plain, extended: Within { family: Precision::formulas(like), side } }
    }

    pub(super) fn chart(&self, is_plain: bool) -> &dyn Chart {
        if is_plain { &self.plain } else { &self.extended }
    }

    /// The Fisher distance that a member moves for each unit of relative error in its coordinates.
    /// It is large where they cancel, as `E x²` and `(E x)²` do far from the origin.
    pub(super) fn condition(&self, coordinates: &[Wide]) -> f64 {
        const NUDGE: f64 = 1e-13;
        // An irregular pattern, so that it misses no direction by symmetry.
        let nudged = |(&x, k): (&Wide, i32)| x * (1.0 + NUDGE * f64::from(4 * k + 1).sin());
        let nudged: Numbers<Wide> = coordinates.iter().zip(1..).map(nudged).collect();
        let members = self.plain.member(coordinates).zip(self.plain.member(&nudged));
        members
            .and_then(|(from, to)| self.plain.divergence(&from, &to))
            .map_or(f64::INFINITY, |divergence| (2.0 * f64::from(divergence).abs()).sqrt() / NUDGE)
    }
}

pub(super) fn converted<A: Copy + Into<B>, B>(numbers: &[A]) -> Numbers<B> {
    numbers.iter().map(|&number| number.into()).collect()
}
