//! Bounds on the distance between two multivariate normals.

use mutua_core::{Error, Estimate, Method, Result, Tolerance};
use mutua_densities::{Family, MultivariateNormal};
use mutua_numerics::{Matrix, Real, Scalar, Wide};

use super::svd::Svd;
use super::whitening::Whitened;
use crate::distance::check_same_family;
use crate::shortest::{Plane, within_tolerance};
use crate::vectors::total;

/// The bounds are found with 74 digits, which takes seconds at this size.
const MAX_VARIATES: usize = 128;

/// Closed forms on either side of the [`distance`](crate::distance()) between two multivariate normals.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DistanceBounds {
    /// Their distance among the positive-definite matrices `[Σ + μμᵀ, μ; μᵀ, 1]` (Calvo and Oller).
    pub lower: Estimate,
    /// Their distance among the normals whose covariances are diagonal along the axes that make both so.
    pub upper: Estimate,
}

/// Bounds on the Fisher–Rao distance between two multivariate normals. They are equal when the means are.
///
/// # Errors
/// The sizes differ, or there are more than 128 variates.
pub fn distance_bounds(p: &MultivariateNormal, q: &MultivariateNormal) -> Result<DistanceBounds> {
    check_same_family(p.view(), q.view())?;
    let size = p.dimension();
    Error::check_limit("the number of variates in bounds on a distance", size, MAX_VARIATES)?;
    let pair = Whitened::<Wide>::of_normals(size, &p.parameters(), &q.parameters());
    // Calvo and Oller embed N(m, CCᵀ) as the square of [C m; 0 1].
    let embedded = Matrix::from_fn(size + 1, size + 1, |i, j| match (i < size, j < size) {
        (true, true) => pair.stretch[(i, j)],
        (true, false) => pair.shift[(i, 0)],
        (false, inside) => Wide::from(f64::from(!inside)),
    });
    let lower = Svd::of(&embedded).squared_ln_norm() * 2.0;
    // Along their common axes, both are products of univariate normals.
    let axes = Svd::of(&pair.stretch);
    let shifts = axes.vectors.times(&pair.shift);
    let leg = |i: usize| {
        Plane::NORMAL.length([0.0.into(), 1.0.into()], [shifts[(i, 0)], axes.values[i]]).square()
    };
    let upper = total((0..size).map(leg));
    let bound = |square: Wide| {
        let value = square.sqrt().to_f64();
        let error = 2.0 * f64::EPSILON * value + pair.rounding;
        within_tolerance(value, error, Method::ClosedForm, Tolerance::DEFAULT.or_absolute(1e-50))
    };
    Ok(DistanceBounds { lower: bound(lower)?, upper: bound(upper)? })
}
