//! The Mellin transform of two Dirichlet distributions: a ratio of gamma functions of complex argument.
//!
//! Let `m` have the mean of the two concentrations, and `Δ` be their difference. Then `ln M(½ + it)`
//! is `−(½ + it) KL(m ‖ p) − (½ − it) KL(m ‖ q)`, plus `Σ R(mᵢ, tΔᵢ) − R(Σm, tΣΔ)`,
//! where `R(a, y) = ln Γ(a + iy) − ln Γ(a) − iy ψ(a)`.

use mutua_core::{Error, Result};
use mutua_densities::{Dirichlet, Family};
use mutua_densities::{Precision, View};
use mutua_numerics::special::STIRLING;
use mutua_numerics::{Accurate, DoubleDouble, Tracked, Wide};

use super::mellin::Transform;

pub(super) fn transform(p: View<'_>, q: View<'_>) -> Option<Result<Transform>> {
    let (p, q) = (p.downcast_ref::<Dirichlet>()?, q.downcast_ref::<Dirichlet>()?);
    let is_precise = |both: &[Accurate; 2]| both.iter().all(|kl| kl.error <= 1e-12 * kl.value);
    let [to_p, to_q] = from_middle::<Tracked<f64>>(p, q)
        .filter(is_precise)
        .or_else(|| from_middle::<Tracked<Wide>>(p, q))?;
    let mut classes: Vec<[f64; 2]> =
        p.alpha().iter().zip(q.alpha()).map(|(a, b)| [a.midpoint(*b), a - b]).collect();
    let total = [0, 1].map(|k| {
        classes.iter().fold(DoubleDouble::<f64>::default(), |sum, class| sum + class[k]).value()
    });
    classes.retain(|class| class[1] != 0.0);
    let ln_at = move |t: f64| {
        let [fall, phase] = remainder(total[0], t * total[1]);
        let start = [0.5 * (to_p.value + to_q.value) - fall, t * (to_q.value - to_p.value) - phase];
        classes.iter().fold(start, |sum, &[mean, gap]| {
            let [fall, phase] = remainder(mean, t * gap);
            [sum[0] + fall, sum[1] + phase]
        })
    };
    // Large concentrations in like proportions cancel against their total.
    let fall = ln_at(1.0)[0];
    let cancellation = 1.0 + remainder(total[0], total[1])[0] / fall;
    let rounding =
        64.0 * f64::EPSILON * cancellation + (to_p.error + to_q.error) / (to_p.value + to_q.value);
    Some(match (0.0..1e-3).contains(&rounding) {
        true => Ok(Transform { ln_at: Box::new(ln_at), spread: fall.sqrt(), rounding }),
        false => Err(Error::NotFinite("the overlap of two Dirichlets so concentrated".into())),
    })
}

/// KL from the member halfway between to each.
fn from_middle<R: Precision>(p: &Dirichlet, q: &Dirichlet) -> Option<[Accurate; 2]> {
    let [of_p, of_q] = [p, q].map(Family::precise_parameters::<R>);
    let middle: Vec<R> = of_p.iter().zip(&of_q).map(|(&a, &b)| (a + b) * 0.5).collect();
    Some([p.kl_formula(&middle, &of_p)?.accurate(), p.kl_formula(&middle, &of_q)?.accurate()])
}

/// `−Re R(a, y)` and `Im R(a, y)`, in terms that do not cancel for a small `y`.
fn remainder(mut a: f64, y: f64) -> [f64; 2] {
    // The real part of ln(1 + iu), and what its imaginary part lacks of u.
    let logarithm = |u: f64| [0.5 * (u * u).ln_1p(), u - u.atan()];
    let (mut fall, mut phase) = (0.0, 0.0);
    while a < 10.0 {
        let [real, lack] = logarithm(y / a);
        (fall, phase, a) = (fall + real, phase + lack, a + 1.0);
    }
    let u = y / a;
    let [real, lack] = logarithm(u);
    fall += y * (u - lack) - (a - 0.5) * real;
    phase += y * real - (a - 0.5) * lack;
    // Dₙ = (1 + iu)⁻ⁿ − 1 + inu obeys Dₙ = (Dₙ₋₁ − nu²) / (1 + iu).
    let (mut d, damping, mut power) = ([0.0; 2], (1.0 + u * u).recip(), 1.0);
    for n in 1..2 * STIRLING.len() {
        let real = d[0] - n as f64 * u * u;
        d = [(real + u * d[1]) * damping, (d[1] - u * real) * damping];
        power /= a;
        if n % 2 == 1 {
            let coefficient = STIRLING[n / 2] * power;
            (fall, phase) = (fall - coefficient * d[0], phase + coefficient * d[1]);
        }
    }
    [fall, phase]
}
