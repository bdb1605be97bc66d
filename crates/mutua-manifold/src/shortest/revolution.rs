//! Geodesics of a surface of revolution `dr² + f(r)² dφ²` of negative curvature.
//!
//! By Clairaut's law `c = f² φ′` is constant. With `f = c cosh u` and `k = dr / d ln f`, the length
//! is `∫ k du` and the turn is `∫ k c / f² du`, both smooth where the geodesic is nearest the axis.
//! So the whole problem is one equation in one unknown.

use std::f64::consts::LN_2;

use mutua_core::{Estimate, Method, Result, Tolerance};
use mutua_numerics::special::ln_add_exp;
use mutua_numerics::{Kernel, Lanes, Mask, Real, dispatch, outlined};
use mutua_quadrature::{Cumulative, Integral};

use super::{Goal, no_convergence, quantile, within_tolerance};
use crate::information::{directional, wishart_shape};

#[derive(Debug, Clone, Copy)]
pub(super) enum Surface {
    /// `f²` is the shape of a gamma, or of a Wishart of this size.
    Gamma { size: usize },
    /// `f² = κ A(κ)`, for a von Mises–Fisher.
    Directional { entries: usize },
}

impl Surface {
    /// How many roundings its metric may be off by. `A′(κ)` cancels by `κ²` until its series takes over.
    fn roundings(self) -> f64 {
        if matches!(self, Self::Directional { .. }) { 2048.0 } else { 64.0 }
    }

    /// The shape or the concentration at which the radius is `f`, and `k` there.
    fn at<R: Real>(self, f: R) -> (R, R) {
        outlined!(R, {
            let entries = match self {
                Self::Gamma { size } => {
                    return (f.square(), wishart_shape(size, f.square()).sqrt() * 2.0);
                }
                Self::Directional { entries } => entries,
            };
            // Newton's method in ln κ, from a guess that is right at both ends.
            let mut concentration = f * (f.square() + entries as f64).sqrt();
            let mut steps_left = 8;
            loop {
                let g = directional(entries, concentration);
                let (ratio, growth) =
                    (concentration / f * (g.resultant / f), g.slope / g.resultant + 1.0);
                let step = (ratio - 1.0) / (ratio * growth - (ratio - 1.0) * 0.5 * (growth - 1.0));
                steps_left -= 1;
                if steps_left == 0 || !step.abs().above(2e-14).any() {
                    return (concentration, concentration.sqrt() * g.slope.sqrt() * 2.0 / growth);
                }
                concentration *= step.complement();
            }
        })
    }

    /// `ln f` where the surface ends.
    fn ln_least_radius(self) -> f64 {
        match self {
            Self::Gamma { size } => 0.5 * (0.5 * (size - 1) as f64).ln(),
            Self::Directional { .. } => f64::NEG_INFINITY,
        }
    }
}

/// Two points of a surface, the first being the nearer to the axis.
#[derive(Debug, Clone, Copy)]
pub(super) struct Problem {
    pub(super) surface: Surface,
    /// `ln f` at the first.
    pub(super) ln_radius: f64,
    /// How much `ln f` is larger at the second.
    pub(super) rise: f64,
    /// The angle φ between them.
    pub(super) angle: f64,
}

/// A geodesic from the first radius to the second, along which `u` runs over `start + [0, width]`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Arc {
    surface: Surface,
    start: f64,
    width: f64,
    ln_clairaut: f64,
    /// The logarithm of the angle that is sought, in units of which the turn is measured.
    ln_angle: f64,
}

pub(super) struct Solution {
    pub(super) length: Estimate,
    pub(super) arc: Arc,
    /// How far the arc may be from the geodesic.
    pub(super) deviation: f64,
}

#[inline(always)]
fn ln_cosh<R: Real>(u: R) -> R {
    u.abs() + ((u.abs() * -2.0).exp() + 1.0).ln() - LN_2
}

impl Problem {
    /// The arc for which `y² = 2 (cosh width − cosh rise)`. Where `k` is constant, as in the
    /// hyperbolic plane, its turn is `k y / √(f₁f₂)`; so the turn is nearly linear in `y`.
    fn arc(&self, ln_y: f64) -> Arc {
        let rise = self.rise;
        let width = if ln_y.max(0.5 * rise) < 300.0 {
            2.0 * (0.5 * ln_y.exp()).hypot((0.5 * rise).sinh()).asinh()
        } else {
            ln_add_exp(2.0 * ln_y, rise)
        };
        // e^(2 start) = (e^rise − e^−width) / (e^width − e^rise), and the two brackets multiply to y² e^rise.
        let ln_numerator = rise + (-(-rise - width).exp_m1()).ln();
        let start = ln_numerator - ln_y - 0.5 * rise;
        let ln_clairaut = self.ln_radius - ln_cosh(start);
        Arc { surface: self.surface, start, width, ln_clairaut, ln_angle: self.angle.ln() }
    }

    /// Finds the arc that turns through the angle, by a safeguarded secant method in `ln y`.
    pub(super) fn solve(mut self, goal: Goal, tolerance: Tolerance) -> Result<Solution> {
        /// Five are usual; bisection across the range of `f64` takes most of these.
        const MAX_STEPS: usize = 200;
        let ln_middle = self.ln_radius + 0.5 * self.rise;
        let (_, typical) = self.surface.at(ln_middle.exp());
        // A radial geodesic is the limit of those that turn by less and less.
        let ln_negligible = self.rise.min(1.0).ln() + typical.ln() - ln_middle - 40.0;
        let ln_angle = self.angle.ln().max(ln_negligible.min(-40.0));
        self.angle = ln_angle.exp();
        let inner = tolerance.scaled(0.25);
        let mut ln_y = ln_angle + ln_middle - typical.ln();
        let (mut below, mut above) = (f64::NEG_INFINITY, f64::INFINITY);
        let mut last: Option<(f64, f64)> = None;
        for _ in 0..MAX_STEPS {
            let arc = Arc { ln_angle, ..self.arc(ln_y) };
            if arc.start < 0.0 && arc.ln_clairaut <= self.surface.ln_least_radius() {
                above = ln_y;
                ln_y = (0.5 * (below + above)).max(above - 1.0 - 0.1 * above.abs());
                continue;
            }
            let [length, turn] = arc.integrals(inner)?;
            let miss = turn.value.ln();
            *(if miss < 0.0 { &mut below } else { &mut above }) = ln_y;
            let slope = last.map(|(at, missed)| (miss - missed) / (ln_y - at)).filter(|&s| s > 0.0);
            let step = -miss / slope.unwrap_or(1.0);

            // The length grows with the angle at the rate c, which corrects it to first order. What
            // is left is the change in c, which is below f₁, and below c itself once it is falling.
            let leverage = (arc.ln_clairaut + ln_angle).exp();
            let correction = leverage * (1.0 - turn.value);
            let bound = if arc.start < 0.0 && miss < 0.0 { 1.0 } else { arc.start.cosh() };
            let change = slope.map_or(bound, |_| (2.0 * step.abs()).exp_m1().min(bound));
            let of_radius = (self.ln_radius + ln_angle).exp() * miss.exp_m1().abs();
            // An infinite factor may meet a zero, and then the other bound stands.
            let left = (correction.abs() * change).min(of_radius);
            let value = length.value + correction;
            let settled = match goal {
                Goal::Length => left <= inner.allowed_error(value),
                Goal::Path => miss.abs() <= inner.relative() || left <= 1e-24 * value,
            };
            if settled {
                // Where the angle hardly counts in the length, it hardly counts in the path.
                let deviation = (miss.abs() * value).min(2.0 * (left * value).sqrt());
                // Near the end of a surface, `k` magnifies the rounding of the radius.
                let margin = -(2.0 * (self.surface.ln_least_radius() - self.ln_radius)).exp_m1();
                let roundings = (self.surface.roundings() + self.ln_radius.abs()) * value
                    + 8.0 * (margin.recip() - 1.0) * value.min(1.0);
                let rounding = f64::EPSILON * roundings;
                let error = left + length.error + leverage * turn.error + rounding;
                let length = within_tolerance(value, error, Method::Solved, tolerance)?;
                return Ok(Solution { length, arc, deviation });
            }
            last = Some((ln_y, miss));
            let next = ln_y + step.clamp(-4.0 - miss.abs(), 4.0 + miss.abs());
            ln_y = if below < next && next < above { next } else { 0.5 * (below + above) };
        }
        Err(no_convergence())
    }
}

impl Arc {
    /// Over the fraction of the width.
    fn integral(&self, tolerance: Tolerance) -> Integral {
        let whole = Integral::over(0.0, 1.0).smooth().with_tolerance(tolerance);
        if self.width < 8.0 {
            return whole;
        }
        // The features are where the arc is nearest the axis, and where the radius is about 1.
        let place = |u: f64| ((u - self.start) / self.width).clamp(0.0, 1.0);
        let unit = (-self.ln_clairaut).max(0.0);
        [0.0, unit, -unit]
            .into_iter()
            .fold(whole, |whole, u| whole.around(place(u), 2.0 / self.width))
    }

    /// The length and the turn.
    fn integrals(&self, tolerance: Tolerance) -> Result<[Estimate; 2]> {
        let found = self.integral(tolerance).of_several(2, |fractions, values| {
            let (lengths, turns) = values.split_at_mut(fractions.len());
            dispatch(Rates { arc: *self, fractions, lengths, turns });
        })?;
        Ok([found[0], found[1]])
    }

    pub(super) fn trace(self, tolerance: Tolerance) -> Result<Trace> {
        let integral = self.integral(tolerance.scaled(0.25));
        let cumulative = |of_turns: bool| {
            integral.cumulative(|fractions, wanted| {
                let other = &mut vec![0.0; fractions.len()][..];
                let (lengths, turns) = if of_turns { (other, wanted) } else { (wanted, other) };
                dispatch(Rates { arc: self, fractions, lengths, turns });
            })
        };
        Ok(Trace { arc: self, lengths: cumulative(false)?, turns: cumulative(true)? })
    }

    #[inline(always)]
    fn ln_radius<R: Real>(&self, fraction: R) -> R {
        (ln_cosh(fraction * self.width + self.start) + self.ln_clairaut).max(R::constant(-700.0))
    }
}

/// The rates at which the length and the turn grow, at fractions of an arc's width.
struct Rates<'a> {
    arc: Arc,
    fractions: &'a [f64],
    lengths: &'a mut [f64],
    turns: &'a mut [f64],
}

impl Kernel for Rates<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { arc, fractions, lengths, turns } = self;
        for first in (0..fractions.len()).step_by(L::LEN) {
            let ln_radius = arc.ln_radius(L::load(&fractions[first..]));
            let (_, steepness) = arc.surface.at(ln_radius.exp());
            let ln_leverage = ln_radius * -2.0 + (arc.ln_clairaut - arc.ln_angle);
            let length = steepness * arc.width;
            length.store(&mut lengths[first..]);
            (ln_leverage + length.ln()).exp().store(&mut turns[first..]);
        }
    }
}

/// An arc, by its length.
pub(super) struct Trace {
    arc: Arc,
    lengths: Cumulative,
    turns: Cumulative,
}

impl Trace {
    /// The shape or the concentration, and the share of the angle, at this share of the length.
    pub(super) fn at(&self, share: f64) -> Result<(f64, f64)> {
        let fraction = quantile(&self.lengths, share)?;
        let (parameter, _) = self.arc.surface.at(self.arc.ln_radius(fraction).exp());
        Ok((parameter, self.turns.below(fraction).value / self.turns.total().value))
    }
}
