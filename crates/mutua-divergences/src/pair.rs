//! Each kind of divergence of one pair: by a closed form, or reduced to an integral.

use mutua_core::{Error, Estimate, Method, Result, Space, Tolerance};
use mutua_densities::{Precision, View, closed_form, line};
use mutua_numerics::{Real, bracketed_maximum};

use crate::finiteness::{is_finite, is_inside};
use crate::integrand::Integrand;
use crate::quick::Outlines;
use crate::{Route, multivariate};

const INFINITE: Estimate = Estimate::exact(f64::INFINITY);
const ZERO: Estimate = Estimate::exact(0.0);

/// Two distributions on one space, and how to compare them.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    p: View<'a>,
    q: View<'a>,
    route: Route,
    tolerance: Tolerance,
    /// Whether the family's own formulas are to be tried.
    has_formulas: bool,
}

/// Keeps an answer or an overflow. After any other failure of a closed form, the integral is tried.
fn settled(found: Option<Result<Estimate>>) -> Option<Result<Estimate>> {
    found.filter(|found| matches!(found, Ok(_) | Err(Error::Overflow(_))))
}

fn sum(a: Estimate, b: Estimate) -> Result<Estimate> {
    let value = a.value + b.value;
    let error = a.error + b.error + 0.5 * f64::EPSILON * value.abs();
    representable(Estimate { value, error, method: a.method.max(b.method) })
}

fn times(estimate: Estimate, factor: f64) -> Result<Estimate> {
    let value = estimate.value * factor + 0.0;
    if estimate.value.is_infinite() {
        return Ok(Estimate { value, ..estimate });
    }
    let error = estimate.error * factor.abs() + f64::EPSILON * value.abs();
    representable(Estimate { value, error, ..estimate })
}

fn representable(estimate: Estimate) -> Result<Estimate> {
    if estimate.value.is_finite() {
        Ok(estimate)
    } else {
        Err(Error::Overflow("the divergence".into()))
    }
}

impl<'a> Pair<'a> {
    // Moving a pair out of a returned `Result` costs a tenth of a closed form.
    #[inline(always)]
    pub(crate) fn new(
        p: View<'a>,
        q: View<'a>,
        route: Route,
        tolerance: Tolerance,
    ) -> Result<Self> {
        p.check_same_space(q)?;
        let has_formulas = route == Route::Auto && p.is_same_family(q);
        Ok(Self { p, q, route, tolerance, has_formulas })
    }

    fn reversed(self) -> Self {
        Self { p: self.q, q: self.p, ..self }
    }

    fn tightened(self, factor: f64) -> Self {
        Self { tolerance: self.tolerance.scaled(factor), ..self }
    }

    pub(crate) fn is_equal(self) -> bool {
        self.p == self.q
    }

    fn is_infinite(self, order: f64) -> bool {
        self.p.is_univariate() && !is_finite(self.p, self.q, order)
    }

    pub(crate) fn integral(self, integrand: Integrand<'_>) -> Result<Estimate> {
        let Self { p, q, tolerance, .. } = self;
        match integrand {
            _ if self.is_equal() => Ok(ZERO),
            _ if !p.is_univariate() => {
                multivariate::integrate(p, q, integrand, self.route, tolerance)
            }
            Integrand::LnSupremum => line::ln_supremum(p, q, tolerance),
            _ => self.on_line(integrand, Outlines::new(p, q).as_ref()),
        }
    }

    fn on_line(
        self,
        integrand: Integrand<'_>,
        outlines: Option<&Outlines<'_>>,
    ) -> Result<Estimate> {
        match outlines.and_then(|outlines| outlines.integrate(integrand, self.tolerance)) {
            Some(found) => Ok(found),
            None => line::integrate(self.p, Some(self.q), &integrand, self.tolerance),
        }
    }

    /// An integral that lies between 0 and `bound`.
    pub(crate) fn bounded(self, integrand: Integrand<'_>, bound: f64) -> Result<Estimate> {
        self.integral(integrand)
            .map(|found| Estimate { value: found.value.clamp(0.0, bound), ..found })
    }

    pub(crate) fn kl(self) -> Result<Estimate> {
        let Self { p, q, tolerance, .. } = self;
        if self.is_equal() {
            return Ok(ZERO);
        }
        if self.has_formulas {
            let quick = p.quick_kl(q).filter(|kl| kl.error <= tolerance.allowed_error(kl.value));
            let formula = || closed_form!("KL", tolerance, |R| R::formulas(p).kl(&R::formulas(q)));
            if let Some(found) = quick.map(Ok).or_else(|| settled(formula())) {
                return found;
            }
        }
        let outlines = Outlines::new(p, q);
        if !outlines.as_ref().is_some_and(Outlines::have_plainly_finite_kl) && self.is_infinite(1.0)
        {
            return Ok(INFINITE);
        }
        let from_moments = || {
            closed_form!("KL", tolerance, |R| {
                let of_p = R::formulas(p);
                of_p.cross_entropy(&R::formulas(q)).and_then(|cross| Some(cross - of_p.entropy()?))
            })
        };
        settled((self.route == Route::Auto).then(from_moments).flatten()).unwrap_or_else(|| {
            let found = match p.is_univariate() {
                true => self.on_line(Integrand::Kl, outlines.as_ref())?,
                false => self.integral(Integrand::Kl)?,
            };
            Ok(Estimate { value: found.value.max(0.0), ..found })
        })
    }

    pub(crate) fn cross_entropy(self) -> Result<Estimate> {
        let Self { p, q, tolerance, .. } = self;
        if self.is_infinite(1.0) {
            return Ok(INFINITE);
        }
        let from_moments = || {
            closed_form!("the cross-entropy", tolerance, |R| R::formulas(p)
                .cross_entropy(&R::formulas(q)))
        };
        settled((self.route == Route::Auto).then(from_moments).flatten()).unwrap_or_else(|| {
            // A KL that is small beside the entropy needs few digits.
            let entropy = p.entropy();
            let slack = entropy.as_ref().map_or(0.0, |it| 0.5 * tolerance.allowed_error(it.value));
            let kl = Self { tolerance: tolerance.or_absolute(slack), ..self }.kl()?;
            if kl.value.is_infinite() { Ok(kl) } else { sum(kl, entropy?) }
        })
    }

    pub(crate) fn jeffreys(self) -> Result<Estimate> {
        let both = [self, self.reversed()].map(|pair| pair.tightened(0.9).kl());
        if both.iter().flatten().any(|kl| kl.value.is_infinite()) {
            return Ok(INFINITE);
        }
        let [forward, backward] = both;
        sum(forward?, backward?)
    }

    pub(crate) fn hellinger(self) -> Result<Estimate> {
        match self.tightened(0.9).closed_chernoff(0.5) {
            Some(Ok(Estimate { value, error, method })) => {
                let (value, slope) = (-(-value).exp_m1(), (error - value).exp().min(1.0));
                Ok(Estimate { value, error: error * slope + f64::EPSILON * value, method })
            }
            _ => times(self.tightened(0.9).bounded(Integrand::Power(0.5), 4.0)?, 0.25),
        }
    }

    fn closed_chernoff(self, order: f64) -> Option<Result<Estimate>> {
        let Self { p, q, tolerance, .. } = self;
        let formula = || {
            closed_form!("the divergence", tolerance, |R| R::formulas(p)
                .chernoff(&R::formulas(q), R::constant(order)))
        };
        if !self.has_formulas || self.is_equal() {
            return None;
        }
        let is_enough = |found: &Estimate| found.error <= tolerance.allowed_error(found.value);
        p.quick_chernoff(q, order).filter(is_enough).map(Ok).or_else(|| settled(formula()))
    }

    /// `−ln ∫ pᵅ q¹⁻ᵅ` for a positive `order` α other than 1.
    pub(crate) fn chernoff(self, order: f64) -> Result<Estimate> {
        if order > 1.0 && self.is_infinite(order) {
            return times(INFINITE, -1.0);
        }
        if let Some(found) = self.closed_chernoff(order) {
            return found;
        }
        // An overlap near 1 keeps its digits as the shortfall from 1, and any other as a logarithm.
        let logarithm = |pair: Self| times(pair.integral(Integrand::LnOverlap(order))?, -1.0);
        if order > 1.0 && self.p.is_univariate() {
            // Below −1 this floor is within the tolerance, and above it the logarithm is not used.
            let floor = self.tolerance.allowed_error(1.0);
            let pair = Self { tolerance: self.tolerance.or_absolute(floor), ..self };
            if let Ok(found @ Estimate { value: ..-1.0, .. }) = logarithm(pair.tightened(0.9)) {
                return Ok(found);
            }
        }
        let shortfall = self.tightened(0.5).bounded(Integrand::Power(order), f64::INFINITY);
        match shortfall.and_then(|power| times(power, order * (1.0 - order))) {
            Ok(Estimate { value, error, method }) if value < 0.5 => {
                let error = if value.is_finite() { error / (1.0 - value) } else { 0.0 };
                Ok(Estimate { value: -(-value).ln_1p(), error, method })
            }
            Err(error) if order < 1.0 => Err(error),
            _ => logarithm(self.tightened(0.9)),
        }
    }

    pub(crate) fn renyi(self, order: f64) -> Result<Estimate> {
        match order {
            1.0 => self.kl(),
            0.0 => self.renyi_of_order_zero(),
            f64::INFINITY if self.is_infinite(order) => Ok(INFINITE),
            f64::INFINITY => self.integral(Integrand::LnSupremum),
            0.0.. => times(self.tightened(0.9).chernoff(order)?, (1.0 - order).recip()),
            ..0.0 => times(self.reversed().renyi(1.0 - order)?, (order.recip() - 1.0).recip()),
            _ => Err(Error::invalid_parameter("order", "a number", order)),
        }
    }

    /// `−ln Q(p > 0)`, which is the limit at an order too small to feel any positive `p`.
    fn renyi_of_order_zero(self) -> Result<Estimate> {
        let covered = match self.p.support() {
            _ if self.p.is_univariate() => is_inside(self.q, self.p),
            space => !matches!(space, Space::Finite { .. }),
        };
        let found = if covered { ZERO } else { self.chernoff(1e-250)? };
        Ok(if found.value < 1e-230 {
            Estimate { value: 0.0, error: found.value + found.error, ..found }
        } else {
            found
        })
    }

    /// The search is in the logit of the order, since the best order may be at either end.
    pub(crate) fn chernoff_information(self) -> Result<Estimate> {
        let of_order = |order| self.tightened(0.25).chernoff(order);
        let middle = of_order(0.5)?;
        // Zero and infinity are the same at every order.
        if !middle.value.is_normal() {
            return Ok(middle);
        }
        let mut best = middle;
        let at = |logit: f64| {
            let order = ((-logit).exp() + 1.0).recip();
            let found = if order == 0.5 { middle } else { of_order(order)? };
            best = if found.value > best.value { found } else { best };
            Ok::<_, Error>(found.value)
        };
        // Missing the best logit by `w` loses a share of `w² sharpness`, and at most `w`: the top of
        // a large divergence may be all but a corner.
        let (sharpness, share) = (1.0 + middle.value, 0.25 * self.tolerance.relative());
        let tolerance = (share / sharpness).sqrt().max(share);
        let width = bracketed_maximum(at, [-36.0, 36.0], &[0.0, 1.0, -1.0], tolerance)?.width;
        let error = 2.0 * best.error + width * (width * sharpness).min(1.0) * best.value;
        Ok(Estimate { error, method: best.method.max(Method::Solved), ..best })
    }
}
