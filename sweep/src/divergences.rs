//! Divergences of every kind, between every pair of families.
//!
//! The independent route is the textbook integral, by a rule and a mesh that mutua does not use.
//! Where that cannot reach, a closed form and mutua's own quadrature check each other.

mod draw;
mod integral;
mod multivariate;
mod reference;
mod textbook;

use mutua_core::{Error, Method, Route};
use mutua_densities::{Distribution, Family};
use mutua_divergences::{Divergence, Kind};

use crate::random::Random;
use crate::verdict::{Outcome, Reference, Verdict, judge};
use textbook::Law;

/// Two distributions, and two univariate laws that have the same divergences.
struct Pair {
    members: [Distribution; 2],
    laws: [Law; 2],
}

pub(crate) fn case(random: &mut Random) -> Outcome {
    let kind = draw_kind(random);
    let (pair, route) = match random.chance(0.9) {
        true => (draw::pair(random), random.pick(&[Route::Auto, Route::Quadrature])),
        false => multivariate::pair(random, kind),
    };
    let Pair { members: [p, q], laws } = &pair;
    let by = |route| Divergence::new(kind).with_route(route).between(p, q);
    let describe = || format!("{kind:?} by {route:?} of '{p}' '{q}'").chars().take(2000).collect();
    let found = by(route);
    let is_huge = matches!(found, Err(Error::Overflow(_)))
        || found.as_ref().is_ok_and(|it| it.value.is_infinite());
    let reference = reference::divergence(kind, laws, is_huge);
    let mut verdict = judge(&found, reference, describe);

    let is_sharp = |it: Reference| it.error <= 1e-9 * it.value.abs();
    if let (Verdict::Right | Verdict::Unchecked, Ok(own)) = (&verdict, &found)
        && !reference.is_some_and(is_sharp)
        && p.view().is_univariate()
        && (route == Route::Quadrature || own.method == Method::ClosedForm)
        && let Ok(other) = by(if route == Route::Auto { Route::Quadrature } else { Route::Auto })
        && (own.method == Method::ClosedForm) != (other.method == Method::ClosedForm)
    {
        verdict = judge(&found, Some(other.into()), describe);
    }
    Outcome { kind: kind.name(), verdict }
}

/// The kinds that search, and so take many integrals, are rarer.
fn draw_kind(random: &mut Random) -> Kind {
    match random.below(100) {
        0..34 => Kind::Kl,
        34..38 => Kind::CrossEntropy,
        38..42 => Kind::Jeffreys,
        42..58 => Kind::JensenShannon,
        58..68 => Kind::Hellinger,
        68..76 => Kind::Bhattacharyya,
        76..84 => Kind::TotalVariation,
        84..90 => Kind::Renyi(random.uniform(0.0, 1.0)),
        90..95 => Kind::Renyi(random.pick(&[1.001, 1.5, 2.0, 2.0, 3.0, 20.0])),
        95..98 => Kind::Renyi(random.pick(&[0.0, 1e-4, 0.9999, -0.5, -2.0])),
        98 => Kind::Renyi(f64::INFINITY),
        _ if random.chance(0.2) => Kind::Chernoff,
        _ => Kind::Kl,
    }
}
