//! Importance sampling about a peak, with randomised quasi-Monte Carlo points.

use std::f64::consts::TAU;

use mutua_core::{Method, Points};
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::frame::Frame;
use super::piece::{Axis, Piece};
use super::tally::{Job, Part, Tally};
use crate::UnitCube;
use crate::cube::{Average, BATCH};

/// The scale of the logistic law of each `t`, which then fits a standard normal `z` best.
const LOGISTIC_SCALE: f64 = 0.56;

pub(super) fn integrate(job: &Job<'_>, piece: &Piece<'_>, mut frame: Frame<'_>) -> Tally {
    let dimension = frame.axes.len();
    for round in 1..=3 {
        adapt(piece, &mut frame, UnitCube::new(dimension).seed(job.seed.wrapping_add(round << 32)));
    }
    let integrand = |uniform: Points<'_>, values: &mut [f64]| {
        let (weights, products) = values.split_at_mut(BATCH);
        let Draws { points, .. } = draw(piece, &frame, uniform, weights);
        (job.functions)(Points::new(&points, BATCH), products);
        crate::weigh(products, weights);
    };
    let is_enough = |average: &Average| average.error <= job.tolerance * average.magnitude;
    let averages =
        UnitCube::new(dimension).seed(job.seed).average(1 + job.count, &integrand, &is_enough);
    let part =
        |Average { value, error, magnitude }| Part { value, error, magnitude, failure: None };
    Tally {
        level: frame.level + frame.ln_volume(),
        parts: averages.into_iter().map(part).collect(),
        method: Method::QuasiMonteCarlo,
    }
}

/// Moves and stretches each axis to the mean and sd of a pilot sample, which a skewed density needs.
fn adapt(piece: &Piece<'_>, frame: &mut Frame<'_>, cube: UnitCube) {
    let lines = frame.axes.partition_point(|&axis| axis != Axis::Angle);
    let powers = |uniform: Points<'_>, values: &mut [f64]| {
        let (weights, products) = values.split_at_mut(BATCH);
        let Draws { z, .. } = draw(piece, frame, uniform, weights);
        let (firsts, squares) = products.split_at_mut(lines * BATCH);
        firsts.copy_from_slice(&z[..lines * BATCH]);
        squares.iter_mut().zip(&z).for_each(|(square, z)| *square = z * z);
        crate::weigh(products, weights);
    };
    let averages = cube.average(1 + 2 * lines, &powers, &|_| true);
    // A pilot that a few points dominate says little, and is believed as little.
    let trust = 1.0 / (1.0 + 4.0 * (averages[0].error / averages[0].value).powi(2));
    for axis in 0..lines {
        let [mean, square] =
            [1, 1 + lines].map(|first| averages[first + axis].value / averages[0].value);
        let stretch = (square - mean * mean).sqrt().clamp(0.7, 3.0).powf(trust);
        if (mean * stretch).is_finite() {
            frame.centre.axpy(trust * mean, &frame.lower.column(axis), 1.0);
            frame.lower.column_mut(axis).scale_mut(stretch);
        }
    }
}

struct Draws {
    z: Vec<f64>,
    points: Vec<f64>,
}

/// Maps a batch from the unit cube, and writes the density over that of the proposal.
fn draw(piece: &Piece<'_>, frame: &Frame<'_>, uniform: Points<'_>, weights: &mut [f64]) -> Draws {
    let (mut ln_weights, mut ln_field) = ([0.0; BATCH], [0.0; BATCH]);
    let (z, free) = dispatch(Proposal { frame, uniform, ln_weights: &mut ln_weights });
    let (free, mut points) = (Points::new(&free, BATCH), piece.blank_points(BATCH));
    piece.evaluate(free, &mut points, &mut ln_field, &mut ln_weights);
    for ((weight, ln_field), ln_weight) in weights.iter_mut().zip(ln_field).zip(ln_weights) {
        *weight = (ln_field - frame.level) + ln_weight;
    }
    crate::exponentiate(weights, 0.0);
    frame.share_out(free, weights);
    Draws { z, points }
}

struct Proposal<'a> {
    frame: &'a Frame<'a>,
    uniform: Points<'a>,
    ln_weights: &'a mut [f64; BATCH],
}

impl Kernel for Proposal<'_> {
    /// The points' `z`, and their free coordinates.
    type Output = (Vec<f64>, Vec<f64>);

    #[inline(always)]
    fn run<L: Lanes>(self) -> Self::Output {
        let mut z = vec![0.0; self.frame.axes.len() * BATCH];
        let mut slopes = [0.0; BATCH];
        for (axis, t) in z.chunks_exact_mut(BATCH).enumerate() {
            let (uniform, is_angle) =
                (self.uniform.coordinate(axis), self.frame.axes[axis] == Axis::Angle);
            for at in (0..BATCH).step_by(L::LEN) {
                let u = L::load(&uniform[at..]);
                if is_angle { (u - 0.5) * TAU } else { (u / u.complement()).ln() * LOGISTIC_SCALE }
                    .store(&mut t[at..]);
            }
            self.frame.stretch::<L>(axis, t, &mut slopes);
            for at in (0..BATCH).step_by(L::LEN) {
                let u = L::load(&uniform[at..]);
                let rate = if is_angle {
                    L::constant(TAU)
                } else {
                    (u * u.complement()).recip() * LOGISTIC_SCALE
                };
                let ln_weight =
                    L::load(&self.ln_weights[at..]) + (rate * L::load(&slopes[at..])).ln();
                ln_weight.store(&mut self.ln_weights[at..]);
            }
        }
        let mut free = z.clone();
        self.frame.place::<L>(BATCH, &mut free);
        (z, free)
    }
}
