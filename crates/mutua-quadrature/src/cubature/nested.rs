//! Nested integration of a costly density on up to three intervals or circles, by one
//! [`Profile`] inside another.
//!
//! Each line finds its own peak and its own width. So funnels, power-law tails and kinks cost little
//! more than a normal peak does, where a lattice about the mode would need millions of values.

mod profile;
mod survey;

use mutua_core::{Error, Estimate, Method, Points, Result, Space, parallel};
use mutua_numerics::{Matrix, Numbers, dot};

use self::profile::{Height, Line, Profile};
use self::survey::Guide;
use super::Cubature;
use super::factor::Axis;
use super::newton::Peak;
use super::piece::Piece;
use super::summary::{Centred, Summary};

/// The most dimensions. Each multiplies the work by about thirty.
pub(super) const MAX_NESTED: usize = 3;
/// A regression on the peak is believed up to about this many sds from it.
const REGRESSION_REACH: f64 = 8.0;
/// A peak wider than this in a logarithm is a shelf, whose curvature says nothing of its ends.
const MAX_LOG_SD: f64 = 5.0;

/// The axes of a piece in the order in which they are held, outermost first.
pub(super) struct Nest<'a> {
    cubature: &'a Cubature<'a>,
    piece: &'a Piece<'a>,
    order: Vec<usize>,
    /// The centre of each peak and the Cholesky factor of its covariance, in that order.
    peaks: Vec<(Vec<f64>, Matrix)>,
}

impl<'a> Nest<'a> {
    /// Whether it serves `space`.
    pub(super) fn suits(space: &Space) -> bool {
        fn is_plain(space: &Space) -> bool {
            match space {
                Space::Product(factors) => factors.iter().all(is_plain),
                _ => matches!(space, Space::Interval { .. } | Space::Circle),
            }
        }
        (1..=MAX_NESTED).contains(&space.dimension()) && is_plain(space)
    }

    pub(super) fn new(
        cubature: &'a Cubature<'a>,
        piece: &'a Piece<'a>,
        peaks: &[Peak],
        first: usize,
    ) -> Self {
        let (axes, size) = (piece.axes(), piece.axes().len());
        // A location is commonly the first entry, and is simplest with its scale held.
        let mut order: Vec<usize> = (0..size).rev().collect();
        order.sort_by_key(|&axis| axis != first);
        let in_order = |peak: &Peak| {
            let covariance = peak.covariance();
            let covariance = Matrix::from_fn(size, size, |i, j| covariance[(order[i], order[j])]);
            let (factor, sd) = (covariance.cholesky(), |i: usize| covariance[(i, i)].sqrt());
            let is_linear = |i: usize| axes[order[i]] == Axis::Linear;
            let is_sound = |i: usize| factor[(i, i)] > 0.0 && (is_linear(i) || sd(i) < MAX_LOG_SD);
            let upright = |i: usize, j: usize| {
                f64::from(i == j) * if is_linear(i) { sd(i) } else { sd(i).min(1.0) }
            };
            let factor =
                if (0..size).all(is_sound) { factor } else { Matrix::from_fn(size, size, upright) };
            (order.iter().map(|&axis| peak.free[axis]).collect(), factor)
        };
        let peaks = peaks.iter().map(in_order).collect();
        Self { cubature, piece, order, peaks }
    }

    /// What is known of the line along the next axis.
    fn guide(&self, held: &[f64]) -> Guide<'a> {
        let (depth, axis) = (held.len(), self.order[held.len()]);
        let guess = |(centre, factor): &(Vec<f64>, Matrix)| {
            let mut z = Numbers::new();
            let shear = |z: &[f64]| dot(z, factor.row(z.len()));
            for (place, at) in held.iter().enumerate() {
                let sds = (at - centre[place] - shear(&z)) / factor[(place, place)];
                let excess = (sds.abs() / REGRESSION_REACH).max(1.0);
                z.push(sds / excess * (1.0 + excess.ln()));
            }
            [centre[depth] + shear(&z), factor[(depth, depth)]]
        };
        let marks =
            self.cubature.marks.as_ref().filter(|marks| self.piece.axis_of(marks.entry) == axis);
        Guide {
            guesses: self.peaks.iter().map(guess).collect(),
            is_angle: self.piece.axes()[axis] == Axis::Angle,
            landmarks: marks.map_or(&[], |marks| &marks.landmarks),
            kinks: marks.map_or(&[], |marks| &marks.kinks),
            emphasis: None,
        }
    }

    /// The density along the next axis, with those after it integrated out.
    fn line(&self, held: &[f64], points: &[f64], tolerances: &[f64]) -> Vec<Height> {
        let (count, limit) = (points.len(), self.piece.axes()[self.order[held.len()]].limit());
        // What cannot be had is unknown, which counts against the error if it matters.
        let unknown = Height { value: f64::NAN, error: 0.0 };
        if held.len() + 1 < self.order.len() {
            let slice = |index: usize| {
                let held: Numbers = held.iter().copied().chain([points[index]]).collect();
                let line: &Line<'_> = &|points, tolerances| self.line(&held, points, tolerances);
                let mass = || Profile::ln_mass_of(&self.guide(&held), line, tolerances[index]).ok();
                (points[index].abs() < limit).then(mass).flatten().unwrap_or(unknown)
            };
            return match held {
                [] => parallel::map_indices(count, slice),
                _ => (0..count).map(slice).collect(),
            };
        }
        let mut free = points.repeat(self.order.len());
        for (&axis, &at) in self.order.iter().zip(held) {
            free[axis * count..][..count].fill(at);
        }
        let values = self.piece.ln_densities(Points::new(&free, count));
        let height = |(&value, at): (&f64, &f64)| {
            if at.abs() < limit { Height { value, error: 0.0 } } else { unknown }
        };
        values.iter().zip(points).map(height).collect()
    }

    /// The logarithm of the first axis's marginal density at `at`, to two digits, and whether that
    /// is certain. If it is not, the density is at least as much.
    pub(super) fn rough_slice(&self, at: f64) -> (f64, bool) {
        let Height { value, error } = self.line(&[], &[at], &[3e-3])[0];
        (value, error < 0.1)
    }

    /// The mass, and the summary of the `quantity` whose entry is on the first axis.
    pub(super) fn summary(
        &self,
        quantity: Centred,
        tail: f64,
        tolerance: f64,
    ) -> Result<(Estimate, Summary)> {
        /// Beyond this logarithm of a moment's factor, the density that it multiplies underflows.
        const MAX_EMPHASIS: f64 = 600.0;
        let (space, guide) = (self.piece.factor_of(self.order[0]).space, self.guide(&[]));
        let value = |at: f64| {
            let mut entry = [0.0];
            space.point_at(&[at], &mut entry);
            (quantity.transform)(entry[0])
        };
        let [first, width] = guide.guesses[0];
        let quantity = Centred { centre: value(first), ..quantity };
        let offset = |at: f64| value(at) - quantity.centre;
        let unit = offset(first + width)
            .abs()
            .min(offset(first - width).abs())
            .max(f64::EPSILON * quantity.centre.abs() + f64::MIN_POSITIVE);
        let order = if quantity.is_angle { 0.0 } else { f64::from(quantity.finite_moments) };
        let emphasis = |at: f64| order * (offset(at).abs() / unit).clamp(1.0, 1e300).ln();
        let line: &Line<'_> = &|points, tolerances| {
            let mut heights = self.line(&[], points, tolerances);
            let pairs = heights.iter_mut().zip(points);
            pairs
                .filter(|pair| emphasis(*pair.1) > MAX_EMPHASIS)
                .for_each(|pair| pair.0.value = f64::NAN);
            heights
        };
        let profile = Profile::new(&Guide { emphasis: Some(&emphasis), ..guide }, line, tolerance)?;
        let Height { value: ln_mass, error } = profile.ln_mass();
        if ln_mass == f64::NEG_INFINITY {
            return Err(super::peaks::nothing_found());
        } else if !(error <= 0.1 && ln_mass.is_finite()) {
            return Err(Error::ToleranceMissed { value: ln_mass, error });
        }
        // Offsets from the centre of a narrow peak are rounded.
        let noise = 16.0 * f64::EPSILON * (quantity.centre.abs() / unit + first.abs() / width);
        let means = profile.means(&|at| quantity.powers(offset(at)), [unit, unit * unit], noise);
        let table = profile.cumulative()?;
        let quantile = |share: f64| {
            let [at, error] = profile.quantile(&table, share)?;
            let error = 0.5 * (value(at + error) - value(at - error)).abs();
            Ok(Estimate { value: value(at), error, method: Method::Quadrature })
        };
        let spread = quantity.spread([0, 1].map(|k| means.clone().map(|means| means[k])));
        let mass = Estimate { value: ln_mass, error, method: Method::Quadrature };
        Ok((mass, quantity.summary(spread, [tail, 0.5, 1.0 - tail].map(quantile))))
    }
}
