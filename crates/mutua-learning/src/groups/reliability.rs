//! What many groups together say of each source of their rows: Helmert's estimation of variance
//! components, one coordinate at a time, and a CUSUM of the groups in which it stands out.

use std::ops::Range;

use mutua_core::{Error, Result, parallel};

use super::{Groups, rows_of};
use crate::diagnostics::SIGNIFICANCE;
use crate::summary::batch::cut;
use crate::summary::tracks::Packing;

/// The scales settle on so many groups, and a last round uses them all.
const SAMPLE: usize = 2048;
/// The last round is shared out in so many parts, each of which has sums for every source.
const PARTS: usize = 8;
/// Enough to part a source that is a thousand times too sure from its sound neighbours.
const ROUNDS: usize = 12;
/// A source is failing where it stands out nearer this often than at the rate of false alarms.
const FAILING_RATE: f64 = 0.3;

/// How far one source, such as a sensor or a laboratory, can be trusted.
///
/// It is judged against the other sources, so an error that all share is invisible, and where there
/// are only two they share the blame.
#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Reliability {
    /// How many rows it has.
    pub rows: usize,
    /// How many of them are [outliers](crate::Sources::outliers) of their groups.
    pub stands_out: usize,
    /// The runs of groups in which it stands out far more often than chance allows.
    pub failures: Vec<Range<usize>>,
    /// For each coordinate, unless no other source has anything to say of it.
    pub coordinates: Vec<Option<Calibration>>,
}

/// How a source's errors in one coordinate compare with those that it claims.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Calibration {
    /// Its mean difference from the other sources, each weighted by its real precision.
    pub bias: f64,
    /// The standard error of that.
    pub bias_sd: f64,
    /// Its real root-mean-square error, bias included, over the sd that it claims.
    pub error_ratio: f64,
    /// The standard error of that, were the other sources' ratios known.
    pub error_ratio_sd: f64,
}

/// For one source and one coordinate.
#[derive(Debug, Clone, Copy, Default)]
struct Sums {
    /// The squared residuals in units of the claimed variance, and what their mean would be.
    squares: f64,
    redundancy: f64,
    squared_redundancy: f64,
    /// The gaps from the others times their precisions, and the precisions.
    pull: f64,
    precision: f64,
}

impl Sums {
    fn add(&mut self, other: Self) {
        self.squares += other.squares;
        self.redundancy += other.redundancy;
        self.squared_redundancy += other.squared_redundancy;
        self.pull += other.pull;
        self.precision += other.precision;
    }

    /// The real variance over the claimed. The claim counts as one row.
    fn scale(&self) -> f64 {
        (self.squares + 1.0) / (self.redundancy + 1.0)
    }
}

/// A copy of some groups, with what is needed of each row.
#[derive(Default)]
struct Marginals {
    /// Each row's mean and precision in each coordinate.
    entries: Vec<[f64; 2]>,
    /// Each row's source and weight.
    rows: Vec<(usize, f64)>,
    ends: Vec<usize>,
}

impl Marginals {
    fn of(
        all: &Groups<'_>,
        packing: Packing,
        sources: &[u32],
        groups: impl Iterator<Item = usize>,
    ) -> Self {
        let (mut copy, mut scratch, mut numbers) = (Self::default(), Vec::new(), Vec::new());
        for rows in groups.map(|group| rows_of(all.ends, group..group + 1)) {
            all.members().rows(rows.clone(), &mut scratch).clone_into(&mut numbers);
            all.unwrap(&mut numbers);
            for (row, numbers) in rows.zip(numbers.chunks(packing.width())) {
                let (means, covariance) = numbers.split_at(packing.dimension);
                let entry = |(i, &mean)| {
                    [mean, packing.covariance(covariance[packing.diagonal(i)]).recip()]
                };
                copy.entries.extend(means.iter().enumerate().map(entry));
                copy.rows.push((sources[row] as usize, all.rows.weight(row)));
            }
            copy.ends.push(copy.rows.len());
        }
        copy
    }

    /// `trust` has the reciprocal of each source's scale in each of `d` coordinates.
    fn add_to(&self, sums: &mut [Sums], trust: &[f64], d: usize) {
        parallel::checkpoint();
        for rows in (0..self.ends.len()).map(|group| rows_of(&self.ends, group..group + 1)) {
            for i in 0..d {
                let entries = rows.clone().map(|row| {
                    (self.rows[row].0 * d + i, self.rows[row].1, self.entries[row * d + i])
                });
                let (total, pull) = entries.clone().fold(
                    (0.0, 0.0),
                    |(total, pull), (at, weight, [mean, precision])| {
                        let own = weight * precision * trust[at];
                        (total + own, pull + own * mean)
                    },
                );
                let (variance, fused) = (total.recip(), pull / total);
                for (at, weight, [mean, precision]) in entries {
                    let own = weight * precision * trust[at];
                    let (rest, residual) = (1.0 - own * variance, mean - fused);
                    // Below this, the others' share is rounding.
                    if rest > 1e-9 && (precision * residual * residual).is_finite() {
                        let sums = &mut sums[at];
                        sums.squares += weight * precision * residual * residual;
                        sums.redundancy += (weight - own * variance).max(0.0);
                        sums.squared_redundancy += weight * rest * rest;
                        sums.pull += own * residual;
                        sums.precision += own * rest;
                    }
                }
            }
        }
    }
}

/// Page's CUSUM, on the log-likelihood ratio of failing to sound.
#[derive(Clone, Default)]
struct Cusum {
    score: f64,
    peak: f64,
    /// From where the score last left zero to its peak.
    span: Range<usize>,
}

impl Cusum {
    /// Takes in one more `group`, and gives a failure that has just ended.
    fn step(&mut self, group: usize, gain: f64, threshold: f64) -> Option<Range<usize>> {
        if self.peak == 0.0 {
            self.span.start = group;
        }
        self.score += gain;
        if self.score > self.peak {
            (self.peak, self.span.end) = (self.score, group + 1);
        }
        let ended =
            (self.score <= (self.peak - threshold).max(0.0)).then(|| std::mem::take(self))?;
        (ended.peak > threshold).then_some(ended.span)
    }
}

impl Groups<'_> {
    /// For groups of estimates or tracks, the reliability of each source. `sources` has each row's,
    /// counted from 0.
    ///
    /// # Errors
    /// As for [`tracks`](Self::tracks), or there is not one source for each row.
    pub fn reliability(&self, sources: &[u32]) -> Result<Vec<Reliability>> {
        let (packing, groups, rows) = (self.packing()?, self.ends.len(), self.members().len());
        let (d, count) =
            (packing.dimension, sources.iter().max().map_or(0, |&last| last as usize + 1));
        if sources.len() != rows || count > rows {
            return Err(Error::InvalidInput(format!(
                "each of the {rows} rows needs a source, numbered below that"
            )));
        }
        let mut found = self.standing_out(sources, count)?;

        // Steps of the golden ratio fall in step with no schedule that the sources might keep.
        let scattered =
            |at: usize| ((at as f64 * 0.618_033_988_749_895).fract() * groups as f64) as usize;
        let sample =
            (0..groups.min(SAMPLE)).map(|at| if groups > SAMPLE { scattered(at) } else { at });
        let sample = Marginals::of(self, packing, sources, sample);
        let (mut trust, mut sums) = (vec![1.0; count * d], vec![Sums::default(); count * d]);
        for _ in 0..ROUNDS {
            sample.add_to(&mut sums, &trust, d);
            trust
                .iter_mut()
                .zip(&mut sums)
                .for_each(|(trust, sums)| *trust = std::mem::take(sums).scale().recip());
        }
        let parts: Vec<_> = cut(0..groups, groups.div_ceil(PARTS).max(SAMPLE)).collect();
        let of_part = |part: usize| {
            let mut own = sums.clone();
            for run in cut(parts[part].clone(), SAMPLE) {
                Marginals::of(self, packing, sources, run).add_to(&mut own, &trust, d);
            }
            own
        };
        for part in parallel::map_indices(parts.len(), of_part) {
            sums.iter_mut().zip(part).for_each(|(sum, own)| sum.add(own));
        }
        let calibration = |sums: &Sums| {
            (sums.precision > 0.0).then(|| Calibration {
                bias: sums.pull / sums.precision,
                bias_sd: sums.precision.sqrt().recip(),
                error_ratio: sums.scale().sqrt(),
                error_ratio_sd: (0.5 * sums.scale() / (sums.squared_redundancy + 1.0)).sqrt(),
            })
        };
        for (source, sums) in found.iter_mut().zip(sums.chunks(d)) {
            source.coordinates = sums.iter().map(calibration).collect();
        }
        Ok(found)
    }

    fn standing_out(&self, sources: &[u32], count: usize) -> Result<Vec<Reliability>> {
        // A sound source starts a false failure at any one row with at most e to the minus this.
        let threshold = (sources.len() as f64 / SIGNIFICANCE).ln();
        let gains =
            [(1.0 - FAILING_RATE) / (1.0 - SIGNIFICANCE), FAILING_RATE / SIGNIFICANCE].map(f64::ln);
        let (mut found, mut charts) =
            (vec![Reliability::default(); count], vec![Cusum::default(); count]);
        for run in cut(0..self.ends.len(), 4 * SAMPLE) {
            for (group, answer) in run.clone().zip(self.tracks(run)?.answers) {
                let outliers = answer.map(|answer| answer.outliers).unwrap_or_default();
                for (place, &source) in
                    sources[rows_of(self.ends, group..group + 1)].iter().enumerate()
                {
                    let (own, is_outlier) = (
                        &mut found[source as usize],
                        usize::from(outliers.binary_search(&place).is_ok()),
                    );
                    own.rows += 1;
                    own.stands_out += is_outlier;
                    own.failures.extend(charts[source as usize].step(
                        group,
                        gains[is_outlier],
                        threshold,
                    ));
                }
            }
        }
        for (own, chart) in found.iter_mut().zip(charts) {
            own.failures.extend((chart.peak > threshold).then_some(chart.span));
        }
        Ok(found)
    }
}
