//! The true Fisher–Rao distance between multivariate normals.
//!
//! Normals in d dimensions are a quotient of a space of positive-definite matrices of size 2d + 1,
//! whose geodesics are known (Eriksen, *Geodesics connected with the Fisher metric on the
//! multivariate normal manifold*). A pair's distance is the least over all its lifts, which differ
//! by a skew-symmetric d × d matrix (Kobayashi, *Geodesics of multivariate normal distributions and
//! a Toda lattice type Lax pair*).

mod bounds;
mod covariance;
mod lift;
mod newton;
mod search;
mod svd;
mod whitening;

use std::f64::consts::SQRT_2;

use mutua_core::{Error, Estimate, Method, Result};
use mutua_numerics::{Matrix, Scalar, Wide, min_or_nan};
use nalgebra::DMatrix;

pub use bounds::{DistanceBounds, distance_bounds};
pub(super) use covariance::CovarianceGeodesic;
use lift::Lift;
pub(crate) use svd::Svd;
use whitening::Whitened;
pub(crate) use whitening::conditioning;

use super::closed::asinh;
use super::{Ends, Goal, Path, Shortest, within_tolerance};

/// Past this size a search in extended precision takes too long.
const MAX_FOR_WIDE: usize = 32;
/// A pair of this size takes seconds, and the time grows as the cube.
pub(crate) const MAX_VARIATES: usize = 256;

pub(crate) fn between_normals(size: usize, ends: Ends<'_>) -> Result<Shortest> {
    Error::check_limit("the number of variates in a Fisher–Rao distance", size, MAX_VARIATES)?;
    let Ends { from, to, goal, tolerance } = ends;
    let only_length = |length: Estimate| Shortest { length, deviation: length.error, path: None };
    if from[..size] == to[..size] {
        let path = CovarianceGeodesic::between(
            size,
            &from[size..],
            &to[size..],
            Wide::from(1.0),
            tolerance,
        )?;
        let Estimate { value, error, method } = path.length;
        return Ok(ends.exact(
            Estimate { value: value / SQRT_2, error: error / SQRT_2, method },
            || {
                let mean = from[..size].to_vec();
                Box::new(move |t| {
                    Ok(mean.iter().copied().chain(path.at(t).upper_triangle()).collect())
                })
            },
        ));
    }
    let quick = Whitened::<f64>::of_normals(size, from, to);
    let is_enough = quick.rounding <= 0.125 * tolerance.allowed_error(quick.rough_distance());
    let wide = || Whitened::<Wide>::of_normals(size, from, to);
    let precise = (!is_enough).then(wide);
    if goal == Goal::Length {
        let shares_covariance = from[size..] == to[size..];
        let closed = match &precise {
            Some(precise) => closed_length(precise, shares_covariance),
            None => closed_length(&quick, shares_covariance),
        };
        if let Some(Ok(length)) = closed
            .map(|(value, error)| within_tolerance(value, error, Method::ClosedForm, tolerance))
        {
            return Ok(only_length(length));
        }
    }
    let whitened = precise.as_ref().map_or(quick, Whitened::rounded);
    let slack = goal.slack(tolerance);
    let lift = search::least(&whitened, &whitened, slack);
    match settle(&whitened, &lift, ends) {
        Err(_) if size <= MAX_FOR_WIDE => {
            // A lift is only a start if its frame is the same, and its digits are not all noise.
            let is_start = precise.is_some() && lift.error() < 1e-3;
            let precise = precise.unwrap_or_else(wide);
            let lift = match is_start {
                true => newton::descend(&precise, Lift::new(&precise, lift.skew), slack),
                false => search::least(&precise, &precise.rounded(), slack),
            };
            settle(&precise, &lift, ends)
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
            4.0 * f64::EPSILON * value
                + min_or_nan(pair.rounding, pair.conditioning * R::EPSILON * value),
        ));
    }
    // Up to here the relative error of the series is below 1e-12.
    (pair.rough_distance() < 1e-3).then(|| {
        let value = lift::near_length(pair);
        (value, (value.powi(4) + 8.0 * f64::EPSILON) * value + 4.0 * pair.rounding)
    })
}

/// The distance between normals with one covariance, from the squared Mahalanobis distance.
fn shifted_length<R: Scalar>(squared_shift: R) -> R {
    asinh((squared_shift / 8.0).sqrt()) * R::constant(8.0).sqrt()
}

fn settle<R: Scalar>(pair: &Whitened<R>, lift: &Lift<R>, ends: Ends<'_>) -> Result<Shortest> {
    let value = lift.energy.sqrt();
    let length = within_tolerance(
        value,
        2.0 * lift.error() + 4.0 * pair.rounding,
        Method::Solved,
        ends.tolerance,
    )?;
    let deviation = lift.deviation() + length.error;
    if ends.goal == Goal::Path {
        within_tolerance(value, deviation, Method::Solved, ends.tolerance)?;
    }
    let path = || -> Path {
        let (lift, frame, mean) =
            (lift.clone(), pair.frame.clone(), ends.from[..pair.size()].to_vec());
        Box::new(move |t| {
            let (shift, covariance) = lift.normal_at(t);
            let shift = frame.times(&shift);
            let covariance = frame.times(&covariance).times(&frame.transpose());
            let mean = shift.entries().iter().zip(&mean).map(|(&shift, &mean)| shift + mean);
            Ok(mean.chain(covariance.upper_triangle()).map(Scalar::to_f64).collect())
        })
    };
    Ok(Shortest { deviation, ..ends.exact(length, path) })
}

/// For the products of Newton's steps, which are nalgebra's.
fn dense<R: Scalar>(matrix: &Matrix<R>) -> DMatrix<f64> {
    DMatrix::from_fn(matrix.rows(), matrix.columns(), |i, j| matrix[(i, j)].to_f64())
}

fn rounded<R: Scalar>(matrix: &Matrix<R>) -> Matrix {
    Matrix::from_fn(matrix.rows(), matrix.columns(), |i, j| matrix[(i, j)].to_f64())
}
