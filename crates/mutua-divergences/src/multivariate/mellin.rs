//! The Jensen–Shannon divergence and the total variation in any dimension, by Mellin inversion.
//!
//! Both depend only on the distribution of `ln(p/q)`, whose transform `M(s) = ∫ pˢ q¹⁻ˢ` has a closed
//! form in an exponential family. With `D(t) = (1 − Re M(½ + it)) / (¼ + t²)` over `t > 0`, the total
//! variation is `∫ D / π`, and the Jensen–Shannon divergence is `∫ D / (2 cosh πt)`.

use std::f64::consts::PI;

use mutua_core::{Estimate, Result, Tolerance};
use mutua_numerics::special::versine;
use mutua_quadrature::Integral;

use crate::integrand::Integrand;

/// `M(½ + it)` for one pair.
pub(super) struct Transform {
    /// Minus the logarithm of its modulus, and its phase.
    pub(super) ln_at: Box<dyn Fn(f64) -> [f64; 2]>,
    /// About the sd of `ln(p/q)`, if that is small.
    pub(super) spread: f64,
    /// The relative error that rounding leaves in the answer.
    pub(super) rounding: f64,
}

impl Transform {
    pub(super) fn invert(
        &self,
        integrand: Integrand<'_>,
        tolerance: Tolerance,
    ) -> Result<Estimate> {
        let tolerance = tolerance.scaled((self.rounding / tolerance.relative()).max(0.25));
        let found = match integrand {
            Integrand::JensenShannon => self.jensen_shannon(tolerance)?,
            _ => self.total_variation(tolerance)?,
        };
        Ok(Estimate { error: found.error + self.rounding * found.value, ..found })
    }

    /// `t D(t)`, the integrand in `ln t`, with `M` multiplied by `exp(−damping)`.
    fn shortfall(&self, t: f64, damping: f64) -> f64 {
        let [fall, phase] = (self.ln_at)(t);
        let shortfall = match fall + damping {
            // M is below rounding, and its phase may have overflowed. A NaN must not pass as this.
            40.0.. => 1.0,
            fall => -(-fall).exp_m1() + (-fall).exp() * versine(phase),
        };
        shortfall / (0.25 / t + t)
    }

    fn jensen_shannon(&self, tolerance: Tolerance) -> Result<Estimate> {
        // Beyond 16 the kernel is below 1e-21.
        let integral = Integral::over(0.0, 16.0).break_at(1.0).break_at(4.0);
        integral
            .with_tolerance(tolerance)
            .of(|t| self.shortfall(t, 0.0) / (2.0 * t * (PI * t).cosh()))
    }

    fn total_variation(&self, tolerance: Tolerance) -> Result<Estimate> {
        let ln_scale = -self.spread.clamp(1e-150, 1.0).ln();
        // In few dimensions M oscillates and falls slowly. A smooth window removes what oscillates
        // far out, where it adds nothing, and it is widened until that makes no difference.
        let windowed = |ln_width: f64| {
            let integrand =
                |ln_t: f64| self.shortfall(ln_t.exp(), (16.0 * (ln_t - ln_width)).exp()) / PI;
            // The integrand rises up to t = 1, changes at the scale, and is cut off by the window.
            let rises = [0.0, ln_scale].into_iter().flat_map(|top| [top - 12.0, top - 4.0, top]);
            let (breaks, high) = (rises.chain([ln_width - 1.5, ln_width - 0.5]), ln_width + 0.3);
            let integral = breaks.fold(Integral::over(-45.0, high), Integral::break_at);
            let within = integral.with_tolerance(tolerance).of(integrand)?;
            Ok(Estimate { value: within.value + (0.5 * (-high).exp()).atan() * 2.0 / PI, ..within })
        };
        let mut ln_width = ln_scale + 3.0;
        let mut last: Estimate = windowed(ln_width)?;
        loop {
            ln_width += 1.0;
            let next = windowed(ln_width)?;
            let change = (next.value - last.value).abs();
            // What the window removes is at most 1/(π width), so this ends.
            if change <= tolerance.allowed_error(next.value) || ln_width > ln_scale + 40.0 {
                return Ok(Estimate { error: next.error + change, ..next });
            }
            last = next;
        }
    }
}
