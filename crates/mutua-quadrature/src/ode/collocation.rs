//! The Gauss collocation stepper, for a point in each lane. Its stages are solved by fixed-point
//! iteration, so it does not suit stiff equations.

use mutua_core::parallel::checkpoint;
use mutua_numerics::{Lanes, Mask, outlined};

use super::Tableau;
use super::norms::{larger, size};

/// An iteration that gains a digit in six rounds reaches rounding in this many.
const MAX_ITERATIONS: usize = 100;
/// A coordinate is measured against itself, but against no less than this share of the largest,
/// since it may pass through zero.
const FLOOR: f64 = 1e-3;
/// An iteration that has stopped improving has reached rounding only if its changes are this small.
const NOISE: f64 = 1e-12;

/// Writes the velocity at a point, or NaN where there is none.
type Field<'a, L> = &'a mut dyn FnMut(&[L], &mut [L]);

/// How [`Collocation::follow`] chooses its steps.
#[derive(Debug, Clone, Copy)]
pub struct StepControl {
    /// The relative error accepted anywhere within one step.
    pub tolerance: f64,
    /// Where the field is constant, nothing else keeps a step from leaping over what lies ahead.
    pub min_steps: f64,
    /// The most steps that are tried.
    pub max_steps: usize,
}

/// A point that is being moved along a field.
pub struct Collocation<'a, L> {
    tableau: &'a Tableau,
    field: Field<'a, L>,
    /// The relative change in the stages at which their iteration stops. By default it goes down to
    /// rounding, as it must for a step to be symplectic.
    pub stage_tolerance: f64,
    point: Vec<L>,
    /// What rounding has dropped from `point`. Without it the energy of a long run would wander.
    dropped: Vec<L>,
    increments: Vec<L>,
    /// The reciprocal of the size against which each coordinate is measured.
    sensitivities: Vec<L>,
    stage: Vec<L>,
    slope: Vec<L>,
}

/// `Σ weightᵢ incrementᵢ`.
#[inline(always)]
fn combine<L: Lanes>(weights: &[f64], increments: &[L]) -> L {
    let mut sum = L::zero();
    for (&weight, &increment) in weights.iter().zip(increments) {
        sum = increment.mul_add(L::constant(weight), sum);
    }
    sum
}

impl<'a, L: Lanes> Collocation<'a, L> {
    /// A stepper for `field`, at `start`.
    pub fn new(field: Field<'a, L>, tableau: &'a Tableau, start: &[L]) -> Self {
        let zeros = vec![L::zero(); start.len()];
        Self {
            tableau,
            field,
            stage_tolerance: f64::EPSILON / 16.0,
            increments: zeros.repeat(tableau.weights.len()),
            point: start.to_vec(),
            dropped: zeros.clone(),
            sensitivities: zeros.clone(),
            stage: zeros.clone(),
            slope: zeros,
        }
    }

    /// The current point.
    pub fn point(&self) -> &[L] {
        &self.point
    }

    /// For each coordinate, the step last solved times its slope at each stage.
    pub fn increments(&self) -> &[L] {
        &self.increments
    }

    /// Moves to another point.
    #[inline(always)]
    pub fn restart(&mut self, point: &[L]) {
        self.point.copy_from_slice(point);
        self.dropped.fill(L::zero());
    }

    /// Starts the stages on the tangent line, and sets the size of each coordinate.
    #[inline(always)]
    fn predict(&mut self, step: L) {
        let stages = self.tableau.weights.len();
        let mut largest = L::constant(1e-290);
        (self.field)(&self.point, &mut self.slope);
        for (i, increments) in self.increments.chunks_mut(stages).enumerate() {
            increments.fill(step * self.slope[i]);
            self.sensitivities[i] = self.point[i].abs() + increments[0].abs();
            largest = largest.max(self.sensitivities[i]);
        }
        for size in &mut self.sensitivities {
            *size = (*size + largest * FLOOR).recip();
        }
    }

    /// Solves for the stages by iteration, and says in which lanes that worked.
    /// A lane that has settled is left alone, so that it does not depend on its neighbours.
    pub fn solve(&mut self, step: L) -> L::Mask {
        outlined!(L, {
            self.predict(step);
            let stages = self.tableau.weights.len();
            let (mut best, mut idle) = (L::constant(f64::INFINITY), L::zero());
            let mut settled = step.is_zero();
            let mut busy = !settled;
            for _ in 0..MAX_ITERATIONS {
                let mut change = L::zero();
                for (k, weights) in self.tableau.stages.chunks(stages).enumerate() {
                    for (i, increments) in self.increments.chunks(stages).enumerate() {
                        self.stage[i] =
                            self.point[i] + (self.dropped[i] + combine(weights, increments));
                    }
                    (self.field)(&self.stage, &mut self.slope);
                    for (i, increments) in self.increments.chunks_mut(stages).enumerate() {
                        let (old, new) = (increments[k], step * self.slope[i]);
                        change = larger(change, (new - old).abs() * self.sensitivities[i]);
                        increments[k] = L::select(busy, new, old);
                    }
                }
                idle = L::select(change.less(best), L::zero(), idle + 1.0);
                best = best.min(change);
                let done =
                    change.below(self.stage_tolerance) | idle.above(1.5) & change.below(NOISE);
                settled = settled | busy & done;
                busy = busy & !done & change.below(1e9);
                if !busy.any() {
                    break;
                }
            }
            settled
        })
    }

    /// Moves to the end of the step in the lanes that `accepted` names.
    #[inline(always)]
    pub fn commit(&mut self, accepted: L::Mask) {
        for (i, increments) in self.increments.chunks(self.tableau.weights.len()).enumerate() {
            let (start, increment) =
                (self.point[i], self.dropped[i] + combine(&self.tableau.weights, increments));
            let end = start + increment;
            self.point[i] = L::select(accepted, end, start);
            self.dropped[i] = L::select(accepted, (start - end) + increment, self.dropped[i]);
        }
    }

    /// Follows the field for `time`, and shows `observe` the start and the length of each step that
    /// some lane accepts. Returns the time at which each lane had to stop, or infinity if it arrived.
    pub fn follow(
        &mut self,
        time: f64,
        control: StepControl,
        observe: &mut dyn FnMut(L, L, &Self),
    ) -> L {
        let stages = self.tableau.weights.len();
        // The last two Legendre terms of a step stand for its error, as one may vanish by symmetry.
        let last_terms = [1, 2].map(|k| self.tableau.coefficient_weights(stages.saturating_sub(k)));
        outlined!(L, {
            let (span, direction) = (L::constant(time.abs()), time.signum());
            (self.field)(&self.point, &mut self.slope);
            let natural = size(&self.point) / size(&self.slope);
            let longest = L::constant((time.abs() / control.min_steps).max(f64::MIN_POSITIVE));
            let mut step = L::select(natural.above(0.0), longest.min(natural), longest);
            let mut elapsed = L::zero();
            for _ in 0..control.max_steps {
                checkpoint();
                let next = span.min(elapsed + step);
                let active = elapsed.less(next);
                if !active.any() {
                    break;
                }
                let length = L::select(active, next - elapsed, L::zero());
                let settled = self.solve(length * direction);
                let mut excess = L::zero();
                for (increments, &unit) in self.increments.chunks(stages).zip(&self.sensitivities) {
                    for weights in &last_terms {
                        let term = combine(weights, increments).abs() * unit;
                        excess = larger(excess, term / control.tolerance);
                    }
                }
                let accepted = active & settled & excess.below(1.0);
                if accepted.any() {
                    observe(elapsed, length, self);
                }
                self.commit(accepted);
                elapsed = L::select(accepted, next, elapsed);
                // The usual controller: 0.8 of the step that would just pass, within limits.
                let ideal = (excess + 1e-9).powf(L::constant(-1.0 / (stages - 1) as f64)) * 0.8;
                let is_usable = settled & active & ideal.above(0.25);
                let factor = L::select(is_usable, ideal.min(L::constant(3.0)), L::constant(0.25));
                step = longest.min(step * factor);
            }
            L::select(elapsed.less(span), elapsed * direction, L::constant(f64::INFINITY))
        })
    }
}
