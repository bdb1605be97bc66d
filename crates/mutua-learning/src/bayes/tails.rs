//! How a density dies away, far beyond where an integral would stop looking.
//!
//! Let `u` be the logarithm of a coordinate's distance from the peak, or of its nearness to a
//! boundary. The marginal density of `u` is followed out to `u = 300`, doubling `u` at each rung and
//! taking each slice by Laplace's method. If it falls as `exp(−p u)`, the moments of order below `p`
//! exist. If it falls as a power of `u`, none does, however steep the power: its slope halves at
//! each rung, which shows long before a moment's integrand turns upward.

use std::f64::consts::LN_2;

use mutua_core::{Field, Points, Space, parallel};
use mutua_numerics::Matrix;
use mutua_quadrature::{Cubature, Mode};

use super::unrolled::{Axis, Factor, Unrolled};

/// The last `u`, at which squares still fit in `f64`.
const REACH: f64 = 300.0;
/// The nearest that the rungs come to a boundary, as a share of its size.
const NEAREST: f64 = 1e-11;
const RUNGS: i32 = 8;
/// How far a measured exponent may be from the true one.
const MARGIN: f64 = 0.02;

/// The exponent `p` at both ends of each coordinate. It is negative where the mass is infinite.
#[derive(Debug, Clone)]
pub(crate) struct Tails {
    chart: Unrolled,
    exponents: Vec<[f64; 2]>,
}

impl Tails {
    /// Tails that are known to be light.
    pub(crate) fn light(chart: Unrolled) -> Self {
        Self { exponents: vec![[f64::INFINITY; 2]; chart.axes().len()], chart }
    }

    /// Follows a `density` on the coordinates of `chart` outward from the peak nearest to `start`.
    pub(crate) fn measure(chart: Unrolled, density: &dyn Field, start: &[f64]) -> Self {
        let (spaces, axes) = (chart.spaces(), chart.axes());
        let peak = match highest_mode(&spaces, density, start) {
            Some(mode) => Peak::of(&spaces, mode),
            None => Peak { centre: start.to_vec(), covariance: Matrix::identity(axes.len()) },
        };
        let ends = parallel::map_indices(2 * axes.len(), |index| {
            let (axis, is_upper) = (index / 2, index % 2 == 1);
            let ladder = Ladder { spaces: &spaces, axes: &axes, density, peak: &peak, axis };
            exponent(&ladder.climb(is_upper))
        });
        Self { chart, exponents: ends.chunks(2).map(|pair| [pair[0], pair[1]]).collect() }
    }

    /// An entry of a point along which the mass is infinite, and whether that is at its upper end.
    pub(crate) fn divergence(&self) -> Option<(usize, bool)> {
        self.chart.layout().find_map(|(factor, entry, axis)| {
            let own = &self.exponents[axis..][..factor.span()];
            let end = own.iter().flatten().position(|&exponent| exponent < 0.0)?;
            Some((entry + end / 2, end % 2 == 1))
        })
    }

    /// Whether this entry of a point has a finite moment of this order.
    pub(crate) fn has_moment(&self, entry: usize, order: u32) -> bool {
        let Some((factor, _, first)) = self.chart.layout().take_while(|at| at.1 <= entry).last()
        else {
            return true;
        };
        // A matrix is the square of its coordinates, and its entries share their tails.
        let power =
            if matches!(factor, Factor::Free(Space::PositiveDefinite { .. })) { 2 } else { 1 };
        let is_light = |exponent: f64| exponent > f64::from(order * power) + MARGIN;
        let axes = self.chart.axes();
        (first..first + factor.span()).all(|axis| match axes[axis] {
            Axis::Logarithmic { ends } => {
                (0..2).all(|end| ends[end].is_finite() || is_light(self.exponents[axis][end]))
            }
            _ => self.exponents[axis].into_iter().all(is_light),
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

/// One slice: its `u`, the logarithm of its mass, and the place and widths of its peak.
#[derive(Clone)]
struct Rung {
    u: f64,
    ln_mass: f64,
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
    /// The rungs towards one end, as far as they can be had.
    fn climb(&self, is_upper: bool) -> Vec<Rung> {
        let (origin, sign) = (self.peak.centre[self.axis], if is_upper { 1.0 } else { -1.0 });
        let reach = match self.axes[self.axis] {
            Axis::Kept => return Vec::new(),
            Axis::Linear => REACH,
            Axis::Logarithmic { ends: [low, high] } => {
                let end = if is_upper { high } else { low };
                let length =
                    if (low + high).is_finite() { (high - low).abs().max(end) } else { 1.0 };
                let room = (length / (NEAREST * end)).ln() - sign * origin;
                if end.is_finite() { room.min(REACH) } else { REACH }
            }
        };
        let widths = (0..self.axes.len()).map(|axis| self.peak.sd(axis)).collect();
        let mut rungs =
            vec![Rung { u: 0.0, ln_mass: 0.0, centre: self.peak.centre.clone(), widths }];
        for u in (1 - RUNGS..=0).map(|power| reach * 2_f64.powi(power)).filter(|&u| u > 0.0) {
            let (step, ln_jacobian) = match self.axes[self.axis] {
                Axis::Linear => (self.peak.sd(self.axis) * u.exp(), u),
                _ => (u, 0.0),
            };
            let guesses = self.guesses(&rungs, u, origin + sign * step).into_iter();
            let height = |guess: &Rung| self.density.ln_value(&guess.centre).max(f64::MIN);
            let best = guesses.max_by(|a, b| height(a).total_cmp(&height(b)));
            let Some(rung) = best.and_then(|guess| self.settle(guess)) else { break };
            rungs.push(Rung { ln_mass: rung.ln_mass + ln_jacobian, ..rung });
            if let [_, .., a, b, c] = &rungs[..]
                && slope(b, c) < 1e3 * slope(a, b).min(-1.0)
            {
                break;
            }
        }
        rungs.split_off(1)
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

    /// Finds the peak of a slice from a guess at it.
    fn settle(&self, guess: Rung) -> Option<Rung> {
        let others = || (0..self.axes.len()).filter(|&axis| axis != self.axis);
        let is_kept = |axis: usize| self.axes[axis] == Axis::Kept;
        let mut spaces = self.spaces.to_vec();
        let starts =
            spaces.iter().scan(0, |at, space| Some(std::mem::replace(at, *at + space.width())));
        spaces.remove(starts.take_while(|&start| start < self.axis).count());
        let start: Vec<f64> =
            others().map(|axis| if is_kept(axis) { guess.centre[axis] } else { 0.0 }).collect();
        let mode = highest_mode(&spaces, &Slice { ladder: self, guess: &guess }, &start)?;
        let mut rung = guess;
        rung.ln_mass = mode.ln_value + mode.covariance.cholesky().ln_diagonal_product();
        let peak = Peak::of(&spaces, mode);
        for (place, axis) in others().enumerate() {
            if is_kept(axis) {
                rung.centre[axis] = peak.centre[place];
            } else {
                rung.ln_mass += rung.widths[axis].ln();
                rung.centre[axis] += rung.widths[axis] * peak.centre[place];
                rung.widths[axis] *= peak.sd(place);
            }
        }
        rung.ln_mass.is_finite().then_some(rung)
    }
}

/// The density with one coordinate held, and the other lines in units of their guessed widths.
struct Slice<'a> {
    ladder: &'a Ladder<'a>,
    guess: &'a Rung,
}

impl Field for Slice<'_> {
    fn ln_values(&self, points: Points<'_>, values: &mut [f64]) {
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

fn slope(near: &Rung, far: &Rung) -> f64 {
    (far.ln_mass - near.ln_mass) / (far.u - near.u)
}

/// The limit of minus the slope: 0 for a power of `u` that has a finite mass, and −1 for any infinite mass.
fn exponent(rungs: &[Rung]) -> f64 {
    let [.., a, b, c] = rungs else { return f64::INFINITY };
    let (earlier, last) = (slope(a, b), slope(b, c));
    // A ladder that ends early has met a wall, or a range that `f64` cannot hold.
    if rungs.len() < RUNGS as usize - 3 && last < earlier {
        return f64::INFINITY;
    }
    // The slope of −p u − q ln u is this far from −p.
    let limit = if earlier < last { 2.0 * last - earlier } else { last };
    let is_exponential = limit.abs() > 0.4 * last.abs() && limit.abs() > 1e-4;
    match is_exponential {
        true if limit < 0.0 => -limit,
        false if b.ln_mass - c.ln_mass > (1.0 + MARGIN) * LN_2 => 0.0,
        _ => -1.0,
    }
}
