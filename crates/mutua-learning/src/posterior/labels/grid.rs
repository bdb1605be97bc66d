//! The tree's convolutions on one fixed grid, for the modest weights of an ensemble or a panel.
//!
//! No peak is then narrow, so one trapezoid rule in the logit serves every group at every weight, and
//! each `ln Z` is one Chebyshev series. With the nodes known beforehand, a convolution is two
//! Clenshaw sums and an exponential at each, with a weight in each SIMD lane.

use std::f64::consts::PI;
use std::sync::Arc;

use mutua_core::parallel;
use mutua_numerics::special::{ln_add_exp, softplus};
use mutua_numerics::{Kernel, Lanes, dispatch, dot};
use mutua_quadrature::chebyshev::clenshaw;

use super::tree::{Group, LnMass};

/// Past this weight, the volume's included, rules that find each peak need fewer nodes.
const MAX_WEIGHT: f64 = 500.0;
/// The grid's weights are a multiple of this many vectors, whose sums do not wait for each other.
const INTERLEAVED: usize = 3;

pub(super) struct Grid {
    alpha: f64,
    /// The series are in `ln(1 + rate · w)`, from 0 to `end`.
    rate: f64,
    end: f64,
    /// At the Chebyshev points.
    weights: Vec<f64>,
    /// From values at those points to coefficients.
    transform: Vec<f64>,
    /// For each node, `ξ`, `ln ξ` and the logarithm of the rule's weight. Reversed, they are `1 − ξ`.
    nodes: Vec<[f64; 3]>,
    /// For each node and weight, where `w ξ` lies in [−1, 1].
    places: Vec<f64>,
}

/// A group, with its `ln Z` at each of the grid's places.
struct Sampled(Arc<Group>, Vec<f64>);

/// A group, and its halves unless it is one class.
struct Branch(Arc<Group>, Option<Box<[Branch; 2]>>);

impl Grid {
    /// With so many `points` in each series, a multiple of 24. `None` if those would not suffice.
    pub(super) fn new(ln_mode: &[f64], weight: f64, alpha: f64, points: usize) -> Option<Self> {
        let prior = alpha * ln_mode.len() as f64;
        let largest_kl = -ln_mode.iter().copied().fold(-0.5, f64::min);
        // The step resolves a Gumbel wall, and the peak of a beta law of the whole weight, to 1e-12.
        // Beyond the farthest wall the logit grows exponentially, until `exp(−α |t|)` is as small.
        let (step, wall) = (
            (11.0 + 0.5 * (weight + prior)).sqrt().recip(),
            (weight * largest_kl + prior).ln_1p() + 2.0,
        );
        let half = ((wall + (32.0 / alpha).ln()) / step) as i32 + 1;
        let rate = 0.25 * largest_kl;
        let end = (weight * rate).ln_1p().max(1e-100);
        // A series reaches 1e-11 with about fifteen points for each unit of its range.
        if weight + prior > MAX_WEIGHT || (points as f64) < 15.0 * end {
            return None;
        }
        let node = |node: i32| {
            let x = step * f64::from(node);
            let (rising, falling) = ((x - wall).exp(), (-x - wall).exp());
            let ln_share = -softplus(-(x + rising - falling));
            [ln_share.exp(), ln_share, (step * (1.0 + rising + falling)).ln()]
        };
        let nodes: Vec<_> = (-half..=half).map(node).collect();
        let cosines: Vec<f64> =
            (0..4 * points).map(|k| (0.5 * PI * k as f64 / points as f64).cos()).collect();
        let weights: Vec<f64> =
            (0..points).map(|i| (0.5 * end * (1.0 + cosines[2 * i + 1])).exp_m1() / rate).collect();
        let entry = |k: usize, i: usize| {
            cosines[k * (2 * i + 1) % cosines.len()] * if k == 0 { 1.0 } else { 2.0 }
                / points as f64
        };
        let transform = (0..points * points).map(|at| entry(at / points, at % points)).collect();
        let place = |at: usize| {
            2.0 * (rate * weights[at % points] * nodes[at / points][0]).ln_1p() / end - 1.0
        };
        let places = (0..nodes.len() * points).map(place).collect();
        Some(Self { alpha, rate, end, weights, transform, nodes, places })
    }

    /// Each class with its complement, and the largest of the series' last coefficients.
    pub(super) fn complements(&self, ln_mode: &[f64]) -> (Vec<[Arc<Group>; 2]>, f64) {
        let (mut pairs, mut error) = (Vec::new(), 0.0);
        let halves = self.halves(ln_mode, &mut error);
        self.descend(&halves, None, &mut pairs, &mut error);
        (pairs, error)
    }

    fn halves(&self, ln_mode: &[f64], error: &mut f64) -> [Branch; 2] {
        <[_; 2]>::from(ln_mode.split_at(ln_mode.len() / 2)).map(|half| match *half {
            [only] => Branch(Group::single(only), None),
            _ => {
                let halves = self.halves(half, error);
                let [left, right] = halves.each_ref().map(|half| self.sampled(&half.0));
                Branch(self.join(&left, &right, error), Some(halves.into()))
            }
        })
    }

    fn descend(
        &self,
        halves: &[Branch; 2],
        outside: Option<Sampled>,
        pairs: &mut Vec<[Arc<Group>; 2]>,
        error: &mut f64,
    ) {
        for (half, other) in [(&halves[0], &halves[1].0), (&halves[1], &halves[0].0)] {
            let rest = outside.as_ref().map_or_else(
                || other.clone(),
                |outside| self.join(&self.sampled(other), outside, error),
            );
            match &half.1 {
                Some(halves) => self.descend(halves, Some(self.sampled(&rest)), pairs, error),
                None => pairs.push([half.0.clone(), rest]),
            }
        }
    }

    fn sampled(&self, group: &Arc<Group>) -> Sampled {
        let mut values = vec![0.0; self.places.len()];
        if let LnMass::Series { coefficients, .. } = &group.ln_mass {
            dispatch(Sample { coefficients, places: &self.places, values: &mut values });
        }
        Sampled(group.clone(), values)
    }

    fn join(&self, first: &Sampled, second: &Sampled, error: &mut f64) -> Arc<Group> {
        parallel::checkpoint();
        let ln_total = ln_add_exp(first.0.ln_total, second.0.ln_total);
        let mut values = vec![0.0; self.weights.len()];
        dispatch(Convolve { grid: self, parts: [first, second], ln_total, values: &mut values });
        // Taking out a constant keeps its rounding from every other coefficient.
        let level = values[0];
        values.iter_mut().for_each(|value| *value -= level);
        let mut coefficients: Vec<f64> =
            self.transform.chunks(values.len()).map(|row| dot(row, &values)).collect();
        coefficients[0] += level;
        *error = mutua_numerics::max_or_nan(
            *error,
            coefficients.iter().rev().take(2).map(|last| last.abs()).sum(),
        );
        let (classes, ln_least) =
            (first.0.classes + second.0.classes, first.0.ln_least.min(second.0.ln_least));
        Group {
            classes,
            ln_total,
            ln_least,
            rate: self.rate,
            ln_mass: LnMass::Series { coefficients, end: self.end },
        }
        .into()
    }
}

struct Sample<'a> {
    coefficients: &'a [f64],
    places: &'a [f64],
    values: &'a mut [f64],
}

impl Kernel for Sample<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        for at in (0..self.places.len()).step_by(INTERLEAVED * L::LEN) {
            let mut places = [L::zero(); INTERLEAVED];
            for (k, lanes) in places.iter_mut().enumerate() {
                *lanes = L::load(&self.places[at + k * L::LEN..]);
            }
            for (k, lanes) in clenshaw(self.coefficients, places).into_iter().enumerate() {
                lanes.store(&mut self.values[at + k * L::LEN..]);
            }
        }
    }
}

/// Writes the `ln Z` of two groups together, at each of the grid's weights.
struct Convolve<'a> {
    grid: &'a Grid,
    parts: [&'a Sampled; 2],
    ln_total: f64,
    values: &'a mut [f64],
}

impl Kernel for Convolve<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { grid, parts: [first, second], ln_total, values } = self;
        // At each node, the logarithm of the rule's weight and the volume, and KL from the mode.
        let factor = |(own, other): (&[f64; 3], &[f64; 3])| {
            let sides =
                [(own, &first.0), (other, &second.0)].map(|(&[share, ln_share, _], group)| {
                    [
                        grid.alpha * group.classes as f64 * ln_share,
                        share * (ln_share - (group.ln_total - ln_total)),
                    ]
                });
            [own[2] + sides[0][0] + sides[1][0], sides[0][1] + sides[1][1]]
        };
        let factors: Vec<_> = grid.nodes.iter().zip(grid.nodes.iter().rev()).map(factor).collect();
        let (points, last, mut exponents) =
            (values.len(), factors.len() - 1, vec![L::zero(); factors.len()]);
        for at in (0..points).step_by(L::LEN) {
            let (weight, mut highest, mut sum) =
                (L::load(&grid.weights[at..]), L::constant(f64::MIN), L::zero());
            for node in 0..factors.len() {
                let tables = L::load(&first.1[node * points + at..])
                    + L::load(&second.1[(last - node) * points + at..]);
                exponents[node] = tables + factors[node][0] - weight * factors[node][1];
                highest = highest.max(exponents[node]);
            }
            for &exponent in &exponents {
                sum += (exponent - highest).exp();
            }
            (sum.ln() + highest).store(&mut values[at..]);
        }
    }
}
