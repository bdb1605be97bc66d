//! Finite mixtures of normal distributions, which every marginal posterior here is written as.
//!
//! The weights are those of a quadrature rule, and a few may be negative.

use mutua_core::{Error, Result};
use mutua_numerics::special::{NORMAL_PEAK, Shares, normal_quantile, scaled_normal_tail};
use mutua_numerics::{Kernel, Lanes, dispatch};

/// The relative error of [`scaled_normal_tail`], with room for the rounding of a sum of such terms.
const TAIL_ERROR: f64 = 1e-13;

/// A posterior's median and central interval.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Quantiles {
    /// The median.
    pub median: f64,
    /// The central interval.
    pub interval: [f64; 2],
    /// An estimate of the largest absolute error of the three.
    pub error: f64,
}

/// An origin and a unit near the rows, in which their squares neither cancel nor overflow.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(super) struct Frame {
    pub(super) origin: f64,
    pub(super) unit: f64,
}

impl Frame {
    pub(super) fn inward(self, value: f64) -> f64 {
        (value - self.origin) / self.unit
    }

    pub(super) fn outward(self, value: f64) -> f64 {
        self.origin + value * self.unit
    }
}

/// Its arrays are kept from one use to the next, and padded to whole vectors.
#[derive(Debug, Clone, Default)]
pub(super) struct Mixture {
    pub(super) frame: Frame,
    weights: Vec<f64>,
    means: Vec<f64>,
    inverse_sds: Vec<f64>,
    /// A location and a scale that exist however heavy the tails are, in the frame.
    bulk: [f64; 2],
    /// The absolute error of any probability.
    pub(super) error: f64,
}

impl Mixture {
    /// Becomes the mixture of these `[weight, mean, variance]`, whose weights add up to 1.
    pub(super) fn set(&mut self, frame: Frame, error: f64, parts: impl Iterator<Item = [f64; 3]>) {
        (self.frame, self.error) = (frame, error);
        let mut columns =
            (take(&mut self.weights), take(&mut self.means), take(&mut self.inverse_sds));
        columns.extend(parts.map(<(f64, f64, f64)>::from));
        (self.weights, self.means, self.inverse_sds) = columns;
        let padded = self.weights.len().next_multiple_of(8);
        self.weights.resize(padded, 0.0);
        self.means.resize(padded, 0.0);
        self.inverse_sds.resize(padded, 1.0);
        self.bulk = dispatch(Prepare(self));
    }

    pub(super) fn new(frame: Frame, error: f64, parts: impl Iterator<Item = [f64; 3]>) -> Self {
        let mut mixture = Self::default();
        mixture.set(frame, error, parts);
        mixture
    }

    /// Where most of it lies, and how widely.
    pub(super) fn bulk(&self) -> [f64; 2] {
        [self.frame.outward(self.bulk[0]), self.bulk[1] * self.frame.unit]
    }

    /// The probabilities below and above `x`.
    pub(super) fn shares(&self, x: f64) -> Shares {
        let x = self.frame.inward(x);
        let side = if x < self.bulk[0] { 1.0 } else { -1.0 };
        let tail = Shares::from_below(self.at(x, side)[0].clamp(0.0, 1.0));
        if side > 0.0 { tail } else { tail.reversed() }
    }

    /// The density, per unit of the frame, at a point of the frame.
    pub(super) fn density_in_frame(&self, x: f64) -> f64 {
        dispatch(At::<false> { mixture: self, x, side: 1.0 })[1].max(0.0)
    }

    /// The mean and the sd.
    pub(super) fn moments(&self) -> [f64; 2] {
        let parts = || self.weights.iter().zip(&self.means).zip(&self.inverse_sds);
        let mean: f64 = parts().map(|((weight, mean), _)| weight * mean).sum();
        let variance =
            parts().map(|((w, own), inverse)| w * ((own - mean).powi(2) + inverse.powi(-2)));
        [self.frame.outward(mean), variance.sum::<f64>().sqrt() * self.frame.unit]
    }

    /// The median, and the interval that leaves out `tail` on each side.
    pub(super) fn quantiles(&self, tail: Tail) -> Result<Quantiles> {
        let [median, median_error] = self.solve(0.5, 1.0, self.bulk[0])?;
        let (interval, error) = self.interval(tail)?;
        let error = error.max(median_error * self.frame.unit);
        Ok(Quantiles { median: self.frame.outward(median), interval, error })
    }

    /// The interval alone, with its error.
    pub(super) fn interval(&self, tail: Tail) -> Result<([f64; 2], f64)> {
        let [centre, scale] = self.bulk;
        let [low, low_error] = self.solve(tail.share, 1.0, centre - tail.z * scale)?;
        let [high, high_error] = self.solve(tail.share, -1.0, 2.0 * centre - low)?;
        let ends = [low, high].map(|end| self.frame.outward(end));
        if !(ends[0].is_finite() && ends[1].is_finite()) {
            return Err(Error::Overflow("an end of the interval".into()));
        }
        Ok((ends, low_error.max(high_error) * self.frame.unit))
    }

    fn at(&self, x: f64, side: f64) -> [f64; 4] {
        dispatch(At::<true> { mixture: self, x, side })
    }

    /// The point with this `share` below it (above it if `side` is −1), and its error, by Halley's
    /// method on the logarithm of the share, within a bracket.
    fn solve(&self, share: f64, side: f64, guess: f64) -> Result<[f64; 2]> {
        // Enough to double out to any quantile that the nodes reach, and bisect back.
        const MAX_STEPS: usize = 400;
        // The error after a step is the cube of its length, measured in the sharpest feature's width.
        const LAST_STEP: f64 = 1e-4;
        let (mut x, mut reach) = (side * guess, self.bulk[1]);
        let [mut low, mut high] = [f64::NEG_INFINITY, f64::INFINITY];
        for _ in 0..MAX_STEPS {
            let [below, density, slope, sharpness] = self.at(side * x, side);
            *(if below < share { &mut low } else { &mut high }) = x;
            let newton = (share / below).ln() * below / density;
            let step = newton / (1.0 + 0.5 * newton * (slope / density - density / below)).max(0.4);
            let inverse_width = 2.0 * (sharpness / density).sqrt() + density / below;
            let error = (self.error + TAIL_ERROR * share) / density + 4.0 * f64::EPSILON * x.abs();
            if newton.abs() * inverse_width < LAST_STEP {
                return Ok([side * (x + step), error + 1e-12 / inverse_width]);
            }
            if high - low <= 4.0 * f64::EPSILON * x.abs() {
                return Ok([side * x, error.abs() + (high - low)]);
            }
            reach *= 4.0;
            x = match x + step.clamp(-reach, reach) {
                next if low < next && next < high => next,
                _ if (high - low).is_finite() => low.midpoint(high),
                _ => x + reach.copysign(share - below),
            };
        }
        Err(Error::NotConverged("a quantile of the random-effects posterior".into()))
    }
}

/// The emptied vector, with its room.
fn take(vector: &mut Vec<f64>) -> Vec<f64> {
    vector.clear();
    std::mem::take(vector)
}

/// The probability on each side of a central interval, and where a normal's would end.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tail {
    pub(super) share: f64,
    pub(super) z: f64,
}

impl Tail {
    pub(super) fn outside(level: f64) -> Result<Self> {
        let share = crate::options::tail_outside(level)?;
        Ok(Self { share, z: normal_quantile(Shares::from_above(share)) })
    }
}

/// Turns variances into inverse sds, and finds the bulk from moments that are weighted by them.
struct Prepare<'a>(&'a mut Mixture);

impl Kernel for Prepare<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn run<L: Lanes>(self) -> [f64; 2] {
        let Mixture { weights, means, inverse_sds, .. } = self.0;
        let (mut total, mut first, mut second) = (L::zero(), L::zero(), L::zero());
        for at in (0..weights.len()).step_by(L::LEN) {
            let variance = L::load(&inverse_sds[at..]);
            let inverse = variance.sqrt().recip();
            inverse.store(&mut inverse_sds[at..]);
            let weight = L::load(&weights[at..]).abs() * inverse;
            total += weight;
            first = weight.mul_add(L::load(&means[at..]), first);
            second = weight.mul_add(variance, second);
        }
        let (total, mut scatter) = (total.sum(), second);
        let centre = first.sum() / total;
        for at in (0..weights.len()).step_by(L::LEN) {
            let weight = L::load(&weights[at..]).abs() * L::load(&inverse_sds[at..]);
            scatter = weight.mul_add((L::load(&means[at..]) - centre).square(), scatter);
        }
        [centre, (scatter.sum() / total).sqrt()]
    }
}

/// At `x`: the share below it (above it if `side` is −1) if `SHARE`, the density, the density's
/// slope towards the other side, and the density weighted by the components' precisions.
struct At<'a, const SHARE: bool> {
    mixture: &'a Mixture,
    x: f64,
    side: f64,
}

impl<const SHARE: bool> Kernel for At<'_, SHARE> {
    type Output = [f64; 4];

    #[inline(always)]
    fn run<L: Lanes>(self) -> [f64; 4] {
        let Mixture { weights, means, inverse_sds, .. } = self.mixture;
        let [mut share, mut density, mut slope, mut sharpness] = [L::zero(); 4];
        for at in (0..weights.len()).step_by(L::LEN) {
            let (weight, inverse) = (L::load(&weights[at..]), L::load(&inverse_sds[at..]));
            let z = (L::constant(self.x) - L::load(&means[at..])) * inverse * self.side;
            let height = weight * (z.square() * -0.5).exp();
            let own = height * inverse;
            density += own;
            if SHARE {
                let tail = height * scaled_normal_tail(z.abs());
                share += L::select(z.below(0.0), tail, weight - tail);
                slope -= own * inverse * z;
                sharpness = own.abs().mul_add(inverse.square(), sharpness);
            }
        }
        let scaled = [density.sum(), slope.sum(), sharpness.sum()];
        [share.sum(), scaled[0] * NORMAL_PEAK, scaled[1] * NORMAL_PEAK, scaled[2] * NORMAL_PEAK]
    }
}
