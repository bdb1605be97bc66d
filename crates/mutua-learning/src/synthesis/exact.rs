//! Rows of any shape: at each τ, the coefficients are integrated numerically about their mode.
//!
//! Each row's overlap is tabulated once for each τ, and then serves every marginal, and every fit
//! that leaves a row out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use mutua_core::{Error, Result, parallel};
use mutua_numerics::{Matrix, Real, add_multiple, dot, exponentiate};

use super::curve::Curve;
use super::lattice::{Goal, Lattice, TauPrior};
use super::least_squares::{Equations, LeastSquares, Regression, quadratic};
use super::mixture::{Frame, Mixture};
use super::normal::Priors;
use super::overlap::Overlap;
use super::slice::{Slice, normal_rule};
use super::terms::Columns;

/// The most rows with exact shapes in one posterior. Each takes about a millisecond and 40 kB.
pub const MAX_EXACT_ROWS: usize = 10_000;

/// A τ below this share of the least sd changes an overlap by under 1e-8, and is raised to it.
const MIN_TAU: f64 = 1e-4;

/// One row's weight, changed by this much.
pub(super) type Change = Option<(usize, f64)>;

/// All that is known at one τ.
struct Node {
    tau: f64,
    overlaps: Vec<Overlap>,
    /// The coefficients of the normal rows.
    guess: Vec<f64>,
    /// The posterior of the first coefficient, from all the rows.
    whole: OnceLock<Result<Slice>>,
}

pub(super) struct Exact {
    pub(super) curves: Vec<Arc<Curve>>,
    /// The error accepted in an overlap's logarithm.
    accuracy: f64,
    /// For the coefficients other than the one whose posterior is wanted: a fine rule, and a
    /// rough one for the many fits that change a row.
    rules: [Vec<(Vec<f64>, f64)>; 2],
    nodes: Mutex<HashMap<u64, Arc<Node>>>,
}

/// The rows and their model, with at most one weight changed.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub(super) exact: &'a Exact,
    pub(super) normal: Regression<'a>,
    pub(super) priors: Priors,
    pub(super) change: Change,
    /// The error accepted in a probability.
    pub(super) error: f64,
}

/// The posterior of one number, at each node of a lattice that holds any mass.
pub(super) struct Slices {
    /// The probability and the τ of each.
    parts: Vec<(f64, f64, Vec<[f64; 3]>)>,
    pub(super) error: f64,
    /// Whether its variance may be infinite.
    pub(super) is_heavy: bool,
}

impl Exact {
    pub(super) fn new(curves: Vec<Arc<Curve>>, width: usize, error: f64) -> Self {
        let accuracy = (0.4 * error).clamp(1e-12, 1e-7);
        Self {
            curves,
            accuracy,
            rules: [false, true].map(|is_rough| normal_rule(width - 1, is_rough)),
            nodes: Mutex::default(),
        }
    }

    fn nodes(&self) -> std::sync::MutexGuard<'_, HashMap<u64, Arc<Node>>> {
        self.nodes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Problem<'_> {
    fn rows(&self) -> Columns<'_> {
        self.normal.rows
    }

    /// The number and the weight of each row that has any.
    fn weights(&self) -> impl Iterator<Item = (usize, f64)> {
        let change =
            |row| self.change.filter(|change| change.0 == row).map_or(0.0, |change| change.1);
        (0..self.rows().means.len())
            .map(move |row| (row, self.rows().weight(row) + change(row)))
            .filter(|row| row.1 != 0.0)
    }

    /// A row's mean and sd, in the frame.
    fn scale(&self, row: usize) -> [f64; 2] {
        [
            self.normal.frame.inward(self.rows().means[row]),
            self.rows().sds[row] / self.normal.frame.unit,
        ]
    }

    fn floored(&self, tau: f64) -> f64 {
        match self.priors.tau {
            TauPrior::HalfNormal(scale) => tau.max(MIN_TAU * scale.min(1.0)),
            _ => tau.max(MIN_TAU),
        }
    }

    fn node(&self, tau: f64) -> Result<Arc<Node>> {
        let tau = self.floored(tau);
        if let Some(node) = self.exact.nodes().get(&tau.to_bits()) {
            return Ok(Arc::clone(node));
        }
        let LeastSquares { coefficients: guess, covariance, .. } = self.normal.at(tau * tau)?;
        let overlap = |(row, curve)| {
            let ([mean, sd], x) = (self.scale(row), self.normal.design.row(row));
            let width = sd.hypot(tau).max(4.0 * quadratic(&covariance, x).sqrt());
            Overlap::new(
                curve,
                tau / sd,
                [(dot(x, &guess) - mean) / sd, width / sd],
                self.exact.accuracy,
            )
        };
        let overlaps = self.exact.curves.iter().enumerate().map(overlap).collect();
        let node = Arc::new(Node { tau, overlaps, guess, whole: OnceLock::new() });
        Ok(Arc::clone(self.exact.nodes().entry(tau.to_bits()).or_insert(node)))
    }

    /// Replaces values of a row's mean, in the frame, by the logarithm of its overlap.
    fn apply(&self, node: &Node, row: usize, etas: &mut [f64]) {
        let [mean, sd] = self.scale(row);
        etas.iter_mut().for_each(|eta| *eta = (*eta - mean) / sd);
        node.overlaps[row].apply(etas);
    }

    /// The slope of a row's log-overlap at `eta`, its precision there, and the width over which
    /// those two are measured.
    fn local(&self, node: &Node, row: usize, eta: f64) -> [f64; 3] {
        let width = self.scale(row)[1].hypot(node.tau);
        let step = 0.25 * width;
        let mut ln = [eta - step, eta, eta + step];
        self.apply(node, row, &mut ln);
        // A heavy tail curves upward, which would send a step the wrong way.
        let least = if self.exact.curves[row].is_heavy() { 0.05 / (width * width) } else { 0.0 };
        [
            (ln[2] - ln[0]) / (2.0 * step),
            ((2.0 * ln[1] - ln[0] - ln[2]) / (step * step)).max(least),
            width,
        ]
    }

    /// The mode of the coefficients and the covariance there, by damped Newton steps.
    fn mode(&self, node: &Node) -> Result<(Vec<f64>, Matrix)> {
        const MAX_STEPS: usize = 60;
        let (design, mut beta) = (self.normal.design, node.guess.clone());
        let is_heavy = self.exact.curves.iter().any(|curve| curve.is_heavy());
        let mut reach = 2.0;
        for count in 1..=MAX_STEPS {
            let (mut equations, mut widths) = (Equations::new(beta.len()), Vec::new());
            for (row, weight) in self.weights() {
                let [slope, precision, width] = self.local(node, row, dot(design.row(row), &beta));
                equations.add(design.row(row), weight * precision, weight * slope);
                widths.push((row, width));
            }
            if let Some([mean, variance]) = self.priors.mean {
                equations.add(&[1.0], variance.recip(), (mean - beta[0]) / variance);
            }
            let Ok((step, covariance, _)) = equations.solve() else { break };
            let length = widths
                .iter()
                .map(|&(row, width)| dot(design.row(row), &step).abs() / width)
                .fold(0.0, f64::max);
            add_multiple(&mut beta, (reach / length).min(1.0), &step);
            // Heavy tails have a mode for certain, and the grid needs only a rough one.
            if length < 0.01 || is_heavy && count == MAX_STEPS {
                return Ok((beta, covariance));
            }
            reach *= if length > reach && count < MAX_STEPS / 2 { 1.5 } else { 0.8 };
        }
        Err(Error::Undefined(
            "a coefficient is unbounded: its rows have no events in one arm, or only events".into(),
        ))
    }

    /// Each row's share of the precision at this τ.
    pub(super) fn shares(&self, tau: f64) -> Result<Vec<f64>> {
        let node = self.node(tau)?;
        let (beta, mut shares) = (self.mode(&node)?.0, vec![0.0; self.exact.curves.len()]);
        for (row, weight) in self.weights() {
            shares[row] =
                weight * self.local(&node, row, dot(self.normal.design.row(row), &beta))[1];
        }
        let total: f64 = shares.iter().sum();
        Ok(shares.iter().map(|share| share / total.max(f64::MIN_POSITIVE)).collect())
    }

    /// The posterior of `direction · β`.
    fn slice(&self, node: &Node, direction: &[f64]) -> Result<Slice> {
        let whole = || node.whole.get_or_init(|| self.fresh_slice(node, direction)).clone();
        match (self.change, node.whole.get()) {
            (None, _) if direction == first_axis(direction.len()) => whole(),
            // With one coefficient, a change of weight is one more term on the same grid.
            (Some((row, change)), Some(Ok(whole))) if direction == [1.0] => {
                let mut slice = whole.clone();
                let mut ln: Vec<f64> = slice.points.iter().map(|&x| slice.place(x)).collect();
                self.apply(node, row, &mut ln);
                add_multiple(&mut slice.ln, change, &ln);
                slice.weigh();
                if slice.error <= self.error {
                    Ok(slice)
                } else {
                    self.fresh_slice(node, direction)
                }
            }
            _ => self.fresh_slice(node, direction),
        }
    }

    fn fresh_slice(&self, node: &Node, direction: &[f64]) -> Result<Slice> {
        let (design, rule) =
            (self.normal.design, &self.exact.rules[usize::from(self.change.is_some())]);
        let (beta, covariance) = self.mode(node)?;
        let root = covariance.cholesky();
        let axes = turned(&root, direction);
        let bulk = [dot(direction, &beta), dot(direction, axes.row(0))];
        // The values of `x · β` at each point of the rule, for each of these first coordinates.
        let etas = |x: &[f64], firsts: &[f64], etas: &mut [f64]| {
            let (centre, along) = (
                dot(x, &beta),
                (0..beta.len()).map(|axis| dot(x, axes.row(axis))).collect::<Vec<_>>(),
            );
            for (etas, (point, _)) in etas.chunks_mut(firsts.len()).zip(rule) {
                let offset = centre + dot(&along[1..], point);
                etas.iter_mut()
                    .zip(firsts)
                    .for_each(|(eta, first)| *eta = offset + along[0] * first);
            }
        };
        let ln_density = |firsts: &mut [f64]| {
            let count = firsts.len();
            let mut sums: Vec<f64> =
                rule.iter().flat_map(|point| std::iter::repeat_n(point.1, count)).collect();
            let mut terms = sums.clone();
            for (row, weight) in self.weights() {
                etas(design.row(row), firsts, &mut terms);
                self.apply(node, row, &mut terms);
                add_multiple(&mut sums, weight, &terms);
            }
            if let Some([mean, variance]) = self.priors.mean {
                etas(&[1.0], firsts, &mut terms);
                let constant = f64::ln_2pi() + variance.ln();
                sums.iter_mut().zip(&terms).for_each(|(sum, eta)| {
                    *sum -= 0.5 * (constant + (eta - mean).powi(2) / variance)
                });
            }
            let ln_volume = root.ln_diagonal_product();
            for (at, ln) in firsts.iter_mut().enumerate() {
                terms.clear();
                terms.extend(sums[at..].iter().step_by(count));
                *ln = ln_volume + ln_sum_exp(&mut terms);
            }
        };
        // Rows with heavy tails may each raise a peak of their own, which the grid must reach and see.
        let is_peak =
            |&(row, _): &(usize, f64)| beta.len() == 1 && self.exact.curves[row].is_heavy();
        let peak = |(row, _)| {
            [(self.scale(row)[0] - bulk[0]) / bulk[1], self.scale(row)[1].hypot(node.tau) / bulk[1]]
        };
        let peaks: Vec<[f64; 2]> = self.weights().filter(is_peak).map(peak).take(64).collect();
        let cover =
            peaks.iter().fold([0.0_f64; 2], |[low, high], [x, _]| [low.min(*x), high.max(*x)]);
        let mut slice =
            Slice::new(bulk, cover.map(|x| x.clamp(-1e6, 1e6)), self.error, ln_density)?;
        for [x, width] in peaks {
            if width < slice.spacing_at(x) {
                let mut ln = [x];
                ln_density(&mut ln);
                slice.error += 3.0 * width * (ln[0] - slice.ln_mass).exp();
            }
        }
        Ok(slice)
    }

    fn at_each(&self, taus: &[f64], direction: &[f64]) -> Result<Vec<Slice>> {
        parallel::map_indices(taus.len(), |at| self.slice(&*self.node(taus[at])?, direction))
            .into_iter()
            .collect()
    }

    /// Integrates over τ, from the nodes that the `lattice` starts with, and gives the posterior of
    /// the first coefficient.
    pub(super) fn resolve(&self, lattice: &mut Lattice, goal: &Goal) -> Result<Slices> {
        let (axis, mut slices) = (first_axis(self.normal.design.width()), Vec::new());
        lattice.resolve(goal, |nodes| {
            if self.change.is_none() {
                let is_wanted =
                    |node: &Node| nodes.taus.iter().any(|&tau| self.floored(tau) == node.tau);
                self.exact.nodes().retain(|_, node| is_wanted(node));
            }
            slices = self.at_each(nodes.taus, &axis)?;
            for (at, (slice, tau)) in slices.iter().zip(nodes.taus).enumerate() {
                let reference = 1.0 + tau * tau;
                let term = |(row, weight): (usize, f64)| {
                    weight * (reference / (tau * tau + self.scale(row)[1].powi(2))).powi(2)
                };
                nodes.ln_information[at] =
                    self.weights().map(term).sum::<f64>().ln() - 2.0 * reference.ln();
                nodes.ln_likelihood[at] = slice.ln_mass;
            }
            Ok(())
        })?;
        Ok(self.gather(lattice, true, &slices[lattice.kept.clone()]))
    }

    /// The posterior of `direction · β`, at the nodes of a `lattice` that may be another problem's.
    pub(super) fn slices(
        &self,
        lattice: &Lattice,
        is_own: bool,
        direction: &[f64],
    ) -> Result<Slices> {
        Ok(self.gather(
            lattice,
            is_own,
            &self.at_each(&lattice.taus[lattice.kept.clone()], direction)?,
        ))
    }

    /// Each direction turns the rule for the other coefficients in its own way. So how far the
    /// masses are from those of the problem's own lattice measures that rule's error.
    fn gather(&self, lattice: &Lattice, is_own: bool, found: &[Slice]) -> Slices {
        let nodes = || lattice.iter().zip(found);
        let mut weights: Vec<f64> = nodes()
            .map(|((node, own, _), slice)| own.ln() + slice.ln_mass - lattice.ln_likelihood[node])
            .collect();
        let gain = ln_sum_exp(&mut weights).exp();
        let total: f64 = weights.iter().sum();
        let overlaps =
            self.exact.accuracy * self.weights().map(|row| row.1.abs()).sum::<f64>().sqrt();
        let mut slices =
            Slices { parts: Vec::new(), error: lattice.error + overlaps, is_heavy: false };
        for (((_, own, tau), slice), weight) in
            nodes().zip(weights.iter().map(|weight| weight / total))
        {
            slices.error +=
                weight * slice.error + if is_own { (gain * weight - own).abs() } else { 0.0 };
            slices.is_heavy |= weight > 1e-6 && slice.is_heavy();
            slices.parts.push((weight, tau, slice.components()));
        }
        slices
    }
}

impl Slices {
    /// The posterior of the number, or if `is_new` of a new row's true value about it.
    pub(super) fn mixture(&self, frame: Frame, is_new: bool) -> Mixture {
        let parts = self.parts.iter().flat_map(|(weight, tau, components)| {
            let spread = f64::from(is_new) * tau * tau;
            components
                .iter()
                .map(move |[share, mean, variance]| [weight * share, *mean, variance + spread])
        });
        Mixture::new(frame, self.error, parts)
    }
}

pub(super) fn first_axis(width: usize) -> Vec<f64> {
    (0..width).map(|at| f64::from(at == 0)).collect()
}

/// `ln Σ exp`, which leaves each term's exponential relative to the largest.
fn ln_sum_exp(terms: &mut [f64]) -> f64 {
    if let [only] = terms {
        return std::mem::replace(only, 1.0);
    }
    let peak = terms.iter().fold(f64::MIN, |peak, &term| peak.max(term));
    exponentiate(terms, peak);
    peak + terms.iter().sum::<f64>().ln()
}

/// As rows, axes of the covariance `root rootᵀ` of which only the first moves `direction · β`, and
/// moves it upward. They are the columns of `root` under a Householder reflection.
fn turned(root: &Matrix, direction: &[f64]) -> Matrix {
    let (width, columns) = (direction.len(), root.transpose());
    let mut normal: Vec<f64> = (0..width).map(|axis| dot(columns.row(axis), direction)).collect();
    let length = dot(&normal, &normal).sqrt().copysign(normal[0]);
    normal[0] += length;
    let scale = -length.signum();
    let entry = |i, j| scale * (f64::from(i == j) - normal[i] * normal[j] / (length * normal[0]));
    Matrix::from_fn(width, width, entry).times(&columns)
}
