//! Bracketing the mass of a density on a line, from a few values of its logarithm.

use std::f64::consts::PI;

use mutua_core::{Error, Result};

/// The first points, in widths from the guess. A normal density falls by 3, 12 and 32 there, which
/// resolves its peak and brackets its mass at once.
const FIRST_POINTS: [f64; 7] = [-8.0, -5.0, -2.5, 0.0, 2.5, 5.0, 8.0];
/// The most that the logarithm may fall from a peak to the next point.
const MAX_FALL: f64 = 10.0;
/// The fall at which a peak's core ends and its flanks begin.
const SHOULDER: f64 = 2.0;
/// A flank that ends within this many half-widths of the core is light, and is fitted with the core.
const LIGHT_FLANK: f64 = 6.0;
/// Rounding makes peaks without end, and each would be resolved.
const MAX_SAMPLES: usize = 300;

/// What is known of a density on a line before it is evaluated.
#[derive(Clone)]
pub(super) struct Guide<'a> {
    /// The centre and the width of each peak that is expected. There is at least one.
    pub(super) guesses: smallvec::SmallVec<[[f64; 2]; 2]>,
    /// Whether the line is one turn about the first guess.
    pub(super) is_angle: bool,
    /// Where it may have a narrow peak besides.
    pub(super) landmarks: &'a [f64],
    /// Where it is not smooth, in increasing order.
    pub(super) kinks: &'a [f64],
    /// The logarithm of the largest factor by which a moment multiplies it, if any is wanted.
    pub(super) emphasis: Option<&'a (dyn Fn(f64) -> f64 + Sync)>,
}

impl Guide<'_> {
    pub(super) fn emphasis_at(&self, at: f64) -> f64 {
        self.emphasis.map_or(0.0, |emphasis| emphasis(at))
    }
}

#[derive(Debug, Clone, Copy)]
struct Sample {
    at: f64,
    /// It is `−∞` where the density is zero or not known.
    height: f64,
    is_known: bool,
    /// The logarithm of the share of the mass, with the emphasis, that may lie about it or beyond.
    ln_share: f64,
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
        ln_density: &dyn Fn(&[f64]) -> Vec<f64>,
    ) -> Result<Self> {
        let [centre, width] = guide.guesses[0];
        let mut wanted = FIRST_POINTS.map(|step| centre + step * width).to_vec();
        wanted.extend(
            guide.guesses[1..].iter().flat_map(|&[at, width]| [at - width, at, at + width]),
        );
        wanted.extend(guide.landmarks);
        if guide.is_angle {
            wanted.retain(|at| (at - centre).abs() < 3.0);
            wanted.extend([-1.0, -0.6, -0.3, 0.3, 0.6, 1.0].map(|turn| centre + turn * PI));
        }
        let top = Sample { at: centre, height: f64::NEG_INFINITY, is_known: true, ln_share: 0.0 };
        let samples = Vec::with_capacity(32);
        let mut survey = Self { guide, depth, samples, top, ln_mass: top.height };
        let (mut round, mut spent) = (0, 0);
        while !wanted.is_empty() {
            spent += wanted.len();
            if spent > MAX_SAMPLES + 3 * guide.guesses.len() + guide.landmarks.len() {
                return Err(Error::NotConverged("the search for the mass".into()));
            }
            survey.add(&wanted, &ln_density(&wanted));
            survey.choose(round, &mut wanted);
            round += 1;
        }
        Ok(survey)
    }

    fn add(&mut self, points: &[f64], heights: &[f64]) {
        for (&at, &height) in points.iter().zip(heights) {
            let is_known = height < f64::INFINITY;
            let height = if is_known { height } else { f64::NEG_INFINITY };
            let sample = Sample { at, height, is_known, ln_share: 0.0 };
            self.top = if height > self.top.height { sample } else { self.top };
            self.samples.push(sample);
        }
        self.samples.sort_unstable_by(|a, b| a.at.total_cmp(&b.at));
        self.samples.dedup_by_key(|sample| sample.at);
        // The logarithm is taken to be linear between samples.
        let between = |pair: &[Sample]| {
            let (high, fall) =
                (pair[0].height.max(pair[1].height), (pair[0].height - pair[1].height).abs());
            let mass = (high - self.top.height).exp() * (pair[1].at - pair[0].at)
                / (fall * fall + 1.0).sqrt().min(1e3);
            if mass > 0.0 { mass } else { 0.0 }
        };
        let width = self.samples.windows(2).map(between).sum::<f64>();
        self.ln_mass = self.top.height + width.ln();
        for Sample { at, height, ln_share, .. } in &mut self.samples {
            let reach = ((*at - self.top.at).abs() / width).max(1.0).ln();
            *ln_share = *height - self.top.height + reach + self.guide.emphasis_at(*at);
        }
    }

    fn matters(&self, index: usize) -> bool {
        self.samples[index].ln_share > -self.depth
    }

    fn is_peak(&self, index: usize) -> bool {
        let height =
            |index: usize| self.samples.get(index).map_or(f64::NEG_INFINITY, |own| own.height);
        height(index) > height(index.wrapping_sub(1)) && height(index) >= height(index + 1)
    }

    /// Writes the points to evaluate in the next round.
    fn choose(&self, round: usize, wanted: &mut Vec<f64>) {
        let last = self.samples.len() - 1;
        wanted.clear();
        if !self.guide.is_angle && last > 0 {
            wanted.extend(self.beyond_end(0, 1, round));
            wanted.extend(self.beyond_end(last, last - 1, round));
        }
        for (near, far) in (0..last).flat_map(|index| [(index, index + 1), (index + 1, index)]) {
            if self.matters(near) && self.is_unresolved(near, far) {
                let (from, to) = (self.samples[near].at, self.samples[far].at);
                // A peak may be narrower than its gap by any factor, so it is closed in on quickly.
                let shares: &[f64] = if self.is_peak(near) { &[0.03, 0.25, 0.6] } else { &[0.3] };
                wanted.extend(shares.iter().map(|share| from + share * (to - from)));
            }
        }
    }

    /// A point further out than the sample at one `end`, while there may be mass there. The factor on
    /// the distance is squared in each of the first rounds, to reach the end of a power law.
    fn beyond_end(&self, end: usize, inner: usize, round: usize) -> Option<f64> {
        /// With no density anywhere yet, these rounds search out to a million widths.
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
        let allowed = if is_peak { MAX_FALL } else { 3.0 * self.depth };
        let is_cliff = change > allowed + rounding && (is_peak || !self.matters(far));
        // Closing in on where the density is unknown finds no more of the mass beyond.
        let finest = if to.is_known { 0.0 } else { 0.02 * (from.at - self.top.at).abs() };
        is_cliff
            && gap.abs() > finest.max(1e-14 * from.at.abs())
            && from.height + gap.abs().ln() - self.ln_mass + self.guide.emphasis_at(from.at)
                > -self.depth
    }

    /// The share of the mass that may lie outside the stretches, without and with the emphasis.
    pub(super) fn lost(&self) -> [f64; 2] {
        let is_unknown = |index: usize| self.samples.get(index).is_some_and(|own| !own.is_known);
        let mut lost = [(-self.depth).exp(); 2];
        for (index, sample) in self.samples.iter().enumerate() {
            if sample.height.is_finite()
                && (is_unknown(index.wrapping_sub(1)) || is_unknown(index + 1))
            {
                lost[0] += (sample.ln_share - self.guide.emphasis_at(sample.at)).exp();
                lost[1] += sample.ln_share.exp();
            }
        }
        lost
    }

    /// The parts that have mass, cut in the valleys, at the kinks, and where a heavy tail begins.
    pub(super) fn stretches(&self) -> Vec<Stretch> {
        let samples = &self.samples;
        let has_mass = |gap: usize| {
            (self.matters(gap) || self.matters(gap + 1))
                && (samples[gap].height + samples[gap + 1].height).is_finite()
        };
        let mut stretches: Vec<Stretch> = Vec::new();
        let mut first = 0;
        while first + 1 < samples.len() {
            // One hill: up to its peak, and down to the next valley.
            let (mut peak, gaps) = (first, samples.len() - 1);
            let rises = |gap: usize| samples[gap + 1].height > samples[gap].height;
            while peak < gaps && has_mass(peak) && rises(peak) {
                peak += 1;
            }
            let mut last = peak;
            while last < gaps && has_mass(last) && !rises(last) {
                last += 1;
            }
            for ends in self.cuts([first, peak, last]).windows(2).filter(|ends| ends[0] < ends[1]) {
                let own = &samples[ends[0]..=ends[1]];
                let span = [own[0].at, own[own.len() - 1].at];
                let highest = own.iter().map(|own| own.height + self.guide.emphasis_at(own.at));
                let ln_bound = highest.fold(f64::MIN, f64::max) + (span[1] - span[0]).ln();
                let (mut rest, kinks) =
                    (Stretch { span, pole: samples[peak].at, ln_bound }, self.guide.kinks);
                let after = &kinks[kinks.partition_point(|&kink| kink <= span[0])..];
                for &kink in after.iter().take_while(|&&kink| kink < span[1]) {
                    stretches.push(Stretch { span: [rest.span[0], kink], ..rest });
                    rest.span[0] = kink;
                }
                stretches.push(rest);
            }
            first = last.max(first + 1);
        }
        stretches
    }

    /// The samples at which a hill begins, its core begins and ends, and it ends.
    fn cuts(&self, [first, peak, last]: [usize; 3]) -> [usize; 4] {
        let is_low =
            |&index: &usize| self.samples[peak].height - self.samples[index].height > SHOULDER;
        let left = (first..peak).rev().find(is_low).unwrap_or(first);
        let right = (peak..last).find(is_low).unwrap_or(last);
        let distance = |index: usize| (self.samples[index].at - self.samples[peak].at).abs();
        let reach = LIGHT_FLANK * distance(left).min(distance(right));
        let cut = |end: usize, shoulder: usize| if distance(end) <= reach { end } else { shoulder };
        [first, cut(first, left), cut(last, right), last]
    }
}
