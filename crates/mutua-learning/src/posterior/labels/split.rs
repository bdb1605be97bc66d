//! One convolution: the integral over the share that one of two groups of classes takes, by the
//! trapezoid rule in a sinh-transformed logit.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use mutua_core::{Error, Estimate, Result, Tolerance};
use mutua_numerics::special::{exp_remainder, softplus};
use mutua_numerics::{Kernel, Lanes, Real, dispatch};
use mutua_quadrature::chebyshev::{Sample, clenshaw};
use mutua_quadrature::{Integral, Size};

use super::tree::{Group, LnMass, Problem, Rigour};
use crate::posterior::laws::landmarks;
use crate::{Marginal, MarginalErrors};

/// How many nodes are evaluated together.
const RUN: usize = 48;
/// By this node of the first rule, the stretch has passed a billion logits.
const MAX_NODE: i32 = 256;
/// An analytic density needs one or two.
const MAX_HALVINGS: usize = 6;
/// With this step in `x`, the rule's error for a normal or a Gumbel density is below rounding.
const FIRST_STEP: f64 = 0.25;
/// The density is analytic only within π/2 of the real logits, however wide it is.
const MAX_SCALE: f64 = 1.25;

/// The density of `t = logit ξ − origin`, where `ξ` is the share of the first group.
#[derive(Clone, Copy)]
pub(super) struct Split<'a> {
    groups: [&'a Group; 2],
    powers: [f64; 2],
    weight: f64,
    /// The groups' shares at the mode, and their logarithms.
    shares: [f64; 2],
    ln_shares: [f64; 2],
    /// Whether the density is so narrow that `t` must be measured from the mode to resolve it.
    narrow: bool,
    origin: f64,
    tolerance: f64,
    rigour: Rigour,
}

/// The top of the density, in logarithms. The integrals are in `x`, where
/// `t = centre + scale · stretched(x)`.
#[derive(Clone, Copy)]
struct Top {
    centre: f64,
    scale: f64,
    level: f64,
}

/// An odd function that is the identity near zero, and its slope. It is a hyperbolic sine, since a tail
/// `exp(−α |t|)` is thousands of units long under Perks' volume.
#[inline(always)]
fn stretched<R: Real>(x: R) -> (R, R) {
    /// Slower rates cost more nodes in the tails, and faster ones more halvings of the step.
    const RATE: f64 = 0.55;
    let rising = (x.min(R::constant(100.0)).max(R::constant(-100.0)) * RATE).exp();
    let falling = rising.recip();
    ((rising - falling) * (0.5 / RATE), (rising + falling) * 0.5)
}

impl<'a> Split<'a> {
    pub(super) fn new(problem: Problem, groups: [&'a Group; 2], weight: f64) -> Self {
        let logit = groups[0].ln_total - groups[1].ln_total;
        let ln_shares = [-softplus(-logit), -softplus(logit)];
        let shares = ln_shares.map(f64::exp);
        let narrow = weight * shares[0].min(shares[1]) > 100.0;
        Self {
            groups,
            powers: groups.map(|group| group.classes as f64 * problem.alpha),
            weight,
            shares,
            ln_shares,
            narrow,
            origin: if narrow { logit } else { 0.0 },
            tolerance: problem.tolerance,
            rigour: problem.rigour,
        }
    }

    /// The logarithm of the density without the groups' `ln Z`, and the groups' shares.
    #[inline(always)]
    fn ln_factor<L: Lanes>(&self, t: L) -> (L, [L; 2]) {
        let logit = t + self.origin;
        let odds = (-logit.abs()).exp();
        let (larger, ln_larger) = ((odds + 1.0).recip(), -odds.ln_1p());
        let (smaller, ln_smaller) = (odds * larger, ln_larger - logit.abs());
        let (mut sum, mut shares) = (L::zero(), [L::zero(); 2]);
        for (side, share) in shares.iter_mut().enumerate() {
            let is_smaller = if side == 0 { logit.below(0.0) } else { !logit.below(0.0) };
            *share = L::select(is_smaller, smaller, larger);
            let ln_share = L::select(is_smaller, ln_smaller, ln_larger);
            let divergence = if self.narrow {
                // `ξ ln(ξ/p) − ξ + p`, from `t` alone so that it keeps its digits. Beyond the limits it
                // is constant to rounding, or too large to matter.
                let away = if side == 0 { -t } else { t };
                let away = away.min(L::constant(40.0)).max(L::constant(-30.0));
                let gain = away.exp_m1() * self.shares[1 - side];
                exp_remainder(gain.ln_1p()) / (gain + 1.0) * self.shares[side]
            } else {
                *share * (ln_share - self.ln_shares[side])
            };
            sum += ln_share * self.powers[side] - divergence * self.weight;
        }
        (sum, shares)
    }

    /// Writes the density of `x`, relative to its top.
    fn densities(&self, top: Top, x: &[f64], values: &mut [f64]) {
        dispatch(Densities { split: self, top: Some(top), x, values });
    }

    /// Where the density changes fastest. With a small power it is a long plateau that ends in a
    /// wall, and larger powers put the peak at that wall.
    fn top(&self) -> Option<Top> {
        let raised = Self { powers: self.powers.map(|power| power.max(1.0)), ..*self };
        let top = raised.peak()?;
        let level = top.level + self.ln_factor(top.centre).0 - raised.ln_factor(top.centre).0;
        Some(Top { level, ..top })
    }

    /// Closes in on the one peak, from where a Dirichlet would have it, eight points at a time.
    fn peak(&self) -> Option<Top> {
        let counts = [0, 1].map(|side| self.weight * self.shares[side] + self.powers[side]);
        let mut centre = (counts[0] / counts[1]).ln() - self.origin;
        if self.narrow {
            centre = (self.powers[0] / counts[0] - self.powers[1] / counts[1]) * 0.5;
        }
        let mut step = (counts[0].recip() + counts[1].recip()).sqrt();
        for _ in 0..200 {
            let t: [f64; 8] = std::array::from_fn(|i| centre + step * (i as f64 - 3.5));
            let mut values = [0.0; 8];
            dispatch(Densities { split: self, top: None, x: &t, values: &mut values });
            if values.iter().any(|value| value.is_nan()) {
                break;
            }
            let best = (0..8).max_by(|&i, &j| values[i].total_cmp(&values[j]))?;
            centre = t[best];
            if best == 0 || best == 7 {
                step *= 2.0;
                continue;
            }
            let [before, level, after] = [values[best - 1], values[best], values[best + 1]];
            let bend = 2.0 * level - before - after;
            if bend > 4.0 {
                step /= 3.0;
                continue;
            }
            let centre = centre + 0.5 * step * (after - before) / bend.max(1e-3);
            return Some(Top { centre, scale: (step / bend.sqrt()).min(MAX_SCALE), level });
        }
        None
    }

    /// The tolerance, or the rounding in the logarithm of the density if that is larger.
    fn attainable(&self, top: Top) -> f64 {
        let size =
            top.level.abs() + (self.powers[0] + self.powers[1]) * (2.0 + self.weight.ln_1p());
        self.tolerance.max(2.0 * f64::EPSILON * size).max(2e-14)
    }

    /// The logarithm of the integral.
    ///
    /// This runs for every node of every table. The density is analytic with one peak, so the trapezoid
    /// rule converges geometrically and needs a quarter of the nodes of a general rule. The marginals,
    /// which use the general rule, measure the error that it leaves.
    pub(super) fn ln_mass(&self) -> Sample {
        let Some(top) = self.top() else { return Sample::MISSING };
        let tolerance = self.attainable(top);
        let [left, right] = self.powers.map(|power| 0.01 * tolerance * power.min(1.0));
        // Adds every `stride`-th of some `nodes` to the sums of every eighth node, and gives the ends.
        let add = |sums: &mut [f64; 8], step: f64, nodes: Range<i32>, stride: usize| {
            let (mut x, mut values, nodes) = ([0.0; RUN], [0.0; RUN], nodes.step_by(stride));
            let count = nodes.len();
            x.iter_mut().zip(nodes.clone()).for_each(|(x, node)| *x = step * f64::from(node));
            self.densities(top, &x[..count], &mut values[..count]);
            nodes.zip(values).for_each(|(node, value)| sums[(node & 7) as usize] += value);
            [values[0], values[count - 1]]
        };
        let (mut sums, mut step, mut low, mut high) = ([0.0; 8], FIRST_STEP, -24, 24);
        let [mut first, mut last] = add(&mut sums, step, low..high, 1);
        while first > left && -low < MAX_NODE {
            low -= 16;
            first = add(&mut sums, step, low..low + 16, 1)[0];
        }
        while last > right && high < MAX_NODE {
            high += 16;
            last = add(&mut sums, step, high - 16..high, 1)[1];
        }
        for _ in 0..MAX_HALVINGS {
            // The rule's error is the density's Fourier transform at one cycle for each step. The
            // nodes show its square at three eighths of a cycle.
            let [a, b, c, d] = [0, 1, 2, 3].map(|node| sums[node] - sums[node + 4]);
            let aliased =
                (a + FRAC_1_SQRT_2 * (d - b)).powi(2) + (FRAC_1_SQRT_2 * (b + d) - c).powi(2);
            let total: f64 = sums.iter().sum();
            let accepted = match self.rigour {
                Rigour::Extrapolate => 4.0 * tolerance,
                Rigour::Verify => (100.0 * tolerance).powi(2),
            };
            if aliased <= accepted * total * total {
                return Sample {
                    value: top.level + (total * step * top.scale).ln(),
                    accepted: tolerance,
                };
            }
            // The old nodes become the even ones.
            sums = std::array::from_fn(|node| {
                if node % 2 == 0 { sums[node / 2] + sums[node / 2 + 4] } else { 0.0 }
            });
            (step, low, high) = (0.5 * step, 2 * low, 2 * high);
            for start in (low..high).step_by(2 * RUN) {
                add(&mut sums, step, start + 1..high.min(start + 2 * RUN as i32), 2);
            }
        }
        Sample::MISSING
    }

    /// The logarithm of the integral, and the marginal of `ξ`. Its errors are those that a relative
    /// error of 1 in the density would cause.
    pub(super) fn marginal(&self, tail: f64) -> Result<(Estimate, Marginal)> {
        let top = self
            .top()
            .ok_or_else(|| Error::NotConverged("the convolution of the classes".into()))?;
        let integral = Integral::line()
            .around(0.0, 0.75)
            .with_tolerance(Tolerance::new(4.0 * self.attainable(top))?);
        let share_at = |t: f64| (-softplus(-(t + self.origin))).exp();
        let (share, rest) = (share_at(top.centre), (-softplus(top.centre + self.origin)).exp());
        // A class that has next to no count has its mean far below the wall.
        let is_rare = self.weight * self.shares[0] + self.powers[0] < 0.5;
        let (origin, shift) = if is_rare { (0.0, rest.recip()) } else { (share, 0.0) };
        let moments =
            integral.clone().relative_to(Size::Magnitude).of_several(3, |x, values| {
                let (densities, moments) = values.split_at_mut(x.len());
                self.densities(top, x, densities);
                for (i, &x_i) in x.iter().enumerate() {
                    // `ξ − origin` in units of `share · rest · scale`, without the subtraction.
                    let gain = (top.scale * stretched(x_i).0).min(600.0).exp_m1();
                    let deviation = (gain / (rest + share * (gain + 1.0)) + shift) / top.scale;
                    moments[i] = densities[i] * deviation;
                    moments[x.len() + i] = moments[i] * deviation;
                }
            })?;
        let (mass, unit) = (moments[0], share * rest * top.scale);
        let [first, second] = [1, 2].map(|power| moments[power].value / mass.value);

        let cumulative = integral.cumulative(|x, values| self.densities(top, x, values))?;
        let mut quantiles = [[0.0; 2]; 3];
        for (quantile, shares) in quantiles.iter_mut().zip(landmarks(tail)) {
            let x = cumulative.quantile(shares.below)?;
            let (t, slope) = stretched(x);
            let share = share_at(top.centre + top.scale * t);
            *quantile = [
                share,
                share * (1.0 - share) * top.scale * slope * mass.value
                    / cumulative.integrand(x).abs(),
            ];
        }
        let ln_mass = Estimate {
            value: top.level + (mass.value * top.scale).ln(),
            error: mass.error / mass.value,
            ..mass
        };
        let ([low, median, high], sd) = (quantiles, unit * (second - first * first).sqrt());
        let marginal = Marginal {
            mean: Some(origin + unit * first),
            sd: Some(sd),
            median: Some(median[0]),
            interval: Some([low[0], high[0]]),
            errors: Some(MarginalErrors {
                mean: sd,
                sd,
                median: median[1],
                interval: [low[1], high[1]],
            }),
            ..Marginal::default()
        };
        Ok((ln_mass, marginal))
    }
}

/// With no `top`, the logarithm of the density at `t = x`; with one, the density of `x` relative to it.
struct Densities<'a> {
    split: &'a Split<'a>,
    top: Option<Top>,
    x: &'a [f64],
    values: &'a mut [f64],
}

impl Kernel for Densities<'_> {
    type Output = ();

    /// Each stage is a short loop of its own, so that the processor overlaps its turns.
    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { split, top, .. } = self;
        for (x, values) in self.x.chunks(RUN).zip(self.values.chunks_mut(RUN)) {
            let (starts, mut shares) = ((0..x.len()).step_by(L::LEN), [[0.0; RUN]; 2]);
            for at in starts.clone() {
                let x = L::load(&x[at..]);
                let (ln_factor, [first, second]) = split.ln_factor(match top {
                    Some(top) => stretched(x).0 * top.scale + top.centre,
                    None => x,
                });
                ln_factor.store(&mut values[at..]);
                first.store(&mut shares[0][at..]);
                second.store(&mut shares[1][at..]);
            }
            for (group, shares) in split.groups.iter().zip(&mut shares) {
                for at in starts.clone().filter(|_| group.classes > 1) {
                    (L::load(&shares[at..]) * (split.weight * group.rate))
                        .ln_1p()
                        .store(&mut shares[at..]);
                }
                for at in starts.clone() {
                    let x = L::load(&shares[at..]);
                    let ln_mass = match &group.ln_mass {
                        LnMass::Zero => break,
                        LnMass::Series { coefficients, end } => {
                            clenshaw(coefficients, [x * (2.0 / end) - 1.0])[0]
                        }
                        LnMass::Table(table) => table.at(x),
                    };
                    (L::load(&values[at..]) + ln_mass).store(&mut values[at..]);
                }
            }
            let Some(top) = top else { continue };
            for at in starts {
                let slope = stretched(L::load(&x[at..])).1;
                ((L::load(&values[at..]) - top.level).exp() * slope).store(&mut values[at..]);
            }
        }
    }
}
