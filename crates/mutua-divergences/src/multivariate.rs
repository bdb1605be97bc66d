//! The integrals behind every divergence, on classes and in several dimensions.

mod classes;
mod dirichlets;
mod finiteness;
mod matrices;
mod mellin;
mod normals;
mod numeric;
mod sampling;

use mutua_core::{Error, Estimate, Result, Space, Tolerance};
use mutua_densities::{Precision, View};
use mutua_numerics::{Real, Tracked, Wide};

use crate::Route;
use crate::integrand::Integrand;

/// An estimate with a larger relative error than this is no answer, even by default.
const MAX_RELATIVE_ERROR: f64 = 0.05;

/// The integral for two members on one space that is not the line, the circle or the counts.
pub(crate) fn integrate(
    p: View<'_>,
    q: View<'_>,
    integrand: Integrand<'_>,
    route: Route,
    tolerance: Tolerance,
) -> Result<Estimate> {
    if let Space::Finite { size } = p.support() {
        return classes::sum(p, q, size, integrand, tolerance);
    }
    if finiteness::is_infinite(p, q, integrand) {
        return Ok(Estimate::exact(f64::INFINITY));
    }
    let special = match integrand {
        Integrand::LnSupremum => return ln_supremum(p, q),
        _ if route == Route::Quadrature => None,
        Integrand::Kl => matrices::kl(p, q, tolerance),
        Integrand::JensenShannon | Integrand::TotalVariation => {
            let transform =
                normals::transform(p, q, tolerance).or_else(|| dirichlets::transform(p, q));
            transform.map(|transform| transform?.invert(integrand, tolerance))
        }
        _ => None,
    };
    let found = special.unwrap_or_else(|| numeric::integrate(p, q, integrand, tolerance))?;
    let Estimate { value, error, .. } = found;
    let allowed = match (tolerance.is_given(), integrand) {
        (true, _) => tolerance.allowed_error(value),
        // An f-divergence may be 0, or cancel.
        (false, Integrand::Custom(_)) => MAX_RELATIVE_ERROR * value.abs().max(1e-3),
        (false, _) => tolerance.allowed_error(value).max(MAX_RELATIVE_ERROR * value.abs()),
    };
    if error <= allowed { Ok(found) } else { Err(Error::ToleranceMissed { value, error }) }
}

/// `ln sup p/q`, as the limit of Rényi's divergence, which nears it as `ln α / α`.
fn ln_supremum(p: View<'_>, q: View<'_>) -> Result<Estimate> {
    type R = Tracked<Wide>;
    let renyi = |order: f64| {
        let chernoff = R::formulas(p).chernoff(&R::formulas(q), R::constant(order))?;
        Some((chernoff / R::constant(order).complement()).accurate())
    };
    let Some((near, nearer)) = p.is_same_family(q).then(|| renyi(1e24).zip(renyi(1e30))).flatten()
    else {
        return Err(Error::Undefined(
            "in several dimensions, a finite Rényi divergence of infinite order is known only within an exponential family".into(),
        ));
    };
    // One that still grows in proportion to the order has no limit.
    if nearer.value.is_infinite() || nearer.value > 1e3 * near.value {
        return Ok(Estimate::exact(f64::INFINITY));
    }
    let error = nearer.error + (nearer.value - near.value).abs();
    Estimate::from_accurate(
        "the divergence",
        mutua_numerics::Accurate { error, ..nearer },
        Tolerance::DEFAULT,
    )
}
