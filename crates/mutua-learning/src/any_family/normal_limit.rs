//! The posterior of a weight so large that it is normal, and `f64` could not integrate it.

use mutua_core::{Estimate, Field, LnFn, Method, Space, wrap_angle};
use mutua_densities::{Real, Shares};
use mutua_numerics::special::normal_quantile;

use super::integration::Integration;
use super::report::Report;
use super::summits::SEARCH_WEIGHT;
use super::surface::Measure;
use crate::Marginal;
use crate::bayes::unrolled::{Axis, Factor};

/// The least weight for the limit. A single closed form rounds in proportion to itself, and lasts longer.
const LEAST_WEIGHT: f64 = 1e8;
const LEAST_WEIGHT_OF_ONE_ROW: f64 = 1e13;
/// The largest relative error at which the limit is used.
const LARGEST_ERROR: f64 = 1e-5;

impl Integration<'_> {
    /// The evidence and the marginals by Laplace's method, if the weight is huge and the peak smooth.
    pub(super) fn normal_limit(&self, tail: f64) -> Option<Report> {
        let (Self { problem, domain, volume, .. }, summit) = (self, self.summits.first()?);
        let (chart, weight, data) = (&domain.chart, problem.weight(), &problem.objective.data);
        let is_one_row = problem.objective.is_closed() && data.len() == 1 && data.points.is_empty();
        let size = summit.point.len();
        if weight < if is_one_row { LEAST_WEIGHT_OF_ONE_ROW } else { LEAST_WEIGHT }
            || chart.spaces().iter().any(|space| space.width() != space.dimension())
        {
            return None;
        }
        // At a kink the curvature depends on the scale at which it is measured.
        let closer =
            problem.climb(&problem.objective, chart, &summit.point, 4.0 * SEARCH_WEIGHT)?;
        let ratio =
            |axis: usize| 4.0 * closer.covariance[(axis, axis)] / summit.covariance[(axis, axis)];
        let shrink = (SEARCH_WEIGHT / weight).sqrt();
        let sds: Vec<f64> =
            (0..size).map(|axis| shrink * summit.covariance[(axis, axis)].sqrt()).collect();
        let bends = chart.axes().into_iter().zip(&sds);
        let bend = bends.filter(|(axis, _)| *axis != Axis::Linear);
        let error = (0..size).map(|axis| (ratio(axis) - 1.0).abs()).sum::<f64>()
            + 10.0 * bend.fold(weight.recip(), |sum, (_, sd)| sum + sd * sd);
        if error.is_nan() || error > LARGEST_ERROR {
            return None;
        }

        let point = chart.point(&summit.point);
        let height = if is_one_row { 0.0 } else { problem.objective.ln_value(&point) };
        let measure = Measure { function: &LnFn(|_: &[f64]| height), chart, volume };
        let ln_width = size as f64 * (shrink.ln() + 0.5 * f64::ln_2pi());
        let value = measure.ln_value(&summit.point)
            + ln_width
            + summit.covariance.cholesky().ln_diagonal_product();
        let rounding = if is_one_row { 0.0 } else { 16.0 * f64::EPSILON * (weight + height.abs()) };
        let error = error + rounding + problem.objective.error_at(&point);

        let z = normal_quantile(Shares::from_above(tail));
        let marginal = |(factor, entry, axis): (&Factor, usize, usize)| {
            let at = |steps: f64| {
                let (mut x, free) = ([0.0], summit.point[axis] + steps * sds[axis]);
                match factor {
                    Factor::Free(space) => {
                        let slope = space.point_at(&[free], &mut x).exp();
                        (x[0] + domain.origin[entry], slope)
                    }
                    Factor::Kept(Space::Circle) => (wrap_angle(free), 1.0),
                    _ => (free, 1.0),
                }
            };
            let (centre, slope) = at(0.0);
            let (mean, sd, interval) =
                (Some(centre), Some(slope * sds[axis]), Some([at(-z).0, at(z).0]));
            (entry, Marginal { mean, sd, median: mean, interval, ..Marginal::default() })
        };
        let marginals =
            chart.layout().filter(|(factor, ..)| factor.span() > 0).map(marginal).collect();
        Some(Report {
            ln_evidence: Estimate { value, error, method: Method::Quadrature },
            marginals,
        })
    }
}
