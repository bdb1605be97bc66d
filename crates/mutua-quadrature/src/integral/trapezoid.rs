//! The quick way over the whole line, for analytic integrands: nested trapezoid rules in `t`, where
//! `x = centre + scale · sinh(sinh t)`.
//!
//! The error of the rule is the integrand's Fourier transform at the sampling frequency. The sums
//! over every eighth node give that transform at ⅛, ¼, ⅜ and ½ of it, and so how fast it falls.

use std::ops::Range;
use std::sync::OnceLock;

use mutua_core::{Estimate, Method};
use smallvec::SmallVec;

use super::{Domain, Hint, Integral};
use crate::rules::eighths_of_spectrum;

/// The nodes of the coarsest rule, and their step in `t`. They reach 1e16 scales each way.
const COARSE: usize = 32;
const STEP: f64 = 0.28;
/// How many times the step may be halved.
const HALVINGS: usize = 5;
/// The most nodes in one call of the integrand.
const BATCH: usize = 64;

/// The nodes that one halving adds, for a unit scale.
struct Level {
    z: Vec<f64>,
    /// `dz/dt`.
    slopes: Vec<f64>,
}

fn levels() -> &'static [Level; HALVINGS + 1] {
    static LEVELS: OnceLock<[Level; HALVINGS + 1]> = OnceLock::new();
    LEVELS.get_or_init(|| {
        std::array::from_fn(|level| {
            let per_step = 1 << level.saturating_sub(1);
            let offset = if level == 0 { 0.0 } else { 0.5 };
            let node = |index: usize| {
                let t =
                    ((index as f64 + offset) / per_step as f64 - 0.5 * (COARSE - 1) as f64) * STEP;
                (t.sinh().sinh(), t.sinh().cosh() * t.cosh())
            };
            let (z, slopes) = (0..COARSE * per_step).map(node).unzip();
            Level { z, slopes }
        })
    })
}

/// One function's terms so far, without the step.
#[derive(Clone, Copy, Default)]
struct Classes {
    /// By the number of the node in the finest rule, modulo 8.
    sums: [f64; 8],
    magnitude: f64,
    /// The terms just outside the range that is refined.
    fringe: f64,
}

impl Classes {
    /// The nodes so far become the even ones of the next rule.
    fn halve(&mut self) {
        let old = self.sums;
        self.sums = std::array::from_fn(|class| {
            if class % 2 == 0 { old[class / 2] + old[class / 2 + 4] } else { 0.0 }
        });
    }

    /// Adds the terms of a run of new nodes, from number `first` among them.
    fn add(&mut self, first: usize, values: &[f64], slopes: &[f64]) {
        let (mut sums, mut magnitudes) = ([0.0; 4], [0.0; 4]);
        for (values, slopes) in values.as_chunks::<4>().0.iter().zip(slopes.as_chunks::<4>().0) {
            for lane in 0..4 {
                let term = values[lane] * slopes[lane];
                sums[lane] += term;
                magnitudes[lane] += term.abs();
            }
        }
        for lane in 0..4 {
            self.sums[2 * ((first + lane) % 4) + 1] += sums[lane];
            self.magnitude += magnitudes[lane];
        }
    }

    /// The transform at half the sampling frequency, and the most by which it has been falling
    /// over each eighth of that frequency.
    fn spectrum(&self) -> (f64, f64) {
        let shares = self.sums.map(|sum| sum / self.magnitude.max(f64::MIN_POSITIVE));
        let [one, two, three, four] = eighths_of_spectrum(shares, f64::EPSILON);
        let fall = (two / one).max(three / two).max(0.5 * four / three).min(1.0);
        (four.max(three * (2.0 * three / two).min(1.0)) * self.magnitude, fall)
    }
}

impl Integral {
    /// Writes each integral and returns true, or finds that the adaptive rule is needed.
    pub(super) fn by_trapezoids(
        &self,
        integrand: &mut dyn FnMut(&[f64], &mut [f64]),
        estimates: &mut [Estimate],
    ) -> bool {
        let Some(map) = self.map() else { return false };
        let (levels, count) = (levels(), estimates.len());
        let mut x = [0.0; BATCH];
        let (mut inline, mut spilled) = ([0.0; 4 * BATCH], Vec::new());
        let room = inline.get_mut(..count * BATCH).unwrap_or_else(|| {
            spilled.resize(count * BATCH, 0.0);
            &mut spilled
        });
        let mut evaluate = |z: &[f64], values: &mut [f64]| {
            x.iter_mut().zip(z).for_each(|(x, z)| *x = map.centre + map.scale * z);
            integrand(&x[..z.len()], values);
        };

        evaluate(&levels[0].z, &mut room[..count * COARSE]);
        let mut all = SmallVec::<[Classes; 4]>::from_elem(Classes::default(), count);
        let coarse = room[..count * COARSE].as_chunks_mut::<COARSE>().0;
        let Some((steps, least_halvings)) = self.survey(map, coarse, &mut all) else {
            return false;
        };

        for (halvings, level) in levels.iter().enumerate().skip(1) {
            all.iter_mut().for_each(Classes::halve);
            let length = (steps.len() << (halvings - 1)).next_multiple_of(8);
            let start = (steps.start << (halvings - 1)).min(level.z.len() - length);
            for first in (start..start + length).step_by(BATCH) {
                let run = first..(first + BATCH).min(start + length);
                let values = &mut room[..count * run.len()];
                evaluate(&level.z[run.clone()], values);
                for (classes, values) in all.iter_mut().zip(values.chunks_exact(run.len())) {
                    classes.add(first, values, &level.slopes[run.clone()]);
                }
            }
            if !all.iter().all(|classes| classes.magnitude.is_finite()) {
                return false;
            }
            if halvings >= least_halvings && self.accept(&all, map, halvings, estimates) {
                return true;
            }
        }
        false
    }

    /// A centre and scale from which one or two hints look equally narrow.
    fn map(&self) -> Option<Hint> {
        let is_line =
            self.domain == Domain::Interval && self.low == -self.high && self.high == f64::INFINITY;
        let [first, second] = match *self.hints {
            _ if !(self.is_smooth && is_line && self.breaks.is_empty()) => return None,
            [only] => [only; 2],
            [first, second] => [first, second],
            _ => return None,
        };
        let (gap, both) = (second.centre - first.centre, first.scale + second.scale);
        let scale = 2.0 * first.scale.min(second.scale) * (1.0 + (gap / both).powi(2)).sqrt();
        let centre = first.centre + gap * (first.scale / both);
        // Nodes that round by a part of the scale would be noise that no spectrum here shows.
        let is_resolved = centre.abs() * f64::EPSILON < 0.01 * self.tolerance.relative() * scale;
        (is_resolved && first.scale > 0.0 && second.scale > 0.0 && scale < 1e280)
            .then_some(Hint { centre, scale })
    }

    /// Adds up the coarsest rule. Returns the steps of it that have mass or a hint, and how many
    /// halvings it takes to see every hint; or `None` if the tails are not seen to vanish.
    fn survey(
        &self,
        map: Hint,
        values: &mut [[f64; COARSE]],
        all: &mut [Classes],
    ) -> Option<(Range<usize>, usize)> {
        let Level { z, slopes } = &levels()[0];
        let (mut low, mut high, mut halvings) = (COARSE / 2 - 1, COARSE / 2, 2);
        for hint in &self.hints {
            let place = (hint.centre - map.centre) / map.scale;
            let reach = 2.0 * hint.scale / map.scale;
            let above = z.partition_point(|&z| z < place.abs() + reach).clamp(1, COARSE - 1);
            let needed = ((z[above] - z[above - 1]) * map.scale / hint.scale) as usize;
            halvings = halvings.max((usize::BITS - needed.leading_zeros()) as usize);
            low = low.min(z.partition_point(|&z| z < place - reach));
            high = high.max(z.partition_point(|&z| z < place + reach).saturating_sub(1));
        }
        let mut largest = 0.0_f64;
        for (terms, classes) in values.iter_mut().zip(&mut *all) {
            terms.iter_mut().zip(slopes).for_each(|(term, slope)| *term *= slope);
            // Far out, an integrand may overflow on its way to zero.
            classes.magnitude =
                terms.iter().map(|term| if term.is_finite() { term.abs() } else { 0.0 }).sum();
            largest = largest.max(classes.magnitude);
        }
        let unit = map.scale * STEP;
        for (terms, Classes { magnitude, .. }) in values.iter().zip(&*all) {
            let negligible = 0.01
                * self.allowed_error(magnitude * unit, magnitude * unit, largest * unit)
                / unit;
            let matters = |term: &f64| term.abs() > negligible && term.is_finite();
            low = low.min(terms.iter().position(matters).unwrap_or(low));
            high = high.max(terms.iter().rposition(matters).unwrap_or(high));
        }
        if low == 0 || high + 1 >= COARSE || halvings > HALVINGS || largest == 0.0 {
            return None;
        }
        for (terms, classes) in values.iter().zip(all) {
            classes.fringe = terms[low - 1].abs() + terms[high + 1].abs();
            (low - 1..high + 2).for_each(|node| classes.sums[node % 8] += terms[node]);
        }
        Some((low - 1..high + 1, halvings))
    }

    /// Writes the estimates, and says whether all meet the tolerance.
    fn accept(
        &self,
        all: &[Classes],
        map: Hint,
        halvings: usize,
        estimates: &mut [Estimate],
    ) -> bool {
        let (unit, rounding) =
            (map.scale * STEP, f64::EPSILON * (8.0 + 2.0 * map.centre.abs() / map.scale));
        let step = unit / f64::from(1 << halvings);
        let largest = all.iter().fold(0.0, |largest, classes| classes.magnitude.max(largest));
        all.iter().zip(estimates).all(|(classes, estimate)| {
            let value = classes.sums.iter().sum::<f64>() * step;
            let allowed = self.allowed_error(value, classes.magnitude * step, largest * step);
            let rest = classes.fringe * unit + rounding * classes.magnitude * step;
            // The transform has four more eighths to fall. One and a half are counted on, and the
            // error that is reported counts on none, as far as the tolerance allows.
            let (last, fall) = classes.spectrum();
            *estimate = Estimate {
                value,
                error: (last * step + rest).min(allowed),
                method: Method::Quadrature,
            };
            last * step * fall * fall.sqrt() + rest <= allowed
        })
    }
}
