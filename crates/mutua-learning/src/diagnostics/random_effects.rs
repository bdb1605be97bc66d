//! The random-effects model, in which each row's own mean is drawn from `N(μ, τ²)`.
//!
//! The restricted likelihood of τ² may have several maxima, and Fisher scoring may cycle. So its slope
//! is scanned over the whole range that can hold a maximum, and each change of sign is closed in on
//! within a bracket. A long table is scanned through a digest of it, and takes about five passes.

mod digest;

use mutua_core::{Error, Result, parallel};
use mutua_numerics::{Kernel, Lanes, bracketed_root};

use self::digest::{Digest, extremes};
use crate::summary::batch::{Batch, lane_weights, run_on_rows};
use crate::summary::estimates::Estimates;

/// How many rows one thread takes at a time.
pub(super) const RUN: usize = 1 << 15;

/// The estimate that allows for the rows' disagreement.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RandomEffects {
    /// The variance τ² between the rows' true means: the global maximum of the restricted likelihood.
    pub tau_squared: f64,
    /// The mean of the rows, weighted by `w / (sd² + τ²)`.
    pub mean: f64,
    /// Its standard error.
    pub sd: f64,
    /// Its confidence interval, `mean ± z sd`.
    pub interval: [f64; 2],
    /// Where the true mean of a new row is expected, `mean ± z √(sd² + τ²)`.
    pub prediction_interval: [f64; 2],
}

/// Rows as the likelihood sees them: means from the consensus, and everything in the summary's unit.
#[derive(Clone, Copy)]
struct Frame {
    scale: f64,
    origin: f64,
}

/// With `u = reference / (sd² + τ²)` and the mean `y`, the sums of `w` times these.
#[derive(Clone, Copy, Default)]
struct Moments {
    /// `u`, `u y`, `u y²`.
    first: [f64; 3],
    /// `u²`, `u² y`, `u² y²`.
    second: [f64; 3],
    /// `ln u`, if it was asked for.
    ln: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Slope,
    Likelihood,
}

#[derive(Clone, Copy)]
struct Pass<'a> {
    run: &'a Batch<'a>,
    frame: Frame,
    tau_squared: f64,
    reference: f64,
    wanted: Wanted,
}

impl Kernel for Pass<'_> {
    type Output = Moments;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Moments {
        let (means, sds) = (self.run.columns[0], self.run.columns[1]);
        let (mut first, mut second, mut ln) = ([L::zero(); 3], [L::zero(); 3], L::zero());
        for start in (0..means.len()).step_by(L::LEN) {
            let weight = lane_weights::<L>(self.run.weights, start, means.len());
            let y = L::load_padded(&means[start..]) * self.frame.scale - self.frame.origin;
            let variance = (L::load_padded(&sds[start..]) * self.frame.scale).square();
            let u = L::constant(self.reference) / (variance + self.tau_squared);
            let mut term = weight * u;
            for power in 0..3 {
                first[power] += term;
                second[power] = term.mul_add(u, second[power]);
                term *= y;
            }
            if self.wanted == Wanted::Likelihood {
                ln = weight.mul_add(u.ln(), ln);
            }
        }
        let mut moments = Moments { ln: ln.sum(), ..Moments::default() };
        for power in 0..3 {
            (moments.first[power], moments.second[power]) =
                (first[power].sum(), second[power].sum());
        }
        moments
    }
}

/// The restricted likelihood of some rows.
struct Likelihood<'a> {
    runs: Vec<Batch<'a>>,
    frame: Frame,
    weight: f64,
    least_variance: f64,
}

/// The likelihood at one τ².
#[derive(Clone, Copy)]
struct Point {
    tau_squared: f64,
    /// The step that Fisher scoring would take there, nearly: it has the sign of the slope.
    step: f64,
    /// The slope is a difference of two positive sums; this is about the logarithm of their ratio.
    imbalance: f64,
    /// Twice the logarithm of the likelihood, if it was asked for.
    height: f64,
    mean: f64,
    variance: f64,
}

impl Likelihood<'_> {
    fn at(&self, tau_squared: f64, wanted: Wanted) -> Point {
        // This keeps every `u` at most 1, so that no square overflows.
        let reference = self.least_variance + tau_squared;
        let pass = |run| Pass { run, frame: self.frame, tau_squared, reference, wanted };
        let of_run = |index: usize| run_on_rows(self.runs[index].len(), pass(&self.runs[index]));
        let Moments { first, second, ln } = if self.runs.len() == 1 {
            of_run(0)
        } else {
            let parts = parallel::map_indices(self.runs.len(), of_run).into_iter();
            parts.fold(Moments::default(), |sum, part| Moments {
                first: [0, 1, 2].map(|power| sum.first[power] + part.first[power]),
                second: [0, 1, 2].map(|power| sum.second[power] + part.second[power]),
                ln: sum.ln + part.ln,
            })
        };
        let mean = first[1] / first[0];
        let squares = |sums: [f64; 3]| sums[2] - mean * (2.0 * sums[1] - mean * sums[0]);
        let variance = reference / first[0];
        let height = match wanted {
            Wanted::Slope => f64::NAN,
            Wanted::Likelihood => {
                ln - self.weight * reference.ln() + variance.ln() - squares(first) / reference
            }
        };
        let (up, down) = (squares(second), reference * (first[0] - second[0] / first[0]));
        let (step, imbalance) = ((up - down) / second[0], 2.0 * (up - down) / (up + down));
        Point { tau_squared, step, imbalance, height, mean, variance }
    }

    /// The maximum between a τ² where the likelihood rises and a larger one where it falls.
    fn maximum_between(&self, rising: Point, falling: Point) -> Option<Point> {
        let mut seen = vec![rising, falling];
        let step_at = |tau_squared: f64| {
            if !seen.iter().any(|point| point.tau_squared == tau_squared) {
                seen.push(self.at(tau_squared, Wanted::Slope));
            }
            seen.iter()
                .find(|point| point.tau_squared == tau_squared)
                .map_or(f64::NAN, |at| at.step)
        };
        let tolerance = 1e-13 * (rising.tau_squared + self.least_variance.min(falling.tau_squared));
        let root = bracketed_root(step_at, rising.tau_squared, falling.tau_squared, tolerance)?;
        seen.into_iter().find(|point| point.tau_squared == root.value)
    }

    /// Every local maximum, given the rows' largest variance and `Σ w (y − ȳ)²`.
    fn maxima(&self, most_variance: f64, squares: f64) -> Option<Vec<Point>> {
        const LONGEST_STRIDE: f64 = 0.7;
        const SHORTEST_STRIDE: f64 = 1e-3;
        let mut point = self.at(0.0, Wanted::Slope);
        let mut maxima = if point.step <= 0.0 { vec![point] } else { Vec::new() };
        loop {
            // Twice the slope is below `squares/low² + 1/low − W/high`, and stays negative once that is.
            let (low, high) =
                (point.tau_squared + self.least_variance, point.tau_squared + most_variance);
            if point.step <= 0.0 && squares / low + 1.0 < self.weight * (low / high) {
                return Some(maxima);
            }
            // The imbalance has a curvature of about 2 at most in `ln low`, so within a stride that
            // passes this test it cannot cross zero and come back.
            let mut stride = LONGEST_STRIDE;
            let next = loop {
                let next = self.at(low * stride.exp() - self.least_variance, Wanted::Slope);
                let safe = point.imbalance.abs().sqrt() + next.imbalance.abs().sqrt();
                if stride > safe.max(SHORTEST_STRIDE) && safe.is_finite() {
                    stride *= 0.4;
                } else {
                    break next;
                }
            };
            if !next.step.is_finite() {
                return None;
            }
            if point.step > 0.0 && next.step <= 0.0 {
                maxima.push(self.maximum_between(point, next)?);
            }
            point = next;
        }
    }

    /// The maximum nearest uphill from `guess`.
    fn maximum_near(&self, guess: f64) -> Option<Point> {
        let mut point = self.at(guess, Wanted::Slope);
        let mut step = 1.5 * point.step;
        loop {
            if point.step == 0.0 || point.step < 0.0 && point.tau_squared == 0.0 {
                return Some(point);
            }
            let next = self.at((point.tau_squared + step).max(0.0), Wanted::Slope);
            match (point.step > 0.0, next.step > 0.0) {
                _ if !next.step.is_finite() => return None,
                (true, false) => return self.maximum_between(point, next),
                (false, true) => return self.maximum_between(next, point),
                _ => (point, step) = (next, 4.0 * step),
            }
        }
    }

    fn highest(&self, maxima: &[Point]) -> Option<Point> {
        if let [only] = maxima {
            return Some(*only);
        }
        let points = maxima.iter().map(|point| self.at(point.tau_squared, Wanted::Likelihood));
        points.reduce(|best, point| if point.height > best.height + 1e-11 { point } else { best })
    }
}

impl RandomEffects {
    /// The total weight must be above 1. Intervals reach `half_width` sds on each side.
    pub(super) fn fit(runs: Vec<Batch<'_>>, sums: &Estimates, half_width: f64) -> Result<Self> {
        const MOST_SCANNED: usize = 4096;
        let frame = Frame { scale: sums.unit.recip(), origin: sums.by_precision.mean.value() };
        let is_long = runs.iter().map(Batch::len).sum::<usize>() > MOST_SCANNED;
        let digest = is_long.then(|| Digest::new(&runs, frame));
        let sds = digest.as_ref().map_or_else(|| extremes(&runs), |digest| digest.extremes);
        let [least_variance, most_variance] = sds.map(|sd| (sd * frame.scale).powi(2));
        let (weight, squares) = (sums.weight(), sums.by_weight.squares.value());
        let rows = Likelihood { runs, frame, weight, least_variance };
        let maxima = match &digest {
            None => rows.maxima(most_variance, squares),
            Some(digest) => {
                let runs = vec![digest.batch()];
                let rough = Likelihood { runs, frame: Frame { scale: 1.0, origin: 0.0 }, ..rows };
                rough.maxima(most_variance, squares).and_then(|guesses| {
                    guesses.iter().map(|guess| rows.maximum_near(guess.tau_squared)).collect()
                })
            }
        };
        let overflow = || Error::Overflow("the variance between the rows".into());
        let best = maxima.and_then(|maxima| rows.highest(&maxima)).ok_or_else(overflow)?;

        let mean = (frame.origin + best.mean) * sums.unit;
        let around = |variance: f64| {
            [-1.0, 1.0].map(|sign| mean + sign * half_width * variance.sqrt() * sums.unit)
        };
        Ok(Self {
            tau_squared: Some(best.tau_squared * sums.unit * sums.unit)
                .filter(|tau| tau.is_finite())
                .ok_or_else(overflow)?,
            mean,
            sd: best.variance.sqrt() * sums.unit,
            interval: around(best.variance),
            prediction_interval: around(best.variance + best.tau_squared),
        })
    }
}
