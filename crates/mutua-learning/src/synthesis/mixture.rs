//! Finite mixtures of normal distributions, which every marginal posterior here is written as.
//!
//! The weights are those of a quadrature rule, and a few may be negative.

use mutua_core::{Error, Result};
use mutua_numerics::special::{NORMAL_PEAK, Shares, normal_quantile, scaled_normal_tail};
use mutua_numerics::{Kernel, Lanes, dispatch};

/// The relative error of [`scaled_normal_tail`], with room for the rounding of a sum of such terms.
const TAIL_ERROR: f64 = 1e-13;

/// The highest derivative of the distribution function that is found.
const ORDER: usize = 7;
const FACTORIALS: [f64; ORDER + 1] = [1.0, 1.0, 2.0, 6.0, 24.0, 120.0, 720.0, 5040.0];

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
    /// The reciprocal of the least sd.
    sharpest: f64,
    /// The absolute error of any probability.
    pub(super) error: f64,
}

impl Mixture {
    /// Becomes the mixture of these columns. The weights add up to 1.
    pub(super) fn set(
        &mut self,
        frame: Frame,
        error: f64,
        [weights, means]: [&[f64]; 2],
        variances: impl Iterator<Item = f64>,
    ) {
        (self.frame, self.error) = (frame, error);
        weights.clone_into(&mut self.weights);
        means.clone_into(&mut self.means);
        self.inverse_sds.clear();
        self.inverse_sds.extend(variances);
        let padded = weights.len().next_multiple_of(8);
        self.weights.resize(padded, 0.0);
        self.means.resize(padded, 0.0);
        self.inverse_sds.resize(padded, self.inverse_sds.last().copied().unwrap_or(1.0));
        (self.bulk, self.sharpest) = dispatch(Prepare(self));
    }

    /// The mixture of these `[weight, mean, variance]`.
    pub(super) fn new(frame: Frame, error: f64, parts: impl Iterator<Item = [f64; 3]>) -> Self {
        let (weights, means, variances): (Vec<_>, Vec<_>, Vec<_>) =
            parts.map(<(f64, f64, f64)>::from).collect();
        let mut mixture = Self::default();
        mixture.set(frame, error, [&weights, &means], variances.into_iter());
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
        let tail = Shares::from_below(self.at::<2>(x, side)[0].clamp(0.0, 1.0));
        if side > 0.0 { tail } else { tail.reversed() }
    }

    /// The density, per unit of the frame, at a point of the frame.
    pub(super) fn density_in_frame(&self, x: f64) -> f64 {
        dispatch(At::<false, 2> { mixture: self, x, side: 1.0 })[1].max(0.0)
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

    fn at<const N: usize>(&self, x: f64, side: f64) -> [f64; N] {
        dispatch(At::<true, N> { mixture: self, x, side })
    }

    /// The point with this `share` below it (above it if `side` is −1), and its error. Halley's method
    /// on the logarithm of the share comes near, within a bracket, and Taylor's series finishes.
    fn solve(&self, share: f64, side: f64, guess: f64) -> Result<[f64; 2]> {
        // Enough to double out to any quantile that the nodes reach, and bisect back.
        const MAX_STEPS: usize = 400;
        let (mut x, mut reach) = (side * guess, self.bulk[1]);
        let [mut low, mut high] = [f64::NEG_INFINITY, f64::INFINITY];
        for count in 0..MAX_STEPS {
            let mut series = [0.0; ORDER + 1];
            // The guess for an end is never near enough for the higher derivatives to repay.
            let is_rough = count == 0 && share < 0.5;
            match is_rough {
                true => series[..3].copy_from_slice(&self.at::<3>(side * x, side)),
                false => series = self.at(side * x, side),
            }
            let [below, density, slope, ..] = series;
            *(if below < share { &mut low } else { &mut high }) = x;
            let error = (self.error + TAIL_ERROR * share) / density + 4.0 * f64::EPSILON * x.abs();
            if !is_rough && let Some([step, missed]) = self.last_step(share, series) {
                return Ok([side * (x + step), error + missed]);
            }
            if high - low <= 4.0 * f64::EPSILON * x.abs() {
                return Ok([side * x, error.abs() + (high - low)]);
            }
            let newton = (share / below).ln() * below / density;
            let step = newton / (1.0 + 0.5 * newton * (slope / density - density / below)).max(0.4);
            reach *= 4.0;
            x = match x + step.clamp(-reach, reach) {
                next if low < next && next < high || is_rough && next == x => next,
                _ if (high - low).is_finite() => low.midpoint(high),
                _ => x + reach.copysign(share - below),
            };
        }
        Err(Error::NotConverged("a quantile of the random-effects posterior".into()))
    }

    /// The step to where the share is `share`, and its error, if Taylor's `series` holds that far.
    fn last_step(&self, share: f64, series: [f64; ORDER + 1]) -> Option<[f64; 2]> {
        let (excess, density) = (series[0] - share, series[1]);
        let mut step = -excess / density;
        // A longer step may cross a component that adds nothing here.
        let is_short = step.abs() * self.sharpest < 1.0 || step.abs() * density < 1e-8 * share;
        (is_short && density > 0.0).then_some(())?;
        let terms: [f64; ORDER + 1] =
            std::array::from_fn(|order| series[order] * FACTORIALS[order].recip());
        let mut correction = 0.0;
        for _ in 0..3 {
            let (mut value, mut slope) = (terms[ORDER - 1], 0.0);
            for &term in terms[1..ORDER - 1].iter().rev().chain([&excess]) {
                (value, slope) = (value * step + term, slope * step + value);
            }
            correction = value / slope;
            step -= correction;
        }
        // The last two terms stand for the rest, since one may vanish here.
        let rest = terms[ORDER].abs() * step.abs().powi(ORDER as i32)
            + terms[ORDER - 1].abs()
                * step.abs().powi(ORDER as i32)
                * self.sharpest.min(10.0 * density / share);
        let missed = rest / density + correction.abs() * (correction * density / share).abs();
        (missed * density < 1e-12 * share).then_some([step, 1e-12 * share / density])
    }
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
/// It also gives the largest.
struct Prepare<'a>(&'a mut Mixture);

impl Kernel for Prepare<'_> {
    type Output = ([f64; 2], f64);

    #[inline(always)]
    fn run<L: Lanes>(self) -> Self::Output {
        let Mixture { weights, means, inverse_sds, .. } = self.0;
        let [mut total, mut first, mut second, mut sharpest] = [L::zero(); 4];
        for at in (0..weights.len()).step_by(L::LEN) {
            let variance = L::load(&inverse_sds[at..]);
            let inverse = variance.sqrt().recip();
            inverse.store(&mut inverse_sds[at..]);
            let weight = L::load(&weights[at..]).abs() * inverse;
            total += weight;
            sharpest = sharpest.max(inverse);
            first = weight.mul_add(L::load(&means[at..]), first);
            second = weight.mul_add(variance, second);
        }
        let (total, mut scatter) = (total.sum(), second);
        let centre = first.sum() / total;
        for at in (0..weights.len()).step_by(L::LEN) {
            let weight = L::load(&weights[at..]).abs() * L::load(&inverse_sds[at..]);
            scatter = weight.mul_add((L::load(&means[at..]) - centre).square(), scatter);
        }
        let mut lanes = [0.0; 8];
        sharpest.store(&mut lanes);
        ([centre, (scatter.sum() / total).sqrt()], lanes.into_iter().fold(0.0, f64::max))
    }
}

/// At `x`: the share below it (above it if `side` is −1) if `SHARE`, and its first derivatives towards
/// the other side.
struct At<'a, const SHARE: bool, const N: usize> {
    mixture: &'a Mixture,
    x: f64,
    side: f64,
}

impl<const SHARE: bool, const N: usize> Kernel for At<'_, SHARE, N> {
    type Output = [f64; N];

    #[inline(always)]
    fn run<L: Lanes>(self) -> [f64; N] {
        let (Mixture { weights, means, inverse_sds, .. }, mut sums) =
            (self.mixture, [L::zero(); N]);
        for at in (0..weights.len()).step_by(L::LEN) {
            let (weight, inverse) = (L::load(&weights[at..]), L::load(&inverse_sds[at..]));
            let z = (L::constant(self.x) - L::load(&means[at..])) * inverse * self.side;
            let height = weight * (z.square() * -0.5).exp();
            if SHARE {
                let tail = height * scaled_normal_tail(z.abs());
                sums[0] += L::select(z.below(0.0), tail, weight - tail);
            }
            // Hermite's recurrence.
            let (fall, bend) = (-z * inverse, -inverse.square());
            let (mut own, mut before) = (height * inverse, L::zero());
            for (order, sum) in sums[1..].iter_mut().enumerate() {
                *sum += own;
                (own, before) = (fall.mul_add(own, before), own * bend * (order + 1) as f64);
            }
        }
        let mut found = [0.0; N];
        for (order, sum) in sums.into_iter().enumerate() {
            found[order] = sum.sum() * if order == 0 { 1.0 } else { NORMAL_PEAK };
        }
        found
    }
}
