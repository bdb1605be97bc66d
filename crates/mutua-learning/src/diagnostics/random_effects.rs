//! The classical random-effects estimate, with τ² by restricted maximum likelihood (REML).
//!
//! A long table's maxima are found from its digest, and only polished on the rows.

use mutua_core::{Error, Result, parallel};
use mutua_numerics::{Kernel, Lanes};

use crate::options::normal_half_width;
use crate::summary::batch::{Batch, lane_weights, run_on_rows};
use crate::summary::estimates::Digested;
use crate::synthesis::KnappHartung;
use crate::synthesis::reml::{self, Extent, Slope};

/// How many rows one thread takes at a time.
pub(super) const RUN: usize = 1 << 15;

/// The classical estimate that allows for the rows' disagreement. Its intervals take τ² as known, so
/// with few rows they are too narrow: [`synthesis`](crate::synthesis) has ones that hold.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct RandomEffects {
    /// The variance τ² between the rows' true means: the global maximum of the restricted likelihood.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub tau_squared: f64,
    /// The mean of the rows, weighted by `w / (sd² + τ²)`.
    pub mean: f64,
    /// Its standard error.
    pub sd: f64,
    /// Its confidence interval, `mean ± z sd`.
    pub interval: [f64; 2],
    /// Where the true mean of a new row is expected, `mean ± z √(sd² + τ²)`.
    pub prediction_interval: [f64; 2],
    /// The interval that journals ask for, unless the rows' means are all equal.
    pub knapp_hartung: Option<KnappHartung>,
}

/// With `u = reference / (sd² + τ²)`, the sums of `w u yᵏ` and of `w u² yᵏ` for `k` up to 2, and of
/// `w ln u` if it was asked for. `y` is measured from the consensus, and all is in the summary's unit.
#[derive(Clone, Copy, Default)]
struct Moments {
    sums: [[f64; 3]; 2],
    ln: f64,
}

impl Moments {
    fn plus(mut self, other: Self) -> Self {
        let pairs = self.sums.as_flattened_mut().iter_mut().zip(other.sums.as_flattened());
        pairs.for_each(|(sum, term)| *sum += term);
        Self { ln: self.ln + other.ln, ..self }
    }

    fn mean(&self) -> f64 {
        self.sums[0][1] / self.sums[0][0]
    }

    /// `Σ w u (y − mean)²`, and the same with `u²`.
    fn squares(&self) -> [f64; 2] {
        let mean = self.mean();
        self.sums.map(|sums| sums[2] - mean * (2.0 * sums[1] - mean * sums[0]))
    }

    fn slope(&self, reference: f64) -> Slope {
        let [first, second] = self.sums.map(|sums| sums[0]);
        Slope { up: self.squares()[1], down: reference * (first - second / first) }
    }
}

#[derive(Clone, Copy)]
struct Pass<'a> {
    run: &'a Batch<'a>,
    scale: f64,
    origin: f64,
    tau_squared: f64,
    reference: f64,
    wants_ln: bool,
}

impl Kernel for Pass<'_> {
    type Output = Moments;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Moments {
        let (means, sds) = (self.run.columns[0], self.run.columns[1]);
        let (mut first, mut second, mut ln) = ([L::zero(); 3], [L::zero(); 3], L::zero());
        for start in (0..means.len()).step_by(L::LEN) {
            let weight = lane_weights::<L>(self.run.weights, start, means.len());
            let y = L::load_padded(&means[start..]) * self.scale - self.origin;
            let variance = (L::load_padded(&sds[start..]) * self.scale).square();
            let u = L::constant(self.reference) / (variance + self.tau_squared);
            let mut term = weight * u;
            for power in 0..3 {
                first[power] += term;
                second[power] = term.mul_add(u, second[power]);
                term *= y;
            }
            if self.wants_ln {
                ln = weight.mul_add(u.ln(), ln);
            }
        }
        let mut moments = Moments { ln: ln.sum(), ..Moments::default() };
        for power in 0..3 {
            (moments.sums[0][power], moments.sums[1][power]) =
                (first[power].sum(), second[power].sum());
        }
        moments
    }
}

impl RandomEffects {
    /// The total weight must be above 1. Intervals hold the probability `level`.
    pub(super) fn fit(runs: &[Batch<'_>], sums: &Digested, level: f64) -> Result<Self> {
        // Up to this many rows, a pass over them costs no more than one over their digest.
        const MAX_SCANNED: usize = 4096;
        let (unit, origin, weight) = (sums.unit, sums.by_precision.mean.value(), sums.weight());
        let digest = sums
            .digest
            .as_ref()
            .filter(|_| runs.iter().map(Batch::len).sum::<usize>() > MAX_SCANNED);
        let terms: Vec<_> = digest.iter().flat_map(|digest| digest.terms(origin, unit)).collect();
        let widen = |[least, most]: [f64; 2], sd: f64| [least.min(sd * sd), most.max(sd * sd)];
        let variances = match digest {
            Some(_) => terms.iter().map(|term| term[0]).fold([f64::INFINITY, 0.0], widen),
            None => runs
                .iter()
                .flat_map(|run| run.columns[1])
                .map(|sd| sd / unit)
                .fold([f64::INFINITY, 0.0], widen),
        };
        // This keeps every `u` at most about 1, so that no square overflows.
        let reference = |tau_squared: f64| variances[0] + tau_squared;
        let of_rows = |tau_squared: f64, wants_ln: bool| {
            let pass = |run| Pass {
                run,
                scale: unit.recip(),
                origin,
                tau_squared,
                reference: reference(tau_squared),
                wants_ln,
            };
            let of_run = |index: usize| run_on_rows(runs[index].len(), pass(&runs[index]));
            match runs.len() {
                1 => of_run(0),
                count => parallel::map_indices(count, of_run)
                    .into_iter()
                    .fold(Moments::default(), Moments::plus),
            }
        };
        let of_terms = |tau_squared: f64| {
            let of_term = |&[sd, w, wy, wyy]: &[f64; 4]| {
                let u = reference(tau_squared) / (sd * sd + tau_squared);
                Moments {
                    sums: [u, u * u].map(|factor| [w, wy, wyy].map(|sum| factor * sum)),
                    ln: 0.0,
                }
            };
            terms
                .iter()
                .map(of_term)
                .fold(Moments::default(), Moments::plus)
                .slope(reference(tau_squared))
        };
        let slope = |tau_squared| of_rows(tau_squared, false).slope(reference(tau_squared));
        let ln_likelihood = |tau_squared| {
            let (at, reference) = (of_rows(tau_squared, true), reference(tau_squared));
            at.ln
                - (weight - 1.0) * reference.ln()
                - at.sums[0][0].ln()
                - at.squares()[0] / reference
        };
        let extent = Extent {
            variances,
            weight,
            squares: sums.by_weight.squares.value(),
            coefficients: 1.0,
        };
        let maxima = match digest {
            None => reml::maxima(&slope, extent),
            Some(_) => reml::maxima(&of_terms, extent).and_then(|guesses| {
                guesses
                    .iter()
                    .map(|&guess| reml::maximum_near(&slope, guess, variances[0]))
                    .collect()
            }),
        };
        let tau_squared = (maxima.and_then(|maxima| reml::highest(&maxima, ln_likelihood)))
            .filter(|best| (best * unit * unit).is_finite())
            .ok_or_else(|| Error::Overflow("the variance between the rows".into()))?;

        let (best, reference) = (of_rows(tau_squared, false), reference(tau_squared));
        let (mean, variance) = ((origin + best.mean()) * unit, reference / best.sums[0][0]);
        let (sd, half_width) = (variance.sqrt() * unit, normal_half_width(level)?);
        let around = |sd: f64| [mean - half_width * sd, mean + half_width * sd];
        let squares = if sums.q() > 0.0 { best.squares()[0] / reference } else { 0.0 };
        Ok(Self {
            tau_squared: tau_squared * unit * unit,
            mean,
            sd,
            interval: around(sd),
            prediction_interval: around((variance + tau_squared).sqrt() * unit),
            knapp_hartung: KnappHartung::new(mean, sd, squares, weight - 1.0, level)?,
        })
    }
}
