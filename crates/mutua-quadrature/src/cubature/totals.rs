//! Choosing a rule for each part of a space, and adding up what the rules found.

use mutua_core::{Error, Estimate, Method, Points, Result, Tolerance};

use super::newton::Peak;
use super::piece::Piece;
use super::sinc::Profile;
use super::{Expectations, MAX_AXES, gauss, importance, iterated, lattice};
use crate::cube::Functions;

/// What is to be integrated, besides the density itself.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) count: usize,
    pub(super) functions: &'a Functions<'a>,
    /// The error accepted in each integral, relative to that of its absolute value.
    pub(super) tolerance: f64,
    pub(super) seed: u64,
    pub(super) is_smooth: bool,
    /// Whether a marginal is wanted. No fallback is then tried, as it would have no profile.
    pub(super) keeps_profiles: bool,
    /// The most points, where a smaller error is not worth more.
    pub(super) budget: Option<usize>,
}

/// One integral.
#[derive(Debug, Clone, Default)]
pub(super) struct Part {
    pub(super) value: f64,
    pub(super) error: f64,
    /// The integral of the absolute value.
    pub(super) magnitude: f64,
    /// Why more work cannot help.
    pub(super) failure: Option<Error>,
}

impl Part {
    pub(super) fn is_settled(&self, tolerance: f64) -> bool {
        self.failure.is_some() || self.error <= tolerance * self.magnitude
    }
}

/// The integrals of the density and of its product with each function, in units of `e^level`.
#[derive(Debug, Clone)]
pub(super) struct Totals {
    pub(super) level: f64,
    pub(super) parts: Vec<Part>,
    pub(super) method: Method,
    pub(super) profiles: Vec<Profile>,
}

/// The relative error of a density whose logarithm is about `level`.
fn rounding(level: f64) -> f64 {
    2.0 * f64::EPSILON * (level.abs() + 8.0)
}

impl Job<'_> {
    pub(super) fn over(&self, piece: &Piece<'_>, peaks: &[Peak]) -> Result<Totals> {
        if let Some(sum) = piece.last_long_sum() {
            return iterated::sum(self, sum, piece, peaks);
        }
        let level = peaks[0].ln_value;
        let job = Self { tolerance: self.tolerance.max(rounding(level)), ..*self };
        let dimension = piece.axes().len();
        if dimension == 0 {
            return Ok(job.at_point(piece, level));
        }
        let about_each_peak = |rule: fn(&Job<'_>, &Piece<'_>, &[Peak], usize) -> Totals| {
            Totals::sum((0..peaks.len()).map(|index| rule(&job, piece, peaks, index)).collect())
        };
        if dimension > MAX_AXES {
            return Ok(about_each_peak(importance::integrate));
        }
        if let [peak] = peaks
            && let Some(totals) = gauss::integrate(&job, piece, peak)
        {
            return Ok(totals);
        }
        let mut totals = about_each_peak(lattice::integrate);
        if !self.keeps_profiles
            && totals.parts[0].failure.is_none()
            && !totals.is_settled(job.tolerance)
        {
            let other = match dimension {
                1 | 2 => iterated::integrate(&job, piece, peaks, &totals),
                _ => about_each_peak(importance::integrate),
            };
            totals.improve(other, job.tolerance);
        }
        Ok(totals)
    }

    fn at_point(&self, piece: &Piece<'_>, level: f64) -> Totals {
        let mut values = vec![1.0; 1 + self.count];
        (self.functions)(Points::new(&piece.point(&[]), 1), &mut values[1..]);
        let part = |value: f64| Part { value, magnitude: value.abs(), ..Part::default() };
        Totals::new(level, values.into_iter().map(part).collect(), Method::Summation)
    }
}

impl Totals {
    pub(super) fn new(level: f64, parts: Vec<Part>, method: Method) -> Self {
        Self { level, parts, method, profiles: Vec::new() }
    }

    /// The sum of at least one.
    pub(super) fn sum(mut all_totals: Vec<Self>) -> Self {
        let level = all_totals.iter().fold(f64::MIN, |level, totals| level.max(totals.level));
        let mut total = all_totals.swap_remove(0).at_level(level);
        for mut totals in all_totals {
            total.profiles.append(&mut totals.profiles);
            total.method = total.method.max(totals.method);
            for (sum, part) in total.parts.iter_mut().zip(totals.at_level(level).parts) {
                sum.value += part.value;
                sum.magnitude += part.magnitude;
                sum.error += part.error + f64::EPSILON * sum.magnitude;
                sum.failure = sum.failure.take().or(part.failure);
            }
        }
        total
    }

    pub(super) fn at_level(mut self, level: f64) -> Self {
        let factor = (self.level - level).exp();
        for part in &mut self.parts {
            part.value *= factor;
            part.error *= factor;
            part.magnitude *= factor;
        }
        Self { level, ..self }
    }

    pub(super) fn is_settled(&self, tolerance: f64) -> bool {
        self.parts.iter().all(|part| part.is_settled(tolerance))
    }

    /// Takes from `other` each unsettled integral that it has with a smaller error.
    fn improve(&mut self, other: Self, tolerance: f64) {
        let Self { parts, method, .. } = other.at_level(self.level);
        for (own, other) in self.parts.iter_mut().zip(parts) {
            if !own.is_settled(tolerance) && other.failure.is_none() && other.error < own.error {
                (*own, self.method) = (other, self.method.max(method));
            }
        }
    }

    pub(super) fn judge(self, tolerance: Tolerance) -> Result<Expectations> {
        let Self { level, parts, method, .. } = self;
        let relative = tolerance.relative().max(2.0 * rounding(level));
        let verdict = |part: &Part, value: f64, error: f64, allowed: f64| match &part.failure {
            Some(failure @ (Error::Divergent(_) | Error::NotFinite(_))) => Err(failure.clone()),
            _ if !value.is_finite() => Err(Error::NotFinite("the integrand".into())),
            None if error <= allowed => Ok(Estimate { value, error, method }),
            _ => Err(Error::ToleranceMissed { value, error }),
        };
        let mass = &parts[0];
        let mass_error = mass.error / mass.value;
        let mut ln_mass = verdict(mass, level + mass.value.ln(), mass_error, relative)?;
        ln_mass.error += rounding(level);
        let mean = |part: &Part| {
            let (value, size) = (part.value / mass.value, part.magnitude / mass.value);
            let error = part.error / mass.value + value.abs() * mass_error;
            let mean = verdict(part, value, error, (relative * size).max(tolerance.absolute()))?;
            Ok(Estimate { error: error + rounding(level) * size, ..mean })
        };
        Ok(Expectations { ln_mass, means: parts[1..].iter().map(mean).collect() })
    }
}
