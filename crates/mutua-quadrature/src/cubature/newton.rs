//! Newton's method by finite differences, in a basis that is whitened as it goes.

use mutua_core::SymmetricEigen;
use mutua_core::{Error, Points, Result, wrap_angle};
use nalgebra::{DMatrix, DVector};
use smallvec::SmallVec;

use super::factor::Axis;
use super::piece::Piece;

pub(super) const MAX_STEPS: usize = 400;
/// The multiples of a Newton step that are tried: 1 and longer ones, then shorter ones.
const MULTIPLES: [f64; 16] =
    [1.0, 1.5, 2.2, 4.0, 8.0, 32.0, 256.0, 4096.0, 0.7, 0.4, 0.2, 0.05, 1e-2, 1e-3, 1e-5, 1e-8];
/// The farthest that one step moves a logarithm.
const LONGEST_LOG_STEP: f64 = 16.0;

/// A local maximum of a density.
#[derive(Debug, Clone)]
pub(super) struct Peak {
    pub(super) free: DVector<f64>,
    pub(super) ln_value: f64,
    /// Columns along which the logarithm has a curvature of about −1, and no cross terms. With
    /// fewer columns than axes, the search keeps to the slice that they span.
    pub(super) basis: DMatrix<f64>,
}

impl Peak {
    /// A start for a search.
    pub(super) fn new(piece: &Piece<'_>, free: Vec<f64>) -> Self {
        let ln_value = piece.ln_densities(Points::new(&free, 1))[0];
        Self::at(DVector::from_vec(free), ln_value)
    }

    pub(super) fn at(free: DVector<f64>, ln_value: f64) -> Self {
        let basis = DMatrix::identity(free.len(), free.len());
        Self { free, ln_value, basis }
    }

    pub(super) fn covariance(&self) -> DMatrix<f64> {
        &self.basis * self.basis.transpose()
    }

    /// Whether `other` is within about one sd.
    pub(super) fn is_near(&self, other: &Self, axes: &[Axis]) -> bool {
        let mut gap = &other.free - &self.free;
        for (gap, _) in gap.iter_mut().zip(axes).filter(|(_, axis)| **axis == Axis::Angle) {
            *gap = wrap_angle(*gap);
        }
        self.basis.clone().lu().solve(&gap).is_none_or(|whitened| whitened.norm() < 1.0)
    }

    /// The rounding of the logarithm.
    fn noise(&self) -> f64 {
        4.0 * f64::EPSILON * (self.ln_value.abs() + 1.0)
    }

    /// How far the logarithm rises at `count` points, whose offsets `offset(point, axis)` gives.
    /// Where it is not finite, it falls without end.
    pub(super) fn rises(
        &self,
        piece: &Piece<'_>,
        count: usize,
        offset: impl Fn(usize, usize) -> f64,
    ) -> Vec<f64> {
        let mut free = SmallVec::<[f64; 64]>::from_elem(0.0, count * self.free.len());
        for (axis, (centre, free)) in
            self.free.iter().zip(free.chunks_mut(count.max(1))).enumerate()
        {
            free.iter_mut()
                .enumerate()
                .for_each(|(point, free)| *free = centre + offset(point, axis));
        }
        let mut rises = piece.ln_densities(Points::new(&free, count));
        for rise in &mut rises {
            *rise = if rise.is_finite() { *rise - self.ln_value } else { f64::NEG_INFINITY };
        }
        rises
    }

    /// The rises a `step` forward and back along each column, then along each sum of two.
    fn stencil(&self, piece: &Piece<'_>, step: f64) -> Vec<f64> {
        let size = self.basis.ncols();
        let singles = (0..size).map(|i| (i, i));
        let mut pairs = SmallVec::<[_; 16]>::from_iter(singles);
        (0..size).for_each(|i| pairs.extend((0..i).map(|j| (i, j))));
        self.rises(piece, 2 * pairs.len(), |point, axis| {
            let (i, j) = pairs[point / 2];
            let along = self.basis[(axis, i)] + if i == j { 0.0 } else { self.basis[(axis, j)] };
            if point % 2 == 0 { step * along } else { -step * along }
        })
    }

    /// Moves to the best of the multiples of `step`, and returns the gain.
    fn advance(&mut self, piece: &Piece<'_>, step: &DVector<f64>) -> f64 {
        let logarithms =
            step.iter().zip(piece.axes()).filter(|(_, axis)| **axis == Axis::Logarithmic);
        let longest = logarithms
            .fold(f64::MAX, |longest, (step, _)| longest.min(LONGEST_LOG_STEP / step.abs()));
        let multiples = MULTIPLES.map(|multiple| (multiple * longest.min(1.0)).min(longest));
        let rises = self.rises(piece, multiples.len(), |point, axis| multiples[point] * step[axis]);
        // A long step counts only if the way to it rises: far values may be rounding alone.
        let rising = (1..8).take_while(|&k| rises[k] > rises[k - 1].max(0.0));
        let best =
            rising.chain(8..16).fold(0, |best, k| if rises[k] > rises[best] { k } else { best });
        if rises[best] <= 0.0 {
            return 0.0;
        }
        self.free.axpy(multiples[best], step, 1.0);
        self.ln_value += rises[best];
        rises[best]
    }

    /// Takes the value afresh, since a sum of gains keeps the rounding of the lowest point.
    fn revalue(&mut self, piece: &Piece<'_>) {
        self.ln_value = piece.ln_densities(Points::new(self.free.as_slice(), 1))[0];
    }
}

/// The gradient, and minus the Hessian, from a [stencil](Peak::stencil) of this step.
fn differences(rises: &[f64], size: usize, step: f64) -> (DVector<f64>, DMatrix<f64>) {
    let bend = |pair: usize| -(rises[2 * pair] + rises[2 * pair + 1]) / (step * step);
    let gradient = DVector::from_fn(size, |i, _| (rises[2 * i] - rises[2 * i + 1]) / (2.0 * step));
    let curvature = DMatrix::from_fn(size, size, |i, j| {
        if i == j {
            return bend(i);
        }
        let (row, column) = (i.max(j), i.min(j));
        let cross = 0.5 * (bend(size + row * (row - 1) / 2 + column) - bend(i) - bend(j));
        if cross.is_finite() { cross } else { 0.0 }
    });
    (gradient, curvature)
}

/// Stands in for the values past an edge of the support, so that a peak may sit on that edge.
fn mirror_at_walls(rises: &mut [f64]) {
    const STEEP: f64 = -1e100;
    for pair in rises.chunks_mut(2) {
        for side in 0..2 {
            if pair[side] == f64::NEG_INFINITY {
                pair[side] = -pair[1 - side].abs();
            }
            pair[side] = pair[side].max(STEEP);
        }
    }
}

/// Scales one column to unit curvature, by steps that shorten whenever they change direction.
#[derive(Clone, Copy)]
struct ColumnScaler {
    reach: f64,
    last: f64,
}

impl ColumnScaler {
    fn factor(&mut self, curvature: f64) -> f64 {
        let wanted = curvature.abs().sqrt().recip();
        let has_turned = (wanted - 1.0) * (self.last - 1.0) < 0.0;
        self.reach =
            if has_turned { self.reach.powf(0.4).max(1.05) } else { self.reach.powf(1.5).min(1e3) };
        self.last = wanted.clamp(self.reach.recip(), self.reach);
        self.last
    }
}

/// Moves to within a small part of an sd of a maximum. The basis describes the density over about
/// half an sd, which suits a kink or a flat top as well as a smooth peak.
pub(super) fn maximise(piece: &Piece<'_>, peak: Peak) -> Result<Peak> {
    maximise_within(piece, peak, MAX_STEPS)
}

/// The same in at most this many `steps`.
pub(super) fn maximise_within(piece: &Piece<'_>, mut peak: Peak, steps: usize) -> Result<Peak> {
    let (size, axes) = (peak.basis.ncols(), 0..peak.free.len());
    let mut scalers = vec![ColumnScaler { reach: 16.0, last: 1.0 }; size];
    let (mut rests, mut has_risen_far) = (0, false);
    for _ in 0..steps {
        let step = (1e3 * peak.noise()).sqrt().max(0.5);
        let mut rises = peak.stencil(piece, step);
        mirror_at_walls(&mut rises[..2 * size]);
        let (gradient, mut curvature) = differences(&rises, size, step);
        // However flat the density is along a circle, its width there is a radian or two.
        let is_angle = |axis: usize| f64::from(piece.axes()[axis] == Axis::Angle);
        let angles = peak.basis.map_with_location(|axis, _, entry| entry * is_angle(axis));
        let slack = |i: usize| 0.125 * step * step * angles.column(i).norm_squared() - peak.noise();
        let is_top = (0..2 * size).all(|point| rises[point] < slack(point / 2));
        if piece.axes().contains(&Axis::Angle) {
            curvature += angles.tr_mul(&angles) * 0.25;
        }

        let is_balanced = |curvature: &f64| (0.25..4.0).contains(curvature);
        let is_scaled = curvature.diagonal().iter().all(|bend| is_balanced(&bend.abs()));
        let (newton, stretch, is_white) = if is_scaled {
            let eigen = SymmetricEigen::new(size, |i, j| curvature[(i, j)])?;
            let vectors = DMatrix::from_column_slice(size, size, eigen.vectors.entries());
            // Along a flat or upturned direction the step is long, but not infinite.
            let bends = DVector::from_fn(size, |i, _| eigen.values[i].abs().max(1e-4));
            let newton = &vectors * vectors.tr_mul(&gradient).component_div(&bends);
            let lengths =
                DMatrix::from_diagonal(&bends.map(|bend| bend.sqrt().recip().clamp(0.3, 16.0)));
            (newton, &vectors * lengths * vectors.transpose(), eigen.values.iter().all(is_balanced))
        } else {
            let newton =
                gradient.zip_map(&curvature.diagonal(), |slope, bend| slope / bend.abs().max(1e-4));
            let lengths = DVector::from_fn(size, |i, _| scalers[i].factor(curvature[(i, i)]));
            (newton, DMatrix::from_diagonal(&lengths), false)
        };

        let is_still = is_top && is_white && newton.dot(&gradient) < 0.02;
        let mut gain = if is_still { 0.0 } else { peak.advance(piece, &(&peak.basis * newton)) };
        if gain <= peak.noise() && !is_top {
            // A saddle or a kink misleads the gradient, but some point of the stencil is higher.
            let best =
                (0..2 * size).fold(0, |best, k| if rises[k] > rises[best] { k } else { best });
            let along = peak.basis.column(best / 2) * if best % 2 == 0 { step } else { -step };
            gain += peak.advance(piece, &along);
        }
        if gain > 1e3 {
            peak.revalue(piece);
        }
        let is_resting = is_top && is_scaled && gain < 0.02 + peak.noise();
        rests += usize::from(is_resting);
        if is_resting && !is_white && rests >= 8 {
            return Ok(peak);
        }
        peak.basis *= stretch;
        if is_resting && is_white {
            return Ok(peak);
        }
        let extent = |axis: usize| peak.free[axis].abs().max(1e-3 * peak.basis.row(axis).amax());
        has_risen_far |= axes.clone().any(|axis| extent(axis) > 30.0);
        if axes.clone().any(|axis| extent(axis) > piece.axes()[axis].limit()) {
            break;
        }
    }
    Err(if has_risen_far {
        Error::Divergent("the search for a mode runs off to a boundary, so the integral".into())
    } else {
        Error::NotConverged("the search for a mode".into())
    })
}

/// Finds a maximum, and the curvature at it, as accurately as rounding allows.
pub(super) fn polish(piece: &Piece<'_>, mut peak: Peak) -> Result<Peak> {
    if refine(piece, &mut peak) { Ok(peak) } else { pattern_search(piece, peak) }
}

/// Takes Newton steps of fourth order, and says whether they converged, as they do on a smooth peak.
pub(super) fn refine(piece: &Piece<'_>, peak: &mut Peak) -> bool {
    let size = peak.basis.ncols();
    let widest = (0..peak.free.len()).filter(|&axis| piece.axes()[axis] != Axis::Linear);
    let widest = widest.fold(1.0_f64, |widest, axis| widest.max(peak.basis.row(axis).amax()));
    for _ in 0..if size == 0 { 0 } else { 30 } {
        let step = peak.noise().powf(0.2) * 2.0 / widest;
        let [(near_slope, near_bend), (far_slope, far_bend)] =
            [step, 2.0 * step].map(|step| differences(&peak.stencil(piece, step), size, step));
        let is_smooth = (&near_bend - &far_bend).amax() < 0.05 * near_bend.amax();
        // Richardson's extrapolation removes the errors of second order.
        let (gradient, curvature) =
            ((near_slope * 4.0 - far_slope) / 3.0, (near_bend * 4.0 - far_bend) / 3.0);
        let Some(factor) = curvature.cholesky().filter(|_| is_smooth) else { break };
        let newton = factor.solve(&gradient);
        let shift = &peak.basis * &newton;
        if newton.dot(&gradient) > 1e4 * peak.noise() {
            if peak.advance(piece, &shift) == 0.0 {
                break;
            }
        } else {
            // So short a step gains too little for the values to show it.
            peak.free += shift;
            peak.revalue(piece);
            if let Some(whitened) = factor.l().solve_lower_triangular(&peak.basis.transpose()) {
                peak.basis = whitened.transpose();
            }
            return true;
        }
    }
    false
}

/// Closes in on a maximum at a kink, along the axes and the columns in turn.
fn pattern_search(piece: &Piece<'_>, mut peak: Peak) -> Result<Peak> {
    let size = peak.free.len();
    let sds = DMatrix::from_diagonal(&peak.covariance().diagonal().map(f64::sqrt));
    let mut length = 1.0;
    for _ in 0..MAX_STEPS {
        let mut gain = 0.0;
        for (column, sign) in (0..size).flat_map(|column| [(column, 1.0), (column, -1.0)]) {
            gain += peak.advance(piece, &(sds.column(column) * (sign * length)));
            gain += peak.advance(piece, &(peak.basis.column(column) * (sign * length)));
        }
        length *= if gain <= peak.noise() { 0.1 } else { 0.7 };
        if length < 1e-14 {
            break;
        }
    }
    peak.revalue(piece);
    let rises = peak.stencil(piece, 0.05);
    if rises[..2 * size].iter().all(|&rise| rise < -peak.noise()) {
        Ok(peak)
    } else {
        Err(Error::Undefined("the field is flat at its top, so it has no single mode".into()))
    }
}
