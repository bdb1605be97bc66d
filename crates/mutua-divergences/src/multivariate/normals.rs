//! The Jensen–Shannon divergence and the total variation of two normals, in any dimension, as one
//! integral along a line.
//!
//! Both depend only on the distribution of `ln(p/q)`, whose transform `M(s) = ∫ pˢ q¹⁻ˢ` has a closed
//! form. By Mellin's inversion, with `D(t) = (1 − Re M(½ + it)) / (¼ + t²)` over `t > 0`, the total
//! variation is `∫ D / π`, and the Jensen–Shannon divergence is `∫ D / (2 cosh πt)`.

use std::f64::consts::PI;

use mutua_core::{Estimate, Result, Tolerance};
use mutua_densities::MultivariateNormal;
use mutua_densities::internal::View;
use mutua_numerics::special::versine;
use mutua_numerics::{Matrix, Real, Scalar, Wide};
use mutua_quadrature::Integral;
use nalgebra::DMatrix;

use crate::integrand::Integrand;

/// One of the axes along which both normals are independent, scaled so that their variances are
/// `1 + contrast` and `1 − contrast`.
struct Axis {
    contrast: f64,
    /// The logarithms of the product of the variances, and of the first over the second.
    ln_product: f64,
    ln_ratio: f64,
    /// The squared distance between the means.
    gap: f64,
}

pub(super) fn integrate(
    p: View<'_>,
    q: View<'_>,
    integrand: Integrand<'_>,
    tolerance: Tolerance,
) -> Option<Result<Estimate>> {
    let (p, q) = (p.downcast_ref::<MultivariateNormal>()?, q.downcast_ref::<MultivariateNormal>()?);
    let of_axes = match integrand {
        Integrand::JensenShannon => jensen_shannon,
        Integrand::TotalVariation => total_variation,
        _ => return None,
    };
    let (axes, rounding) = match p.cholesky_error() + q.cholesky_error() {
        rounding if rounding <= 0.1 * tolerance.relative() => (axes::<f64>(p, q), rounding),
        _ => (axes::<Wide>(p, q), 4.0 * f64::EPSILON),
    };
    let found = of_axes(&axes?, tolerance.scaled(0.25));
    Some(found.map(|found| Estimate { error: found.error + 2.0 * rounding * found.value, ..found }))
}

fn axes<R: Scalar>(p: &MultivariateNormal, q: &MultivariateNormal) -> Option<Vec<Axis>> {
    let size = p.dimension();
    let [of_p, of_q] = [p, q].map(MultivariateNormal::covariance);
    let mixed = |sign: f64| {
        Matrix::from_fn(size, size, |i, j| {
            R::constant(of_p[(i, j)]) * 0.5 + R::constant(of_q[(i, j)]) * (0.5 * sign)
        })
    };
    let factor = mixed(1.0).cholesky();
    let whitened = |matrix: Matrix<R>| {
        let solved = factor.solve_lower(matrix);
        DMatrix::from_fn(size, solved.columns(), |i, j| solved[(i, j)].to_f64())
    };
    let contrasts = whitened(factor.solve_lower(mixed(-1.0)).transpose());
    // The iteration judges convergence against 1, and close normals have small contrasts.
    let scale = contrasts.amax().max(f64::MIN_POSITIVE);
    let eigen = (contrasts / scale).try_symmetric_eigen(f64::EPSILON, 100 * size)?;
    let along = |matrix| eigen.eigenvectors.tr_mul(&whitened(matrix));
    let gaps = along(Matrix::from_fn(size, 1, |i, _| R::constant(p.mean()[i]) - q.mean()[i]));
    let roots = [&of_p, &of_q]
        .map(|own| along(Matrix::from_fn(size, size, |i, j| R::constant(own[(i, j)])).cholesky()));
    let axis = |i: usize| {
        let (contrast, gap) = (eigen.eigenvalues[i] * scale, gaps[i].square().min(1e100));
        if contrast.abs() < 0.5 {
            return Axis {
                contrast,
                ln_product: (-contrast.square()).ln_1p(),
                ln_ratio: 2.0 * contrast.atanh(),
                gap,
            };
        }
        // The smaller variance would lose its digits as a difference from 1.
        let [first, second] =
            [0, 1].map(|side| roots[side].row(i).norm_squared().max(f64::MIN_POSITIVE).ln());
        Axis { contrast, ln_product: first + second, ln_ratio: first - second, gap }
    };
    Some((0..size).map(axis).collect())
}

/// `t D(t)`, the integrand in `ln t`, with `M` multiplied by `exp(−damping)`.
fn shortfall(axes: &[Axis], t: f64, damping: f64) -> f64 {
    let square = 0.25 + t * t;
    let (mut fall, mut phase) = (damping, 0.0);
    for axis in axes {
        let u = 2.0 * t * axis.contrast;
        let of_gap = square * axis.gap / (1.0 + u * u);
        fall += 0.5 * of_gap + 0.25 * ((u * u).ln_1p() - axis.ln_product);
        phase += 0.5 * (of_gap * u - u.atan() + t * axis.ln_ratio);
    }
    let shortfall =
        if fall < 40.0 { -(-fall).exp_m1() + (-fall).exp() * versine(phase) } else { 1.0 };
    shortfall / (0.25 / t + t)
}

fn jensen_shannon(axes: &[Axis], tolerance: Tolerance) -> Result<Estimate> {
    // Beyond 16 the kernel is below 1e-21.
    let integrand = |t: f64| shortfall(axes, t, 0.0) / (2.0 * t * (PI * t).cosh());
    Integral::over(0.0, 16.0).break_at(1.0).break_at(4.0).with_tolerance(tolerance).of(integrand)
}

fn total_variation(axes: &[Axis], tolerance: Tolerance) -> Result<Estimate> {
    let spread = axes.iter().map(|axis| axis.gap + axis.contrast.square()).sum::<f64>().sqrt();
    let ln_scale = -spread.clamp(1e-150, 1.0).ln();
    // In few dimensions M oscillates and falls slowly. A smooth window removes what oscillates far
    // out, where it adds nothing, and it is widened until that makes no difference.
    let windowed = |ln_width: f64| {
        let integrand =
            |ln_t: f64| shortfall(axes, ln_t.exp(), (16.0 * (ln_t - ln_width)).exp()) / PI;
        let (low, high) = (-45.0, ln_width + 0.3);
        let breaks = [
            -12.0,
            -4.0,
            0.0,
            ln_scale - 12.0,
            ln_scale - 4.0,
            ln_scale,
            ln_width - 1.5,
            ln_width - 0.5,
        ];
        let within = breaks
            .into_iter()
            .fold(Integral::over(low, high), Integral::break_at)
            .with_tolerance(tolerance)
            .of(integrand)?;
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
