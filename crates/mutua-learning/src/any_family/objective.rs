//! `ln f` or `ln g`, as a function of the parameters.

use std::sync::atomic::{AtomicUsize, Ordering};

use mutua_core::{Error, Field, Points, Result, parallel};
use mutua_densities::Laplace;
use mutua_densities::internal::{Prepared, Sites, View};
use mutua_numerics::{Numbers, Real};

use super::deviations::Deviations;
use super::formulas::{Formulas, FormulasIn};
use super::mixture_rule::MixtureRule;
use super::moving_mean::MovingMean;
use super::weighted::Weighted;

/// The pairs or points in one call of a family's formula.
const BLOCK: usize = 512;
/// The terms that are worth a task for another thread.
const TASK: usize = 1 << 15;

/// Which way the divergence runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    /// `KL(x ‖ row)`.
    ToRows,
    /// `KL(row ‖ y)`.
    FromRows,
}

#[derive(Debug, Clone)]
pub(super) struct Data {
    pub(super) direction: Direction,
    pub(super) rows: Weighted,
    pub(super) points: Weighted,
}

impl Data {
    pub(super) fn len(&self) -> usize {
        self.rows.len() + self.points.len()
    }

    pub(super) fn weight(&self) -> f64 {
        self.rows.total() + self.points.total()
    }

    pub(super) fn thinned(&self, count: usize) -> Self {
        Self { rows: self.rows.thinned(count), points: self.points.thinned(count), ..*self }
    }
}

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
    /// How many of its values have been integrals.
    integrals: AtomicUsize,
}

impl<'a> Objective<'a> {
    pub(super) fn new(family: &'a dyn Formulas, data: Data) -> Result<Self> {
        let member = family.member();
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
            RowSum::Moving(Box::new(MovingMean::new(family, data.rows.clone())?))
        };
        let deviations = member.downcast_ref::<Laplace>().map(|_| Deviations::new(&data.points));
        Ok(Self { family, data, row_sum, deviations, integrals: AtomicUsize::new(0) })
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
            sum -= match self.data.direction {
                Direction::ToRows => family.closed_kl(x, &lifted(row)),
                Direction::FromRows => family.closed_kl(&lifted(row), x),
            } * weight;
        }
        for (point, weight) in self.data.points.iter() {
            sum += family.ln_density_of(x, &lifted(point)) * weight;
        }
        sum
    }

    /// Where the rows and the unknown member go in a pair.
    fn places(&self, width: usize) -> [usize; 2] {
        if self.data.direction == Direction::ToRows { [width, 0] } else { [0, width] }
    }

    /// Subtracts the closed sum with the lanes along the nodes, which suits a few rows.
    fn subtract_by_row(&self, nodes: Points<'_>, values: &mut [f64]) {
        let (count, width) = (nodes.count(), nodes.width());
        let [of_row, of_node] = self.places(width).map(|place| place * count);
        let (mut pairs, mut terms) = (vec![0.0; 2 * width * count], vec![0.0; count]);
        for (entry, column) in pairs[of_node..].chunks_mut(count).take(width).enumerate() {
            column.copy_from_slice(nodes.coordinate(entry));
        }
        for (row, weight) in self.data.rows.iter() {
            pairs[of_row..]
                .chunks_mut(count)
                .zip(row)
                .for_each(|(column, entry)| column.fill(entry));
            self.family.closed_kls(Points::new(&pairs, count), &mut terms);
            values.iter_mut().zip(&terms).for_each(|(value, term)| *value -= weight * term);
        }
    }

    /// The closed sum at one node, with the lanes along the rows.
    fn closed_sum(&self, node: &[f64]) -> f64 {
        let (rows, width) = (self.data.rows.items(), node.len());
        let (mut pairs, mut terms) = (vec![0.0; 2 * width * BLOCK], [0.0; BLOCK]);
        let of_block = |(block, weights): (usize, &[f64])| {
            let count = weights.len();
            let [of_row, of_node] = self.places(width).map(|place| place * count);
            for (entry, &own) in node.iter().enumerate() {
                let column = &rows.coordinate(entry)[block * BLOCK..][..count];
                pairs[of_row + entry * count..][..count].copy_from_slice(column);
                pairs[of_node + entry * count..][..count].fill(own);
            }
            self.family.closed_kls(Points::new(&pairs[..2 * width * count], count), &mut terms);
            dot(weights, &terms)
        };
        self.data.rows.weights.chunks(BLOCK).enumerate().map(of_block).sum()
    }

    /// The terms that are not [subtracted by row](Self::subtract_by_row).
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
        let is_by_row = self.is_closed() && self.data.rows.len() <= 64;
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
            self.subtract_by_row(nodes, values);
        }
        if self.family.support_moves() {
            // The ends of the support have crossed.
            values.iter_mut().filter(|value| value.is_nan()).for_each(|v| *v = f64::NEG_INFINITY);
        }
    }
}

/// `Σ w ln h(point)`.
pub(super) fn ln_likelihood(member: View<'_>, points: &Weighted) -> f64 {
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

pub(super) fn sites(x: &[f64]) -> Sites<'_> {
    Sites { origin: 0.0, offsets: x, ln_distances: None }
}

/// The sum of the products of `weights` with as many `terms`, in four running sums.
pub(super) fn dot(weights: &[f64], terms: &[f64]) -> f64 {
    let ((weights, odd_weights), (terms, odd_terms)) =
        (weights.as_chunks::<4>(), terms[..weights.len()].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (w, t) in weights.iter().zip(terms) {
        sums = [
            sums[0] + w[0] * t[0],
            sums[1] + w[1] * t[1],
            sums[2] + w[2] * t[2],
            sums[3] + w[3] * t[3],
        ];
    }
    let rest: f64 = odd_weights.iter().zip(odd_terms).map(|(weight, term)| weight * term).sum();
    (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
}

/// Replaces each value by its exponential, on SIMD lanes.
pub(super) fn exponentials(ln_values: &[f64], values: &mut [f64]) {
    Points::new(ln_values, ln_values.len())
        .evaluate(&mutua_numerics::formula!(|x| x[0].exp()), values);
}
