//! Iterated adaptive quadrature, for kinks and jumps in any integrand, and for long sums.

use std::cell::Cell;

use mutua_core::{Error, Estimate, Method, Points, Result, Tolerance};

use super::factor::Axis;
use super::frame::Frame;
use super::newton::Peak;
use super::piece::{LongSum, Piece};
use super::totals::{Job, Part, Totals};
use super::{Cubature, peaks};
use crate::{Cumulative, Integral, Size};

/// Integrates over one or two axes. The `rough` totals sets the units, and says which integrals exist.
pub(super) fn integrate(
    job: &Job<'_>,
    piece: &Piece<'_>,
    peaks: &[Peak],
    rough: &Totals,
) -> Totals {
    let nested = Nested::new(job, piece, peaks, rough);
    let mut totals = rough.clone();
    let estimates = nested.over_axis(None).unwrap_or_default();
    for ((part, estimate), &unit) in totals.parts.iter_mut().zip(estimates).zip(&nested.units) {
        nested.correct(
            part,
            Estimate { value: estimate.value * unit, error: estimate.error * unit, ..estimate },
        );
    }
    totals
}

/// The mass up to each point of `span` on the first of one or two axes, in the units of `totals`,
/// whose mass it corrects.
pub(super) fn tabulate(
    job: &Job<'_>,
    piece: &Piece<'_>,
    peaks: &[Peak],
    totals: &mut Totals,
    span: [f64; 2],
) -> Result<Cumulative> {
    let nested = Nested::new(job, piece, peaks, totals);
    let hints = nested.frames.iter().flat_map(|frame| frame.first_axis().hints(span));
    let integral = hints.fold(Integral::over(span[0], span[1]), |integral, (centre, sd)| {
        integral.around(centre, sd)
    });
    let table = integral
        .with_tolerance(Tolerance::new((0.5 * job.tolerance).max(1e-15))?)
        .cumulative(|x, values| {
            nested.write(None, x, values);
            values.iter_mut().for_each(|value| *value *= nested.units[0]);
        })?;
    nested.correct(&mut totals.parts[0], table.total());
    Ok(table)
}

struct Nested<'a> {
    job: &'a Job<'a>,
    piece: &'a Piece<'a>,
    frames: Vec<Frame<'a>>,
    level: f64,
    /// The rough magnitude of each integral; infinite for one that has failed.
    units: Vec<f64>,
    evaluations: Cell<usize>,
}

impl<'a> Nested<'a> {
    fn new(job: &'a Job<'a>, piece: &'a Piece<'a>, peaks: &[Peak], rough: &Totals) -> Self {
        let unit = |part: &Part| {
            if part.failure.is_none() && part.magnitude > 0.0 {
                part.magnitude
            } else {
                f64::INFINITY
            }
        };
        Self {
            job,
            piece,
            frames: peaks.iter().map(|peak| Frame::alone(piece.axes(), peak)).collect(),
            level: rough.level,
            units: rough.parts.iter().map(unit).collect(),
            evaluations: Cell::new(0),
        }
    }

    /// Replaces a rough integral by a better one, unless they disagree, as they do when the
    /// adaptive rule has overlooked some mass.
    fn correct(&self, rough: &mut Part, better: Estimate) {
        let inner_error = 0.2 * self.job.tolerance * (self.piece.axes().len() - 1) as f64;
        if (better.value - rough.value).abs() <= 16.0 * rough.error + better.error {
            (rough.value, rough.error) =
                (better.value, better.error + inner_error * rough.magnitude);
        }
    }

    /// The integrals over the first axis, or over the second with the first `held`.
    fn over_axis(&self, held: Option<f64>) -> Result<Vec<Estimate>> {
        let axis = usize::from(held.is_some());
        let mut integral = if self.piece.axes()[axis] == Axis::Angle {
            Integral::circle()
        } else {
            Integral::line()
        };
        let mut tolerance = Tolerance::new((0.5 * self.job.tolerance).max(1e-15))?;
        if let Some(first) = held {
            // In a funnel, a slice's own peak may be far from where the frames expect it.
            integral = integral.located(&mut |x, values| {
                values.copy_from_slice(
                    &self.piece.ln_densities(Points::new(&with_held(held, x), x.len())),
                );
            })?;
            // This bound on the slices' errors integrates, over the first axis, to a tenth of the tolerance.
            let (sd, gap) = (self.frames[0].sd(0), first - self.frames[0].centre[0]);
            tolerance = tolerance
                .scaled(0.2)
                .or_absolute(0.03 * self.job.tolerance / (sd + gap * (gap / sd)));
        }
        for frame in &self.frames {
            let gap = held.map_or(0.0, |first| first - frame.centre[0]);
            let shear = frame.lower[(axis, 0)] / frame.lower[(0, 0)] * gap;
            integral = integral.around(frame.centre[axis] + shear, frame.sd(axis));
        }
        let integral = integral.with_tolerance(tolerance).relative_to(Size::Magnitude);
        integral.of_several(self.units.len(), |x, values| self.write(held, x, values))
    }

    /// Writes the integrands along an axis, with any later axis integrated out.
    fn write(&self, held: Option<f64>, x: &[f64], values: &mut [f64]) {
        if self.evaluations.get() > Cubature::MAX_EVALUATIONS {
            values.fill(f64::NAN);
        } else if held.is_some() || self.piece.axes().len() == 1 {
            self.write_terms(held, x, values);
        } else {
            for (i, &first) in x.iter().enumerate() {
                let slice = self.over_axis(Some(first));
                for (k, value) in values[i..].iter_mut().step_by(x.len()).enumerate() {
                    *value = slice.as_ref().map_or(f64::NAN, |slice| slice[k].value);
                }
            }
        }
    }

    fn write_terms(&self, held: Option<f64>, x: &[f64], values: &mut [f64]) {
        let count = x.len();
        self.evaluations.set(self.evaluations.get() + count);
        let free = with_held(held, x);
        let (mut points, mut ln_jacobians) = (self.piece.blank_points(count), vec![0.0; count]);
        let (densities, products) = values.split_at_mut(count);
        self.piece.evaluate(Points::new(&free, count), &mut points, densities, &mut ln_jacobians);
        densities.iter_mut().zip(ln_jacobians).for_each(|(value, jacobian)| *value += jacobian);
        mutua_numerics::exponentiate(densities, self.level);
        (self.job.functions)(Points::new(&points, count), products);
        crate::weigh(products, densities);
        for (values, unit) in values.chunks_mut(count).zip(&self.units) {
            // The lattice has shown that there is no mass beside the points where a formula overflows.
            values
                .iter_mut()
                .for_each(|value| *value = if value.is_finite() { *value / unit } else { 0.0 });
        }
    }
}

/// The free coordinates of points along an axis.
fn with_held(held: Option<f64>, x: &[f64]) -> Vec<f64> {
    let firsts = held.into_iter().flat_map(|first| std::iter::repeat_n(first, x.len()));
    firsts.chain(x.iter().copied()).collect()
}

/// Sums over the last long sum of a piece, which stands at its largest term with these peaks.
pub(super) fn sum(
    job: &Job<'_>,
    sum: LongSum,
    piece: &Piece<'_>,
    peaks: &[Peak],
) -> Result<Totals> {
    let starts = peaks::points(piece, peaks);
    let (level, count) = (peaks[0].ln_value, 1 + job.count);
    let inner = Job { tolerance: 0.1 * job.tolerance, ..*job };
    let term = |at: f64| -> Result<Option<Totals>> {
        let (term, peaks) = peaks::survey(piece.term(at), &starts)?;
        (!peaks.is_empty()).then(|| Ok(inner.over(&term, &peaks)?.at_level(level))).transpose()
    };
    let tolerance = Tolerance::new((0.5 * job.tolerance).max(1e-15))?;
    let sum =
        peaks::locate(sum, piece, &starts)?.with_tolerance(tolerance).relative_to(Size::Magnitude);
    let mut method = Method::Summation;
    let mut terms = rustc_hash::FxHashMap::default();
    // Each integrand is summed on its own, so that one may diverge, but each term is found only once.
    let mut sum_of = |sum: &Integral, index: usize, quantity: fn(&Part) -> f64| {
        let mut failure = None;
        let outcome = sum.of(|at| match terms.entry(at.to_bits()).or_insert_with(|| term(at)) {
            Ok(None) => 0.0,
            Ok(Some(Totals { parts, method: own, .. })) if parts[index].failure.is_none() => {
                method = method.max(*own);
                quantity(&parts[index])
            }
            failed => {
                failure =
                    failed.clone().map_or_else(Some, |totals| totals?.parts[index].failure.clone());
                f64::NAN
            }
        });
        match (failure, outcome) {
            (Some(failure), _) => Err(failure),
            (None, Err(Error::ToleranceMissed { value, error })) => Ok((value, error)),
            (None, outcome) => outcome.map(|estimate| (estimate.value, estimate.error)),
        }
    };
    let rough = sum.clone().with_tolerance(Tolerance::new(1e-2)?);
    let mut part = |index: usize| -> Result<Part> {
        let (value, error) = sum_of(&sum, index, |part| part.value)?;
        let (magnitude, _) = sum_of(&rough, index, |part| part.magnitude)?;
        let negligible = Tolerance::new(0.1)?.or_absolute(0.01 * job.tolerance * magnitude);
        let inherited = sum_of(&sum.clone().with_tolerance(negligible), index, |part| part.error)?;
        Ok(Part { value, error: error + inherited.0 + inherited.1, magnitude, failure: None })
    };
    let failed = |failure| Part { failure: Some(failure), ..Part::default() };
    let parts = (0..count).map(|index| part(index).unwrap_or_else(failed)).collect();
    Ok(Totals::new(level, parts, method))
}
