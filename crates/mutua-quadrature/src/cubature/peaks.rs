//! Multistart search for the peaks of a density, from given starts or from scattered Sobol points.

use std::f64::consts::TAU;

use mutua_core::{Error, Points, Result};
use nalgebra::DVector;

use super::factor::Axis;
use super::newton::{self, Peak, maximise};
use super::piece::{LongSum, MAX_PIECES, Piece};
use super::totals::Job;
use crate::{Integral, Sobol};

/// The points of a scattered search.
const SCATTERED: usize = 256;
/// The most local searches that a scattered search starts.
const MAX_SEARCHES: usize = 16;

/// A piece with its peaks, highest first.
pub(super) type Surveyed<'a> = (Piece<'a>, Vec<Peak>);

pub(super) fn nothing_found() -> Error {
    Error::Undefined("the field is zero wherever it was tried: give a start".into())
}

pub(super) fn points(piece: &Piece<'_>, peaks: &[Peak]) -> Vec<Vec<f64>> {
    peaks.iter().map(|peak| piece.point(peak.free.as_slice())).collect()
}

/// The piece that has the highest of at least one peak, and the point of that peak.
pub(super) fn highest<'s, 'a>(survey: &'s [Surveyed<'a>]) -> (&'s Piece<'a>, Vec<f64>) {
    let higher = |a: &'s Surveyed<'a>, b: &'s Surveyed<'a>| {
        if b.1[0].ln_value > a.1[0].ln_value { b } else { a }
    };
    let (piece, peaks) = survey.iter().fold(&survey[0], higher);
    (piece, piece.point(peaks[0].free.as_slice()))
}

/// Replaces each long sum by as many of its terms, outward from the largest, as hold its mass.
pub(super) fn list_long_sums<'a>(
    mut survey: Vec<Surveyed<'a>>,
    job: &Job<'_>,
) -> Result<Vec<Surveyed<'a>>> {
    let job = Job { keeps_profiles: false, ..*job };
    let mut listed = Vec::new();
    while let Some((piece, peaks)) = survey.pop() {
        let Some(sum) = piece.last_long_sum() else {
            listed.push((piece, peaks));
            continue;
        };
        let (starts, whole) = (points(&piece, &peaks), job.over(&piece, &peaks)?);
        if let Some(failure) = &whole.parts[0].failure {
            return Err(failure.clone());
        }
        let mut missing = whole.parts[0].value * (1.0 - job.tolerance) - whole.parts[0].error;
        let outward = (0_u32..).map(|k| {
            starts[0][sum.entry] + f64::from(k.div_ceil(2)) * if k % 2 == 0 { 1.0 } else { -1.0 }
        });
        let inside =
            outward.take(2 * MAX_PIECES + 2).filter(|count| (sum.low..=sum.high).contains(count));
        for (tried, count) in inside.enumerate() {
            Error::check_limit(
                "the number of counts that have mass",
                (tried + 1).max(survey.len() + listed.len()),
                MAX_PIECES,
            )?;
            let term = self::survey(piece.term(count), &starts)?;
            if !term.1.is_empty() {
                missing -= job.over(&term.0, &term.1)?.at_level(whole.level).parts[0].value;
                survey.push(term);
            }
            if missing <= 0.0 {
                break;
            }
        }
    }
    Ok(listed)
}

/// The piece, with its spheres turned and its long sums standing at their largest terms, and the
/// peaks there, highest first. There are none if no point with mass was found.
pub(super) fn survey<'a>(mut piece: Piece<'a>, starts: &[Vec<f64>]) -> Result<Surveyed<'a>> {
    if let Some(sum) = piece.last_long_sum() {
        let Some(count) = locate(sum, &piece, starts)?.centre() else {
            return Ok((piece, Vec::new()));
        };
        let (term, peaks) = survey(piece.term(count), starts)?;
        piece.stand_at(term);
        return Ok((piece, peaks));
    }
    piece.turn_spheres();
    let peaks = find_peaks(&piece, starts)?;
    Ok((piece, peaks))
}

/// The piece, with each start standing in for a peak.
pub(super) fn at_start<'a>(mut piece: Piece<'a>, starts: &[Vec<f64>]) -> Result<Surveyed<'a>> {
    piece.turn_spheres();
    let finite = |start: &Vec<f64>| {
        piece.free(start).into_iter().map(|x| if x.is_finite() { x } else { 0.0 }).collect()
    };
    let starts: Vec<Peak> = starts.iter().map(|start| Peak::new(&piece, finite(start))).collect();
    let peaks = if starts.is_empty() { find_peaks(&piece, &[])? } else { starts };
    if peaks.is_empty() { Err(nothing_found()) } else { Ok((piece, peaks)) }
}

/// The same with the peaks above those starts, if any is found.
pub(super) fn above_starts((piece, starts): Surveyed<'_>) -> Surveyed<'_> {
    /// A search that moves a logarithm further than this has met the end of `f64`, and no peak.
    const MAX_RISE: f64 = 100.0;
    let mut peaks = Vec::new();
    for start in starts.iter().filter(|start| start.ln_value.is_finite()) {
        if let Ok(peak) = newton::maximise_within(&piece, start.clone(), newton::MAX_STEPS / 4)
            && (0..start.free.len()).all(|axis| {
                piece.axes()[axis] != Axis::Logarithmic
                    || (peak.free[axis] - start.free[axis]).abs() < MAX_RISE
            })
        {
            add(&mut peaks, peak, piece.axes());
        }
    }
    peaks.sort_by(|a, b| b.ln_value.total_cmp(&a.ln_value));
    (piece, if peaks.is_empty() { starts } else { peaks })
}

/// The last long sum of a piece, with a hint where its terms have their highest peaks.
pub(super) fn locate(sum: LongSum, piece: &Piece<'_>, starts: &[Vec<f64>]) -> Result<Integral> {
    sum.integral().located(&mut |counts, heights| {
        for (height, &count) in heights.iter_mut().zip(counts) {
            let peaks =
                survey(piece.term(count), starts).map(|(_, peaks)| peaks).unwrap_or_default();
            *height = peaks.first().map_or(f64::NEG_INFINITY, |peak| peak.ln_value);
        }
    })
}

fn find_peaks(piece: &Piece<'_>, starts: &[Vec<f64>]) -> Result<Vec<Peak>> {
    let size = piece.axes().len();
    let at = |free: Vec<f64>| Peak::new(piece, free);
    let origin = || at(vec![0.0; size]);
    if size == 0 {
        let point = origin();
        return match point.ln_value {
            f64::NEG_INFINITY => Ok(Vec::new()),
            value if value.is_finite() => Ok(vec![point]),
            _ => Err(Error::NotFinite(format!("the field at {:?}", piece.point(&[])))),
        };
    }
    let mut peaks = Vec::new();
    let own_starts =
        starts.iter().filter(|start| piece.holds(start)).map(|start| at(piece.free(start)));
    for start in own_starts
        .filter(|start| start.ln_value.is_finite() && start.free.iter().all(|x| x.is_finite()))
    {
        add(&mut peaks, maximise(piece, start)?, piece.axes());
    }
    if peaks.is_empty() {
        let mut start = origin();
        if !start.ln_value.is_finite() {
            let candidates = scatter(piece, &start, 16 * SCATTERED);
            let finite = candidates.iter().filter(|candidate| candidate.ln_value.is_finite());
            match finite.max_by(|a, b| a.ln_value.total_cmp(&b.ln_value)) {
                Some(best) => start = best.clone(),
                None if start.ln_value == f64::NEG_INFINITY => return Ok(peaks),
                None => return Err(Error::NotFinite("the field".into())),
            }
        }
        peaks.push(maximise(piece, start)?);
        search_for_more(piece, &mut peaks)?;
    }
    peaks.sort_by(|a, b| b.ln_value.total_cmp(&a.ln_value));
    Ok(peaks)
}

/// Adds a peak unless it is known, and says whether it was new.
fn add(peaks: &mut Vec<Peak>, peak: Peak, axes: &[Axis]) -> bool {
    let is_new = !peaks.iter().any(|known| known.is_near(&peak, axes) && peak.is_near(known, axes));
    peaks.extend(is_new.then_some(peak));
    is_new
}

/// Points about the origin, from a unit away to well past `landmark`, with the density at each.
fn scatter(piece: &Piece<'_>, landmark: &Peak, count: usize) -> Vec<Peak> {
    let size = piece.axes().len();
    let mut free = vec![0.0; (size + 1) * count];
    Sobol::new(0).fill(0, count, &mut free);
    let (radii, free) = free.split_at_mut(count);
    for (axis, coordinates) in free.chunks_mut(count).enumerate() {
        let known = landmark.free[axis].abs() + landmark.basis.row(axis).amax();
        for (coordinate, radius) in coordinates.iter_mut().zip(&*radii) {
            *coordinate = (*coordinate - 0.5)
                * match piece.axes()[axis] {
                    Axis::Angle => TAU,
                    Axis::Linear => 2.0 * known * 256_f64.powf(radius * radius),
                    Axis::Logarithmic => 2.0 * known.min(30.0) + 16.0 * radius,
                };
        }
    }
    let free = Points::new(free, count);
    let values = piece.ln_densities(free).into_iter().enumerate();
    values.map(|(i, value)| Peak::at(DVector::from_column_slice(&free.point(i)), value)).collect()
}

/// Searches from scattered points at which the way to every known peak leads downhill.
fn search_for_more(piece: &Piece<'_>, peaks: &mut Vec<Peak>) -> Result<()> {
    let size = piece.axes().len();
    let mut candidates =
        scatter(piece, &peaks[0], if size > 16 { SCATTERED / 8 } else { SCATTERED });
    candidates.retain(|candidate| candidate.ln_value.is_finite());
    candidates.sort_by(|a, b| a.ln_value.total_cmp(&b.ln_value));
    let (mut sifted, mut misses) = (0, 0);
    for _ in 0..MAX_SEARCHES {
        for peak in &peaks[sifted..] {
            let nearer = |axis: usize| {
                candidates.iter().map(move |candidate| {
                    let gap = peak.free[axis] - candidate.free[axis];
                    let is_angle = piece.axes()[axis] == Axis::Angle;
                    candidate.free[axis]
                        + 0.02 * if is_angle { mutua_core::wrap_angle(gap) } else { gap }
                })
            };
            let free: Vec<f64> = (0..size).flat_map(nearer).collect();
            if !free.is_empty() {
                let mut values =
                    piece.ln_densities(Points::new(&free, candidates.len())).into_iter();
                candidates.retain(|candidate| {
                    values.next().is_some_and(|value| value < candidate.ln_value)
                });
            }
        }
        sifted = peaks.len();
        let Some(candidate) = candidates.pop().filter(|_| misses < 2) else { break };
        let is_higher = peaks.iter().all(|peak| peak.ln_value < candidate.ln_value);
        match maximise(piece, candidate) {
            Ok(peak) => misses += usize::from(!add(peaks, peak, piece.axes())),
            Err(failure) if is_higher || matches!(failure, Error::Divergent(_)) => {
                return Err(failure);
            }
            Err(_) => misses += 1,
        }
    }
    Ok(())
}
