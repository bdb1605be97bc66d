//! `ln √det g` for the declared metrics.

use mutua_densities::Metric;
use mutua_numerics::{Formula, Mask, Matrix, Real, outlined};

use crate::information::{
    directional, gamma_shape, gamma_shape_with_slope, student, wishart_shape,
};
use crate::shortest::Plane;

/// `ln √det g` at the family's parameters.
pub(super) struct LnVolume(pub(super) Metric);

impl Formula for LnVolume {
    #[inline(always)]
    fn evaluate<R: Real>(&self, x: &[R]) -> R {
        outlined!(R, ln_determinant(self.0, x) * 0.5)
    }
}

#[inline(always)]
fn ln_determinant<R: Real>(metric: Metric, x: &[R]) -> R {
    let last = x[x.len() - 1];
    match metric {
        Metric::HalfPlanes { location, cross, scale } => {
            let of_plane = Plane { location, cross, scale }.determinant().ln();
            sum_of_ln(&x[x.len() / 2..]) * -4.0 + of_plane * (x.len() / 2) as f64
        }
        Metric::Weibull => ln(last) * -2.0 + Plane::GUMBEL.determinant().ln(),
        Metric::Scale(factor) => ln(last) * -2.0 + factor.ln(),
        Metric::Poisson => -ln(last),
        Metric::Binomial if x.len() == 1 => -ln(last * last.complement()),
        Metric::Binomial => ln(x[0]) - ln(last * last.complement()),
        Metric::Geometric => ln(last) * -2.0 - ln(last.complement()),
        Metric::Categorical => -sum_of_ln(x),
        Metric::Gamma => gamma(x[0], last),
        Metric::Dirichlet => dirichlet(x),
        Metric::VonMises => von_mises_fisher(2, last),
        Metric::VonMisesFisher => von_mises_fisher(x.len() - 1, last),
        Metric::StudentT => {
            let g = student(last.recip());
            // The last two terms are the Jacobian of ν ↦ w.
            ln(g.location * g.scale * g.tails) - (ln(x[1]) * 2.0 + ln(last) + ln(last + 1.0)) * 2.0
        }
        Metric::MultivariateNormal { size } => {
            let d = size as f64;
            ln_det(size, &x[size..]) * -(d + 2.0) - R::ln_2() * d
        }
        Metric::Wishart { size, .. } => wishart(size, x[0], ln_det(size, &x[1..])),
        Metric::NormalInverseGamma => gamma(x[2], last) + ln(x[2] * 0.5) - ln(last) - ln(x[1]),
        Metric::NormalInverseWishart { size } => {
            let (d, count, df) = (size as f64, x[size], x[size + 1]);
            let ln_scale = ln_det(size, &x[size + 2..]);
            wishart(size, df, ln_scale) + ln(count) * (d - 2.0) + ln(df) * d - ln_scale
                + (0.5 * d).ln()
        }
        // It is no formula for lanes, and has a field of its own.
        Metric::Information(_) => R::constant(f64::NAN),
    }
}

#[inline(always)]
fn sum_of_ln<R: Real>(entries: &[R]) -> R {
    let mut sum = R::zero();
    for &entry in entries {
        sum += ln(entry);
    }
    sum
}

/// One copy of the vector logarithm serves every formula.
fn ln<R: Real>(x: R) -> R {
    outlined!(R, x.ln())
}

fn ln_det<R: Real>(size: usize, triangle: &[R]) -> R {
    outlined!(R, Matrix::from_upper_triangle(size, triangle).cholesky().ln_diagonal_product() * 2.0)
}

#[inline(always)]
fn gamma<R: Real>(shape: R, rate: R) -> R {
    ln(gamma_shape(shape)) - ln(shape) - ln(rate) * 2.0
}

#[inline(always)]
fn wishart<R: Real>(size: usize, df: R, ln_scale: R) -> R {
    let d = size as f64;
    ln(wishart_shape(size, df * 0.5)) + ln(df) * (0.5 * d * (d + 1.0) - 2.0)
        - ln_scale * (d + 1.0)
        - R::ln_2() * d
}

#[inline(always)]
fn von_mises_fisher<R: Real>(entries: usize, concentration: R) -> R {
    let (g, ln_concentration) = (directional(entries, concentration), ln(concentration));
    let turning = ln(g.resultant) + ln_concentration;
    let ln_determinant = ln(g.slope) - ln_concentration + turning * (entries - 1) as f64;
    R::select(concentration.is_zero(), R::constant(f64::NEG_INFINITY), ln_determinant)
}

/// `det g = ψ′(S) (w(S) − Σ w(αᵢ)) Π ψ′(αᵢ)`, where `S = Σ αᵢ` and `w = 1/ψ′`.
///
/// With `r` for [`gamma_shape`], `w(α) = α²/(α + r)`. For `S > 1` the bracket is taken from
/// `α − w(α) = α r/(α + r)` instead, which is bounded.
fn dirichlet<R: Real>(alpha: &[R]) -> R {
    outlined!(R, {
        let (mut largest, mut rest) = (R::zero(), R::zero());
        for &entry in alpha {
            (largest, rest) = (largest.max(entry), rest + largest.min(entry));
        }
        let total = largest + rest;
        let small = total.below(1.0);
        // Small parameters are measured against the total, lest their squares underflow.
        let unit = R::select(small, total, R::one());
        let (mut ln_product, mut of_largest, mut of_rest) = (R::zero(), R::zero(), R::zero());
        let mut seen = total.below(0.0);
        for &entry in alpha {
            let (term, ln_trigamma) = dirichlet_term(entry, small, unit);
            let is_largest = entry.equal(largest) & !seen;
            seen = seen | is_largest;
            of_largest = R::select(is_largest, term, of_largest);
            of_rest += R::select(is_largest, R::zero(), term);
            ln_product += ln_trigamma;
        }
        let (of_total, ln_trigamma) = dirichlet_term(total, small, unit);
        let mut rise = of_total - of_largest;
        // Here the difference has lost five digits, and the midpoint rule is good to ten.
        let lopsided = rest.less(largest * 1e-5);
        if lopsided.any() {
            let middle = largest + rest * 0.5;
            let (r, slope) = gamma_shape_with_slope(middle);
            let (share, others) = (middle / (middle + r), r / (middle + r));
            let bounded = others.square() + share * slope / (middle + r);
            let direct = share / unit * (others + 1.0 - slope / (middle + r));
            rise = R::select(lopsided, rest / unit * R::select(small, direct, -bounded), rise);
        }
        ln_product + ln_trigamma + ln(rise - of_rest) + ln(unit) * 2.0
    })
}

/// `w(α) / unit²` where `small` and `w(α) − α` elsewhere, and `ln ψ′(α)`.
fn dirichlet_term<R: Real>(alpha: R, small: R::Mask, unit: R) -> (R, R) {
    outlined!(R, {
        let r = gamma_shape(alpha);
        let term = R::select(small, (alpha / unit).square(), -alpha * r) / (alpha + r);
        (term, ln(alpha + r) - ln(alpha) * 2.0)
    })
}
