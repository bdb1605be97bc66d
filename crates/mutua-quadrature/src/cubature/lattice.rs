//! The trapezoid rule on a lattice about a peak.
//!
//! For a smooth density the error falls exponentially with the number of points along each axis.
//! The sums with signs that alternate along some axes, the aliases, are Fourier coefficients at the
//! Nyquist frequency: the errors of twice the step along each axis and each diagonal. They bound the
//! error, and say which steps to shorten.

use std::f64::consts::TAU;

use mutua_core::Method;

use super::MAX_AXES;
use super::factor::Axis;
use super::frame::{Frame, LEAST_SHEAR};
use super::frontier::{Coverage, Frontier};
use super::newton::Peak;
use super::piece::Piece;
use super::sinc::Profile;
use super::tile::{Lattice, Shape, Sums};
use super::totals::{Job, Part, Totals};

/// Entry `k` alternates along the axes whose bits `k` has; entry 0 is the plain sum.
type Aliases = [f64; 1 << MAX_AXES];
type Steps = [f64; MAX_AXES];

/// Integrates the share of the density that belongs to one peak.
pub(super) fn integrate(job: &Job<'_>, piece: &Piece<'_>, peaks: &[Peak], index: usize) -> Totals {
    // A little of each other peak is left in this one's share. That converges more slowly than the
    // rest, and is too faint to show in the aliases, so their fall must not be extrapolated.
    let job = &Job { is_smooth: job.is_smooth && peaks.len() == 1, ..*job };
    let mut frame = Frame::new(piece, peaks, index, LEAST_SHEAR).leaning();
    let dimension = frame.axes.len();
    // The alias of a normal density at step h is 2 exp(−π² / 2h²), which gives the first step with π
    // in place of `ease`. Skewed densities need about two thirds of that, and it is cheaper to start
    // too fine than to take a second lattice. The factors move only the work, never the error.
    let ease = (2.05 + 0.75 * frame.normality) / if dimension == 1 { 2.0 } else { 1.0 };
    let step = ease / (2.0 * (2.0 / alias_allowed(job)).ln()).sqrt();
    let steps = std::array::from_fn(|axis| {
        step * (1.0 - 0.13 * frame.skews.get(axis).map_or(0.0, |skew| skew.abs()))
    });
    let mut frontier = Frontier::new(job, dimension);
    let mut pass = Pass::new(job, piece, &frame, steps, &mut frontier);
    let is_over = |pass: &Pass, frontier: &Frontier| {
        frontier.failures[0].is_some() || pass.totals.is_settled(job.tolerance)
    };
    if pass.roughness() > 1e-4 && !is_over(&pass, &frontier) {
        // The shear that whitens the peak may draw the tails of a funnel into a sliver, so try less.
        let upright = Frame::new(piece, peaks, index, 8.0 * LEAST_SHEAR).leaning();
        if upright.lower != frame.lower {
            let mut other_frontier =
                Frontier { budget: frontier.budget, ..Frontier::new(job, dimension) };
            let other = Pass::new(job, piece, &upright, steps, &mut other_frontier);
            frontier.budget = other_frontier.budget;
            if other.roughness() < pass.roughness() {
                (frame, pass, frontier) = (upright, other, other_frontier);
            }
        }
    }
    let mut slow_passes = 0;
    while !is_over(&pass, &frontier) {
        let factors = shortening(&pass.roughest[..1 << dimension], alias_allowed(job));
        let growth = factors[..dimension].iter().product::<f64>().recip();
        // At a kink the error falls only as the square of the step, and another rule does better.
        let is_hopeless =
            slow_passes >= 2 && (dimension <= 2 || pass.roughness() > 1e3 * job.tolerance);
        if is_hopeless || pass.tiles as f64 * growth > frontier.budget as f64 {
            break;
        }
        if pass.cut_off > 0.3 * job.tolerance {
            frontier.depth *= 0.02;
        }
        let steps = std::array::from_fn(|axis| pass.steps[axis] * factors[axis]);
        let mut next = Pass::new(job, piece, &frame, steps, &mut frontier);
        if next.roughness().is_infinite() && frontier.failures[0].is_none() {
            break;
        }
        let is_slow = next.compare_with(&pass, job.tolerance);
        slow_passes = if is_slow && pass.roughness() < 1e-2 { slow_passes + 1 } else { 0 };
        pass = next;
    }
    pass.totals
}

/// Halving the step squares the error of a smooth integrand. For safety the error is taken to be this
/// multiple of an alias to the power 3/2, not 2. One alias may be small by the chance of its phase, so
/// the multiple is large for the mass alone, and small when the largest of several is taken.
fn extrapolation(job: &Job<'_>) -> Option<f64> {
    (job.is_smooth && !job.keeps_profiles).then_some(if job.count == 0 { 100.0 } else { 0.5 })
}

/// The largest alias, as a share of the magnitude, that meets the tolerance.
fn alias_allowed(job: &Job<'_>) -> f64 {
    let extrapolated =
        extrapolation(job).map(|multiple| (job.tolerance / multiple).powf(2.0 / 3.0));
    extrapolated.unwrap_or(0.0).max(job.tolerance)
}

/// What one lattice found.
struct Pass {
    totals: Totals,
    steps: Steps,
    tiles: usize,
    cut_off: f64,
    /// Each alias's largest share of any integrand's magnitude; infinite if the work ran out.
    roughest: Aliases,
}

impl Pass {
    fn new(
        job: &Job<'_>,
        piece: &Piece<'_>,
        frame: &Frame<'_>,
        mut steps: Steps,
        frontier: &mut Frontier,
    ) -> Self {
        let shape = Shape::of(frame.axes.len());
        let (mut lattice, mut periods) = (
            Lattice { job, piece, frame, shape, steps, slabs: Default::default() },
            [None; MAX_AXES],
        );
        for axis in (0..frame.axes.len()).filter(|&axis| frame.axes[axis] == Axis::Angle) {
            // A circle is a whole number of tiles, and a peak on it is half as wide in `t`.
            let side = shape.sides[axis] as f64;
            let tiles = (2.0 * TAU / (steps[axis] * side) - 1e-9).ceil();
            (lattice.steps[axis], periods[axis]) = (TAU / (tiles * side), Some(tiles as i32));
            steps[axis] = 2.0 * lattice.steps[axis];
        }
        let Coverage { sums, tiles, cut_off, is_whole, layers } =
            frontier.cover(&mut lattice, periods);
        let found: Vec<_> = sums
            .iter()
            .zip(&frontier.failures)
            .map(|(sums, failure)| (aliases(job, shape, sums), sums, failure))
            .collect();
        let alternating = || 1..1 << shape.sides.len();
        let mut roughest = [if is_whole { 0.0 } else { f64::INFINITY }; 1 << MAX_AXES];
        for (aliases, sums, _) in found.iter().filter(|(.., failure)| failure.is_none()) {
            alternating()
                .for_each(|k| roughest[k] = roughest[k].max(aliases[k].abs() / sums.magnitude));
        }
        let gain = |k: usize| {
            extrapolation(job).map_or(1.0, |multiple| (multiple * roughest[k].sqrt()).min(1.0))
        };
        let parts = found.into_iter().map(|(aliases, sums, failure)| {
            let aliasing: f64 = alternating().map(|k| gain(k) * aliases[k].abs()).sum();
            let error = if is_whole {
                aliasing + cut_off * sums.magnitude + 64.0 * sums.blocked
            } else {
                f64::MAX
            };
            Part { value: aliases[0], error, magnitude: sums.magnitude, failure: failure.clone() }
        });
        let mut totals =
            Totals::new(frame.level + frame.ln_volume(), parts.collect(), Method::Quadrature);
        totals
            .profiles
            .extend(job.keeps_profiles.then(|| Profile::new(frame, lattice.steps[0], &layers)));
        Self { totals, steps, tiles, cut_off, roughest }
    }

    fn roughness(&self) -> f64 {
        self.roughest.into_iter().fold(0.0, f64::max)
    }

    /// Says whether the error of a `coarser` pass was as large as its aliases, as it is at a kink. This
    /// pass's aliases may then be small by chance, so its errors are raised to what that error implies.
    fn compare_with(&mut self, coarser: &Self, tolerance: f64) -> bool {
        let shortest = self
            .steps
            .iter()
            .zip(coarser.steps)
            .fold(1.0_f64, |least, (own, other)| least.min(own / other));
        let mut is_slow = false;
        for (own, other) in self.totals.parts.iter_mut().zip(&coarser.totals.parts) {
            let change = (own.value - other.value).abs();
            let expected = (0.01 * coarser.roughness() + coarser.cut_off).max(0.1 * tolerance);
            if own.failure.is_none() && change > expected * own.magnitude {
                own.error = own.error.max(2.0 * shortest * change);
                is_slow = true;
            }
        }
        is_slow
    }
}

fn aliases(job: &Job<'_>, shape: &Shape, sums: &Sums) -> Aliases {
    let mut aliases = [0.0; 1 << MAX_AXES];
    for (term, &parities) in sums.terms.iter().zip(&shape.parities) {
        aliases[usize::from(parities)] += term;
    }
    let dimension = shape.sides.len();
    for bit in (0..dimension).map(|axis| 1 << axis) {
        for even in (0..1 << dimension).filter(|index| index & bit == 0) {
            (aliases[even], aliases[even | bit]) =
                (aliases[even] + aliases[even | bit], aliases[even] - aliases[even | bit]);
        }
    }
    for axis in (0..dimension).filter(|&axis| !job.is_smooth && shape.sides[axis] >= 8) {
        aliases[1 << axis] =
            2.0 * aliases[1 << axis].abs().max(foreseen_alias(&shape.places[axis], sums));
    }
    aliases
}

/// The alias along an axis, extrapolated from the Fourier coefficients at ½ and ¾ of its frequency.
/// Those have both phases, whereas the alias itself vanishes if a kink falls halfway between two layers.
fn foreseen_alias(places: &[u8], sums: &Sums) -> f64 {
    let mut classes = [0.0; 8];
    places
        .iter()
        .zip(&sums.terms)
        .for_each(|(&place, term)| classes[usize::from(place % 8)] += term);
    let [_, two, three, _] = crate::rules::eighths_of_spectrum(
        classes.map(|sum| sum / sums.magnitude.max(f64::MIN_POSITIVE)),
        f64::EPSILON,
    );
    three * (three / two).min(1.0) * sums.magnitude
}

/// The factor for each step that would bring the aliases along it within bounds, if their logarithms
/// are inversely proportional to the step.
fn shortening(aliases: &[f64], allowed: f64) -> Steps {
    let count = aliases.iter().filter(|&&alias| alias > 0.1 * allowed).count();
    let target = 0.5 * allowed / count.max(1) as f64;
    let factors: Steps = std::array::from_fn(|axis| {
        let along = aliases
            .iter()
            .enumerate()
            .filter(|&(bits, &alias)| bits >> axis & 1 == 1 && alias > target);
        along.fold(1.0_f64, |factor, (_, alias)| {
            factor.min((alias.ln() / target.ln()).clamp(0.35, 0.9))
        })
    });
    if factors == [1.0; MAX_AXES] { [0.8; MAX_AXES] } else { factors }
}
