//! Quantiles of an entry of the matrix: roots of its conditional distribution function, averaged over the shape.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mutua_core::{Error, Estimate, Field, Method, Points, Result, Tolerance};
use mutua_numerics::bracketed_root;
use mutua_numerics::special::{Shares, gamma_shares, normal_quantile};
use mutua_quadrature::{Integral, Summary};

use super::{Conditional, Shape};
use crate::any_family::aim;
use crate::posterior::Setting;
use crate::posterior::cross_entry::{CrossEntries, Ensemble};

pub(super) struct Mixture<'a> {
    shape: &'a Shape<'a>,
    /// The integrals are over `t = ln(shape − low)`.
    low: f64,
    ln_mass: Estimate,
    /// The median of `t`, and about its sd.
    centre: f64,
    width: f64,
    setting: Setting<'a>,
    /// By degrees of freedom, which recur since the integrals share their nodes.
    crosses: Mutex<HashMap<u64, Arc<CrossEntries>>>,
}

impl<'a> Mixture<'a> {
    pub(super) fn new(
        shape: &'a Shape<'a>,
        low: f64,
        ln_mass: Estimate,
        of_shape: &Summary,
        setting: Setting<'a>,
    ) -> Result<Self> {
        let [lower, centre, upper] =
            of_shape.quantiles.clone().map(|own| own.map(|own| (own.value - low).ln()));
        let (centre, score) = (centre?, normal_quantile(Shares::from_above(setting.tail)));
        let width = (centre - lower?).min(upper? - centre) / score;
        Ok(Self { shape, low, ln_mass, centre, width, setting, crosses: Mutex::default() })
    }

    /// The lower end of the interval (0), the median (1) or the upper end (2) of an entry of this `correlation`.
    pub(super) fn quantile(&self, correlation: f64, which: usize) -> Result<Estimate> {
        let (share, sign) =
            ([self.setting.tail, 0.5][which % 2], if which == 2 { -1.0 } else { 1.0 });
        if correlation == 0.0 && which == 1 {
            return Ok(Estimate::exact(0.0));
        }
        // A cross entry takes a double integral, and has the tolerance of three parameters.
        let tolerance =
            0.1 * aim(self.setting.options.tolerance, if correlation == 1.0 { 2 } else { 3 });
        // The root is sought in a variable against which the normal score is nearly straight, for
        // light tails and for heavy ones.
        let [scale, wider] =
            [0.0, self.width].map(|step| self.shape.scale(self.shape_at(self.centre + step)));
        let own = (1.0 + correlation * correlation)
            / self.shape.conditional(self.shape_at(self.centre)).df();
        let width = (own + (correlation * (wider / scale).ln()).powi(2)).sqrt();
        let entry_at = |y: f64| match correlation {
            1.0 => scale * (sign * width * y).exp(),
            _ => scale * (correlation + sign * (width * y).sinh()),
        };
        let (target, mut tried) =
            (normal_quantile(Shares::from_below(share)), Vec::<(f64, Result<Estimate>)>::new());
        let mut excess = |y: f64| {
            if !tried.iter().any(|own| own.0 == y) {
                tried.push((
                    y,
                    self.beyond(
                        correlation,
                        entry_at(y),
                        sign,
                        Tolerance::new(tolerance.max(1e-14))
                            .map(|own| own.or_absolute(tolerance * share)),
                    ),
                ));
            }
            let found = tried.iter().find(|own| own.0 == y).and_then(|own| own.1.as_ref().ok());
            found.map_or(f64::NAN, |own| {
                normal_quantile(Shares::from_below(own.value.clamp(0.0, 1.0))) - target
            })
        };
        let (mut near, mut far) = (
            target,
            target - (1.3 * excess(target)).clamp(-2.0, 2.0) - 1e-3_f64.copysign(excess(target)),
        );
        while excess(far) * excess(near) > 0.0 {
            if !entry_at(far).is_normal() {
                return Ok(Estimate {
                    value: entry_at(far),
                    error: f64::MIN_POSITIVE,
                    method: Method::Quadrature,
                });
            }
            (near, far) = (far, far + 2.0 * (far - near));
        }
        let slope = (excess(far).clamp(-9.0, 9.0) - excess(near).clamp(-9.0, 9.0)) / (far - near);
        let root = bracketed_root(&mut excess, near, far, tolerance);
        let errors =
            tried.into_iter().map(|own| own.1.map(|own| own.error)).collect::<Result<Vec<_>>>()?;
        let root = root.ok_or_else(|| Error::NotConverged("the search for a quantile".into()))?;
        let noise = errors[errors.len() - 1] + (self.ln_mass.error + 0.3 * tolerance) * share;
        // The slope of the bracket may be twice that at the root.
        let error = root.error
            + 2.0 * (normal_quantile(Shares::from_below(share + noise.min(0.25))) - target) / slope;
        let error = 0.5 * (entry_at(root.value + error) - entry_at(root.value - error)).abs();
        Ok(Estimate { value: entry_at(root.value), error, method: Method::Quadrature })
    }

    fn shape_at(&self, t: f64) -> f64 {
        self.low + t.exp()
    }

    /// The probability below `x`, or above it if `sign` is −1.
    fn beyond(
        &self,
        correlation: f64,
        x: f64,
        sign: f64,
        tolerance: Result<Tolerance>,
    ) -> Result<Estimate> {
        let (tolerance, mut failure) = (tolerance?, None);
        let integral =
            self.about_step(Integral::line().around(self.centre, self.width), correlation, x);
        let found = integral.with_tolerance(tolerance).of_batch(|t, values| {
            let shapes: Vec<f64> = t.iter().map(|&t| self.shape_at(t)).collect();
            self.shape.ln_values(Points::new(&shapes, t.len()), values);
            for ((value, &t), shape) in values.iter_mut().zip(t).zip(shapes) {
                let density = (*value + t - self.ln_mass.value).exp();
                // Where there is little mass, the conditional probability may be rough or left out.
                let allowed = 0.1 * tolerance.absolute()
                    / (density * (self.width + (t - self.centre).powi(2) / self.width));
                *value = match allowed < 1.0 && density.is_finite() {
                    true => self.given(
                        self.shape.conditional(shape),
                        correlation,
                        x / self.shape.scale(shape),
                        sign,
                        allowed,
                    ),
                    false => Ok(0.0),
                }
                .map(|own| if own > 0.0 { own * density } else { 0.0 })
                .unwrap_or_else(|error| {
                    failure.get_or_insert(error);
                    f64::NAN
                });
            }
        });
        match failure.map_or(found, Err) {
            Err(Error::ToleranceMissed { value, error }) => {
                Ok(Estimate { value, error, method: Method::Quadrature })
            }
            found => found,
        }
    }

    /// With many degrees of freedom the entry is all but fixed by the shape, and so the conditional
    /// probability is nearly a step. Its hint is rounded, so that nearby `x` have the same nodes.
    fn about_step(&self, integral: Integral, correlation: f64, x: f64) -> Integral {
        let gap = |t: f64| (self.shape.scale(self.shape_at(t)) * correlation / x).ln();
        let reach = (30.0 * self.width).min(30.0);
        let Some(step) = bracketed_root(gap, self.centre - reach, self.centre + reach, 0.0) else {
            return integral.smooth();
        };
        let variance =
            (1.0 + correlation.powi(-2)) / self.shape.conditional(self.shape_at(step.value)).df();
        let width =
            variance.sqrt() * self.width / (gap(step.value + self.width) - gap(step.value)).abs();
        let rounded = width.log2().floor().exp2();
        match width / self.width {
            ..1e-9 => integral.break_at(step.value),
            ..0.25 => integral.around((step.value / rounded).round() * rounded, rounded),
            _ => integral.smooth(),
        }
    }

    /// The conditional probability beyond `x`, which is in units of the scale, to an absolute error.
    fn given(
        &self,
        law: Conditional,
        correlation: f64,
        x: f64,
        sign: f64,
        allowed: f64,
    ) -> Result<f64> {
        let df = law.df();
        if correlation == 1.0 {
            let Shares { below, above } =
                gamma_shares(0.5 * df, 0.5 * df * if law.is_inverse { x.recip() } else { x });
            return Ok(if (sign > 0.0) != law.is_inverse { below } else { above });
        }
        let tolerance = Tolerance::new(1e-13)?.or_absolute(allowed.min(1e-3));
        let ensemble =
            if law.is_inverse { Ensemble::InverseWishart { df } } else { Ensemble::Wishart { df } };
        let cross = {
            let mut crosses = self.crosses.lock().unwrap_or_else(|own| own.into_inner());
            crosses
                .entry(df.to_bits())
                .or_insert_with(|| CrossEntries::new(ensemble, tolerance).into())
                .clone()
        };
        cross.below(sign * correlation, sign * (x - correlation), tolerance)
    }
}
