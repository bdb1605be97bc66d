//! One step of collocation, for a point in each lane.

use mutua_numerics::{Lanes, Mask, outlined};

use super::norms::larger;
use super::tableau::Tableau;
use crate::symbol::{Machine, Program};

const MOST_ITERATIONS: usize = 100;
/// A coordinate is measured against itself, but against no less than this share of the largest.
const FLOOR: f64 = 1e-3;
/// An iteration that has stopped improving has settled only if its changes are this small.
const NOISE: f64 = 1e-12;

/// A point that is being moved along a field.
pub(super) struct Collocation<'a, L> {
    tableau: &'a Tableau,
    field: Machine<'a, L>,
    pub(super) point: Vec<L>,
    /// What rounding has dropped from `point`. Without it the energy of a long run would wander.
    dropped: Vec<L>,
    /// For each coordinate, the step times its slope at each stage.
    pub(super) increments: Vec<L>,
    /// The reciprocal of the size against which each coordinate is measured.
    sensitivities: Vec<L>,
    stage: Vec<L>,
    slope: Vec<L>,
}

/// `Σ weightᵢ incrementᵢ`.
#[inline(always)]
pub(super) fn combine<L: Lanes>(weights: &[f64], increments: &[L]) -> L {
    let mut sum = L::zero();
    for (&weight, &increment) in weights.iter().zip(increments) {
        sum = increment.mul_add(L::constant(weight), sum);
    }
    sum
}

impl<'a, L: Lanes> Collocation<'a, L> {
    pub(super) fn new(field: &'a Program, tableau: &'a Tableau) -> Self {
        let zeros = vec![L::zero(); field.inputs()];
        Self {
            tableau,
            field: Machine::new(field),
            increments: zeros.repeat(tableau.weights.len()),
            point: zeros.clone(),
            dropped: zeros.clone(),
            sensitivities: zeros.clone(),
            stage: zeros.clone(),
            slope: zeros,
        }
    }

    #[inline(always)]
    pub(super) fn restart(&mut self, point: &[L]) {
        self.point.copy_from_slice(point);
        self.dropped.fill(L::zero());
    }

    /// The field at the current point.
    #[inline(always)]
    pub(super) fn velocity(&mut self) -> &[L] {
        self.field.evaluate(&self.point, &mut self.slope);
        &self.slope
    }

    /// Starts the stages on the tangent line, and sets the size of each coordinate.
    #[inline(always)]
    fn predict(&mut self, step: L) {
        let stages = self.tableau.weights.len();
        let mut largest = L::constant(1e-290);
        self.velocity();
        for (i, increments) in self.increments.chunks_mut(stages).enumerate() {
            increments.fill(step * self.slope[i]);
            self.sensitivities[i] = self.point[i].abs() + increments[0].abs();
            largest = largest.max(self.sensitivities[i]);
        }
        for size in &mut self.sensitivities {
            *size = (*size + largest * FLOOR).recip();
        }
    }

    /// Solves for the stages by iteration, down to rounding, and says in which lanes that worked.
    /// A lane that has settled is left alone, so that it does not depend on its neighbours.
    pub(super) fn solve(&mut self, step: L) -> L::Mask {
        outlined!(L, {
            self.predict(step);
            let stages = self.tableau.weights.len();
            let (mut best, mut idle) = (L::constant(f64::INFINITY), L::zero());
            let mut settled = step.is_zero();
            let mut busy = !settled;
            for _ in 0..MOST_ITERATIONS {
                let mut change = L::zero();
                for (k, weights) in self.tableau.stages.iter().enumerate() {
                    for (i, increments) in self.increments.chunks(stages).enumerate() {
                        self.stage[i] =
                            self.point[i] + (self.dropped[i] + combine(weights, increments));
                    }
                    self.field.evaluate(&self.stage, &mut self.slope);
                    for (i, increments) in self.increments.chunks_mut(stages).enumerate() {
                        let (old, new) = (increments[k], step * self.slope[i]);
                        change = larger(change, (new - old).abs() * self.sensitivities[i]);
                        increments[k] = L::select(busy, new, old);
                    }
                }
                idle = L::select(change.less(best), L::zero(), idle + 1.0);
                best = best.min(change);
                let done =
                    change.below(f64::EPSILON / 16.0) | idle.above(1.5) & change.below(NOISE);
                settled = settled | busy & done;
                busy = busy & !done & change.below(1e9);
                if !busy.any() {
                    break;
                }
            }
            settled
        })
    }

    /// The size of the last two Legendre terms of the step, which stands for the error inside it.
    #[inline(always)]
    pub(super) fn tail(&self) -> L {
        let stages = self.tableau.weights.len();
        let mut tail = L::zero();
        for (increments, &sensitivity) in self.increments.chunks(stages).zip(&self.sensitivities) {
            for row in &self.tableau.spectrum[stages - 2..] {
                tail = larger(tail, combine(row, increments).abs() * sensitivity);
            }
        }
        tail
    }

    /// Moves to the end of the step in the lanes that `accepted` names.
    #[inline(always)]
    pub(super) fn commit(&mut self, accepted: L::Mask) {
        for (i, increments) in self.increments.chunks(self.tableau.weights.len()).enumerate() {
            let (start, increment) =
                (self.point[i], self.dropped[i] + combine(&self.tableau.weights, increments));
            let end = start + increment;
            self.point[i] = L::select(accepted, end, start);
            self.dropped[i] = L::select(accepted, (start - end) + increment, self.dropped[i]);
        }
    }
}
