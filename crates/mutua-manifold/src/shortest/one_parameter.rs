//! Any family of one parameter, where the distance is the integral of `√g`.

use std::f64::consts::TAU;

use mutua_core::{Estimate, Result};
use mutua_quadrature::Integral;

use super::{Ends, Shortest};
use crate::geometry::{Geometry, Quantity};

pub(crate) fn one_parameter(geometry: &Geometry, ends: Ends<'_>) -> Result<Shortest> {
    let (start, gap) =
        (geometry.chart.free(ends.from)[0], geometry.chart.gap(ends.from, ends.to)[0]);
    let along = |gap: f64| {
        let mut failure = None;
        let speeds = |fractions: &[f64], speeds: &mut [f64]| {
            for (fraction, speed) in fractions.iter().zip(speeds) {
                match geometry.at_free(&[start + fraction * gap], Quantity::Metric) {
                    Ok(metric) => *speed = metric[0].sqrt() * gap.abs(),
                    Err(error) => (*speed, failure) = (f64::NAN, Some(error)),
                }
            }
        };
        let lengths =
            Integral::over(0.0, 1.0).with_tolerance(ends.tolerance.scaled(0.5)).cumulative(speeds);
        failure.map_or(lengths, Err).map(|lengths| (gap, lengths))
    };
    let mut best = along(gap)?;
    if geometry.chart.is_circle() {
        let other_way = along(gap - TAU.copysign(gap))?;
        if other_way.1.total().value < best.1.total().value {
            best = other_way;
        }
    }
    let (gap, lengths) = best;
    let total = lengths.total();
    let error = total.error + 0.5 * geometry.tolerance.allowed_error(total.value);
    Ok(ends.exact(Estimate { error, ..total }, || {
        let (chart, like) = (geometry.chart.clone(), ends.from.to_vec());
        Box::new(move |t| {
            Ok(chart.wrapped_point(&like, &[start + super::quantile(&lengths, t)? * gap]))
        })
    }))
}
