//! The consensus of soft labels, at a cost linear in the number of classes.
//!
//! For a group of classes let `Z(w) = ∫ Π x^(α−1) exp(−w KL(x ‖ g)) dx` over its own simplex, where `g`
//! is the mode within the group. By the chain rule of KL, the `Z` of two groups together is one
//! integral over the share `ξ` that the first takes, of their own `Z` at the weights `wξ` and
//! `w(1 − ξ)`. `ln Z` is analytic and varies slowly, so it is tabulated. A binary tree gives every
//! group from its halves, and the complement of each from its sibling and its parent's complement; a
//! class against its complement gives its marginal. All the terms are positive, so nothing cancels.
//! The tables are made on a fixed [`Grid`] where that resolves them, and adaptively otherwise.

use std::sync::Arc;

use mutua_core::{Error, Estimate, Method, Result};
use mutua_numerics::special::ln_add_exp;
use mutua_quadrature::chebyshev::{Sample, Smooth, Table};

use super::grid::Grid;
use super::split::Split;
use crate::Marginal;
use crate::posterior::{Setting, for_each_entry};

/// `ln Z` is analytic within about π/2 of the real axis, so one series spans a cell this wide.
const CELL: f64 = 1.6;

/// What all the integrals of one posterior have in common.
#[derive(Debug, Clone, Copy)]
pub(super) struct Problem {
    weight: f64,
    pub(super) alpha: f64,
    /// The relative error allowed in each integral and each table.
    pub(super) tolerance: f64,
    pub(super) rigour: Rigour,
}

/// When the integrals behind the tables stop.
#[derive(Debug, Clone, Copy)]
pub(super) enum Rigour {
    /// When geometric convergence would put the error within the tolerance, as it nearly always does.
    Extrapolate,
    /// When a much coarser rule is already close to it.
    Verify,
}

/// Some classes, with their `ln Z` at every weight up to the problem's.
#[derive(Debug)]
pub(super) struct Group {
    pub(super) classes: usize,
    /// The logarithm of their total probability at the mode, and of the least among them.
    pub(super) ln_total: f64,
    pub(super) ln_least: f64,
    /// In proportion to the largest KL on their simplex, so that `Z` is flat below the weight `1/rate`.
    pub(super) rate: f64,
    pub(super) ln_mass: LnMass,
}

/// `ln Z` against `ln(1 + w · rate)`.
#[derive(Debug)]
pub(super) enum LnMass {
    /// Of one class.
    Zero,
    /// From the [`Grid`]: a Chebyshev series from 0 to `end`.
    Series {
        coefficients: Vec<f64>,
        end: f64,
    },
    Table(Table<Union>),
}

impl Group {
    pub(super) fn single(ln_share: f64) -> Arc<Self> {
        Self {
            classes: 1,
            ln_total: ln_share,
            ln_least: ln_share,
            rate: 0.0,
            ln_mass: LnMass::Zero,
        }
        .into()
    }
}

/// Two groups taken together.
#[derive(Debug)]
pub(super) struct Union {
    parts: [Arc<Group>; 2],
    problem: Problem,
    rate: f64,
}

impl Smooth for Union {
    fn sample(&self, x: f64) -> Sample {
        Split::new(self.problem, [&self.parts[0], &self.parts[1]], x.exp_m1() / self.rate).ln_mass()
    }
}

impl Problem {
    fn group(self, ln_mode: &[f64]) -> Arc<Group> {
        if let [only] = *ln_mode {
            return Group::single(only);
        }
        let (left, right) = ln_mode.split_at(ln_mode.len() / 2);
        self.join(self.group(left), self.group(right))
    }

    fn join(self, first: Arc<Group>, second: Arc<Group>) -> Arc<Group> {
        let classes = first.classes + second.classes;
        let ln_total = ln_add_exp(first.ln_total, second.ln_total);
        let ln_least = first.ln_least.min(second.ln_least);
        let rate = 0.25 * (ln_total - ln_least).max(0.5);
        let union = Union { parts: [first, second], problem: self, rate };
        let table = Table::new(union, (self.weight * rate).ln_1p().max(1e-100), CELL);
        Group { classes, ln_total, ln_least, rate, ln_mass: LnMass::Table(table) }.into()
    }

    /// Lists each class of `group` with its complement, given the group's own.
    fn complements(
        self,
        group: &Arc<Group>,
        outside: Option<Arc<Group>>,
        found: &mut Vec<[Arc<Group>; 2]>,
    ) {
        let LnMass::Table(table) = &group.ln_mass else {
            return found.extend(outside.map(|outside| [group.clone(), outside]));
        };
        let [left, right] = &table.function.parts;
        for (half, other) in [(left, right), (right, left)] {
            let rest = outside
                .clone()
                .map_or_else(|| other.clone(), |outside| self.join(other.clone(), outside));
            self.complements(half, Some(rest), found);
        }
    }
}

/// `ln Z(weight)` of all the classes, of which there must be two, and the marginal of each.
///
/// Each class's marginal gives the same `Z` through its own chain of tables, and no table is in every
/// chain. How far they differ therefore measures the error of the whole.
pub(super) fn integrate(
    ln_mode: &[f64],
    weight: f64,
    alpha: f64,
    setting: Setting<'_>,
) -> Result<(Estimate, Vec<Marginal>)> {
    let tolerance = setting.options.tolerance.relative();
    let problem = |rigour| Problem { weight, alpha, tolerance: 0.03 * tolerance.min(1e-8), rigour };
    let from_pairs = |pairs: Vec<[Arc<Group>; 2]>| {
        let problem = problem(Rigour::Extrapolate);
        let marginals = for_each_entry(pairs.len(), |class| {
            Split::new(problem, [&pairs[class][0], &pairs[class][1]], weight).marginal(setting.tail)
        });
        let (ln_masses, mut marginals): (Vec<Estimate>, Vec<Marginal>) =
            marginals.into_iter().collect::<Result<_>>()?;
        let value = ln_masses[0].value;
        let error = ln_masses
            .iter()
            .map(|mass| (mass.value - value).abs() + mass.error)
            .fold(0.0, f64::max);
        if error > tolerance * value.abs().max(1.0) {
            return Err(Error::ToleranceMissed { value, error });
        }
        for own in marginals.iter_mut().filter_map(|marginal| marginal.errors.as_mut()) {
            [&mut own.mean, &mut own.sd, &mut own.median]
                .into_iter()
                .chain(&mut own.interval)
                .for_each(|own| *own *= error);
        }
        Ok((Estimate { value, error, method: Method::Quadrature }, marginals))
    };
    // Two classes need no table. The longer series are for large weights, and classes far apart.
    for points in [48, 72, 96, 120, 144].into_iter().filter(|_| ln_mode.len() > 2) {
        if let Some(grid) = Grid::new(ln_mode, weight, alpha, points, tolerance)
            && let Some(pairs) = grid.complements(ln_mode)
            && let Ok(found) = from_pairs(pairs)
        {
            return Ok(found);
        }
    }
    let adaptive = |rigour| {
        let (problem, mut pairs) = (problem(rigour), Vec::new());
        problem.complements(&problem.group(ln_mode), None, &mut pairs);
        from_pairs(pairs)
    };
    adaptive(Rigour::Extrapolate).or_else(|_| adaptive(Rigour::Verify))
}
