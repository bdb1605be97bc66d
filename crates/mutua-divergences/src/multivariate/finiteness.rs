//! Which divergences the tails make infinite.

use mutua_core::Tolerance;
use mutua_densities::{InverseWishart, Wishart};
use mutua_densities::{Precision, View, closed_form};
use mutua_numerics::{Matrix, Real};
use mutua_quadrature::Sobol;

use crate::integrand::Integrand;

/// Whether the integral is known to be infinite. If not, it is finite, or the integration fails.
pub(super) fn is_infinite(p: View<'_>, q: View<'_>, integrand: Integrand<'_>) -> bool {
    let order = match integrand {
        Integrand::Kl => 1.0,
        Integrand::Power(order) | Integrand::LnOverlap(order) if order > 1.0 => order,
        Integrand::LnSupremum => 1e24,
        _ => return false,
    };
    let covers: Vec<View<'_>> = q.parts::<f64>().into_iter().map(|(_, part)| part).collect();
    p.parts::<f64>().into_iter().any(|(_, part)| {
        // Several parts of q may between them cover a tail that none covers alone.
        covers.iter().all(|&cover| escapes(part, cover, order))
            && (order == 1.0 || covers.len() == 1 || escapes_all(part, &covers, order))
    })
}

/// The degrees of freedom beyond `d + 1` of a Wishart or inverse Wishart member.
pub(super) fn excess_df(member: View<'_>) -> Option<f64> {
    let of_wishart = member.downcast_ref::<Wishart>().map(|it| (it.df(), it.dimension()));
    let of_inverse = member.downcast_ref::<InverseWishart>().map(|it| (it.df(), it.dimension()));
    of_wishart.or(of_inverse).map(|(df, size)| df - (size + 1) as f64)
}

/// Whether the divergence of this order is infinite between two members that are not mixtures.
fn escapes(p: View<'_>, q: View<'_>, order: f64) -> bool {
    if !p.is_same_family(q) {
        // Each of the two matrix families falls exponentially where the other falls as a power.
        return excess_df(p)
            .zip(excess_df(q))
            .is_some_and(|(excess, _)| order > 1.0 || excess <= 0.0);
    }
    let loose = Tolerance::DEFAULT.or_absolute(1.0);
    let chernoff = || {
        closed_form!("the divergence", loose, |R| R::formulas(p)
            .chernoff(&R::formulas(q), R::constant(order)))
    };
    order > 1.0 && matches!(chernoff(), Some(Ok(found)) if found.value.is_infinite())
}

/// Whether a normal `p` is too wide for all the normal `covers` at once, along some line.
fn escapes_all(p: View<'_>, covers: &[View<'_>], order: f64) -> bool {
    const DIRECTIONS: usize = 2048;
    let normals: Option<Vec<_>> = covers.iter().map(|cover| cover.as_normal()).collect();
    let (Some(p), Some(covers)) = (p.as_normal(), normals) else {
        return covers.iter().all(|&cover| !cover.is_same_family(p));
    };
    let size = p.dimension();
    let mut cube = vec![0.0; size * DIRECTIONS];
    Sobol::new(0).fill(0, DIRECTIONS, &mut cube);
    let whitened =
        Matrix::from_fn(size, DIRECTIONS + size, |i, j| match j.checked_sub(DIRECTIONS) {
            None => cube[i * DIRECTIONS + j] - 0.5,
            Some(axis) => f64::from(axis == i),
        });
    let squares = |matrix: &Matrix| -> Vec<f64> {
        (0..matrix.columns()).map(|j| (0..size).map(|i| matrix[(i, j)].square()).sum()).collect()
    };
    let directions = p.cholesky().times(&whitened);
    let of_covers: Vec<Vec<f64>> = covers
        .iter()
        .map(|cover| squares(&cover.cholesky().solve_lower(directions.clone())))
        .collect();
    // The margin keeps rounding from deciding a case on the boundary.
    let escapes = |(j, own): (usize, f64)| {
        of_covers.iter().all(|theirs| order * own < (order - 1.0) * theirs[j] * (1.0 - 1e-9))
    };
    squares(&whitened).into_iter().enumerate().any(escapes)
}
