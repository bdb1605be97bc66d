//! The integral over τ: the trapezoid rule in `v`, where `ln τ = origin + v − e⁻ᵛ + eᵛ⁻ᵏⁿᵉᵉ`.
//!
//! Between the rows' scales `v` is `ln τ`, in which the posterior is analytic. Beyond them the
//! posterior is a power of τ, which the map makes fall double-exponentially. The nodes are kept,
//! since every marginal is a mixture over them.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use mutua_core::{Error, Result, Tolerance};
use mutua_numerics::special::NORMAL_PEAK;
use mutua_numerics::{Kernel, Lanes, Real, dispatch, exponentiate};
use mutua_quadrature::Integral;

use super::mixture::{Quantiles, Tail};

/// The binomial coefficients of the 12th difference, with their signs.
const DIFFERENCE: [f64; 13] =
    [1., -12., 66., -220., 495., -792., 924., -792., 495., -220., 66., -12., 1.];
/// The barycentric weights of 12 equally spaced points.
const STENCIL: [f64; 12] = [1., -11., 55., -165., 330., -462., 462., -330., 165., -55., 11., -1.];
/// The error of that interpolant in its middle, over the 12th difference.
const STENCIL_ERROR: f64 = 5.6e-5;

/// What is believed of τ beforehand.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(super) enum TauPrior {
    /// `τ √Σ w (s² + τ²)⁻²`, the Fisher–Rao volume at a fixed mean.
    #[default]
    Jeffreys,
    /// Half of a normal distribution with this sd, in the frame.
    HalfNormal(f64),
    /// The rows measure one thing.
    Zero,
}

impl TauPrior {
    /// How many moments τ has, up to 2, if its posterior in `ln τ` falls as `τ^−power` under
    /// Jeffreys' prior. One that only just exists would need a τ beyond 1e60, and is not counted.
    pub(super) fn moments(self, power: f64) -> f64 {
        if self == Self::Jeffreys { (power - 0.25).floor().clamp(0.0, 2.0) } else { 2.0 }
    }
}

/// What the integral is wanted for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Goal {
    pub(super) tail: Tail,
    /// The absolute error accepted in a probability.
    pub(super) error: f64,
    /// The highest power of τ whose mean is needed.
    pub(super) moments: f64,
    /// Whether τ's own quantiles are needed, which takes values between the nodes.
    pub(super) interpolates: bool,
    /// The longest step that the rule may end with.
    pub(super) step: f64,
}

/// What a model says at each node, with the mean integrated out.
pub(super) struct Nodes<'a> {
    pub(super) taus: &'a [f64],
    pub(super) ln_likelihood: &'a mut [f64],
    /// `ln Σ w (s² + τ²)⁻²`.
    pub(super) ln_information: &'a mut [f64],
}

#[derive(Debug, Clone, Default)]
pub(super) struct Lattice {
    pub(super) prior: TauPrior,
    origin: f64,
    /// `e^−knee`.
    bend: f64,
    step: f64,
    /// The nodes are these multiples of the step.
    span: Range<i64>,
    pub(super) taus: Vec<f64>,
    ln_taus: Vec<f64>,
    /// The derivatives of those in `v`.
    slopes: Vec<f64>,
    pub(super) ln_likelihood: Vec<f64>,
    pub(super) ln_information: Vec<f64>,
    /// Of the posterior in `v`, but for its normaliser.
    ln_density: Vec<f64>,
    /// The nodes that hold any mass.
    pub(super) kept: Range<usize>,
    /// The posterior probability of each of those.
    pub(super) weights: Vec<f64>,
    pub(super) ln_mass: f64,
    /// The absolute error of a probability.
    pub(super) error: f64,
}

impl Lattice {
    /// Lays out first nodes for rows whose scales run from 1 to `reach`, and whose posterior in
    /// `ln τ` falls as `τ^−power` beyond that under Jeffreys' prior.
    pub(super) fn plan(&mut self, prior: TauPrior, reach: f64, power: f64, step: f64, goal: &Goal) {
        let depth = goal.depth();
        // The knee lies past the ends of the intervals, where the integrands still vary.
        let (least, most, rise, to_knee, past_knee) = match prior {
            TauPrior::HalfNormal(scale) => (scale.min(1.0), reach.max(3.0 * scale), 1.0, 2.0, -0.5),
            _ => {
                let past = (depth / (power - goal.moments)).ln_1p();
                (1.0, reach, 2.0, 0.5 + (1.0 - goal.tail.share.ln()) / power, past)
            }
        };
        (self.prior, self.step, self.origin) = (prior, step, least.ln() - 1.0);
        let knee = most.ln() - self.origin + to_knee;
        self.bend = (-knee).exp();
        let [first, last] = [-(depth / rise).ln(), knee + past_knee].map(|v| v / step);
        self.span = first.floor() as i64..(last + 1.0).ceil() as i64;
    }

    /// Widens the range and halves the step until the `goal` is met. The last call of `model` is
    /// for the final nodes.
    pub(super) fn resolve(
        &mut self,
        goal: &Goal,
        mut model: impl FnMut(Nodes<'_>) -> Result<()>,
    ) -> Result<()> {
        // A total weight of 1e14 takes ten rounds, and sds 1e100 apart take 4000 nodes.
        const MAX_ROUNDS: usize = 40;
        const MAX_NODES: i64 = 1 << 16;
        for _ in 0..MAX_ROUNDS {
            if self.prior == TauPrior::Zero {
                self.span = 0..1;
            } else if !(0..MAX_NODES).contains(&self.span.end.saturating_sub(self.span.start)) {
                break;
            }
            let count = (self.span.end - self.span.start) as usize;
            for column in [
                &mut self.taus,
                &mut self.ln_taus,
                &mut self.slopes,
                &mut self.ln_likelihood,
                &mut self.ln_information,
                &mut self.ln_density,
            ] {
                column.resize(count, 0.0);
            }
            dispatch(Place(self));
            let Self { taus, ln_likelihood, ln_information, .. } = self;
            model(Nodes { taus, ln_likelihood, ln_information })?;
            if self.weigh(goal)? {
                return Ok(());
            }
            let widening = (0.5 / self.step).min(count as f64).ceil() as i64;
            match (self.kept.start == 0, self.kept.end == count) {
                (true, _) if self.is_open(0, goal) => self.span.start -= widening,
                (_, true) if self.is_open(count - 1, goal) => self.span.end += widening,
                _ => {
                    let factor = if self.kept.len() < 6 { 8 } else { 2 };
                    let [first, last] = [self.kept.start, self.kept.end - 1]
                        .map(|node| (self.span.start + node as i64).saturating_mul(factor));
                    (self.span, self.step) =
                        (first..last.saturating_add(1), self.step / factor as f64);
                }
            }
        }
        Err(Error::NotConverged("the integral over tau".into()))
    }

    /// Finds the weights from the likelihood at the nodes, and says whether they meet the `goal`.
    pub(super) fn weigh(&mut self, goal: &Goal) -> Result<bool> {
        dispatch(Density(self));
        let (ln, count) = (&self.ln_density, self.ln_density.len());
        let peak = ln.iter().fold(f64::NEG_INFINITY, |peak, &ln| peak.max(ln));
        if !peak.is_finite() || ln.iter().any(|ln| ln.is_nan()) {
            return Err(Error::Overflow(
                "the ratio of the rows' largest scale to their least".into(),
            ));
        }
        // A summit between two nodes is higher than either, by less than the second difference.
        let is_summit = |node: usize| match ln.get(node.wrapping_sub(1)..node + 2) {
            Some(&[before, own, after]) if before <= own && own >= after => {
                own + 0.25 * (2.0 * own - before - after) > peak - goal.depth()
            }
            _ => false,
        };
        self.ln_mass = peak;
        let floor = self.floors(goal);
        let matters = |&node: &usize| ln[node] >= floor(node) || is_summit(node);
        let first = (0..count).find(matters).unwrap_or(0);
        let last = (0..count).rfind(matters).unwrap_or(first);
        let is_open = [0, count - 1].into_iter().any(|node| ln[node] >= floor(node));
        drop(floor);
        self.kept = first.saturating_sub(1)..count.min(last + 2);
        self.weights.clear();
        self.weights.extend_from_slice(&ln[self.kept.clone()]);
        exponentiate(&mut self.weights, peak);
        let (total, aliasing) = spectrum(&self.weights);
        let inverse = total.recip();
        self.weights.iter_mut().for_each(|weight| *weight *= inverse);
        if self.prior == TauPrior::Zero {
            self.error = 0.0;
            return Ok(true);
        }
        self.ln_mass = peak + (total * self.step).ln();
        let truncation =
            aliasing + if goal.interpolates { self.interpolation_error() } else { 0.0 };
        let rounding = 8.0 * f64::EPSILON * peak.abs();
        self.error = truncation + rounding + (-goal.depth()).exp();
        Ok(!is_open && self.step <= goal.step && truncation <= goal.error + rounding.min(0.01))
    }

    /// For each node, the density below which it adds nothing to the mass or to the moments.
    fn floors(&self, goal: &Goal) -> impl Fn(usize) -> f64 {
        let (ln, moments) = (&self.ln_density, goal.moments);
        let top = (1..ln.len()).fold(0, |top, node| if ln[node] > ln[top] { node } else { top });
        let floor = ln[top] - goal.depth();
        move |node| floor - moments * (self.ln_taus[node] - self.ln_taus[top]).max(0.0)
    }

    fn is_open(&self, node: usize, goal: &Goal) -> bool {
        self.ln_density[node] >= self.floors(goal)(node)
    }

    fn interpolation_error(&self) -> f64 {
        if self.kept.len() < DIFFERENCE.len() {
            return 1.0;
        }
        let windows = self.ln_density[self.kept.clone()].windows(DIFFERENCE.len());
        let errors = windows.zip(&self.weights[DIFFERENCE.len() / 2..]).map(|(window, weight)| {
            weight
                * window
                    .iter()
                    .zip(DIFFERENCE)
                    .map(|(ln, c)| c * (ln - window[6]))
                    .sum::<f64>()
                    .abs()
        });
        STENCIL_ERROR * errors.sum::<f64>()
    }

    /// The number, the probability and the τ of each node that holds any mass.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, f64, f64)> + Clone {
        let nodes = self.kept.clone().zip(&self.weights).zip(&self.taus[self.kept.clone()]);
        nodes.map(|((node, &weight), &tau)| (node, weight, tau))
    }

    /// The node at which the posterior's distribution function passes ½.
    pub(super) fn median_node(&self) -> usize {
        let mut below = 0.0;
        let mut passes = |weight| {
            below += weight;
            below >= 0.5
        };
        self.iter().find(|&(_, weight, _)| passes(weight)).map_or(0, |(node, ..)| node)
    }

    /// The quantiles of τ times `unit`, from a local polynomial through the log-density.
    pub(super) fn quantiles(&self, tail: Tail, unit: f64) -> Result<Quantiles> {
        if self.prior == TauPrior::Zero {
            return Ok(Quantiles::default());
        }
        let (ln, level) = (&self.ln_density[self.kept.clone()], self.ln_mass - self.step.ln());
        let density = |x: f64| {
            let start =
                (x as usize).saturating_sub(STENCIL.len() / 2 - 1).min(ln.len() - STENCIL.len());
            let [mut sum, mut total] = [0.0; 2];
            for (node, weight) in (start..).zip(STENCIL) {
                // The least gap makes a point on a node take that node's value.
                let weight = weight / (x - node as f64 + 1e-100);
                (sum, total) = (sum + weight * (ln[node] - level), total + weight);
            }
            (sum / total).exp()
        };
        let median = (self.median_node() - self.kept.start) as f64;
        let cumulative = Integral::over(0.0, ln.len() as f64 - 1.0)
            .around(median, 4.0)
            .with_tolerance(Tolerance::new(self.error.clamp(1e-13, 1e-8))?)
            .cumulative(|x, values| values.iter_mut().zip(x).for_each(|(y, &x)| *y = density(x)))?;
        let (mut taus, mut error) = ([0.0; 3], 0.0_f64);
        for (tau, share) in taus.iter_mut().zip([0.5, tail.share, 1.0 - tail.share]) {
            let x = cumulative.quantile(share)?;
            let (ln_tau, slope) =
                self.map(((self.span.start + self.kept.start as i64) as f64 + x) * self.step);
            *tau = ln_tau.exp() * unit;
            let in_nodes = (self.error + cumulative.total().error) / density(x);
            error = error.max(in_nodes * self.step * slope * *tau);
        }
        Ok(Quantiles { median: taus[0], interval: [taus[1], taus[2]], error })
    }

    /// `ln τ` and its derivative.
    #[inline(always)]
    fn map<R: Real>(&self, v: R) -> (R, R) {
        let rise = v.exp();
        let (below, above) = (rise.recip(), rise * self.bend);
        (v + self.origin - below + above, below + above + 1.0)
    }

    #[inline(always)]
    fn positions<L: Lanes>(&self, first: usize) -> L {
        (L::load(&[0., 1., 2., 3., 4., 5., 6., 7.]) + (self.span.start + first as i64) as f64)
            * self.step
    }
}

impl Goal {
    /// How far below its peak the log-density is followed.
    fn depth(&self) -> f64 {
        2.0 - self.error.ln()
    }
}

/// The sum of a trapezoid rule's terms, and its relative error.
///
/// That error is the integrand's Fourier transform at the sampling frequency. The terms give the
/// transform at ¼, ⅜ and ½ of it, and its fall is carried on for three of the four eighths left.
fn spectrum(terms: &[f64]) -> (f64, f64) {
    let (mut s, (whole, rest)) = ([0.0; 8], terms.as_chunks::<8>());
    whole.iter().for_each(|terms| (0..8).for_each(|class| s[class] += terms[class]));
    s.iter_mut().zip(rest).for_each(|(sum, term)| *sum += term);
    let (odd, even) =
        ([0, 1, 2, 3].map(|k| s[k] - s[k + 4]), [0, 1, 2, 3].map(|k| s[k] + s[k + 4]));
    let length = |x: f64, y: f64| (x * x + y * y).sqrt();
    let quarter = length(even[0] - even[2], even[1] - even[3]);
    let turned = [odd[3] - odd[1], odd[3] + odd[1]].map(|x| x * FRAC_1_SQRT_2);
    let three_eighths = length(odd[0] + turned[0], turned[1] - odd[2]);
    let half = 0.5 * (even[0] - even[1] + even[2] - even[3]).abs();
    let fall = (three_eighths / quarter).max((half / quarter).sqrt()).min(1.0);
    let total: f64 = even.iter().sum();
    (total, 2.0 * half.max(three_eighths * fall) * fall.powi(3) / total)
}

/// Writes τ at the nodes.
struct Place<'a>(&'a mut Lattice);

impl Kernel for Place<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let is_free = f64::from(self.0.prior != TauPrior::Zero);
        for at in (0..self.0.taus.len()).step_by(L::LEN) {
            let (ln_tau, slope) = self.0.map(self.0.positions::<L>(at));
            slope.store_truncated(&mut self.0.slopes[at..]);
            ln_tau.store_truncated(&mut self.0.ln_taus[at..]);
            (ln_tau.exp() * is_free).store_truncated(&mut self.0.taus[at..]);
        }
    }
}

/// Multiplies the likelihood by the prior and the map's derivative.
struct Density<'a>(&'a mut Lattice);

impl Kernel for Density<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let own = self.0;
        for at in (0..own.taus.len()).step_by(L::LEN) {
            let (ln_tau, slope) =
                (L::load_padded(&own.ln_taus[at..]), L::load_padded(&own.slopes[at..]));
            let ln_prior = match own.prior {
                TauPrior::Jeffreys => {
                    slope.ln() + ln_tau * 2.0 + L::load_padded(&own.ln_information[at..]) * 0.5
                }
                TauPrior::HalfNormal(scale) => {
                    let z = L::load_padded(&own.taus[at..]) / scale;
                    (slope * (2.0 * NORMAL_PEAK / scale)).ln() + ln_tau - z.square() * 0.5
                }
                TauPrior::Zero => L::zero(),
            };
            (L::load_padded(&own.ln_likelihood[at..]) + ln_prior)
                .store_truncated(&mut own.ln_density[at..]);
        }
    }
}
