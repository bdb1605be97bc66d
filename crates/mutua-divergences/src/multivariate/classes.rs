//! Sums over finitely many classes.

use mutua_core::{Error, Estimate, Method, Result, Tolerance};
use mutua_densities::line::{Node, Summand};
use mutua_densities::{Family, Site};
use mutua_densities::{Precision, View, closed_form};

use crate::integrand::Integrand;

pub(super) fn sum(
    p: View<'_>,
    q: View<'_>,
    classes: usize,
    integrand: Integrand<'_>,
    tolerance: Tolerance,
) -> Result<Estimate> {
    let found = closed_form!("the divergence", tolerance, |R| {
        probabilities(p, classes)
            .zip(probabilities(q, classes))
            .map(|(p, q)| total::<R>(&p, &q, integrand))
    });
    let found = found.unwrap_or_else(|| Err(Error::NotFinite("a probability".into())))?;
    Ok(Estimate { method: Method::Summation, ..found })
}

fn probabilities<R: Precision>(member: View<'_>, classes: usize) -> Option<Vec<R>> {
    if let Some(categorical) = member.as_categorical() {
        return Some(categorical.precise_parameters().into_vec());
    }
    if member.mixed().is_none() {
        let probability = |class| match member.ln_density(&[class as f64]).ok()? {
            f64::NEG_INFINITY => Some(R::zero()),
            ln => Some(R::uncertain(ln, 1e-13 * ln.abs().max(1.0)).exp()),
        };
        return (0..classes).map(probability).collect();
    }
    let mut sums = vec![R::zero(); classes];
    for (weight, part) in member.parts::<R>() {
        sums.iter_mut()
            .zip(probabilities::<R>(part, classes)?)
            .for_each(|(sum, p)| *sum += weight * p);
    }
    Some(sums)
}

fn total<R: Precision>(p: &[R], q: &[R], integrand: Integrand<'_>) -> R {
    let pairs = p.iter().zip(q).filter(|(p, q)| !(p.is_zero() && q.is_zero()));
    let needs_support = match integrand {
        Integrand::Power(order) | Integrand::LnOverlap(order) => order > 1.0,
        Integrand::Kl | Integrand::LnSupremum => true,
        _ => false,
    };
    if needs_support && pairs.clone().any(|(_, q)| q.is_zero()) {
        return R::constant(f64::INFINITY);
    }
    let add = |sum: R, term: R| sum + term;
    let shared = pairs.clone().filter(|(p, q)| !p.is_zero() && !q.is_zero());
    let lowest = R::constant(f64::NEG_INFINITY);
    match integrand {
        Integrand::TotalVariation => pairs.map(|(&p, &q)| (p - q).abs()).fold(R::zero(), add) * 0.5,
        Integrand::LnSupremum => shared.map(|(&p, &q)| p / q).fold(R::zero(), R::max).ln(),
        Integrand::LnOverlap(order) => {
            let terms = shared.map(|(&p, &q)| (p / q).ln() * order + q.ln());
            match terms.clone().fold(lowest, R::max) {
                largest if largest.equal(lowest) => lowest,
                largest => {
                    largest + terms.map(|term| (term - largest).exp()).fold(R::zero(), add).ln()
                }
            }
        }
        _ => {
            let ln = |mass: R| if mass.is_zero() { lowest } else { mass.ln() };
            pairs
                .map(|(&p, &q)| {
                    integrand.value(Node {
                        ln_p: ln(p),
                        ln_q: ln(q),
                        ln_weight: R::zero(),
                        x: Site::at(R::zero()),
                    })
                })
                .fold(R::zero(), add)
        }
    }
}
