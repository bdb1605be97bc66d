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

/// An estimate with a larger relative error than this is no answer, whatever the effort.
const LOOSEST: f64 = 0.05;

/// What to do where the tolerance is out of reach, as it is for sampling in many dimensions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Effort {
    /// The caller asked for this tolerance, so missing it is an error.
    Strict,
    /// Answer with the error that moderate work achieves.
    Best,
}

/// The integral for two members on one space that is not the line, the circle or the counts.
pub(crate) fn integrate(
    p: View<'_>,
    q: View<'_>,
    integrand: Integrand<'_>,
    route: Route,
    tolerance: Option<Tolerance>,
) -> Result<Estimate> {
    let effort = if tolerance.is_some() { Effort::Strict } else { Effort::Best };
    let tolerance = tolerance.unwrap_or(Tolerance::DEFAULT.scaled(0.5));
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
    let found =
        special.unwrap_or_else(|| numeric::integrate(p, q, integrand, tolerance, effort))?;
    let Estimate { value, error, .. } = found;
    let allowed = match (effort, integrand) {
        (Effort::Strict, _) => tolerance.allowed_error(value),
        // An f-divergence may be 0, or cancel.
        (Effort::Best, Integrand::Custom(_)) => LOOSEST * value.abs().max(1e-3),
        (Effort::Best, _) => tolerance.allowed_error(value).max(LOOSEST * value.abs()),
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
