//! Where a density on a line has its mass, from a few well-placed values of its logarithm.

use std::f64::consts::PI;

use mutua_core::{Error, Result};

/// The first points, in widths from the first guess.
const LADDER: [f64; 7] = [-8.0, -5.0, -2.5, 0.0, 2.5, 5.0, 8.0];
/// The most that the logarithm may fall from a peak to the next point.
const RESOLVED: f64 = 10.0;
/// The fall at which a peak's core ends and its flanks begin.
const SHOULDER: f64 = 2.0;
const MOST_ROUNDS: usize = 200;
/// Rounding makes peaks without end, and each would be resolved.
const MOST_SAMPLES: usize = 300;
const FARTHEST: f64 = 1e100;

/// What is known of a density on a line before it is evaluated.
pub(super) struct Guide<'a> {
    /// The centre and the width of each peak that is expected. There is at least one.
    pub(super) guesses: Vec<[f64; 2]>,
    /// Whether the line is one turn about the first guess.
    pub(super) is_angle: bool,
    /// Where it may have a narrow peak besides.
    pub(super) landmarks: &'a [f64],
    /// Where it is not smooth, in increasing order.
    pub(super) kinks: &'a [f64],
    /// The logarithm of the largest factor by which a moment multiplies it.
    pub(super) emphasis: &'a (dyn Fn(f64) -> f64 + Sync),
}

#[derive(Debug, Clone, Copy)]
struct Sample {
    at: f64,
    /// It is `−∞` where the density is zero or not known.
    height: f64,
    is_known: bool,
}

/// A stretch of the line on which the logarithm should be smooth.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stretch {
    pub(super) span: [f64; 2],
    /// The nearest peak.
    pub(super) pole: f64,
    /// The logarithm of a rough bound on its mass, with the emphasis.
    pub(super) ln_bound: f64,
}

pub(super) struct Survey<'a> {
    guide: &'a Guide<'a>,
    /// How far below the mass, in logarithm, a part may be left out.
    depth: f64,
    samples: Vec<Sample>,
    /// The highest sample.
    top: Sample,
    /// The logarithm of the mass, to within about 1.
    pub(super) ln_mass: f64,
}

impl<'a> Survey<'a> {
    /// Adds points until every peak is resolved and the mass has ended on both sides.
    pub(super) fn new(
        guide: &'a Guide<'a>,
        depth: f64,
        ln_density: &dyn Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Self> {
        let [centre, width] = guide.guesses[0];
        let mut wanted = LADDER.map(|step| centre + step * width).to_vec();
        wanted.extend(
            guide.guesses[1..].iter().flat_map(|&[at, width]| [at - width, at, at + width]),
        );
        wanted.extend(guide.landmarks);
        if guide.is_angle {
            wanted.retain(|at| (at - centre).abs() < 3.0);
            wanted.extend([-1.0, -0.6, -0.3, 0.3, 0.6, 1.0].map(|turn| centre + turn * PI));
        }
        let top = Sample { at: centre, height: f64::NEG_INFINITY, is_known: true };
        let mut survey = Self { guide, depth, samples: Vec::new(), top, ln_mass: top.height };
        for round in 0..MOST_ROUNDS {
            if wanted.iter().any(|at| at.abs() > FARTHEST * width.max(1.0)) {
                return Err(Error::Overflow("the range that holds its mass".into()));
            }
            survey.add(&wanted, &ln_density(&wanted)?);
            wanted = survey.wanted(round);
            if wanted.is_empty() {
                return Ok(survey);
            } else if survey.samples.len() + wanted.len() > MOST_SAMPLES {
                break;
            }
        }
        Err(Error::NotConverged("the search for the mass".into()))
    }

    fn add(&mut self, points: &[f64], heights: &[f64]) {
        self.samples.extend(points.iter().zip(heights).map(|(&at, &height)| {
            let is_known = height < f64::INFINITY;
            Sample { at, height: if is_known { height } else { f64::NEG_INFINITY }, is_known }
        }));
        self.samples.sort_by(|a, b| a.at.total_cmp(&b.at));
        self.samples.dedup_by_key(|sample| sample.at);
        self.top = self
            .samples
            .iter()
            .fold(self.top, |top, &own| if own.height > top.height { own } else { top });
        // The logarithm is taken to be linear between samples.
        let between = |pair: &[Sample]| {
            let (high, fall) =
                (pair[0].height.max(pair[1].height), (pair[0].height - pair[1].height).abs());
            let mass = (high - self.top.height).exp() * (pair[1].at - pair[0].at)
                / fall.hypot(1.0).min(1e3);
            if mass > 0.0 { mass } else { 0.0 }
        };
        self.ln_mass = self.top.height + self.samples.windows(2).map(between).sum::<f64>().ln();
    }

    /// The logarithm of the share of the mass that may lie about a sample, or beyond it.
    fn ln_share(&self, index: usize) -> f64 {
        let Sample { at, height, .. } = self.samples[index];
        let reach = (at - self.top.at).abs().ln() + (self.top.height - self.ln_mass);
        height - self.top.height + reach.max(0.0) + (self.guide.emphasis)(at)
    }

    fn matters(&self, index: usize) -> bool {
        self.ln_share(index) > -self.depth
    }

    fn is_peak(&self, index: usize) -> bool {
        let height =
            |index: usize| self.samples.get(index).map_or(f64::NEG_INFINITY, |own| own.height);
        height(index) > height(index.wrapping_sub(1)) && height(index) >= height(index + 1)
    }

    /// The points to evaluate in the next round.
    fn wanted(&self, round: usize) -> Vec<f64> {
        let last = self.samples.len() - 1;
        let mut wanted = Vec::new();
        if !self.guide.is_angle && last > 0 {
            wanted.extend(self.beyond_end(0, 1, round));
            wanted.extend(self.beyond_end(last, last - 1, round));
        }
        for (near, far) in (0..last).flat_map(|index| [(index, index + 1), (index + 1, index)]) {
            if self.is_unresolved(near, far) {
                let (from, to) = (self.samples[near].at, self.samples[far].at);
                let shares: &[f64] = if self.is_peak(near) { &[0.03, 0.25, 0.6] } else { &[0.3] };
                wanted.extend(shares.iter().map(|share| from + share * (to - from)));
            }
        }
        wanted
    }

    /// A point further out than the sample at one `end`, while there may be mass there. The steps
    /// grow faster with each round.
    fn beyond_end(&self, end: usize, inner: usize, round: usize) -> Option<f64> {
        const BLIND_ROUNDS: usize = 5;
        let is_lost = self.top.height == f64::NEG_INFINITY && round < BLIND_ROUNDS;
        let (at, growth) = (self.samples[end].at, 1.6_f64.powi(1 << round.min(4)) - 1.0);
        let step = if at == self.top.at {
            (at - self.samples[inner].at) * growth.max(3.0)
        } else {
            (at - self.top.at) * growth
        };
        (is_lost || self.matters(end)).then_some(at + step)
    }

    /// Whether the logarithm falls too far from one sample to its neighbour to be fitted between them.
    fn is_unresolved(&self, near: usize, far: usize) -> bool {
        let (from, to, is_peak) = (self.samples[near], self.samples[far], self.is_peak(near));
        let (gap, rounding) = (to.at - from.at, 1e-12 * self.top.height.abs());
        // A steep rise behind a peak may go on into the gap, and hide a higher one there.
        let behind = self.samples.get((2 * near).wrapping_sub(far)).filter(|_| is_peak);
        let rise =
            behind.map(|own| (from.height - own.height - rounding) * gap / (from.at - own.at));
        let change =
            (from.height - to.height).max(rise.filter(|rise| rise.is_finite()).unwrap_or(0.0));
        // A logarithm may fall a long way under an emphasis, or over a long distance, and be smooth.
        let allowed = if is_peak { RESOLVED } else { 3.0 * self.depth };
        let is_cliff =
            change > allowed + rounding && self.matters(near) && (is_peak || !self.matters(far));
        let ln_at_stake =
            || from.height + gap.abs().ln() - self.ln_mass + (self.guide.emphasis)(from.at);
        is_cliff && gap.abs() > 1e-14 * from.at.abs() && ln_at_stake() > -self.depth
    }

    /// The share of the mass that may lie where the density is not known.
    pub(super) fn lost(&self) -> f64 {
        let is_unknown = |index: usize| self.samples.get(index).is_some_and(|own| !own.is_known);
        let at_edge = |&index: &usize| is_unknown(index.wrapping_sub(1)) || is_unknown(index + 1);
        let shares =
            (0..self.samples.len()).filter(at_edge).map(|index| self.ln_share(index).exp());
        shares.filter(|share| *share > 0.0).sum::<f64>() + (-self.depth).exp()
    }

    /// The parts that have mass, cut at the shoulders of the peaks, in the valleys and at the kinks.
    pub(super) fn stretches(&self) -> Vec<Stretch> {
        let samples = &self.samples;
        let peaks: Vec<Sample> = (0..samples.len())
            .filter(|&i| self.is_peak(i) && self.matters(i))
            .map(|i| samples[i])
            .collect();
        let mut stretches: Vec<(Stretch, bool)> = Vec::new();
        for (index, pair) in samples.windows(2).enumerate() {
            let (low, high, middle) = (pair[0], pair[1], pair[0].at.midpoint(pair[1].at));
            if !(self.matters(index) || self.matters(index + 1))
                || !(low.height + high.height).is_finite()
            {
                continue;
            }
            let distance = |peak: &&Sample| (peak.at - middle).abs();
            let peak = peaks
                .iter()
                .min_by(|a, b| distance(a).total_cmp(&distance(b)))
                .unwrap_or(&self.top);
            let is_core = peak.height - low.height.max(high.height) < SHOULDER
                && (low.height - high.height).abs() <= RESOLVED;
            let emphasised = |own: Sample| own.height + (self.guide.emphasis)(own.at);
            let ln_bound = emphasised(low).max(emphasised(high)) + (high.at - low.at).ln();
            match stretches.last_mut() {
                Some((last, was_core))
                    if (last.span[1], last.pole, *was_core) == (low.at, peak.at, is_core) =>
                {
                    (last.span[1], last.ln_bound) = (high.at, last.ln_bound.max(ln_bound));
                }
                _ => stretches
                    .push((Stretch { span: [low.at, high.at], pole: peak.at, ln_bound }, is_core)),
            }
        }
        let mut parts = Vec::with_capacity(stretches.len());
        for (mut stretch, _) in stretches {
            let ([low, high], kinks) = (stretch.span, self.guide.kinks);
            let inside = kinks[kinks.partition_point(|&kink| kink <= low)..]
                .iter()
                .take_while(|&&kink| kink < high);
            for &kink in inside {
                parts.push(Stretch { span: [stretch.span[0], kink], ..stretch });
                stretch.span[0] = kink;
            }
            parts.push(stretch);
        }
        parts
    }
}
