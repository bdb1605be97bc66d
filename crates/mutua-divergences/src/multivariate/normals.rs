//! The Mellin transform of two normals, along the axes that make both independent.

use mutua_core::{Result, SymmetricEigen, Tolerance};
use mutua_densities::MultivariateNormal;
use mutua_densities::View;
use mutua_numerics::{Matrix, Real, Scalar, Wide, dot};

use super::mellin::Transform;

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

pub(super) fn transform(
    p: View<'_>,
    q: View<'_>,
    tolerance: Tolerance,
) -> Option<Result<Transform>> {
    let (p, q) = (&*p.as_normal()?, &*q.as_normal()?);
    let (axes, rounding) = match p.cholesky_error() + q.cholesky_error() {
        rounding if rounding <= 0.1 * tolerance.relative() => (axes::<f64>(p, q), rounding),
        _ => (axes::<Wide>(p, q), 4.0 * f64::EPSILON),
    };
    Some(axes.map(|(axes, of_eigenvalues)| Transform {
        spread: axes.iter().map(|axis| axis.gap + axis.contrast.square()).sum::<f64>().sqrt(),
        rounding: 2.0 * (rounding + of_eigenvalues),
        ln_at: Box::new(move |t| {
            axes.iter().fold([0.0; 2], |[fall, phase], axis| {
                let u = 2.0 * t * axis.contrast;
                let of_gap = (0.25 + t * t) * axis.gap / (1.0 + u * u);
                [
                    fall + 0.5 * of_gap + 0.25 * ((u * u).ln_1p() - axis.ln_product),
                    phase + 0.5 * (of_gap * u - u.atan() + t * axis.ln_ratio),
                ]
            })
        }),
    }))
}

/// The axes, and the error of the contrasts as a fraction of the largest.
fn axes<R: Scalar>(p: &MultivariateNormal, q: &MultivariateNormal) -> Result<(Vec<Axis>, f64)> {
    let size = p.dimension();
    let [of_p, of_q] = [p, q].map(MultivariateNormal::covariance);
    let mixed = |sign: f64| {
        Matrix::from_fn(size, size, |i, j| {
            R::constant(of_p[(i, j)]) * 0.5 + R::constant(of_q[(i, j)]) * (0.5 * sign)
        })
    };
    let factor = mixed(1.0).cholesky();
    // Row j is column j of the solution.
    let whitened = |matrix: Matrix<R>| {
        let solved = factor.solve_lower(matrix);
        Matrix::from_fn(solved.columns(), size, |j, i| solved[(i, j)].to_f64())
    };
    let contrasts = whitened(factor.solve_lower(mixed(-1.0)).transpose());
    let eigen = SymmetricEigen::new(size, |i, j| contrasts[(i, j)])?;
    let gaps = whitened(Matrix::from_fn(size, 1, |i, _| R::constant(p.mean()[i]) - q.mean()[i]));
    let roots = [&of_p, &of_q].map(|own| {
        whitened(Matrix::from_fn(size, size, |i, j| R::constant(own[(i, j)])).cholesky())
    });
    let axis = |i: usize| {
        let square_along = |columns: &Matrix| -> f64 {
            (0..columns.rows()).map(|j| dot(columns.row(j), eigen.vectors.row(i)).square()).sum()
        };
        // Beyond this gap nothing overlaps, and a larger one could overflow.
        let (contrast, gap) = (eigen.values[i], Real::min(square_along(&gaps), 1e100));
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
            roots.each_ref().map(|root| Real::max(square_along(root), f64::MIN_POSITIVE).ln());
        Axis { contrast, ln_product: first + second, ln_ratio: first - second, gap }
    };
    let largest = eigen.values.iter().fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
    Ok(((0..size).map(axis).collect(), eigen.error / largest))
}
