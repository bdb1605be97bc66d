//! Coordinates about one peak, in which the density is close to a standard normal one.

use mutua_core::Points;
use mutua_numerics::{Lanes, Real};
use nalgebra::{DMatrix, DVector};

use super::climb::Peak;
use super::piece::Axis;

/// Steps widen beyond about this many sds from the peak.
const BEND: f64 = 4.0;
/// The degrees of freedom of the Student kernels that share the density out between peaks.
const SHARING: f64 = 30.0;

/// The map `free = centre + lower · z`, where each `z` is a function of its own coordinate `t`.
///
/// Along a line `z = b sinh(t / b)`, under which a power tail falls exponentially. Along a circle
/// `tan(z / 2) = k tan(t / 2)`, which is periodic and crowds the nodes on a narrow peak.
#[derive(Debug, Clone)]
pub(super) struct Frame<'a> {
    pub(super) axes: &'a [Axis],
    pub(super) level: f64,
    pub(super) centre: DVector<f64>,
    pub(super) lower: DMatrix<f64>,
    /// The `k` of each axis that is an angle.
    crowding: Vec<f64>,
    /// With several peaks, the frame of each.
    neighbours: Vec<Frame<'a>>,
}

impl<'a> Frame<'a> {
    pub(super) fn new(axes: &'a [Axis], peaks: &[Peak], index: usize) -> Self {
        let mut frame = Self::alone(axes, &peaks[index]);
        if peaks.len() > 1 {
            frame.neighbours = peaks.iter().map(|peak| Self::alone(axes, peak)).collect();
            frame.neighbours.swap(0, index);
        }
        frame
    }

    pub(super) fn alone(axes: &'a [Axis], peak: &Peak) -> Self {
        // A QR factorisation gives the Cholesky factor without squaring the condition number.
        let mut lower = peak.basis.transpose().qr().r().transpose();
        let first_angle = axes.partition_point(|&axis| axis != Axis::Angle);
        let mut crowding = vec![1.0; axes.len()];
        for axis in first_angle..axes.len() {
            let mut among_angles =
                lower.view_mut((axis, first_angle), (1, axes.len() - first_angle));
            crowding[axis] = (2.0 * among_angles.norm()).min(1.0);
            among_angles.fill(0.0);
            lower[(axis, axis)] = 1.0;
        }
        Self {
            axes,
            level: peak.ln_value,
            centre: peak.free.clone(),
            lower,
            crowding,
            neighbours: Vec::new(),
        }
    }

    /// The logarithm of the determinant of `lower`.
    pub(super) fn ln_volume(&self) -> f64 {
        (0..self.axes.len()).map(|axis| self.lower[(axis, axis)].abs().ln()).sum()
    }

    /// The width of the peak along an axis, with the earlier ones held.
    pub(super) fn sd(&self, axis: usize) -> f64 {
        match self.axes[axis] {
            Axis::Angle => 0.5 * self.crowding[axis],
            _ => self.lower[(axis, axis)].abs(),
        }
    }

    /// Replaces each `t` of an axis by its `z`, and writes `dz/dt`.
    #[inline(always)]
    pub(super) fn stretch<L: Lanes>(&self, axis: usize, t: &mut [f64], slopes: &mut [f64]) {
        if self.axes[axis] == Axis::Angle {
            let k = self.crowding[axis];
            for (t, slope) in t.iter_mut().zip(slopes) {
                let (sine, cosine) = (0.5 * *t).sin_cos();
                (*t, *slope) =
                    (2.0 * (k * sine).atan2(cosine), k / (cosine.square() + (k * sine).square()));
            }
            return;
        }
        for (t, slopes) in t.chunks_mut(L::LEN).zip(slopes.chunks_mut(L::LEN)) {
            let rising = (L::load(t) * (1.0 / BEND)).exp();
            let falling = rising.recip();
            ((rising - falling) * (0.5 * BEND)).store(t);
            ((rising + falling) * 0.5).store(slopes);
        }
    }

    /// Replaces the `z` of `count` points by their free coordinates.
    #[inline(always)]
    pub(super) fn place<L: Lanes>(&self, count: usize, z: &mut [f64]) {
        for row in (0..self.axes.len()).rev() {
            let (earlier, own) = z[..(row + 1) * count].split_at_mut(row * count);
            let diagonal = self.lower[(row, row)];
            own.iter_mut().for_each(|value| *value *= diagonal);
            for (column, earlier) in earlier.chunks_exact(count).enumerate() {
                let entry = L::constant(self.lower[(row, column)]);
                for (own, z) in own.chunks_exact_mut(L::LEN).zip(earlier.chunks_exact(L::LEN)) {
                    L::load(z).mul_add(entry, L::load(own)).store(own);
                }
            }
            let centre = self.centre[row];
            own.iter_mut().for_each(|value| *value += centre);
        }
    }

    /// Multiplies each weight by this peak's share of the density. The shares are smooth, and sum to 1.
    pub(super) fn share_out(&self, free: Points<'_>, weights: &mut [f64]) {
        if let [own, others @ ..] = self.neighbours.as_slice() {
            for (index, weight) in weights.iter_mut().enumerate() {
                let point = free.point(index);
                let own = own.ln_kernel(&point);
                *weight /= 1.0
                    + others.iter().map(|other| (other.ln_kernel(&point) - own).exp()).sum::<f64>();
            }
        }
    }

    fn ln_kernel(&self, free: &[f64]) -> f64 {
        let mut z = mutua_numerics::Numbers::<f64>::new();
        let mut square = 0.0;
        for (row, &value) in free.iter().enumerate() {
            let shear: f64 =
                z.iter().enumerate().map(|(column, z)| self.lower[(row, column)] * z).sum();
            let gap = value - self.centre[row] - shear;
            let is_angle = self.axes[row] == Axis::Angle;
            z.push(gap / self.lower[(row, row)]);
            square +=
                (if is_angle { 2.0 * (0.5 * gap).sin() } else { gap } / self.sd(row)).square();
        }
        self.level - 0.5 * (SHARING + free.len() as f64) * (square / SHARING).ln_1p()
    }
}
