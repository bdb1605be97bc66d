//! The consensus of soft labels, at a cost linear in the number of classes.
//!
//! For a group of classes let `Z(w) = ∫ Π x^(α−1) exp(−w KL(x ‖ g)) dx` over its own simplex, where `g`
//! is the mode within the group. By the chain rule of KL, the `Z` of two groups together is one
//! integral over the share `ξ` that the first takes, of their own `Z` at the weights `wξ` and
//! `w(1 − ξ)`. `ln Z` is analytic and varies slowly, so it is tabulated. A binary tree builds every
//! group on the way up, and the complement of every group on the way down; a class against its
//! complement gives its marginal. All the terms are positive, so nothing cancels.

use mutua_core::{Estimate, Result, parallel};

use super::FEWEST_FOR_THREADS;
use super::split::{Group, Problem};
use crate::posterior::Setting;
use crate::posterior::laws::Law;

/// A group, and its halves unless it is one class.
struct Node {
    group: Group,
    halves: Option<Box<[Node; 2]>>,
}

/// `ln Z(weight)` of all the classes, of which there must be two, and the marginal of each.
pub(super) fn integrate(
    ln_mode: &[f64],
    weight: f64,
    alpha: f64,
    setting: Setting<'_>,
) -> Result<(Estimate, Vec<Law>)> {
    let tolerance = setting.options.tolerance.relative();
    let problem = Problem { weight, alpha, tolerance, tail: setting.tail };
    let [left, right] = halves(problem, ln_mode)?;
    let ln_mass = problem.ln_mass(&left.group, &right.group)?;
    let laws = both(
        ln_mode.len(),
        || marginals(problem, &left, &right.group),
        || marginals(problem, &right, &left.group),
    )?;
    Ok((ln_mass, laws.concat()))
}

fn halves(problem: Problem, ln_mode: &[f64]) -> Result<[Node; 2]> {
    let node = |ln_mode: &[f64]| {
        if let [only] = *ln_mode {
            return Ok(Node { group: Group::single(only), halves: None });
        }
        let halves = halves(problem, ln_mode)?;
        Ok(Node {
            group: problem.join(&halves[0].group, &halves[1].group)?,
            halves: Some(halves.into()),
        })
    };
    let (left, right) = ln_mode.split_at(ln_mode.len() / 2);
    both(ln_mode.len(), || node(left), || node(right))
}

fn marginals(problem: Problem, node: &Node, outside: &Group) -> Result<Vec<Law>> {
    let Some([left, right]) = node.halves.as_deref() else {
        return Ok(vec![problem.marginal(&node.group, outside)?]);
    };
    let of_half =
        |half, other: &Node| marginals(problem, half, &problem.join(&other.group, outside)?);
    Ok(both(node.group.classes, || of_half(left, right), || of_half(right, left))?.concat())
}

fn both<T: Send>(
    classes: usize,
    first: impl FnOnce() -> Result<T> + Send,
    second: impl FnOnce() -> Result<T> + Send,
) -> Result<[T; 2]> {
    let (first, second) = if classes < FEWEST_FOR_THREADS {
        (first(), second())
    } else {
        parallel::join(first, second)
    };
    Ok([first?, second?])
}
