//! The quick route for densities of like size on one support: plain `f64` on SIMD lanes, at nodes
//! chosen beforehand from their outlines.
//!
//! Each answer passes two checks: a bound on its rounding, and unit mass on the same nodes.
//! Whatever this route declines is left to `line::integrate`.

mod grid;
mod normals;
mod terms;

use mutua_core::{Estimate, Method, Tolerance};
use mutua_densities::line::LnDensity;
use mutua_densities::{Bulk, Growth};
use mutua_densities::{Decay, Outline, View};
use mutua_quadrature::trapezoid::{Convergence, Found};
use mutua_quadrature::{Integral, Size};
use smallvec::SmallVec;

use crate::integrand::Integrand;
use grid::{Chart, Grid};
use terms::Form;

/// A lighter component could hide a far tail that matters.
const MIN_WEIGHT: f64 = 1e-6;
/// A generous bound on the rounding of a log-density, for each unit of its terms.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// Two distributions whose parts all have outlines.
pub(crate) struct Outlines<'a> {
    /// Those of `p`, and then those of `q`.
    parts: SmallVec<[(f64, View<'a>); 2]>,
    outlines: SmallVec<[Outline; 2]>,
    /// How many belong to `p`.
    split: usize,
}

impl<'a> Outlines<'a> {
    #[inline]
    pub(crate) fn new(p: View<'a>, q: View<'a>) -> Option<Self> {
        if let (Some(of_p), Some(of_q)) = (p.outline(), q.outline()) {
            let (parts, outlines) = ([(1.0, p), (1.0, q)].into(), [of_p, of_q].into());
            return Some(Self { parts, outlines, split: 1 });
        }
        let mut parts = p.parts::<f64>().into_vec();
        let split = parts.len();
        parts.extend_from_slice(&q.parts());
        let mut outlines = Vec::with_capacity(parts.len());
        for &(weight, part) in &parts {
            outlines.push(part.outline().filter(|_| weight >= MIN_WEIGHT)?);
        }
        Some(Self { parts: parts.into(), outlines: outlines.into(), split })
    }

    fn sides(&self) -> (&[Outline], &[Outline]) {
        self.outlines.split_at(self.split)
    }

    /// The outlines of the densities under which `form` has its mass.
    fn covered(&self, form: Form<'_>) -> &[Outline] {
        if matches!(form, Form::PlainKl) { self.sides().0 } else { &self.outlines }
    }

    fn share_support(&self) -> bool {
        self.outlines.iter().all(|outline| outline.ends == self.outlines[0].ends)
    }

    /// The common case of a finite KL, which needs no arithmetic: at each end of one support, `ln q`
    /// grows as a logarithm, or as a power where `p` falls faster than any.
    pub(crate) fn have_plainly_finite_kl(&self) -> bool {
        let (p, q) = self.sides();
        let is_finite_at = |end: usize| {
            let is_light = p.iter().all(|it| matches!(it.decays[end], Decay::Faster(_)));
            q.iter().all(|of_q| match of_q.decays[end] {
                Decay::PowerLaw(index) => index > 0.0,
                Decay::Faster(Growth::LnSquared) => true,
                Decay::Faster(Growth::Exponential(_)) => false,
                Decay::Faster(_) => is_light,
            })
        };
        self.share_support() && is_finite_at(0) && is_finite_at(1)
    }

    /// The integral, which must be finite, if this route can vouch for it.
    pub(crate) fn integrate(
        &self,
        integrand: Integrand<'_>,
        tolerance: Tolerance,
    ) -> Option<Estimate> {
        let forms: &[Form<'_>] = match integrand {
            Integrand::Kl => &[Form::PlainKl, Form::NonNegative(integrand)],
            Integrand::JensenShannon | Integrand::Power(0.05..0.95) => {
                &[Form::NonNegative(integrand)]
            }
            _ => return None,
        };
        for &form in forms {
            let task = Task { pair: self, chart: Chart::new(self, form)?, form, tolerance };
            let (Found { value, error, controls, .. }, rounding) = normals::integrate(&task)
                .or_else(|| task.by_trapezoids())
                .or_else(|| task.by_panels())?;
            // The rule's error in a mass is like its relative error in the integral.
            let slack = 8.0 * tolerance.relative() + rounding;
            if !controls[..form.masses()].iter().all(|mass| (mass - 1.0).abs() <= slack) {
                return None;
            }
            let (noise, allowed) = (form.noise(rounding, value), tolerance.allowed_error(value));
            if error + noise <= allowed && value > 0.0 {
                let is_sum = task.chart == Chart::Counts;
                let method = if is_sum { Method::Summation } else { Method::Quadrature };
                return Some(Estimate { value, error: error + noise, method });
            }
        }
        None
    }
}

/// One integral. Each way to find it also gives a bound on the rounding of a log-density.
struct Task<'a, 'b> {
    pair: &'a Outlines<'b>,
    chart: Chart,
    form: Form<'a>,
    tolerance: Tolerance,
}

impl<'b> Task<'_, 'b> {
    #[inline]
    fn densities(&self) -> [LnDensity<'b>; 2] {
        let (of_p, of_q) = self.pair.parts.split_at(self.pair.split);
        [LnDensity::new(of_p), LnDensity::new(of_q)]
    }

    /// Whether the integrand holds the logarithm of a sum of densities.
    fn is_mixed(&self) -> bool {
        self.pair.parts.len() > 2
            || matches!(self.form, Form::NonNegative(Integrand::JensenShannon))
    }

    /// What rounding leaves of the tolerance for the rule. There is no use in refining below it.
    fn allowed(&self, rounding: f64, value: f64) -> f64 {
        let noise = self.form.noise(rounding, value);
        (self.tolerance.allowed_error(value) - noise).max(noise)
    }

    fn by_trapezoids(&self) -> Option<(Found, f64)> {
        let (grid, densities) = (Grid::new(self)?, self.densities());
        let rounding = rounding(&densities, grid.magnification);
        let is_exponential = |decay| matches!(decay, Decay::Faster(Growth::Power(..2.0)));
        let convergence = match self.chart {
            // Such a density has a row of poles, which graded nodes bring ever nearer to the line.
            Chart::Line
                if self
                    .pair
                    .sides()
                    .0
                    .iter()
                    .any(|it| it.decays.into_iter().any(is_exponential)) =>
            {
                Convergence::Unknown
            }
            Chart::Counts => Convergence::Exact,
            // A root of a density has branch points, whose faint spectrum falls slowly.
            _ if self.is_mixed() || matches!(self.form, Form::NonNegative(Integrand::Power(_))) => {
                Convergence::Unknown
            }
            _ => Convergence::Geometric,
        };
        let allowed = |found: &Found| self.allowed(rounding, found.value);
        let found = terms::with_buffers(|buffers| {
            grid.rule.integrate(convergence, &allowed, &mut |nodes, sums| {
                grid.add(nodes, &densities, self.form, buffers, sums);
            })
        });
        Some((found?, rounding))
    }

    /// By the adaptive rule, for kinks and for unequal scales on the line.
    fn by_panels(&self) -> Option<(Found, f64)> {
        /// How many spreads from the origin a peak may lie, before its nodes lose too many digits.
        const MAX_DISTANCE: f64 = 1e3;
        /// The first panels then reach past the tails of a normal density, and need no extending.
        const WIDENING: f64 = 1.1;
        let (origin, mut distance) = (self.pair.outlines[0].bulk.centre, 0.0_f64);
        let mut integral = Integral::line().smooth();
        for (index, outline) in self.pair.outlines.iter().enumerate() {
            let Bulk { centre, spread, smooth } = outline.bulk;
            // An exponential in ln q can raise a second peak far out in the tail of p.
            let is_steep = |decay| matches!(decay, Decay::Faster(Growth::Exponential(_)));
            distance = distance.max((centre - origin).abs() / spread);
            if self.chart != Chart::Line
                || distance > MAX_DISTANCE
                || outline.decays.into_iter().any(is_steep)
            {
                return None;
            }
            // Where only the logarithm of q counts, and is no sum, a break point is all that it needs.
            if smooth || self.is_mixed() || index < self.pair.covered(self.form).len() {
                integral = integral.around(centre - origin, WIDENING * spread);
            }
            integral = if smooth { integral } else { integral.break_at(centre - origin) };
        }
        let densities = self.densities();
        let rounding = rounding(&densities, 0.25 * distance);
        // Rounding allows about this error in a value so small that it sets the limit.
        let floor =
            self.form.noise(rounding, rounding * rounding / self.tolerance.relative().powi(2));
        let tolerance = self.tolerance.scaled(0.75).or_absolute(floor.min(rounding));
        let integral = integral.with_tolerance(tolerance).relative_to(Size::Value);
        let found = terms::with_buffers(|buffers| {
            integral.of_several(1 + self.form.masses(), |offsets, values| {
                terms::with_masses(origin, offsets, &densities, self.form, buffers, values);
            })
        });
        let found = found.ok()?;
        let Estimate { value, error, .. } = found[0];
        let controls = [found[1].value, found[found.len() - 1].value];
        Some((Found { value, magnitude: value.abs(), error, controls }, rounding))
    }
}

/// A bound on the rounding of a log-density in its bulk: that of its kernel, of its constant, and
/// of the node, by its `magnification`.
fn rounding([p, q]: &[LnDensity<'_>; 2], magnification: f64) -> f64 {
    ROUNDING * (4.0 + p.largest_shift() + q.largest_shift() + magnification)
}
