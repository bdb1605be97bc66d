//! Whitening by the Cholesky factor at a peak, and a double-exponential map of each axis.

use std::f64::consts::TAU;

use mutua_core::{Points, wrap_angle};
use mutua_numerics::{Kernel, Lanes, Real, dispatch};
use nalgebra::{DMatrix, DVector};

use super::factor::Axis;
use super::newton::Peak;
use super::piece::Piece;

/// Past this many e-folds of distance, the steps in the logarithm of distance widen too.
const FAR_BEND: f64 = 5.0;
/// A shear of less than this share of an axis's width is left out. It would gain little, and where
/// the shearing axis has a heavy tail, it would draw that tail into a sliver.
pub(super) const LEAST_SHEAR: f64 = 0.25;
/// How many sds a lattice is moved towards a sheer side.
const LEAN: f64 = 3.5;
/// The degrees of freedom of the Student kernels that share the density out between peaks.
const SHARING: f64 = 30.0;

/// The map `free = centre + lower · z`, where each `z` is a function of its own coordinate `t`.
///
/// Along a line `z = b sinh(c sinh(t / bc))`, under which even a power tail soon vanishes. Along a circle
/// `tan(z / 2) = k tan(t / 2)`, which is periodic and crowds the nodes on a narrow peak.
#[derive(Debug, Clone)]
pub(super) struct Frame<'a> {
    pub(super) axes: &'a [Axis],
    pub(super) level: f64,
    pub(super) centre: DVector<f64>,
    pub(super) lower: DMatrix<f64>,
    /// From 0 to 1: how nearly the density falls as a normal one does, four sds out.
    pub(super) normality: f64,
    /// The `b`: steps widen beyond about this many sds.
    bend: f64,
    /// For each axis, from −1 to 1: how much more steeply the density falls ahead than behind.
    pub(super) skews: Vec<f64>,
    /// The `k` of each axis that is an angle.
    crowding: Vec<f64>,
    /// With several peaks, the frame of each.
    neighbours: Vec<Frame<'a>>,
}

struct Stretch<'a> {
    bend: f64,
    t: &'a mut [f64],
    slopes: &'a mut [f64],
}

impl Kernel for Stretch<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for (t, slopes) in self.t.chunks_mut(L::LEN).zip(self.slopes.chunks_mut(L::LEN)) {
            let (inner, inner_slope) = sinh_cosh(L::load(t) * (self.bend * FAR_BEND).recip());
            let (outer, outer_slope) = sinh_cosh(inner * FAR_BEND);
            (outer * self.bend).store(t);
            (outer_slope * inner_slope).store(slopes);
        }
    }
}

#[inline(always)]
fn sinh_cosh<R: Real>(x: R) -> (R, R) {
    let rising = x.exp() * 0.5;
    let falling = rising.recip() * 0.25;
    (rising - falling, rising + falling)
}

/// The map of a frame's first axis, which depends on no other.
#[derive(Debug, Clone, Copy)]
pub(super) struct FirstAxis {
    centre: f64,
    sd: f64,
    bend: f64,
    crowding: Option<f64>,
}

impl FirstAxis {
    pub(super) fn is_angle(self) -> bool {
        self.crowding.is_some()
    }

    /// The `t` of a free coordinate, and its derivative.
    pub(super) fn unstretch(self, free: f64) -> (f64, f64) {
        let gap = free - self.centre;
        match self.crowding {
            Some(k) => {
                let (sine, cosine) = (0.5 * gap).sin_cos();
                (2.0 * sine.atan2(k * cosine), k / (sine.square() + (k * cosine).square()))
            }
            None => {
                let bends = gap / (self.bend * self.sd);
                let far = bends.asinh() / FAR_BEND;
                (
                    self.bend * FAR_BEND * far.asinh(),
                    1.0 / (self.sd * bends.hypot(1.0) * far.hypot(1.0)),
                )
            }
        }
    }

    /// The centre and width of the peak; for an angle, of each of its images about `span`.
    pub(super) fn hints(self, span: [f64; 2]) -> impl Iterator<Item = (f64, f64)> {
        let turns = if self.is_angle() { -1..2 } else { 0..1 };
        let middle = span[0].midpoint(span[1]);
        let centre =
            if self.is_angle() { middle + wrap_angle(self.centre - middle) } else { self.centre };
        turns.map(move |turn| (centre + TAU * f64::from(turn), self.sd))
    }
}

impl<'a> Frame<'a> {
    pub(super) fn new(
        piece: &'a Piece<'_>,
        peaks: &[Peak],
        index: usize,
        least_shear: f64,
    ) -> Self {
        let axes = piece.axes();
        let mut frame = Self::sheared(axes, &peaks[index], least_shear);
        let lines: Vec<usize> = (0..axes.len()).filter(|&axis| axes[axis] != Axis::Angle).collect();
        if !lines.is_empty() {
            let offset = |point: usize, axis: usize| {
                frame.lower[(axis, lines[point / 2])] * [4.0, -4.0][point % 2]
            };
            let rises = peaks[index].rises(piece, 2 * lines.len(), offset);
            let least_fall = -rises.iter().copied().fold(f64::MIN, f64::max);
            frame.normality = (0.25 * least_fall - 1.0).clamp(0.0, 1.0);
            frame.bend = 3.0 * (1.0 + frame.normality);
            for (&axis, rises) in lines.iter().zip(rises.chunks(2)) {
                let [ahead, behind] = [rises[0], rises[1]].map(|rise| (-rise).clamp(1.0, 100.0));
                frame.skews[axis] = (ahead - behind) / (ahead + behind);
            }
        }
        if peaks.len() > 1 {
            frame.neighbours = peaks.iter().map(|peak| Self::alone(axes, peak)).collect();
            frame.neighbours.swap(0, index);
        }
        frame
    }

    pub(super) fn alone(axes: &'a [Axis], peak: &Peak) -> Self {
        Self::sheared(axes, peak, 0.0)
    }

    fn sheared(axes: &'a [Axis], peak: &Peak, least_shear: f64) -> Self {
        // A QR factorisation gives the Cholesky factor without squaring the condition number.
        let mut lower = if axes.is_empty() {
            peak.basis.clone()
        } else {
            peak.basis.transpose().qr().r().transpose()
        };
        for (index, mut column) in lower.column_iter_mut().enumerate() {
            column *= column[index].signum();
        }
        // A shear along an angle would not be periodic, and what is left out goes into the width.
        let mut crowding = vec![1.0; axes.len()];
        for (row, &axis) in axes.iter().enumerate() {
            let mut sd = lower[(row, row)];
            for column in 0..row {
                if axes[column] == Axis::Angle
                    || lower[(row, column)].abs() < least_shear * lower[(row, row)]
                {
                    sd = sd.hypot(std::mem::take(&mut lower[(row, column)]));
                }
            }
            if axis == Axis::Angle {
                (crowding[row], lower[(row, row)]) = ((2.0 * sd).min(1.0), 1.0);
            } else {
                lower[(row, row)] = sd;
            }
        }
        Self {
            axes,
            level: peak.ln_value,
            centre: peak.free.clone(),
            lower,
            normality: 0.0,
            skews: vec![0.0; axes.len()],
            bend: 1.0,
            crowding,
            neighbours: Vec::new(),
        }
    }

    /// Moves the centre, where the steps are shortest, to the steep side of each axis.
    pub(super) fn leaning(mut self) -> Self {
        for (axis, &skew) in self.skews.iter().enumerate() {
            self.centre.axpy(LEAN * skew, &self.lower.column(axis), 1.0);
        }
        self
    }

    /// About the `t` of the peak, once the frame [leans](Self::leaning).
    pub(super) fn peak_place(&self, axis: usize) -> f64 {
        -self.bend * (LEAN * self.skews[axis] / self.bend).asinh()
    }

    /// The logarithm of the determinant of `lower`.
    pub(super) fn ln_volume(&self) -> f64 {
        (0..self.axes.len()).map(|axis| self.lower[(axis, axis)].ln()).sum()
    }

    /// The width of the peak along an axis, with the earlier ones held.
    pub(super) fn sd(&self, axis: usize) -> f64 {
        match self.axes[axis] {
            Axis::Angle => 0.5 * self.crowding[axis],
            _ => self.lower[(axis, axis)],
        }
    }

    pub(super) fn first_axis(&self) -> FirstAxis {
        let crowding = (self.axes[0] == Axis::Angle).then_some(self.crowding[0]);
        FirstAxis { centre: self.centre[0], sd: self.sd(0), bend: self.bend, crowding }
    }

    /// Replaces each `t` of an axis by its `z`, and writes `dz/dt`.
    pub(super) fn stretch(&self, axis: usize, t: &mut [f64], slopes: &mut [f64]) {
        if self.axes[axis] == Axis::Angle {
            let k = self.crowding[axis];
            for (t, slope) in t.iter_mut().zip(slopes) {
                let (sine, cosine) = (0.5 * *t).sin_cos();
                (*t, *slope) =
                    (2.0 * (k * sine).atan2(cosine), k / (cosine.square() + (k * sine).square()));
            }
            return;
        }
        dispatch(Stretch { bend: self.bend, t, slopes });
    }

    /// Replaces the `z` of `count` points by their free coordinates.
    #[inline(always)]
    pub(super) fn place<L: Lanes>(&self, count: usize, z: &mut [f64]) {
        for row in (0..self.axes.len()).rev() {
            let (earlier, own) = z[..(row + 1) * count].split_at_mut(row * count);
            let diagonal = self.lower[(row, row)];
            own.iter_mut().for_each(|value| *value *= diagonal);
            for (column, earlier) in earlier.chunks_exact(count).enumerate() {
                if self.lower[(row, column)] == 0.0 {
                    continue;
                }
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
