//! `ln f` or `ln g`, as a function of the parameters.

mod member_rule;
mod mixture_rule;

use std::sync::atomic::{AtomicUsize, Ordering};

use mutua_core::{Error, Field, Points, Result, Space, parallel};
use mutua_densities::{AnyMember, Operand, Pooling, Prepared, Sites, View};
use mutua_numerics::{add_multiple, dot};
use smallvec::SmallVec;

use self::member_rule::MemberRule;
use self::mixture_rule::MixtureRule;
use super::data::{Data, Weighted};
use crate::Direction;

/// The rows or points in one call of a family's formula, which stay in the first cache.
const BLOCK: usize = 512;
/// The terms that are worth a task for another thread.
const TASK: usize = 1 << 15;
/// With no more rows or points than this, the lanes run along the members and not along them.
const FEW: usize = 8;
/// The most values of one side's function, where each is an integral: some seconds' work.
const MAX_INTEGRALS: usize = 1 << 22;
/// Beyond this factor from the rows' own, a positive parameter may make a closed form cancel.
const FAR: f64 = 1e5;

type Columns<'a> = SmallVec<[&'a [f64]; 8]>;
/// For the terms of one block.
type Room = [f64; BLOCK];

/// How the sum over the rows is had.
enum RowSum<'a> {
    Closed,
    FromRows(MixtureRule),
    ToRows(Box<MemberRule<'a>>),
}

/// `−Σ w KL + Σ w ln h(point)`. It is NaN where `f64` cannot hold the parameters or the formula.
pub(super) struct Objective<'a> {
    pub(super) family: View<'a>,
    pub(super) data: Data,
    pub(super) has_corner: bool,
    row_sum: RowSum<'a>,
    /// For a Laplace likelihood, the sums of `w` and of `w x` over the points before each one. It has
    /// a kink at every point, and so is evaluated between each two of them.
    running_sums: Option<Vec<[f64; 2]>>,
    /// Each positive parameter, and its value in a row.
    positive: Vec<(usize, f64)>,
    /// How many of its values have been integrals.
    integrals: AtomicUsize,
}

impl<'a> Objective<'a> {
    pub(super) fn new(family: View<'a>, data: Data) -> Result<Self> {
        let has_corner = has_corner(family);
        let row_sum = if data.rows.is_empty() || family.has_closed_kl() {
            RowSum::Closed
        } else if !family.is_univariate() || !family.has_fixed_support() {
            return Err(Error::Undefined(format!(
                "learning `{}` needs a closed form of its KL, since it has several variables or a \
                 support that moves",
                family.name()
            )));
        } else if data.direction == Direction::FromRows {
            RowSum::FromRows(MixtureRule::new(family, &data.rows)?)
        } else {
            RowSum::ToRows(Box::new(MemberRule::new(family, &data.rows, has_corner)?))
        };
        let running_sums = (family.facts().pooling == Pooling::AbsoluteDeviations).then(|| {
            let add = |sums: &mut [f64; 2], (x, weight): (&f64, &f64)| {
                *sums = [sums[0] + weight, sums[1] + weight * x];
                Some(*sums)
            };
            let points = data.points.items().coordinate(0).iter().zip(&data.points.weights);
            [[0.0; 2]].into_iter().chain(points.scan([0.0; 2], add)).collect()
        });
        let (mut positive, mut place) = (Vec::new(), 0);
        for parameter in family.signature() {
            if !data.rows.is_empty()
                && matches!(parameter.space, Space::Interval { low: 0.0.., .. })
            {
                positive.push((place, data.rows.items().coordinate(place)[0]));
            }
            place += parameter.space.width();
        }
        Ok(Self {
            family,
            data,
            has_corner,
            row_sum,
            running_sums,
            positive,
            integrals: AtomicUsize::new(0),
        })
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.row_sum, RowSum::Closed)
    }

    /// Whether its limit on work was reached, so that nothing found from it can be trusted. The
    /// count does not depend on the order of the work, and so neither does this.
    pub(super) fn is_exhausted(&self) -> bool {
        self.integrals.load(Ordering::Relaxed) > MAX_INTEGRALS
    }

    /// Whether the cost of the points' sum does not grow with their number.
    pub(super) fn has_running_sums(&self) -> bool {
        self.running_sums.is_some()
    }

    /// The error that integrals of KL leave near `parameters`, in values of this `accuracy`.
    pub(super) fn error_at(&self, parameters: &[f64], accuracy: f64) -> f64 {
        match &self.row_sum {
            RowSum::Closed => 0.0,
            RowSum::FromRows(rule) => rule.error(self.family, parameters),
            RowSum::ToRows(rule) => rule.error(accuracy),
        }
    }

    /// Writes its values, to an absolute `accuracy` where they are integrals. At 0 they suit a search.
    pub(super) fn ln_values_to(&self, accuracy: f64, members: Points<'_>, values: &mut [f64]) {
        let (values, Data { rows, points, .. }) = (&mut values[..members.count()], &self.data);
        let by_row = self.is_closed() && rows.len() <= FEW;
        let by_point = points.is_empty() || points.len() <= FEW && self.family.is_univariate();
        if by_row && by_point {
            values.fill(0.0);
        } else {
            let terms = rows.len() + if self.has_running_sums() { 0 } else { points.len() };
            let length = TASK.div_ceil(terms.max(64));
            parallel::map_chunks_mut(values, length, |chunk, values| {
                let room = &mut [0.0; BLOCK];
                for (index, value) in (chunk * length..).zip(values) {
                    let member = members.point(index);
                    *value = if by_row { 0.0 } else { self.row_sum_at(&member, accuracy, room) };
                    *value += if by_point { 0.0 } else { self.likelihood_at(&member, room) };
                }
            });
        }
        if by_row && !values.is_empty() {
            let is_far = |&(place, own): &(usize, f64)| {
                members.coordinate(place).iter().any(|&x| x > FAR * own || x * FAR < own)
            };
            subtract_kls(
                self.family,
                self.data.direction,
                rows,
                members,
                self.positive.iter().any(is_far),
                values,
            );
        }
        if by_point && !points.is_empty() {
            let mut terms = vec![0.0; values.len()];
            for (point, weight) in points.items().coordinate(0).chunks(1).zip(&points.weights) {
                self.family.ln_density_of_each(&columns(members), &[point], &mut terms);
                add_multiple(values, *weight, &terms);
            }
        }
        if !self.family.has_fixed_support() {
            // The ends of the support have crossed.
            values.iter_mut().filter(|value| value.is_nan()).for_each(|v| *v = f64::NEG_INFINITY);
        }
    }

    fn row_sum_at(&self, member: &[f64], accuracy: f64, terms: &mut Room) -> f64 {
        match &self.row_sum {
            RowSum::Closed => {
                let (rows, member) = (self.data.rows.items(), columns(Points::new(member, 1)));
                let of_block = |(block, weights): (usize, &[f64])| {
                    let rows: Columns<'_> = (0..member.len())
                        .map(|place| &rows.coordinate(place)[block * BLOCK..][..weights.len()])
                        .collect();
                    let (p, q) = self.data.direction.order(&member, &rows);
                    self.family.kls(p, q, &mut terms[..weights.len()]);
                    -dot(weights, terms)
                };
                self.data.rows.weights.chunks(BLOCK).enumerate().map(of_block).sum()
            }
            _ if self.integrals.fetch_add(1, Ordering::Relaxed) > MAX_INTEGRALS => f64::NAN,
            RowSum::FromRows(rule) => rule.value(self.family, member, terms),
            RowSum::ToRows(rule) => rule.value(member, accuracy),
        }
    }

    fn likelihood_at(&self, member: &[f64], room: &mut Room) -> f64 {
        let points = &self.data.points;
        match (&self.running_sums, member) {
            _ if points.is_empty() => 0.0,
            (Some(sums), &[location, scale]) => {
                let (below, all) = (
                    sums[points.items().coordinate(0).partition_point(|&x| x < location)],
                    sums[points.len()],
                );
                let deviation = (2.0 * below[0] - all[0]) * location + (all[1] - 2.0 * below[1]);
                -deviation / scale - all[0] * (2.0 * scale).ln()
            }
            _ => ln_likelihood(self.family, member, points, room),
        }
    }
}

impl Field for Objective<'_> {
    fn ln_values(&self, members: Points<'_>, values: &mut [f64]) {
        self.ln_values_to(0.0, members, values);
    }
}

/// `exp(−Σ w KL)` between a point's member and some rows, for a family with a closed KL.
pub(crate) struct Divergences(pub(crate) AnyMember<'static>, pub(crate) Data);

impl Field for Divergences {
    fn ln_values(&self, members: Points<'_>, values: &mut [f64]) {
        let values = &mut values[..members.count()];
        values.fill(0.0);
        subtract_kls(self.0.view(), self.1.direction, &self.1.rows, members, false, values);
    }
}

fn columns(points: Points<'_>) -> Columns<'_> {
    (0..points.width()).map(|place| points.coordinate(place)).collect()
}

/// Subtracts `Σ w KL` over some `rows` from the value at each of the `members`. If it `is_checked`,
/// the value is NaN where the formula has cancelled to fewer than six digits.
fn subtract_kls(
    family: View<'_>,
    direction: Direction,
    rows: &Weighted,
    members: Points<'_>,
    is_checked: bool,
    values: &mut [f64],
) {
    let (members, mut room) = (columns(members), vec![0.0; 2 * values.len()]);
    let (terms, errors) = room.split_at_mut(values.len());
    for (numbers, weight) in rows.iter() {
        let row = columns(Points::new(&numbers, 1));
        let (p, q) = direction.order(&members[..], &row[..]);
        if is_checked {
            family.bounded_kls([p, q].map(Operand::exact), 1e-13, [terms, errors]);
            let pairs = terms.iter_mut().zip(&*errors);
            pairs
                .filter(|(term, error)| error.is_finite() && **error > 1e-6 * (1.0 + term.abs()))
                .for_each(|pair| *pair.0 = f64::NAN);
        } else {
            family.kls(p, q, terms);
        }
        add_multiple(values, -weight, terms);
    }
}

/// `Σ w ln h(point)`, for the `member` of this `family` that has these parameters.
fn ln_likelihood(family: View<'_>, member: &[f64], points: &Weighted, terms: &mut Room) -> f64 {
    if !(family.is_univariate() && family.has_fixed_support()) {
        let mut terms = vec![0.0; points.len()];
        let found = family
            .with_parameters(member)
            .and_then(|member| member.view().ln_densities(points.items(), &mut terms));
        return found.map_or(f64::NAN, |()| dot(&points.weights, &terms));
    }
    let density = Prepared::with_parameters(family, member);
    let blocks = points.items().coordinate(0).chunks(BLOCK).zip(points.weights.chunks(BLOCK));
    let of_block = |(x, weights): (&[f64], &[f64])| {
        density.ln_at(sites(x), terms);
        dot(weights, terms)
    };
    // No density is infinite but by the overflow of a parameter.
    Some(blocks.map(of_block).sum()).filter(|&sum| sum < f64::INFINITY).unwrap_or(f64::NAN)
}

fn sites(x: &[f64]) -> Sites<'_> {
    Sites { origin: 0.0, offsets: x, ln_distances: None }
}

/// The point at a free coordinate, and the Jacobian there.
fn place(support: &Space, free: f64) -> (f64, f64) {
    if *support == Space::LINE {
        return (free, 1.0);
    }
    let mut point = [0.0];
    let ln_jacobian = support.point_at(&[free], &mut point);
    (point[0], ln_jacobian.exp())
}

/// Whether the density of a univariate member has a corner at its peak. A family that gives no
/// [`bulk`](mutua_densities::Family::bulk) is not known to be smooth there, so it is looked at: the
/// second difference of a smooth logarithm shrinks as the square of its step. Only adaptive rules
/// rely on this, so a fainter kink costs time and not accuracy.
fn has_corner(member: View<'_>) -> bool {
    let Some(bulk) = member.is_univariate().then(|| member.bulk().ok()).flatten() else {
        return false;
    };
    if bulk.smooth {
        return false;
    }
    let support = member.support();
    let height = |step: f64| {
        let (x, _) = place(&support, bulk.centre + step * bulk.spread);
        member.ln_density(&[x]).unwrap_or(f64::NAN)
    };
    let bend = |step: f64| height(step) + height(-step) - 2.0 * height(0.0);
    !(3.99..4.01).contains(&(bend(2e-3) / bend(1e-3)))
}
