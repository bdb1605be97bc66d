//! The posterior of one number at one τ, for rows that are not normal: the trapezoid rule on a
//! sinh grid, and radial basis functions that turn its values into a mixture of normals.

use std::ops::Range;

use mutua_core::{Error, Result};
use mutua_numerics::special::{NORMAL_PEAK, Shares, normal_quantile};
use mutua_numerics::{dot, exponentiate};
use mutua_quadrature::Sobol;

/// The grid is nearly even within this many sds, and geometric beyond.
const EVEN_REACH: f64 = 4.0;
/// In sds. The alternating sum of a normal density's values is then 1e-10.
const FIRST_STEP: f64 = 0.3;
/// A kink leaves an error of about 1e-5 at this step.
const MIN_STEP: f64 = 0.03;
/// A basis function's sd, in grid steps. Narrower ones ripple, and wider ones cancel.
const BASIS_WIDTH: f64 = 1.1;
/// How many neighbours on each side a basis function reaches, and what leaving out the rest costs.
const BAND: usize = 8;
const BASIS_ERROR: f64 = 2e-9;

/// The standardised point of the grid coordinate `v`, and its derivative.
fn stretch(v: f64) -> [f64; 2] {
    let rise = (v / EVEN_REACH).exp();
    [0.5 * EVEN_REACH * (rise - rise.recip()), 0.5 * (rise + rise.recip())]
}

#[derive(Debug, Clone, Default)]
pub(super) struct Slice {
    /// The grid's centre and sd, in the frame.
    bulk: [f64; 2],
    step: f64,
    /// The standardised points, and the logarithm of the density at each.
    pub(super) points: Vec<f64>,
    pub(super) ln: Vec<f64>,
    spacings: Vec<f64>,
    /// The share of each point.
    masses: Vec<f64>,
    pub(super) ln_mass: f64,
    /// Of a probability.
    pub(super) error: f64,
}

impl Slice {
    /// Tabulates `ln_density`, which replaces standardised points by its values, at least over
    /// the standardised range `cover` and until what is left out is below `error`.
    pub(super) fn new(
        bulk: [f64; 2],
        cover: [f64; 2],
        error: f64,
        ln_density: impl Fn(&mut [f64]),
    ) -> Result<Self> {
        // The grid then reaches 1e8 sds.
        const MAX_COORDINATE: f64 = 71.0;
        let mut slice = Self { bulk, step: FIRST_STEP, ..Self::default() };
        let [low, high] = cover.map(|end| EVEN_REACH * (end / EVEN_REACH).asinh() / FIRST_STEP);
        let mut span = (low.floor() as i32).min(-16)..(high.ceil() as i32).max(16);
        let values = |span: Range<i32>, step: f64| {
            let mut values: Vec<f64> = span.map(|at| stretch(f64::from(at) * step)[0]).collect();
            ln_density(&mut values);
            values
        };
        slice.ln = values(span.clone(), slice.step);
        loop {
            let grid = span.clone().map(|at| stretch(f64::from(at) * slice.step));
            (slice.points, slice.spacings) = grid.map(|[x, slope]| (x, slope * slice.step)).unzip();
            let [low, high, aliasing] = slice.weigh();
            if !slice.ln_mass.is_finite() {
                return Err(Error::NotConverged("the integral over a row's true value".into()));
            }
            if f64::from(span.end.max(-span.start)) * slice.step > MAX_COORDINATE {
                return Err(Error::Divergent("the posterior of the mean".into()));
            }
            let more = (span.len() / 8).next_multiple_of(4) as i32;
            if low > 0.1 * error {
                slice.ln.splice(..0, values(span.start - more..span.start, slice.step));
                span.start -= more;
            } else if high > 0.1 * error {
                slice.ln.extend(values(span.end..span.end + more, slice.step));
                span.end += more;
            } else if aliasing > error * (1.0 + 0.1 * slice.ln_mass.abs()).min(1e3)
                && slice.step > 2.0 * MIN_STEP
            {
                (span, slice.step) = (2 * span.start..2 * span.end - 1, 0.5 * slice.step);
                slice.ln = values(span.clone(), slice.step);
            } else {
                return Ok(slice);
            }
        }
    }

    /// Finds the masses. Gives the share of each end, and the error that the step leaves.
    pub(super) fn weigh(&mut self) -> [f64; 3] {
        let peak = self.ln.iter().fold(f64::NEG_INFINITY, |peak, &ln| peak.max(ln));
        self.masses.clone_from(&self.ln);
        exponentiate(&mut self.masses, peak);
        let total = dot(&self.masses, &self.spacings);
        self.masses
            .iter_mut()
            .zip(&self.spacings)
            .for_each(|(mass, spacing)| *mass *= spacing / total);
        let aliasing = self.masses.iter().fold(0.0, |sum, mass| mass - sum).abs();
        let ends =
            [self.masses[0], self.masses[self.masses.len() - 1]].map(|mass| mass / self.step);
        (self.ln_mass, self.error) =
            (peak + total.ln(), aliasing + ends[0] + ends[1] + BASIS_ERROR);
        [ends[0], ends[1], aliasing]
    }

    /// A standardised point, in the frame.
    pub(super) fn place(&self, x: f64) -> f64 {
        self.bulk[0] + self.bulk[1] * x
    }

    /// The distance between the grid's points near a standardised one.
    pub(super) fn spacing_at(&self, x: f64) -> f64 {
        self.step * (x / EVEN_REACH).hypot(1.0)
    }

    /// Whether the grid's ends add to its variance, which may then be infinite.
    pub(super) fn is_heavy(&self) -> bool {
        [0, self.points.len() - 1]
            .into_iter()
            .any(|end| self.masses[end] * self.points[end].powi(2) > 1e-3 * self.step)
    }

    /// The weight, mean and variance of normal densities whose sum takes the values at the grid.
    pub(super) fn components(&self) -> Vec<[f64; 3]> {
        let count = self.points.len();
        let near = |row: usize| row.saturating_sub(BAND)..count.min(row + BAND + 1);
        let mut band = vec![[f64::NEG_INFINITY; 2 * BAND + 1]; count];
        for (row, entries) in band.iter_mut().enumerate() {
            for column in near(row) {
                let z = (self.points[row] - self.points[column])
                    / (BASIS_WIDTH * self.spacings[column]);
                entries[column + BAND - row] = -0.5 * z * z;
            }
        }
        exponentiate(band.as_flattened_mut(), 0.0);
        // The matrix is close to a totally positive one, so elimination needs no pivots.
        let mut heights: Vec<f64> =
            self.masses.iter().zip(&self.spacings).map(|(mass, spacing)| mass / spacing).collect();
        for pivot in 0..count {
            let above = band[pivot];
            for row in pivot + 1..near(pivot).end {
                let entries = &mut band[row][pivot + BAND - row..];
                let factor = entries[0] / above[BAND];
                entries
                    .iter_mut()
                    .zip(&above[BAND..])
                    .for_each(|(entry, own)| *entry -= factor * own);
                heights[row] -= factor * heights[pivot];
            }
        }
        for row in (0..count).rev() {
            heights[row] =
                (heights[row] - dot(&band[row][BAND + 1..], &heights[row + 1..])) / band[row][BAND];
        }
        let total = dot(&heights, &self.spacings);
        let component = |at: usize| {
            let sd = BASIS_WIDTH * self.spacings[at] * self.bulk[1];
            [heights[at] * self.spacings[at] / total, self.place(self.points[at]), sd * sd]
        };
        (0..count).map(component).collect()
    }
}

/// A rule for integrands near the standard normal density in this `dimension`: each point with the
/// logarithm of its weight. It is a trapezoid rule up to two dimensions, and quasi-Monte Carlo above.
pub(super) fn normal_rule(dimension: usize, is_rough: bool) -> Vec<(Vec<f64>, f64)> {
    // These leave about 1e-3 of a posterior's interval, and 1e-4 or better.
    let (step, steps, pairs) = if is_rough { (1.15, 4, 24) } else { (0.7, 8, 128) };
    // The sample is a little wider than the normal, for tails that are heavier.
    const WIDENING: f64 = 1.15;
    let mut rule = vec![(Vec::new(), 0.0)];
    if dimension <= 2 {
        for _ in 0..dimension {
            let grow = |(point, ln_weight): &(Vec<f64>, f64), at: i32| {
                let [z, slope] = stretch(f64::from(at) * step);
                ([point, &[z][..]].concat(), ln_weight + (step * slope).ln())
            };
            rule = rule
                .iter()
                .flat_map(|point| (-steps..=steps).map(move |at| grow(point, at)))
                .collect();
        }
        let reach = stretch(f64::from(steps) * step)[0];
        rule.retain(|(point, _)| dot(point, point) <= reach * reach + 1e-9);
        return rule;
    }
    let mut shares = vec![0.0; pairs * dimension];
    Sobol::new(0).fill(0, pairs, &mut shares);
    let point = |at: usize| {
        let side = if at < pairs { WIDENING } else { -WIDENING };
        let shares = shares[at % pairs..].iter().step_by(pairs);
        let point: Vec<f64> =
            shares.map(|&share| side * normal_quantile(Shares::from_below(share))).collect();
        let ln_weight = 0.5 * dot(&point, &point) / (WIDENING * WIDENING);
        (point, ln_weight)
    };
    rule = (0..2 * pairs).map(point).collect();
    // Scaled so that the normal density itself is integrated exactly.
    let total: f64 = rule.iter().map(|(z, ln_weight)| (ln_weight - 0.5 * dot(z, z)).exp()).sum();
    rule.iter_mut()
        .for_each(|(_, ln_weight)| *ln_weight -= total.ln() + dimension as f64 * NORMAL_PEAK.ln());
    rule
}
