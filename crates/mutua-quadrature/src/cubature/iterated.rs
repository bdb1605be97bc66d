//! One adaptive rule inside another: for kinks and jumps, and for long sums.

use std::cell::Cell;

use mutua_core::{Error, Estimate, Method, Points, Result, Tolerance};

use super::climb::Peak;
use super::frame::Frame;
use super::piece::{Axis, Piece};
use super::tally::{Job, Part, Tally};
use super::{Cubature, peaks};
use crate::{Integral, Size};

/// Integrates over one or two axes. The `rough` tally sets the units, and says which integrals exist.
pub(super) fn integrate(job: &Job<'_>, piece: &Piece<'_>, peaks: &[Peak], rough: &Tally) -> Tally {
    let unit = |part: &Part| match part.failure {
        None if part.magnitude > 0.0 => part.magnitude,
        _ => f64::INFINITY,
    };
    let nested = Nested {
        job,
        piece,
        frames: peaks.iter().map(|peak| Frame::alone(piece.axes(), peak)).collect(),
        level: rough.level,
        units: rough.parts.iter().map(unit).collect(),
        evaluations: Cell::new(0),
    };
    let mut tally = rough.clone();
    if let Ok(estimates) = nested.over_axis(None) {
        for ((part, estimate), unit) in tally.parts.iter_mut().zip(estimates).zip(nested.units) {
            // A rule that has overlooked some mass is found out by the rough one.
            if unit.is_finite() && (estimate.value * unit - part.value).abs() <= 4.0 * part.error {
                let inner_error = 0.2 * job.tolerance * (piece.axes().len() - 1) as f64;
                (part.value, part.error) =
                    (estimate.value * unit, (estimate.error + inner_error) * unit);
            }
        }
    }
    tally
}

struct Nested<'a> {
    job: &'a Job<'a>,
    piece: &'a Piece<'a>,
    frames: Vec<Frame<'a>>,
    level: f64,
    /// The rough magnitude of each integral.
    units: Vec<f64>,
    evaluations: Cell<usize>,
}

impl Nested<'_> {
    /// The integrals over the first axis, or over the second with the first `held`.
    fn over_axis(&self, held: Option<f64>) -> Result<Vec<Estimate>> {
        let axis = usize::from(held.is_some());
        let mut integral = match self.piece.axes()[axis] {
            Axis::Angle => Integral::circle(),
            _ => Integral::line(),
        };
        if let Some(first) = held {
            // In a funnel, a slice's own peak may be far from where the frames expect it.
            integral = integral.located(&mut |x, values| {
                let free: Vec<f64> =
                    std::iter::repeat_n(first, x.len()).chain(x.iter().copied()).collect();
                values.copy_from_slice(&self.piece.ln_densities(Points::new(&free, x.len())));
            })?;
        }
        // The slices' absolute errors may sum, over the first axis, to a tenth of the tolerance.
        let mut room = if held.is_some() { 0.0 } else { 5.0 };
        for frame in &self.frames {
            let gap = held.map_or(0.0, |first| first - frame.centre[0]);
            let shear = frame.lower[(axis, 0)] / frame.lower[(0, 0)] * gap;
            integral = integral.around(frame.centre[axis] + shear, frame.sd(axis));
            if held.is_some() {
                room += 0.3 * frame.sd(0)
                    / (frame.sd(0).powi(2) + gap * gap)
                    / self.frames.len() as f64;
            }
        }
        let relative = if held.is_some() { 0.1 } else { 0.5 } * self.job.tolerance;
        let tolerance =
            Tolerance::new(relative.max(1e-15))?.or_absolute(0.1 * room * self.job.tolerance);
        let is_innermost = axis + 1 == self.piece.axes().len();
        integral.tolerance(tolerance).relative_to(Size::Magnitude).of_several(
            self.units.len(),
            |x, values| {
                if self.evaluations.get() > Cubature::MOST_EVALUATIONS {
                    values.fill(f64::NAN);
                } else if is_innermost {
                    self.write_terms(held, x, values);
                } else {
                    for (i, &first) in x.iter().enumerate() {
                        let slice = self.over_axis(Some(first));
                        for (k, value) in values[i..].iter_mut().step_by(x.len()).enumerate() {
                            *value = slice.as_ref().map_or(f64::NAN, |slice| slice[k].value);
                        }
                    }
                }
            },
        )
    }

    fn write_terms(&self, held: Option<f64>, x: &[f64], values: &mut [f64]) {
        let count = x.len();
        self.evaluations.set(self.evaluations.get() + count);
        let mut free = held.map_or(Vec::new(), |first| vec![first; count]);
        free.extend(x);
        let (mut points, mut ln_jacobians) = (self.piece.blank_points(count), vec![0.0; count]);
        let (densities, products) = values.split_at_mut(count);
        self.piece.evaluate(Points::new(&free, count), &mut points, densities, &mut ln_jacobians);
        densities.iter_mut().zip(ln_jacobians).for_each(|(value, jacobian)| *value += jacobian);
        crate::exponentiate(densities, self.level);
        (self.job.functions)(Points::new(&points, count), products);
        crate::weigh(products, densities);
        for (values, unit) in values.chunks_mut(count).zip(&self.units) {
            values
                .iter_mut()
                .for_each(|value| *value = if unit.is_finite() { *value / unit } else { 0.0 });
        }
    }
}

/// Sums over the last long sum of a piece, which stands at its largest term with these peaks.
pub(super) fn sum(
    job: &Job<'_>,
    sum: &Integral,
    piece: &Piece<'_>,
    peaks: &[Peak],
) -> Result<Tally> {
    let starts: Vec<_> = peaks.iter().map(|peak| piece.point(peak.free.as_slice())).collect();
    let (level, count) = (peaks[0].ln_value, 1 + job.count);
    let inner = Job { tolerance: 0.1 * job.tolerance, ..*job };
    let term = |at: f64| -> Result<Option<Tally>> {
        let (term, peaks) = peaks::survey(piece.term(at), &starts)?;
        (!peaks.is_empty()).then(|| Ok(inner.over(&term, &peaks)?.at_level(level))).transpose()
    };
    let tolerance = Tolerance::new((0.5 * job.tolerance).max(1e-15))?;
    let sum = peaks::locate(sum, piece, &starts)?.tolerance(tolerance).relative_to(Size::Magnitude);
    let mut method = Method::Summation;
    let mut terms = rustc_hash::FxHashMap::default();
    // Each integrand is summed on its own, so that one may diverge, but each term is found only once.
    let mut sum_of = |sum: &Integral, index: usize, quantity: fn(&Part) -> f64| {
        let mut failure = None;
        let outcome = sum.of(|at| match terms.entry(at.to_bits()).or_insert_with(|| term(at)) {
            Ok(None) => 0.0,
            Ok(Some(Tally { parts, method: own, .. })) if parts[index].failure.is_none() => {
                method = method.max(*own);
                quantity(&parts[index])
            }
            failed => {
                failure =
                    failed.clone().map_or_else(Some, |tally| tally?.parts[index].failure.clone());
                f64::NAN
            }
        });
        match (failure, outcome) {
            (Some(failure), _) => Err(failure),
            (None, Err(Error::ToleranceMissed { value, error })) => Ok((value, error)),
            (None, outcome) => outcome.map(|estimate| (estimate.value, estimate.error)),
        }
    };
    let rough = sum.clone().tolerance(Tolerance::new(1e-2)?);
    let mut part = |index: usize| -> Result<Part> {
        let (value, error) = sum_of(&sum, index, |part| part.value)?;
        let (magnitude, _) = sum_of(&rough, index, |part| part.magnitude)?;
        let negligible = Tolerance::new(0.1)?.or_absolute(0.01 * job.tolerance * magnitude);
        let inherited = sum_of(&sum.clone().tolerance(negligible), index, |part| part.error)?;
        Ok(Part { value, error: error + inherited.0 + inherited.1, magnitude, failure: None })
    };
    let failed = |failure| Part { failure: Some(failure), ..Part::default() };
    let parts = (0..count).map(|index| part(index).unwrap_or_else(failed)).collect();
    Ok(Tally { level, parts, method })
}
