//! The marginals of two or three numbers, by one [`Profile`] inside another.
//!
//! Each line finds its own peak and its own width. So the funnels and the power-law tails that a few
//! rows give, and the kinks of a Laplace family, cost little more than a normal peak does, where a
//! lattice about the mode would need millions of sums over the rows.
//!
//! A [`Cubature`](mutua_quadrature::Cubature) also nests one rule in another, but only on two axes,
//! and it samples the density itself, at hundreds of nodes on each line. Here one value is a sum over
//! the rows or an integral, so each line fits the logarithm to some sixty values. The masses, moments
//! and quantiles of that fit are left to [`Integral`](mutua_quadrature::Integral).

mod profile;
mod survey;

use mutua_core::{Error, Estimate, Field, Method, Points, Result, Space, parallel};
use mutua_numerics::{Matrix, dot};

use self::profile::{Height, Line, Profile};
use self::survey::Guide;
use super::integration::Integration;
use super::report::{Marginals, marginal};
use super::summits::SEARCH_WEIGHT;
use crate::bayes::tails::{Tails, follow};
use crate::bayes::unrolled::{Axis, Factor};

/// The coordinates in the order in which they are held, outermost first.
struct Nest<'a> {
    measure: &'a dyn Field,
    order: Vec<usize>,
    /// The centre of each peak and the Cholesky factor of its covariance, in that order.
    peaks: Vec<(Vec<f64>, Matrix)>,
    angles: Vec<bool>,
    /// The coordinate of the location, which alone has landmarks and kinks.
    location: Option<usize>,
    landmarks: Vec<f64>,
    kinks: Vec<f64>,
}

impl Nest<'_> {
    fn guide<'a>(&'a self, held: &[f64], emphasis: &'a (dyn Fn(f64) -> f64 + Sync)) -> Guide<'a> {
        let (depth, axis) = (held.len(), self.order[held.len()]);
        let guess = |(centre, factor): &(Vec<f64>, Matrix)| {
            let mut z = Vec::with_capacity(depth);
            let shear = |z: &[f64]| dot(z, factor.row(z.len()));
            for (place, at) in held.iter().enumerate() {
                // A regression on the peak is not believed far from it.
                z.push(
                    8.0 * ((at - centre[place] - shear(&z)) / factor[(place, place)] / 8.0).asinh(),
                );
            }
            [centre[depth] + shear(&z), factor[(depth, depth)]]
        };
        let own = |places: &'a [f64]| if self.location == Some(axis) { places } else { &[] };
        Guide {
            guesses: self.peaks.iter().map(guess).collect(),
            is_angle: self.angles[axis],
            landmarks: own(&self.landmarks),
            kinks: own(&self.kinks),
            emphasis,
        }
    }

    /// The density along the next coordinate, with those after it integrated out.
    fn line(&self, held: &[f64], points: &[f64], tolerance: f64) -> Result<Vec<Height>> {
        let count = points.len();
        if held.len() + 1 < self.order.len() {
            let slice = |index: usize| {
                let held = [held, &points[index..=index]].concat();
                let line: &Line<'_> = &|points, tolerance| self.line(&held, points, tolerance);
                Profile::ln_mass_of(&self.guide(&held, &|_| 0.0), line, tolerance)
            };
            // A slice that cannot be had is unknown, which counts against the error if it matters.
            let height =
                |index: usize| slice(index).unwrap_or(Height { value: f64::NAN, error: 0.0 });
            return Ok(if held.is_empty() {
                parallel::map_indices(count, height)
            } else {
                (0..count).map(height).collect()
            });
        }
        let (mut coordinates, mut values) = (points.repeat(self.order.len()), vec![0.0; count]);
        for (&axis, &at) in self.order.iter().zip(held) {
            coordinates[axis * count..][..count].fill(at);
        }
        self.measure.ln_values(Points::new(&coordinates, count), &mut values);
        Ok(values.into_iter().map(|value| Height { value, error: 0.0 }).collect())
    }
}

impl Integration<'_> {
    /// Whether [`by_slices`](Self::by_slices) serves this domain.
    pub(super) fn has_slices(&self) -> bool {
        let spaces = self.domain.chart.spaces();
        // Three nested lines take millions of values, too many if each is an integral.
        let most = if self.problem.objective.is_closed() { 3 } else { 2 };
        (2..=most).contains(&spaces.len())
            && spaces.iter().all(|own| *own == Space::LINE || *own == Space::Circle)
    }

    pub(super) fn by_slices(
        &self,
        measure: &dyn Field,
        tail: f64,
        tolerance: f64,
    ) -> Result<(Estimate, Marginals)> {
        let chart = &self.domain.chart;
        let entries = self.entries();
        let centre = chart.point(&self.starts()[0]);
        let of_axis = |axis: usize| {
            let nest = Nest { kinks: self.problem.kinks(self.domain), ..self.nest(measure, axis) };
            let (factor, entry) = entries[axis];
            let (quantity, guide) =
                (self.quantity(factor, entry, &centre), nest.guide(&[], &|_| 0.0));
            let offset = |at: f64| factor.entry_at(at) - quantity.centre;
            let [first, width] = guide.guesses[0];
            let unit = (offset(first + width) - offset(first)).abs().max(f64::MIN_POSITIVE);
            let order = if quantity.is_angle { 0.0 } else { f64::from(quantity.finite_moments) };
            let emphasis = |at: f64| order * (offset(at).abs() / unit).clamp(1.0, 1e300).ln();
            let line: &Line<'_> = &|points, tolerance| nest.line(&[], points, tolerance);
            let profile = Profile::new(&Guide { emphasis: &emphasis, ..guide }, line, tolerance)?;
            let mass = profile.ln_mass()?;
            if mass.value == f64::NEG_INFINITY {
                return Err(Error::Undefined("the function is zero wherever it was tried".into()));
            } else if mass.error.is_nan() || mass.error > 0.1 {
                return Err(Error::ToleranceMissed { value: mass.value, error: mass.error });
            }
            let [first, second] = profile.means(&|at| quantity.powers(offset(at)))?;
            let quantiles = profile.quantiles([tail, 0.5, 1.0 - tail])?;
            let origin = self.domain.origin[entry];
            Ok((mass, (entry, marginal(factor, origin, quantity.spread(first, second), quantiles))))
        };
        let found: Vec<_> = (0..entries.len()).map(of_axis).collect::<Result<_>>()?;
        let (masses, marginals): (Vec<Height>, Vec<_>) = found.into_iter().unzip();
        // Each order of integration checks the others.
        let best = masses
            .iter()
            .fold(masses[0], |best, &own| if own.error < best.error { own } else { best });
        let error = masses
            .iter()
            .fold(0.0, |most, own| own.error.max((own.value - best.value).abs()).max(most));
        Ok((Estimate { value: best.value, error, method: Method::Quadrature }, marginals))
    }

    /// The tails of the marginals themselves, which hold even where a slice is a long shelf.
    pub(super) fn tails_of_slices(&self, measure: &dyn Field) -> Tails {
        let axes = self.domain.chart.axes();
        Tails::new(self.domain.chart.clone(), &|axis, is_upper| {
            let nest = self.nest(measure, axis);
            let peak = nest.guide(&[], &|_| 0.0).guesses[0];
            let mut previous = f64::NEG_INFINITY;
            follow(axes[axis], peak, is_upper, &mut |_, at| {
                let Height { value, error } = nest.line(&[], &[at], 1e-4).ok()?[0];
                // A slice that is cut short or too narrow to resolve has at least the mass found.
                let has_risen = value >= std::mem::replace(&mut previous, value);
                (error < 0.1 || has_risen).then_some(value)
            })
        })
    }

    fn nest<'a>(&self, measure: &'a dyn Field, first: usize) -> Nest<'a> {
        let axes = self.domain.chart.axes();
        let mut order: Vec<usize> = (0..axes.len()).rev().collect();
        order.sort_by_key(|&axis| axis != first);
        let variance = SEARCH_WEIGHT / self.problem.weight().max(4.0);
        let peak = |start: Vec<f64>| {
            let own = self.summits.iter().find(|summit| summit.point == start);
            let covariance = Matrix::from_fn(order.len(), order.len(), |i, j| match own {
                Some(summit) => variance * summit.covariance[(order[i], order[j])],
                None => f64::from(i == j),
            });
            let (factor, size) = (covariance.cholesky(), order.len());
            // A logarithm's peak may be nearly flat, with its mass set by the volume form instead.
            let is_sound = |i: usize| {
                factor[(i, i)] > 0.0
                    && (axes[order[i]] == Axis::Linear || covariance[(i, i)] < 25.0)
            };
            let plain = |i: usize, j: usize| match axes[order[i]] {
                Axis::Linear => f64::from(i == j) * covariance[(i, i)].sqrt(),
                _ => f64::from(i == j) * covariance[(i, i)].sqrt().min(1.0),
            };
            let factor =
                if (0..size).all(is_sound) { factor } else { Matrix::from_fn(size, size, plain) };
            (order.iter().map(|&axis| start[axis]).collect(), factor)
        };
        let angles =
            self.entries().iter().map(|(own, _)| **own == Factor::Kept(Space::Circle)).collect();
        let peaks = self.starts().into_iter().map(peak).collect();
        // Narrow members of a heavy-tailed family have a peak at each of a few rows or points.
        let most = if self.problem.objective.data.len() <= 8 { 8 } else { 3 };
        let (location, landmarks) =
            (self.problem.location_axis(self.domain), self.problem.places(self.domain, [most; 2]));
        Nest { measure, peaks, order, angles, location, landmarks, kinks: Vec::new() }
    }
}
