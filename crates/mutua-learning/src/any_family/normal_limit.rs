//! Laplace's method, for a weight so large that the posterior is normal and `f64` could not integrate it.

use mutua_core::{Error, Estimate, Field, Method, Space, wrap_angle};
use mutua_densities::{Real, Shares};
use mutua_numerics::special::normal_quantile;
use mutua_quadrature::{Quantity, Spread, Summary};

use super::integration::Integration;
use super::modes::{SEARCH_WEIGHT, maximise};

/// The least weight for the limit. A single closed form rounds in proportion to itself, and lasts longer.
const MIN_WEIGHT: f64 = 1e8;
const MIN_WEIGHT_OF_ONE_ROW: f64 = 1e13;
/// The largest relative error at which the limit is used.
const MAX_ERROR: f64 = 1e-5;
/// The error of a mode that was searched for, in its sds at [`SEARCH_WEIGHT`].
const MODE_ERROR: f64 = 1e-8;

impl Integration<'_> {
    /// The evidence and the marginals, if the weight is huge and the peak smooth.
    pub(super) fn normal_limit(
        &self,
        quantities: &[Quantity<'_>],
        tail: f64,
    ) -> Option<(Estimate, Vec<Summary>)> {
        let (Self { problem, domain, .. }, start) = (self, &self.starts[0]);
        let (weight, objective) = (problem.weight(), &problem.objective);
        let is_one_row = objective.is_closed() && problem.only_row.is_some();
        if weight < if is_one_row { MIN_WEIGHT_OF_ONE_ROW } else { MIN_WEIGHT } || !domain.is_box()
        {
            return None;
        }
        // At a kink the curvature depends on the scale at which it is measured.
        let [mode, closer] = [1.0, 4.0]
            .map(|factor| maximise(&problem.at_weight(domain, factor * SEARCH_WEIGHT), start));
        let (covariance, closer, shrink) =
            (mode?.covariance, closer?.covariance, (SEARCH_WEIGHT / weight).sqrt());
        (covariance.rows() == start.len() && closer.rows() == start.len()).then_some(())?;
        let sd = |axis: usize| shrink * covariance[(axis, axis)].sqrt();
        // The next term of the expansion is of the order of 1/W, and of a logarithm's variance.
        let error_of = |(axis, space): (usize, &Space)| {
            let skew = if *space == Space::LINE { 0.0 } else { 10.0 * sd(axis).powi(2) };
            (4.0 * closer[(axis, axis)] / covariance[(axis, axis)] - 1.0).abs() + skew
        };
        let error = Some(domain.factors().map(error_of).sum::<f64>() + 10.0 / weight)
            .filter(|&own| own <= MAX_ERROR)?;

        let (parameters, free) = (domain.parameters(start), domain.space.free_coordinates(start));
        let height = if problem.only_row.is_some() { 0.0 } else { objective.ln_value(&parameters) };
        let value = height
            + self.volume.ln_value(&parameters)
            + domain.point_at(&free).1
            + start.len() as f64 * (shrink.ln() + 0.5 * f64::ln_2pi())
            + covariance.cholesky().ln_diagonal_product();
        let (rounding, misplaced) = match problem.only_row {
            Some(_) => (0.0, 0.0),
            None => (
                16.0 * f64::EPSILON * (weight + height.abs())
                    + objective.error_at(&parameters, 0.0),
                MODE_ERROR / shrink,
            ),
        };
        let (z, method) = (normal_quantile(Shares::from_above(tail)), Method::Quadrature);
        let summary = |((axis, space), quantity): ((usize, &Space), &Quantity<'_>)| {
            let (mut x, transform) = ([0.0], quantity.transform);
            let step = 1e-5 * space.point_at(&[free[axis]], &mut x).exp().max(x[0].abs());
            let slope = space.point_at(&[free[axis]], &mut x).exp()
                * (transform(x[0] + step) - transform(x[0] - step)).abs()
                / (2.0 * step);
            let (centre, sd) = (transform(start[axis]), slope * sd(axis));
            let at = |steps: f64| {
                let value = if *space == Space::Circle {
                    wrap_angle(centre + steps * sd)
                } else {
                    centre + steps * sd
                };
                Ok(Estimate {
                    value,
                    error: sd
                        * (z * z * (10.0 / weight).max(sd * sd / (slope * slope)).sqrt()
                            + error
                            + misplaced),
                    method,
                })
            };
            let if_finite = |order: u32, found| {
                if order <= quantity.finite_moments {
                    found
                } else {
                    Err(Error::Divergent("a moment".into()))
                }
            };
            let sd = if_finite(2, Ok(Estimate { value: sd, error: sd * error, method }));
            Summary {
                spread: Spread { mean: if_finite(1, at(0.0)), sd },
                quantiles: [-z, 0.0, z].map(at),
            }
        };
        let summaries = domain.factors().zip(quantities).map(summary).collect();
        Some((Estimate { value, error: error + rounding, method }, summaries))
    }
}
