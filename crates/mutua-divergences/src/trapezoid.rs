//! The fast route for smooth densities of like size: the trapezoid rule, in one pass.
//!
//! Its error is the integrand's Fourier amplitude at the frequency of the nodes. The sums over every
//! eighth node give the amplitudes up to half that frequency, and the estimate follows from those.
//! `Integral::smooth` judges its error in the same way, but knows nothing of its integrand and so
//! must feel its way by halving steps; here the densities' outlines choose the nodes beforehand.
//! Whatever this route declines is left to `line::integrate`.

mod grid;
mod normals;
mod sums;
mod table;

use mutua_core::{Estimate, Method, Tolerance};
use mutua_densities::internal::line::LnDensity;
use mutua_densities::internal::{Outline, View};

use crate::integrand::Integrand;
use grid::Grid;
use sums::{Form, Sums};

/// A lighter component could hide a far tail that matters.
const LEAST_WEIGHT: f64 = 1e-6;
/// A generous bound on the rounding of a log-density, for each unit of its terms.
const ROUNDING: f64 = 16.0 * f64::EPSILON;
/// Below this relative tolerance, mixtures of normals take the general nodes.
const LEAST_MARCHING_TOLERANCE: f64 = 1e-11;

/// One of the two distributions.
struct Side<'a> {
    parts: &'a [(f64, View<'a>)],
    outlines: &'a [Outline],
}

/// The finite integral of `integrand`, if this route can vouch for it.
pub(crate) fn integrate(
    p: View<'_>,
    q: View<'_>,
    integrand: Integrand<'_>,
    tolerance: Tolerance,
) -> Option<Estimate> {
    let forms: &[Form<'_>] = match integrand {
        Integrand::Kl => &[Form::PlainKl, Form::NonNegative(integrand)],
        Integrand::JensenShannon | Integrand::Power(0.05..0.95) => &[Form::NonNegative(integrand)],
        _ => return None,
    };
    if let (Some(of_p), Some(of_q)) = (p.outline(), q.outline()) {
        let sides = [
            Side { parts: &[(1.0, p)], outlines: &[of_p] },
            Side { parts: &[(1.0, q)], outlines: &[of_q] },
        ];
        return by_forms(&sides, forms, tolerance);
    }
    let (of_p, of_q) = (p.parts::<f64>(), q.parts::<f64>());
    let mut outlines = Vec::with_capacity(of_p.len() + of_q.len());
    for &(weight, part) in of_p.iter().chain(&of_q) {
        outlines.push(part.outline().filter(|_| weight >= LEAST_WEIGHT)?);
    }
    let (first, second) = outlines.split_at(of_p.len());
    let sides = [Side { parts: &of_p, outlines: first }, Side { parts: &of_q, outlines: second }];
    by_forms(&sides, forms, tolerance)
}

/// The first of the `forms` whose rounding allows the tolerance.
fn by_forms(sides: &[Side<'_>; 2], forms: &[Form<'_>], tolerance: Tolerance) -> Option<Estimate> {
    let densities = [LnDensity::new(sides[0].parts), LnDensity::new(sides[1].parts)];
    let task = Task::new(sides, &densities, tolerance)?;
    for &form in forms {
        let (value, error) = task.run(form).filter(|(value, _)| value.is_finite())?;
        let error = error + task.noise(form, value);
        if error <= tolerance.allowed_error(value) && value > 0.0 {
            return Some(Estimate { value, error, method: Method::Quadrature });
        }
    }
    None
}

struct Task<'a, 'b> {
    sides: &'b [Side<'a>; 2],
    densities: &'b [LnDensity<'a>; 2],
    is_logarithmic: bool,
    tolerance: Tolerance,
    /// A bound on the rounding error of a log-density, in its bulk.
    rounding: f64,
}

impl<'a, 'b> Task<'a, 'b> {
    fn new(
        sides: &'b [Side<'a>; 2],
        densities: &'b [LnDensity<'a>; 2],
        tolerance: Tolerance,
    ) -> Option<Self> {
        let Outline { is_logarithmic, centre, .. } = sides[0].outlines[0];
        let mut narrowest = f64::INFINITY;
        for outline in sides.iter().flat_map(|side| side.outlines) {
            // In ln x the range is cut by the tails, and a distant q could put mass beyond it.
            let is_distant = (outline.centre - centre).abs() > 20.0 * outline.spread;
            if outline.is_logarithmic != is_logarithmic || is_logarithmic && is_distant {
                return None;
            }
            narrowest = narrowest.min(outline.spread);
        }
        let mut size = 4.0 + densities[0].largest_shift() + densities[1].largest_shift();
        if is_logarithmic {
            // Here the rounding of ln x itself is magnified.
            let sharpness = narrowest.recip();
            size += 0.125 * (centre.abs() + 2.0) * sharpness * (1.0 + sharpness.min(6.0));
        }
        Some(Self { sides, densities, is_logarithmic, tolerance, rounding: ROUNDING * size })
    }

    /// Whether the integrand holds the logarithm of a sum of densities.
    fn is_mixed(&self, form: Form<'_>) -> bool {
        matches!(form, Form::NonNegative(Integrand::JensenShannon))
            || self.sides.iter().any(|side| side.parts.len() > 1)
    }

    /// Whether normal densities may follow from each other by products, whose rounding drifts.
    fn may_march(&self, form: Form<'_>) -> bool {
        self.is_mixed(form) && self.tolerance.relative() >= LEAST_MARCHING_TOLERANCE
    }

    /// A non-negative form is flat where the densities are equal, so it feels rounding less. There
    /// an error that all nodes share changes it only in proportion, and the others partly cancel.
    fn noise(&self, form: Form<'_>, value: f64) -> f64 {
        let drift = if self.may_march(form) { normals::DRIFT * ROUNDING } else { 0.0 };
        let size = value.abs();
        match form {
            Form::PlainKl => (self.rounding + drift) * (1.0 + size),
            Form::NonNegative(_) => {
                self.rounding * (0.125 * size.sqrt() + 0.5 * size)
                    + 2.0 * drift * (size.sqrt() + size)
            }
        }
    }

    /// The integral, and the error of the rule.
    fn run(&self, form: Form<'_>) -> Option<(f64, f64)> {
        // The plain form has no mass but where p has.
        let covered =
            if matches!(form, Form::PlainKl) { &self.sides[..1] } else { &self.sides[..] };
        let is_mixed = self.is_mixed(form);
        let allowed = |sums: &Sums| {
            let value = sums.value();
            (0.5 * self.tolerance.allowed_error(value)).max(self.noise(form, value))
        };
        if self.may_march(form)
            && let Some(mut grid) = normals::Grid::new(self.sides, covered)
        {
            let mut sums = grid.sums(self.densities, form);
            let mut error = sums.edge();
            while error > allowed(&sums) && grid.shift_between() {
                error = sums.interleave(&grid.sums(self.densities, form));
            }
            return Some((sums.value(), error + sums.beyond));
        }
        let mut grid = match self.is_logarithmic {
            true => Grid::in_ln(self.sides, covered, is_mixed)?,
            false => Grid::on_line(self.sides, covered, is_mixed)?,
        };
        // A tail that is doubly exponential at the nodes leaves the spectrum less regular. On the
        // line it may be symmetric too, and then its amplitudes pass through zero.
        let is_light = |side: &Side<'_>| side.outlines[0].indices.contains(&f64::INFINITY);
        let caution = match self.is_logarithmic {
            true => 8.0,
            false if covered.iter().any(is_light) => 64.0,
            false => 1.0,
        };
        loop {
            let sums = grid.sums(self.densities, form);
            let edge = sums.edge() / sums.magnitude;
            // The spectrum of two single densities falls geometrically, so the error is near the square
            // of its edge. Where two components cross, a mixture has faint poles that fall more slowly.
            let error = sums.magnitude * if is_mixed { edge } else { caution * edge * edge.sqrt() };
            let wanted = allowed(&sums);
            if error <= wanted || error.is_nan() {
                // The error that is reported is more cautious, as far as the tolerance allows.
                let error = if error.is_nan() { error } else { (8.0 * error).min(wanted) };
                return Some((sums.value(), error + sums.beyond));
            }
            let finer = (wanted / sums.magnitude).ln() / (error / sums.magnitude).min(0.1).ln();
            grid = grid.refined(1.1 * finer)?;
        }
    }
}
