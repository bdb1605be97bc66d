//! The trapezoid rule on the whole line, with nested halving and a spectral error estimate.
//!
//! By Poisson's summation formula, the error is the integrand's Fourier transform at the sampling
//! frequency. The sums over every eighth node give that transform up to half the frequency, so one
//! pass is enough to judge it.

mod table;

use mutua_numerics::max_or_nan;

use crate::rules::{eighths_of_spectrum, extrapolated_error};
use table::Table;

/// Nodes come in whole runs of this many: the lanes of a vector, and the classes of the spectrum.
const RUN: usize = 8;
/// Past this many halvings of the step, an adaptive rule does better.
const MAX_HALVINGS: usize = 5;

/// Nested trapezoid rules, for a caller who knows where the integrand has its mass and how fast it
/// changes. Others use [`Integral`](crate::Integral), which chooses the rule.
#[derive(Debug, Clone, Copy)]
pub struct Trapezoid {
    spacing: Spacing,
    scale: f64,
    count: usize,
}

#[derive(Debug, Clone, Copy)]
enum Spacing {
    /// One scale apart, from this offset.
    Even { start: f64 },
    /// From place `first` in the [`Table`] of this size.
    Graded { size: usize, first: usize },
}

/// What is known of how the error falls as the step shrinks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Convergence {
    /// The sum itself is wanted, so the step makes no error.
    Exact,
    /// The step resolves every singularity near the line, so the spectrum falls geometrically.
    Geometric,
    /// A faint singularity may lie near the line, as where two terms of a logarithm's argument
    /// cross. Nothing is extrapolated.
    Unknown,
}

impl Convergence {
    /// The factor on an estimate of aliasing. Without it, the sweep finds one error in 100,000 a few
    /// times too small.
    fn margin(self) -> f64 {
        if self == Self::Unknown { 8.0 } else { 3.0 }
    }
}

/// A batch of nodes `start + scale · zᵢ`, in increasing order. Their number is a multiple of eight.
#[derive(Debug, Clone, Copy)]
pub struct Nodes<'a> {
    /// The offset of `z = 0`.
    pub start: f64,
    /// The distance for each unit of `z`.
    pub scale: f64,
    /// On even nodes, 0, 1, 2 and so on.
    pub z: &'a [f64],
    /// The logarithm of each node's weight, without the scale.
    pub ln_weights: &'a [f64],
}

/// The sums of one pass over the nodes, without the scale.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sums {
    /// By the number of the node, modulo 8.
    classes: [f64; RUN],
    magnitude: f64,
    /// The outermost term at each end, and its neighbour.
    ends: Option<[[f64; 2]; 2]>,
    /// Sums that the caller makes on the same nodes, of functions whose integrals it knows.
    pub controls: [f64; 2],
}

/// What [`Trapezoid::integrate`] found.
#[derive(Debug, Clone, Copy)]
pub struct Found {
    /// The integral.
    pub value: f64,
    /// The integral of the absolute value.
    pub magnitude: f64,
    /// The error of the step and of the tails left out. Rounding is for the caller to add.
    pub error: f64,
    /// The integrals of the [controls](Sums::controls).
    pub controls: [f64; 2],
}

impl Trapezoid {
    /// The most nodes in one batch.
    pub const BATCH: usize = 256;
    /// The most nodes in a pass, past which an adaptive rule does better.
    const MAX_NODES: usize = 1 << 14;

    /// Nodes `step` apart from `low` to at least `high`, unless they would be too many.
    #[inline]
    pub fn even([low, high]: [f64; 2], step: f64) -> Option<Self> {
        let steps = (high - low) / step;
        (0.0..(Self::MAX_NODES / 4) as f64).contains(&steps).then(|| Self {
            spacing: Spacing::Even { start: low },
            scale: step,
            count: (steps as usize + 2).next_multiple_of(RUN),
        })
    }

    /// Nodes that are at most `step` scales apart near zero, and spread doubly exponentially
    /// beyond `scale`. They cover the `range`, up to 1e17 scales out. `None` if they would be too
    /// many, or their weights could overflow.
    #[inline]
    pub fn graded(range: [f64; 2], scale: f64, step: f64) -> Option<Self> {
        let size = Table::size_for(step).filter(|_| (1e-100..1e100).contains(&scale))?;
        let (first, count) = Table::covering(size, [range[0] / scale, range[1] / scale]);
        Some(Self { spacing: Spacing::Graded { size, first }, scale, count })
    }

    /// The centre and scale of graded nodes for two peaks, each a centre and a width: the hyperbolic
    /// midpoint, from which the poles of two rational functions would look equally near.
    #[inline]
    pub fn centre_between([a, s]: [f64; 2], [b, t]: [f64; 2]) -> [f64; 2] {
        let (share, total) = (s / (s + t), 2.0 * (s + t));
        [a + share * (b - a), (share * (1.0 - share) * (total * total + (a - b) * (a - b))).sqrt()]
    }

    /// Halves the step until the error is `allowed`. The `integrand` [adds](Sums::add) the weighted
    /// terms of each batch. `None` if one is not finite, or the error stays too large.
    pub fn integrate(
        &self,
        convergence: Convergence,
        allowed: &dyn Fn(&Found) -> f64,
        integrand: &mut dyn FnMut(Nodes<'_>, &mut Sums),
    ) -> Option<Found> {
        let mut sums = self.pass(0, integrand);
        let (beyond, mut unit) = (sums.beyond() * self.scale, self.scale);
        for halvings in 1.. {
            let found = Found {
                value: sums.classes.iter().sum::<f64>() * unit,
                magnitude: sums.magnitude * unit,
                error: convergence.margin() * sums.aliasing(convergence) * unit + beyond,
                controls: sums.controls.map(|sum| sum * unit),
            };
            let allowed = allowed(&found);
            if found.error <= allowed && found.magnitude.is_finite() {
                let error = extrapolated_error(found.error, allowed);
                return Some(Found { error, ..found });
            }
            let is_curable = beyond < allowed && found.error.is_finite();
            if !is_curable
                || halvings > MAX_HALVINGS
                || self.count << (halvings - 1) > Self::MAX_NODES
            {
                break;
            }
            sums.interleave(&self.pass(halvings, integrand));
            unit *= 0.5;
        }
        None
    }

    /// The sums over the nodes that the last of these `halvings` adds.
    fn pass(&self, halvings: usize, integrand: &mut dyn FnMut(Nodes<'_>, &mut Sums)) -> Sums {
        let (density, mut sums) = (1 << halvings.saturating_sub(1), Sums::default());
        let (table, mut done) = (self.table(halvings), 0);
        while done < self.count * density {
            let (start, scale, first) = match self.spacing {
                Spacing::Even { start } => {
                    let step = self.scale / density as f64;
                    (start + step * (done as f64 + if halvings > 0 { 0.5 } else { 0.0 }), step, 0)
                }
                Spacing::Graded { first, .. } => (0.0, self.scale, first * density + done),
            };
            let batch = first..first + Self::BATCH.min(self.count * density - done);
            let (z, ln_weights) = (&table.z[batch.clone()], &table.ln_weights[batch]);
            integrand(Nodes { start, scale, z, ln_weights }, &mut sums);
            done += Self::BATCH;
        }
        sums
    }

    fn table(&self, halvings: usize) -> &'static Table {
        match self.spacing {
            Spacing::Even { .. } => Table::even(),
            Spacing::Graded { size, .. } => Table::graded(size, halvings),
        }
    }
}

impl Sums {
    /// Adds the terms of a batch. Called inside a SIMD kernel, it runs on that kernel's lanes.
    #[inline(always)]
    pub fn add(&mut self, terms: &[f64]) {
        let (mut classes, mut sizes) = (self.classes, [0.0; RUN]);
        for run in terms.as_chunks::<RUN>().0 {
            for class in 0..RUN {
                classes[class] += run[class];
                sizes[class] += run[class].abs();
            }
        }
        self.classes = classes;
        self.magnitude += sizes.iter().sum::<f64>();
        if let [first, second, .., before, last] = *terms {
            self.ends = Some([self.ends.map_or([first, second], |ends| ends[0]), [last, before]]);
        }
    }

    /// Takes in the nodes halfway between, which become the odd ones.
    fn interleave(&mut self, between: &Self) {
        let both = [self.classes, between.classes];
        self.classes = std::array::from_fn(|i| both[i % 2][i / 2] + both[i % 2][i / 2 + 4]);
        self.magnitude += between.magnitude;
        self.controls = [0, 1].map(|i| self.controls[i] + between.controls[i]);
    }

    /// A bound on the terms past the ends. Those that have halved go on falling ever faster;
    /// others are given a few dozen more nodes.
    fn beyond(&self) -> f64 {
        let past = |[last, before]: [f64; 2]| match [last.abs(), before.abs()] {
            [last, before] if last <= 0.5 * before => last + 1e-3 * before,
            [last, before] => 32.0 * (last + before),
        };
        self.ends.map_or(0.0, |[low, high]| past(low) + past(high))
    }

    /// An estimate of the transform at the sampling frequency.
    fn aliasing(&self, convergence: Convergence) -> f64 {
        if convergence == Convergence::Exact || self.magnitude == 0.0 {
            return 0.0;
        }
        let inverse = self.magnitude.recip();
        let [_, second, third, fourth] =
            eighths_of_spectrum(self.classes.map(|sum| sum * inverse), 0.0);
        // At half the frequency the phase may hide the amplitude, so the two before it foretell it.
        let edge = max_or_nan(fourth, third * (third / second).min(1.0));
        // A geometric fall would square it. The power 3/2 and the factor leave room for a spectrum
        // that flattens or passes through zero; the sweep checks that they are enough.
        let fall = if convergence == Convergence::Geometric { 64.0 * edge.sqrt() } else { 1.0 };
        self.magnitude * edge * fall.min(1.0)
    }
}
