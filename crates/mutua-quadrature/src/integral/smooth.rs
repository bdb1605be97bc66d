//! The trapezoid rule for an analytic integrand on the whole line, placed by its hints.

use mutua_core::{Estimate, Method};

use super::{Domain, Hint, Integral};
use crate::trapezoid::{Convergence, Found, Trapezoid};

/// The first step, as a fraction of the narrowest hint.
const STEP: f64 = 0.2;

impl Integral {
    /// The integral, unless it needs the adaptive rule.
    pub(super) fn by_trapezoids(
        &self,
        integrand: &mut dyn FnMut(&[f64], &mut [f64]),
    ) -> Option<Estimate> {
        let is_line = self.domain == Domain::Interval && self.low == -self.high;
        let is_smooth = self.is_smooth && self.breaks.is_empty() && self.high == f64::INFINITY;
        let ([a @ b] | [a, b]) = *self.hints else { return None };
        if !(is_line && is_smooth && a.scale > 0.0 && b.scale > 0.0) {
            return None;
        }
        let [centre, scale] = Trapezoid::centre_between([a.centre, a.scale], [b.centre, b.scale]);
        let width = |hint: Hint| hint.scale / scale.hypot(hint.centre - centre);
        let step = STEP * width(a).min(width(b));
        let rule = Trapezoid::graded([self.low, self.high], scale, step)?;

        // The nodes are rounded to the precision of the centre, and no spectrum shows that noise.
        let rounding = f64::EPSILON * (8.0 + 2.0 * centre.abs() / a.scale.min(b.scale));
        let allowed = |&Found { value, magnitude, .. }: &Found| {
            self.allowed_error(value, magnitude, magnitude) - rounding * magnitude
        };
        let [mut x, mut terms, mut weights] = [[0.0; Trapezoid::BATCH]; 3];
        let found = rule.integrate(Convergence::Geometric, &allowed, &mut |nodes, sums| {
            let (x, terms) = (&mut x[..nodes.z.len()], &mut terms[..nodes.z.len()]);
            x.iter_mut().zip(nodes.z).for_each(|(x, z)| *x = centre + scale * z);
            integrand(x, terms);
            forgive_overflow(terms.iter_mut().zip(nodes.z), 1.0);
            forgive_overflow(terms.iter_mut().zip(nodes.z).rev(), -1.0);
            let weights = &mut weights[..terms.len()];
            weights.copy_from_slice(nodes.ln_weights);
            mutua_numerics::exponentiate(weights, 0.0);
            terms.iter_mut().zip(weights).for_each(|(term, weight)| *term *= *weight);
            sums.add(terms);
        })?;
        let error = found.error + rounding * found.magnitude;
        (found.magnitude > 0.0).then_some(Estimate {
            value: found.value,
            error,
            method: Method::Quadrature,
        })
    }
}

/// Far out in a tail an integrand may overflow on its way to zero. Going `outward`, what is not
/// finite after it has vanished is taken as zero.
fn forgive_overflow<'a>(terms: impl Iterator<Item = (&'a mut f64, &'a f64)>, outward: f64) {
    let mut has_vanished = false;
    for (term, _) in terms.filter(|(_, z)| **z * outward > 10.0) {
        if has_vanished && !term.is_finite() {
            *term = 0.0;
        }
        has_vanished = *term == 0.0;
    }
}
