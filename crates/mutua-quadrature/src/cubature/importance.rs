//! Importance sampling about a peak, with randomised quasi-Monte Carlo points.

use std::f64::consts::TAU;

use mutua_core::{Error, Field, Method, Points, Result, wrap_angle};
use mutua_numerics::{Kernel, Lanes, dispatch};

use super::MAX_AXES;
use super::factor::Axis;
use super::frame::{Frame, LEAST_SHEAR};
use super::newton::Peak;
use super::peaks::Surveyed;
use super::piece::Piece;
use super::totals::{Job, Part, Totals};
use crate::cube::{Average, BATCH};
use crate::{Sobol, UnitCube};

/// A way to draw points whose density is close to that of a field.
pub trait Proposal: Sync {
    /// How many uniform numbers make one point.
    fn dimension(&self) -> usize;

    /// Writes the `points` that a batch from the unit cube gives, laid out as [`Points`] are, and for
    /// each the logarithm of a weight whose mean at that point is the reciprocal of their density.
    fn draw(&self, uniform: Points<'_>, points: &mut [f64], ln_weights: &mut [f64]);
}

/// Writes the weight of each point of a batch, and returns the points.
type Draw<'a> = dyn Fn(Points<'_>, &mut [f64]) -> Vec<f64> + Sync + 'a;

/// A caller's proposal for a field on points of this `width`.
pub(super) struct Proposed<'a> {
    pub(super) proposal: &'a dyn Proposal,
    pub(super) field: &'a dyn Field,
    pub(super) width: usize,
}

impl Proposed<'_> {
    fn ln_draw(&self, uniform: Points<'_>, ln_weights: &mut [f64]) -> Vec<f64> {
        let (mut points, mut ln_field) = (vec![0.0; self.width * BATCH], [0.0; BATCH]);
        self.proposal.draw(uniform, &mut points, ln_weights);
        self.field.ln_values(Points::new(&points, BATCH), &mut ln_field);
        // Only a point beyond the range of `f64` has no weight, and there is no mass there.
        ln_weights
            .iter_mut()
            .zip(ln_field)
            .for_each(|(own, field)| *own = (*own + field).max(f64::NEG_INFINITY));
        points
    }

    /// The logarithm of the unit of the weights, and `count` points with weights that sum to 1.
    pub(super) fn pilot(&self, count: usize, sobol: Sobol) -> (f64, Vec<(Vec<f64>, f64)>) {
        let (mut uniform, mut draws) = (vec![0.0; self.proposal.dimension() * BATCH], Vec::new());
        for first in (0..count).step_by(BATCH) {
            sobol.fill(first, BATCH, &mut uniform);
            let mut ln_weights = [0.0; BATCH];
            let points = self.ln_draw(Points::new(&uniform, BATCH), &mut ln_weights);
            draws.extend(
                (0..BATCH).map(|i| (Points::new(&points, BATCH).point(i).to_vec(), ln_weights[i])),
            );
        }
        let top = draws.iter().fold(f64::MIN, |top, own| top.max(own.1));
        let level = top + draws.iter().map(|own| (own.1 - top).exp()).sum::<f64>().ln();
        draws.iter_mut().for_each(|own| own.1 = (own.1 - level).exp());
        (level, draws)
    }

    pub(super) fn integrate(&self, job: &Job<'_>, level: f64) -> Totals {
        sample(job, self.proposal.dimension(), level, &|uniform, weights| {
            let points = self.ln_draw(uniform, weights);
            mutua_numerics::exponentiate(weights, level);
            points
        })
    }
}

pub(super) fn integrate(job: &Job<'_>, piece: &Piece<'_>, peaks: &[Peak], index: usize) -> Totals {
    integrate_in(job, piece, &adapted(piece, peaks, index, job.seed))
}

fn integrate_in(job: &Job<'_>, piece: &Piece<'_>, frame: &Frame<'_>) -> Totals {
    let level = frame.level + frame.ln_volume();
    sample(job, frame.axes.len(), level, &|uniform, weights| {
        draw(piece, frame, uniform, weights).points
    })
}

fn sample(job: &Job<'_>, dimension: usize, level: f64, draw: &Draw<'_>) -> Totals {
    let integrand = |uniform: Points<'_>, values: &mut [f64]| {
        let (weights, products) = values.split_at_mut(BATCH);
        let points = draw(uniform, weights);
        (job.functions)(Points::new(&points, BATCH), products);
        crate::weigh(products, weights);
    };
    // Past the budget, only the mass is worth more points, and only a few times as many.
    let is_enough = |index: usize, average: &Average, points: usize| {
        let budget =
            job.budget.map(|budget| if index == 0 { budget.saturating_mul(4) } else { budget / 2 });
        let share = if index == 0 && budget.is_some() { 2.0 } else { 1.0 };
        average.error <= share * job.tolerance * average.magnitude
            || budget.is_some_and(|budget| points > budget)
    };
    let averages =
        UnitCube::new(dimension).with_seed(job.seed).average(1 + job.count, &integrand, &is_enough);
    let part =
        |Average { value, error, magnitude }| Part { value, error, magnitude, failure: None };
    Totals::new(level, averages.into_iter().map(part).collect(), Method::QuasiMonteCarlo)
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

    /// The integrals over a space that has no isolated point.
    pub(super) fn integrate(&self, job: &Job<'_>) -> Totals {
        Totals::sum(
            self.proposals.iter().map(|(piece, frame)| integrate_in(job, piece, frame)).collect(),
        )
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
    let least_shear = if piece.axes().len() > MAX_AXES { 0.01 } else { LEAST_SHEAR };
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
    let averages = cube.average(1 + 2 * size, &powers, &|_, _, _| true);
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
    let (z, free) = dispatch(Mapping { frame, uniform, ln_weights: &mut ln_weights });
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

struct Mapping<'a> {
    frame: &'a Frame<'a>,
    uniform: Points<'a>,
    ln_weights: &'a mut [f64; BATCH],
}

impl Kernel for Mapping<'_> {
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
