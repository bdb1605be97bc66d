//! Slices of a density in any dimension, each by Laplace's method about its own peak.

use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use mutua_core::{Field, Points, Space};
use mutua_numerics::Matrix;
use mutua_quadrature::{Cubature, Mode};

use super::{Tails, follow};
use crate::bayes::unrolled::{Axis, Unrolled};

/// A peak that is wider than this in a logarithm is a shelf, whose mass its curvature does not tell.
const WIDEST: f64 = 100.0;
/// The values that the search of one slice may take, for each entry of its Hessian.
const VALUES_IN_SEARCH: isize = 150;

impl Tails {
    /// Follows a `density` on the coordinates of `chart` outward from the peak nearest to `start`.
    pub(crate) fn measure(chart: Unrolled, density: &dyn Field, start: &[f64]) -> Self {
        let (spaces, axes) = (&chart.spaces(), &chart.axes());
        let peak = &match highest_mode(spaces, density, start) {
            Some(mode) => Peak::of(spaces, mode),
            None => Peak { centre: start.to_vec(), covariance: Matrix::identity(axes.len()) },
        };
        Self::new(chart, &|axis, is_upper| {
            Ladder { spaces, axes, density, peak, axis }.exponent(is_upper)
        })
    }
}

fn highest_mode(spaces: &[Space], density: &dyn Field, start: &[f64]) -> Option<Mode> {
    // With no density at its start, the search would scatter over the whole space.
    if !density.ln_value(start).is_finite() {
        return None;
    }
    let space = Space::Product(spaces.to_vec());
    Cubature::new(&space, density).start(start).modes().ok()?.into_iter().next()
}

/// A mode, with the covariance among the coordinates that are lines and the identity for the rest.
struct Peak {
    centre: Vec<f64>,
    covariance: Matrix,
}

impl Peak {
    fn of(spaces: &[Space], mode: Mode) -> Self {
        let (mut places, mut free) = (Vec::new(), 0);
        for space in spaces {
            places.extend(vec![(*space == Space::LINE).then_some(free); space.width()]);
            free += space.dimension();
        }
        let covariance =
            Matrix::from_fn(places.len(), places.len(), |i, j| match (places[i], places[j]) {
                (Some(i), Some(j)) => mode.covariance[(i, j)],
                _ => f64::from(i == j),
            });
        Self { centre: mode.point, covariance }
    }

    fn sd(&self, axis: usize) -> f64 {
        self.covariance[(axis, axis)].sqrt()
    }
}

/// One slice: its `u`, and the place and widths of its peak.
#[derive(Clone)]
struct Rung {
    u: f64,

    centre: Vec<f64>,
    widths: Vec<f64>,
}

struct Ladder<'a> {
    spaces: &'a [Space],
    axes: &'a [Axis],
    density: &'a dyn Field,
    peak: &'a Peak,
    axis: usize,
}

impl Ladder<'_> {
    fn exponent(&self, is_upper: bool) -> f64 {
        let widths = (0..self.axes.len()).map(|axis| self.peak.sd(axis)).collect();
        let mut rungs = vec![Rung { u: 0.0, centre: self.peak.centre.clone(), widths }];
        let peak = [self.peak.centre[self.axis], self.peak.sd(self.axis)];
        follow(self.axes[self.axis], peak, is_upper, &mut |u, held| {
            let height = |guess: &Rung| self.density.ln_value(&guess.centre).max(f64::MIN);
            let guesses = self.guesses(&rungs, u, held).into_iter();
            let (rung, ln_mass) =
                self.settle(guesses.max_by(|a, b| height(a).total_cmp(&height(b)))?)?;
            rungs.push(rung);
            Some(ln_mass)
        })
    }

    /// Where the peak of the slice at `u` may be: where it last was, or further the way it was going.
    fn guesses(&self, rungs: &[Rung], u: f64, held: f64) -> Vec<Rung> {
        let last = &rungs[rungs.len() - 1];
        let (mut still, mut moving) = (Rung { u, ..last.clone() }, Rung { u, ..last.clone() });
        for axis in (0..self.axes.len()).filter(|&axis| self.axes[axis] != Axis::Kept) {
            if let [.., before, _] = rungs {
                let ahead = (u - last.u) / (last.u - before.u);
                moving.centre[axis] += (last.centre[axis] - before.centre[axis]) * ahead;
                if self.axes[axis] == Axis::Linear {
                    moving.widths[axis] *= (last.widths[axis] / before.widths[axis]).powf(ahead);
                }
            } else {
                let (covariance, own) = (&self.peak.covariance, self.axis);
                let shear = covariance[(axis, own)] / covariance[(own, own)];
                moving.centre[axis] += shear * (held - last.centre[own]);
            }
        }
        still.widths.clone_from(&moving.widths);
        (still.centre[self.axis], moving.centre[self.axis]) = (held, held);
        vec![still, moving]
    }

    /// Finds the peak of a slice from a guess at it, and the logarithm of its mass.
    fn settle(&self, guess: Rung) -> Option<(Rung, f64)> {
        let others = || (0..self.axes.len()).filter(|&axis| axis != self.axis);
        let is_kept = |axis: usize| self.axes[axis] == Axis::Kept;
        let mut spaces = self.spaces.to_vec();
        let starts =
            spaces.iter().scan(0, |at, space| Some(std::mem::replace(at, *at + space.width())));
        spaces.remove(starts.take_while(|&start| start < self.axis).count());
        let start: Vec<f64> =
            others().map(|axis| if is_kept(axis) { guess.centre[axis] } else { 0.0 }).collect();
        let room = AtomicIsize::new(VALUES_IN_SEARCH * (start.len() as isize + 1).pow(2));
        let slice = Slice { ladder: self, guess: &guess, room };
        let mode =
            highest_mode(&spaces, &slice, &start).filter(|_| slice.room.load(Relaxed) >= 0)?;
        let mut rung = guess;
        let (mut ln_mass, factor) = (mode.ln_value, mode.covariance.cholesky());
        let free = spaces.iter().flat_map(|space| vec![*space == Space::LINE; space.dimension()]);
        for (index, is_line) in free.enumerate() {
            // A circle or a sphere is no wider than about a radian, however flat the density is.
            ln_mass += factor[(index, index)].min(if is_line { f64::MAX } else { 1.0 }).ln();
        }
        let peak = Peak::of(&spaces, mode);
        for (place, axis) in others().enumerate() {
            if is_kept(axis) {
                rung.centre[axis] = peak.centre[place];
            } else {
                ln_mass += rung.widths[axis].ln();
                rung.centre[axis] += rung.widths[axis] * peak.centre[place];
                rung.widths[axis] *= peak.sd(place);
            }
        }
        let is_shelf = |axis: usize| {
            self.axes[axis] != Axis::Linear && !is_kept(axis) && rung.widths[axis] > WIDEST
        };
        (!others().any(is_shelf)).then_some((rung, ln_mass))
    }
}

/// The density with one coordinate held, and the other lines in units of their guessed widths.
struct Slice<'a> {
    ladder: &'a Ladder<'a>,
    guess: &'a Rung,
    /// How many more values may be asked for. A slice with no peak would ask for thousands.
    room: AtomicIsize,
}

impl Field for Slice<'_> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
        let count = points.count() as isize;
        if self.room.fetch_sub(count, Relaxed) < count {
            return values.fill(f64::NAN);
        }
        let (held, Rung { centre, widths, .. }) = (self.ladder.axis, self.guess);
        let mut whole = Vec::with_capacity(centre.len() * points.count());
        for (axis, kind) in self.ladder.axes.iter().enumerate() {
            if axis == held {
                whole.resize(whole.len() + points.count(), centre[axis]);
                continue;
            }
            let own = points.coordinate(axis - usize::from(axis > held));
            match kind {
                Axis::Kept => whole.extend(own),
                _ => whole.extend(own.iter().map(|z| centre[axis] + widths[axis] * z)),
            }
        }
        self.ladder.density.ln_values(Points::new(&whole, points.count()), values);
    }
}
