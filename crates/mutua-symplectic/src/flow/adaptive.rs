//! The flow of any vector field, to a tolerance and with dense output.

use std::sync::LazyLock;

use mutua_core::{Error, Result, Tolerance};
use mutua_numerics::{Lanes, dot, max_or_nan};
use mutua_quadrature::ode::{Collocation, StepControl, Tableau, distance, size};

use super::batch::apply_batch;
use super::{Arrival, FlowMap, Outcome, admit, stalled};
use crate::VectorField;
use crate::check::{check_finite, largest};
use crate::symbol::{Machine, Program};

/// Order 24 takes long steps even at the tightest tolerance.
const STAGES: usize = 12;
/// A few seconds of work, after which a field is taken to be stiff or singular.
const MAX_STEPS: usize = 200_000;

static TABLEAU: LazyLock<Tableau> = LazyLock::new(|| Tableau::new(STAGES));

/// An integral curve, which can be read at any time between its ends.
#[derive(Debug, Clone)]
pub struct Trajectory {
    time: f64,
    pieces: Vec<Piece>,
    end: Arrival,
}

/// The polynomial of one step. Its times are counted without sign.
#[derive(Debug, Clone)]
struct Piece {
    elapsed: f64,
    length: f64,
    start: Vec<f64>,
    increments: Vec<f64>,
}

impl Trajectory {
    /// The last point.
    pub fn end(&self) -> &[f64] {
        &self.end.point
    }

    /// An estimate of the largest absolute error of a coordinate, anywhere on the curve.
    pub fn error(&self) -> f64 {
        self.end.error
    }

    /// The point at a time, which needs no further evaluation of the field.
    ///
    /// # Errors
    /// The time is not between 0 and that of the end.
    pub fn at(&self, time: f64) -> Result<Vec<f64>> {
        if !(self.time.min(0.0)..=self.time.max(0.0)).contains(&time) {
            let range = format!("between 0 and {:?}", self.time);
            return Err(Error::invalid_parameter("time", range, time));
        }
        Ok(if time == self.time { self.end().to_vec() } else { read(&self.pieces, time.abs()) })
    }
}

fn read(pieces: &[Piece], elapsed: f64) -> Vec<f64> {
    let piece = &pieces[pieces.partition_point(|piece| piece.elapsed <= elapsed) - 1];
    let weights = TABLEAU.weights_up_to((elapsed - piece.elapsed) / piece.length);
    let moves = piece.increments.chunks(STAGES).map(|increments| dot(&weights, increments));
    piece.start.iter().zip(moves).map(|(start, shift)| start + shift).collect()
}

/// Two runs with different steps. Their difference shows how errors have grown along the flow,
/// which no estimate within a step can.
struct Adaptive<'a> {
    field: &'a Program,
    time: f64,
    tolerance: Tolerance,
}

type Observer<'a, L> = &'a mut dyn FnMut(L, L, &Collocation<L>);

impl<'a> Adaptive<'a> {
    fn new(field: &'a VectorField, time: f64, tolerance: Tolerance) -> Result<Self> {
        check_finite("time", &[time])?;
        Ok(Self { field: field.as_map().program()?, time, tolerance })
    }

    /// The rough control, then the fine one. Their least numbers of steps share no factor, so that
    /// the two runs do not sample the field at the same times.
    fn controls(&self) -> [StepControl; 2] {
        let fine = (self.tolerance.relative() / 100.0).clamp(5e-16, 1e-8);
        [(10.0 * fine, 16.0), (fine, 23.0)].map(|(tolerance, min_steps)| StepControl {
            tolerance,
            min_steps,
            max_steps: MAX_STEPS,
        })
    }

    /// Moves `points` to the end, as [`Collocation::follow`] does.
    fn run<L: Lanes>(&self, control: StepControl, points: &mut [L], observe: Observer<L>) -> L {
        let mut machine = Machine::new(self.field);
        let field = &mut |point: &[L], slope: &mut [L]| machine.evaluate(point, slope);
        let mut stepper = Collocation::new(field, &TABLEAU, points);
        let stopped = stepper.follow(self.time, control, observe);
        points.copy_from_slice(stepper.point());
        stopped
    }

    fn judge(&self, end: Arrival, scale: f64) -> Result<Arrival> {
        if end.error <= self.tolerance.allowed_error(scale) {
            Ok(end)
        } else {
            Err(Error::ToleranceMissed { value: largest(&end.point), error: end.error })
        }
    }
}

impl FlowMap for Adaptive<'_> {
    #[inline(always)]
    fn apply<L: Lanes>(&self, points: &mut [L]) -> Outcome<L> {
        let [rough, fine] = self.controls();
        let mut other = points.to_vec();
        let first = self.run(rough, &mut other, &mut |_, _, _| {});
        let second = self.run(fine, points, &mut |_, _, _| {});
        let error = distance(points, &other) + size(points) * fine.tolerance;
        Outcome { error, stopped: L::select(second.below(f64::INFINITY), second, first) }
    }
}

impl VectorField {
    /// The integral curve from `start` for `time`, which may be negative.
    ///
    /// It is followed twice, with different steps of order 24; the two must agree everywhere to
    /// within `tolerance`, taken relative to the largest coordinate on the curve. The field is
    /// sampled at least every 1% of the time, and a feature that is passed more quickly may be missed.
    ///
    /// ```
    /// use mutua_symplectic::Tolerance;
    /// use mutua_symplectic::VectorField;
    ///
    /// let rotation = VectorField::new(2, |x| [-x[1], x[0]]);
    /// let circle = rotation.flow(&[1.0, 0.0], 10.0, Tolerance::DEFAULT)?;
    /// assert!((circle.at(7.0)?[0] - 7_f64.cos()).abs() <= circle.error());
    /// # Ok::<(), mutua_symplectic::Error>(())
    /// ```
    ///
    /// # Errors
    /// The start or the time is unfit; the curve ends, or needs more than 200 000 steps, as a stiff
    /// one may; or it is too sensitive to be followed to the tolerance.
    pub fn flow(&self, start: &[f64], time: f64, tolerance: Tolerance) -> Result<Trajectory> {
        let adaptive = Adaptive::new(self, time, tolerance)?;
        admit(self.as_map(), start)?;
        let follow = |control: StepControl| {
            let (mut point, mut pieces) = (start.to_vec(), Vec::new());
            let stopped = adaptive.run(control, &mut point, &mut |elapsed, length, stepper| {
                let (start, increments) = (stepper.point().to_vec(), stepper.increments().to_vec());
                pieces.push(Piece { elapsed, length, start, increments });
            });
            if stopped.is_finite() { Err(stalled(stopped)) } else { Ok((point, pieces)) }
        };
        let [rough, fine] = adaptive.controls();
        let ((other_end, other_pieces), (end, pieces)) = (follow(rough)?, follow(fine)?);
        let scale = pieces.iter().map(|piece| largest(&piece.start)).fold(largest(&end), f64::max);
        let gaps = pieces.iter().map(|at| distance(&at.start, &read(&other_pieces, at.elapsed)));
        let error = gaps.fold(distance(&end, &other_end), max_or_nan) + scale * fine.tolerance;
        let end = adaptive.judge(Outcome { error, stopped: f64::INFINITY }.arrival(end)?, scale)?;
        Ok(Trajectory { time, pieces, end })
    }

    /// Where [`flow`](Self::flow) takes each start, on SIMD lanes and threads. Each start has its
    /// own steps and its own outcome; `tolerance` is relative to the largest coordinate at its ends.
    ///
    /// # Errors
    /// The field was built wrongly, or the time is not finite.
    pub fn flow_batch(
        &self,
        starts: &[Vec<f64>],
        time: f64,
        tolerance: Tolerance,
    ) -> Result<Vec<Result<Arrival>>> {
        let adaptive = Adaptive::new(self, time, tolerance)?;
        let ends = apply_batch(&adaptive, starts, &|start| admit(self.as_map(), start));
        let judge = |(end, start): (Result<Arrival>, &Vec<f64>)| {
            let end = end?;
            let scale = largest(start).max(largest(&end.point));
            adaptive.judge(end, scale)
        };
        Ok(ends.into_iter().zip(starts).map(judge).collect())
    }
}
