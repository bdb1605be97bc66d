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
    /// The largest sum of a series' last two coefficients.
    accepted: f64,
    /// The series are in `ln(1 + rate · w)`, from 0 to `end`.
    rate: f64,
    end: f64,
    /// At the Chebyshev points.
    weights: Vec<f64>,
    /// From values at those points to coefficients.
    transform: Vec<f64>,
    /// For each node, `ξ`, `ln ξ` and the logarithm of the rule's weight. Reversed, they are `1 − ξ`.
    nodes: Vec<[f64; 3]>,
    /// So many nodes at each end have a `ξ` that is 0 or 1 to rounding, and share their neighbour's places.
    flat: usize,
    /// For each other node and each weight, where `w ξ` lies in [−1, 1].
    places: Vec<f64>,
}

/// A group, with its `ln Z` at each of the grid's places.
struct Sampled(Arc<Group>, Vec<f64>);

/// A group, and its halves unless it is one class.
struct Branch(Arc<Group>, Option<Box<[Branch; 2]>>);

impl Grid {
    /// With so many `points` in each series, a multiple of 24. `None` if those would not suffice.
    pub(super) fn new(
        ln_mode: &[f64],
        weight: f64,
        alpha: f64,
        points: usize,
        tolerance: f64,
    ) -> Option<Self> {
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
        let is_flat = |node: &&[f64; 3]| node[0] * (1.0 + weight * rate) < 1e-17 * end.min(1.0);
        let flat = nodes[1..].iter().take_while(is_flat).count();
        let places = (flat * points..(nodes.len() - flat) * points).map(place).collect();
        // `ln Z` grows with the number of classes, and its rounding too.
        let accepted = 0.1 * tolerance.min(1e-8) + 1e-13 * ln_mode.len() as f64;
        Some(Self { alpha, accepted, rate, end, weights, transform, nodes, flat, places })
    }

    /// Each class with its complement, or `None` if a series is too short for its function.
    pub(super) fn complements(&self, ln_mode: &[f64]) -> Option<Vec<[Arc<Group>; 2]>> {
        self.descend(&self.halves(ln_mode)?, None)
    }

    fn halves(&self, ln_mode: &[f64]) -> Option<[Branch; 2]> {
        let parts: [_; 2] = ln_mode.split_at(ln_mode.len() / 2).into();
        both(ln_mode.len(), &|side| match parts[side] {
            &[only] => Some(Branch(Group::single(only), None)),
            half => {
                let halves = self.halves(half)?;
                let [left, right] = halves.each_ref().map(|half| self.sampled(&half.0));
                Some(Branch(self.join(&left, &right)?, Some(halves.into())))
            }
        })
    }

    fn descend(
        &self,
        halves: &[Branch; 2],
        outside: Option<Sampled>,
    ) -> Option<Vec<[Arc<Group>; 2]>> {
        let pairs = both(halves[0].0.classes + halves[1].0.classes, &|side| {
            let (half, other) = (&halves[side], &halves[1 - side].0);
            let rest = match &outside {
                Some(outside) => self.join(&self.sampled(other), outside)?,
                None => other.clone(),
            };
            match &half.1 {
                Some(halves) => self.descend(halves, Some(self.sampled(&rest))),
                None => Some(vec![[half.0.clone(), rest]]),
            }
        });
        Some(pairs?.concat())
    }

    fn sampled(&self, group: &Arc<Group>) -> Sampled {
        let mut values = vec![0.0; self.places.len()];
        if let LnMass::Series { coefficients, .. } = &group.ln_mass {
            dispatch(Sample { coefficients, places: &self.places, values: &mut values });
        }
        Sampled(group.clone(), values)
    }

    fn join(&self, first: &Sampled, second: &Sampled) -> Option<Arc<Group>> {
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
        let truncation: f64 = coefficients.iter().rev().take(2).map(|last| last.abs()).sum();

        // Most groups need far fewer terms than the largest.
        let kept = coefficients.iter().rposition(|term| term.abs() > 1e-4 * self.accepted);
        coefficients.truncate(kept.map_or(1, |last| last + 1));
        let (classes, ln_least) =
            (first.0.classes + second.0.classes, first.0.ln_least.min(second.0.ln_least));
        let ln_mass = LnMass::Series { coefficients, end: self.end };
        let group = Group { classes, ln_total, ln_least, rate: self.rate, ln_mass };
        (truncation <= self.accepted).then(|| group.into())
    }
}

/// The `work` on each half of so many `classes`, unless one fails. Large halves get a thread each.
fn both<T: Send>(classes: usize, work: &(dyn Fn(usize) -> Option<T> + Sync)) -> Option<[T; 2]> {
    if classes < 32 {
        return Some([work(0)?, work(1)?]);
    }
    let (first, second) = parallel::join(|| work(0), || work(1));
    Some([first?, second?])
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
            (values.len(), factors.len() - 1 - 2 * grid.flat, vec![L::zero(); factors.len()]);
        for at in (0..points).step_by(L::LEN) {
            let (weight, mut highest, mut sum) =
                (L::load(&grid.weights[at..]), L::constant(f64::MIN), L::zero());
            for node in 0..factors.len() {
                let row = node.saturating_sub(grid.flat).min(last);
                let tables = L::load(&first.1[row * points + at..])
                    + L::load(&second.1[(last - row) * points + at..]);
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
