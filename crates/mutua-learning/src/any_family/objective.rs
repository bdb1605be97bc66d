//! `ln f` or `ln g`, as a function of the parameters.

mod deviations;
mod mixture_rule;
mod moving_mean;

use std::sync::atomic::{AtomicUsize, Ordering};

use mutua_core::{Error, Field, Points, Result, Space, parallel};
use mutua_densities::Laplace;
use mutua_densities::internal::{Prepared, Sites, View};
use mutua_numerics::{Numbers, Real, dot};
use smallvec::SmallVec;

use self::deviations::Deviations;
use self::mixture_rule::MixtureRule;
use self::moving_mean::MovingMean;
use super::data::{Data, Weighted};
use crate::formulas::{Direction, Formulas, FormulasIn, subtract_closed_kls};

/// The rows or points in one call of a family's formula.
const BLOCK: usize = 512;
/// The terms that are worth a task for another thread.
const TASK: usize = 1 << 15;

/// With no more rows than this, the lanes run along the nodes and not along the rows.
const FEW_ROWS: usize = 64;
/// The most values of one side's function, where each is an integral: some tens of seconds' work.
const MOST_INTEGRALS: usize = 1 << 20;

/// How the sum over the rows is had.
enum RowSum<'a> {
    Closed,
    /// As a log-likelihood of fixed nodes.
    Fixed(MixtureRule),
    Moving(Box<MovingMean<'a>>),
}

/// `−Σ w KL + Σ w ln h(point)`. It is NaN where `f64` cannot hold the parameters.
pub(super) struct Objective<'a> {
    family: &'a dyn Formulas,
    pub(super) data: Data,
    row_sum: RowSum<'a>,
    deviations: Option<Deviations>,
    pub(super) has_corner: bool,
    /// How many of its values have been integrals.
    integrals: AtomicUsize,
}

impl<'a> Objective<'a> {
    pub(super) fn new(family: &'a dyn Formulas, data: Data) -> Result<Self> {
        let member = family.member();
        let has_corner = has_corner(member);
        let row_sum = if data.rows.is_empty() || family.has_closed_kl() {
            RowSum::Closed
        } else if !member.is_univariate() || family.support_moves() {
            return Err(Error::Undefined(format!(
                "learning `{}` needs a closed form of its KL, since it has several variables or a \
                 support that moves",
                member.name()
            )));
        } else if data.direction == Direction::FromRows {
            RowSum::Fixed(MixtureRule::new(family, &data.rows)?)
        } else {
            RowSum::Moving(Box::new(MovingMean::new(family, data.rows.clone(), has_corner)?))
        };
        let deviations = member.downcast_ref::<Laplace>().map(|_| Deviations::new(&data.points));
        Ok(Self { family, data, row_sum, deviations, has_corner, integrals: AtomicUsize::new(0) })
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.row_sum, RowSum::Closed)
    }

    /// Whether its limit on work was reached, so that nothing found from it can be trusted. The
    /// count does not depend on the order of the work, and so neither does this.
    pub(super) fn is_exhausted(&self) -> bool {
        self.integrals.load(Ordering::Relaxed) > MOST_INTEGRALS
    }

    /// Whether the cost of the points' sum does not grow with their number.
    pub(super) fn has_running_sums(&self) -> bool {
        self.deviations.is_some()
    }

    /// The error that a rule of integration leaves in the value at `parameters`.
    pub(super) fn error_at(&self, parameters: &[f64]) -> f64 {
        match &self.row_sum {
            RowSum::Closed => 0.0,
            RowSum::Fixed(rule) => self.family.with(parameters, |y| rule.error(y)).unwrap_or(0.0),
            RowSum::Moving(_) => MovingMean::ACCURACY * self.data.weight(),
        }
    }

    /// The value of a [closed](Self::is_closed) sum in another type of number.
    pub(super) fn value_in<R: Real>(&self, family: &dyn FormulasIn<R>, x: &[R]) -> R {
        let lifted = |item: Numbers| item.into_iter().map(R::constant).collect::<Numbers<R>>();
        let mut sum = R::zero();
        for (row, weight) in self.data.rows.iter() {
            let row = lifted(row);
            let (p, q) = self.data.direction.order(x, &row);
            sum -= family.closed_kl(p, q) * weight;
        }
        for (point, weight) in self.data.points.iter() {
            sum += family.ln_density_of(x, &lifted(point)) * weight;
        }
        sum
    }

    /// The closed sum at one node, with the lanes along the rows.
    fn closed_sum(&self, node: &[f64]) -> f64 {
        let (rows, mut terms) = (self.data.rows.items(), [0.0; BLOCK]);
        let of_block = |(block, weights): (usize, &[f64])| {
            let column = |entry: usize| &rows.coordinate(entry)[block * BLOCK..];
            let columns: SmallVec<[_; 8]> = (0..node.len()).map(column).collect();
            self.family.closed_kls(
                node,
                self.data.direction,
                &columns,
                &mut terms[..weights.len()],
            );
            dot(weights, &terms)
        };
        self.data.rows.weights.chunks(BLOCK).enumerate().map(of_block).sum()
    }

    /// The value at one node, without a closed sum that is taken row by row.
    fn rest_at(&self, node: &[f64], is_by_row: bool) -> f64 {
        let of_member =
            |task: &dyn Fn(View<'_>) -> f64| self.family.with(node, task).unwrap_or(f64::NAN);
        let of_rows = match &self.row_sum {
            RowSum::Closed if is_by_row => 0.0,
            RowSum::Closed => -self.closed_sum(node),
            _ if self.integrals.fetch_add(1, Ordering::Relaxed) > MOST_INTEGRALS => f64::NAN,
            RowSum::Fixed(rule) => of_member(&|y| rule.value(y)),
            RowSum::Moving(mean) => mean.value(node),
        };
        if self.data.points.is_empty() {
            return of_rows;
        }
        of_rows
            + match &self.deviations {
                Some(sums) => sums.ln_likelihood(&self.data.points, node[0], node[1]),
                None => of_member(&|y| ln_likelihood(y, &self.data.points)),
            }
    }
}

impl Field for Objective<'_> {
    fn ln_values(&self, nodes: Points<'_>, values: &mut [f64]) {
        let values = &mut values[..nodes.count()];
        let is_by_row = self.is_closed() && self.data.rows.len() <= FEW_ROWS;
        if is_by_row && self.data.points.is_empty() {
            values.fill(0.0);
        } else {
            let points = if self.has_running_sums() { 0 } else { self.data.points.len() };
            let length = TASK.div_ceil((self.data.rows.len() + points).max(64));
            parallel::map_chunks_mut(values, length, |chunk, values| {
                for (index, value) in (chunk * length..).zip(values) {
                    *value = self.rest_at(&nodes.point(index), is_by_row);
                }
            });
        }
        if is_by_row && !values.is_empty() {
            subtract_closed_kls(
                self.family,
                nodes,
                self.data.direction,
                self.data.rows.iter(),
                values,
            );
        }
        if self.family.support_moves() {
            // The ends of the support have crossed.
            values.iter_mut().filter(|value| value.is_nan()).for_each(|v| *v = f64::NEG_INFINITY);
        }
    }
}

/// `Σ w ln h(point)`.
fn ln_likelihood(member: View<'_>, points: &Weighted) -> f64 {
    if !member.is_univariate() {
        let mut terms = vec![0.0; points.len()];
        let found = member.ln_densities(points.items(), &mut terms);
        return found.map_or(f64::NAN, |()| dot(&points.weights, &terms));
    }
    let (density, mut terms) = (Prepared::new(member, 1.0), [0.0; BLOCK]);
    let blocks = points.items().coordinate(0).chunks(BLOCK).zip(points.weights.chunks(BLOCK));
    let of_block = |(x, weights): (&[f64], &[f64])| {
        density.ln_at(sites(x), &mut terms);
        dot(weights, &terms)
    };
    blocks.map(of_block).sum()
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
