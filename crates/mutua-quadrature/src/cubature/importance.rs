//! Importance sampling about a peak, with randomised quasi-Monte Carlo points.

use std::f64::consts::TAU;

use mutua_core::{Error, Method, Points, Result, wrap_angle};
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::MOST_AXES;
use super::climb::Peak;
use super::factor::Axis;
use super::frame::{Frame, LEAST_SHEAR};
use super::peaks::Surveyed;
use super::piece::Piece;
use super::tally::{Job, Part, Tally};
use crate::cube::{Average, BATCH};
use crate::{Sobol, UnitCube};

pub(super) fn integrate(job: &Job<'_>, piece: &Piece<'_>, peaks: &[Peak], index: usize) -> Tally {
    let frame = adapted(piece, peaks, index, job.seed);
    let dimension = frame.axes.len();
    let integrand = |uniform: Points<'_>, values: &mut [f64]| {
        let (weights, products) = values.split_at_mut(BATCH);
        let Draws { points, .. } = draw(piece, &frame, uniform, weights);
        (job.functions)(Points::new(&points, BATCH), products);
        crate::weigh(products, weights);
    };
    let is_enough = |average: &Average| average.error <= job.tolerance * average.magnitude;
    let averages =
        UnitCube::new(dimension).with_seed(job.seed).average(1 + job.count, &integrand, &is_enough);
    let part =
        |Average { value, error, magnitude }| Part { value, error, magnitude, failure: None };
    Tally::new(
        frame.level + frame.ln_volume(),
        averages.into_iter().map(part).collect(),
        Method::QuasiMonteCarlo,
    )
}

/// Draws weighted points about every peak of a space.
pub(super) struct Sampler<'a> {
    proposals: Vec<(&'a Piece<'a>, Frame<'a>)>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(survey: &'a [Surveyed<'a>], seed: u64) -> Self {
        let about_peaks = |(piece, peaks): &'a Surveyed<'a>| {
            (0..peaks.len()).map(move |index| (piece, adapted(piece, peaks, index, seed)))
        };
        Self { proposals: survey.iter().flat_map(about_peaks).collect() }
    }

    /// What `keep` makes of about `count` points, with weights that sum to 1.
    pub(super) fn draw<T>(
        &self,
        count: usize,
        sobol: Sobol,
        keep: &dyn Fn(&[f64]) -> T,
    ) -> Result<Vec<(T, f64)>> {
        let ln_unit = |frame: &Frame<'_>| frame.level + frame.ln_volume();
        let level =
            self.proposals.iter().fold(f64::MIN, |level, (_, frame)| level.max(ln_unit(frame)));
        let rough_mass = |frame: &Frame<'_>| {
            (ln_unit(frame) - level).exp() * TAU.powf(0.5 * frame.axes.len() as f64)
        };
        let rough_total: f64 = self.proposals.iter().map(|(_, frame)| rough_mass(frame)).sum();
        let mut kept = Vec::with_capacity(count);
        for (index, (piece, frame)) in self.proposals.iter().enumerate() {
            let unit = (ln_unit(frame) - level).exp();
            if frame.axes.is_empty() {
                kept.push((keep(&piece.point(&[])), unit));
                continue;
            }
            let own = ((count as f64 * rough_mass(frame) / rough_total).round() as usize).max(1);
            let (mut uniform, mut weights) = (vec![0.0; frame.axes.len() * BATCH], [0.0; BATCH]);
            let angles = piece.angle_entries();
            for first in (0..own).step_by(BATCH) {
                sobol.replicate(index).fill(first, BATCH, &mut uniform);
                let Draws { points, .. } =
                    draw(piece, frame, Points::new(&uniform, BATCH), &mut weights);
                for (i, weight) in weights.iter().enumerate().take(own - first) {
                    let mut point = Points::new(&points, BATCH).point(i);
                    angles.iter().for_each(|&entry| point[entry] = wrap_angle(point[entry]));
                    kept.push((keep(&point), weight * unit / own as f64));
                }
            }
        }
        let total: f64 = kept.iter().map(|(_, weight)| weight).sum();
        if !(total > 0.0 && total.is_finite()) {
            return Err(Error::NotFinite("the weight of a sampled point".into()));
        }
        kept.iter_mut().for_each(|(_, weight)| *weight /= total);
        Ok(kept)
    }
}

fn adapted<'a>(piece: &'a Piece<'_>, peaks: &[Peak], index: usize, seed: u64) -> Frame<'a> {
    // In many dimensions, small correlations add up.
    let least_shear = if piece.axes().len() > MOST_AXES { 0.01 } else { LEAST_SHEAR };
    let mut frame = Frame::new(piece, peaks, index, least_shear);
    let cube = UnitCube::new(frame.axes.len());
    if frame.axes.iter().any(|&axis| axis != Axis::Angle) {
        for round in 1..=3 {
            let change = adapt(piece, &mut frame, cube.with_seed(seed.wrapping_add(round << 32)));
            if change * (frame.axes.len() as f64) < 1.0 {
                break;
            }
        }
    }
    frame
}

/// Moves and stretches each axis to the mean and sd of a pilot sample, which a skewed density needs.
/// Returns about the largest change, in sds.
fn adapt(piece: &Piece<'_>, frame: &mut Frame<'_>, cube: UnitCube) -> f64 {
    let size = frame.axes.len();
    let powers = |uniform: Points<'_>, values: &mut [f64]| {
        let (weights, products) = values.split_at_mut(BATCH);
        let Draws { z, .. } = draw(piece, frame, uniform, weights);
        let (firsts, squares) = products.split_at_mut(size * BATCH);
        firsts.copy_from_slice(&z);
        squares.iter_mut().zip(&z).for_each(|(square, z)| *square = z * z);
        crate::weigh(products, weights);
    };
    let averages = cube.average(1 + 2 * size, &powers, &|_| true);
    // A pilot that a few points dominate says little, and is believed as little.
    let trust = 1.0 / (1.0 + 4.0 * (averages[0].error / averages[0].value).powi(2));
    let mut change = 0.0_f64;
    for axis in (0..size).filter(|&axis| frame.axes[axis] != Axis::Angle) {
        let [mean, square] =
            [1, 1 + size].map(|first| averages[first + axis].value / averages[0].value);
        let stretch = (square - mean * mean).sqrt().clamp(0.7, 3.0).powf(trust);
        if (mean * stretch).is_finite() {
            frame.centre.axpy(trust * mean, &frame.lower.column(axis), 1.0);
            frame.lower.column_mut(axis).scale_mut(stretch);
            change = change.max(mean.abs() + stretch.ln().abs());
        }
    }
    change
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
    mutua_numerics::exponentiate(weights, 0.0);
    for (i, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| !weight.is_finite()) {
        // So far out there is no mass, but a chart may round to its boundary, or a formula overflow.
        if z[i..].iter().step_by(BATCH).any(|z| z.abs() > 10.0) {
            *weight = 0.0;
        }
    }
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
        let (mut slopes, mut rates) = ([0.0; BATCH], [TAU; BATCH]);
        // `t = s l (1 + c l²)^−¼` of a logistic `l` is logistic for c = 0, and all but normal for
        // c = 0.045. Many dimensions need a close fit; a few can afford heavier tails.
        let (size, normality) = (self.frame.axes.len() as f64, self.frame.normality);
        let (s, c) =
            (0.53 + 0.1 * normality + 2.0 / (1.0 + size * size), 0.045 * normality * normality);
        for (axis, t) in z.chunks_exact_mut(BATCH).enumerate() {
            let uniform = self.uniform.coordinate(axis);
            if self.frame.axes[axis] == Axis::Angle {
                t.iter_mut().zip(uniform).for_each(|(t, u)| *t = (u - 0.5) * TAU);
                rates.fill(TAU);
            } else {
                for at in (0..BATCH).step_by(L::LEN) {
                    let u = L::load(&uniform[at..]);
                    let logit = (u / u.complement()).ln();
                    let squeeze = logit.square() * c + 1.0;
                    let factor = L::constant(s) / squeeze.sqrt().sqrt();
                    (logit * factor).store(&mut t[at..]);
                    (factor * (squeeze + 1.0) / (squeeze * u * u.complement() * 2.0))
                        .store(&mut rates[at..]);
                }
            }
            self.frame.stretch(axis, t, &mut slopes);
            for at in (0..BATCH).step_by(L::LEN) {
                let ln_rate = (L::load(&rates[at..]) * L::load(&slopes[at..])).ln();
                (L::load(&self.ln_weights[at..]) + ln_rate).store(&mut self.ln_weights[at..]);
            }
        }
        let mut free = z.clone();
        self.frame.place::<L>(BATCH, &mut free);
        (z, free)
    }
}
