//! KL between a Wishart and an inverse Wishart distribution.

use mutua_core::{Estimate, Result, Tolerance};
use mutua_densities::{Family, InverseWishart, Wishart};
use mutua_densities::{Precision, View, closed_form};
use mutua_numerics::Numbers;

/// The closed form, if `p` and `q` are one of each and it is finite.
pub(super) fn kl(p: View<'_>, q: View<'_>, tolerance: Tolerance) -> Option<Result<Estimate>> {
    if let (Some(p), Some(q)) = (p.downcast_ref::<Wishart>(), q.downcast_ref::<InverseWishart>()) {
        return closed_form!("KL", tolerance, |R| across::<R>(p, q, p.dimension(), 1));
    }
    let (p, q) = (p.downcast_ref::<InverseWishart>()?, q.downcast_ref::<Wishart>()?);
    closed_form!("KL", tolerance, |R| across::<R>(p, q, p.dimension(), -1))
}

/// `power` is 1 if `p` is the Wishart, and −1 if `q` is.
fn across<R: Precision>(p: &impl Family, q: &impl Family, size: usize, power: i32) -> Option<R> {
    let (of_p, of_q, rows) =
        (p.precise_parameters::<R>(), q.precise_parameters::<R>(), (size + 1) as f64);
    // At this point the trace in ln q equals its mean under p, so only the determinant differs.
    let factor = (of_p[0] - rows).powi(power);
    let point: Numbers<R> = of_p[1..].iter().map(|&entry| entry * factor).collect();
    let determinant_gap = p.expectation_parameters(&of_p)?[0] - p.sufficient_statistic(&point)?[0];
    let ln_q = q.ln_kernel(&of_q, &point) - q.ln_normalizer(&of_q);
    Some(
        determinant_gap * (of_q[0] + rows * f64::from(power)) * 0.5
            - ln_q
            - p.entropy_formula(&of_p)?,
    )
}
