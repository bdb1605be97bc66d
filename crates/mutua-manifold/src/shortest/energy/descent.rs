//! Lowering the energy of a path with fixed ends: limited-memory BFGS, preconditioned by the metric.

use std::collections::VecDeque;

use mutua_core::Result;
use mutua_numerics::{add_multiple, dot};

use super::Problem;
use super::grading::LONGEST_LEAP;
use super::lagrangian::Terms;
use super::preconditioner::Preconditioner;
use crate::grid::Grid;
use crate::shortest::{Goal, no_convergence};
use crate::vectors::{advanced, difference};

/// The relative rounding of an energy.
const NOISE: f64 = 1e-13;

/// Beyond this, a soft direction is more likely noise in a secant than a property of the metric.
const MAX_SOFTNESS: f64 = 1e3;

/// A path, with its energy and what is needed to improve it.
pub(super) struct Iterate {
    pub(super) grid: &'static Grid,
    pub(super) velocity: Vec<f64>,
    pub(super) energy: f64,
    /// The squared norm of the gradient: about how far the energy is above its minimum.
    pub(super) decrement: f64,
    /// The [`leap`] of the velocity.
    pub(super) leap: f64,
    /// Of half the energy, in the velocities, among the paths with the same ends.
    gradient: Vec<f64>,
    /// The most by which the preconditioner has been found, or is known, to overstate a curvature.
    softness: f64,
    stiffness: Vec<f64>,
    preconditioner: Preconditioner,
}

/// Multiplies the value at each node by `factor(weight)`.
fn scale_by_weights(grid: &Grid, values: &mut [f64], factor: impl Fn(f64) -> f64) {
    for row in values.chunks_mut(grid.len()) {
        row.iter_mut().zip(&grid.weights).for_each(|(entry, &weight)| *entry *= factor(weight));
    }
}

/// The largest change of a logarithm in one node's share of the path. A path with a NaN has failed
/// on its energy before this is asked.
fn leap(problem: Problem<'_>, grid: &Grid, velocity: &[f64]) -> f64 {
    // Whole blocks of nodes, so that the comparisons do not wait for each other.
    let mut leaps = [0.0; 8];
    for row in velocity.chunks_exact(grid.len()).skip(problem.lagrangian.first_logarithm()) {
        for (rates, weights) in row.as_chunks::<8>().0.iter().zip(grid.weights.as_chunks::<8>().0) {
            for k in 0..8 {
                let own = rates[k].abs() * weights[k];
                leaps[k] = if own > leaps[k] { own } else { leaps[k] };
            }
        }
    }
    leaps.into_iter().fold(0.0, f64::max)
}

/// One step that was taken, the change that it made in the gradient, and their product.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    product: f64,
}

impl Iterate {
    pub(super) fn new(
        problem: Problem<'_>,
        grid: &'static Grid,
        velocity: Vec<f64>,
    ) -> Result<Self> {
        let mut position = grid.constants(problem.start);
        grid.add_integrals(&velocity, 1.0, &mut position);
        let mut terms = Terms::zeros(grid.len(), problem.start.len());
        problem.lagrangian.evaluate(&position, &velocity, &mut terms)?;
        if let Some(shares) = problem.grading.shares(grid) {
            terms.divide(&shares);
        }
        let Terms { squared_speed, momentum: mut gradient, force, stiffness, dense } = terms;
        let preconditioner = match dense.is_empty() {
            true => Preconditioner::diagonal(grid, &stiffness),
            false => Preconditioner::dense(grid, dense).ok_or_else(no_convergence)?,
        };
        // Euler–Lagrange in integral form: on a geodesic, momentum − ∫ force is constant.
        grid.add_integrals(&force, -1.0, &mut gradient);
        preconditioner.anchor(grid, &mut gradient);
        let steepest = preconditioner.velocities(grid, gradient.clone());
        scale_by_weights(grid, &mut gradient, |weight| weight);
        let (energy, decrement) = (dot(&squared_speed, &grid.weights), dot(&gradient, &steepest));
        if !(energy > 0.0 && (energy + decrement).is_finite()) {
            return Err(no_convergence());
        }
        let leap = leap(problem, grid, &velocity);
        Ok(Self {
            grid,
            velocity,
            energy,
            decrement,
            leap,
            gradient,
            softness: problem.softness,
            stiffness,
            preconditioner,
        })
    }

    /// How far the energy may be above its minimum. The decrement would tell that if the preconditioner
    /// were the Hessian, but it leaves out the curvature of the space, which tells on a long path.
    pub(super) fn excess_energy(&self) -> f64 {
        let of_length = (self.energy / 9.0).powi(2).clamp(1.0, 30.0);
        self.decrement * of_length.max(0.5 * self.softness)
    }

    /// The change in the velocities that moves the end by `gap` with the least energy.
    pub(super) fn cheapest_change(&self, gap: &[f64]) -> Vec<f64> {
        self.preconditioner.cheapest_change(self.grid, gap.to_vec())
    }

    /// The length by which the path misses the end at `gap`. Steps keep the end only to their
    /// rounding, which a secant of rounding noise can magnify.
    pub(super) fn miss(&self, gap: &[f64]) -> f64 {
        let drift = difference(gap, &self.grid.totals(&self.velocity));
        dot(&self.preconditioner.momentum(drift.clone()), &drift).abs().sqrt()
    }

    /// The same path on the next finer `grid`, with its end at `gap`.
    pub(super) fn refined(
        &self,
        problem: Problem<'_>,
        grid: &'static Grid,
        gap: &[f64],
    ) -> Result<Self> {
        // A velocity may span many orders of magnitude, but in units of length it is tame.
        let grading = problem.grading;
        let mut stiffness = self.stiffness.clone();
        grading.apply(self.grid, 1, &mut stiffness);
        let (ln_stiffness, speeds): (Vec<f64>, Vec<f64>) =
            stiffness.iter().zip(&self.velocity).map(|(g, v)| (g.ln(), v * g.sqrt())).unzip();
        let mut stiffness: Vec<f64> =
            grid.refined(&ln_stiffness).iter().map(|ln| ln.exp()).collect();
        let mut velocity = grid.refined(&speeds);
        velocity.iter_mut().zip(&stiffness).for_each(|(speed, g)| *speed /= g.sqrt());
        grading.apply(grid, -1, &mut stiffness);
        let drift = difference(gap, &grid.totals(&velocity));
        let change = Preconditioner::diagonal(grid, &stiffness).cheapest_change(grid, drift);
        Ok(Self {
            softness: self.softness,
            ..Self::new(problem, grid, advanced(&velocity, 1.0, &change))?
        })
    }

    /// The quasi-Newton estimate of how far the velocities are past the minimum.
    fn excess(&self, history: &VecDeque<Secant>) -> Vec<f64> {
        let mut excess = self.gradient.clone();
        let mut shares = Vec::with_capacity(history.len());
        for Secant { step, change, product } in history.iter().rev() {
            let share = dot(step, &excess) / product;
            add_multiple(&mut excess, -share, change);
            shares.push(share);
        }
        scale_by_weights(self.grid, &mut excess, f64::recip);
        self.preconditioner.anchor(self.grid, &mut excess);
        let mut excess = self.preconditioner.velocities(self.grid, excess);
        for (Secant { step, change, product }, share) in history.iter().zip(shares.iter().rev()) {
            let share = share - dot(change, &excess) / product;
            add_multiple(&mut excess, share, step);
        }
        excess
    }

    /// Lowers the energy until the decrement is below `slack` times it, or rounding, the limit on
    /// work, or the need for more nodes stops it.
    pub(super) fn descend(&mut self, problem: Problem<'_>, slack: f64, goal: Goal) {
        /// The steps that are remembered: about as many as one level takes.
        const MEMORY: usize = 24;
        /// Steps in a row that may pass with no new low of the energy or of the decrement.
        const PATIENCE: usize = 30;
        let mut history = VecDeque::with_capacity(MEMORY);
        let (mut least, mut idle) = (f64::INFINITY, 0);
        for _ in 0..100 + 4 * self.grid.len().min(256) {
            mutua_core::parallel::checkpoint();
            let excess = self.excess(&history);
            let slope = dot(&excess, &self.gradient);
            // A path is judged by how far it moves between levels, and a length by what is left of it.
            let caution =
                if goal == Goal::Length { self.excess_energy() / self.decrement } else { 1.0 };
            if self.decrement.max(slope) * caution.max(1.0) <= slack * self.energy
                || idle > PATIENCE
                || self.leap > 0.8 * LONGEST_LEAP
            {
                self.decrement = self.decrement.max(slope);
                return;
            }
            let Some(mut next) = self.search(problem, &excess, slope) else {
                if history.is_empty() {
                    return;
                }
                history.clear();
                continue;
            };
            let step = difference(&next.velocity, &self.velocity);
            let change = difference(&next.gradient, &self.gradient);
            let product = dot(&step, &change);
            next.softness = self.softness;
            // Far from the minimum, or within rounding of it, a secant says nothing of the Hessian there.
            if product > NOISE * NOISE * self.energy && self.decrement < 1e-4 * self.energy {
                let expected = self.preconditioner.diagonal_energy(self.grid, &step);
                next.softness = self.softness.max((expected / product).min(MAX_SOFTNESS));
            }
            if product > 0.0 {
                if history.len() == MEMORY {
                    history.pop_front();
                }
                history.push_back(Secant { step, change, product });
            }
            let has_gained = next.decrement < least || next.energy < self.energy * (1.0 - NOISE);
            idle = if has_gained { 0 } else { idle + 1 };
            least = least.min(next.decrement);
            *self = next;
        }
    }

    /// Backtracks along `−excess`, on which half the energy falls at the rate `slope`.
    fn search(&self, problem: Problem<'_>, excess: &[f64], slope: f64) -> Option<Self> {
        /// Each at least halves the step, so the last is a millionth of the first.
        const MAX_TRIALS: usize = 20;
        if slope.is_nan() || slope <= 0.0 {
            return None;
        }
        let limit = problem.grading.leaps().of_step;
        let longest =
            if limit.is_finite() { limit / leap(problem, self.grid, excess) } else { limit };
        let mut length = (0.5 * self.energy / slope).min(longest).min(1.0);
        for _ in 0..MAX_TRIALS {
            let trial = Self::new(problem, self.grid, advanced(&self.velocity, -length, excess))
                .ok()
                .filter(|trial| trial.leap <= LONGEST_LEAP);
            let rise = trial.as_ref().map_or(f64::INFINITY, |trial| trial.energy - self.energy);
            if rise <= NOISE * self.energy - 2e-4 * length * slope {
                return trial;
            }
            length *= (length * slope / (rise + 2.0 * length * slope)).clamp(0.2, 0.5);
        }
        None
    }
}
