//! Entries of the Fisher information of the declared metrics, in forms that neither cancel nor overflow.

use mutua_densities::{Metric, Parameter, Role, View};
use mutua_numerics::special::{bessel_i, digamma_remainder};
use mutua_numerics::{Dual, Jet, Mask, Real, outlined};

/// The metric that a family declares, if the solvers can use it.
pub(crate) fn declared_metric(member: View<'_>) -> Option<Metric> {
    let are_coordinates =
        |own: &Parameter| own.role != Role::Fixed && own.space.dimension() == own.space.width();
    member.facts().metric.filter(|metric| {
        !matches!(metric, Metric::Information(_)) || member.signature().iter().all(are_coordinates)
    })
}

/// `a² ψ′(a) − a`, the information in the logarithm of a gamma's shape at a fixed mean. It falls
/// from 1 to ½.
pub(crate) fn gamma_shape<R: Real>(shape: R) -> R {
    outlined!(R, -digamma_remainder(Dual::line(shape, shape)).0[1] * shape)
}

/// [`gamma_shape`], and its derivative in `ln a`.
pub(crate) fn gamma_shape_with_slope<R: Real>(shape: R) -> (R, R) {
    outlined!(R, {
        let [_, first, second] = digamma_remainder(Jet::<R, 3>::line(shape, shape)).0;
        (-first * shape, (first + second) * shape * -2.0)
    })
}

/// [`gamma_shape`] for a Wishart of this `size`, whose shape is half its degrees of freedom.
pub(crate) fn wishart_shape<R: Real>(size: usize, shape: R) -> R {
    outlined!(R, {
        let mut sum = gamma_shape(shape);
        for row in 1..size {
            let drop = 0.5 * row as f64;
            let growth = shape / (shape - drop);
            sum += (gamma_shape(shape - drop) * growth + drop) * growth;
        }
        sum
    })
}

/// The metric of a von Mises–Fisher, `κ² A′ (d ln κ)² + κ A dφ²`, where `A(κ)` is its mean
/// resultant length and φ the angle through which its mean turns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Directional<R> {
    /// `A`.
    pub(crate) resultant: R,
    /// `κ A′`.
    pub(crate) slope: R,
}

/// For unit vectors of this many `entries`.
pub(crate) fn directional<R: Real>(entries: usize, concentration: R) -> Directional<R> {
    outlined!(R, {
        let order = 0.5 * entries as f64 - 1.0;
        let [resultant, slope] = bessel_i(order, Dual::line(concentration, concentration)).ratio.0;
        Directional { resultant, slope }
    })
}

/// The metric of a Student t is diagonal in `(μ/σ, ln σ + w, w)`, where `w = ln(1 + 1/ν)`.
///
/// The normals lie at a finite distance, at `w = 0`, and the metric is smooth up to them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Student<R> {
    pub(crate) location: R,
    pub(crate) scale: R,
    pub(crate) tails: R,
}

/// Takes `1/ν`.
pub(crate) fn student<R: Real>(inverse_df: R) -> Student<R> {
    /// `Σ (−1)ᵏ / (ν + k)²` has these coefficients from `ν⁻⁵` on: half the Genocchi numbers.
    const SERIES: [f64; 8] = [-0.5, 1.5, -8.5, 77.5, -1036.5, 19113.5, -464_784.5, 14_410_309.5];
    outlined!(R, {
        let (plus_one, plus_three) = (inverse_df + 1.0, inverse_df * 3.0 + 1.0);
        let location = plus_one / plus_three;
        // From here up the series is good to rounding, and the closed form cancels by `ν³`.
        let light = inverse_df.abs().below(1.0 / 28.0);
        let mut tails = (inverse_df * 3.0 + 7.0) * location * 0.5
            + inverse_df * inverse_df.square().polynomial(&SERIES) * plus_one.square();
        if !light.all() {
            let df = inverse_df.recip();
            let heavy = gamma_shape(df * 0.5) * (df + 1.0).square()
                - (gamma_shape((df + 1.0) * 0.5) * df + (df + 1.0) / (df + 3.0)) * df;
            tails = R::select(light, tails, heavy);
        }
        let scale = plus_three.recip() * 2.0;
        Student { location, scale, tails: tails - scale }
    })
}
