//! The fast route for smooth densities of like size: the trapezoid rule, in one pass.
//!
//! Its error is the integrand's Fourier amplitude at the frequency of the nodes. The sums over every
//! eighth node give the amplitudes up to half that frequency, and the estimate follows from those.
//! Whatever this route declines is left to [`line::integrate`](mutua_densities::internal::line::integrate).

mod grid;
mod normals;
mod sums;

use mutua_core::{Estimate, Method, Space, Tolerance};
use mutua_densities::Bulk;
use mutua_densities::internal::line::LnDensity;
use mutua_densities::internal::{Decay, View};

use crate::integrand::Integrand;
use grid::Grid;
use sums::{Form, Sums};

/// A lighter component could hide a far tail that matters.
const LEAST_WEIGHT: f64 = 1e-6;
/// A generous bound on the rounding of a log-density, for each unit of its terms.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// One of the two distributions.
struct Side<'a> {
    parts: &'a [(f64, View<'a>)],
    bulks: &'a [Bulk],
}

/// The bulk of a part that suits this route.
#[inline]
fn bulk_of((weight, part): (f64, View<'_>), support: &Space) -> Option<Bulk> {
    let suits = weight >= LEAST_WEIGHT && part.has_stable_kernel() && part.support() == *support;
    suits.then(|| part.bulk().ok().filter(|bulk| bulk.smooth))?
}

impl Side<'_> {
    /// The range that holds all but a negligible part of the mass, from the `reach` of each tail.
    fn range(&self, reach: impl Fn(f64, Decay) -> f64) -> [f64; 2] {
        let mut range = [f64::INFINITY, f64::NEG_INFINITY];
        for ((_, part), bulk) in self.parts.iter().zip(self.bulks) {
            let [below, above] = match part.decay() {
                Some([lower, upper]) if lower == upper => [reach(bulk.spread, lower); 2],
                Some([lower, upper]) => [reach(bulk.spread, lower), reach(bulk.spread, upper)],
                None => [f64::INFINITY; 2],
            };
            range = [range[0].min(bulk.centre - below), range[1].max(bulk.centre + above)];
        }
        range
    }

    fn has_power_laws(&self) -> bool {
        self.parts
            .iter()
            .all(|part| matches!(part.1.decay(), Some([Decay::PowerLaw(_), Decay::PowerLaw(_)])))
    }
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
    let support = p.support();
    if support != Space::LINE && support != Space::POSITIVE {
        return None;
    }
    if let (Some(of_p), Some(of_q)) = (bulk_of((1.0, p), &support), bulk_of((1.0, q), &support)) {
        let sides = [
            Side { parts: &[(1.0, p)], bulks: &[of_p] },
            Side { parts: &[(1.0, q)], bulks: &[of_q] },
        ];
        return by_forms(&sides, support == Space::POSITIVE, forms, tolerance);
    }
    let (of_p, of_q) = (p.parts::<f64>(), q.parts::<f64>());
    let bulks: Vec<Bulk> =
        of_p.iter().chain(&of_q).map(|&part| bulk_of(part, &support)).collect::<Option<_>>()?;
    let (first, second) = bulks.split_at(of_p.len());
    let sides = [Side { parts: &of_p, bulks: first }, Side { parts: &of_q, bulks: second }];
    by_forms(&sides, support == Space::POSITIVE, forms, tolerance)
}

/// The first of the `forms` whose rounding allows the tolerance.
fn by_forms(
    sides: &[Side<'_>; 2],
    is_logarithmic: bool,
    forms: &[Form<'_>],
    tolerance: Tolerance,
) -> Option<Estimate> {
    let densities = [LnDensity::new(sides[0].parts), LnDensity::new(sides[1].parts)];
    let task = Task::new(sides, &densities, is_logarithmic, tolerance)?;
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
        is_logarithmic: bool,
        tolerance: Tolerance,
    ) -> Option<Self> {
        let mut size = 4.0 + densities[0].largest_shift() + densities[1].largest_shift();
        let bulks = || sides.iter().flat_map(|side| side.bulks);
        if is_logarithmic {
            // The range is cut by the tails, and a distant q could put mass beyond it.
            let first = sides[0].bulks[0].centre;
            if bulks().any(|bulk| (bulk.centre - first).abs() > 20.0 * bulk.spread) {
                return None;
            }
            // Here the rounding of ln x itself is magnified.
            let sharpness = bulks().fold(0.0, |most, bulk| bulk.spread.recip().max(most));
            size += 0.125 * (first.abs() + 2.0) * sharpness * (1.0 + sharpness.min(6.0));
        }
        Some(Self { sides, densities, is_logarithmic, tolerance, rounding: ROUNDING * size })
    }

    /// Whether the integrand holds the logarithm of a sum of densities.
    fn is_mixed(&self, form: Form<'_>) -> bool {
        matches!(form, Form::NonNegative(Integrand::JensenShannon))
            || self.sides.iter().any(|side| side.parts.len() > 1)
    }

    /// A non-negative form is flat where the densities are equal, so it feels rounding less.
    fn noise(&self, form: Form<'_>, value: f64) -> f64 {
        let drift = if self.is_mixed(form) { normals::DRIFT * ROUNDING } else { 0.0 };
        (self.rounding + drift)
            * match form {
                Form::PlainKl => 1.0 + value.abs(),
                Form::NonNegative(_) => 2.0 * (value.sqrt() + value),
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
        if let Some(mut grid) = normals::Grid::new(self.sides, covered).filter(|_| is_mixed) {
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
        // A doubly exponential tail in ln x leaves the spectrum less regular.
        let caution = if self.is_logarithmic { 8.0 } else { 1.0 };
        loop {
            let sums = grid.sums(self.densities, form);
            let edge = sums.edge() / sums.magnitude;
            // The spectrum of two single densities falls geometrically, so the error is near the square
            // of its edge. Where two components cross, a mixture has faint poles that fall more slowly.
            let error = sums.magnitude * if is_mixed { edge } else { caution * edge * edge.sqrt() };
            let wanted = allowed(&sums);
            if error <= wanted || error.is_nan() {
                return Some((sums.value(), error + sums.beyond));
            }
            let finer = (wanted / sums.magnitude).ln() / (error / sums.magnitude).min(0.1).ln();
            grid = grid.refined(1.1 * finer)?;
        }
    }
}
