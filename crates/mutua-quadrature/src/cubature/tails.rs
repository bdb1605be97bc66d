//! The tail index of each marginal, measured far beyond where an integral would stop looking.
//!
//! Let `u` be the logarithm of a coordinate's distance from the peak, or of its nearness to a
//! boundary. The marginal density of `u` is followed outward, doubling `u` at each rung. If it falls
//! as `exp(−p u)`, the moments of order below `p` exist. If it falls as a power of `u`, none does,
//! however steep the power: its slope halves at each rung, which shows long before a moment's
//! integrand turns upward.

use std::f64::consts::LN_2;

use mutua_core::{Points, Result, Space, parallel};
use nalgebra::{DMatrix, DVector};

use super::Cubature;
use super::factor::Axis;
use super::nested::Nest;
use super::newton::{self, Peak};
use super::piece::Piece;

/// The nearest that the rungs come to a boundary, as a share of its size: five digits are left.
const NEAREST: f64 = 1e-11;
/// The first rung is at least this `u`, since a nearer one is in the core of the peak.
const FIRST_RUNG: f64 = 2.0;
/// How far a measured index may be from the true one.
const MARGIN: f64 = 0.02;
/// A slice wider than this in a logarithm is a shelf, whose mass its curvature does not tell.
const MAX_LOG_WIDTH: f64 = 100.0;
/// The Newton steps in one slice. From a good guess it takes about five; with no peak, any number.
const MAX_STEPS: usize = 40;

/// How the marginal density of one entry dies away.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tail {
    /// The index `p` at the lower and the upper end. It is negative where the mass is infinite.
    pub indices: [f64; 2],
    /// Whether the entry grows without bound at each end.
    pub is_unbounded: [bool; 2],
}

impl Tail {
    /// One that has every moment.
    pub const LIGHT: Self = Self { indices: [f64::INFINITY; 2], is_unbounded: [true; 2] };
    /// The farthest `u`, at which squares still fit in `f64`.
    pub const MAX_REACH: f64 = 300.0;

    /// How many of the first two moments are finite.
    pub fn finite_moments(self) -> u32 {
        let is_light = |order: u32, end: usize| {
            !self.is_unbounded[end] || self.indices[end] > f64::from(order) + MARGIN
        };
        (1..=2).rfind(|&order| is_light(order, 0) && is_light(order, 1)).unwrap_or(0)
    }

    /// The end at which the mass is infinite, if any: 0 for the lower and 1 for the upper.
    pub fn divergence(self) -> Option<usize> {
        self.indices.iter().position(|&index| index < 0.0)
    }

    /// That of the reciprocal of a positive entry.
    #[must_use]
    pub fn reciprocal(self) -> Self {
        Self { indices: [self.indices[1], self.indices[0]], ..self }
    }
}

impl Cubature<'_> {
    /// The tail of each entry, followed from the first [start](Self::start) to a logarithm of
    /// `reach`, up to [`Tail::MAX_REACH`]. A tail that cannot be followed is taken to be light.
    ///
    /// # Errors
    /// The space is not connected and continuous, or a start has the wrong size.
    pub fn tails(&self, reach: f64) -> Result<Vec<Tail>> {
        let (piece, peaks) = self.lenient_survey()?;
        let (peak, size) = (&peaks[0], piece.axes().len());
        let index = |axis: usize, sign: f64| {
            let rungs = rungs(&piece, peak, axis, sign, reach.min(Tail::MAX_REACH));
            if size > 2 || !Nest::suits(self.space) {
                let mut slices = vec![Slice::at_peak(peak)];
                return follow(rungs, &mut |u, at| {
                    Slice::next(&mut slices, &piece, peak, axis, [u, at])
                });
            }
            // Integrated slices hold even where one is a long shelf.
            let (nest, mut previous) = (Nest::new(self, &piece, &peaks, axis), f64::NEG_INFINITY);
            follow(rungs, &mut |_, at| {
                let (value, is_certain) = nest.rough_slice(at);
                let has_risen = value >= std::mem::replace(&mut previous, value);
                (is_certain || has_risen).then_some(value)
            })
        };
        let indices = parallel::map_indices(2 * size, |end| index(end / 2, [-1.0, 1.0][end % 2]));
        let mut tails = vec![Tail::LIGHT; self.space.width()];
        for (axis, &indices) in indices.as_chunks::<2>().0.iter().enumerate() {
            let factor = piece.factor_of(axis);
            for &entry in &factor.entries {
                let least = indices[0].min(indices[1]);
                // A matrix is the square of its coordinates, and its entries share their tails.
                let (own, is_unbounded) = match (factor.space, piece.axes()[axis]) {
                    (&Space::Interval { low, high }, _) => {
                        (indices, [low, high].map(f64::is_infinite))
                    }
                    (Space::PositiveDefinite { .. }, Axis::Linear) => {
                        ([f64::INFINITY, 0.5 * least], [false, true])
                    }
                    (Space::PositiveDefinite { .. }, _) => {
                        (indices.map(|own| 0.5 * own), [false, true])
                    }
                    _ => ([least, f64::INFINITY], [false; 2]),
                };
                let indices = [0, 1].map(|end| tails[entry].indices[end].min(own[end]));
                tails[entry] = Tail { indices, is_unbounded };
            }
        }
        Ok(tails)
    }
}

/// The `u` of each rung towards one end of an axis, its coordinate, and the logarithm of `d coordinate / du`.
fn rungs(piece: &Piece<'_>, peak: &Peak, axis: usize, sign: f64, reach: f64) -> Vec<[f64; 3]> {
    let (centre, width) = (peak.free[axis], peak.basis.row(axis).norm());
    let reach = match *piece.factor_of(axis).space {
        Space::Circle | Space::Sphere { .. } => 0.0,
        Space::Interval { low, high } => {
            let end = if sign > 0.0 { high.abs() } else { low.abs() };
            let length = if (high - low).is_finite() { (high - low).max(end) } else { 1.0 };
            if end.is_finite() {
                reach.min((length / (NEAREST * end)).ln() - sign * centre)
            } else {
                reach
            }
        }
        _ => reach,
    };
    let rung = |u: f64| match piece.axes()[axis] {
        Axis::Linear => [u, centre + sign * width * u.exp(), u],
        _ => [u, centre + sign * u, 0.0],
    };
    (-7..=0).map(|power| reach * 2_f64.powi(power)).filter(|&u| u >= FIRST_RUNG).map(rung).collect()
}

/// The index, from `ln_slice(u, coordinate)` at each rung for as long as it can be had.
fn follow(rungs: Vec<[f64; 3]>, ln_slice: &mut dyn FnMut(f64, f64) -> Option<f64>) -> f64 {
    let mut heights: Vec<[f64; 2]> = Vec::new();
    for [u, at, ln_jacobian] in rungs {
        let Some(height) = ln_slice(u, at).filter(|own| own.is_finite()) else { break };
        heights.push([u, height + ln_jacobian]);
        if let [.., a, b, c] = heights[..]
            && slope(b, c) < 1e3 * slope(a, b).min(-1.0)
        {
            break;
        }
    }
    limit_of_slopes(&heights)
}

fn slope(near: [f64; 2], far: [f64; 2]) -> f64 {
    (far[1] - near[1]) / (far[0] - near[0])
}

/// The limit of minus the slope: 0 for a power of `u` that has a finite mass, and −1 for any infinite mass.
fn limit_of_slopes(heights: &[[f64; 2]]) -> f64 {
    let [.., a, b, c] = *heights else { return f64::INFINITY };
    let (earlier, last) = (slope(a, b), slope(b, c));
    // Each rung spans twice the `u` of the one before, so its density must be less than half.
    let holds_less = |near: [f64; 2], far: [f64; 2]| near[1] - far[1] > (1.0 + MARGIN) * LN_2;
    // A fall that is still steepening has met a wall, or is the core of a narrow peak.
    if last < 1.5 * earlier && holds_less(a, b) {
        return f64::INFINITY;
    }
    // Richardson's extrapolation takes the `q` out of the slope of −p u − q ln u.
    let limit = if earlier < last { 2.0 * last - earlier } else { last };
    // Less than 0.03 over a rung is within the error of the slices.
    if -limit > (0.4 * last.abs()).max(0.03 / (c[0] - b[0])) {
        -limit
    } else if holds_less(b, c) {
        0.0
    } else if holds_less(a, b) && heights.len() > 3 {
        // A turn at the last rung alone may be rounding.
        limit_of_slopes(&heights[..heights.len() - 1]).min(if last < 0.0 {
            0.0
        } else {
            f64::INFINITY
        })
    } else {
        -1.0
    }
}

/// The peak of the density with one axis held, whose mass Laplace's method gives.
#[derive(Clone)]
struct Slice {
    u: f64,
    centre: DVector<f64>,
    widths: DVector<f64>,
}

impl Slice {
    fn at_peak(peak: &Peak) -> Self {
        Self {
            u: 0.0,
            centre: peak.free.clone(),
            widths: peak.covariance().diagonal().map(f64::sqrt),
        }
    }

    /// Adds the slice at the next rung to the `earlier` ones, and returns the logarithm of its mass.
    fn next(
        earlier: &mut Vec<Self>,
        piece: &Piece<'_>,
        peak: &Peak,
        axis: usize,
        [u, at]: [f64; 2],
    ) -> Option<f64> {
        // Its peak may be where the last one was, or further the way that they were going.
        let (last, axes) = (earlier.last()?, piece.axes());
        let (mut centres, mut widths) =
            ([last.centre.clone(), last.centre.clone()], last.widths.clone());
        if let [.., before, _] = &earlier[..] {
            let ahead = (u - last.u) / (last.u - before.u);
            centres[1] += (&last.centre - &before.centre) * ahead;
            for own in (0..axes.len()).filter(|&own| axes[own] == Axis::Linear) {
                widths[own] *= (last.widths[own] / before.widths[own]).powf(ahead);
            }
        } else {
            let covariance = peak.covariance();
            centres[1] +=
                covariance.column(axis) * ((at - last.centre[axis]) / covariance[(axis, axis)]);
        }
        let basis = DMatrix::from_diagonal(&widths).remove_column(axis);
        let guesses = centres.map(|mut free| {
            free[axis] = at;
            let ln_value = piece.ln_densities(Points::new(free.as_slice(), 1))[0];
            Peak { free, ln_value, basis: basis.clone() }
        });
        let finite = guesses.into_iter().filter(|guess| guess.ln_value.is_finite());
        let mut found = finite.max_by(|a, b| a.ln_value.total_cmp(&b.ln_value))?;
        if axes.len() > 1 {
            found = newton::maximise_within(piece, found, MAX_STEPS).ok()?;
            newton::refine(piece, &mut found);
        }
        let mut slice = Self { u, ..Self::at_peak(&found) };
        slice.widths[axis] = last.widths[axis];
        let is_shelf =
            |own: usize| axes[own] == Axis::Logarithmic && slice.widths[own] > MAX_LOG_WIDTH;
        if (0..axes.len()).any(|own| own != axis && is_shelf(own)) {
            return None;
        }
        earlier.push(slice);
        let triangle = found.basis.remove_row(axis).lu().u();
        Some(found.ln_value + triangle.diagonal().iter().map(|own| own.abs().ln()).sum::<f64>())
    }
}
