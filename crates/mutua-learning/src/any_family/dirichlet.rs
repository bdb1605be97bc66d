//! The tails of the posteriors of Dirichlet rows, and an auxiliary-variable proposal for sampling them.
//!
//! Such a posterior is a product `Π fᵢ(αᵢ)` times a log-convex function `G` of the sum `S`, nearly. So
//! `G` is a mixture of exponentials `exp(λS)`, and given `λ` the concentrations are independent. The
//! proposal draws `λ` from its saddlepoint approximation and each concentration from a table. Its
//! weights then vary little in any dimension, where those of a normal proposal would explode.

use mutua_core::Points;
use mutua_numerics::special::{digamma, ln_gamma, polygamma};
use mutua_numerics::{Formula, Real, formula};
use mutua_quadrature::{Proposal, Tail};

use crate::{Direction, VolumeKind};

/// A table has the quantiles whose logits run from −12 to 12 in steps of ½. Between them its density
/// is within a few percent of the true one, and beyond them its tails are exponential.
const KNOTS: usize = 49;
const SPACING: f64 = 0.5;
/// Beyond this product of the weight and the sum, the logarithms of the factors cancel to noise.
const MAX_SIZE: f64 = 1e10;

type Quantiles = [f64; KNOTS];

/// The function of `weight` rows at `centroid`, against a volume form.
#[derive(Clone, Copy)]
pub(super) struct Concentrations<'a> {
    pub(super) centroid: &'a [f64],
    pub(super) weight: f64,
    pub(super) direction: Direction,
    pub(super) volume: VolumeKind,
}

/// `λ` is the slope of `ln G` at the sum `e^τ`.
pub(super) struct Auxiliary<'a> {
    of: Concentrations<'a>,
    total: f64,
    /// Those of τ.
    outer: Quantiles,
    /// For each class, those of the logarithm of its concentration at each knot of τ.
    inner: Vec<[Quantiles; KNOTS]>,
}

impl<'a> Concentrations<'a> {
    /// Where some concentrations grow as `S` and the rest stay, KL to the centroid grows as `ln S` times
    /// a half for each that grows but the first, plus the centroid's concentrations of the rest. The
    /// heaviest such way sets each tail of a consensus. A population's are light.
    pub(super) fn tails(self) -> Vec<Tail> {
        let (of_each, of_first) =
            if self.volume == VolumeKind::FisherRao { (0.5, 0.0) } else { (1.0, 1.0) };
        let cost = |&alpha: &f64| (0.5 * self.weight - of_each).min(self.weight * alpha);
        let total: f64 = self.centroid.iter().map(cost).sum();
        let tail = |alpha: &f64| match total - cost(alpha) - of_first {
            _ if self.direction == Direction::FromRows => Tail::LIGHT,
            index => Tail {
                indices: [f64::INFINITY, if index > 1e-9 { index } else { -1.0 }],
                ..Tail::LIGHT
            },
        };
        self.centroid.iter().map(tail).collect()
    }

    /// There is none for a consensus of a small sum, whose `G` is not log-convex.
    pub(super) fn proposal(self) -> Option<Auxiliary<'a>> {
        let total: f64 = self.centroid.iter().sum();
        ((total > 1.0 || self.direction == Direction::FromRows) && total * self.weight < MAX_SIZE)
            .then_some(())?;
        let mut own = Auxiliary { of: self, total, outer: [0.0; KNOTS], inner: Vec::new() };
        let classes = self.centroid.len() as f64;
        let ln_density = |tau: f64| {
            let [ln_coupling, slope, variance] = own.coupling(tau.exp());
            // What the Fisher–Rao volume has besides its factors is about this.
            let ln_volume = -0.5
                * f64::from(self.volume == VolumeKind::FisherRao)
                * (2.0 * tau.exp() / classes).ln_1p();
            let ln_masses =
                self.centroid.iter().map(|&alpha| Some(own.conditional(alpha, tau, slope)?.0));
            Some(
                ln_coupling - slope * tau.exp() - 0.5 * variance.ln()
                    + ln_volume
                    + ln_masses.sum::<Option<f64>>()?,
            )
        };
        let of_each = |taus: &[f64], values: &mut [f64]| {
            values
                .iter_mut()
                .zip(taus)
                .for_each(|(value, &tau)| *value = ln_density(tau).unwrap_or(f64::NAN));
        };
        let outer =
            quantiles(&tabulate(&of_each, total.ln(), (2.0 / (self.weight * classes)).sqrt())?.1);
        let of_class = |&alpha: &f64| {
            let at = |&tau: &f64| {
                Some(quantiles(&own.conditional(alpha, tau, own.coupling(tau.exp())[1])?.1))
            };
            outer.iter().map(at).collect::<Option<Vec<_>>>()?.try_into().ok()
        };
        own.inner = self.centroid.iter().map(of_class).collect::<Option<_>>()?;
        Some(Auxiliary { outer, ..own })
    }
}

impl Auxiliary<'_> {
    /// `ln G` at a `sum`, its slope, and the variance of τ given that sum.
    fn coupling(&self, sum: f64) -> [f64; 3] {
        let (excess, trigamma) = (sum - self.total, polygamma(1, sum));
        let [value, slope, bend] = match self.of.direction {
            Direction::FromRows => [ln_gamma(sum), digamma(sum), trigamma],
            Direction::ToRows => [
                excess * digamma(sum) - ln_gamma(sum),
                excess * trigamma,
                trigamma + excess * polygamma(2, sum),
            ],
        };
        [
            self.of.weight * value,
            self.of.weight * slope,
            (self.of.weight * bend * sum * sum).recip(),
        ]
    }

    /// The law of the logarithm of the concentration whose centroid's is `centre`.
    fn conditional(&self, centre: f64, tau: f64, slope: f64) -> Option<(f64, Grid)> {
        let Concentrations { weight, direction, volume, .. } = self.of;
        let is_consensus = direction == Direction::ToRows;
        let slope = slope
            + if is_consensus { 0.0 } else { weight * (digamma(centre) - digamma(self.total)) };
        let factor = Factor {
            centre,
            weight,
            slope,
            is_consensus,
            is_fisher: volume == VolumeKind::FisherRao,
        };
        let guess = centre * tau.exp() / self.total;
        let width = (weight * if is_consensus { centre } else { guess }.max(1.0)).sqrt().recip();
        tabulate(
            &|at, values| Points::new(at, at.len()).evaluate(&factor, values),
            guess.ln(),
            width,
        )
    }
}

/// `fᵢ(α) exp(λα)`, as a density of `ln α`.
struct Factor {
    centre: f64,
    weight: f64,
    slope: f64,
    is_consensus: bool,
    is_fisher: bool,
}

impl Formula for Factor {
    #[inline(always)]
    fn evaluate<R: Real>(&self, x: &[R]) -> R {
        let alpha = x[0].exp();
        let own = if self.is_consensus {
            ln_gamma(alpha) - (alpha - self.centre) * digamma(alpha)
        } else {
            -ln_gamma(alpha)
        };
        // `α² ψ′(α)`, to a percent.
        let ln_volume =
            if self.is_fisher { (alpha.square() / (alpha + 0.55)).ln_1p() * 0.5 } else { x[0] };
        own * self.weight + alpha * self.slope + ln_volume
    }
}

const CELLS: usize = 64;
/// The edges of equal cells, and the mass of each but the last.
type Grid = [[f64; CELLS]; 2];

/// The logarithm of the mass of a density, and a grid that just holds it.
fn tabulate(
    ln_density: &dyn Fn(&[f64], &mut [f64]),
    centre: f64,
    width: f64,
) -> Option<(f64, Grid)> {
    /// The last knot is a fall of 12, and what is cut off must be small beside it.
    const FALL: f64 = 17.0;
    const MAX_ROUNDS: usize = 24;
    let ([mut low, mut high], mut heights) =
        ([centre - 10.0 * width, centre + 7.0 * width], [0.0; CELLS]);
    for _ in 0..MAX_ROUNDS {
        let step = (high - low) / (CELLS - 1) as f64;
        let edges: [f64; CELLS] = std::array::from_fn(|k| low + step * k as f64);
        ln_density(&edges, &mut heights);
        let top = heights.iter().fold(f64::MIN, |top, &own| own.max(top));
        let (first, last) = (
            heights.iter().position(|&own| own > top - FALL)?,
            heights.iter().rposition(|&own| own > top - FALL)?,
        );
        if first > 0 && last < CELLS - 1 && last - first > CELLS / 3 {
            let heights = heights.map(|own| (own - top).max(-3.0 * FALL));
            let densities = heights.map(f64::exp);
            // The logarithm is taken to be linear in each cell.
            let masses =
                std::array::from_fn(|k| match heights.get(k + 1).map(|next| next - heights[k]) {
                    Some(rise) if rise.abs() > 1e-6 => (densities[k + 1] - densities[k]) / rise,
                    Some(_) => densities[k],
                    None => 0.0,
                });
            return Some((top + (step * densities.iter().sum::<f64>()).ln(), [edges, masses]));
        }
        let reach = 0.5 * (high - low);
        low = if first == 0 { low - reach } else { edges[first] - 2.0 * step };
        high = if last == CELLS - 1 { high + reach } else { edges[last] + 2.0 * step };
    }
    None
}

fn quantiles([edges, masses]: &Grid) -> Quantiles {
    let (total, mut below) = (masses.iter().sum::<f64>(), 0.0);
    let logits = masses.map(|mass| {
        let before = below;
        below += mass;
        (before / (total - before).max(0.0)).ln().clamp(-40.0, 40.0)
    });
    std::array::from_fn(|knot| {
        let logit = SPACING * (knot as f64 - (KNOTS / 2) as f64);
        let cell = logits.partition_point(|&own| own < logit).clamp(1, CELLS - 1) - 1;
        edges[cell]
            + (edges[1] - edges[0]) * (logit - logits[cell]) / (logits[cell + 1] - logits[cell])
    })
}

/// The knot before a `logit`, and how far past it that is.
fn locate(logit: f64) -> (usize, f64) {
    let place = logit / SPACING + (KNOTS / 2) as f64;
    let knot = (place as usize).min(KNOTS - 2);
    (knot, place - knot as f64)
}

impl Proposal for Auxiliary<'_> {
    fn dimension(&self) -> usize {
        1 + self.inner.len()
    }

    fn draw(&self, uniform: Points<'_>, points: &mut [f64], ln_weights: &mut [f64]) {
        let count = uniform.count();
        let logits = |axis: usize| {
            let mut logits = vec![0.0; count];
            Points::new(uniform.coordinate(axis), count)
                .evaluate(&formula!(|u| (u[0] / u[0].complement()).ln()), &mut logits);
            logits
                .into_iter()
                .map(locate)
                .zip(uniform.coordinate(axis).iter().map(|u| SPACING * u * (1.0 - u)))
        };
        let outer: Vec<_> = logits(0).collect();
        let mut slopes: Vec<f64> = outer
            .iter()
            .map(|&((knot, _), rate)| (self.outer[knot + 1] - self.outer[knot]) / rate)
            .collect();
        ln_weights.fill(0.0);
        for (class, (tables, logarithms)) in
            self.inner.iter().zip(points.chunks_mut(count)).enumerate()
        {
            for (index, ((knot, past), rate)) in logits(1 + class).enumerate() {
                let ((row, along), _) = outer[index];
                let [before, after] = [row, row + 1]
                    .map(|row| [tables[row][knot], tables[row][knot + 1] - tables[row][knot]]);
                // Past the last knots of τ the tables move on, but keep their widths.
                let rise = before[1] + (after[1] - before[1]) * along.clamp(0.0, 1.0);
                let beyond = (tables[row + 1][KNOTS / 2] - tables[row][KNOTS / 2])
                    * (along - along.clamp(0.0, 1.0));
                logarithms[index] = before[0]
                    + (after[0] - before[0]) * along.clamp(0.0, 1.0)
                    + beyond
                    + rise * past;
                ln_weights[index] += logarithms[index];
                slopes[index] *= rise / rate;
            }
            mutua_numerics::exponentiate(logarithms, 0.0);
        }
        // The target is extended by a normal law of τ given the sum, which keeps its mass.
        for (index, (ln_weight, ((knot, past), _))) in ln_weights.iter_mut().zip(outer).enumerate()
        {
            let sum: f64 = points[index..].iter().step_by(count).sum();
            let (tau, variance) = (
                self.outer[knot] + (self.outer[knot + 1] - self.outer[knot]) * past,
                self.coupling(sum)[2],
            );
            *ln_weight += slopes[index].ln()
                - 0.5 * ((tau - sum.ln()).powi(2) / variance + variance.ln() + f64::ln_2pi());
        }
    }
}
