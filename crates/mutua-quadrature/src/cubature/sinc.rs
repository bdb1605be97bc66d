//! Whittaker–Shannon (sinc) interpolation of a marginal density between the layers of a lattice.

use std::f64::consts::{PI, TAU};

use mutua_core::{Result, Tolerance};

use super::frame::{FirstAxis, Frame};
use super::tile::PHASE;
use super::totals::Totals;
use crate::{Cumulative, Integral};

/// The sums over the layers of a lattice across its first axis. A lattice that has converged holds
/// no waves shorter than two steps, so the sampling theorem gives the density between its layers.
#[derive(Debug, Clone)]
pub(super) struct Profile {
    axis: FirstAxis,
    step: f64,
    /// The logarithm of the unit of the sums.
    level: f64,
    first_layer: i32,
    sums: Vec<f64>,
}

impl Profile {
    /// Gathers terms, each with the number of its layer.
    pub(super) fn new(frame: &Frame<'_>, step: f64, terms: &[(i32, f64)]) -> Self {
        let layers = terms.iter().map(|&(layer, _)| layer);
        let (first_layer, last) = (layers.clone().min().unwrap_or(0), layers.max().unwrap_or(0));
        let mut sums = vec![0.0; (last - first_layer + 1) as usize];
        terms.iter().for_each(|&(layer, term)| sums[(layer - first_layer) as usize] += term);
        Self {
            axis: frame.first_axis(),
            step,
            level: frame.level + frame.ln_volume(),
            first_layer,
            sums,
        }
    }

    fn density(&self, free: f64) -> f64 {
        let (t, slope) = self.axis.unstretch(free);
        let place = t / self.step - PHASE - f64::from(self.first_layer);
        if !self.axis.is_angle() && !(0.0..=(self.sums.len() - 1) as f64).contains(&place) {
            return 0.0;
        }
        let (nearest, fraction) = (place.round(), place - place.round());
        let fraction = if fraction == 0.0 { 1e-20 } else { fraction };
        let period = (TAU / self.step).round();
        let term = |(layer, sum): (usize, &f64)| {
            let whole = nearest - layer as f64;
            let divisor = if self.axis.is_angle() {
                period
                    * (PI * (whole - period * (whole / period).round() + fraction) / period).tan()
            } else {
                PI * (whole + fraction)
            };
            (if whole as i64 % 2 == 0 { *sum } else { -sum }) / divisor
        };
        (PI * fraction).sin() * self.sums.iter().enumerate().map(term).sum::<f64>() * slope
            / self.step
    }
}

/// The integral of the profiles together, in the units of their `totals`, up to each point of `span`.
pub(super) fn tabulate(
    profiles: &[Profile],
    totals: &Totals,
    span: [f64; 2],
    tolerance: f64,
) -> Result<Cumulative> {
    let accuracy = Tolerance::new((0.5 * tolerance).max(1e-13))?.or_absolute(totals.parts[0].error);
    let mut integral = Integral::over(span[0], span[1]).with_tolerance(accuracy);
    for profile in profiles {
        for (centre, sd) in profile.axis.hints(span) {
            integral = integral.around(centre, sd);
        }
    }
    integral.cumulative(|free, values| {
        for (value, &free) in values.iter_mut().zip(free) {
            let densities =
                profiles.iter().map(|own| own.density(free) * (own.level - totals.level).exp());
            *value = densities.sum();
        }
    })
}
