//! The true Fisher–Rao distance between multivariate normals.
//!
//! Normals in d dimensions are a quotient of a space of positive-definite matrices of size 2d + 1,
//! whose geodesics are known (Eriksen, *Geodesics connected with the Fisher metric on the
//! multivariate normal manifold*). A pair's distance is the least over all its lifts, which differ
//! by a skew-symmetric d × d matrix (Kobayashi, *Geodesics of multivariate normal distributions and
//! a Toda lattice type Lax pair*).

mod lift;
mod newton;
mod singular;
mod whitening;

use std::f64::consts::SQRT_2;

use mutua_core::{Error, Estimate, Method, Result, Tolerance};
use mutua_numerics::{Matrix, Real, Scalar, Wide};
use nalgebra::DMatrix;

use lift::Lift;
use singular::Singular;
pub(super) use whitening::Stretch;
use whitening::Whitened;

use super::closed::asinh;
use super::{Ends, Goal, Shortest, judged, plane_length};
use crate::cholesky::total;
use crate::known::Plane;

/// Past this size a search in extended precision takes too long.
const MOST_FOR_WIDE: usize = 32;
const MOST_VARIATES: usize = 256;

pub(crate) fn between_normals(size: usize, ends: Ends<'_>) -> Result<Shortest> {
    Error::check_limit("the number of variates in a Fisher–Rao distance", size, MOST_VARIATES)?;
    let Ends { from, to, goal, tolerance } = ends;
    let only_length = |length: Estimate| Shortest { length, deviation: length.error, path: None };
    if goal == Goal::Length && from[..size] == to[..size] {
        let one = Wide::from(1.0);
        let length = Stretch::between(size, &from[size..], &to[size..], one, tolerance)?.length;
        let (value, error) = (length.value / SQRT_2, length.error / SQRT_2);
        return Ok(only_length(Estimate { value, error, ..length }));
    }
    let quick = Whitened::<f64>::of_normals(size, from, to);
    let is_enough = quick.rounding <= 0.25 * tolerance.allowed_error(quick.rough_distance());
    let wide = || Whitened::<Wide>::of_normals(size, from, to);
    let precise = (!is_enough).then(wide);
    if goal == Goal::Length {
        let shares_covariance = from[size..] == to[size..];
        let closed = match &precise {
            Some(precise) => closed_length(precise, shares_covariance),
            None => closed_length(&quick, shares_covariance),
        };
        if let Some(Ok(length)) =
            closed.map(|(value, error)| judged(value, error, Method::ClosedForm, tolerance))
        {
            return Ok(only_length(length));
        }
    }
    let whitened = precise.as_ref().map_or(quick, Whitened::rounded);
    let lift = newton::least(&whitened, &whitened, None, ends);
    match settle(&whitened, &lift, ends) {
        Err(_) if size <= MOST_FOR_WIDE => {
            // A lift is only a start if its frame is the same, and its digits are not all noise.
            let start = (precise.is_some() && lift.error() < 1e-3).then_some(lift.skew);
            let precise = precise.unwrap_or_else(wide);
            settle(&precise, &newton::least(&precise, &precise.rounded(), start, ends), ends)
        }
        settled => settled,
    }
}

/// The length and its error, for normals that share a covariance or are very close.
fn closed_length<R: Scalar>(pair: &Whitened<R>, shares_covariance: bool) -> Option<(f64, f64)> {
    if shares_covariance {
        let value = shifted_length(pair.shift.dot(&pair.shift)).to_f64();
        return Some((
            value,
            4.0 * f64::EPSILON * value + pair.rounding.min(pair.conditioning * R::EPSILON * value),
        ));
    }
    (pair.rough_distance() < 1e-3).then(|| {
        let value = lift::near_length(pair);
        (value, (value.powi(4) + 8.0 * f64::EPSILON) * value + pair.rounding)
    })
}

/// The distance between normals with one covariance, from the squared Mahalanobis distance.
fn shifted_length<R: Scalar>(squared_shift: R) -> R {
    asinh((squared_shift / 8.0).sqrt()) * R::constant(8.0).sqrt()
}

fn settle<R: Scalar>(pair: &Whitened<R>, lift: &Lift<R>, ends: Ends<'_>) -> Result<Shortest> {
    let value = lift.energy.sqrt();
    let length = judged(value, lift.error() + pair.rounding, Method::Solved, ends.tolerance)?;
    let deviation = lift.deviation() + length.error;
    if ends.goal == Goal::Path {
        judged(value, deviation, Method::Solved, ends.tolerance)?;
    }
    let path = || {
        let (lift, frame, mean) =
            (lift.clone(), pair.frame.clone(), ends.from[..pair.size()].to_vec());
        move |t| {
            let (shift, covariance) = lift.normal_at(t);
            let shift = frame.times(&shift);
            let covariance = frame.times(&covariance).times(&frame.transpose());
            let mean = shift.entries().iter().zip(&mean).map(|(&shift, &mean)| shift + mean);
            Ok(mean.chain(covariance.upper_triangle()).map(Scalar::to_f64).collect())
        }
    };
    Ok(Shortest { deviation, ..ends.exact(length, path) })
}

/// The bound of Calvo and Oller from below, and the length of a path from above.
pub(crate) fn normal_bounds(size: usize, from: &[f64], to: &[f64]) -> Result<[Estimate; 2]> {
    Error::check_limit("the number of variates in bounds on a distance", size, 4 * MOST_FOR_WIDE)?;
    let pair = Whitened::<Wide>::of_normals(size, from, to);
    // Calvo and Oller embed N(m, CCᵀ) as the square of [C m; 0 1].
    let embedded = Matrix::from_fn(size + 1, size + 1, |i, j| match (i < size, j < size) {
        (true, true) => pair.stretch[(i, j)],
        (true, false) => pair.shift[(i, 0)],
        (false, inside) => Wide::from(f64::from(!inside)),
    });
    let lower = Singular::of(&embedded).squared_ln_norm() * 2.0;
    // Along their common axes, both are products of univariate normals.
    let axes = Singular::of(&pair.stretch);
    let shifts = axes.vectors.times(&pair.shift);
    let leg = |i: usize| {
        let ends = [0.0.into(), 1.0.into(), shifts[(i, 0)], axes.values[i]];
        plane_length(Plane::NORMAL, &ends).square()
    };
    let upper = total((0..size).map(leg));
    let bound = |square: Wide| {
        let value = square.sqrt().to_f64();
        let error = 2.0 * f64::EPSILON * value + pair.rounding;
        judged(value, error, Method::ClosedForm, Tolerance::DEFAULT.or_absolute(1e-50))
    };
    Ok([bound(lower)?, bound(upper)?])
}

fn rounded<R: Scalar>(matrix: &Matrix<R>) -> DMatrix<f64> {
    DMatrix::from_fn(matrix.rows(), matrix.columns(), |i, j| matrix[(i, j)].to_f64())
}
