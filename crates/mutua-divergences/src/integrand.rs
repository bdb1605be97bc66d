//! The integrals to which every divergence is reduced, written so that nothing in them cancels.

use mutua_densities::Precision;
use mutua_densities::line::{Goal, Node, Nodes, Summand};
use mutua_numerics::special::exp_remainder;
use mutua_numerics::{Kernel, Lanes, Mask, Real, dispatch, max_or_nan, outlined};

/// A function of two densities.
#[derive(Clone, Copy)]
pub(crate) enum Integrand<'a> {
    /// `p ln(p/q) − p + q`.
    Kl,
    JensenShannon,
    TotalVariation,
    /// `(α p + (1 − α) q − pᵅ q¹⁻ᵅ) / (α (1 − α))` for a positive α other than 1.
    Power(f64),
    /// `pᵅ q¹⁻ᵅ`, of whose integral the logarithm is wanted.
    LnOverlap(f64),
    /// Not an integral, but `ln sup p/q`.
    LnSupremum,
    /// `q f(p/q)`.
    Custom(&'a (dyn Fn(f64) -> f64 + Sync)),
}

/// `exp(ln)`, or exactly zero where that is beyond the range of `R`.
#[inline(always)]
fn mass<R: Real>(ln: R) -> R {
    R::select(ln.below(if R::EXTENDED { -1e17 } else { -745.0 }), R::zero(), ln.exp())
}

/// `m (eˢ − 1 − s)`, where `other` is `m eˢ`.
#[inline(always)]
fn excess<R: Real>(m: R, other: R, s: R) -> R {
    let near = s.abs().below(0.5);
    let far = R::select(m.is_zero(), other, other - m * (s + 1.0));
    if near.any() {
        R::select(near, m * exp_remainder(R::select(near, s, R::zero())), far)
    } else {
        far
    }
}

/// `ln pᵅ q¹⁻ᵅ`.
#[inline(always)]
fn ln_between<R: Real>(ln_p: R, ln_q: R, order: f64) -> R {
    let between = ln_p * order + ln_q * R::constant(order).complement();
    R::select(ln_p.equal(R::constant(f64::NEG_INFINITY)), ln_p, between)
}

impl Integrand<'_> {
    /// Its value times `exp(ln_weight)`; NaN for those that are not formulas. Either logarithm of a
    /// density may be `−∞`.
    #[inline(always)]
    pub(crate) fn weighted<R: Real>(self, ln_p: R, ln_q: R, ln_weight: R) -> R {
        self.with_masses(ln_p, ln_q, ln_weight)[0]
    }

    /// Its [weighted](Self::weighted) value, with `p` and `q` under the same weight.
    pub(crate) fn with_masses<R: Real>(self, ln_p: R, ln_q: R, ln_weight: R) -> [R; 3] {
        outlined!(R, {
            let (p, q, ratio) = (mass(ln_p + ln_weight), mass(ln_q + ln_weight), ln_p - ln_q);
            let value = match self {
                Self::Kl => excess(p, q, -ratio),
                Self::Power(order) => {
                    let between = mass(ln_between(ln_p, ln_q, order) + ln_weight);
                    let rest = R::constant(order).complement();
                    excess(between, p, ratio * rest) / rest
                        + excess(between, q, ratio * -order) / order
                }
                Self::LnOverlap(order) => mass(ln_between(ln_p, ln_q, order) + ln_weight),
                Self::JensenShannon | Self::TotalVariation => {
                    let (larger, gap) = (max_or_nan(p, q), ratio.abs().min(R::constant(300.0)));
                    let lost = -(-gap).exp_m1();
                    let share = match self {
                        Self::JensenShannon => jensen_shannon(gap, lost),
                        _ => lost * 0.5,
                    };
                    R::select(larger.is_zero(), larger, larger * share)
                }
                Self::LnSupremum | Self::Custom(_) => R::constant(f64::NAN),
            };
            [value, p, q]
        })
    }
}

/// The integrand over the larger density, when the smaller is `exp(−gap) = 1 − lost` of that.
#[inline(always)]
fn jensen_shannon<R: Real>(gap: R, lost: R) -> R {
    let (smaller, near) = (lost.complement(), gap.below(1.0));
    let total = smaller + 1.0;
    let contrast = lost / total;
    let ln = R::select(near, -contrast.square(), smaller).ln_1p();
    let far = (R::ln_2() - ln - gap * smaller / total) * 2.0;
    R::select(near, ln + contrast * gap, far) * total * 0.25
}

/// `f(p/q) q / max(p, q)`, as `value · exp(ln_factor)`.
struct Share {
    value: f64,
    error: f64,
    ln_factor: f64,
}

impl Share {
    /// From `ln(p/q)` and its `uncertainty`. Past the range of `f64`, `f` is continued as it was
    /// last seen to behave: as a constant, a logarithm or a power.
    fn new(f: &dyn Fn(f64) -> f64, ln_ratio: f64, uncertainty: f64) -> Self {
        const FARTHEST: f64 = 690.0;
        let at = |ln: f64| f(ln.exp()) * (-ln.max(0.0)).exp();
        // A fast-growing f overflows before the ratio does.
        let within = [1.0, 4.0, 16.0].map(|part| ln_ratio.clamp(-FARTHEST / part, FARTHEST / part));
        let ln = within.into_iter().find(|&ln| at(ln).is_finite()).unwrap_or(ln_ratio);
        let last = at(ln);
        let (value, change, ln_factor) = if ln == ln_ratio {
            let step = uncertainty + 2.0 * f64::EPSILON * (1.0 + ln.abs());
            (last, at(ln - step.copysign(ln)) - last, 0.0)
        } else {
            let (half, quarter, beyond) = (at(0.5 * ln), at(0.25 * ln), ln_ratio / ln - 1.0);
            if (last - half).abs() <= 1e-3 * (half - quarter).abs() + 1e-14 * last.abs() {
                (last, last - half, 0.0)
            } else if last / half > 100.0 {
                let (rate, before) = (2.0 * (last / half).ln(), 4.0 * (half / quarter).ln());
                (last, last * ((rate - before) * beyond).abs().min(1.0), rate * beyond)
            } else {
                let (slope, before) = (2.0 * (last - half), 4.0 * (half - quarter));
                (last + slope * beyond, (slope - before) * beyond, 0.0)
            }
        };
        Self { value, error: change.abs() + 4.0 * f64::EPSILON * value.abs(), ln_factor }
    }

    fn at<R: Precision>(f: &dyn Fn(f64) -> f64, ln_p: R, ln_q: R) -> Self {
        const LARGEST: f64 = 1e200;
        let (ratio, found) = (ln_p - ln_q, (ln_p - ln_q).accurate());
        if !(ratio.abs().above(LARGEST) && ratio.abs().below(f64::INFINITY)) {
            return Self::new(f, found.value, found.error);
        }
        // Only a logarithm is still growing here, and it does so in proportion.
        let share = Self::new(f, LARGEST.copysign(found.value), 0.0);
        let rest =
            if share.value.abs() > 1e100 { (ratio.abs() / LARGEST).ln().to_f64() } else { 0.0 };
        Self { ln_factor: share.ln_factor + rest, ..share }
    }
}

/// `f(p/q) q / max(p, q)` from `ln(p/q)`, and a bound on its error.
pub(crate) fn custom_share(f: &dyn Fn(f64) -> f64, ln_ratio: f64, uncertainty: f64) -> [f64; 2] {
    let Share { value, error, ln_factor } = Share::new(f, ln_ratio, uncertainty);
    [value, error].map(|part| part * ln_factor.exp())
}

impl Summand for Integrand<'_> {
    fn value<R: Precision>(&self, Node { ln_p, ln_q, ln_weight, .. }: Node<R>) -> R {
        let Self::Custom(f) = self else { return self.weighted(ln_p, ln_q, ln_weight) };
        let ln_larger = ln_p.max(ln_q) + ln_weight;
        if ln_larger.equal(R::constant(f64::NEG_INFINITY)) {
            return R::zero();
        }
        let Share { value, error, ln_factor } = Share::at(f, ln_p, ln_q);
        match mass(ln_larger + ln_factor) {
            scale if scale.is_zero() => scale,
            scale => scale * R::uncertain(value, error),
        }
    }

    fn ln_bound<R: Precision>(&self, Node { ln_p, ln_q, .. }: Node<R>) -> R {
        let larger = ln_p.max(ln_q);
        if larger.equal(R::constant(f64::NEG_INFINITY)) {
            return larger;
        }
        match *self {
            // So far down, no growth of ln q can raise a peak that nearer points have not shown.
            Self::Kl if ln_q.less(ln_p) && (R::EXTENDED || ln_p.above(-1e100)) => {
                ln_p + (ln_p - ln_q).ln_1p()
            }
            Self::Power(order) => {
                // Near an order of 0 or 1 it grows as the logarithm of the ratio does.
                let limit = R::constant(order.min((1.0 - order).abs()).recip());
                larger.max(ln_between(ln_p, ln_q, order)) + (ln_p - ln_q).abs().min(limit).ln_1p()
            }
            Self::LnOverlap(order) => ln_between(ln_p, ln_q, order),
            Self::Custom(f) => {
                let share = Share::at(f, ln_p, ln_q);
                larger + (share.value.abs().ln_1p() + share.ln_factor)
            }
            _ => larger,
        }
    }

    fn goal(&self) -> Goal {
        if matches!(self, Self::LnOverlap(_)) { Goal::Logarithm } else { Goal::Value }
    }

    fn may_peak_anywhere(&self) -> bool {
        match *self {
            Self::LnOverlap(order) | Self::Power(order) => order > 1.0,
            _ => matches!(self, Self::Custom(_)),
        }
    }

    fn has_kink(&self) -> bool {
        matches!(self, Self::TotalVariation | Self::Custom(_))
    }

    fn values(&self, nodes: Nodes<'_>, values: &mut [f64]) {
        match self {
            Self::Custom(_) => nodes.evaluate(self, values),
            _ => dispatch(OnLanes { integrand: *self, nodes, values }),
        }
    }
}

struct OnLanes<'a> {
    integrand: Integrand<'a>,
    nodes: Nodes<'a>,
    values: &'a mut [f64],
}

impl Kernel for OnLanes<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Nodes { ln_p, ln_q, ln_weights, .. } = self.nodes;
        for at in (0..self.values.len()).step_by(L::LEN) {
            let (ln_p, ln_q) = (L::load(&ln_p[at..]), L::load(&ln_q[at..]));
            let ln_weight = L::load(&ln_weights[at..]);
            let mut value = self.integrand.weighted(ln_p, ln_q, ln_weight);
            if matches!(self.integrand, Integrand::Kl) {
                value = unless_underflowing(value, ln_p + ln_weight, ln_p - ln_q, 1e250);
            }
            value.store(&mut self.values[at..]);
        }
    }
}

/// `value`, or NaN where `ln(p/q)` is above `limit` before the mass has underflowed. Their product
/// may still matter once it has, which only extended precision can tell.
#[inline(always)]
pub(crate) fn unless_underflowing<L: Lanes>(value: L, ln_mass: L, ln_ratio: L, limit: f64) -> L {
    L::select(ln_ratio.above(limit) & ln_mass.above(-1000.0), L::constant(f64::NAN), value)
}
